// SPDX-License-Identifier: GPL-2.0-only
/* Arm's PMUv3, by system register. */
#include <linux/bitfield.h>

#include <asm/cpufeature.h>
#include <asm/cputype.h>
#include <asm/virt.h>

#include "pmu.h"

#define ARM_DFR0_PMUVER GENMASK_ULL(11, 8)
#define ARM_PMUVER_NONE 0
#define ARM_PMUVER_LONG 6 /* from PMUv3p5 on, the event counters have 64 bits */
#define ARM_PMUVER_OTHER 15
#define ARM_PMCR_E BIT(0)
#define ARM_PMCR_N GENMASK(15, 11)

#define ARM_TYPE_NOT_EL1 BIT(31)
#define ARM_TYPE_NOT_EL0 BIT(30)
#define ARM_TYPE_EL2 BIT(27)

#define ARM_EVENT_SW_INCR 0x00
#define ARM_EVENT_INSTRUCTIONS 0x08
#define ARM_EVENT_CYCLES 0x11

struct gpmu_pmu gpmu_pmu __ro_after_init = {
	/* The driver follows the wraps, so a step can be far larger than a counter. */
	.max_step = BIT_ULL(46),
	/* Even where the counters have 64 bits, because perf may chain two for that elsewhere. */
	.width = 32,
	.config_mask = 0xffff,
	.fixed_config = { GPMU_NO_CONFIG, ARM_EVENT_CYCLES, GPMU_NO_CONFIG, GPMU_NO_CONFIG },
	.loop_config = ARM_EVENT_INSTRUCTIONS,
	.loop_events = 2,
	.far = S32_MAX,
	.max_period = S32_MAX,
	.fold_ns = 60ULL * NSEC_PER_SEC,
};

static bool arm_long_counters __ro_after_init;

#define ARM_WRITE_COUNT(n) write_sysreg(value, pmevcntr##n##_el0)
#define ARM_WRITE_TYPE(n) write_sysreg(type, pmevtyper##n##_el0)
#define ARM_READ_TYPE(n) (type = read_sysreg(pmevtyper##n##_el0))

static u64 arm_read_type(u32 index)
{
	u64 type;

	ARM_SWITCH(index, ARM_READ_TYPE, type = read_sysreg(pmccfiltr_el0) | ARM_EVENT_CYCLES);
	return type;
}

/* From the bits of PMCNTENSET to a mask of slots. */
static u32 arm_counters(u64 bits)
{
	return (bits & GPMU_GENERAL_SLOTS) |
	       (bits & BIT(ARM_CYCLE_COUNTER) ? GPMU_FIXED_SLOT(GPMU_FIXED_CYCLES) : 0);
}

u32 gpmu_pmu_canonical(u32 config)
{
	return config;
}

bool gpmu_pmu_implements(u32 code)
{
	if (code >= 64)
		return false;
	return (code < 32 ? read_sysreg(pmceid0_el0) : read_sysreg(pmceid1_el0)) & BIT(code % 32);
}

bool gpmu_pmu_inevitable(u32 config)
{
	return config == ARM_EVENT_INSTRUCTIONS || config == ARM_EVENT_CYCLES;
}

bool gpmu_pmu_burdensome(u64 key)
{
	return false;
}

/* No fixed counter attracts SW_INCR, and the driver never moves an event that it has placed. */
u32 gpmu_pmu_stand_in(u32 n)
{
	return n < GPMU_FIRST_FIXED ? ARM_EVENT_SW_INCR : ARM_EVENT_CYCLES;
}

u32 gpmu_pmu_index(const struct perf_event *lease)
{
	return lease->hw.idx == GPMU_ARM_IDX_CYCLES ? ARM_CYCLE_COUNTER :
						      lease->hw.idx - GPMU_ARM_IDX_FIRST;
}

u32 gpmu_pmu_counter(const struct perf_event *lease)
{
	return arm_counters(BIT_ULL(gpmu_pmu_index(lease)));
}

u64 gpmu_pmu_mask(u32 index)
{
	return arm_long_counters || index == ARM_CYCLE_COUNTER ? ARM_LONG_MASK : U32_MAX;
}

bool gpmu_pmu_overflowed(const struct perf_event *lease)
{
	return read_sysreg(pmovsclr_el0) & BIT(gpmu_pmu_index(lease));
}

/*
 * After a write to a counter, KVM counts nothing in user mode on any counter until PMCR, a type or
 * PMCNTENSET is written. The driver writes PMCR when it lets a halted PMU go on.
 */
