// SPDX-License-Identifier: LGPL-2.1-or-later
/* Turns one formula into a metric: what its names mean, and whether this machine can count them. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "metric/formula.h"
#include "metric/metric.h"

/* A user's formula sees the first 'scope' metrics of the list. A built-in one sees none. */
#define BUILT_IN (-1)

struct compiler {
	const struct gpmu_metrics *metrics;
	struct metric *metric;
	struct gpmu_events *trial; /* where names are tried as events */
	uint32_t flags;
};

const struct gpmu_table_metric *gpmu_metric_table_find(const char *name)
{
	for (size_t i = 0; i < gpmu_table_nr_perf_metrics; i++)
		if (gpmu_same_name(gpmu_table_perf_metrics[i].name, name))
			return &gpmu_table_perf_metrics[i];
	/* perf calls the top-down metrics tma_retiring and so on. */
	if (!strncasecmp(name, "tma_", 4))
		name += 4;
	for (size_t i = 0; i < gpmu_table_nr_metrics; i++)
		if (!strcasecmp(gpmu_table_metrics[i].name, name))
			return &gpmu_table_metrics[i];
	return NULL;
}

void gpmu_metric_free(struct metric *metric)
{
	if (!metric)
		return;
	for (size_t i = 0; i < metric->nr_inputs; i++)
		free(metric->inputs[i].text);
	free(metric->formula);
	free(metric->definition);
	free(metric->refusal);
	free(metric);
}

/* Keeps the thread's last error. A reason that no tier can cure outranks an earlier one. */
static int refuse(struct metric *metric)
{
	if (metric->refusal && (gpmu_error_kind() != GPMU_ERROR_UNSUPPORTED ||
				metric->refusal->kind == GPMU_ERROR_UNSUPPORTED))
		return 0;
	metric->refusal = metric->refusal ?: gpmu_alloc(1, sizeof(*metric->refusal));
	if (!metric->refusal)
		return gpmu_failure();
	gpmu_error_save(metric->refusal);
	metric->public.refusal = metric->refusal->message;
	metric->public.refusal_kind = metric->refusal->kind;
	return 0;
}

static int refuse_platform(struct compiler *c, const char *lacking)
{
	gpmu_fail(GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
		  "%s is not available on this processor, which has no %s; %s",
		  c->metric->public.name, lacking, gpmu_remedy(GPMU_REMEDY_LIST));
	return refuse(c->metric);
}

struct metric_input gpmu_metric_input(const struct gpmu_event *event, char *text)
{
	return (struct metric_input){
		.text = text,
		.scale = event->scale,
		.config = event->config,
		.modes = event->flags & GPMU_EVENT_MODES,
		.counters = event->counters ?: GPMU_TABLE_ANY_COUNTER,
		.source = event->source,
		.kind = event->kind,
		.core = event->source == GPMU_SOURCE_CORE,
		.known = event->tier != GPMU_TIER_OFF,
	};
}

static int add_input(struct compiler *c, const char *name, const struct gpmu_event *event,
		     struct gpmu_formula_operand *operand)
{
	struct metric *metric = c->metric;
	size_t i = 0;

	while (i < metric->nr_inputs && strcasecmp(metric->inputs[i].text, name) != 0)
		i++;
	operand->input = METRIC_NR_CLOCKS + (uint32_t)i;
	if (i < metric->nr_inputs)
		return 0;
	if (i == GPMU_MAX_METRIC_INPUTS)
		return gpmu_fail(GPMU_ERROR_LIMIT, E2BIG,
				 "metric %s has more than %d different events; split it up",
				 metric->public.name, GPMU_MAX_METRIC_INPUTS);
	metric->inputs[i] = gpmu_metric_input(event, strdup(name));
	return metric->inputs[metric->nr_inputs++].text ? 0 : gpmu_fail_memory();
}

static const char *parts_of(const char *event)
{
	for (size_t i = 0; i < gpmu_table_nr_sums; i++)
		if (!strcasecmp(gpmu_table_sums[i].name, event))
			return gpmu_table_sums[i].parts;
	return NULL;
}

