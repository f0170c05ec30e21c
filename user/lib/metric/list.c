// SPDX-License-Identifier: LGPL-2.1-or-later
/* Lists of metrics: names, groups and definitions, and what is refused or left out. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "metric/metric.h"

#define BLANKS " \t\r\n"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define MAX_NAME (GPMU_NAME_SIZE - 1)
#define MAX_SUGGESTIONS 3

static struct gpmu_metrics *new_list(struct gpmu_machine *machine)
{
	const struct gpmu_machine_info *info = gpmu_machine_get_info(machine);
	struct gpmu_metrics *metrics;

	if (!info)
		return NULL;
	metrics = calloc(1, sizeof(*metrics));
	if (!metrics) {
		gpmu_fail_memory();
		return NULL;
	}
	metrics->machine = machine;
	metrics->arch = strcmp(info->arch, "x86") ? GPMU_TABLE_ARM64 : GPMU_TABLE_X86;
	return metrics;
}

struct gpmu_metrics *gpmu_metrics_new(struct gpmu_events *events)
{
	struct gpmu_metrics *metrics = new_list(gpmu_events_machine(events));

	if (metrics)
		metrics->events = events;
	return metrics;
}

static void shrink(struct gpmu_metrics *metrics, size_t count, size_t nr_notes)
{
	while (metrics->count > count)
		gpmu_metric_free(metrics->list[--metrics->count]);
	while (metrics->nr_notes > nr_notes)
		free(metrics->notes[--metrics->nr_notes]);
}

void gpmu_metrics_free(struct gpmu_metrics *metrics)
{
	if (!metrics)
		return;
	shrink(metrics, 0, 0);
	free(metrics->notes);
	free(metrics);
}

size_t gpmu_metrics_count(const struct gpmu_metrics *metrics)
{
	return metrics->count;
}

const struct gpmu_metric *gpmu_metrics_get(const struct gpmu_metrics *metrics, size_t index)
{
	return index < metrics->count ? &metrics->list[index]->public : NULL;
}

int gpmu_metrics_find(const struct gpmu_metrics *metrics, const char *name)
{
	for (size_t i = 0; i < metrics->count; i++)
		if (!strcasecmp(metrics->list[i]->public.name, name))
			return (int)i;
	return -ENOENT;
}

const char *gpmu_metrics_note(const struct gpmu_metrics *metrics, size_t index)
{
	return index < metrics->nr_notes ? metrics->notes[index] : NULL;
}

int gpmu_metric_add_note(struct gpmu_metrics *metrics, const char *format, ...)
{
	char **notes = reallocarray(metrics->notes, metrics->nr_notes + 1, sizeof(*notes));
	va_list args;
	int length;

	if (!notes)
		return gpmu_fail_memory();
	metrics->notes = notes;
	va_start(args, format);
	length = vasprintf(&notes[metrics->nr_notes], format, args);
	va_end(args);
	if (length < 0)
		return gpmu_fail_memory();
	metrics->nr_notes++;
	return 0;
}

static int fail_refused(const struct metric *metric)
{
	return gpmu_fail(metric->refusal_kind,
			 metric->refusal_kind == GPMU_ERROR_NO_PMU     ? ENODEV :
			 metric->refusal_kind == GPMU_ERROR_PERMISSION ? EACCES :
			 metric->refusal_kind == GPMU_ERROR_BUSY       ? EBUSY :
									 EOPNOTSUPP,
			 "%s", metric->refusal);
}

/* Takes over the metric, which is NULL after a failure, and returns its index. */
static int append(struct gpmu_metrics *metrics, struct metric *metric)
{
	if (!metric)
		return gpmu_failure();
	if (metrics->count == GPMU_MAX_METRICS) {
		gpmu_metric_free(metric);
		return gpmu_fail(GPMU_ERROR_LIMIT, E2BIG, "more than %d metrics; ask for fewer",
				 GPMU_MAX_METRICS);
	}
	metrics->list[metrics->count] = metric;
	return (int)metrics->count++;
}

static int fail_taken(const char *name)
{
	return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
			 "two different metrics are called %s; give yours another name", name);
}

static int add_built_in(struct gpmu_metrics *metrics, const struct gpmu_table_metric *row,
			uint32_t flags)
{
	const int index = gpmu_metrics_find(metrics, row->name);

	if (index < 0)
		return append(metrics, gpmu_metric_from_table(metrics, row, flags));
	return metrics->list[index]->definition ? fail_taken(row->name) : index;
}

