// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * PMUv3 as a guest of KVM on a VHE host sees it, in place of QEMU's own.
 * This file is compiled as part of QEMU, and follows QEMU's coding style.
 *
 * It follows Linux 6.12's arch/arm64/kvm/pmu-emul.c and sys_regs.c, and comments
 * name the functions there.  A counter is a base plus the count of an event in
 * the host, which each write of the counter or its type destroys and creates.
 *
 * Counters are brought up to date from the vCPU's instruction count at each
 * access and change of exception level, and by a timer when one could overflow.
 */
#include "qemu/osdep.h"
#include "qemu/timer.h"
#include "cpu.h"
#include "internals.h"
#include "cpregs.h"
#include "hw/irq.h"
#include "sysemu/cpu-timers.h"
#include "vpmu/hooks.h"
#include "vpmu/host.h"

#define CYCLE           31              /* the cycle counter's index */
#define SW_INCR         0x00
#define INST_RETIRED    0x08
#define CPU_CYCLES      0x11
#define CHAIN           0x1e
#define STALL_SLOTS     (7ull << (0x3d - 0x20))     /* their bits in PMCEID1 */

#define TYPE_NO_EL1     BIT(31)
#define TYPE_NO_EL0     BIT(30)
#define PMCR_KEPT       (PMCRE | PMCRD | PMCRX | PMCRDP | PMCRLC | PMCRLP)

/* The bits of PMUSERENR that open a register to EL0. */
enum { USER_EN = 1, USER_SW = 2, USER_CR = 4, USER_ER = 8 };

/* A register's CRn, CRm and op2. */
#define REG(crn, crm, op2) ((crn) << 7 | (crm) << 3 | (op2))
enum {
    PMCR = REG(9, 12, 0), PMCNTENSET, PMCNTENCLR, PMOVSCLR, PMSWINC, PMSELR,
    PMCEID0, PMCEID1, PMCCNTR, PMXEVTYPER, PMXEVCNTR,
    PMUSERENR = REG(9, 14, 0), PMINTENSET, PMINTENCLR, PMOVSSET,
    PMMIR = REG(9, 14, 6),
    STATS = REG(11, 0, 0),
    CONTROL = REG(11, 4, 0),
    PMEVCNTR0 = REG(14, 8, 0),
    PMEVTYPER0 = REG(14, 12, 0),        /* and PMCCFILTR, at CYCLE */
};

typedef struct Counter {
    uint64_t base;
    uint32_t type, fraction;
} Counter;

typedef struct VPMU {
    ARMCPU *cpu;
    QEMUTimer *timer;
    int64_t timer_at;
    uint64_t seen;                      /* instructions at the last sync */
    uint32_t pmcr, enabled, overflowed, interrupting, selected, user;
    uint32_t running;                   /* the counters whose events count */
    Counter ctr[MAX_EVENTS];
    HostEvent event[MAX_EVENTS];
    uint64_t births;
    uint64_t irq_at;                    /* in instructions: the end of the skid */
    bool irq_level;
    bool blind;                         /* the host has left EL0 excluded */
    bool request_was_valid;
    uint64_t stat[VPMU_STATS];
} VPMU;

static VPMU vpmus[MAX_CPUS];
static unsigned nr_counters;

static void __attribute__((constructor)) vpmu_configure(void)
{
    configure_host();
    nr_counters = setting("VPMU_GP", 6, 0, CYCLE);
}

static VPMU *vpmu(CPUARMState *env)
{
    return &vpmus[env_cpu(env)->cpu_index];
}

#define FOR_EACH_BIT(i, bits) \
    for (uint32_t left_ = (bits), i; left_ && (i = ctz32(left_), true); left_ &= left_ - 1)

static uint32_t valid_counters(void)
{
    return (BIT(nr_counters) - 1) | BIT(CYCLE);
}

static uint16_t event_of(VPMU *p, int i)
{
    return i == CYCLE ? CPU_CYCLES : p->ctr[i].type & 0xffff;
}

/* kvm_pmu_get_pmc_value() */
static uint64_t read_counter(VPMU *p, int i)
{
    uint64_t value = p->ctr[i].base + p->event[i].count;

    return i == CYCLE || cpu_isar_feature(any_pmuv3p5, p->cpu) ? value : (uint32_t)value;
}

static uint64_t overflow_mask(VPMU *p, int i)
{
    return p->pmcr & (i == CYCLE ? PMCRLC : PMCRLP) ? UINT64_MAX : UINT32_MAX;
}