static int resolve_event(struct compiler *c, int scope, const char *name,
			 struct gpmu_formula_operand *operand)
{
	const struct gpmu_event *event;
	enum gpmu_error kind;
	struct gpmu_saved_error error;
	int index;

	/* A saved run may have names that only its own machine knew. */
	event = c->metrics->counted ? gpmu_metric_find_counted(c->metrics, name) : NULL;
	if (event)
		return add_input(c, name, event, operand);
	/* Otherwise a slip such as "branch-cycles" would be a subtraction. */
	if (gpmu_is_cache_word(name) && !gpmu_catalog_lookup(c->metrics->machine, name))
		return gpmu_fail(
			GPMU_ERROR_UNKNOWN, ENOENT,
			"unknown event '%s'; write a cache event in full, as in branch-misses",
			name);
	gpmu_events_truncate(c->trial, 0);
	index = gpmu_events_add(c->trial, name, c->flags);
	kind = index < 0 ? gpmu_error_kind() : GPMU_ERROR_NONE;
	if (kind == GPMU_ERROR_UNKNOWN || kind == GPMU_ERROR_UNSUPPORTED) {
		*operand = (struct gpmu_formula_operand){ parts_of(name), BUILT_IN, 0 };
		if (operand->text)
			return 0;
		if (scope == BUILT_IN)
			return refuse_platform(c, name);
	}
	/* The dash may be a minus sign, which would spoil a modifier before it too. */
	if (kind == GPMU_ERROR_UNKNOWN || (kind == GPMU_ERROR_INVALID && strchr(name, '-')))
		return -ENOENT;
	if (index < 0) {
		gpmu_error_save(&error);
		index = gpmu_events_add(c->trial, name, c->flags | GPMU_EVENTS_SKIP_REFUSED);
		if (index < 0)
			return index;
	}
	/* A backslash can put a comma in a name. */
	if (gpmu_events_count(c->trial) != 1)
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
				 "metric %s: '%s' is more than one event; see gpmu-metrics(7)",
				 c->metric->public.name, name);
	event = gpmu_events_get(c->trial, (size_t)index);
	if (event->tier > c->metric->public.tier)
		c->metric->public.tier = event->tier;
	if (kind && kind != GPMU_ERROR_TIER) {
		gpmu_error_restore(&error);
		gpmu_error_prefix("%s cannot be measured: ", c->metric->public.name);
		if (refuse(c->metric))
			return gpmu_failure();
	}
	return add_input(c, name, event, operand);
}

static int resolve(void *context, int scope, const char *name, struct gpmu_formula_operand *operand)
{
	static const char *const clocks[] = { "duration_time", "cpu_time", "tsc",
					      "threads_per_core" };
	struct compiler *c = context;
	const struct gpmu_table_metric *row = gpmu_metric_table_find(name);
	const int own = gpmu_metrics_find(c->metrics, name);

	if (own >= 0 && own < scope && c->metrics->list[own]->definition) {
		operand->text = c->metrics->list[own]->public.formula;
		operand->scope = own;
		return 0;
	}
	if (row) {
		operand->text = row->formula[c->metrics->arch];
		operand->scope = BUILT_IN;
		return operand->text ? 0 : refuse_platform(c, "events to give it");
	}
	for (uint32_t i = 0; i < METRIC_NR_CLOCKS; i++) {
		if (strcasecmp(name, clocks[i]) != 0)
			continue;
		operand->input = i;
		if (i != METRIC_TSC)
			return 0;
		if (c->metrics->arch != GPMU_TABLE_X86)
			return refuse_platform(c, "time-stamp counter");
		c->metric->needs_tsc = true;
		return 0;
	}
	return resolve_event(c, scope, name, operand);
}

