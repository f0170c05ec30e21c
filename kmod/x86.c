// SPDX-License-Identifier: GPL-2.0-only
/* Intel's architectural PMU, version 2 and later, by MSR. */
#include <linux/sched/mm.h>

#include <asm/msr.h>
#include <asm/special_insns.h>

#include "pmu.h"

#define X86_MAX_GENERAL 8 /* the MSRs of any more are not contiguous */
#define X86_LOW_COUNTERS 4 /* about half of Intel's events count only on these */
#define X86_CAP_FULL_WIDTH_WRITE BIT_ULL(13)

#define X86_FIXED_KERNEL BIT(0)
#define X86_FIXED_USER BIT(1)
#define X86_FIXED_INTERRUPT BIT(3)
#define X86_FIXED_FIELD 0xfULL

#define X86_EVENT_CYCLES 0x003c
#define X86_EVENT_INSTRUCTIONS 0x00c0
#define X86_EVENT_BRANCHES 0x00c4
#define X86_EVENT_REF_CYCLES 0x013c
#define X86_EVENT_SLOTS 0x01a4
/* perf's own encodings for fixed counters 2 and 3. */
#define X86_EVENT_FIXED_REF_CYCLES 0x0300
#define X86_EVENT_FIXED_SLOTS 0x0400
/* Events that perf's driver confines to counter 0, and to the low counters. */
#define X86_EVENT_ON_FIRST 0x04a4
#define X86_EVENT_ON_LOW 0x3f24

struct gpmu_pmu gpmu_pmu __ro_after_init = {
	.config_mask = ARCH_PERFMON_EVENTSEL_EVENT | ARCH_PERFMON_EVENTSEL_UMASK |
		       ARCH_PERFMON_EVENTSEL_EDGE | ARCH_PERFMON_EVENTSEL_INV |
		       ARCH_PERFMON_EVENTSEL_CMASK,
	/* Fixed counter 3 is left to perf, whose top-down metrics work only there. */
	.fixed_config = { X86_EVENT_INSTRUCTIONS, X86_EVENT_CYCLES, X86_EVENT_REF_CYCLES,
			  GPMU_NO_CONFIG },
	/* Not instructions: KVM counts those that it emulates even on a counter that is frozen. */
	.loop_config = X86_EVENT_BRANCHES,
	.loop_events = 1,
	.constrained = true,
};

static u32 x86_nr_general __ro_after_init;
static u32 x86_nr_fixed __ro_after_init;

static u64 x86_read_msr(u32 msr)
{
	u64 value;

	rdmsrq(msr, value);
	return value;
}

/* From the bits of GLOBAL_CTRL to a mask of slots. */
static u32 x86_counters(u64 global)
{
	return (global >> INTEL_PMC_IDX_FIXED) << GPMU_FIRST_FIXED | (global & GPMU_GENERAL_SLOTS);
}

static bool x86_on_fixed(const struct perf_event *lease)
{
	return lease->hw.idx >= INTEL_PMC_IDX_FIXED;
}

u32 gpmu_pmu_canonical(u32 config)
{
	switch (config) {
	case X86_EVENT_FIXED_REF_CYCLES:
		return X86_EVENT_REF_CYCLES;
	case X86_EVENT_FIXED_SLOTS:
		return X86_EVENT_SLOTS;
	default:
		return config;
	}
}

bool gpmu_pmu_implements(u32 code)
{
	/* In the order of the bits of CPUID.0xA:EBX, which are set for absent events. */
	static const u16 codes[] = {
		X86_EVENT_CYCLES,
		X86_EVENT_INSTRUCTIONS,
		X86_EVENT_REF_CYCLES,
		0x4f2e,
		0x412e,
		X86_EVENT_BRANCHES,
		0x00c5,
		X86_EVENT_SLOTS,
	};
	union cpuid10_eax eax = { .full = cpuid_eax(0xa) };

	for (u32 i = 0; i < ARRAY_SIZE(codes); i++) {
		if (codes[i] == code)
			return i < eax.split.mask_length && !(cpuid_ebx(0xa) & BIT(i));
	}
	return false;
}

bool gpmu_pmu_inevitable(u32 config)
{
	return config == X86_EVENT_INSTRUCTIONS || config == X86_EVENT_CYCLES ||
	       config == X86_EVENT_BRANCHES || config == X86_EVENT_REF_CYCLES ||
	       config == X86_EVENT_SLOTS;
}

/* KVM pauses the host's event in order to add each instruction that it emulates. */
bool gpmu_pmu_burdensome(u64 key)
{
	return key & GPMU_KEY_KERNEL && (key & GPMU_KEY_CONFIG) == X86_EVENT_INSTRUCTIONS;
}

/*
 * The driver works out which counters suit an event only when the event is added. So whatever we
 * count on a lease later, slot 0 stays on counter 0, and slots 1 to 3 on the low counters.
 */
