// SPDX-License-Identifier: GPL-2.0-only
/*
 * The mapped page. Only the counted thread reads it, and it is written on that thread's CPU, so
 * nothing runs beside the writer and a plain change of the sequence number is enough.
 */
#include <linux/mm.h>

#include "tally.h"

/* Takes no lock: a READ holds the set's mutex while it faults, and so waits for mmap_lock. */
int gpmu_page_mmap(struct gpmu_set *set, struct vm_area_struct *vma)
{
	struct page *page;

	if (vma->vm_pgoff || vma_pages(vma) != 1)
		return -EINVAL;
	if (vma->vm_flags & (VM_WRITE | VM_EXEC))
		return -EACCES;
	if (!READ_ONCE(set->page)) {
		page = alloc_page(GFP_KERNEL_ACCOUNT | __GFP_ZERO);
		if (!page)
			return -ENOMEM;
		if (cmpxchg(&set->page, NULL, page_address(page)))
			put_page(page);
	}
	vm_flags_mod(vma, VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP, VM_MAYWRITE | VM_MAYEXEC);
	return vm_insert_page(vma, vma->vm_start, virt_to_page(READ_ONCE(set->page)));
}

void gpmu_page_withdraw(struct gpmu_page *page)
{
	page->seq++;
	page->nr = 0;
}

/* For a tally that is on, and whose slots have just been sampled. */
void gpmu_page_publish(struct gpmu_tally *tally)
{
	struct gpmu_page *page = tally->page;
	struct gpmu_page_counter *counter = page->counter;

	gpmu_page_withdraw(page);
	if (!tally->whole || READ_ONCE(tally->set->page_gap) ||
	    tally->set->nr_events > GPMU_PAGE_COUNTERS)
		return;
	page->limit = gpmu_pmu_user_limit();
	if (!page->limit)
		return;
	gpmu_for_each_cell(cell, tally) {
		counter->index = cell->slot->index;
		counter->start = cell->slot->last;
		counter->count = cell->count;
		counter++;
	}
	page->nr = tally->set->nr_events;
}

/* The thread is reading its totals, and so learns of any gap in them. */
void gpmu_page_reopen(struct gpmu_tally *tally)
{
	tally->page = READ_ONCE(tally->set->page);
	WRITE_ONCE(tally->set->page_gap, tally->on && !tally->whole);
	if (tally->on)
		gpmu_page_publish(tally);
}
