// SPDX-License-Identifier: GPL-2.0-only
/* Intel's architectural PMU, version 2 and later, by MSR. */
#include <linux/jiffies.h>
#include <linux/log2.h>
#include <linux/percpu.h>
#include <linux/perf_event.h>

#include <asm/apic.h>
#include <asm/msr.h>
#include <asm/nmi.h>
#include <asm/special_insns.h>

#include "pmu.h"
#include "wrap.h"

#define MAX_GENERAL 8 /* the MSRs of any more are not contiguous */
#define RDPMC_FIXED BIT(30)
#define CAP_FULL_WIDTH_WRITE BIT_ULL(13)

#define FIXED_KERNEL BIT(0)
#define FIXED_USER BIT(1)
#define FIXED_INTERRUPT BIT(3)
#define FIXED_SHIFT(n) (4 * ((n)-GPMU_FIRST_FIXED))

#define CONFIG_REF_CYCLES 0x013c
#define CONFIG_SLOTS 0x01a4

/**
 * struct x86_cpu - belongs to its CPU, like the bank
 * @fixed_ctrl: what FIXED_CTR_CTRL should hold
 * @overflowed: slots whose status bit we have seen since they were armed
 * @on: GLOBAL_CTRL has been written
 * @listening: LVTPC is ours
 * @claim_until: when it is not, an NMI up to this time (jiffies) may have been on its way
 */
struct x86_cpu {
	u64 fixed_ctrl;
	u32 overflowed;
	bool on;
	bool listening;
	u64 claim_until;
};

struct gpmu_pmu gpmu_pmu __ro_after_init = {
	.config_mask = ARCH_PERFMON_EVENTSEL_EVENT | ARCH_PERFMON_EVENTSEL_UMASK |
		       ARCH_PERFMON_EVENTSEL_EDGE | ARCH_PERFMON_EVENTSEL_INV |
		       ARCH_PERFMON_EVENTSEL_CMASK,
	.fixed_config = { 0x00c0, 0x003c, CONFIG_REF_CYCLES, CONFIG_SLOTS },
};

static DEFINE_PER_CPU(struct x86_cpu, x86_cpus);
static bool full_width __ro_after_init;
static u64 delta_limit __ro_after_init;

static __always_inline u64 read_counter(const struct gpmu_slot *slot)
{
	u64 low, high;

	asm volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(slot->index));
	return high << 32 | low;
}

static u64 read_msr(u32 msr)
{
	u64 value;

	rdmsrq(msr, value);
	return value;
}

/* Between slots and the bits of GLOBAL_CTRL and GLOBAL_STATUS. */
static u64 global_bits(u32 slots)
{
	return (u64)(slots >> GPMU_FIRST_FIXED) << 32 | (slots & GPMU_GENERAL_SLOTS);
}

static u32 overflow_status(void)
{
	u64 status = read_msr(MSR_CORE_PERF_GLOBAL_STATUS);

	return ((status >> 32) << GPMU_FIRST_FIXED | (status & GPMU_GENERAL_SLOTS)) &
	       gpmu_pmu.slots;
}

static void write_counter(struct gpmu_bank *bank, u32 n, u64 value)
{
	u32 msr = (full_width ? MSR_IA32_PMC0 : MSR_ARCH_PERFMON_PERFCTR0) + n;

	if (n >= GPMU_FIRST_FIXED)
		msr = MSR_ARCH_PERFMON_FIXED_CTR0 + n - GPMU_FIRST_FIXED;
	bank->slot[n].last = value;
	wrmsrq(msr, value);
}

/* Without full-width writes, a general counter takes 32 bits and extends their sign. */
static u64 start_value(u32 n)
{
	return full_width || n >= GPMU_FIRST_FIXED ? gpmu_wrap_centre(gpmu_pmu.width) : S32_MAX;
}

