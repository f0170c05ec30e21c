// SPDX-License-Identifier: GPL-2.0-only
/*
 * The mapped page. One thread reads it, and it is written on that thread's CPU, so nothing runs
 * beside the writer and a plain change of the sequence number is enough. The target's other threads
 * only empty it, when they start to count.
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
	bool held = vma->vm_pgoff == GPMU_PAGE_RDPMC_HELD >> PAGE_SHIFT;
	struct page *page;

	if ((vma->vm_pgoff && !held) || vma_pages(vma) != 1)
		return -EINVAL;
	if (vma->vm_flags & (VM_WRITE | VM_EXEC))
		return -EACCES;
	if (!READ_ONCE(mapping->page)) {
		page = alloc_page(GFP_KERNEL_ACCOUNT | __GFP_ZERO);
		if (!page)
			return -ENOMEM;
		if (cmpxchg(&mapping->page, NULL, page_address(page)))
			put_page(page);
		else
			WRITE_ONCE(mapping->task, current);
	}
	WRITE_ONCE(mapping->held, held);
	vm_flags_mod(vma, VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP, VM_MAYWRITE | VM_MAYEXEC);
	return vm_insert_page(vma, vma->vm_start, virt_to_page(READ_ONCE(mapping->page)));
}

void gpmu_page_free(struct gpmu_mapping *mapping)
{
	if (mapping->page)
		put_page(virt_to_page(mapping->page));
}

/* The set is about to count something that its shortcut, and so its page, would leave out. */
void gpmu_page_outdate(struct gpmu_set *set)
{
	struct gpmu_page *page = READ_ONCE(set->mapping.page);

	gpmu_shortcut_close(&set->shortcut);
	if (page && READ_ONCE(page->nr))
		WRITE_ONCE(page->nr, 0);
}

/* At a switch the thread's address space is still to come, so the return to user mode asks again. */
static bool page_allowed(const struct gpmu_tally *tally)
{
	struct gpmu_mapping *mapping = &tally->set->mapping;

	if (tally->task == current)
		mapping->allowed = gpmu_pmu_user_reads(READ_ONCE(mapping->held));
	return GPMU_CAN_SEE_RETURNS && mapping->allowed;
}

/* For a tally that is on, whose slots have just been sampled, and whose set has a page. */
void gpmu_page_publish(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	struct gpmu_set *set = tally->set;
	const struct gpmu_ioc_value *rest = gpmu_row_values(set->shortcut.rest);
	struct gpmu_page *page = tally->page;
	struct gpmu_page_counter *counter;

	if (!page) {
		gpmu_page_outdate(set);
		return;
	}
	gpmu_page_withdraw(page);
	if (!tally->all_counted || READ_ONCE(set->mapping.gap) || !READ_ONCE(set->shortcut.open) ||
	    set->events.nr > GPMU_PAGE_COUNTERS || !page_allowed(tally))
		return;
	if (!cpu->returns.registered)
		user_return_notifier_register(&cpu->returns.notifier);
	cpu->returns.registered = true;

	counter = page->counter;
	gpmu_for_each_cell(cell, tally) {
		counter->index = cell->slot->index;
		counter->start = cell->slot->last;
		counter->count = cell->count + rest++->count;
		counter++;
	}
	page->limit = gpmu_pmu.max_step;
	/* Pairs with gpmu_shortcut_close(): another thread sees the page filled, or we see it run. */
	smp_store_mb(page->nr, set->events.nr);
	if (!READ_ONCE(set->shortcut.open))
		WRITE_ONCE(page->nr, 0);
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

/* Whether perf may have moved a counter that a page of the running thread names, or forbidden it. */
bool gpmu_page_outdated(struct gpmu_cpu *cpu)
{
	const struct gpmu_tally *tally;
	bool touched = cpu->bank.touched;
	u32 slots = 0;

	hlist_for_each_entry(tally, &cpu->linked[GPMU_SCOPE_TASK], link) {
		if (!tally->page || !tally->on || !READ_ONCE(tally->page->nr))
			continue;
		slots |= tally->slots;
		touched |= !page_allowed(tally);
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
