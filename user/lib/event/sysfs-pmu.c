// SPDX-License-Identifier: LGPL-2.1-or-later
/* The PMUs that the kernel describes in sysfs: uncore, power, cstate and the like. */
#include <ctype.h>
#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "cpu-list.h"
#include "event/events.h"

/* As in perf, "imc" and "uncore_imc" both name uncore_imc_0, uncore_imc_1 and so on. */
static bool matches(const char *pattern, const char *pmu)
{
	char stem[sizeof(((struct gpmu_part *)0)->pmu)];
	size_t length = strlen(pmu);

	if (pmu[0] == '.' || length >= sizeof(stem))
		return false;
	if (!strncmp(pmu, "uncore_", 7) && matches(pattern, pmu + 7))
		return true;
	memcpy(stem, pmu, length + 1);
	while (length && isdigit((unsigned char)stem[length - 1]))
		length--;
	if (length && stem[length] && stem[length - 1] == '_')
		stem[length - 1] = '\0';
	return !fnmatch(pattern, pmu, 0) || !strcmp(pattern, stem);
}

/* Reads DIRECTORY/KEY.SUFFIX of a PMU, where the key may have been typed in any letter case. */
static int read_entry(char *text, size_t size, const char *pmu, const char *directory,
		      const char *key, const char *suffix)
{
	char lower[GPMU_MAX_TEXT];

	if (strchr(key, '/'))
		return -ENOENT;
	if (!gpmu_read_text(text, size, GPMU_SYSFS_PMUS "/%s/%s/%s%s", pmu, directory, key, suffix))
		return 0;
	gpmu_lower_case(lower, sizeof(lower), key);
	return gpmu_read_text(text, size, GPMU_SYSFS_PMUS "/%s/%s/%s%s", pmu, directory, lower,
			      suffix);
}

static bool offers(const char *pmu, const char *name)
{
	char text[GPMU_MAX_TEXT];

	return pmu[0] != '.' && !read_entry(text, sizeof(text), pmu, "events", name, "");
}

bool gpmu_pmu_offers(const char *name)
{
	DIR *dir = opendir(GPMU_SYSFS_PMUS);
	const struct dirent *entry;
	bool found = false;

	if (!dir)
		return false;
	while (!found && (entry = readdir(dir)))
		found = !gpmu_is_core_pmu(entry->d_name) && offers(entry->d_name, name);
	closedir(dir);
	return found;
}

static int config_index(const char *name)
{
	static const char *const names[] = { "config", "config1", "config2" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (gpmu_same_name(name, names[i]))
			return (int)i;
	return -1;
}

/* Spreads a term's value over the bits that a format such as "config:0-7,32-35" gives it. */
static int apply_format(struct gpmu_part *part, char *format, const struct gpmu_term *term)
{
	int index = config_index(strsep(&format, ":"));
	struct gpmu_cpus *bits;
	uint64_t value;

	if (gpmu_term_number(term, &value))
		return gpmu_failure();
	/* The bits are written as a list of CPUs is. */
	bits = index >= 0 && format ? gpmu_cpus_parse(format) : NULL;
	if (!bits)
		return gpmu_fail(GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
				 "the term '%s' of the PMU %s has a format that is not supported",
				 term->key, part->pmu);
	for (int bit = 0; bit < 64; bit++) {
		if (!gpmu_cpus_has(bits, bit))
			continue;
		part->config[index] = (part->config[index] & ~(1ULL << bit)) | (value & 1) << bit;
		value >>= 1;
	}
	gpmu_cpus_free(bits);
	if (value)
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL, "%s=%s is too large for the PMU %s",
				 term->key, term->value, part->pmu);
	return 0;
}