void gpmu_pmu_write(const struct perf_event *lease, u64 value, bool halted)
{
	u32 index = gpmu_pmu_index(lease);

	ARM_SWITCH(index, ARM_WRITE_COUNT, write_sysreg(value, pmccntr_el0));
	if (!halted)
		write_sysreg(BIT(index), pmcntenset_el0);
	isb();
}

/* On a host whose kernel runs at EL2, EL1 is its guests. */
void gpmu_pmu_mirror(struct perf_event *lease, u64 key)
{
	u64 type = key ? key & GPMU_KEY_CONFIG : lease->attr.config;

	if (!(key & GPMU_KEY_USER))
		type |= ARM_TYPE_NOT_EL0;
	if (!(key & GPMU_KEY_KERNEL))
		type |= ARM_TYPE_NOT_EL1;
	else if (is_kernel_in_hyp_mode())
		type |= ARM_TYPE_NOT_EL1 | ARM_TYPE_EL2;
	lease->hw.config_base = type;
}

bool gpmu_pmu_select(const struct perf_event *lease)
{
	u64 type = lease->hw.config_base, filter = type & ~(u64)gpmu_pmu.config_mask;

	ARM_SWITCH(gpmu_pmu_index(lease), ARM_WRITE_TYPE, write_sysreg(filter, pmccfiltr_el0));
	isb();
	return true;
}

u32 gpmu_pmu_enabled(void)
{
	return read_sysreg(pmcr_el0) & ARM_PMCR_E ? arm_counters(read_sysreg(pmcntenset_el0)) : 0;
}

bool gpmu_pmu_selected(const struct perf_event *lease, struct gpmu_pmu_pass *pass)
{
	return arm_read_type(gpmu_pmu_index(lease)) == lease->hw.config_base;
}

/* The driver rewrites PMUSERENR at will, after which a read would raise SIGILL. */
bool gpmu_pmu_user_reads(bool held)
{
	return false;
}

void gpmu_pmu_loop(u32 rounds)
{
	asm volatile("1: subs %w0, %w0, #1; b.ne 1b; isb" : "+r"(rounds) : : "cc");
}

/* The loop's branches show the only tier above the first. */
void gpmu_pmu_provoke(void)
{
}

u32 gpmu_pmu_regs(struct gpmu_ioc_reg *regs)
{
	struct gpmu_ioc_reg *reg = regs;
	u64 value;

	reg = gpmu_reg(reg, read_sysreg(pmcr_el0), "PMCR_EL0");
	reg = gpmu_reg(reg, read_sysreg(pmcntenset_el0), "PMCNTENSET_EL0");
	reg = gpmu_reg(reg, read_sysreg(pmintenset_el1), "PMINTENSET_EL1");
	reg = gpmu_reg(reg, read_sysreg(pmovsclr_el0), "PMOVSCLR_EL0");
	reg = gpmu_reg(reg, read_sysreg(pmceid0_el0), "PMCEID0_EL0");
	reg = gpmu_reg(reg, read_sysreg(pmceid1_el0), "PMCEID1_EL0");
	reg = gpmu_reg(reg, read_sysreg(pmccfiltr_el0), "PMCCFILTR_EL0");
	reg = gpmu_reg(reg, read_sysreg(pmccntr_el0), "PMCCNTR_EL0");
	gpmu_for_each_slot(n, gpmu_pmu.slots & GPMU_GENERAL_SLOTS) {
		reg = gpmu_reg(reg, arm_read_type(n), "PMEVTYPER%lu_EL0", n);
		ARM_SWITCH(n, ARM_READ_COUNT, value = 0);
		reg = gpmu_reg(reg, value, "PMEVCNTR%lu_EL0", n);
	}
	return reg - regs;
}

int __init gpmu_pmu_init(void)
{
	u32 version = FIELD_GET(ARM_DFR0_PMUVER, read_sysreg(id_aa64dfr0_el1));

	if (system_uses_irq_prio_masking()) {
		pr_err("pseudo-NMI is not supported; boot without irqchip.gicv3_pseudo_nmi\n");
		return -ENODEV;
	}
	if (version == ARM_PMUVER_NONE || version == ARM_PMUVER_OTHER) {
		pr_err("this machine has no PMU; see gpmu-ctl enable\n");
		return -ENODEV;
	}
	arm_long_counters = version >= ARM_PMUVER_LONG;
	gpmu_pmu.cpu_id = read_cpuid_id();
	return 0;
}

void __init gpmu_pmu_init_slots(void)
{
	u32 general = min_t(u32, FIELD_GET(ARM_PMCR_N, read_sysreg(pmcr_el0)), GPMU_FIRST_FIXED);

	gpmu_pmu.slots = (BIT(general) - 1) | GPMU_FIXED_SLOT(GPMU_FIXED_CYCLES);
}
