// SPDX-License-Identifier: GPL-2.0-only
/* A set's events: checking them, grouping them, and finding out whether they fit the counters. */
#include "access.h"
#include "event.h"
#include "refusal.h"
#include "tier.h"

#define EVENT_MODES (GPMU_EVENT_USER | GPMU_EVENT_KERNEL)
#define EVENT_FLAGS (EVENT_MODES | GPMU_EVENT_MEMBER | GPMU_EVENT_PINNED | GPMU_EVENT_WEAK)

static bool event_trigger_valid(const struct gpmu_ioc_event *spec)
{
	if (spec->trigger > GPMU_TRIGGER_ABOVE || !spec->trigger != !spec->threshold ||
	    spec->threshold > GPMU_MAX_THRESHOLD)
		return false;
	if (spec->trigger != GPMU_TRIGGER_ABOVE)
		return !spec->window_ns && !spec->clear_below;
	return spec->window_ns >= GPMU_MIN_WINDOW_NS && spec->window_ns <= GPMU_MAX_WINDOW_NS &&
	       spec->clear_below <= spec->threshold;
}

static int event_check_spec(const struct gpmu_ioc_event *spec, bool first,
			    struct gpmu_ioc_refusal *refusal)
{
	if (spec->flags & ~EVENT_FLAGS || !(spec->flags & EVENT_MODES) ||
	    (first && spec->flags & GPMU_EVENT_MEMBER) || !event_trigger_valid(spec) ||
	    !memchr(spec->name, 0, sizeof(spec->name)) ||
	    memchr_inv(spec->reserved, 0, sizeof(spec->reserved)))
		return gpmu_refuse(refusal, GPMU_REASON_EVENT, -EINVAL);
	if (spec->config & ~(u64)gpmu_pmu.config_mask)
		return gpmu_refuse(refusal, GPMU_REASON_ENCODING, -EINVAL);
	if (spec->flags & GPMU_EVENT_KERNEL && !gpmu_privileged())
		return gpmu_refuse(refusal, GPMU_REASON_PRIVILEGE, -EACCES);
	return 0;
}

/* Check all that does not depend on the tier. */
int gpmu_events_check(struct gpmu_events *events, struct gpmu_ioc_refusal *refusal)
{
	for (u32 i = 0; i < events->nr; i++) {
		struct gpmu_ioc_event *spec = &events->specs[i];
		int err = event_check_spec(spec, !i, refusal);

		if (err) {
			refusal->event = i;
			return err;
		}
		if (spec->trigger == GPMU_TRIGGER_ABOVE && !spec->clear_below)
			spec->clear_below = spec->threshold;
		events->nr_thresholds += !!spec->trigger;
	}
	return 0;
}

/* Whether @group fits into @plan. Only a pinned group stays in it. */
static bool event_group_fits(const struct gpmu_events *events, struct gpmu_plan *plan,
			     struct gpmu_group group, bool pinned)
{
	u32 before = plan->nr;
	bool fits = gpmu_plan_add(plan, &events->needs[group.first], group.nr, NULL);

	if (!pinned)
		gpmu_plan_truncate(plan, before);
	return fits;
}

/* Add as many of the pinned groups to @plan as fit. Returns whether all did. */
bool gpmu_events_plan_pinned(const struct gpmu_events *events, struct gpmu_plan *plan)
{
	bool all = true;

	for (u32 i = 0; i < events->nr_pinned; i++)
		all &= event_group_fits(events, plan, events->groups[i], true);
	return all;
}

/*
 * Returns the first event of a group, from @first_group on, that would never run beside what @plan
 * holds; or -1. The pinned groups among them are added to @plan.
 */
int gpmu_events_misfit(const struct gpmu_events *events, struct gpmu_plan *plan, u32 first_group)
{
	for (u32 i = first_group; i < events->nr_groups; i++) {
		if (!event_group_fits(events, plan, events->groups[i], i < events->nr_pinned))
			return events->groups[i].first;
	}
	return -1;
}

/* The group that starts at event @first, with the flags of all its members. */
static struct gpmu_group event_group_at(const struct gpmu_events *events, u32 first, u32 *flags)
{
	const struct gpmu_ioc_event *specs = events->specs;
	u32 end = first;

	*flags = 0;
	do {
		*flags |= specs[end].flags | (specs[end].trigger ? GPMU_EVENT_PINNED : 0);
	} while (++end < events->nr && specs[end].flags & GPMU_EVENT_MEMBER);
	return (struct gpmu_group){ first, end - first };
}

