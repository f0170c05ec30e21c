// SPDX-License-Identifier: GPL-2.0-only
/*
 * The platform, its tier and the allow-list. A hypervisor's filter is silent: an event outside the
 * tier is programmed and stays at zero. So the tier is found by counting, and enforced here.
 */
#include <linux/bsearch.h>
#include <linux/moduleparam.h>
#include <linux/smp.h>
#include <linux/string.h>

#include "set.h"
#include "tier.h"

/* The hypervisor filters by this part of an encoding: event and umask, or the event's number. */
#define CODE(config) ((config)&0xffff)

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

/**
 * struct findings - what a probe saw
 * @slots: on entry the leased counters, on return those of them that moved
 * @tier: the highest whose event moved
 * @ref_slots: counters that count reference cycles
 * @silent: on a processor with no table of its own, the rules whose events did not move
 * @confirmed: the back end's assumptions hold
 */
struct findings {
	u32 slots;
	enum gpmu_tier tier;
	u32 ref_slots;
	u32 silent;
	bool confirmed;
};

static const char *const tier_names[] = { "auto", "architectural", "standard", "enhanced" };

static const struct gpmu_platform *platform __ro_after_init;
static enum gpmu_tier forced __ro_after_init;
static struct findings found;

static int set_tier(const char *text, const struct kernel_param *param)
{
	for (u32 tier = 0; tier < ARRAY_SIZE(tier_names); tier++) {
		if (!strcasecmp(text, tier_names[tier])) {
			forced = tier;
			return 0;
		}
	}
	pr_err("tier must be auto, architectural, standard or enhanced\n");
	return -EINVAL;
}

static int get_tier(char *text, const struct kernel_param *param)
{
	return scnprintf(text, PAGE_SIZE, "%s\n", tier_names[forced]);
}

static const struct kernel_param_ops tier_ops = {
	.set = set_tier,
	.get = get_tier,
};
module_param_cb(tier, &tier_ops, NULL, 0444);
MODULE_PARM_DESC(
	tier, "PMU type to enforce: auto (found by counting), architectural, standard, enhanced");

/* Count @config on the general counters of @slots, and their own events on the fixed, all at once. */
static u32 exercise(struct gpmu_bank *bank, u32 slots, u32 config, bool *confirmed)
{
	u32 moved = 0, good = 0;

	gpmu_for_each_slot(n, slots) {
		u64 key = n < GPMU_FIRST_FIXED ? config :
						 gpmu_pmu.fixed_config[n - GPMU_FIRST_FIXED];

		bank->slot[n].total = 0;
		if (gpmu_bank_program(bank, n, key | GPMU_KEY_KERNEL))
			good |= BIT(n);
	}
	gpmu_pmu_exercise();
	good &= ~gpmu_pmu_sample(bank, good);
	gpmu_for_each_slot(n, good)
		moved |= bank->slot[n].total ? BIT(n) : 0;
	if (confirmed && moved & GPMU_GENERAL_SLOTS)
		*confirmed = gpmu_pmu_confirm(bank, __ffs(moved), bank->slot[__ffs(moved)].total);
	gpmu_for_each_slot(n, bank->programmed)
		gpmu_bank_program(bank, n, 0);
	return moved;
}

static void probe_here(void *info)
{
	u32 ref_cycles = gpmu_pmu.fixed_config[GPMU_FIXED_REF_CYCLES], first;
	struct gpmu_bank *bank = gpmu_this_bank();
	struct findings *seen = info;

	/* A host with no room for a counter freezes it in silence, and fixed ones have a filter. */
	seen->slots = exercise(bank, seen->slots, platform->probe[GPMU_TIER_ARCHITECTURAL],
			       &seen->confirmed);
	if (!(seen->slots & GPMU_GENERAL_SLOTS))
		return;

	first = BIT(__ffs(seen->slots));
	seen->tier = GPMU_TIER_ARCHITECTURAL;
	for (u32 tier = GPMU_TIER_STANDARD; tier <= GPMU_TIER_ENHANCED; tier++) {
		if (!platform->probe[tier])
			continue;
		if (!exercise(bank, first, platform->probe[tier], NULL))
			break;
		seen->tier = tier;
	}

	/* Some filters pass one of the last-level cache's events, and not the other. */
	for (u32 i = 0; !platform->cpu_mask && i < platform->nr_rules; i++) {
		if (seen->tier == GPMU_TIER_ENHANCED && platform->rules[i].tier == seen->tier &&
		    !exercise(bank, first, platform->rules[i].code, NULL))
			seen->silent |= BIT(i);
	}

	/* On older processors a general counter's reference cycles are those of another clock. */
	seen->ref_slots = seen->slots & GPMU_FIXED_SLOT(GPMU_FIXED_REF_CYCLES);
	if (ref_cycles != GPMU_NO_CONFIG && platform->cpu_mask &&
	    exercise(bank, first, ref_cycles, NULL))
		seen->ref_slots |= GPMU_GENERAL_SLOTS;
}