/* compute_period().  An event with a period of 0 never overflows. */
static uint64_t period_from(VPMU *p, int i, uint64_t value)
{
    uint64_t mask = overflow_mask(p, i);

    return (-value & mask) ?: cfg.mediated && mask == UINT32_MAX ? mask + 1 : NEVER;
}

/* Counter i's events for each PER instructions at this level, in hundredths. */
static uint64_t counter_rate(VPMU *p, int i, bool user)
{
    uint16_t event = event_of(p, i);

    if (user ? p->blind || p->ctr[i].type & TYPE_NO_EL0 : p->ctr[i].type & TYPE_NO_EL1) {
        return 0;
    }
    if (i == CYCLE) {
        return PER * 100;
    }
    return (event == INST_RETIRED || event == CPU_CYCLES ? PER : event) * cfg.rate;
}

static void note_running(VPMU *p)
{
    p->running = 0;
    FOR_EACH_BIT(i, valid_counters()) {
        p->running |= (uint32_t)host_counts(&p->event[i]) << i;
    }
}

/*
 * The host's driver programs every event afresh with EL0 excluded, as it must
 * for one that excludes the host.  Only restore_guest() undoes that.
 */
static void reschedule(VPMU *p)
{
    host_schedule(p->event, MAX_EVENTS);
    note_running(p);
    p->blind = !cfg.mediated;
}

/* kvm_vcpu_pmu_restore_guest() */
static void restore_guest(VPMU *p)
{
    p->blind = false;
}

static void switch_event(VPMU *p, int i, bool on)
{
    HostEvent *e = &p->event[i];

    if (!e->born || (on ? host_counts(e) : !e->enabled)) {
        return;
    }
    p->stat[ST_REPROGRAMMINGS] += !cfg.mediated;
    e->enabled = on;
    e->evicted = false;
    if (on) {
        reschedule(p);
    } else {
        note_running(p);
    }
}

/* kvm_pmu_stop_counter() */
static void release_event(VPMU *p, int i)
{
    switch_event(p, i, false);
    p->ctr[i].base = read_counter(p, i);
    p->event[i] = (HostEvent) {};
}

/* kvm_pmu_create_perf_event() */
static void create_event(VPMU *p, int i)
{
    uint16_t event = event_of(p, i);

    release_event(p, i);
    if (event == SW_INCR || event == CHAIN || !cfg.allow[event]) {
        return;
    }
    p->stat[ST_HOST_EVENTS] += !cfg.mediated;
    p->event[i] = (HostEvent) {
        .born = ++p->births, .left = period_from(p, i, p->ctr[i].base),
        .fixed = event == CPU_CYCLES, .general = 0xff,
    };
    switch_event(p, i, p->pmcr & PMCRE && p->enabled & BIT(i));
}

/* kvm_pmu_set_pmc_value() */
static void write_counter(VPMU *p, int i, uint64_t value)
{
    release_event(p, i);
    p->ctr[i].base = value;
    create_event(p, i);
}

/* kvm_pmu_enable_counter_mask() */
static void enable_counters(VPMU *p, uint32_t bits)
{
    FOR_EACH_BIT(i, p->pmcr & PMCRE ? bits : 0) {
        if (p->event[i].born) {
            switch_event(p, i, true);
        } else {
            create_event(p, i);
        }
    }
}

static void disable_counters(VPMU *p, uint32_t bits)
{
    FOR_EACH_BIT(i, bits) {
        switch_event(p, i, false);
    }
}

static void increment(VPMU *p, uint32_t bits, uint16_t event);

static void overflow(VPMU *p, int i)
{
    if (!(p->overflowed & p->interrupting)) {
        p->irq_at = p->seen + cfg.skid;
    }
    p->overflowed |= BIT(i);
    if (!(i & 1) && i + 1 < CYCLE && overflow_mask(p, i) == UINT32_MAX) {
        increment(p, BIT(i + 1), CHAIN);
    }
}

/* kvm_pmu_counter_increment() */
static void increment(VPMU *p, uint32_t bits, uint16_t event)
{
    FOR_EACH_BIT(i, p->pmcr & PMCRE ? bits & p->enabled & ~BIT(CYCLE) : 0) {
        if (event_of(p, i) == event && !(++p->ctr[i].base & overflow_mask(p, i))) {
            overflow(p, i);
        }
    }
}

