/* SPDX-License-Identifier: GPL-2.0-only */
/* What a back end provides. It knows registers and nothing else; one is bound at link time. */
#ifndef GPMU_PMU_H
#define GPMU_PMU_H

#include <linux/cache.h>
#include <linux/gpmu.h>
#include <linux/ptrace.h>

#include "assign.h"
#include "compat.h"

#define GPMU_NR_FIXED (GPMU_SLOTS - GPMU_FIRST_FIXED)
#define GPMU_NO_CONFIG U32_MAX

/**
 * struct gpmu_pmu - the PMU as the processor describes it; constant after gpmu_pmu_init()
 * @cpu_id: what tables/platforms.tsv is matched against
 * @slots: the counters that exist
 * @width: their size in bits
 * @config_mask: the bits of an encoding that a caller may set
 * @fixed_config: the event that each fixed counter counts, or GPMU_NO_CONFIG
 * @shared: perf can use the counters that we do not lease
 * @max_period: the furthest ahead that a counter can be armed
 * @fold_ns: a counter that is on must be sampled this often
 */
struct gpmu_pmu {
	u32 cpu_id;
	u32 slots;
	u32 width;
	u32 config_mask;
	u32 fixed_config[GPMU_NR_FIXED];
	bool shared;
	u64 max_period;
	u64 fold_ns;
};

extern struct gpmu_pmu gpmu_pmu;

/**
 * struct gpmu_slot - one counter of one CPU
 * @total: the sum of all sampled differences; only its own differences mean anything
 * @last: the back end's reading at the last sample
 * @key: what it is programmed with
 * @index: the back end's number for it; on x86 the operand of RDPMC
 */
struct gpmu_slot {
	u64 total;
	u64 last;
	u64 key;
	u32 index;
};

/**
 * struct gpmu_bank - one CPU's counters; they belong to that CPU, with interrupts off
 * @slot: the counters
 * @programmed: slots with a key
 * @armed: slots with GPMU_KEY_ALERT
 * @busy: the CPU is in a section (cpu.h), so an NMI must keep out
 * @deferred: an NMI did, and left its work for the section's end
 */
struct gpmu_bank {
	struct gpmu_slot slot[GPMU_SLOTS];
	u32 programmed;
	u32 armed;
	bool busy;
	bool deferred;
};

/* These may sleep. Init fails with -ENODEV, and touches no PMU register, if there is no PMU. */
int gpmu_pmu_init(void);
void gpmu_pmu_exit(void);
/* Keep perf out, as far as the architecture needs: for the machine, then for a CPU's slots. */
bool gpmu_pmu_reserve(void);
void gpmu_pmu_unreserve(void);
/* Adds those of @slots that it gets to *@leased, and returns -EBUSY or -ENOMEM for the rest. */
int gpmu_pmu_lease(u32 cpu, u32 slots, u32 *leased);
void gpmu_pmu_unlease(u32 cpu, u32 slots);

/* The one spelling of an event that has two. */
u32 gpmu_pmu_canonical(u32 config);
/* Whether the processor claims an architectural event. */
bool gpmu_pmu_implements(u32 code);

/*
 * The rest run on the bank's own CPU with interrupts off, and on leased slots. Sample and verify
 * return the slots that cannot be trusted, whose totals they leave alone.
 */
u32 gpmu_pmu_sample(struct gpmu_bank *bank, u32 slots);
u32 gpmu_pmu_verify(struct gpmu_bank *bank, u32 slots);
/* Make slot @n count its key in place of @was, from now. Fails if the lease was lost. */
bool gpmu_pmu_program(struct gpmu_bank *bank, u32 n, u64 was);
/* Interrupt after @left more events. Those since the last sample are dropped. NMI-safe. */
void gpmu_pmu_arm(struct gpmu_bank *bank, u32 n, u64 left);
/* Sample @slots, which run free, and keep them away from a wrap. */
u32 gpmu_pmu_recentre(struct gpmu_bank *bank, u32 slots);
/* Do the work of an interrupt that was deferred. */
void gpmu_pmu_service(struct gpmu_bank *bank);
/* What gpmu_page.limit is to be, or 0 if user space cannot read the counters. */
u64 gpmu_pmu_user_limit(void);
/* Cause at least GPMU_EXERCISE instructions, and some of every event that shows a tier. */
#define GPMU_EXERCISE 20000
void gpmu_pmu_exercise(void);
/* Whether slot @n, which counted @instructions over one exercise, works as we assume. */
bool gpmu_pmu_confirm(struct gpmu_bank *bank, u32 n, u64 instructions);
u32 gpmu_pmu_regs(struct gpmu_ioc_reg *regs);

/*
 * Provided to the back ends: this CPU's bank, and the handler for armed @slots that overflowed and
 * were sampled, with the @bad ones among them. It returns those that it armed again.
 */
struct gpmu_bank *gpmu_this_bank(void);
u32 gpmu_watch_overflow(struct gpmu_bank *bank, u32 slots, u32 bad, struct pt_regs *regs);

/* Give slot @n a new key. One whose lease was lost ends up off. */
static inline bool gpmu_bank_program(struct gpmu_bank *bank, u32 n, u64 key)
{
	u64 was = bank->slot[n].key;
	u32 bit = BIT(n);

	bank->slot[n].key = key;
	bank->programmed = key ? bank->programmed | bit : bank->programmed & ~bit;
	bank->armed = key & GPMU_KEY_ALERT ? bank->armed | bit : bank->armed & ~bit;
	if (gpmu_pmu_program(bank, n, was))
		return true;

	bank->slot[n].key = 0;
	bank->programmed &= ~bit;
	bank->armed &= ~bit;
	return false;
}

/* For gpmu_pmu_regs(): give *@reg a value and a formatted name, and return the next. */
#define gpmu_reg(reg, val, ...)                                          \
	({                                                               \
		struct gpmu_ioc_reg *__reg = (reg);                      \
		snprintf(__reg->name, sizeof(__reg->name), __VA_ARGS__); \
		__reg->value = (val);                                    \
		__reg + 1;                                               \
	})

#endif /* GPMU_PMU_H */