/* Probe on @cpu's leased @slots. After -EIO, when nothing moved, it is worth trying again. */
int gpmu_tier_probe(u32 cpu, u32 slots)
{
	struct findings seen = { .slots = slots };

	smp_call_function_single(cpu, probe_here, &seen, true);
	if (!seen.tier)
		return -EIO;
	if (!seen.confirmed) {
		pr_err_once("a known count came out wrong; this kernel or PMU is not supported\n");
		return -EPROTO;
	}
	/* Counters that perf held could not be tried, and get the benefit of the doubt. */
	seen.slots |= gpmu_pmu.slots & ~slots;
	found = seen;
	pr_info("%s, %s tier%s%s, %u general and %u fixed counters\n", platform->name,
		tier_names[found.tier], forced ? " found, enforcing " : "",
		forced ? tier_names[forced] : "", hweight32(found.slots & GPMU_GENERAL_SLOTS),
		hweight32(found.slots & ~GPMU_GENERAL_SLOTS));
	return 0;
}

bool gpmu_tier_known(void)
{
	return found.tier;
}

enum gpmu_tier gpmu_tier(void)
{
	return forced ?: READ_ONCE(found.tier);
}

u32 gpmu_tier_slots(void)
{
	return found.slots;
}

void gpmu_tier_describe(struct gpmu_ioc_info *info)
{
	u32 slots = found.slots ?: gpmu_pmu.slots;

	strscpy(info->platform, platform->name, sizeof(info->platform));
	info->flags = (found.ref_slots ? GPMU_INFO_REF_CYCLES : 0) |
		      (forced ? GPMU_INFO_TIER_FORCED : 0);
	info->tier = gpmu_tier();
	info->tier_found = found.tier;
	info->general = slots & GPMU_GENERAL_SLOTS;
	info->fixed = slots >> GPMU_FIRST_FIXED;
	info->width = gpmu_pmu.width;
}

static int compare_rule(const void *code, const void *rule)
{
	return *(const u32 *)code - ((const struct gpmu_rule *)rule)->code;
}

/* With no table of its own, the processor has to claim the event, and the probe not to deny it. */
static bool offered(const struct gpmu_rule *rule)
{
	return platform->cpu_mask ||
	       (gpmu_pmu_implements(rule->code) && !(found.silent & BIT(rule - platform->rules)));
}

static int apply_rule(u32 code, struct gpmu_need *need, u32 *flags,
		      struct gpmu_ioc_refusal *refusal)
{
	const struct gpmu_rule *rule;

	/* Google's tables disagree with its prose about reference cycles, so the probe decides. */
	if (code == gpmu_pmu.fixed_config[GPMU_FIXED_REF_CYCLES]) {
		need->slots = found.ref_slots & GPMU_GENERAL_SLOTS;
		return 0;
	}
	rule = bsearch(&code, platform->rules, platform->nr_rules, sizeof(*rule), compare_rule);
	if (!rule || !offered(rule))
		return gpmu_refuse(refusal, GPMU_REASON_UNLISTED, -EOPNOTSUPP);
	if (rule->tier > gpmu_tier()) {
		refusal->tier_needed = rule->tier;
		return gpmu_refuse(refusal, GPMU_REASON_TIER, -EOPNOTSUPP);
	}
	need->slots = rule->counters & GPMU_GENERAL_SLOTS;
	*flags = rule->tier > found.tier ? GPMU_VALUE_UNVERIFIED : 0;
	return 0;
}

/* Refuse @config, or fill in its need, less the modes, and the GPMU_VALUE_* @flags of its count. */
int gpmu_tier_allow(u32 config, struct gpmu_need *need, u32 *flags,
		    struct gpmu_ioc_refusal *refusal)
{
	int err;

	config = gpmu_pmu_canonical(config);
	need->key = config;
	err = apply_rule(CODE(config), need, flags, refusal);
	if (err)
		return err;

	/* A fixed counter has no cmask, inv or edge, so the whole encoding has to match. */
	for (u32 fixed = 0; fixed < GPMU_NR_FIXED; fixed++) {
		if (config == gpmu_pmu.fixed_config[fixed])
			need->slots |= GPMU_FIXED_SLOT(fixed) & found.slots;
	}
	return need->slots ? 0 : gpmu_refuse(refusal, GPMU_REASON_UNLISTED, -EOPNOTSUPP);
}

int __init gpmu_tier_init(void)
{
	enum gpmu_tier highest = GPMU_TIER_ENHANCED;

	for (platform = gpmu_platforms; (gpmu_pmu.cpu_id & platform->cpu_mask) != platform->cpu_id;)
		platform++;
	while (!platform->probe[highest])
		highest--;
	if (forced > highest) {
		pr_err("%s has no %s tier\n", platform->name, tier_names[forced]);
		return -EINVAL;
	}
	return 0;
}