static int fail_syntax(const struct metric *metric, int err, const struct gpmu_formula_fault *fault)
{
	char cause[64];

	/* The event parser has left a message with near matches. */
	if (err == -ENOENT)
		return gpmu_error_prefix("metric %s: ", metric->public.name);
	if (*fault->where)
		snprintf(cause, sizeof(cause), "'%.32s'", fault->where);
	return gpmu_fail(err == -E2BIG ? GPMU_ERROR_LIMIT : GPMU_ERROR_INVALID, -err,
			 "metric %s: %s at %s; see gpmu-metrics(7)", metric->public.name,
			 fault->problem, *fault->where ? cause : "the end of its formula");
}

static int check_tier(const struct gpmu_metrics *metrics, struct metric *metric)
{
	const enum gpmu_tier needed = metric->public.tier;
	const struct gpmu_machine_info *info;

	if (needed == GPMU_TIER_OFF)
		return 0;
	info = gpmu_machine_get_info(metrics->machine);
	if (needed <= info->tier || info->source == GPMU_TIER_SOURCE_UNFILTERED)
		return 0;
	gpmu_fail_tier(metric->public.name, NULL, needed, info->tier);
	return refuse(metric);
}

static int compile(struct compiler *c, const char *text, int scope)
{
	struct metric *metric = c->metric;
	struct gpmu_formula_fault fault;
	int err;

	c->trial = gpmu_events_new(c->metrics->machine);
	if (!c->trial)
		return gpmu_failure();
	err = gpmu_formula_compile(text, scope, resolve, c, &metric->formula, &fault);
	gpmu_events_free(c->trial);
	if (err == -ENOMEM)
		return gpmu_fail_memory();
	if (err)
		return fault.problem ? fail_syntax(metric, err, &fault) : err;
	if (!metric->nr_inputs && !metric->refusal)
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
				 "metric %s names no event; see gpmu-metrics(7)",
				 metric->public.name);
	err = check_tier(c->metrics, metric);
	if (!err && !metric->refusal && c->metrics->counted && gpmu_metric_bind(c->metrics, metric))
		return refuse(metric);
	return err;
}

/* Takes over the metric, and frees it on failure. */
static struct metric *finish(const struct gpmu_metrics *metrics, struct metric *metric,
			     const char *text, int scope, uint32_t flags)
{
	struct compiler c = { metrics, metric, NULL,
			      flags & ~(GPMU_EVENTS_SKIP_REFUSED | GPMU_EVENTS_SKIP_UNKNOWN) };

	metric->public.events = metric->events;
	if (!compile(&c, text, scope))
		return metric;
	gpmu_metric_free(metric);
	return NULL;
}

struct metric *gpmu_metric_from_table(const struct gpmu_metrics *metrics,
				      const struct gpmu_table_metric *row, uint32_t flags)
{
	struct metric *metric = calloc(1, sizeof(*metric));

	if (!metric) {
		gpmu_fail_memory();
		return NULL;
	}
	metric->public = (struct gpmu_metric){
		.name = row->name,
		.unit = row->unit,
		.description = row->description,
		.groups = row->groups,
		.formula = row->formula[metrics->arch] ?: "",
	};
	return finish(metrics, metric, row->name, BUILT_IN, flags);
}

static struct metric *new_own(const char *name, const char *formula)
{
	struct metric *metric = calloc(1, sizeof(*metric));

	if (!metric || asprintf(&metric->definition, "%s%c%s", name, '\0', formula) < 0) {
		free(metric);
		gpmu_fail_memory();
		return NULL;
	}
	formula = metric->definition + strlen(name) + 1;
	metric->public = (struct gpmu_metric){
		.name = metric->definition,
		.unit = "",
		.description = formula,
		.groups = "",
		.formula = formula,
	};
	return metric;
}

struct metric *gpmu_metric_from_text(const struct gpmu_metrics *metrics, const char *name,
				     const char *formula, uint32_t flags)
{
	struct metric *metric = new_own(name, formula);

	return metric ?
		       finish(metrics, metric, metric->public.formula, (int)metrics->count, flags) :
		       NULL;
}

struct metric *gpmu_metric_from_error(const char *name)
{
	struct metric *metric = new_own(name, "");

	if (metric && refuse(metric)) {
		gpmu_metric_free(metric);
		return NULL;
	}
	return metric;
}
