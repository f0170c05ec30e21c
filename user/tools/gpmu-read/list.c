// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "list.h"
#include "message.h"
#include "output.h"
#include "text.h"

enum {
	NAME_WIDTH = 50,
	INDENT = 6,
	TEXT_WIDTH = 80
};

/* An event or a metric. A string that does not apply is empty. */
struct item {
	const char *kind, *heading;
	const char *name, *description, *encoding, *unit, *groups, *formula, *remark;
	enum gpmu_tier tier;
	bool available;
};

struct listing {
	const struct config *config;
	const struct gpmu_machine_info *info;
	FILE *file;
	const char *heading; /* the last one printed */
	size_t nr_items;
};

static bool in_groups(const char *groups, const char *name)
{
	const size_t length = strlen(name);

	for (const char *group = groups; *group; group += *group == ',') {
		if (strcspn(group, ",") == length && !strncasecmp(group, name, length))
			return true;
		group += strcspn(group, ",");
	}
	return false;
}

static bool matches(const struct item *item, const char *pattern)
{
	if (strpbrk(pattern, "*?["))
		return !fnmatch(pattern, item->name, FNM_CASEFOLD);
	/* These words would otherwise match half of the descriptions. */
	if (!strcasecmp(pattern, "metric") || !strcasecmp(pattern, "metrics"))
		return *item->formula;
	return strcasestr(item->name, pattern) || strcasestr(item->description, pattern) ||
	       !strcasecmp(item->kind, pattern) || in_groups(item->groups, pattern) ||
	       (item->tier && !strcasecmp(gpmu_tier_name(item->tier), pattern));
}

static bool is_wanted(const struct listing *listing, const struct item *item)
{
	const struct arguments *patterns = &listing->config->patterns;

	for (size_t i = 0; i < patterns->nr; i++)
		if (matches(item, patterns->items[i]))
			return true;
	return !patterns->nr;
}

static void print_upper(FILE *file, const char *word)
{
	while (*word)
		fputc(toupper((unsigned char)*word++), file);
}

static void print_detail(FILE *file, const char *label, const char *text)
{
	char *line;

	if (!*text)
		return;
	line = xasprintf("%s%s", label, text);
	text_print_wrapped(file, line, INDENT, TEXT_WIDTH);
	free(line);
}

static void print_title(const struct listing *listing)
{
	const struct gpmu_machine_info *info = listing->info;

	fputs(info->title, listing->file);
	if (info->source == GPMU_TIER_SOURCE_UNKNOWN) {
		fputs(", PMU type unknown", listing->file);
	} else if (info->source != GPMU_TIER_SOURCE_UNFILTERED) {
		fputs(", PMU type ", listing->file);
		print_upper(listing->file, gpmu_tier_name(info->tier));
	}
	fputc('\n', listing->file);
}

static void print_text(struct listing *listing, const struct item *item)
{
	FILE *file = listing->file;

	if (!listing->nr_items)
		print_title(listing);
	if (listing->heading != item->heading)
		fprintf(file, "\n%s:\n", item->heading);
	listing->heading = item->heading;

	fputs("  ", file);
	text_print(file, item->name, item->tier || !item->available ? -NAME_WIDTH : 0);
	if (item->tier) {
		fputs(item->tier > listing->info->tier ? " needs " : " ", file);
		print_upper(file, gpmu_tier_name(item->tier));
	}
	if (!item->available && item->tier <= listing->info->tier)
		fputs(item->tier ? ", not here" : " not supported", file);
	fputc('\n', file);
	print_detail(file, "", item->description);
	print_detail(file, "", item->remark);
	print_detail(file, "= ", item->formula);
	print_detail(file, "Unit: ", item->unit);
	print_detail(file, "Groups: ", item->groups);
}

static void print_record(const struct listing *listing, const struct item *item)
{
	const char *separator = listing->config->separator;
	const char *const fields[][2] = {
		{ "name", item->name },
		{ "kind", item->kind },
		{ "tier", item->tier ? gpmu_tier_name(item->tier) : "" },
		{ "available", item->available ? "true" : "false" },
		{ "encoding", item->encoding },
		{ "unit", item->unit },
		{ "groups", item->groups },
		{ "formula", item->formula },
		{ "description", item->description },
		{ "remark", item->remark },
	};
	const size_t last = ARRAY_SIZE(fields) - 1;
	FILE *file = listing->file;

	for (size_t i = 0; listing->config->header && !listing->nr_items && i <= last; i++)
		fprintf(file, "%s%s", fields[i][0], i < last ? separator : "\n");
	for (size_t i = 0; i <= last; i++) {
		if (separator) {
			text_print_csv(file, fields[i][1], separator);
			fputs(i < last ? separator : "\n", file);
			continue;
		}
		fprintf(file, "%s\"%s\" : ", i ? ", " : "{", fields[i][0]);
		if (strcmp(fields[i][0], "available"))
			text_print_json(file, fields[i][1]);
		else
			fputs(fields[i][1], file);
		fputs(i < last ? "" : "}\n", file);
	}
}

