// SPDX-License-Identifier: GPL-2.0-only
/* A set's events: checking them, grouping them, and finding out whether they fit the counters. */
#include "access.h"
#include "set.h"
#include "tier.h"

#define MODES (GPMU_EVENT_USER | GPMU_EVENT_KERNEL)
#define KNOWN_FLAGS (MODES | GPMU_EVENT_MEMBER | GPMU_EVENT_PINNED | GPMU_EVENT_WEAK)

static bool trigger_valid(const struct gpmu_ioc_event *spec)
{
	if (spec->trigger > GPMU_TRIGGER_ABOVE || !spec->trigger != !spec->threshold ||
	    spec->threshold > GPMU_MAX_THRESHOLD)
		return false;
	if (spec->trigger != GPMU_TRIGGER_ABOVE)
		return !spec->window_ns && !spec->clear_below;
	return spec->window_ns >= GPMU_MIN_WINDOW_NS && spec->window_ns <= GPMU_MAX_WINDOW_NS &&
	       spec->clear_below <= spec->threshold;
}

static int check_spec(const struct gpmu_ioc_event *spec, bool first,
		      struct gpmu_ioc_refusal *refusal)
{
	if (spec->flags & ~KNOWN_FLAGS || !(spec->flags & MODES) ||
	    (first && spec->flags & GPMU_EVENT_MEMBER) || !trigger_valid(spec) ||
	    !memchr(spec->name, 0, sizeof(spec->name)) ||
	    memchr_inv(spec->reserved, 0, sizeof(spec->reserved)))
		return gpmu_refuse(refusal, GPMU_REASON_EVENT, -EINVAL);
	if (spec->config & ~(u64)gpmu_pmu.config_mask)
		return gpmu_refuse(refusal, GPMU_REASON_ENCODING, -EINVAL);
	if (spec->flags & GPMU_EVENT_KERNEL && !gpmu_privileged())
		return gpmu_refuse(refusal, GPMU_REASON_PRIVILEGE, -EACCES);
	return 0;
}

/* Everything that does not depend on the tier. */
int gpmu_events_check(struct gpmu_set *set, struct gpmu_ioc_refusal *refusal)
{
	for (u32 i = 0; i < set->nr_events; i++) {
		struct gpmu_ioc_event *spec = &set->specs[i];
		int err = check_spec(spec, !i, refusal);

		if (err) {
			refusal->event = i;
			return err;
		}
		if (spec->trigger == GPMU_TRIGGER_ABOVE && !spec->clear_below)
			spec->clear_below = spec->threshold;
		set->nr_watches += !!spec->trigger;
	}
	return 0;
}

static bool plan_group(const struct gpmu_set *set, struct gpmu_plan *plan, struct gpmu_group group)
{
	return gpmu_plan_add(plan, &set->needs[group.first], group.nr, NULL);
}

static bool fits_beside(const struct gpmu_set *set, struct gpmu_plan *plan, struct gpmu_group group)
{
	u32 before = plan->nr;
	bool fits = plan_group(set, plan, group);

	gpmu_plan_truncate(plan, before);
	return fits;
}

/* Add as many of the set's pinned groups as fit. Returns whether that took a counter. */
bool gpmu_events_plan_pinned(const struct gpmu_set *set, struct gpmu_plan *plan)
{
	u32 before = plan->nr;

	for (u32 i = 0; i < set->nr_pinned; i++)
		plan_group(set, plan, set->groups[i]);
	return plan->nr != before;
}

/* The first event of a group that would never run beside what @plan holds, or -1. */
int gpmu_events_misfit(const struct gpmu_set *set, struct gpmu_plan *plan)
{
	for (u32 i = 0; i < set->nr_groups; i++) {
		struct gpmu_group group = set->groups[i];

		if (i < set->nr_pinned ? !plan_group(set, plan, group) :
					 !fits_beside(set, plan, group))
			return group.first;
	}
	return -1;
}

/* The group that starts at event @first, with the flags of all its members. */
static struct gpmu_group group_at(const struct gpmu_set *set, u32 first, u32 *flags)
{
	u32 end = first;

	*flags = 0;
	do {
		*flags |= set->specs[end].flags | (set->specs[end].trigger ? GPMU_EVENT_PINNED : 0);
	} while (++end < set->nr_events && set->specs[end].flags & GPMU_EVENT_MEMBER);
	return (struct gpmu_group){ first, end - first };
}

/* Append the groups that are @pinned, or those that are not. @plan gathers the former. */
static void add_groups(struct gpmu_set *set, struct gpmu_plan *plan, bool pinned)
{
	struct gpmu_group group;
	u32 flags;

	for (u32 first = 0; first < set->nr_events; first += group.nr) {
		group = group_at(set, first, &flags);
		if (!(flags & GPMU_EVENT_PINNED) == pinned)
			continue;
		if ((pinned ? plan_group(set, plan, group) : fits_beside(set, plan, group)) ||
		    !(flags & GPMU_EVENT_WEAK)) {
			set->groups[set->nr_groups++] = group;
			continue;
		}
		for (u32 i = first; i < first + group.nr; i++)
			set->groups[set->nr_groups++] = (struct gpmu_group){ i, 1 };
	}
}

/* Events that take turns are scaled by cycles, if the fixed counter for those can be spared. */
static void choose_pace(struct gpmu_set *set)
{
	struct gpmu_need pace = {
		.key = gpmu_pmu.fixed_config[GPMU_FIXED_CYCLES],
		.slots = GPMU_FIXED_SLOT(GPMU_FIXED_CYCLES) | GPMU_GENERAL_SLOTS,
	};
	struct gpmu_plan plan;

	gpmu_plan_init(&plan, gpmu_tier_slots());
	set->oversized = !gpmu_plan_add(&plan, set->needs, set->nr_events, NULL);
	if (!(plan.usable & GPMU_FIXED_SLOT(GPMU_FIXED_CYCLES)))
		return;

	for (u32 i = 0; i < set->nr_events; i++)
		pace.key |= set->needs[i].key & (GPMU_KEY_USER | GPMU_KEY_KERNEL);
	gpmu_plan_truncate(&plan, 0);
	if (gpmu_plan_add(&plan, &pace, 1, NULL) && gpmu_events_misfit(set, &plan) < 0)
		set->pace = pace;
}

/* Once the tier is known: turn the specifications into needs and groups. */
int gpmu_events_prepare(struct gpmu_set *set, struct gpmu_ioc_refusal *refusal)
{
	struct gpmu_plan plan;

	for (u32 i = 0; i < set->nr_events; i++) {
		const struct gpmu_ioc_event *spec = &set->specs[i];
		int err = gpmu_tier_allow(spec->config, &set->needs[i], &set->events[i].flags,
					  refusal);

		if (err) {
			refusal->event = i;
			return err;
		}
		set->needs[i].key |= (spec->flags & GPMU_EVENT_USER ? GPMU_KEY_USER : 0) |
				     (spec->flags & GPMU_EVENT_KERNEL ? GPMU_KEY_KERNEL : 0) |
				     (spec->trigger ? GPMU_KEY_ALERT : 0);
		set->flagged |= set->events[i].flags;
	}

	gpmu_plan_init(&plan, gpmu_tier_slots());
	add_groups(set, &plan, true);
	set->nr_pinned = set->nr_groups;
	add_groups(set, &plan, false);

	gpmu_plan_init(&plan, gpmu_tier_slots());
	refusal->event = gpmu_events_misfit(set, &plan);
	if (refusal->event >= 0)
		return gpmu_refuse(refusal, GPMU_REASON_TOO_BIG, -ENOSPC);

	choose_pace(set);
	return 0;
}
