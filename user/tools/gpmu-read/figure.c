// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "figure.h"
#include "message.h"
#include "number.h"

enum {
	MAX_DECIMALS = 9,
	MAX_RATIOS = 2, /* for one event */
};

/* The events that perf knows a ratio for, or divides by. */
enum role {
	ROLE_NONE,
	ROLE_CLOCK,
	ROLE_DURATION,
	ROLE_CYCLES,
	ROLE_INSTRUCTIONS,
	ROLE_FRONTEND_STALLS,
	ROLE_BACKEND_STALLS,
	ROLE_BRANCHES,
	ROLE_BRANCH_MISSES,
	ROLE_CACHE,
	ROLE_CACHE_MISSES,
	ROLE_L1D,
	ROLE_L1D_MISSES,
	ROLE_L1I,
	ROLE_L1I_MISSES,
	ROLE_LLC,
	ROLE_LLC_MISSES,
	ROLE_DTLB,
	ROLE_DTLB_MISSES,
	ROLE_ITLB,
	ROLE_ITLB_MISSES,
	NR_ROLES,
};

/* Scripts look for these labels, so they are perf's. */
static const struct {
	const char *names[2];
	const char *label;
	enum role divisor;
} roles[NR_ROLES] = {
	[ROLE_CLOCK] = { .names = { "task-clock", "cpu-clock" } },
	[ROLE_DURATION] = { .names = { "duration_time" } },
	[ROLE_CYCLES] = { { "cycles", "cpu-cycles" }, "GHz", ROLE_CLOCK },
	[ROLE_INSTRUCTIONS] = { { "instructions" }, "insn per cycle", ROLE_CYCLES },
	[ROLE_FRONTEND_STALLS] = { { "stalled-cycles-frontend", "idle-cycles-frontend" },
				   "frontend cycles idle",
				   ROLE_CYCLES },
	[ROLE_BACKEND_STALLS] = { { "stalled-cycles-backend", "idle-cycles-backend" },
				  "backend cycles idle",
				  ROLE_CYCLES },
	[ROLE_BRANCHES] = { .names = { "branches", "branch-instructions" } },
	[ROLE_BRANCH_MISSES] = { { "branch-misses" }, "of all branches", ROLE_BRANCHES },
	[ROLE_CACHE] = { .names = { "cache-references" } },
	[ROLE_CACHE_MISSES] = { { "cache-misses" }, "of all cache refs", ROLE_CACHE },
	[ROLE_L1D] = { .names = { "L1-dcache-loads" } },
	[ROLE_L1D_MISSES] = { { "L1-dcache-load-misses" }, "of all L1-dcache accesses", ROLE_L1D },
	[ROLE_L1I] = { .names = { "L1-icache-loads" } },
	[ROLE_L1I_MISSES] = { { "L1-icache-load-misses" }, "of all L1-icache accesses", ROLE_L1I },
	[ROLE_LLC] = { .names = { "LLC-loads" } },
	[ROLE_LLC_MISSES] = { { "LLC-load-misses" }, "of all LL-cache accesses", ROLE_LLC },
	[ROLE_DTLB] = { .names = { "dTLB-loads" } },
	[ROLE_DTLB_MISSES] = { { "dTLB-load-misses" }, "of all dTLB cache accesses", ROLE_DTLB },
	[ROLE_ITLB] = { .names = { "iTLB-loads" } },
	[ROLE_ITLB_MISSES] = { { "iTLB-load-misses" }, "of all iTLB cache accesses", ROLE_ITLB },
};

struct indices {
	size_t *items;
	size_t nr;
};

struct figures {
	const struct plan *plan;
	enum role *roles; /* by event */
	struct indices players[NR_ROLES]; /* the named events that have each role */
	struct indices *users; /* by event, the metrics that may go beside it; past the last, all */
	char **labels; /* by metric */
	struct figure *items;
	size_t nr;
};

char *figure_heading(const struct figure *figure)
{
	return figure->owner ? xasprintf("%s %s", figure->owner, figure->label) :
			       xstrdup(figure->label);
}

static enum role role_of(const struct gpmu_event *event)
{
	const size_t length = strcspn(event->name, ":");

