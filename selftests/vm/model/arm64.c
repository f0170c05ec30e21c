// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Makes QEMU's PMUv3 count per vCPU, and behave as under a filtering hypervisor.
 * This file is included by target/arm/helper.c, and follows QEMU's coding style.
 *
 * Settings, from QEMU's environment (defaults in brackets):
 *   VPMU_ALLOW [all]     hex list of the events that may count
 *   VPMU_RATE [100]      percentage of its events that an event counter sees
 *   VPMU_PMI [1]         0: an overflow never interrupts
 */
#include "qemu/cutils.h"

static bool vpmu_allow[65536];
static unsigned vpmu_percent, vpmu_pmi;

static unsigned vpmu_setting(const char *name, unsigned max)
{
    const char *s = getenv(name);
    unsigned v = max;

    if (s && *s && (qemu_strtoui(s, NULL, 0, &v) || v > max)) {
        fprintf(stderr, "vpmu: bad %s=%s\n", name, s);
        exit(1);
    }
    return v;
}

static void __attribute__((constructor)) vpmu_configure(void)
{
    char *s = getenv("VPMU_ALLOW"), *end;

    vpmu_percent = vpmu_setting("VPMU_RATE", 100);
    vpmu_pmi = vpmu_setting("VPMU_PMI", 1);
    memset(vpmu_allow, !s, sizeof(vpmu_allow));
    while (s && *(s += strspn(s, " ,\n"))) {
        unsigned long code = strtoul(s, &end, 16);

        if (end == s || code > 0xffff) {
            fprintf(stderr, "vpmu: bad VPMU_ALLOW at '%s'\n", s);
            exit(1);
        }
        vpmu_allow[code] = true;
        s = end;
    }
    vpmu_allow[0] = true; /* SW_INCR is never filtered */
}

static uint64_t vpmu_own_insns(CPUARMState *env)
{
    icount_get_raw(); /* brings the running vCPU's total up to date */
    return env_cpu(env)->icount_own;
}

/* Events per 65536 instructions: for most, the event's own number. */
static uint64_t vpmu_rate(uint16_t event)
{
    uint64_t rate = event == 0x08 || event == 0x11 ? 65536 : event;

    return MAX(rate * vpmu_percent / 100, !!event);
}

static uint64_t vpmu_count(CPUARMState *env, int counter, uint16_t event)
{
    return (__uint128_t)env->cp15.vpmu_insns[counter] * vpmu_rate(event) >> 16;
}

/* The level of the interrupt line, given the level that the counters ask for. */
static bool vpmu_irq(CPUARMState *env, bool level)
{
    level &= vpmu_pmi;
    env->cp15.vpmu_irqs += level && !env->cp15.vpmu_irq_level;
    env->cp15.vpmu_irq_level = level;
    return level;
}

/* Book the instructions since the last call to the current exception level. */
static void vpmu_tally_insns(CPUARMState *env)
{
    uint64_t now = vpmu_own_insns(env);

    env->cp15.vpmu_el_insns[!arm_current_el(env)] += now - env->cp15.vpmu_el_seen;
    env->cp15.vpmu_el_seen = now;
}

static uint64_t vpmu_stat(CPUARMState *env, int which)
{
    const uint64_t stat[8] = {
        env->cp15.vpmu_access[1], env->cp15.vpmu_access[0], 0, env->cp15.vpmu_irqs,
        env->cp15.vpmu_el_insns[0], env->cp15.vpmu_el_insns[1],
    };

    return stat[which];
}

static uint64_t vpmu_read_stat(CPUARMState *env, const ARMCPRegInfo *ri)
{
    uint64_t all = 0;
    CPUState *cs;

    vpmu_tally_insns(env);
    CPU_FOREACH(cs) {
        all += vpmu_stat(cs->env_ptr, ri->opc2);
    }
    return ri->crm ? all : vpmu_stat(env, ri->opc2);
}

/* S3_3_C11_C0_n is this vCPU's tally n, and S3_3_C11_C1_n all vCPUs'. See stats.h. */
static void vpmu_define_stats(ARMCPU *cpu)
{
    for (int i = 0; i < 16; i++) {
        ARMCPRegInfo reg = {
            .name = "VPMU_STAT", .state = ARM_CP_STATE_AA64,
            .opc0 = 3, .opc1 = 3, .crn = 11, .crm = i / 8, .opc2 = i % 8,
            .access = PL0_R, .type = ARM_CP_IO | ARM_CP_NO_RAW, .readfn = vpmu_read_stat,
        };

        define_one_arm_cp_reg(cpu, &reg);
    }
}