/* Credit the host's events with the instructions since the last call. */
static VPMU *vpmu_sync(CPUARMState *env)
{
    VPMU *p = vpmu(env);
    bool user = !arm_current_el(env), restarted = false;
    uint64_t insns;

    icount_get_raw();   /* brings the running vCPU's total up to date */
    insns = env_cpu(env)->icount_own - p->seen;
    p->seen += insns;
    p->stat[user ? ST_INSN_USR : ST_INSN_OS] += insns;
    FOR_EACH_BIT(i, insns ? p->running : 0) {
        HostEvent *e = &p->event[i];
        uint64_t n = events_in(insns, counter_rate(p, i, user), &p->ctr[i].fraction);

        while (n >= e->left) {  /* kvm_pmu_perf_overflow() */
            n -= e->left;
            e->count += e->left;
            e->left = period_from(p, i, cfg.mediated ? 0 : e->count);
            p->stat[ST_EXITS]++;
            overflow(p, i);
            restarted = true;
        }
        e->count += n;
        e->left -= n;
    }
    if (restarted) {            /* kvm_vcpu_pmu_resync_el0() */
        restore_guest(p);
    }
    return p;
}

/*
 * Set the interrupt line, and the timer for when it could next rise.  The clock
 * also runs for the other vCPUs' instructions, so the timer is never late.
 */
static void vpmu_plan(VPMU *p)
{
    bool level = cfg.interrupts && p->pmcr & PMCRE && p->overflowed & p->interrupting;
    bool user = !arm_current_el(&p->cpu->env);
    uint64_t wait = BIT_ULL(40);
    int64_t at;

    if (level && p->seen < p->irq_at) {
        wait = p->irq_at - p->seen;
        level = false;
    }
    if (level != p->irq_level) {
        p->stat[ST_PMI] += level;
        p->irq_level = level;
        qemu_set_irq(p->cpu->pmu_interrupt, level);
    }
    FOR_EACH_BIT(i, p->running) {
        wait = MIN(wait, time_for(p->event[i].left, counter_rate(p, i, user),
                                  p->ctr[i].fraction));
    }
    if (wait == BIT_ULL(40) || CPU(p->cpu)->halted) {
        return;
    }
    at = qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL) + wait;
    if (at < p->timer_at) {
        p->timer_at = at;
        timer_mod_ns(p->timer, at);
    }
}

static void on_timer(void *opaque)
{
    VPMU *p = opaque;

    p->timer_at = INT64_MAX;
    vpmu_plan(vpmu_sync(&p->cpu->env));
}

static void before_el_change(ARMCPU *cpu, void *opaque)
{
    vpmu_sync(&cpu->env);
}

static void after_el_change(ARMCPU *cpu, void *opaque)
{
    vpmu_plan(opaque);
}

/* The vCPU's thread sleeps, and kvm_arch_vcpu_load() runs when it wakes. */
void vpmu_halt(CPUARMState *env)
{
    restore_guest(vpmu(env));
}

void vpmu_send_ipi(CPUARMState *env)
{
    vpmu(env)->stat[ST_EXITS]++;
}

static void reset_registers(VPMU *p)
{
    memset(p->ctr, 0, sizeof(p->ctr));
    memset(p->event, 0, sizeof(p->event));
    p->pmcr = p->enabled = p->overflowed = p->interrupting = 0;
    p->selected = p->user = p->running = 0;
    p->blind = false;
}

static void on_cpu_reset(CPUARMState *env, const ARMCPRegInfo *ri)
{
    VPMU *p = vpmu(env);

    reset_registers(p);
    if (p->irq_level) {
        p->irq_level = false;
        qemu_set_irq(p->cpu->pmu_interrupt, false);
    }
}

static void model_sync(CPUState *cs)
{
    vpmu_sync(cs->env_ptr);
}

static void model_obey(CPUState *cs, enum vpmu_request request, bool chosen)
{
    VPMU *p = vpmu(cs->env_ptr);

    switch (request) {
    case VPMU_DO_RESET:
        if (chosen) {
            reset_registers(p);
        }
        break;
    case VPMU_DO_ZERO:
        FOR_EACH_BIT(i, chosen ? valid_counters() : 0) {
            write_counter(p, i, 0);
            restore_guest(p);
        }
        break;
    case VPMU_DO_ROOM:
        reschedule(p);
        restore_guest(p);
        break;
    case VPMU_DO_RESTORE:
    case VPMU_DO_FILTER:
    case VPMU_DO_TIER:
    case VPMU_DO_MEDIATED:
        FOR_EACH_BIT(i, valid_counters()) {
            create_event(p, i);
        }
        restore_guest(p);
        break;
    default:
        break;
    }
    vpmu_plan(p);
}