static u64 selector(u64 key)
{
	if (!key)
		return 0;
	return (key & GPMU_KEY_CONFIG) | ARCH_PERFMON_EVENTSEL_ENABLE |
	       (key & GPMU_KEY_USER ? ARCH_PERFMON_EVENTSEL_USR : 0) |
	       (key & GPMU_KEY_KERNEL ? ARCH_PERFMON_EVENTSEL_OS : 0) |
	       (key & GPMU_KEY_ALERT ? ARCH_PERFMON_EVENTSEL_INT : 0);
}

static u64 fixed_field(u64 key)
{
	return (key & GPMU_KEY_USER ? FIXED_USER : 0) | (key & GPMU_KEY_KERNEL ? FIXED_KERNEL : 0) |
	       (key & GPMU_KEY_ALERT ? FIXED_INTERRUPT : 0);
}

/* The counter went backwards or leapt. Returns its slot's bit if that was no wrap, but a write. */
static noinline __cold u32 sample_wrapped(struct gpmu_bank *bank, struct gpmu_slot *slot, u64 now)
{
	struct x86_cpu *x86 = this_cpu_ptr(&x86_cpus);
	u64 delta = gpmu_wrap_delta(gpmu_pmu.width, slot->last, now);
	u32 bit = BIT(slot - bank->slot);

	if (delta >= delta_limit)
		return bit;
	/* An armed counter is close to the top, so only its status tells a wrap from a zeroing. */
	if (bank->armed & ~x86->overflowed & bit) {
		x86->overflowed |= overflow_status();
		if (!(x86->overflowed & bit))
			return bit;
	}
	slot->total += delta;
	slot->last = now;
	return 0;
}

__always_inline u32 gpmu_pmu_sample(struct gpmu_bank *bank, u32 slots)
{
	u32 bad = 0;

	gpmu_for_each_slot(n, slots) {
		struct gpmu_slot *slot = &bank->slot[n];
		u64 now = read_counter(slot), delta = now - slot->last;

		if (likely(delta < delta_limit)) {
			slot->total += delta;
			slot->last = now;
		} else {
			bad |= sample_wrapped(bank, slot, now);
		}
	}
	return bad;
}

u32 gpmu_pmu_recentre(struct gpmu_bank *bank, u32 slots)
{
	u32 bad = 0;

	/* One at a time, so that only our own few instructions fall between read and write. */
	gpmu_for_each_slot(n, slots) {
		if (gpmu_pmu_sample(bank, BIT(n)))
			bad |= BIT(n);
		else if (gpmu_wrap_strayed(gpmu_pmu.width, start_value(n), bank->slot[n].last))
			write_counter(bank, n, start_value(n));
	}
	return bad;
}

u32 gpmu_pmu_verify(struct gpmu_bank *bank, u32 slots)
{
	u64 all = global_bits(gpmu_pmu.slots), off = all & ~read_msr(MSR_CORE_PERF_GLOBAL_CTRL);
	u32 fixed = bank->programmed & ~GPMU_GENERAL_SLOTS, bad = 0;

	if (off) {
		wrmsrq(MSR_CORE_PERF_GLOBAL_CTRL, all);
		gpmu_for_each_slot(n, bank->programmed)
			bad |= off & global_bits(BIT(n)) ? BIT(n) : 0;
	}
	gpmu_for_each_slot(n, slots & bank->programmed & GPMU_GENERAL_SLOTS) {
		if (read_msr(MSR_ARCH_PERFMON_EVENTSEL0 + n) != selector(bank->slot[n].key))
			bad |= BIT(n);
	}
	/* The fixed counters share a register, so a write for one would hide what befell another. */
	if (fixed && slots & ~GPMU_GENERAL_SLOTS) {
		u64 diff = read_msr(MSR_CORE_PERF_FIXED_CTR_CTRL) ^
			   this_cpu_read(x86_cpus.fixed_ctrl);

		gpmu_for_each_slot(n, fixed)
			bad |= diff >> FIXED_SHIFT(n) & 0xf ? BIT(n) : 0;
	}
	return bad;
}

