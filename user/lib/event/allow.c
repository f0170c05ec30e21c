// SPDX-License-Identifier: LGPL-2.1-or-later
/* Whether a core event would count here, and what to try if it would not. */
#include "event/events.h"

/* event, umask, edge, inv and cmask; on Arm, the event number. */
static const uint64_t encoding_bits[] = {
	[GPMU_TABLE_X86] = 0xff84ffff,
	[GPMU_TABLE_ARM64] = 0xffff,
};

const struct gpmu_facts *gpmu_events_facts(struct gpmu_events *events)
{
	if (!events->has_facts)
		gpmu_machine_examine(events->machine, &events->facts);
	/* Look again next time if the problem may pass. A machine without a PMU never gains one. */
	events->has_facts = !events->facts.problem.kind ||
			    events->facts.info.source == GPMU_TIER_SOURCE_NO_PMU;
	return &events->facts;
}

enum gpmu_access gpmu_events_perf_access(struct gpmu_events *events)
{
	if (!events->has_perf_access)
		events->perf_access = events->machine->described ? GPMU_ACCESS_KERNEL :
								   gpmu_perf_access();
	events->has_perf_access = true;
	return events->perf_access;
}

int gpmu_fail_tier(const char *name, const char *instead, enum gpmu_tier needed,
		   enum gpmu_tier tier)
{
	return gpmu_fail(GPMU_ERROR_TIER, EOPNOTSUPP,
			 "%s needs the %s PMU type, and this instance has %s; %s%s%s%s", name,
			 gpmu_tier_title(needed), gpmu_tier_title(tier), instead ? "try " : "",
			 instead ? instead : "", instead ? ", or " : "",
			 gpmu_remedy(needed == GPMU_TIER_ENHANCED ? GPMU_REMEDY_TIER_ENHANCED :
								    GPMU_REMEDY_TIER_STANDARD));
}

static const char *nearest_allowed(const struct gpmu_table_platform *platform,
				   const struct gpmu_name *name, enum gpmu_tier tier)
{
	const struct gpmu_table_event *row = name->row;

	for (size_t i = 0; !row && i < platform->nr_events; i++)
		if (platform->events[i].config == name->entry.config)
			row = &platform->events[i];
	while (row && row->tier > tier)
		row = row->instead;
	return row ? row->name : NULL;
}

static int fail_uncounted(struct gpmu_events *events, const struct gpmu_name *name,
			  enum gpmu_tier tier)
{
	const struct gpmu_table_platform *platform = events->machine->platform;
	const struct gpmu_name *counterpart = gpmu_counterpart(events->machine, name->entry.name);
	const char *instead = counterpart ? nearest_allowed(platform, counterpart, tier) : NULL;
	const bool perf_may_count = !platform->cpu_mask && gpmu_events_perf_access(events);

	return gpmu_fail(GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
			 "no PMU type counts %s on %s; %s%s%s%s", name->entry.name, platform->title,
			 instead ? "try " : "", instead ?: "", instead ? ", or " : "",
			 gpmu_remedy(perf_may_count ? GPMU_REMEDY_USE_PERF : GPMU_REMEDY_LIST));
}

/* No table covers the event, so it is allowed if perf_event opens it. */
static int leave_to_kernel(const struct gpmu_name *name, struct gpmu_item *item)
{
	struct gpmu_part *part = item->parts;
	int err;

	if (name->generic) {
		part->type = name->generic->perf_type;
		part->config[0] = name->generic->perf_config;
	}
	item->unlisted = true;
	err = gpmu_perf_try(part->type, part->config[0], false);
	return err ? gpmu_fail_perf(-err, name->entry.name) : 0;
}

int gpmu_allow(struct gpmu_events *events, const struct gpmu_name *name, struct gpmu_item *item)
{
	const struct gpmu_table_platform *platform = events->machine->platform;
	const struct gpmu_catalog_entry *entry = &name->entry;
	const struct gpmu_facts *facts = gpmu_events_facts(events);
	const struct gpmu_machine_info *info = &facts->info;

	if (platform && (entry->config & ~encoding_bits[platform->arch]))
		return gpmu_fail(
			GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
			"%s sets bits that a guest's counters do not have; only %#llx may be set",
			entry->name, (unsigned long long)encoding_bits[platform->arch]);
	if (facts->problem.kind)
		return gpmu_error_restore(&facts->problem);
	if (!platform)
		return events->machine->described ? 0 : leave_to_kernel(name, item);

	if (entry->flags & GPMU_CATALOG_UNSUPPORTED) {
		/* A processor without a table of its own has more events than the few we know. */
		if (!platform->cpu_mask && !facts->module)
			return leave_to_kernel(name, item);
		return fail_uncounted(events, name, info->tier);
	}
	if (entry->tier > info->tier)
		return gpmu_fail_tier(entry->name, nearest_allowed(platform, name, info->tier),
				      entry->tier, info->tier);
	/* Under the tier= parameter the module may not have probed yet, and refuses the event itself. */
	if ((entry->flags & GPMU_CATALOG_PROBED) && !info->ref_cycles && info->tier_found)
		return gpmu_fail(GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
				 "%s does not count on this instance; try cycles", entry->name);
	return 0;
}