	for (enum role role = ROLE_CLOCK; role < NR_ROLES; role++) {
		for (size_t i = 0; i < ARRAY_SIZE(roles->names); i++) {
			const char *name = roles[role].names[i];

			if (name && !strncasecmp(event->name, name, length) && !name[length])
				return role;
		}
	}
	return ROLE_NONE;
}

/* Two names in a formula may stand for one event, and then the same index comes again. */
static void append(struct indices *list, size_t index)
{
	if (list->nr && list->items[list->nr - 1] == index)
		return;
	list->items = xgrow(list->items, list->nr, sizeof(*list->items));
	list->items[list->nr++] = index;
}

struct figures *figures_new(const struct plan *plan)
{
	struct figures *figures = xcalloc(1, sizeof(*figures));

	figures->plan = plan;
	figures->roles = xcalloc(plan->nr_events, sizeof(*figures->roles));
	figures->users = xcalloc(plan->nr_events + 1, sizeof(*figures->users));
	figures->labels = xcalloc(plan->nr_metrics, sizeof(*figures->labels));
	figures->items =
		xcalloc(MAX_RATIOS * plan->nr_events + plan->nr_metrics, sizeof(*figures->items));
	for (size_t i = 0; i < plan->nr_events; i++)
		figures->roles[i] = role_of(gpmu_events_get(plan->events, i));
	for (size_t i = 0; i < plan->nr_named; i++)
		append(&figures->players[figures->roles[i]], i);
	for (size_t i = 0; i < plan->nr_metrics; i++) {
		const struct gpmu_metric *metric = gpmu_metrics_get(plan->metrics, i);

		figures->labels[i] =
			xasprintf("%s%s%s", metric->unit, *metric->unit ? "  " : "", metric->name);
		for (size_t j = 0; j < metric->nr_events; j++)
			append(&figures->users[metric->events[j]], i);
		append(&figures->users[plan->nr_events], i);
	}
	return figures;
}

void figures_free(struct figures *figures)
{
	for (size_t i = 0; i < figures->plan->nr_metrics; i++)
		free(figures->labels[i]);
	for (size_t i = 0; i <= figures->plan->nr_events; i++)
		free(figures->users[i].items);
	for (size_t i = 0; i < NR_ROLES; i++)
		free(figures->players[i].items);
	free(figures->users);
	free(figures->labels);
	free(figures->roles);
	free(figures->items);
	free(figures);
}

bool figures_is_duration(const struct figures *figures, size_t event)
{
	return figures->roles[event] == ROLE_DURATION;
}

static uint32_t modes(const struct figures *figures, size_t event)
{
	return gpmu_events_get(figures->plan->events, event)->flags &
	       (GPMU_EVENT_USER | GPMU_EVENT_KERNEL);
}

static const struct cell *cell_of(const struct row *row, size_t event)
{
	static const struct cell empty;

	return row ? &row->events[event] : &empty;
}

/*
 * The cell in @role that counts the same modes as @event, or NULL if no such event was named.
 * Where events are paired with cgroups, it may be empty in this row.
 */
static const struct cell *partner(const struct figures *figures, const struct row *row,
				  size_t event, enum role role)
{
	const struct indices *players = &figures->players[role];
	const struct cell *found = NULL;

	for (size_t i = 0; i < players->nr && !(found && cell_has_figure(found)); i++)
		if (role == ROLE_CLOCK ||
		    modes(figures, players->items[i]) == modes(figures, event))
			found = cell_of(row, players->items[i]);
	return found;
}

static struct figure *divide(struct figures *figures, const struct cell *dividend,
			     const struct cell *divisor, const char *label)
{
	struct figure *figure = &figures->items[figures->nr++];

	*figure = (struct figure){
		.value = cell_value(divisor) > 0 ? cell_value(dividend) / cell_value(divisor) : NAN,
		.decimals = 3,
		.label = label,
		.flags = dividend->flags | divisor->flags,
	};
	return figure;
}

static void add_stalls_per_instruction(struct figures *figures, const struct row *row, size_t event)
{
	const struct cell *front = partner(figures, row, event, ROLE_FRONTEND_STALLS);
	const struct cell *most = partner(figures, row, event, ROLE_BACKEND_STALLS);

	if (!most || (front && !(cell_value(most) > cell_value(front))))
		most = front;
	if (most)
		divide(figures, most, cell_of(row, event), "stalled cycles per insn")->decimals = 2;
}

