// SPDX-License-Identifier: LGPL-2.1-or-later
/* Top-down analysis: what each tier can give, and what its figures mean. */
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "metric/metric.h"

/* Percentages. A smaller loss is no bottleneck, and no sound share is larger. */
#define NOTABLE 20
#define IMPOSSIBLE 110
/* Cycles lost to one mispredicted branch: a typical figure, not a measured one. */
#define MISPREDICT_CYCLES 15

struct cause {
	const char *metric;
	const char *parent; /* NULL at level 1 */
	const char *meaning;
	const char *next; /* gpmu-read's options */
};

static const struct cause slot_causes[] = {
	{ "frontend_bound", NULL, "fetching and decoding instructions", "-M frontend" },
	{ "fetch_latency", "frontend_bound", "waiting for instructions to arrive", "-M frontend" },
	{ "fetch_bandwidth", "frontend_bound", "decoding instructions", "-M frontend" },
	{ "bad_speculation", NULL, "work that is thrown away", "-M branch" },
	{ "branch_mispredicts", "bad_speculation", "mispredicted branches", "-M branch" },
	{ "machine_clears", "bad_speculation", "pipeline flushes other than for branches",
	  "-e MACHINE_CLEARS.COUNT,MACHINE_CLEARS.MEMORY_ORDERING,MACHINE_CLEARS.SMC" },
	{ "backend_bound", NULL, "waiting for data or execution units", "-M stalls,cache,tlb" },
	{ "memory_bound", "backend_bound", "waiting for caches or memory", "-M stalls,memory,tlb" },
	{ "core_bound", "backend_bound", "busy execution units or chains of dependent instructions",
	  "-M stalls,flops" },
	{ 0 },
};

/* Arm's, at ARCHITECTURAL. */
static const struct cause cycle_causes[] = {
	{ "frontend_stalled_cycles", NULL, "fetching instructions or recovering from branches",
	  "-M branch" },
	{ "backend_stalled_cycles", NULL, "waiting for data or execution units", "-M cache" },
	{ 0 },
};

static int add_with_note(struct gpmu_metrics *metrics, const char *text, uint32_t flags,
			 const char *note, const char *advice)
{
	int first, err = gpmu_metric_add_note(metrics, "%s%s%s", note, *advice ? "; " : "", advice);
	const size_t nr_notes = metrics->nr_notes;

	if (err)
		return err;
	first = gpmu_metrics_add(metrics, text, flags);
	if (first < 0) {
		metrics->nr_notes = nr_notes - 1;
		free(metrics->notes[nr_notes - 1]);
	}
	return first;
}

/* Why this machine has no top-down, or GPMU_ERROR_NONE; a negative errno on failure. */
static int obstacle(const struct gpmu_metrics *metrics)
{
	struct metric *trial =
		gpmu_metric_from_table(metrics, gpmu_metric_table_find("retiring"), 0);
	const int kind = trial ? (int)trial->public.refusal_kind : gpmu_failure();

	gpmu_metric_free(trial);
	return kind;
}

int gpmu_metrics_add_topdown(struct gpmu_metrics *metrics, unsigned int level, uint32_t flags)
{
	const bool x86 = metrics->arch == GPMU_TABLE_X86;
	const int kind = obstacle(metrics);

	if (level > 2)
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
				 "top-down has no level %u; ask for 1 or 2", level);
	if (kind < 0)
		return kind;

	if (kind == GPMU_ERROR_TIER)
		return add_with_note(
			metrics,
			x86 ? "ipc,slot_use,branch_mpki" :
			      "ipc,frontend_stalled_cycles,backend_stalled_cycles,branch_spec_mpki,l1d_cache_mpki",
			flags,
			"top-down needs the STANDARD PMU type, so this is what ARCHITECTURAL can tell",
			gpmu_remedy(GPMU_REMEDY_TIER_STANDARD));
	if (kind == GPMU_ERROR_UNSUPPORTED)
		return add_with_note(
			metrics,
			x86 ? "ipc,branch_mpki" :
			      "ipc,frontend_stalled_cycles,backend_stalled_cycles",
			flags,
			"gpmu has no top-down events for this processor, so this is what the architectural ones can tell",
			"");
	if (level == 2 && !x86)
		return add_with_note(metrics, "topdownl1", flags, "top-down has no level 2 on Arm",
				     "the metric groups stalls, cache and tlb go deeper");
	return gpmu_metrics_add(metrics, level == 1 ? "topdownl1" : "topdownl2", flags);
}

struct verdict {
	const struct gpmu_metrics *metrics;
	const double *values;
	char sentence[384];
	const char *options; /* of gpmu-read */
	bool needs_tier;
};

