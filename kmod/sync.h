/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_SYNC_H
#define GPMU_SYNC_H

#include "section.h"
#include "tally.h"

/* Under the set's mutex: */
void gpmu_sync(struct gpmu_set *set, bool verify);
int gpmu_sync_look(const struct gpmu_set *set, unsigned long cpu);

/*
 * The short way, for the thread of @tally. Returns false if that is not the caller, or if it is
 * @reading and the set's shortcut is closed.
 */
static __always_inline bool gpmu_sync_self(struct gpmu_tally *tally, bool reading)
{
	struct gpmu_set *set = tally->set;
	struct gpmu_cpu *cpu;

	lockdep_assert_held(&set->mutex);
	local_irq_disable();
	cpu = gpmu_this_cpu();
	if (unlikely(READ_ONCE(tally->cpu) != cpu->id ||
		     (reading && !READ_ONCE(set->shortcut.open)))) {
		local_irq_enable();
		return false;
	}
	gpmu_section_begin(cpu);
	gpmu_tally_update(cpu, tally);
	if (reading && unlikely(READ_ONCE(set->mapping.page)))
		gpmu_page_reopen(cpu, tally);
	gpmu_section_end(cpu);
	local_irq_enable();
	return true;
}

#endif /* GPMU_SYNC_H */