static void add_ratios(struct figures *figures, const struct row *row, size_t event)
{
	const enum role role = figures->roles[event];
	const struct cell *divisor = partner(figures, row, event, roles[role].divisor);

	if (divisor) {
		struct figure *ratio =
			divide(figures, cell_of(row, event), divisor, roles[role].label);

		if (role != ROLE_CYCLES)
			ratio->decimals = 2;
		ratio->percent = role != ROLE_CYCLES && role != ROLE_INSTRUCTIONS;
		if (ratio->percent)
			ratio->value *= 100;
		if (!strncmp(ratio->label, "of all", 6))
			ratio->owner = gpmu_events_get(figures->plan->events, event)->name;
	}
	if (role == ROLE_INSTRUCTIONS)
		add_stalls_per_instruction(figures, row, event);
}

static void add_rate(struct figures *figures, const struct table *table, const struct row *row,
		     size_t event)
{
	static const char *const units[] = { "/sec", "K/sec", "M/sec", "G/sec" };
	const struct cell *clock = partner(figures, row, event, ROLE_CLOCK);
	struct figure *rate;

	if (figures->roles[event] == ROLE_CLOCK) {
		const struct cell elapsed = { .scaled = table->started_ns };

		divide(figures, cell_of(row, event), &elapsed, "CPUs utilized");
		return;
	}
	if (!clock)
		return;
	rate = divide(figures, cell_of(row, event), clock, units[0]);
	rate->value *= NSEC_PER_SEC * gpmu_events_get(figures->plan->events, event)->scale;
	for (size_t i = 1; i < ARRAY_SIZE(units) && rate->value > 1000; i++) {
		rate->value /= 1000;
		rate->label = units[i];
	}
}

static void add_metric(struct figures *figures, const struct row *row, size_t metric)
{
	const double value = row ? cell_value(&row->metrics[metric]) : NAN;
	struct figure *figure = &figures->items[figures->nr++];

	*figure = (struct figure){
		.value = value,
		.decimals = figures->labels[metric][0] == '%' ? 1 : 2,
		.label = figures->labels[metric],
		.metric = gpmu_metrics_get(figures->plan->metrics, metric),
		.flags = row ? row->metrics[metric].flags : 0,
	};
	/* A small miss ratio must not print as zero. */
	if (value != 0 && fabs(value) < 1 && figures->labels[metric][0] != '%')
		figure->decimals = (int)fmin(2 - floor(log10(fabs(value))), MAX_DECIMALS);
}

/* A metric goes beside the first of its events that the row has. */
static size_t home_of(const struct plan *plan, const struct row *row, size_t index)
{
	const struct gpmu_metric *metric = gpmu_metrics_get(plan->metrics, index);
	size_t home = plan->nr_events;

	for (size_t i = 0; i < metric->nr_events; i++) {
		const size_t event = metric->events[i];

		if (event < home && row->events[event].runs &&
		    gpmu_events_get(plan->events, event)->source != GPMU_SOURCE_CLOCK)
			home = event;
	}
	return home;
}

const struct figure *figures_beside(struct figures *figures, const struct table *table,
				    const struct row *row, size_t event, size_t *nr)
{
	const struct plan *plan = figures->plan;
	const struct indices *users = &figures->users[event];
	size_t defined = 0;

	figures->nr = 0;
	if (event < plan->nr_named && roles[figures->roles[event]].label)
		add_ratios(figures, row, event);
	else if (event < plan->nr_named)
		add_rate(figures, table, row, event);
	for (size_t i = 0; i < figures->nr; i++)
		if (!isnan(figures->items[i].value))
			figures->items[defined++] = figures->items[i];
	figures->nr = defined;

	for (size_t i = 0; i < users->nr; i++)
		if (home_of(plan, row, users->items[i]) == event)
			add_metric(figures, row, users->items[i]);
	*nr = figures->nr;
	return figures->items;
}

const struct figure *figures_columns(struct figures *figures, const struct row *row, size_t *nr)
{
	figures->nr = 0;
	for (size_t i = 0; i < figures->plan->nr_named; i++)
		if (roles[figures->roles[i]].label)
			add_ratios(figures, row, i);
	for (size_t i = 0; i < figures->plan->nr_metrics; i++)
		add_metric(figures, row, i);
	*nr = figures->nr;
	return figures->items;
}