/* Figures are printed as whole numbers, which no locale changes. */
__attribute__((format(printf, 2, 3))) static void say(struct verdict *v, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(v->sentence, sizeof(v->sentence), format, args);
	va_end(args);
}

static double value_of(const struct verdict *v, const char *name)
{
	const int index = gpmu_metrics_find(v->metrics, name);

	return index < 0 || v->metrics->list[index]->definition ? NAN : v->values[index];
}

/* The largest cause under a parent, or NULL if one of them has no sound figure. */
static const struct cause *largest(const struct verdict *v, const struct cause *causes,
				   const struct cause *parent)
{
	const struct cause *best = NULL;

	for (const struct cause *cause = causes; cause->metric; cause++) {
		const double value = value_of(v, cause->metric);

		if (parent ? !cause->parent || strcmp(cause->parent, parent->metric) != 0 :
			     cause->parent != NULL)
			continue;
		if (isnan(value) || value > IMPOSSIBLE)
			return NULL;
		if (!best || value > value_of(v, best->metric))
			best = cause;
	}
	return best;
}

static bool diagnose_slots(struct verdict *v)
{
	const struct cause *top = largest(v, slot_causes, NULL), *part;
	const double retiring = value_of(v, "retiring");

	if (!top || isnan(retiring) || retiring > IMPOSSIBLE)
		return false;
	part = largest(v, slot_causes, top);
	if (value_of(v, top->metric) < NOTABLE) {
		say(v,
		    "No stall stands out: %.0f%% of the slots do useful work, so gains must come from running fewer instructions.",
		    retiring);
		v->options = "-M flops,mix";
	} else if (part) {
		say(v,
		    "The main bottleneck is %s: %s takes %.0f%% of the slots, out of %.0f%% for %s.",
		    part->meaning, part->metric, value_of(v, part->metric),
		    value_of(v, top->metric), top->metric);
		v->options = part->next;
	} else {
		say(v, "The main bottleneck is %s: %s takes %.0f%% of the slots.", top->meaning,
		    top->metric, value_of(v, top->metric));
		v->options = v->metrics->arch == GPMU_TABLE_X86 &&
					     gpmu_metrics_find(v->metrics, "core_bound") < 0 ?
				     "--topdown --td-level 2" :
				     top->next;
	}
	return true;
}

static bool diagnose_cycles(struct verdict *v)
{
	const struct cause *top = largest(v, cycle_causes, NULL);

	if (!top)
		return false;
	if (value_of(v, top->metric) < NOTABLE)
		say(v,
		    "No stall stands out: the larger kind takes %.0f%% of the cycles, though slots may still go unused.",
		    value_of(v, top->metric));
	else
		say(v, "The main bottleneck is probably %s: %s takes %.0f%% of the cycles.",
		    top->meaning, top->metric, value_of(v, top->metric));
	v->options = top->next;
	v->needs_tier = true;
	return true;
}

static bool diagnose_branches(struct verdict *v)
{
	const double lost =
		value_of(v, "branch_mpki") * value_of(v, "ipc") * MISPREDICT_CYCLES / 10;

	if (isnan(lost))
		return false;
	if (lost >= NOTABLE) {
		say(v,
		    "Mispredicted branches are a likely bottleneck: at a typical %d cycles each, they take about %.0f%% of the cycles.",
		    MISPREDICT_CYCLES, fmin(lost, 100));
		v->options = "-M branch";
	} else {
		say(v,
		    "Mispredicted branches take only about %.0f%% of the cycles, at a typical %d each; these events cannot tell memory, fetch and execution stalls apart.",
		    lost, MISPREDICT_CYCLES);
		v->needs_tier = true;
	}
	return true;
}

int gpmu_metrics_verdict(const struct gpmu_metrics *metrics, const double *values,
			 const char *target, char **sentence, char **next)
{
	struct verdict v = { .metrics = metrics, .values = values };
	char *command = NULL, *copy;
	int length = 0;

	if (gpmu_metrics_find(metrics, "retiring") >= 0 ?
		    !diagnose_slots(&v) :
		    !diagnose_cycles(&v) && !diagnose_branches(&v))
		say(&v,
		    "No verdict: the events were not all counted, or disagree; measure a longer or steadier run.");

	if (v.needs_tier && obstacle(metrics) == GPMU_ERROR_TIER)
		length = asprintf(&command, "gpmu-ctl enable --tier standard");
	else if (v.options)
		length = asprintf(&command, "gpmu-read %s%s%s", v.options,
				  target && *target ? " " : "", target ?: "");
	if (length < 0)
		return gpmu_fail_memory();
	copy = strdup(v.sentence);
	if (!copy) {
		free(command);
		return gpmu_fail_memory();
	}
	*sentence = copy;
	*next = command;
	return 0;
}
