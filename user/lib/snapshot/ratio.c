// SPDX-License-Identifier: LGPL-2.1-or-later
/* The ratios and rates that perf stat prints beside its counts. */
#include <math.h>
#include <string.h>

#include "snapshot/ratio.h"

/* The events that perf knows a ratio for, or divides by. */
enum role {
	ROLE_NONE,
	ROLE_CLOCK,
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
	const char *name;
	const char *label;
	enum role divisor;
} roles[NR_ROLES] = {
	[ROLE_CYCLES] = { "cycles", "GHz", ROLE_CLOCK },
	[ROLE_INSTRUCTIONS] = { "instructions", "insn per cycle", ROLE_CYCLES },
	[ROLE_FRONTEND_STALLS] = { "stalled-cycles-frontend", "frontend cycles idle", ROLE_CYCLES },
	[ROLE_BACKEND_STALLS] = { "stalled-cycles-backend", "backend cycles idle", ROLE_CYCLES },
	[ROLE_BRANCHES] = { .name = "branches" },
	[ROLE_BRANCH_MISSES] = { "branch-misses", "of all branches", ROLE_BRANCHES },
	[ROLE_CACHE] = { .name = "cache-references" },
	[ROLE_CACHE_MISSES] = { "cache-misses", "of all cache refs", ROLE_CACHE },
	[ROLE_L1D] = { .name = "L1-dcache-loads" },
	[ROLE_L1D_MISSES] = { "L1-dcache-load-misses", "of all L1-dcache accesses", ROLE_L1D },
	[ROLE_L1I] = { .name = "L1-icache-loads" },
	[ROLE_L1I_MISSES] = { "L1-icache-load-misses", "of all L1-icache accesses", ROLE_L1I },
	[ROLE_LLC] = { .name = "LLC-loads" },
	[ROLE_LLC_MISSES] = { "LLC-load-misses", "of all LL-cache accesses", ROLE_LLC },
	[ROLE_DTLB] = { .name = "dTLB-loads" },
	[ROLE_DTLB_MISSES] = { "dTLB-load-misses", "of all dTLB cache accesses", ROLE_DTLB },
	[ROLE_ITLB] = { .name = "iTLB-loads" },
	[ROLE_ITLB_MISSES] = { "iTLB-load-misses", "of all iTLB cache accesses", ROLE_ITLB },
};

uint8_t gpmu_ratio_role(const struct gpmu_event *event)
{
	if (event->kind == GPMU_EVENT_KIND_CPU_TIME)
		return ROLE_CLOCK;
	for (enum role role = ROLE_CYCLES; event->generic && role < NR_ROLES; role++)
		if (!strcmp(event->generic, roles[role].name))
			return role;
	return ROLE_NONE;
}

static const struct gpmu_summary_cell *cell_of(const struct gpmu_summary_row *row, size_t event)
{
	static const struct gpmu_summary_cell empty;

	return row ? &row->events[event] : &empty;
}

/* The cell in @role that counts the same modes as @event, or NULL if no such event was named. */
static const struct gpmu_summary_cell *find_partner(const struct gpmu_summary *summary,
						    const struct gpmu_summary_row *row,
						    size_t event, enum role role)
{
	const uint32_t own = gpmu_events_get(summary->events, event)->flags;
	const uint32_t modes = role == ROLE_CLOCK ? 0 : GPMU_EVENT_USER | GPMU_EVENT_KERNEL;
	const struct gpmu_summary_cell *found = NULL;

	for (size_t i = 0; i < summary->nr_named && !(found && found->count.nr); i++)
		if (summary->roles[i] == role &&
		    !((gpmu_events_get(summary->events, i)->flags ^ own) & modes))
			found = cell_of(row, i);
	return found;
}

static struct gpmu_ratio divide(const struct gpmu_summary_cell *dividend,
				const struct gpmu_summary_cell *divisor, const char *label,
				int decimals)
{
	const uint32_t flags = dividend->flags | divisor->flags;
	const bool defined = dividend->count.nr && divisor->count.value > 0 &&
			     !(flags & GPMU_COUNT_DISTURBED);

	return (struct gpmu_ratio){
		.value = defined ? (double)(dividend->count.value / divisor->count.value) : NAN,
		.label = label,
		.decimals = decimals,
		.flags = flags,
	};
}

static size_t get_rate(const struct gpmu_summary *summary, const struct gpmu_summary_row *row,
		       size_t event, struct gpmu_ratio *rate)
{
	static const char *const units[] = { "/sec", "K/sec", "M/sec", "G/sec" };
	const struct gpmu_summary_cell *clock = find_partner(summary, row, event, ROLE_CLOCK);

	if (!row || !clock)
		return 0;
	if (summary->roles[event] == ROLE_CLOCK) {
		*rate = divide(&row->events[event],
			       &(struct gpmu_summary_cell){ .count = row->elapsed_ns },
			       "CPUs utilized", 3);
	} else {
		*rate = divide(&row->events[event], clock, units[0], 3);
		rate->value *= 1e9 * gpmu_events_get(summary->events, event)->scale;
		for (size_t i = 1; i < ARRAY_SIZE(units) && rate->value > 1000; i++) {
			rate->value /= 1000;
			rate->label = units[i];
		}
	}
	rate->rate = true;
	return 1;
}

size_t gpmu_summary_get_ratios(const struct gpmu_summary *summary,
			       const struct gpmu_summary_row *row, size_t event,
			       struct gpmu_ratio ratios[GPMU_MAX_RATIOS])
{
	const struct gpmu_summary_cell *divisor, *front, *back;
	enum role role;
	size_t nr = 0;

	if (event >= summary->nr_named)
		return 0;
	role = summary->roles[event];
	if (!roles[role].label)
		return get_rate(summary, row, event, ratios);

	divisor = find_partner(summary, row, event, roles[role].divisor);
	if (divisor) {
		ratios[nr++] = divide(cell_of(row, event), divisor, roles[role].label,
				      role == ROLE_CYCLES ? 3 : 2);
		ratios->percent = role != ROLE_CYCLES && role != ROLE_INSTRUCTIONS;
		ratios->value *= ratios->percent ? 100 : 1;
	}
	if (role != ROLE_INSTRUCTIONS)
		return nr;

	front = find_partner(summary, row, event, ROLE_FRONTEND_STALLS);
	back = find_partner(summary, row, event, ROLE_BACKEND_STALLS);
	if (front || back)
		ratios[nr++] = divide(!back || (front && front->count.value >= back->count.value) ?
					      front :
					      back,
				      cell_of(row, event), "stalled cycles per insn", 2);
	return nr;
}