static void print_item(struct listing *listing, const struct item *item)
{
	if (!is_wanted(listing, item))
		return;
	if (listing->config->json || listing->config->separator)
		print_record(listing, item);
	else
		print_text(listing, item);
	listing->nr_items++;
}

/* For free(). */
static char *remark_on(const struct gpmu_catalog_entry *entry, bool available)
{
	if (entry->flags & GPMU_CATALOG_DEPRECATED && entry->instead)
		return xasprintf("A former name of %s", entry->instead);
	if (!available && entry->instead)
		return xasprintf("The nearest event of a lower tier is %s", entry->instead);
	if (entry->alias_of)
		return xasprintf("Counts %s", entry->alias_of);
	if (entry->flags & GPMU_CATALOG_PEBS)
		return xstrdup("Made for PEBS sampling, which no guest has; it still counts");
	if (entry->flags & GPMU_CATALOG_PROBED)
		return xstrdup("Some instances do not count it");
	if (entry->flags & GPMU_CATALOG_UNLISTED)
		return xstrdup("Not in Google's list, but it shares the code of an event that is");
	return xstrdup("");
}

static void list_event(struct listing *listing, const struct gpmu_catalog_entry *entry)
{
	static const char *const kinds[][2] = {
		[GPMU_CATALOG_GENERIC] = { "generic", "Generic events" },
		[GPMU_CATALOG_SOFTWARE] = { "software", "Software events" },
		[GPMU_CATALOG_TABLE] = { "processor", "Events of this processor" },
		[GPMU_CATALOG_FILE] = { "file", "Events from --event-list" },
	};
	const struct gpmu_machine_info *info = listing->info;
	const bool supported = !(entry->flags & GPMU_CATALOG_UNSUPPORTED);
	const bool available = supported && entry->tier <= info->tier &&
			       (info->ref_cycles || !(entry->flags & GPMU_CATALOG_PROBED));
	char *remark = remark_on(entry, available);
	char encoding[24] = "";

	if (supported && (entry->kind >= GPMU_CATALOG_TABLE || entry->alias_of))
		snprintf(encoding, sizeof(encoding), "r%" PRIx64, entry->config);
	/* Half of perf's cache names count nothing, and are only worth a line if asked for. */
	if (supported || listing->config->patterns.nr)
		print_item(listing,
			   &(struct item){
				   .kind = kinds[entry->kind][0],
				   .heading = kinds[entry->kind][1],
				   .name = entry->name,
				   .description = entry->description ? entry->description : "",
				   .encoding = encoding,
				   .unit = "",
				   .groups = "",
				   .formula = "",
				   .remark = remark,
				   .tier = entry->tier,
				   .available = available,
			   });
	free(remark);
}

static void list_metric(struct listing *listing, const struct gpmu_metric *metric)
{
	const struct item item = {
		.kind = "metric",
		.heading = "Metrics, for -M",
		.name = metric->name,
		.description = metric->description,
		.encoding = "",
		.unit = metric->unit,
		.groups = metric->groups,
		.formula = metric->formula,
		.remark = "",
		.tier = metric->tier,
		.available = !metric->refusal,
	};

	print_item(listing, &item);
}

static _Noreturn void die_no_match(struct gpmu_machine *machine, const char *pattern)
{
	const char *nearest;

	if (gpmu_catalog_suggest(machine, pattern, &nearest, 1))
		die("no event or metric matches '%s'; did you mean %s?", pattern, nearest);
	die("no event or metric matches '%s'; `%s --list` shows them all", pattern, tool_name);
}

int list_names(const struct config *config)
{
	struct gpmu_machine *machine = options_machine(&config->options);
	struct listing listing = { .config = config, .info = gpmu_machine_get_info(machine) };
	struct gpmu_metrics *metrics = gpmu_metrics_catalog(machine);
	const struct gpmu_catalog_entry *entry;

	if (!metrics)
		die_gpmu();
	listing.file = config->output ? output_open(config->output, config->append) : stdout;
	for (size_t i = 0; (entry = gpmu_catalog_get(machine, i)); i++)
		list_event(&listing, entry);
	for (size_t i = 0; i < gpmu_metrics_count(metrics); i++)
		list_metric(&listing, gpmu_metrics_get(metrics, i));
	if (!listing.nr_items)
		die_no_match(machine, config->patterns.items[0]);
	if (!output_close(listing.file))
		exit(EXIT_REFUSED);

	if (gpmu_machine_check(machine))
		message("%s", gpmu_error_message());
	gpmu_metrics_free(metrics);
	gpmu_machine_close(machine);
	return EXIT_SUCCESS;
}
