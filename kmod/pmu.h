/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What an architecture's back end provides: the PMU's description, and its registers. Where a call
 * takes a lease (lease.c), it means the counter to which perf's driver has assigned that lease.
 */
#ifndef GPMU_PMU_H
#define GPMU_PMU_H

#include <linux/gpmu.h>
#include <linux/perf_event.h>

#include "assign.h"
#include "compat.h"

/* These define gpmu_pmu_read(), which is inline for the context switch. */
#ifdef CONFIG_X86_64
#include "x86.h"
#else
#include "arm64.h"
#endif

#define GPMU_NR_FIXED (GPMU_SLOTS - GPMU_FIRST_FIXED)
#define GPMU_NO_CONFIG U32_MAX

/**
 * struct gpmu_pmu - the PMU as the processor describes it; constant once the module has loaded
 * @max_step: no true difference between two readings of a counter is this large
 * @cpu_id: what tables/platforms.tsv is matched against
 * @slots: one for each counter that we may lease
 * @width: a counter's size in bits
 * @config_mask: the bits of an encoding that a caller may set
 * @fixed_config: the event that each fixed counter counts, or GPMU_NO_CONFIG
 * @loop_config: an event that occurs at least once in each round of gpmu_pmu_loop()
 * @loop_events: how often it does
 * @constrained: some events count only on some of the general counters
 * @far: the longest period that perf's driver loads. A counter with no threshold has this period.
 * @max_period: the furthest ahead that a threshold's counter is armed
 * @max_drift: a counter with no threshold is loaded again after this many events; 0 for never
 * @fold_ns: a counter that is on must be read this often
 */
struct gpmu_pmu {
	u64 max_step;
	u32 cpu_id;
	u32 slots;
	u32 width;
	u32 config_mask;
	u32 fixed_config[GPMU_NR_FIXED];
	u32 loop_config;
	u32 loop_events;
	bool constrained;
	u64 far;
	u64 max_period;
	u64 max_drift;
	u64 fold_ns;
};

extern struct gpmu_pmu gpmu_pmu;

/* Fails with -ENODEV, and touches no PMU register, if there is no PMU. */
int gpmu_pmu_init(void);
/* The rest of the description, which is safe to read only once perf's driver is known to work. */
void gpmu_pmu_init_slots(void);

/* The one spelling of an event that has two. */
u32 gpmu_pmu_canonical(u32 config);
/* Whether the processor claims an architectural event. */
bool gpmu_pmu_implements(u32 code);
/* Whether any code that runs causes the event, so that its counter cannot stand still. */
bool gpmu_pmu_inevitable(u32 config);
/* Whether a counter with this key costs the host work at VM exits that do not concern the PMU. */
bool gpmu_pmu_burdensome(u64 key);
/* The event with which slot @n's lease is created. It decides where the driver may put the lease. */
u32 gpmu_pmu_stand_in(u32 n);

/* The rest run with interrupts off, on the CPU whose registers they mean. */

/* The lease's counter: as the operand of gpmu_pmu_read(), and as a bit in a mask of slots. */
u32 gpmu_pmu_index(const struct perf_event *lease);
u32 gpmu_pmu_counter(const struct perf_event *lease);
/* The bits that gpmu_pmu_read() returns for that counter. */
u64 gpmu_pmu_mask(u32 index);
/* Whether the counter has wrapped, and the driver has not dealt with that yet. */
bool gpmu_pmu_overflowed(const struct perf_event *lease);
/* Give the counter a value. @halted says that the driver has the whole PMU stopped. */
void gpmu_pmu_write(const struct perf_event *lease, u64 value, bool halted);
/* Record @key where the driver takes the counter's controls from, whenever it writes them. */
void gpmu_pmu_mirror(struct perf_event *lease, u64 key);
/* Write a running counter's controls as mirrored. Returns false if only the driver can. */
bool gpmu_pmu_select(const struct perf_event *lease);
/* The counters that the PMU's shared controls let count, as a mask like gpmu_pmu_counter()'s. */
u32 gpmu_pmu_enabled(void);

/* What gpmu_pmu_selected() remembers in one pass over the counters; it starts as zero. */
struct gpmu_pmu_pass {
	bool known;
	u64 shared_control;
};

/* Whether the counter's own controls are as mirrored. If not, a restart by the driver mends them. */
bool gpmu_pmu_selected(const struct perf_event *lease, struct gpmu_pmu_pass *pass);

/* Whether the running process may read the counters. With @held, it has promised to keep perf's leave. */
bool gpmu_pmu_user_reads(bool held);
/* Run @rounds rounds of two instructions, one of them a branch. */
void gpmu_pmu_loop(u32 rounds);
/* Cause some of each event that shows a tier, beyond those that gpmu_pmu_loop() causes. */
void gpmu_pmu_provoke(void);
/* Fills in at most GPMU_MAX_REGS, and returns how many. */
u32 gpmu_pmu_regs(struct gpmu_ioc_reg *regs);

/* For gpmu_pmu_regs(): give *@reg a value and a formatted name, and return the next. */
#define gpmu_reg(reg, val, ...)                                          \
	({                                                               \
		struct gpmu_ioc_reg *__reg = (reg);                      \
		snprintf(__reg->name, sizeof(__reg->name), __VA_ARGS__); \
		__reg->value = (val);                                    \
		__reg + 1;                                               \
	})

#endif /* GPMU_PMU_H */