/* Counters stop through their own controls: perf writes GLOBAL_CTRL without a reservation. */
static void write_control(struct x86_cpu *x86, u32 n, u64 key)
{
	if (n < GPMU_FIRST_FIXED) {
		wrmsrq(MSR_ARCH_PERFMON_EVENTSEL0 + n, selector(key));
		return;
	}
	x86->fixed_ctrl &= ~(0xfULL << FIXED_SHIFT(n));
	x86->fixed_ctrl |= fixed_field(key) << FIXED_SHIFT(n);
	wrmsrq(MSR_CORE_PERF_FIXED_CTR_CTRL, x86->fixed_ctrl);
}

bool gpmu_pmu_program(struct gpmu_bank *bank, u32 n, u64 was)
{
	struct x86_cpu *x86 = this_cpu_ptr(&x86_cpus);
	struct gpmu_slot *slot = &bank->slot[n];
	bool runs_free = slot->key && !(slot->key & GPMU_KEY_ALERT);

	slot->index = n < GPMU_FIRST_FIXED ? n : RDPMC_FIXED | (n - GPMU_FIRST_FIXED);
	if (!x86->on)
		wrmsrq(MSR_CORE_PERF_GLOBAL_CTRL, global_bits(gpmu_pmu.slots));
	x86->on = bank->programmed;
	if (bank->armed && !x86->listening) {
		WRITE_ONCE(x86->listening, true);
		apic->write(APIC_LVTPC, APIC_DM_NMI);
	}

	/* The SDM wants a counter off while it is written. We do that where it costs no access. */
	if (runs_free && !was)
		write_counter(bank, n, start_value(n));
	write_control(x86, n, slot->key);
	if (runs_free && was & (GPMU_KEY_ALERT | GPMU_KEY_BROKEN))
		write_counter(bank, n, start_value(n));
	else if (runs_free && was)
		slot->last = read_counter(slot);

	/* Masking drops an interrupt that is still to come. perf unmasks for each new event. */
	if (!bank->armed && x86->listening) {
		apic->write(APIC_LVTPC, APIC_DM_NMI | APIC_LVT_MASKED);
		WRITE_ONCE(x86->claim_until, get_jiffies_64() + HZ / 10);
		WRITE_ONCE(x86->listening, false);
	}
	if (!bank->programmed)
		wrmsrq(MSR_CORE_PERF_GLOBAL_OVF_CTRL, global_bits(gpmu_pmu.slots));
	return true;
}

void gpmu_pmu_arm(struct gpmu_bank *bank, u32 n, u64 left)
{
	this_cpu_and(x86_cpus.overflowed, ~BIT(n));
	write_counter(bank, n, -left & gpmu_wrap_mask(gpmu_pmu.width));
}

/* The usual interrupt, in three accesses: one counter is armed, and its value shows the wrap. */
static bool service_one(struct gpmu_bank *bank, struct pt_regs *regs)
{
	struct gpmu_slot *slot = &bank->slot[__ffs(bank->armed)];
	u64 now = read_counter(slot), delta = gpmu_wrap_delta(gpmu_pmu.width, slot->last, now);

	if (now >= slot->last || delta >= delta_limit)
		return false;
	slot->total += delta;
	slot->last = now;
	apic->write(APIC_LVTPC, APIC_DM_NMI);
	wrmsrq(MSR_CORE_PERF_GLOBAL_OVF_CTRL, global_bits(bank->armed));
	gpmu_watch_overflow(bank, bank->armed, 0, regs);
	return true;
}

/* Unmask first, so that a counter that overflows meanwhile raises an interrupt of its own. */
static bool service_all(struct gpmu_bank *bank, struct pt_regs *regs)
{
	u32 status, slots;

	apic->write(APIC_LVTPC, APIC_DM_NMI);
	status = overflow_status();
	if (!status)
		return false;
	wrmsrq(MSR_CORE_PERF_GLOBAL_OVF_CTRL, global_bits(status));
	this_cpu_or(x86_cpus.overflowed, status);
	slots = status & bank->armed;
	gpmu_watch_overflow(bank, slots, gpmu_pmu_sample(bank, slots), regs);
	return true;
}

