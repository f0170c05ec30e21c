/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * build.c lists the module's files from the lowest layer up, and each file calls only those before
 * it. These are the exceptions: what a CPU has to tell the layers above.
 */
#ifndef GPMU_UPCALL_H
#define GPMU_UPCALL_H

#include <linux/types.h>

struct gpmu_bank;
struct pt_regs;

/*
 * From bank.c to threshold.c, in the overflow interrupt: armed slot @n has overflowed, and if @good
 * its total is up to date. Returns whether the slot was armed again.
 */
bool gpmu_threshold_overflow(struct gpmu_bank *bank, u32 n, bool good, struct pt_regs *regs);

/*
 * From cpu.c to claim.c, in a section: a counter of @cpu with this @key may have been wrong for some
 * time, so flag that event in the sets that have counted there. A @key of 0 means every event.
 */
void gpmu_claim_flag_sets(u32 cpu, u64 key);

/* From schedule.c to claim.c, in a section: a lease has become useless, so replace it. */
void gpmu_claim_lease_lost(void);

#endif /* GPMU_UPCALL_H */