u32 gpmu_pmu_stand_in(u32 n)
{
	if (n == GPMU_FIRST_FIXED + GPMU_FIXED_REF_CYCLES)
		return X86_EVENT_FIXED_REF_CYCLES;
	if (n >= GPMU_FIRST_FIXED)
		return gpmu_pmu.fixed_config[n - GPMU_FIRST_FIXED];
	if (n >= X86_LOW_COUNTERS)
		return X86_EVENT_BRANCHES;
	return n ? X86_EVENT_ON_LOW : X86_EVENT_ON_FIRST;
}

u32 gpmu_pmu_index(const struct perf_event *lease)
{
	return lease->hw.event_base_rdpmc;
}

u32 gpmu_pmu_counter(const struct perf_event *lease)
{
	return x86_counters(BIT_ULL(lease->hw.idx));
}

u64 gpmu_pmu_mask(u32 index)
{
	return BIT_ULL(gpmu_pmu.width) - 1;
}

bool gpmu_pmu_overflowed(const struct perf_event *lease)
{
	return x86_read_msr(MSR_CORE_PERF_GLOBAL_STATUS) & BIT_ULL(lease->hw.idx);
}

/*
 * The counter has to be off while it is written. Otherwise KVM adds all that it has counted since
 * it was last off to the new period, and the overflow comes far too late. GLOBAL_CTRL is put back
 * as it was found, so that a write to it by somebody else can still be noticed.
 */
void gpmu_pmu_write(const struct perf_event *lease, u64 value, bool halted)
{
	u64 enabled = halted ? 0 : x86_read_msr(MSR_CORE_PERF_GLOBAL_CTRL);

	if (enabled)
		wrmsrq(MSR_CORE_PERF_GLOBAL_CTRL, enabled & ~BIT_ULL(lease->hw.idx));
	wrmsrq(lease->hw.event_base, value & (BIT_ULL(gpmu_pmu.width) - 1));
	if (enabled)
		wrmsrq(MSR_CORE_PERF_GLOBAL_CTRL, enabled);
}

void gpmu_pmu_mirror(struct perf_event *lease, u64 key)
{
	u64 config = lease->hw.config & ~(ARCH_PERFMON_EVENTSEL_USR | ARCH_PERFMON_EVENTSEL_OS);

	if (key)
		config = (config & ~(u64)gpmu_pmu.config_mask) | (key & GPMU_KEY_CONFIG);
	config |= key & GPMU_KEY_USER ? ARCH_PERFMON_EVENTSEL_USR : 0;
	config |= key & GPMU_KEY_KERNEL ? ARCH_PERFMON_EVENTSEL_OS : 0;
	WRITE_ONCE(lease->hw.config, config);
}

/* The fixed counters share FIXED_CTR_CTRL, of which the driver keeps a copy. */
bool gpmu_pmu_select(const struct perf_event *lease)
{
	if (x86_on_fixed(lease))
		return false;
	wrmsrq(lease->hw.config_base, lease->hw.config | ARCH_PERFMON_EVENTSEL_ENABLE);
	return true;
}

u32 gpmu_pmu_enabled(void)
{
	return x86_counters(x86_read_msr(MSR_CORE_PERF_GLOBAL_CTRL));
}

bool gpmu_pmu_selected(const struct perf_event *lease, struct gpmu_pmu_pass *pass)
{
	u64 config = lease->hw.config, field = X86_FIXED_INTERRUPT;
	u32 shift = 4 * (lease->hw.idx - INTEL_PMC_IDX_FIXED);

	if (!x86_on_fixed(lease))
		return x86_read_msr(lease->hw.config_base) ==
		       (config | ARCH_PERFMON_EVENTSEL_ENABLE);

	if (!pass->known)
		pass->shared_control = x86_read_msr(MSR_CORE_PERF_FIXED_CTR_CTRL);
	pass->known = true;
	field |= config & ARCH_PERFMON_EVENTSEL_USR ? X86_FIXED_USER : 0;
	field |= config & ARCH_PERFMON_EVENTSEL_OS ? X86_FIXED_KERNEL : 0;
	if ((pass->shared_control >> shift & X86_FIXED_FIELD) == field)
		return true;
	/* A restart alone would not mend this: the driver writes only when its copy changes. */
	pass->shared_control &= ~(X86_FIXED_FIELD << shift);
	pass->shared_control |= field << shift;
	wrmsrq(MSR_CORE_PERF_FIXED_CTR_CTRL, pass->shared_control);
	return false;
}

/*
 * perf also allows RDPMC to one process while that has an event mapped, which can end at any time.
 * And where periods are short, the driver loads counters in its NMI, unseen by the mapped page.
 */
bool gpmu_pmu_user_reads(bool held)
{
	return gpmu_pmu.max_drift && native_read_cr4() & X86_CR4_PCE &&
	       (held || !atomic_read(&current->active_mm->context.perf_rdpmc_allowed));
}

void gpmu_pmu_loop(u32 rounds)
{
	asm volatile("1: dec %0; jnz 1b" : "+r"(rounds) : : "cc");
}

void gpmu_pmu_provoke(void)
{
	static u8 lines[64][L1_CACHE_BYTES] ____cacheline_aligned;

	for (u32 i = 0; i < ARRAY_SIZE(lines); i++) {
		clflush(lines[i]);
		/* The load must wait for the flush, or it would not miss the last level. */
		mb();
		READ_ONCE(lines[i][0]);
	}
}