void gpmu_pmu_service(struct gpmu_bank *bank)
{
	if (bank->armed)
		service_all(bank, NULL);
}

/* Delivery masks LVTPC, which marks an NMI as ours even if its overflow has been dealt with. */
static bool delivered(void)
{
	return apic->read(APIC_LVTPC) & APIC_LVT_MASKED;
}

static int gpmu_nmi(unsigned int type, struct pt_regs *regs)
{
	struct x86_cpu *x86 = this_cpu_ptr(&x86_cpus);
	struct gpmu_bank *bank;
	bool ours;

	if (!READ_ONCE(x86->listening))
		return time_before64(get_jiffies_64(), READ_ONCE(x86->claim_until));

	bank = gpmu_this_bank();
	if (READ_ONCE(bank->busy)) {
		WRITE_ONCE(bank->deferred, true);
		return delivered() || overflow_status();
	}
	if (is_power_of_2(bank->armed) && service_one(bank, regs))
		return NMI_HANDLED;
	ours = delivered();
	return service_all(bank, regs) || ours;
}

/* perf reserves every counter for its first event, so any one that is taken means all are. */
static void unreserve(u32 nr)
{
	while (nr--) {
		release_evntsel_nmi(MSR_ARCH_PERFMON_EVENTSEL0 + nr);
		release_perfctr_nmi(MSR_ARCH_PERFMON_PERFCTR0 + nr);
	}
}

bool gpmu_pmu_reserve(void)
{
	gpmu_for_each_slot(n, gpmu_pmu.slots & GPMU_GENERAL_SLOTS) {
		if (reserve_perfctr_nmi(MSR_ARCH_PERFMON_PERFCTR0 + n)) {
			if (reserve_evntsel_nmi(MSR_ARCH_PERFMON_EVENTSEL0 + n))
				continue;
			release_perfctr_nmi(MSR_ARCH_PERFMON_PERFCTR0 + n);
		}
		unreserve(n);
		return false;
	}
	return true;
}

void gpmu_pmu_unreserve(void)
{
	unreserve(hweight32(gpmu_pmu.slots & GPMU_GENERAL_SLOTS));
}

/* The reservation covers every counter of every CPU. */
int gpmu_pmu_lease(u32 cpu, u32 slots, u32 *leased)
{
	*leased |= slots;
	return 0;
}

void gpmu_pmu_unlease(u32 cpu, u32 slots)
{
}

u32 gpmu_pmu_canonical(u32 config)
{
	switch (config) {
	case 0x0300:
		return CONFIG_REF_CYCLES;
	case 0x0400:
		return CONFIG_SLOTS;
	default:
		return config;
	}
}

bool gpmu_pmu_implements(u32 code)
{
	/* In the order of the bits of CPUID.0xA:EBX, which are set for absent events. */
	static const u16 codes[] = { 0x003c, 0x00c0, CONFIG_REF_CYCLES, 0x4f2e, 0x412e,
				     0x00c4, 0x00c5, CONFIG_SLOTS };
	union cpuid10_eax eax = { .full = cpuid_eax(0xa) };

	for (u32 i = 0; i < ARRAY_SIZE(codes); i++) {
		if (codes[i] == code)
			return i < eax.split.mask_length && !(cpuid_ebx(0xa) & BIT(i));
	}
	return false;
}

u64 gpmu_pmu_user_limit(void)
{
	return native_read_cr4() & X86_CR4_PCE ? delta_limit : 0;
}

void gpmu_pmu_exercise(void)
{
	static u8 lines[64][L1_CACHE_BYTES] ____cacheline_aligned;
	u32 rounds = GPMU_EXERCISE / 2;

	for (u32 i = 0; i < ARRAY_SIZE(lines); i++) {
		clflush(lines[i]);
		/* The load must wait for the flush, or it would not miss the last level. */
		mb();
		READ_ONCE(lines[i][0]);
	}
	asm volatile("1: dec %0; jnz 1b" : "+r"(rounds) : : "cc");
}