struct gpmu_metrics *gpmu_metrics_catalog(struct gpmu_machine *machine)
{
	struct gpmu_metrics *metrics = new_list(machine);

	for (size_t i = 0; metrics && i < gpmu_table_nr_metrics; i++) {
		const int index = add_built_in(metrics, &gpmu_table_metrics[i], 0);

		if (index < 0) {
			gpmu_metrics_free(metrics);
			return NULL;
		}
		if (metrics->list[index]->refusal_kind == GPMU_ERROR_UNSUPPORTED)
			shrink(metrics, (size_t)index, 0);
	}
	return metrics;
}

static bool in_group(const struct gpmu_table_metric *row, const char *group)
{
	for (const char *at = row->groups; *at; at += *at == ',') {
		const size_t length = strcspn(at, ",");

		if (strlen(group) == length && !strncasecmp(at, group, length))
			return true;
		at += length;
	}
	return false;
}

static bool is_group(const char *name)
{
	for (size_t i = 0; i < gpmu_table_nr_metrics; i++)
		if (in_group(&gpmu_table_metrics[i], name))
			return true;
	return false;
}

/* The members of a group that were left out, by the tier that they need; 0 for any other cause. */
struct omissions {
	char names[GPMU_TIER_ENHANCED + 1][1024];
	struct metric *nearest; /* the one that the lowest tier would give */
};

static void omit(struct omissions *omitted, struct metric *metric)
{
	const int rank = metric->refusal_kind == GPMU_ERROR_TIER ? (int)metric->public.tier : 0;
	const struct metric *nearest = omitted->nearest;
	char *names = omitted->names[rank];
	const size_t length = strlen(names);

	/* A metric of the other architecture is no loss. */
	if (*metric->public.formula)
		snprintf(names + length, sizeof(omitted->names[0]) - length, "%s%s",
			 length ? ", " : "", metric->public.name);
	if (nearest && (metric->refusal_kind == GPMU_ERROR_UNSUPPORTED ||
			(nearest->refusal_kind != GPMU_ERROR_UNSUPPORTED &&
			 nearest->public.tier <= metric->public.tier))) {
		gpmu_metric_free(metric);
		return;
	}
	gpmu_metric_free(omitted->nearest);
	omitted->nearest = metric;
}

static int note_omissions(struct gpmu_metrics *metrics, const char *group,
			  const struct omissions *omitted)
{
	int err = 0;

	for (int tier = GPMU_TIER_ARCHITECTURAL; !err && tier <= GPMU_TIER_ENHANCED; tier++)
		if (*omitted->names[tier])
			err = gpmu_metric_add_note(metrics,
						   "left out of %s, for want of the %s PMU type: %s",
						   group, gpmu_metric_tier_title(tier),
						   omitted->names[tier]);
	if (!err && *omitted->names[0])
		err = gpmu_metric_add_note(metrics,
					   "left out of %s, as this machine cannot count them: %s",
					   group, omitted->names[0]);
	return err;
}

/* If every member is refused, the nearest stands for the group, and the caller judges it. */
static int add_group(struct gpmu_metrics *metrics, const char *group, uint32_t flags)
{
	struct omissions omitted = { 0 };
	int first = -1, err = 0;

	for (size_t i = 0; !err && i < gpmu_table_nr_metrics; i++) {
		const size_t count = metrics->count;
		int index;

		if (!in_group(&gpmu_table_metrics[i], group))
			continue;
		index = add_built_in(metrics, &gpmu_table_metrics[i], flags);
		if (index < 0)
			err = index;
		else if (metrics->count > count && metrics->list[index]->refusal)
			omit(&omitted, metrics->list[--metrics->count]);
		else if (first < 0)
			first = index;
	}
	if (!err)
		err = note_omissions(metrics, group, &omitted);
	if (!err && first < 0)
		return append(metrics, omitted.nearest);
	gpmu_metric_free(omitted.nearest);
	return err ?: first;
}

/* How many of the pairs of neighbouring letters in @name are in @known too. */
static size_t likeness(const char *name, const char *known)
{
	size_t shared = 0;

	for (; name[0] && name[1]; name++)
		shared += strcasestr(known, (char[]){ name[0], name[1], '\0' }) != NULL;
	return shared;
}

