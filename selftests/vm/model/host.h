/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What both PMU models share: the settings, the guest's requests to change
 * them, and the host's perf events, with which KVM backs a guest's counters.
 * docs/testing.md lists the settings.
 * This file is compiled as part of QEMU, and follows QEMU's coding style.
 */
#include "qemu/cutils.h"
#include "vpmu/control.h"
#include "vpmu/stats.h"

#define MAX_CPUS    256
#define MAX_EVENTS  32
#define PER         65536               /* a rate is events per so many */
#define NEVER       UINT64_MAX

typedef struct Settings {
    unsigned rate, room, room_fixed, tier, skid;
    int allow_fixed;                    /* negative: each follows its event */
    bool interrupts, mediated, wiring, user_access;
    bool allow[65536];
} Settings;

static Settings cfg, cfg_at_boot;

static unsigned setting(const char *name, unsigned def, unsigned lo, unsigned hi)
{
    const char *s = getenv(name);
    unsigned v = def;

    if (s && *s && (qemu_strtoui(s, NULL, 0, &v) || v < lo || v > hi)) {
        fprintf(stderr, "vpmu: %s takes %u to %u, not '%s'\n", name, lo, hi, s);
        exit(1);
    }
    return v;
}

/* Enter a list of hex codes in the filter. Returns what follows its ';'. */
static const char *filter_list(const char *s, bool allow)
{
    while (s && *(s += strspn(s, " ,\n")) && *s != ';') {
        unsigned code;

        if (qemu_strtoui(s, &s, 16, &code) || code > 0xffff) {
            fprintf(stderr, "vpmu: a list of events takes hex codes to ffff\n");
            exit(1);
        }
        cfg.allow[code] = allow;
    }
    return s && *s ? s + 1 : NULL;
}

/* VPMU_TIER_EVENTS holds the events that each tier adds, parted by ';'. */
static void filter_tier(unsigned tier)
{
    const char *s = getenv("VPMU_TIER_EVENTS");

    cfg.tier = tier;
    memset(cfg.allow, tier == VPMU_TIER_UNFILTERED, sizeof(cfg.allow));
    for (unsigned i = 0; i <= tier; i++) {
        s = filter_list(s, true);
    }
}

static void configure_host(void)
{
    cfg.rate = setting("VPMU_RATE", 100, 0, 100);
    cfg.room = setting("VPMU_ROOM", VPMU_ALL, 0, VPMU_ALL);
    cfg.room_fixed = setting("VPMU_ROOM_FIXED", VPMU_ALL, 0, VPMU_ALL);
    cfg.skid = setting("VPMU_SKID", 0, 0, UINT32_MAX);
    cfg.allow_fixed = setting("VPMU_ALLOW_FIXED", -1, 0, 0xf);
    cfg.interrupts = setting("VPMU_PMI", 1, 0, 1);
    cfg.mediated = setting("VPMU_MEDIATED", 0, 0, 1);
    cfg.wiring = setting("VPMU_WIRING", 1, 0, 1);
    filter_tier(setting("VPMU_TIER", VPMU_TIER_UNFILTERED, 0, VPMU_TIER_UNFILTERED));
    if (getenv("VPMU_ALLOW")) {
        memset(cfg.allow, 0, sizeof(cfg.allow));
        filter_list(getenv("VPMU_ALLOW"), true);
    }
    filter_list(getenv("VPMU_DENY"), false);
    cfg_at_boot = cfg;
}

/* A pinned perf event of the vCPU's thread. */
typedef struct HostEvent {
    uint64_t born;      /* its place in the order of creation; 0 if none exists */
    uint64_t count;
    uint64_t left;      /* events until it overflows */
    bool enabled;
    bool evicted;       /* PERF_EVENT_STATE_ERROR, until it is enabled again */
    uint8_t fixed;      /* the host's fixed counter that can count it, as a bit */
    uint8_t general;    /* the host's general counters that can, as a bitmap */
} HostEvent;

static bool host_counts(const HostEvent *e)
{
    return e->enabled && !e->evicted;
}

/* Whether the host has a counter for each of these. It keeps its highest ones. */
static bool host_fits(HostEvent **events, int n)
{
    unsigned free_fixed = cfg.room_fixed < 8 ? BIT(cfg.room_fixed) - 1 : 0xff;
    unsigned general = 0, low = 0, first = 0;

    for (int i = 0; i < n; i++) {
        if (!events[i]->general) {
            if (!(free_fixed & events[i]->fixed)) {
                return false;
            }
            free_fixed &= ~events[i]->fixed;
        }
    }
    for (int i = 0; i < n; i++) {
        if (free_fixed & events[i]->fixed) {
            free_fixed &= ~events[i]->fixed;
        } else if (events[i]->general) {
            general++;
            low += events[i]->general <= 0x0f;
            first += events[i]->general == 0x01;
        }
    }
    return general <= cfg.room && (cfg.wiring || (low <= 4 && first <= 1));
}

