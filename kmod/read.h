/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_READ_H
#define GPMU_READ_H

#include <linux/gpmu.h>

#include <asm/barrier.h>

struct gpmu_set;

/**
 * struct gpmu_shortcut - lets a thread read its one target with no look at other threads or CPUs
 * @own: that thread's tally, while @open; under the set's mutex
 * @rest: what the target has counted beyond @own. That thread writes it, under the mutex.
 * @has_rest: @rest is not all zero
 * @open: @rest is up to date. Any CPU may clear this.
 */
struct gpmu_shortcut {
	struct gpmu_tally *own;
	struct gpmu_ioc_row *rest;
	bool has_rest;
	bool open;
};

/* Under the set's mutex. */
long gpmu_read(struct gpmu_set *set, void __user *to, u32 capacity, u32 flags);

/* Something that @rest lacks is about to be counted. */
static inline void gpmu_shortcut_close(struct gpmu_shortcut *shortcut)
{
	if (READ_ONCE(shortcut->open))
		/* Pairs with gpmu_page_publish(), for a caller that goes on to empty the page. */
		smp_store_mb(shortcut->open, false);
}

#endif /* GPMU_READ_H */