/* kvm_pmu_get_pmceid(), which hides STALL_SLOT* because PMMIR reads as zero. */
static uint64_t read_pmceid(int first)
{
    uint64_t bits = 0;

    for (int i = 0; i < 32; i++) {
        bits |= (cfg.allow[first + i] | (uint64_t)cfg.allow[0x4000 + first + i] << 32) << i;
    }
    return first ? bits & ~STALL_SLOTS : bits;
}

/* kvm_pmu_handle_pmcr() */
static void write_pmcr(VPMU *p, uint64_t value)
{
    p->pmcr = value & PMCR_KEPT & (cpu_isar_feature(any_pmuv3p5, p->cpu) ? ~0 : ~PMCRLP);
    if (value & PMCRE) {
        enable_counters(p, p->enabled);
    } else {
        disable_counters(p, p->enabled);
    }
    FOR_EACH_BIT(i, valid_counters()) {
        if (value & (i == CYCLE ? PMCRC : PMCRP)) {
            write_counter(p, i, 0);
        }
    }
    restore_guest(p);
}

/* Which register is meant, with every counter and type in its numbered form. */
static int resolve(VPMU *p, const ARMCPRegInfo *ri)
{
    int reg = REG(ri->crn, ri->crm, ri->opc2);

    return reg == PMCCNTR ? PMEVCNTR0 + CYCLE :
           reg == PMXEVCNTR ? PMEVCNTR0 + p->selected :
           reg == PMXEVTYPER ? PMEVTYPER0 + p->selected : reg;
}

static CPAccessResult check_access(CPUARMState *env, const ARMCPRegInfo *ri, bool read)
{
    VPMU *p = vpmu(env);
    int reg = resolve(p, ri);
    unsigned opens = USER_EN;

    p->stat[read ? ST_RDMSR : ST_WRMSR]++;
    p->stat[ST_EXITS]++;
    if (!arm_feature(env, ARM_FEATURE_PMU) ||
        (reg >= PMEVCNTR0 && !(valid_counters() & BIT(reg % 32)))) {
        return CP_ACCESS_TRAP_UNCATEGORIZED;
    }
    if (reg == PMSWINC) {
        opens |= USER_SW;
    } else if (reg == PMSELR) {
        opens |= USER_ER;
    } else if (read && reg >= PMEVCNTR0 && reg < PMEVTYPER0) {
        opens |= reg == PMEVCNTR0 + CYCLE ? USER_CR : USER_ER;
    }
    if (arm_current_el(env) || cfg.user_access ||
        (reg == PMUSERENR ? read : p->user & opens)) {
        return CP_ACCESS_OK;
    }
    return CP_ACCESS_TRAP_UNCATEGORIZED;
}

static uint64_t read_register(CPUARMState *env, const ARMCPRegInfo *ri)
{
    VPMU *p = vpmu_sync(env);
    int reg = resolve(p, ri);

    vpmu_plan(p);
    switch (reg) {
    case PMCR:
        return p->pmcr | nr_counters << PMCRN_SHIFT;
    case PMCNTENSET:
    case PMCNTENCLR:
        return p->enabled;
    case PMOVSSET:
    case PMOVSCLR:
        return p->overflowed;
    case PMINTENSET:
    case PMINTENCLR:
        return p->interrupting;
    case PMSELR:
        return p->selected;
    case PMUSERENR:
        return p->user;
    case PMCEID0:
        return read_pmceid(0);
    case PMCEID1:
        return read_pmceid(0x20);
    case PMEVCNTR0 ... PMEVCNTR0 + CYCLE:
        return read_counter(p, reg - PMEVCNTR0);
    case PMEVTYPER0 ... PMEVTYPER0 + CYCLE:
        return p->ctr[reg - PMEVTYPER0].type;
    default:
        return 0;
    }
}

