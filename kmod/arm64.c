// SPDX-License-Identifier: GPL-2.0-only
/* Arm's PMUv3: its system registers, and what it can do. */
#include <linux/bitfield.h>

#include <asm/cpufeature.h>
#include <asm/cputype.h>
#include <asm/virt.h>

#include "arm64.h"

#define DFR0_PMUVER GENMASK_ULL(11, 8)
#define PMUVER_NONE 0
#define PMUVER_OTHER 15
#define PMCR_N GENMASK(15, 11)

#define TYPE_NOT_EL1 BIT(31)
#define TYPE_NOT_EL0 BIT(30)
#define TYPE_EL2 BIT(27)

struct gpmu_pmu gpmu_pmu __ro_after_init = {
	/* Even where the counters have 64 bits, because perf may chain two for that elsewhere. */
	.width = 32,
	.config_mask = 0xffff,
	.fixed_config = { GPMU_NO_CONFIG, ARM_EVENT_CYCLES, GPMU_NO_CONFIG, GPMU_NO_CONFIG },
	.shared = true,
	.max_period = S32_MAX,
	/* perf follows the wraps. This bounds the time for which a lost lease goes unnoticed. */
	.fold_ns = 10 * NSEC_PER_SEC,
};

#define WRITE_COUNT(n) write_sysreg(value, pmevcntr##n##_el0)
#define WRITE_TYPE(n) write_sysreg(type, pmevtyper##n##_el0)
#define READ_TYPE(n) (type = read_sysreg(pmevtyper##n##_el0))

void gpmu_arm_write_count(u32 counter, u64 value)
{
	ARM_SWITCH(counter, WRITE_COUNT, write_sysreg(value, pmccntr_el0));
}

void gpmu_arm_write_type(u32 counter, u64 type)
{
	u64 filter = type & ~(u64)gpmu_pmu.config_mask;

	ARM_SWITCH(counter, WRITE_TYPE, write_sysreg(filter, pmccfiltr_el0));
	isb();
}

u64 gpmu_arm_read_type(u32 counter)
{
	u64 type;

	ARM_SWITCH(counter, READ_TYPE, type = read_sysreg(pmccfiltr_el0) | ARM_EVENT_CYCLES);
	return type;
}

/* The PMEVTYPER value for a key. On a host whose kernel runs at EL2, EL1 is its guests. */
u64 gpmu_arm_type(u64 key)
{
	u64 type = (key & GPMU_KEY_CONFIG) | (key & GPMU_KEY_USER ? 0 : TYPE_NOT_EL0);

	if (!(key & GPMU_KEY_KERNEL))
		return type | TYPE_NOT_EL1;
	return is_kernel_in_hyp_mode() ? type | TYPE_NOT_EL1 | TYPE_EL2 : type;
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

/* The kernel's driver rewrites PMUSERENR at will, after which a read would raise SIGILL. */
u64 gpmu_pmu_user_limit(void)
{
	return 0;
}

void gpmu_pmu_exercise(void)
{
	u32 rounds = GPMU_EXERCISE / 2;

	asm volatile("1: subs %w0, %w0, #1; b.ne 1b; isb" : "+r"(rounds) : : "cc");
}

u32 gpmu_pmu_regs(struct gpmu_ioc_reg *regs)
{
	struct gpmu_ioc_reg *reg = regs;

	reg = gpmu_reg(reg, read_sysreg(pmcr_el0), "PMCR_EL0");
	reg = gpmu_reg(reg, read_sysreg(pmcntenset_el0), "PMCNTENSET_EL0");
	reg = gpmu_reg(reg, read_sysreg(pmintenset_el1), "PMINTENSET_EL1");
	reg = gpmu_reg(reg, read_sysreg(pmovsclr_el0), "PMOVSCLR_EL0");
	reg = gpmu_reg(reg, read_sysreg(pmceid0_el0), "PMCEID0_EL0");
	reg = gpmu_reg(reg, read_sysreg(pmceid1_el0), "PMCEID1_EL0");
	reg = gpmu_reg(reg, read_sysreg(pmccfiltr_el0), "PMCCFILTR_EL0");
	reg = gpmu_reg(reg, read_sysreg(pmccntr_el0), "PMCCNTR_EL0");
	gpmu_for_each_slot(n, gpmu_pmu.slots & GPMU_GENERAL_SLOTS) {
		reg = gpmu_reg(reg, gpmu_arm_read_type(n), "PMEVTYPER%lu_EL0", n);
		reg = gpmu_reg(reg, gpmu_arm_read_count(n), "PMEVCNTR%lu_EL0", n);
	}
	return reg - regs;
}

int __init gpmu_pmu_init(void)
{
	u32 version = FIELD_GET(DFR0_PMUVER, read_sysreg(id_aa64dfr0_el1)), general;
	int err;

	if (system_uses_irq_prio_masking()) {
		pr_err("pseudo-NMI is not supported; boot without irqchip.gicv3_pseudo_nmi\n");
		return -ENODEV;
	}
	/* A PMU register may be touched only once the kernel's own driver is known to work. */
	err = version == PMUVER_NONE || version == PMUVER_OTHER ? -ENODEV : gpmu_lease_init();
	if (err == -ENODEV)
		pr_err("this machine has no PMU; see gpmu-ctl enable\n");
	if (err)
		return err;

	general = min_t(u32, FIELD_GET(PMCR_N, read_sysreg(pmcr_el0)), GPMU_FIRST_FIXED);
	gpmu_pmu.cpu_id = read_cpuid_id();
	gpmu_pmu.slots = (BIT(general) - 1) | GPMU_FIXED_SLOT(GPMU_FIXED_CYCLES);
	return 0;
}
