// SPDX-License-Identifier: LGPL-2.1-or-later
/* Lists of metrics: names, groups and definitions, and what is refused or left out. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "metric/metric.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define MAX_NAME (GPMU_NAME_SIZE - 1)

static struct gpmu_metrics *new_list(struct gpmu_machine *machine)
{
	struct gpmu_metrics *metrics = machine ? gpmu_alloc(1, sizeof(*metrics)) : NULL;

	if (!metrics)
		return NULL;
	metrics->machine = machine;
	metrics->arch = machine->arch;
	gpmu_hold(&machine->references);
	return metrics;
}

struct gpmu_metrics *gpmu_metrics_new(struct gpmu_events *events)
{
	struct gpmu_metrics *metrics = new_list(events->machine);

	if (!metrics)
		return NULL;
	metrics->events = events;
	gpmu_hold(&events->references);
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
	gpmu_events_free(metrics->events);
	gpmu_machine_close(metrics->machine);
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
	struct gpmu_metrics *metrics = new_list(gpmu_machine_or_shared(machine));

	for (size_t i = 0; metrics && i < gpmu_table_nr_metrics; i++) {
		const int index = add_built_in(metrics, &gpmu_table_metrics[i], 0);

		if (index < 0) {
			gpmu_metrics_free(metrics);
			return NULL;
		}
		if (metrics->list[index]->public.refusal_kind == GPMU_ERROR_UNSUPPORTED)
			shrink(metrics, (size_t)index, 0);
	}
	return metrics;
}

/* The group that covers one of perf's, or else @name. */
static const char *own_group(const char *name)
{
	static const char *const groups[][2] = {
		{ "summary", "Default" },
		{ "speed", "General" },
		{ "topdownl1", "TmaL1,tma_L1_group" },
		{ "topdownl2",
		  "TmaL2,tma_L2_group,tma_frontend_bound_group,tma_bad_speculation_group,tma_backend_bound_group,tma_retiring_group" },
		{ "stalls", "Cycle_Accounting,TmaL3mem,tma_memory_bound_group" },
		{ "frontend", "Fed,FetchLat,IcMiss" },
		{ "branch", "Branches,BrMispredicts,Branch_Effectiveness" },
		{ "cache",
		  "CacheHits,CacheMisses,L1D_Cache_Effectiveness,L1I_Cache_Effectiveness,L2_Cache_Effectiveness" },
		{ "tlb", "MemoryTLB,DTLB_Effectiveness,ITLB_Effectiveness" },
		{ "memory", "Mem,MemoryBW,MemoryLat,Memory_BW,Memory_Lat" },
		{ "mix", "InsType,Operation_Mix" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
		if (gpmu_list_has(groups[i][1], name))
			return groups[i][0];
	return name;
}

static bool is_group(const char *name)
{
	for (size_t i = 0; i < gpmu_table_nr_metrics; i++)
		if (gpmu_list_has(gpmu_table_metrics[i].groups, name))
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
	const int rank = metric->public.refusal_kind == GPMU_ERROR_TIER ? (int)metric->public.tier :
									  0;
	const struct metric *nearest = omitted->nearest;

	/* The note leaves out metrics that only the other architecture has. */
	if (*metric->public.formula)
		gpmu_list_append(omitted->names[rank], sizeof(omitted->names[0]),
				 metric->public.name);
	if (nearest && (metric->public.refusal_kind == GPMU_ERROR_UNSUPPORTED ||
			(nearest->public.refusal_kind != GPMU_ERROR_UNSUPPORTED &&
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
						   group, gpmu_tier_title(tier),
						   omitted->names[tier]);
	if (!err && *omitted->names[0])
		err = gpmu_metric_add_note(metrics, "left out of %s, as %s: %s", group,
					   metrics->counted ? "the run did not count their events" :
							      "this machine cannot count them",
					   omitted->names[0]);
	return err;
}

/* If every member is refused, this adds the one that needs the lowest tier, with its refusal. */
static int add_group(struct gpmu_metrics *metrics, const char *group, uint32_t flags)
{
	struct omissions omitted = { 0 };
	int first = -1, err = 0;

	for (size_t i = 0; !err && i < gpmu_table_nr_metrics; i++) {
		const size_t count = metrics->count;
		int index;

		if (!gpmu_list_has(gpmu_table_metrics[i].groups, group))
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

static int fail_unknown(const struct gpmu_metrics *metrics, const char *name)
{
	const char *names[3];
	struct gpmu_suggestions near = { .wanted = name, .names = names, .max = ARRAY_SIZE(names) };
	char text[GPMU_MESSAGE_SIZE / 2];

	for (size_t i = 0; i < gpmu_table_nr_metrics; i++)
		if (gpmu_table_metrics[i].formula[metrics->arch])
			gpmu_suggestions_offer(&near, gpmu_table_metrics[i].name);
	return gpmu_fail(GPMU_ERROR_UNKNOWN, ENOENT, "no metric or group is called '%.64s'; %s",
			 name, gpmu_suggestions_advice(&near, text, sizeof(text)));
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
	name = gpmu_trim(item);
	if (formula)
		return add_definition(metrics, name, gpmu_trim(formula), flags);
	if (!*name)
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL, "a metric's name is missing; %s",
				 gpmu_remedy(GPMU_REMEDY_LIST));
	index = gpmu_metrics_find(metrics, name);
	if (index >= 0)
		return index;
	row = gpmu_metric_table_find(name);
	if (row)
		return add_built_in(metrics, row, flags);
	name = own_group(name);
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
		char *item = gpmu_trim(next_item(&rest));
		const bool skip = flags & GPMU_EVENTS_SKIP_UNKNOWN;
		int index;

		if (skip && !*item)
			continue;
		index = add_item(metrics, item, flags);
		if (skip && (index == -ENOENT || index == -EINVAL))
			index = append(metrics, gpmu_metric_from_error(item));
		else if (index >= 0 && metrics->list[index]->refusal &&
			 !(flags & GPMU_EVENTS_SKIP_REFUSED))
			return gpmu_error_restore(metrics->list[index]->refusal);
		if (index < 0)
			return index;
		if (first < 0)
			first = index;
	}
	return first < 0 ? (int)metrics->count : first;
}

int gpmu_metrics_add(struct gpmu_metrics *metrics, const char *text, uint32_t flags)
{
	const uint32_t known = GPMU_EVENTS_SKIP_REFUSED | GPMU_EVENTS_SKIP_UNKNOWN |
			       GPMU_EVENTS_ALL_USER | GPMU_EVENTS_ALL_KERNEL;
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
	err = first < 0 ? first : 0;
	if (!err && !metrics->counted)
		err = gpmu_metric_add_inputs(metrics, count, flags);
	if (err)
		shrink(metrics, count, nr_notes);
	return err ?: first;
}