/* Nothing here leans on the kernel's internals; gpmu-ctl check judges the hardware. */
bool gpmu_pmu_confirm(struct gpmu_bank *bank, u32 n, u64 instructions)
{
	return true;
}

u32 gpmu_pmu_regs(struct gpmu_ioc_reg *regs)
{
	struct gpmu_ioc_reg *reg = regs;

	reg = gpmu_reg(reg, read_msr(MSR_CORE_PERF_GLOBAL_CTRL), "IA32_PERF_GLOBAL_CTRL");
	reg = gpmu_reg(reg, read_msr(MSR_CORE_PERF_GLOBAL_STATUS), "IA32_PERF_GLOBAL_STATUS");
	if (gpmu_pmu.slots & ~GPMU_GENERAL_SLOTS)
		reg = gpmu_reg(reg, read_msr(MSR_CORE_PERF_FIXED_CTR_CTRL), "IA32_FIXED_CTR_CTRL");
	gpmu_for_each_slot(n, gpmu_pmu.slots >> GPMU_FIRST_FIXED)
		reg = gpmu_reg(reg, read_msr(MSR_ARCH_PERFMON_FIXED_CTR0 + n), "IA32_FIXED_CTR%lu",
			       n);
	gpmu_for_each_slot(n, gpmu_pmu.slots & GPMU_GENERAL_SLOTS) {
		reg = gpmu_reg(reg, read_msr(MSR_ARCH_PERFMON_EVENTSEL0 + n), "IA32_PERFEVTSEL%lu",
			       n);
		reg = gpmu_reg(reg, read_msr(MSR_ARCH_PERFMON_PERFCTR0 + n), "IA32_PMC%lu", n);
	}
	return reg - regs;
}

static bool __init hybrid(void)
{
	return boot_cpu_data.cpuid_level >= 7 && cpuid_edx(7) & BIT(15);
}

int __init gpmu_pmu_init(void)
{
	union cpuid10_eax eax = {};
	union cpuid10_edx edx = {};
	u32 general, fixed = 0, width;

	if (boot_cpu_data.x86_vendor != X86_VENDOR_INTEL || hybrid()) {
		pr_err("only Intel processors with one type of core are supported\n");
		return -ENODEV;
	}
	if (boot_cpu_data.cpuid_level >= 0xa) {
		eax.full = cpuid_eax(0xa);
		edx.full = cpuid_edx(0xa);
	}
	general = min_t(u32, eax.split.num_counters, MAX_GENERAL);
	width = eax.split.bit_width;
	if (eax.split.version_id < 2 || !general || width < 32 || width > 64) {
		pr_err("this machine has no PMU; see gpmu-ctl enable\n");
		return -ENODEV;
	}
	if (edx.split.bit_width_fixed == width)
		fixed = min_t(u32, edx.split.num_counters_fixed, GPMU_NR_FIXED);
	full_width = boot_cpu_has(X86_FEATURE_PDCM) &&
		     read_msr(MSR_IA32_PERF_CAPABILITIES) & CAP_FULL_WIDTH_WRITE;
	delta_limit = gpmu_wrap_limit(width);

	gpmu_pmu.cpu_id = boot_cpu_data.x86 << 8 | boot_cpu_data.x86_model;
	gpmu_pmu.slots = (BIT(general) - 1) | (BIT(fixed) - 1) << GPMU_FIRST_FIXED;
	gpmu_pmu.width = width;
	gpmu_pmu.max_period = min_t(u64, delta_limit / 2, full_width ? U64_MAX : S32_MAX);
	gpmu_pmu.fold_ns = gpmu_wrap_period_ns(width);
	return register_nmi_handler(NMI_LOCAL, gpmu_nmi, 0, KBUILD_MODNAME);
}

void gpmu_pmu_exit(void)
{
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}