static void write_register(CPUARMState *env, const ARMCPRegInfo *ri, uint64_t value)
{
    VPMU *p = vpmu_sync(env);
    uint32_t bits = value & valid_counters();
    int reg = resolve(p, ri);

    switch (reg) {
    case PMCR:
        write_pmcr(p, value);
        break;
    case PMCNTENSET:
        p->enabled |= bits;
        enable_counters(p, bits);
        if (bits) {     /* later kernels ignore a write of 0 */
            restore_guest(p);
        }
        break;
    case PMCNTENCLR:
        p->enabled &= ~bits;
        disable_counters(p, bits);
        break;
    case PMOVSSET:
        p->overflowed |= bits;
        break;
    case PMOVSCLR:
        p->overflowed &= ~bits;
        break;
    case PMINTENSET:
        p->interrupting |= bits;
        break;
    case PMINTENCLR:
        p->interrupting &= ~bits;
        break;
    case PMSWINC:
        increment(p, bits, SW_INCR);
        break;
    case PMSELR:
        p->selected = value & 31;
        break;
    case PMUSERENR:
        p->user = value & 15;
        break;
    case PMEVCNTR0 ... PMEVCNTR0 + CYCLE:   /* alone in not calling restore_guest() */
        write_counter(p, reg - PMEVCNTR0, value);
        break;
    case PMEVTYPER0 ... PMEVTYPER0 + CYCLE:
        p->ctr[reg - PMEVTYPER0].type = value & (TYPE_NO_EL1 | TYPE_NO_EL0 | 0xffff);
        create_event(p, reg - PMEVTYPER0);
        restore_guest(p);
        break;
    }
    vpmu_plan(p);
}

/* stats.h gives the layout of these registers. */
static uint64_t read_stat(CPUARMState *env, const ARMCPRegInfo *ri)
{
    unsigned which = ri->crm / 2 * 8 + ri->opc2;
    VPMU *p = vpmu_sync(env);
    uint64_t all = 0;
    CPUState *cs;

    vpmu_plan(p);
    if (which >= VPMU_STATS) {
        return 0;
    }
    CPU_FOREACH(cs) {
        all += vpmus[cs->cpu_index].stat[which];
    }
    return ri->crm & 1 ? all : p->stat[which];
}

static uint64_t read_control(CPUARMState *env, const ARMCPRegInfo *ri)
{
    return vpmu(env)->request_was_valid;
}

static void write_control(CPUARMState *env, const ARMCPRegInfo *ri, uint64_t word)
{
    vpmu(env)->request_was_valid = take_request(env_cpu(env), word, false);
}

static void define(ARMCPU *cpu, int reg, CPAccessRights access)
{
    bool el1_only = !(access & PL0_RW & ~PL1_RW);
    ARMCPRegInfo ri = {
        .name = "VPMU", .state = ARM_CP_STATE_AA64, .access = access,
        .opc0 = 3, .opc1 = el1_only ? 0 : 3,
        .crn = reg >> 7, .crm = reg >> 3 & 15, .opc2 = reg & 7,
        .type = ARM_CP_IO | ARM_CP_NO_RAW | ARM_CP_OVERRIDE,
    };

    if (reg == CONTROL) {
        ri.readfn = read_control;
        ri.writefn = write_control;
        ri.resetfn = on_cpu_reset;
    } else if (reg >= STATS && reg < CONTROL) {
        ri.readfn = read_stat;
    } else {
        ri.accessfn = check_access;
        ri.readfn = read_register;
        ri.writefn = write_register;
    }
    define_one_arm_cp_reg(cpu, &ri);
}

void vpmu_init(ARMCPU *cpu)
{
    static const int plain[] = {
        PMCR, PMCNTENSET, PMCNTENCLR, PMOVSCLR, PMOVSSET, PMSELR, PMCCNTR,
        PMXEVTYPER, PMXEVCNTR, PMUSERENR, CONTROL, PMEVTYPER0 + CYCLE,
    };
    VPMU *p = vpmu(&cpu->env);

    p->cpu = cpu;
    p->timer = timer_new_ns(QEMU_CLOCK_VIRTUAL, on_timer, p);
    p->timer_at = INT64_MAX;
    arm_register_pre_el_change_hook(cpu, before_el_change, p);
    arm_register_el_change_hook(cpu, after_el_change, p);

    for (int i = 0; i < ARRAY_SIZE(plain); i++) {
        define(cpu, plain[i], PL0_RW);
    }
    for (int i = 0; i < CYCLE; i++) {
        define(cpu, PMEVCNTR0 + i, PL0_RW);
        define(cpu, PMEVTYPER0 + i, PL0_RW);
    }
    for (int reg = STATS; reg < CONTROL; reg++) {
        define(cpu, reg, PL0_R);
    }
    define(cpu, PMSWINC, PL0_W);
    define(cpu, PMCEID0, PL0_R);
    define(cpu, PMCEID1, PL0_R);
    define(cpu, PMINTENSET, PL1_RW);
    define(cpu, PMINTENCLR, PL1_RW);
    if (cpu_isar_feature(any_pmuv3p4, cpu)) {
        define(cpu, PMMIR, PL1_R);
    }
}