static int fail_unknown(const struct gpmu_metrics *metrics, const char *name)
{
	const size_t length = strnlen(name, MAX_NAME + 1);
	char near[MAX_SUGGESTIONS * (MAX_NAME + 2) + 1] = "";
	size_t found = 0;

	/* Take the best score that any name has, as long as it is half of what it could be. */
	for (size_t score = length; length <= MAX_NAME && !found && score > (length - 1) / 2;) {
		score--;
		for (size_t i = 0; score && i < gpmu_table_nr_metrics && found < MAX_SUGGESTIONS;
		     i++) {
			const struct gpmu_table_metric *row = &gpmu_table_metrics[i];

			if (!row->formula[metrics->arch] || likeness(name, row->name) != score)
				continue;
			snprintf(near + strlen(near), sizeof(near) - strlen(near), "%s, ",
				 row->name);
			found++;
		}
	}
	return gpmu_fail(GPMU_ERROR_UNKNOWN, ENOENT,
			 "no metric or group is called '%.64s'; %s%s%ssee `gpmu-read --list`", name,
			 found ? "try " : "", near, found ? "or " : "");
}

static char *trim(char *text)
{
	size_t length = strlen(text);

	while (length && strchr(BLANKS, text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, BLANKS);
}

static int add_definition(struct gpmu_metrics *metrics, const char *name, const char *formula,
			  uint32_t flags)
{
	const int index = gpmu_metrics_find(metrics, name);

	if (!strspn(name, LETTERS) || name[strspn(name, LETTERS "0123456789")] ||
	    strlen(name) > MAX_NAME)
		return gpmu_fail(
			GPMU_ERROR_INVALID, EINVAL,
			"'%.64s' cannot name a metric; use up to %d letters, digits and _, with no digit first",
			name, MAX_NAME);
	if (index < 0)
		return append(metrics, gpmu_metric_from_text(metrics, name, formula, flags));
	return strcmp(metrics->list[index]->public.formula, formula) ? fail_taken(name) : index;
}

static int add_item(struct gpmu_metrics *metrics, char *item, uint32_t flags)
{
	char *formula = strchr(item, '=');
	const struct gpmu_table_metric *row;
	const char *name;
	int index;

	if (formula)
		*formula++ = '\0';
	name = trim(item);
	if (formula)
		return add_definition(metrics, name, trim(formula), flags);
	if (!*name)
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
				 "a metric's name is missing; see `gpmu-read --list`");
	index = gpmu_metrics_find(metrics, name);
	if (index >= 0)
		return index;
	row = gpmu_metric_table_find(name);
	if (row)
		return add_built_in(metrics, row, flags);
	return is_group(name) ? add_group(metrics, name, flags) : fail_unknown(metrics, name);
}

/* Like strsep(), but a comma within a formula's ( ) or @ @ separates nothing. */
static char *next_item(char **rest)
{
	char *item = *rest, *at;
	bool in_terms = false;
	long depth = 0;

	for (at = item; *at && (*at != ',' || depth > 0 || in_terms); at++) {
		if (*at == '\\' && at[1])
			at++;
		else if (*at == '@')
			in_terms = !in_terms;
		else
			depth += (*at == '(') - (*at == ')');
	}
	*rest = *at ? at + 1 : NULL;
	*at = '\0';
	return item;
}

static int add_items(struct gpmu_metrics *metrics, char *rest, uint32_t flags)
{
	int first = -1;

	while (rest) {
		const int index = add_item(metrics, next_item(&rest), flags);

		if (index < 0)
			return index;
		if (metrics->list[index]->refusal && !(flags & GPMU_EVENTS_SKIP_REFUSED))
			return fail_refused(metrics->list[index]);
		if (first < 0)
			first = index;
	}
	return first;
}

int gpmu_metrics_add(struct gpmu_metrics *metrics, const char *text, uint32_t flags)
{
	const uint32_t known = GPMU_EVENTS_SKIP_REFUSED | GPMU_EVENTS_ALL_USER |
			       GPMU_EVENTS_ALL_KERNEL;
	const size_t count = metrics->count, nr_notes = metrics->nr_notes;
	int first, err;
	char *copy;

	if (!metrics->events || flags & ~known)
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL, "%s; see gpmu_metrics_new(3)",
				 metrics->events ? "a flag does not apply to metrics" :
						   "nothing can be added to the catalogue");
	copy = strdup(text);
	if (!copy)
		return gpmu_fail_memory();
	first = add_items(metrics, copy, flags);
	free(copy);
	err = first < 0 ? first : gpmu_metric_add_inputs(metrics, count, flags);
	if (err)
		shrink(metrics, count, nr_notes);
	return err ?: first;
}
