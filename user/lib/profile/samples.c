// SPDX-License-Identifier: LGPL-2.1-or-later
/* From samples to rows that sum to the event's count. */
#include <math.h>

#include "internal.h"

void gpmu_samples_add_one(struct gpmu_samples *sum, uint64_t events)
{
	sum->count += events;
	sum->squares += (double)events * (double)events;
}

void gpmu_samples_add(struct gpmu_samples *sum, const struct gpmu_samples *more)
{
	sum->count += more->count;
	sum->squares += more->squares;
}

/* Kish's effective sample size. */
static uint64_t worth(const struct gpmu_samples *sum)
{
	const double count = (double)sum->count;

	return sum->squares > 0 ? (uint64_t)fmax(round(count * count / sum->squares), 1) : 0;
}

void gpmu_samples_settle(const struct gpmu_samples *sums, size_t nr, size_t step, uint64_t total,
			 struct gpmu_sampled *rows)
{
	struct gpmu_sampled all = { .total = total };
	uint64_t gathered = 0, left = total;

	for (size_t i = 0; i < nr; i++)
		gathered += sums[i * step].count;
	for (size_t i = 0; i < nr; i++) {
		struct gpmu_sampled *row = &rows[i * step];

		row->count = sums[i * step].count;
		/* A disturbed counter may have lost events that samples had stood for. */
		if (gathered > total)
			row->count = (uint64_t)((__uint128_t)row->count * total / gathered);
		row->samples = row->count ? worth(&sums[i * step]) : 0;
		all.all_count += row->samples ? row->count : 0;
		all.all_samples += row->samples;
		left -= row->count;
	}
	rows[nr * step] = (struct gpmu_sampled){ .count = left };
	for (size_t i = 0; i <= nr; i++) {
		all.count = rows[i * step].count;
		all.samples = rows[i * step].samples;
		rows[i * step] = all;
	}
}

void gpmu_sampled_add(struct gpmu_sampled *sum, const struct gpmu_sampled *row)
{
	const struct gpmu_sampled before = *sum;

	*sum = *row;
	sum->count += before.count;
	sum->samples += before.samples;
}