static int apply_field(struct gpmu_part *part, const struct gpmu_term *term)
{
	int index = config_index(term->key);
	char format[128];

	if (index >= 0)
		return gpmu_term_number(term, &part->config[index]);
	if (!read_entry(format, sizeof(format), part->pmu, "format", term->key, ""))
		return apply_format(part, format, term);
	if (!term->value && gpmu_parse_raw(term->key, &part->config[0]))
		return 0;
	return gpmu_fail(GPMU_ERROR_UNKNOWN, ENOENT,
			 "the PMU %s has no event or term '%s'; see " GPMU_SYSFS_PMUS "/%s",
			 part->pmu, term->key, part->pmu);
}

static int apply_term(struct gpmu_part *part, const struct gpmu_term *term, struct gpmu_item *item)
{
	struct gpmu_term terms[GPMU_MAX_TERMS];
	char text[GPMU_MAX_TEXT], scale[128];
	int nr_terms;

	if (term->value || read_entry(text, sizeof(text), part->pmu, "events", term->key, ""))
		return apply_field(part, term);

	if (!read_entry(scale, sizeof(scale), part->pmu, "events", term->key, ".scale"))
		item->event.scale = strtod_l(scale, NULL, gpmu_c_locale());
	read_entry(item->unit, sizeof(item->unit), part->pmu, "events", term->key, ".unit");
	nr_terms = gpmu_parse_terms(text, terms);
	for (int i = 0; i < nr_terms; i++)
		if (apply_field(part, &terms[i]))
			return gpmu_failure();
	return nr_terms < 0 ? nr_terms : 0;
}

int gpmu_part_cpumask(const struct gpmu_part *part, struct gpmu_cpus *mask)
{
	char directory[sizeof(GPMU_SYSFS_PMUS) + sizeof(part->pmu)];
	int err;

	snprintf(directory, sizeof(directory), GPMU_SYSFS_PMUS "/%s", part->pmu);
	err = gpmu_cpus_read(mask, directory, "cpumask");
	if (err == -EMFILE || err == -ENFILE)
		return gpmu_fail_perf(-err, part->pmu);
	return err == -ENOENT ? 0 : err ?: 1;
}

static int add_pmu(const char *pmu, const struct gpmu_term *terms, size_t nr_terms,
		   struct gpmu_item *item)
{
	struct gpmu_part part = {};
	char text[32];
	uint64_t type;

	memcpy(part.pmu, pmu, strnlen(pmu, sizeof(part.pmu) - 1));
	gpmu_read_text(text, sizeof(text), GPMU_SYSFS_PMUS "/%s/type", pmu);
	if (!gpmu_parse_number(text, &type))
		return gpmu_fail(GPMU_ERROR_SYSTEM, EIO, "cannot read the type of the PMU %s", pmu);
	part.type = (uint32_t)type;
	for (size_t i = 0; i < nr_terms; i++)
		if (apply_term(&part, &terms[i], item))
			return gpmu_failure();
	return gpmu_item_add_part(item, &part);
}

int gpmu_pmu_resolve(const char *pattern, const struct gpmu_term *terms, size_t nr_terms,
		     struct gpmu_item *item)
{
	struct dirent **entries = NULL;
	int count = scandir(GPMU_SYSFS_PMUS, &entries, NULL, versionsort);
	struct gpmu_cpus mask;
	int err = 0;

	for (int i = 0; i < count; i++) {
		const char *pmu = entries[i]->d_name;

		/* A pattern must not match the core's PMU, whose events the tier has to allow. */
		if (!err && (pattern ? matches(pattern, pmu) : offers(pmu, terms->key)) &&
		    gpmu_is_core_pmu(pmu) == (item->event.source == GPMU_SOURCE_CORE))
			err = add_pmu(pmu, terms, nr_terms, item);
		free(entries[i]);
	}
	free(entries);
	if (err)
		return err;
	if (!item->nr_parts)
		return gpmu_fail(
			GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
			"this machine has no PMU '%s'; guests usually have the core's alone",
			pattern ?: terms->key);
	item->event.config = item->parts[0].config[0];
	err = item->event.source == GPMU_SOURCE_PMU ? gpmu_part_cpumask(item->parts, &mask) : 0;
	item->event.cpus_only = err > 0;
	return err < 0 ? err : 0;
}