/* Append the groups that are @pinned, or those that are not. A weak one that misfits is split up. */
static void event_add_groups(struct gpmu_events *events, struct gpmu_plan *plan, bool pinned)
{
	struct gpmu_group group;
	u32 flags;

	for (u32 first = 0; first < events->nr; first += group.nr) {
		group = event_group_at(events, first, &flags);
		if (!(flags & GPMU_EVENT_PINNED) == pinned)
			continue;
		if (event_group_fits(events, plan, group, pinned) || !(flags & GPMU_EVENT_WEAK)) {
			events->groups[events->nr_groups++] = group;
			continue;
		}
		for (u32 i = first; i < first + group.nr; i++)
			events->groups[events->nr_groups++] = (struct gpmu_group){ i, 1 };
	}
}

/* Events that take turns are scaled by cycles, if the fixed counter for those can be spared. */
static void event_choose_pace(struct gpmu_events *events)
{
	struct gpmu_need pace = {
		.key = gpmu_pmu.fixed_config[GPMU_FIXED_CYCLES],
		.slots = GPMU_FIXED_SLOT(GPMU_FIXED_CYCLES) | GPMU_GENERAL_SLOTS,
	};
	struct gpmu_plan plan;

	gpmu_plan_init(&plan, gpmu_tier_slots());
	if (!(plan.usable & GPMU_FIXED_SLOT(GPMU_FIXED_CYCLES)))
		return;
	for (u32 i = 0; i < events->nr; i++)
		pace.key |= events->needs[i].key & (GPMU_KEY_USER | GPMU_KEY_KERNEL);
	if (gpmu_plan_add(&plan, &pace, 1, NULL) && gpmu_events_misfit(events, &plan, 0) < 0)
		events->pace = pace;
}

/* Once the tier is known: turn the specifications into needs and groups. */
int gpmu_events_prepare(struct gpmu_events *events, struct gpmu_ioc_refusal *refusal)
{
	struct gpmu_plan plan;

	for (u32 i = 0; i < events->nr; i++) {
		const struct gpmu_ioc_event *spec = &events->specs[i];
		struct gpmu_need *need = &events->needs[i];
		int err = gpmu_tier_allow(spec->config, need, &events->doubts[i].flags, refusal);

		if (err) {
			refusal->event = i;
			return err;
		}
		need->key |= (spec->flags & GPMU_EVENT_USER ? GPMU_KEY_USER : 0) |
			     (spec->flags & GPMU_EVENT_KERNEL ? GPMU_KEY_KERNEL : 0) |
			     (spec->trigger ? GPMU_KEY_ALERT : 0);
		events->any_kernel |= !!(spec->flags & GPMU_EVENT_KERNEL);
		events->any_user_only |= !(spec->flags & GPMU_EVENT_KERNEL);
		events->doubted |= !!events->doubts[i].flags;
	}

	gpmu_plan_init(&plan, gpmu_tier_slots());
	event_add_groups(events, &plan, true);
	events->nr_pinned = events->nr_groups;
	event_add_groups(events, &plan, false);

	gpmu_plan_init(&plan, gpmu_tier_slots());
	refusal->event = gpmu_events_misfit(events, &plan, 0);
	if (refusal->event >= 0)
		return gpmu_refuse(refusal, GPMU_REASON_TOO_BIG, -ENOSPC);

	gpmu_plan_init(&plan, gpmu_tier_slots());
	events->oversized = !gpmu_plan_add(&plan, events->needs, events->nr, NULL);
	event_choose_pace(events);
	return 0;
}

/* Before the set's first target: split the weak groups that take turns and do not fit @plan. */
void gpmu_events_regroup(struct gpmu_events *events, struct gpmu_plan *plan)
{
	events->nr_groups = events->nr_pinned;
	event_add_groups(events, plan, false);
	event_choose_pace(events);
}

/* Doubt the events with this @key, or all if it is 0. Returns whether there was one. */
bool gpmu_events_disturb(struct gpmu_events *events, u64 key)
{
	bool any = false;

	for (u32 i = 0; i < events->nr; i++) {
		if (key && events->needs[i].key != key)
			continue;
		atomic_inc(&events->doubts[i].disturbances);
		WRITE_ONCE(events->doubted, true);
		any = true;
	}
	return any;
}
