// SPDX-License-Identifier: GPL-2.0-only
/*
 * The platform, its tier and the allow-list. A hypervisor's filter is silent: an event outside the
 * tier is programmed and stays at zero. So the tier is found by counting, and enforced here.
 */
#include <linux/bsearch.h>
#include <linux/moduleparam.h>
#include <linux/string.h>

#include "lease.h"
#include "refusal.h"
#include "tier.h"
#include "trial.h"

/* The hypervisor filters by this part of an encoding: event and umask, or the event's number. */
#define TIER_CODE 0xffff
/* Long enough that a counter which misses a hundredth of it is found out. */
#define TIER_ROUNDS 100000

struct gpmu_rule {
	u16 code;
	u8 tier;
	u32 counters;
};

struct gpmu_platform {
	const char *name;
	u32 cpu_id;
	u32 cpu_mask; /* 0 for the last, which takes any processor */
	u16 probe[GPMU_TIER_ENHANCED + 1]; /* by tier: the event that shows it, or 0 */
	const struct gpmu_rule *rules; /* sorted by code */
	u32 nr_rules;
};

#include "tables.h"

static const char *const tier_names[] = { "auto", "architectural", "standard", "enhanced" };

static const struct gpmu_platform *tier_platform __ro_after_init;
static enum gpmu_tier tier_forced __ro_after_init;
static struct gpmu_probe tier_found; /* its @working is all the slots that we use */

static int tier_set(const char *text, const struct kernel_param *param)
{
	for (u32 tier = 0; tier < ARRAY_SIZE(tier_names); tier++) {
		if (!strcasecmp(text, tier_names[tier])) {
			tier_forced = tier;
			return 0;
		}
	}
	pr_err("tier must be auto, architectural, standard or enhanced\n");
	return -EINVAL;
}

static int tier_get(char *text, const struct kernel_param *param)
{
	return scnprintf(text, PAGE_SIZE, "%s\n", tier_names[tier_forced]);
}

static const struct kernel_param_ops tier_ops = {
	.set = tier_set,
	.get = tier_get,
};
module_param_cb(tier, &tier_ops, NULL, 0444);
MODULE_PARM_DESC(
	tier, "PMU type to enforce: auto (found by counting), architectural, standard, enhanced");

static bool tier_event_moves(struct gpmu_bank *bank, u32 n, u32 config)
{
	struct gpmu_trial trial = { .rounds = TIER_ROUNDS / 10, .config = config };

	gpmu_trial_run(bank, BIT(n), &trial);
	return trial.moved;
}

void gpmu_tier_probe(struct gpmu_bank *bank, struct gpmu_probe *probe)
{
	u32 ref_cycles = gpmu_pmu.fixed_config[GPMU_FIXED_REF_CYCLES], n;
	struct gpmu_trial trial = { .rounds = TIER_ROUNDS };

	/* All at once, since a host may have fewer counters to spare than it shows. */
	gpmu_trial_run(bank, probe->leased, &trial);
	probe->working = trial.right;
	probe->crawling = trial.moved & ~trial.right;
	if (!(probe->working & GPMU_GENERAL_SLOTS))
		return;

	n = __ffs(probe->working);
	probe->confirmed = gpmu_trial_driver(bank, n);
	probe->tier = GPMU_TIER_ARCHITECTURAL;
	for (u32 tier = GPMU_TIER_STANDARD; tier <= GPMU_TIER_ENHANCED; tier++) {
		if (!tier_platform->probe[tier])
			continue;
		if (!tier_event_moves(bank, n, tier_platform->probe[tier]))
			break;
		probe->tier = tier;
	}

	/* Some filters pass one of the last-level cache's events, and not the other. */
	for (u32 i = 0; !tier_platform->cpu_mask && i < tier_platform->nr_rules; i++) {
		if (probe->tier == GPMU_TIER_ENHANCED &&
		    tier_platform->rules[i].tier == probe->tier &&
		    !tier_event_moves(bank, n, tier_platform->rules[i].code))
			probe->silent |= BIT(i);
	}

	/* On older processors a general counter's reference cycles are those of another clock. */
	probe->ref_slots = probe->working & GPMU_FIXED_SLOT(GPMU_FIXED_REF_CYCLES);
	if (ref_cycles != GPMU_NO_CONFIG && tier_platform->cpu_mask &&
	    tier_event_moves(bank, n, ref_cycles))
		probe->ref_slots |= GPMU_GENERAL_SLOTS;
}

/*
 * Believe @probe from now on. After -EIO, when no counter moved, it is worth probing again. After
 * -EPROTO the counters are not to be used.
 */
