/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Running totals, which outlive a set and its back end. Part of <gpmu.h>; for one thread at a time. */
#ifndef GPMU_TOTALS_H
#define GPMU_TOTALS_H

struct gpmu_totals *gpmu_totals_new(void);
void gpmu_totals_free(struct gpmu_totals *totals);

/*
 * Adds a step: the difference of two successive reads, or a sum of its rows. All steps have as many
 * events and are summed alike, but may come from different sets. Rows are matched by their key if
 * the steps are grouped, and otherwise by target and place. A row that the step lacks stays as it is.
 */
int gpmu_totals_add(struct gpmu_totals *totals, const struct gpmu_snapshot *step);

/*
 * The sum of the steps, with all their flags but a GPMU_COUNT_GONE that has passed. Its counts only
 * grow. It lasts until the totals next change, and is NULL before the first step.
 */
const struct gpmu_snapshot *gpmu_totals_get_snapshot(const struct gpmu_totals *totals);

/*
 * False if to report a total now would pass off "not counted" as "nothing happened": the last step
 * could not count it, or it has had no counter for half a second.
 */
bool gpmu_totals_is_current(const struct gpmu_totals *totals, size_t row, size_t event);

/* Forgets the row with @key, if there is one. */
void gpmu_totals_remove(struct gpmu_totals *totals, int64_t key);

/* Forgets every step. */
void gpmu_totals_clear(struct gpmu_totals *totals);

#endif
