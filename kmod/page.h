/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_PAGE_H
#define GPMU_PAGE_H

#include <linux/gpmu.h>

#include "compat.h"

struct gpmu_cpu;
struct gpmu_set;
struct gpmu_tally;

/**
 * struct gpmu_mapping - a set's mapped page
 * @page: set once, by mmap
 * @task: the thread that mapped it then, of which it holds no reference
 * @held: it was mapped at GPMU_PAGE_RDPMC_HELD
 * @allowed: the thread could use RDPMC when it last ran with the page published
 * @gap: something was not counted since the thread's last read. Any CPU sets it; that read clears it.
 */
struct gpmu_mapping {
	struct gpmu_page *page;
	const struct task_struct *task;
	bool held;
	bool allowed;
	bool gap;
};

/**
 * struct gpmu_returns - a CPU's notice of returns to user mode; belongs to that CPU
 * @notifier: section.c gives it its function
 * @registered: it is, which it must be while a page is published on this CPU
 */
struct gpmu_returns {
	struct user_return_notifier notifier;
	bool registered;
};

int gpmu_page_mmap(struct gpmu_mapping *mapping, struct vm_area_struct *vma);
void gpmu_page_free(struct gpmu_mapping *mapping);
void gpmu_page_outdate(struct gpmu_set *set);

/* In a section of the CPU that the thread is on: */
void gpmu_page_publish(struct gpmu_cpu *cpu, struct gpmu_tally *tally);
void gpmu_page_reopen(struct gpmu_cpu *cpu, struct gpmu_tally *tally);
/* With interrupts off: */
bool gpmu_page_outdated(struct gpmu_cpu *cpu);
void gpmu_page_ignore_returns(struct gpmu_cpu *cpu);

static inline void gpmu_page_withdraw(struct gpmu_page *page)
{
	page->seq++;
	WRITE_ONCE(page->nr, 0);
}

static inline void gpmu_page_note_gap(struct gpmu_mapping *mapping)
{
	WRITE_ONCE(mapping->gap, true);
}

#endif /* GPMU_PAGE_H */
