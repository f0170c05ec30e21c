/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The calling thread's own counts, at the least cost. Part of <gpmu.h>. */
#ifndef GPMU_COUNTER_H
#define GPMU_COUNTER_H

/* Private to the inline read. The library's own state follows it. */
struct gpmu_counter {
	const struct gpmu_page *page;
	const void *thread; /* the only one that may use @page */
	uint64_t estimated[GPMU_PAGE_COUNTERS]; /* what scaling has added to each count */
	uint64_t last[GPMU_PAGE_COUNTERS]; /* each raw count at the last read, plus that read's RDPMCs */
	uint32_t advancing; /* mask of the events that can stay the same only if they are stopped */
};

/* Starts counting @events for the calling thread, on the shared machine. */
struct gpmu_counter *gpmu_counter_open(const char *events);
struct gpmu_counter *gpmu_counter_new(const struct gpmu_events *events);
void gpmu_counter_close(struct gpmu_counter *counter);

/* The set behind it, for snapshots and alerts. */
struct gpmu_set *gpmu_counter_set(struct gpmu_counter *counter);

/* gpmu_counter_read() as a function, for other languages. */
int gpmu_counter_fetch(struct gpmu_counter *counter, uint64_t *counts, size_t nr);

/* The same, always by system call. */
int gpmu_counter_fetch_slow(struct gpmu_counter *counter, uint64_t *counts, size_t nr);

/*
 * A read shows a counter that has stopped only once it has stayed still between two of them. Call
 * this before you report: it returns GPMU_COUNT_DISTURBED if the counters fail a check now, or 0.
 */
int gpmu_counter_check(struct gpmu_counter *counter);

/* Private: the read through the module's page. Returns 0 if it takes a system call. */
static inline int gpmu_counter_read_page(struct gpmu_counter *counter, uint64_t *counts, size_t nr)
{
#if defined(__x86_64__) && defined(__LP64__) && defined(__GNUC__)
	const struct gpmu_page *page = counter->page;
	uint64_t deltas = 0;
	const void *self;
	uint32_t seq;
	size_t i;

	__asm__ volatile("mov %%fs:0, %0" : "=r"(self) : : "memory");
	if (__builtin_expect(counter->thread != self, 0))
		return 0;
	seq = page->seq;
	__asm__ volatile("" : : : "memory");
	/* The page says 0 where RDPMC would fault or mislead. */
	if (__builtin_expect(page->nr != nr || !nr, 0))
		return 0;
#if __GNUC__ >= 8 || defined(__clang__)
#pragma GCC unroll 8
#endif
	for (i = 0; i < nr; i++) {
		uint64_t low, high, delta, count;

		__asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(page->counter[i].index));
		delta = (high << 32 | low) - page->counter[i].start;
		deltas |= delta;
		count = delta + page->counter[i].count;
		/* KVM adds each RDPMC to a counter of instructions, even to one that has stopped. */
		if (__builtin_expect(count <= counter->last[i], 0) && (counter->advancing >> i & 1))
			return 0;
		counter->last[i] = count + nr;
		counts[i] = count + counter->estimated[i];
	}
	__asm__ volatile("" : : : "memory");
	return __builtin_expect(deltas < page->limit && page->seq == seq, 1) != 0;
#else
	(void)counter, (void)counts, (void)nr;
	return 0;
#endif
}

/*
 * Stores the totals of all @nr events. Returns 0 if what they gained since the last read is exact,
 * GPMU_COUNT_* flags if it is not, or a negative errno. On x86 with the module, where RDPMC is
 * allowed, it makes no system call.
 */
static inline int gpmu_counter_read(struct gpmu_counter *counter, uint64_t *counts, size_t nr)
{
	if (gpmu_counter_read_page(counter, counts, nr))
		return 0;
	return gpmu_counter_fetch_slow(counter, counts, nr);
}

#endif
