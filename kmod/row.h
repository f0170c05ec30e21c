/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_ROW_H
#define GPMU_ROW_H

#include <linux/gpmu.h>

struct gpmu_tally;
struct gpmu_target;

/**
 * struct gpmu_rows - room in which to make a set's rows; under the set's mutex
 * @size: the size of a row with its values; constant
 * @one: gpmu_row_of() fills it
 * @sum: for a reader to add tallies to
 */
struct gpmu_rows {
	size_t size;
	struct gpmu_ioc_row *one;
	struct gpmu_ioc_row *sum;
};

void gpmu_row_add(struct gpmu_ioc_row *sum, struct gpmu_ioc_row *row, u32 nr_events);

/* Under the set's mutex: */
struct gpmu_ioc_row *gpmu_row_of(const struct gpmu_tally *tally);
void gpmu_row_disown(const struct gpmu_tally *tally);
void gpmu_row_sum(struct gpmu_ioc_row *sum, struct gpmu_target *target,
		  const struct gpmu_tally *except);

static inline struct gpmu_ioc_value *gpmu_row_values(struct gpmu_ioc_row *row)
{
	return (struct gpmu_ioc_value *)(row + 1);
}

#endif /* GPMU_ROW_H */