u32 gpmu_pmu_regs(struct gpmu_ioc_reg *regs)
{
	struct gpmu_ioc_reg *reg = regs;

	reg = gpmu_reg(reg, x86_read_msr(MSR_CORE_PERF_GLOBAL_CTRL), "IA32_PERF_GLOBAL_CTRL");
	reg = gpmu_reg(reg, x86_read_msr(MSR_CORE_PERF_GLOBAL_STATUS), "IA32_PERF_GLOBAL_STATUS");
	if (x86_nr_fixed)
		reg = gpmu_reg(reg, x86_read_msr(MSR_CORE_PERF_FIXED_CTR_CTRL),
			       "IA32_FIXED_CTR_CTRL");
	for (u32 n = 0; n < x86_nr_fixed; n++)
		reg = gpmu_reg(reg, x86_read_msr(MSR_ARCH_PERFMON_FIXED_CTR0 + n),
			       "IA32_FIXED_CTR%u", n);
	gpmu_for_each_slot(n, gpmu_pmu.slots & GPMU_GENERAL_SLOTS) {
		reg = gpmu_reg(reg, x86_read_msr(MSR_ARCH_PERFMON_EVENTSEL0 + n),
			       "IA32_PERFEVTSEL%lu", n);
		reg = gpmu_reg(reg, x86_read_msr(MSR_ARCH_PERFMON_PERFCTR0 + n), "IA32_PMC%lu", n);
	}
	return reg - regs;
}

static bool __init x86_hybrid(void)
{
	return boot_cpu_data.cpuid_level >= 7 && cpuid_edx(7) & BIT(15);
}

/* KVM passes on whatever CPUID it is given, and may have fewer counters than that shows. */
static bool __init x86_counters_exist(void)
{
	u64 value;

	return !rdmsrq_safe(MSR_ARCH_PERFMON_PERFCTR0 + x86_nr_general - 1, &value) &&
	       !(x86_nr_fixed &&
		 rdmsrq_safe(MSR_ARCH_PERFMON_FIXED_CTR0 + x86_nr_fixed - 1, &value));
}

int __init gpmu_pmu_init(void)
{
	union cpuid10_eax eax = {};
	union cpuid10_edx edx = {};
	bool full_width;
	u32 width;

	if (boot_cpu_data.x86_vendor != X86_VENDOR_INTEL || x86_hybrid()) {
		pr_err("only Intel processors with one type of core are supported\n");
		return -ENODEV;
	}
	if (boot_cpu_data.cpuid_level >= 0xa) {
		eax.full = cpuid_eax(0xa);
		edx.full = cpuid_edx(0xa);
	}
	x86_nr_general = min_t(u32, eax.split.num_counters, X86_MAX_GENERAL);
	width = eax.split.bit_width;
	if (eax.split.version_id < 2 || !x86_nr_general || width < 32 || width > 48) {
		pr_err("this machine has no PMU; see gpmu-ctl enable\n");
		return -ENODEV;
	}
	x86_nr_fixed = min_t(u32, edx.split.num_counters_fixed, GPMU_NR_FIXED);
	/* perf's driver would switch the missing ones on as well, and then nothing counts. */
	if (!x86_counters_exist()) {
		pr_err("the hypervisor provides fewer counters than CPUID shows\n");
		return -ENODEV;
	}
	/* Without full-width writes, a counter takes 32 bits and extends their sign. */
	full_width = boot_cpu_has(X86_FEATURE_PDCM) &&
		     x86_read_msr(MSR_IA32_PERF_CAPABILITIES) & X86_CAP_FULL_WIDTH_WRITE;

	gpmu_pmu.cpu_id = boot_cpu_data.x86 << 8 | boot_cpu_data.x86_model;
	gpmu_pmu.width = width;
	gpmu_pmu.max_step = BIT_ULL(width - 2);
	gpmu_pmu.far = full_width ? BIT_ULL(width - 1) - 1 : S32_MAX;
	gpmu_pmu.max_period = min(gpmu_pmu.max_step / 2, gpmu_pmu.far);
	/* A counter stays out of the top quarter, from where zero would be a plausible step. */
	gpmu_pmu.max_drift = full_width ? gpmu_pmu.max_step / 2 : 0;
	/* A minute at 48 bits, in which the fastest occupancy event covers a 25th of the range. */
	gpmu_pmu.fold_ns = 60ULL * NSEC_PER_SEC >> (48 - width);
	return 0;
}

void __init gpmu_pmu_init_slots(void)
{
	union cpuid10_edx edx = { .full = cpuid_edx(0xa) };
	u32 fixed = min_t(u32, x86_nr_fixed, GPMU_FIXED_SLOTS);

	gpmu_pmu.slots = BIT(x86_nr_general) - 1;
	if (edx.split.bit_width_fixed == gpmu_pmu.width)
		gpmu_pmu.slots |= (BIT(fixed) - 1) << GPMU_FIRST_FIXED;
}
