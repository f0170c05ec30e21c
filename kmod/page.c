// SPDX-License-Identifier: GPL-2.0-only
/*
 * The mapped page. Only the counted thread reads it, and it is written on that thread's CPU, so
 * nothing runs beside the writer and a plain change of the sequence number is enough.
 *
 * perf moves counters after our switch probe and in its interrupts, and tells nobody. So while a
 * page is published, every return to user mode asks gpmu_page_outdated().
 */
#include <linux/mm.h>

#include "page.h"
#include "tally.h"

/* Takes no lock: a READ holds the set's mutex while it faults, and so waits for mmap_lock. */
int gpmu_page_mmap(struct gpmu_mapping *mapping, struct vm_area_struct *vma)
{
	struct page *page;

	if (vma->vm_pgoff || vma_pages(vma) != 1)
		return -EINVAL;
	if (vma->vm_flags & (VM_WRITE | VM_EXEC))
		return -EACCES;
	if (!READ_ONCE(mapping->page)) {
		page = alloc_page(GFP_KERNEL_ACCOUNT | __GFP_ZERO);
		if (!page)
			return -ENOMEM;
		if (cmpxchg(&mapping->page, NULL, page_address(page)))
			put_page(page);
	}
	vm_flags_mod(vma, VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP, VM_MAYWRITE | VM_MAYEXEC);
	return vm_insert_page(vma, vma->vm_start, virt_to_page(READ_ONCE(mapping->page)));
}

void gpmu_page_free(struct gpmu_mapping *mapping)
{
	if (mapping->page)
		put_page(virt_to_page(mapping->page));
}

/* For a tally that is on, and whose slots have just been sampled. */
void gpmu_page_publish(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	const struct gpmu_set *set = tally->set;
	struct gpmu_page *page = tally->page;
	struct gpmu_page_counter *counter = page->counter;

	gpmu_page_withdraw(page);
	if (!GPMU_CAN_SEE_RETURNS || !tally->all_counted || READ_ONCE(set->mapping.gap) ||
	    set->events.nr > GPMU_PAGE_COUNTERS || !gpmu_pmu_user_reads())
		return;
	if (!cpu->returns.registered)
		user_return_notifier_register(&cpu->returns.notifier);
	cpu->returns.registered = true;

	gpmu_for_each_cell(cell, tally) {
		counter->index = cell->slot->index;
		counter->start = cell->slot->last;
		counter->count = cell->count;
		counter++;
	}
	page->limit = gpmu_pmu.max_step;
	page->nr = set->events.nr;
}

/* The thread is reading its totals, and so learns of any gap in them. */
void gpmu_page_reopen(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	struct gpmu_mapping *mapping = &tally->set->mapping;

	tally->page = READ_ONCE(mapping->page);
	WRITE_ONCE(mapping->gap, tally->on && !tally->all_counted);
	if (tally->on)
		gpmu_page_publish(cpu, tally);
}

void gpmu_page_ignore_returns(struct gpmu_cpu *cpu)
{
	if (cpu->returns.registered)
		user_return_notifier_unregister(&cpu->returns.notifier);
	cpu->returns.registered = false;
}

/* Whether perf may have moved a counter that a page of the running thread names. */
bool gpmu_page_outdated(struct gpmu_cpu *cpu)
{
	const struct gpmu_tally *tally;
	bool touched = cpu->bank.touched;
	u32 slots = 0;

	hlist_for_each_entry(tally, &cpu->linked[GPMU_SCOPE_TASK], link) {
		if (tally->page && tally->on && tally->page->nr)
			slots |= tally->slots;
	}
	cpu->bank.touched = false;
	if (!slots) {
		gpmu_page_ignore_returns(cpu);
		return false;
	}
	gpmu_for_each_slot(n, slots)
		touched |= gpmu_slot_touched(&cpu->bank.slot[n]);
	return touched;
}
