// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Scaling for the time that an event did not run. Each interval between two reads is scaled by
 * itself and added to the total, which therefore never steps back.
 *
 * An interval in which the event never ran has nothing to scale. Reads that come faster than the
 * events rotate make many such intervals, so a short run of them takes the rate of the interval
 * that ends it. Nothing is known about a long run, or about a pause: those stay out of the total.
 */
#include <sys/param.h>

#include "set/scale.h"

/* The longest run of such intervals, for each CPU. A whole turn of the largest set takes less. */
#define MAX_WAIT_NS 1500000000ULL

static uint64_t scale(uint64_t count, uint64_t whole, uint64_t part)
{
	unsigned __int128 scaled;

	if (!part || part >= whole)
		return count;
	scaled = ((unsigned __int128)count * whole + part / 2) / part;
	return scaled < INT64_MAX ? (uint64_t)scaled : INT64_MAX;
}

/*
 * Where cycles were counted for only part of a span, they give the event's share of that part. The
 * event ran for none, some or all of the rest, and time decides only that.
 */
static uint64_t estimate(uint64_t count, const struct gpmu_span *span, uint64_t running_ns,
			 uint64_t running_cycles)
{
	uint64_t least_ns, most_ns;

	if (running_ns >= span->enabled_ns)
		return count;
	if (!running_cycles || running_cycles > span->enabled_cycles)
		return scale(count, span->enabled_ns, running_ns);
	if (span->cycles_ns >= span->enabled_ns)
		return scale(count, span->enabled_cycles, running_cycles);
	least_ns = (unsigned __int128)span->cycles_ns * running_cycles / span->enabled_cycles;
	most_ns = least_ns + (span->enabled_ns - span->cycles_ns);
	return scale(count, span->enabled_ns, MIN(MAX(running_ns, least_ns), most_ns));
}

static uint64_t advance(uint64_t *last, uint64_t now)
{
	uint64_t step = now > *last ? now - *last : 0;

	*last += step;
	return step;
}

/* Moves the paused part of @span to the gap, so that it is not estimated. */
static void take_out_pause(struct gpmu_scaler *scaler, const struct gpmu_sample *sample,
			   struct gpmu_span *span, uint64_t running_ns)
{
	const uint32_t paused_ms = sample->paused_ms - scaler->paused_ms;
	uint64_t paused_ns;

	scaler->paused_ms = sample->paused_ms;
	if (!paused_ms || running_ns >= span->enabled_ns)
		return;
	/* The difference of two rounded figures may be up to a millisecond short. */
	paused_ns = MIN((paused_ms + 1ULL) * 1000000, span->enabled_ns - running_ns);
	span->enabled_ns -= paused_ns;
	scaler->cell.gap_ns += paused_ns;
	scaler->cell.incidents[GPMU_INCIDENT_PAUSED]++;
}

static void add_interval(struct gpmu_scaler *scaler, const struct gpmu_sample *sample,
			 size_t nr_cpus)
{
	struct gpmu_cell *cell = &scaler->cell;
	struct gpmu_value *value = &cell->value;
	struct gpmu_span *waiting = &scaler->waiting;
	struct gpmu_span span = {
		.enabled_ns = advance(&value->enabled_ns, sample->enabled_ns),
		.cycles_ns = advance(&scaler->cycles_ns, sample->cycles_ns),
		.enabled_cycles = advance(&scaler->enabled_cycles, sample->enabled_cycles),
	};
	const uint64_t count = advance(&value->raw, sample->count);
	const uint64_t running_ns = advance(&value->running_ns, sample->running_ns);
	const uint64_t running_cycles = advance(&scaler->running_cycles, sample->running_cycles);
	const uint64_t waited_ns = waiting->enabled_ns;
	uint64_t own;

	take_out_pause(scaler, sample, &span, running_ns);
	own = estimate(count, &span, running_ns, running_cycles);
	waiting->enabled_ns += span.enabled_ns;
	waiting->cycles_ns += span.cycles_ns;
	waiting->enabled_cycles += span.enabled_cycles;
	cell->late_count = 0;
	cell->late_ns = 0;
	if (!running_ns) {
		cell->gap_ns += span.enabled_ns;
	} else {
		if (waited_ns && waited_ns <= MAX_WAIT_NS * (nr_cpus ? nr_cpus : 1)) {
			uint64_t all = estimate(count, waiting, running_ns, running_cycles);

			cell->late_count = all > own ? all - own : 0;
			cell->late_ns = waited_ns;
			cell->gap_ns -= waited_ns;
		}
		*waiting = (struct gpmu_span){};
	}
	if (__builtin_add_overflow(value->count, own + cell->late_count, &value->count))
		value->count = UINT64_MAX;
	value->crossings = sample->crossings;
	cell->marks = sample->marks;
	cell->incidents[GPMU_INCIDENT_DISTURBED] = sample->disturbances + scaler->disturbances;
	cell->incidents[GPMU_INCIDENT_OFFLINE] = sample->outages;
	gpmu_cell_derive_flags(cell);
}

void gpmu_scaler_update(struct gpmu_scaler *scaler, const struct gpmu_sample *sample,
			size_t nr_cpus)
{
	struct gpmu_value *value = &scaler->cell.value;

	if ((value->flags | sample->marks | sample->disturbances | sample->outages) ||
	    !sample->running_ns || sample->running_ns != sample->enabled_ns ||
	    sample->count < value->raw) {
		add_interval(scaler, sample, nr_cpus);
		return;
	}
	/* The usual case: the event has run all along, and there is nothing to work out. */
	value->count = value->raw = sample->count;
	value->enabled_ns = value->running_ns = sample->enabled_ns;
	value->crossings = sample->crossings;
	scaler->cycles_ns = sample->cycles_ns;
	scaler->enabled_cycles = sample->enabled_cycles;
	scaler->running_cycles = sample->running_cycles;
}

void gpmu_scaler_disturb(struct gpmu_scaler *scaler)
{
	scaler->disturbances++;
	scaler->cell.incidents[GPMU_INCIDENT_DISTURBED]++;
	gpmu_cell_derive_flags(&scaler->cell);
}
