/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_SYNC_H
#define GPMU_SYNC_H

#include "section.h"
#include "tally.h"

/* Under the set's mutex: */
void gpmu_sync(struct gpmu_set *set, bool verify);

/* The short way, for a thread that counts itself alone. Returns false if that is not the caller. */
static __always_inline bool gpmu_sync_self(struct gpmu_set *set, bool reading)
{
	struct gpmu_tally *tally = set->targets.only;
	struct gpmu_cpu *cpu;

	lockdep_assert_held(&set->mutex);
	if (!tally)
		return false;
	local_irq_disable();
	cpu = gpmu_this_cpu();
	if (unlikely(READ_ONCE(tally->cpu) != cpu->id)) {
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
