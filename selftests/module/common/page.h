/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The mapped page, read as linux/gpmu.h describes. */
#ifndef COMMON_PAGE_H
#define COMMON_PAGE_H

#include <sys/mman.h>

#include "set.h"

#define RDPMC "/sys/bus/event_source/devices/cpu/rdpmc"

static inline const struct gpmu_page *page_map(const struct set *set)
{
	const void *page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, set->fd, 0);

	must(page != MAP_FAILED);
	return page;
}

#ifdef __x86_64__
static inline bool page_read(const volatile struct gpmu_page *page, uint64_t *counts)
{
	const uint32_t seq = page->seq, nr = page->nr;

	for (uint32_t i = 0; i < nr; i++) {
		const uint64_t delta =
			__builtin_ia32_rdpmc(page->counter[i].index) - page->counter[i].start;

		if (delta >= page->limit)
			return false;
		counts[i] = page->counter[i].count + delta;
	}
	return nr && page->seq == seq;
}
#endif

#endif