/* As ctx_resched(): the oldest events go on first, and any that fails stays off. */
static void host_schedule(HostEvent *events, int n)
{
    HostEvent *queue[MAX_EVENTS];
    int waiting = 0, seated = 0;

    if (cfg.mediated ||
        (cfg.wiring && cfg.room >= n && cfg.room_fixed == VPMU_ALL)) {
        return;
    }
    for (HostEvent *e = events; e < events + n; e++) {
        if (host_counts(e)) {
            int at = waiting++;

            for (; at && queue[at - 1]->born > e->born; at--) {
                queue[at] = queue[at - 1];
            }
            queue[at] = e;
        }
    }
    for (int i = 0; i < waiting; i++) {
        HostEvent *e = queue[seated] = queue[i];

        e->evicted = !host_fits(queue, seated + 1);
        seated += !e->evicted;
    }
}

/*
 * The events in n instructions or branches, at a rate that is in hundredths.
 * The fraction of an event that is left over outlasts all that the guest does.
 */
static uint64_t events_in(uint64_t n, uint64_t rate, uint32_t *fraction)
{
    unsigned __int128 sum = (unsigned __int128)n * rate + *fraction;
    uint64_t events = sum >> 64 ? sum / (PER * 100) : (uint64_t)sum / (PER * 100);

    *fraction = sum - (unsigned __int128)events * (PER * 100);
    return events;
}

/* The fewest instructions or branches that hold so many events; capped. */
static uint64_t time_for(uint64_t events, uint64_t rate, uint32_t fraction)
{
    if (!rate) {
        return BIT_ULL(62);
    }
    return DIV_ROUND_UP(MIN(events, BIT_ULL(38)) * (PER * 100) - fraction, rate);
}

/* A model defines these. Only model_sync() sees the settings as they were. */
static void model_sync(CPUState *cs);
static void model_obey(CPUState *cs, enum vpmu_request request, bool chosen);

static void apply_request(CPUState *caller, run_on_cpu_data data)
{
    enum vpmu_request request = data.target_ptr >> 48;
    uint16_t a = data.target_ptr >> 32;
    uint32_t b = data.target_ptr;
    CPUState *cs;

    CPU_FOREACH(cs) {
        model_sync(cs);
    }
    switch (request) {
    case VPMU_DO_RESTORE:
        cfg = cfg_at_boot;
        break;
    case VPMU_DO_RATE:
        cfg.rate = b;
        break;
    case VPMU_DO_ROOM:
        cfg.room = a;
        cfg.room_fixed = b;
        break;
    case VPMU_DO_FILTER:
        cfg.allow[a] = b;
        break;
    case VPMU_DO_FILTER_FIXED:
        cfg.allow_fixed = b;
        break;
    case VPMU_DO_TIER:
        filter_tier(b);
        break;
    case VPMU_DO_INTERRUPTS:
        cfg.interrupts = b;
        break;
    case VPMU_DO_SKID:
        cfg.skid = b;
        break;
    case VPMU_DO_MEDIATED:
        cfg.mediated = b;
        break;
    case VPMU_DO_WIRING:
        cfg.wiring = b;
        break;
    case VPMU_DO_USER_ACCESS:
        cfg.user_access = b;
        break;
    default:
        break;
    }
    CPU_FOREACH(cs) {
        model_obey(cs, request, a == VPMU_ALL || a == cs->cpu_index);
    }
}

/* Takes the word of control.h's vpmu_request(), and tells whether it was valid. */
static bool take_request(CPUState *caller, uint64_t word, bool x86)
{
    uint16_t a = word >> 32;
    uint32_t b = word;
    bool valid;

    switch (word >> 48) {
    case VPMU_DO_RESTORE:
    case VPMU_DO_SKID:
    case VPMU_DO_FILTER:
    case VPMU_DO_INTERRUPTS:
    case VPMU_DO_MEDIATED:
    case VPMU_DO_ROOM:
        valid = true;
        break;
    case VPMU_DO_RATE:
        valid = b <= 100;
        break;
    case VPMU_DO_FILTER_FIXED:
        valid = x86 && b <= 0xf;
        break;
    case VPMU_DO_WIRING:
        valid = x86;
        break;
    case VPMU_DO_USER_ACCESS:
        valid = !x86;
        break;
    case VPMU_DO_TIER:
        valid = b <= VPMU_TIER_UNFILTERED && (x86 || b != VPMU_TIER_ENHANCED);
        break;
    case VPMU_DO_ZERO:
    case VPMU_DO_RESET:
        valid = a == VPMU_ALL || qemu_get_cpu(a);
        break;
    default:
        valid = false;
    }
    if (valid && qemu_tcg_mttcg_enabled()) {
        /* This waits for every vCPU, the caller too, to end its block. */
        async_safe_run_on_cpu(caller, apply_request, RUN_ON_CPU_TARGET_PTR(word));
    } else if (valid) {
        apply_request(caller, RUN_ON_CPU_TARGET_PTR(word));
    }
    return valid;
}
