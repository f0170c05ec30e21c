// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Scaling for the time that an event did not run. Each interval between two reads is scaled by
 * itself and added to the total, which therefore never steps back.
 *
 * An interval in which the event never ran has nothing to scale. Reads that come faster than the
 * events rotate make many such, so a short run of them takes the rate of the interval that ends
 * it. A long one is a pause, about which nothing is known: it stays out of the total.
 */
#include <sys/param.h>

#include "snapshot/snapshot.h"

/* For each CPU. A whole turn of the largest set takes less. */
#define MAX_WAIT_NS 1500000000ULL

#define DERIVED_FLAGS \
	(GPMU_COUNT_NOT_COUNTED | GPMU_COUNT_SCALED | GPMU_COUNT_PARTIAL | GPMU_COUNT_DISTURBED)

void gpmu_cell_derive_flags(struct gpmu_cell *cell)
{
	struct gpmu_value *value = &cell->value;

	value->flags &= ~DERIVED_FLAGS;
	if (cell->disturbances)
		value->flags |= GPMU_COUNT_DISTURBED;
	if (!value->running_ns && !value->raw) {
		value->flags |= GPMU_COUNT_NOT_COUNTED;
		return;
	}
	if (cell->gap_ns)
		value->flags |= GPMU_COUNT_PARTIAL;
	if (value->running_ns + cell->gap_ns < value->enabled_ns || value->count != value->raw)
		value->flags |= GPMU_COUNT_SCALED;
}

static uint64_t scale(uint64_t count, uint64_t whole, uint64_t part)
{
	unsigned __int128 scaled;

	if (!part || part >= whole)
		return count;
	scaled = ((unsigned __int128)count * whole + part / 2) / part;
	return scaled < INT64_MAX ? (uint64_t)scaled : INT64_MAX;
}

/*
 * Time includes steal, and the pace does not. Where the pace covers only part of a span, the event
 * ran for its share of that part and for none, some or all of the rest: time decides only that.
 */
static uint64_t estimate(uint64_t count, const struct gpmu_span *span, uint64_t running_ns,
			 uint64_t paced)
{
	uint64_t least_ns, most_ns;

	if (running_ns >= span->enabled_ns)
		return count;
	if (!paced || paced > span->pace)
		return scale(count, span->enabled_ns, running_ns);
	if (span->pace_ns >= span->enabled_ns)
		return scale(count, span->pace, paced);
	least_ns = (unsigned __int128)span->pace_ns * paced / span->pace;
	most_ns = least_ns + (span->enabled_ns - span->pace_ns);
	return scale(count, span->enabled_ns, MIN(MAX(running_ns, least_ns), most_ns));
}

static uint64_t advance(uint64_t *last, uint64_t now)
{
	uint64_t step = now > *last ? now - *last : 0;

	*last += step;
	return step;
}

static void add_interval(struct gpmu_tally *tally, const struct gpmu_sample *sample, size_t nr_cpus)
{
	struct gpmu_cell *cell = &tally->cell;
	struct gpmu_value *value = &cell->value;
	struct gpmu_span *waiting = &tally->waiting;
	const struct gpmu_span span = {
		.enabled_ns = advance(&value->enabled_ns, sample->enabled_ns),
		.pace = advance(&tally->pace, sample->pace),
		.pace_ns = advance(&tally->pace_ns, sample->pace_ns),
	};
	uint64_t count = advance(&value->raw, sample->count);
	uint64_t running_ns = advance(&value->running_ns, sample->running_ns);
	uint64_t paced = advance(&tally->paced, sample->paced);
	uint64_t own = estimate(count, &span, running_ns, paced);
	uint64_t waited_ns = waiting->enabled_ns;

	waiting->enabled_ns += span.enabled_ns;
	waiting->pace += span.pace;
	waiting->pace_ns += span.pace_ns;
	cell->carried = 0;
	cell->carried_ns = 0;
	if (!running_ns) {
		cell->gap_ns += span.enabled_ns;
	} else {
		if (waited_ns && waited_ns <= MAX_WAIT_NS * (nr_cpus ? nr_cpus : 1)) {
			uint64_t all = estimate(count, waiting, running_ns, paced);

			cell->carried = all > own ? all - own : 0;
			cell->carried_ns = waited_ns;
			cell->gap_ns -= waited_ns;
		}
		*waiting = (struct gpmu_span){};
	}
	if (__builtin_add_overflow(value->count, own + cell->carried, &value->count))
		value->count = UINT64_MAX;
	value->crossings = sample->crossings;
	value->flags = sample->flags;
	cell->disturbances = sample->disturbances;
	gpmu_cell_derive_flags(cell);
}

void gpmu_tally_update(struct gpmu_tally *tally, const struct gpmu_sample *sample, size_t nr_cpus)
{
	struct gpmu_value *value = &tally->cell.value;

	if (value->flags || sample->flags || sample->disturbances || !sample->running_ns ||
	    sample->running_ns != sample->enabled_ns || sample->count < value->raw) {
		add_interval(tally, sample, nr_cpus);
		return;
	}
	/* The usual case: the event has run all along, and there is nothing to work out. */
	value->count = value->raw = sample->count;
	value->enabled_ns = value->running_ns = sample->enabled_ns;
	value->crossings = sample->crossings;
	tally->pace = sample->pace;
	tally->paced = sample->paced;
	tally->pace_ns = sample->pace_ns;
}