int gpmu_tier_adopt(const struct gpmu_probe *probe)
{
	/* Counters that perf held could not be tried, and get the benefit of the doubt. */
	u32 slots = gpmu_pmu.slots & ~(probe->leased & ~probe->working);

	if (probe->crawling & GPMU_GENERAL_SLOTS) {
		pr_err_once("a known count came out wrong; this PMU is not supported\n");
		return -EPROTO;
	}
	if (!probe->tier)
		return -EIO;
	if (!probe->confirmed) {
		pr_err_once("this kernel's perf driver does not work as gpmu needs it to\n");
		return -EPROTO;
	}
	tier_found = *probe;
	/* The host lacks a number of counters, not certain ones. The low slots suit most events. */
	tier_found.working = (slots & ~GPMU_GENERAL_SLOTS) |
			     (BIT(hweight32(slots & GPMU_GENERAL_SLOTS)) - 1);
	pr_info("%s, %s tier%s%s, %u general and %u fixed counters\n", tier_platform->name,
		tier_names[tier_found.tier], tier_forced ? " found, enforcing " : "",
		tier_forced ? tier_names[tier_forced] : "",
		hweight32(tier_found.working & GPMU_GENERAL_SLOTS),
		hweight32(tier_found.working & ~GPMU_GENERAL_SLOTS));
	return 0;
}

bool gpmu_tier_known(void)
{
	return tier_found.tier;
}

enum gpmu_tier gpmu_tier(void)
{
	return tier_forced ?: READ_ONCE(tier_found.tier);
}

u32 gpmu_tier_slots(void)
{
	return tier_found.working;
}

void gpmu_tier_describe(struct gpmu_ioc_info *info)
{
	u32 slots = tier_found.working ?: gpmu_pmu.slots;

	strscpy(info->platform, tier_platform->name, sizeof(info->platform));
	info->flags = (tier_found.ref_slots ? GPMU_INFO_REF_CYCLES : 0) |
		      (tier_forced ? GPMU_INFO_TIER_FORCED : 0);
	/* With no table of its own, a processor has only events that count anywhere. */
	if (tier_platform->cpu_mask && gpmu_lease_unconstrained())
		info->flags |= GPMU_INFO_PERF_UNCONSTRAINED;
	info->tier = gpmu_tier();
	info->tier_found = tier_found.tier;
	info->general = slots & GPMU_GENERAL_SLOTS;
	info->fixed = slots >> GPMU_FIRST_FIXED;
	info->width = gpmu_pmu.width;
}

static int tier_compare_rule(const void *code, const void *rule)
{
	return *(const u32 *)code - ((const struct gpmu_rule *)rule)->code;
}

/* With no table of its own, the processor has to claim the event, and the probe not to deny it. */
static bool tier_offers(const struct gpmu_rule *rule)
{
	return tier_platform->cpu_mask || (gpmu_pmu_implements(rule->code) &&
					   !(tier_found.silent & BIT(rule - tier_platform->rules)));
}

static int tier_apply_rule(u32 code, struct gpmu_need *need, u32 *flags,
			   struct gpmu_ioc_refusal *refusal)
{
	const struct gpmu_rule *rule;

	/* Google's tables disagree with its prose about reference cycles, so the probe decides. */
	if (code == gpmu_pmu.fixed_config[GPMU_FIXED_REF_CYCLES]) {
		need->slots = tier_found.ref_slots & GPMU_GENERAL_SLOTS;
		return 0;
	}
	rule = bsearch(&code, tier_platform->rules, tier_platform->nr_rules, sizeof(*rule),
		       tier_compare_rule);
	if (!rule || !tier_offers(rule))
		return gpmu_refuse(refusal, GPMU_REASON_UNLISTED, -EOPNOTSUPP);
	if (rule->tier > gpmu_tier()) {
		refusal->tier_needed = rule->tier;
		return gpmu_refuse(refusal, GPMU_REASON_TIER, -EOPNOTSUPP);
	}
	need->slots = rule->counters & GPMU_GENERAL_SLOTS;
	*flags = rule->tier > tier_found.tier ? GPMU_VALUE_UNVERIFIED : 0;
	return 0;
}

/* Refuse @config, or fill in its need, less the modes, and the GPMU_VALUE_* @flags of its count. */
int gpmu_tier_allow(u32 config, struct gpmu_need *need, u32 *flags,
		    struct gpmu_ioc_refusal *refusal)
{
	int err;

	config = gpmu_pmu_canonical(config);
	need->key = config;
	err = tier_apply_rule(config & TIER_CODE, need, flags, refusal);
	if (err)
		return err;

	/* A fixed counter has no cmask, inv or edge, so the whole encoding has to match. */
	for (u32 fixed = 0; fixed < GPMU_NR_FIXED; fixed++) {
		if (config == gpmu_pmu.fixed_config[fixed])
			need->slots |= GPMU_FIXED_SLOT(fixed) & tier_found.working;
	}
	return need->slots ? 0 : gpmu_refuse(refusal, GPMU_REASON_UNLISTED, -EOPNOTSUPP);
}

int __init gpmu_tier_init(void)
{
	enum gpmu_tier highest = GPMU_TIER_ENHANCED;

	for (tier_platform = gpmu_platforms;
	     (gpmu_pmu.cpu_id & tier_platform->cpu_mask) != tier_platform->cpu_id;)
		tier_platform++;
	while (!tier_platform->probe[highest])
		highest--;
	if (tier_forced > highest) {
		pr_err("%s has no %s tier\n", tier_platform->name, tier_names[tier_forced]);
		return -EINVAL;
	}
	return 0;
}
