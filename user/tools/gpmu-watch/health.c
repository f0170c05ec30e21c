// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "health.h"
#include "message.h"

struct health {
	const struct target *target;
	const struct gpmu_set *set;
	bool *blind; /* by event */
	bool *gone; /* by cgroup */
	uint32_t said; /* GPMU_ROW_* */
};

struct health *health_new(const struct target *target, const struct gpmu_set *set)
{
	struct health *health = xcalloc(1, sizeof(*health));

	health->target = target;
	health->set = set;
	health->blind = xcalloc(gpmu_events_count(gpmu_set_events(set)), sizeof(bool));
	health->gone = xcalloc(target->cgroups.nr + 1, sizeof(bool));
	return health;
}

void health_free(struct health *health)
{
	free(health->blind);
	free(health->gone);
	free(health);
}

static const char *cause(const struct health *health, const struct gpmu_value *value)
{
	const bool module = gpmu_set_backend(health->set) == GPMU_BACKEND_GPMU;
	struct gpmu_status *status = module ? gpmu_status_read() : NULL;
	const enum gpmu_state state = status ? status->state : GPMU_STATE_ACTIVE;

	gpmu_status_free(status);
	if (value->flags & GPMU_COUNT_DISTURBED)
		return "something else wrote or took its counter";
	if (state == GPMU_STATE_PAUSED)
		return "the counters are paused";
	if (state == GPMU_STATE_WAITING)
		return "pinned perf events hold the counters";
	return "the counters were paused or all in use";
}

static void check_event(struct health *health, size_t index, const struct gpmu_value *value)
{
	const struct gpmu_event *event = gpmu_events_get(gpmu_set_events(health->set), index);
	const char *name = event->label ? event->label : event->name;
	/* A metric's inputs may take turns; an event with a threshold must not. */
	const bool blind =
		value->flags & GPMU_COUNT_DISTURBED ||
		(event->trigger ? value->running_ns < value->enabled_ns : !value->running_ns);

	if (!value->enabled_ns || blind == health->blind[index])
		return;
	health->blind[index] = blind;
	if (blind)
		message("%s was not counted all the time, because %s; alerts may be missing; see `gpmu-ctl status`",
			name, cause(health, value));
	else
		message("%s is being counted again", name);
}

static void check_target(struct health *health, uint32_t flags)
{
	const uint32_t news = flags & ~health->said;

	if (news & GPMU_ROW_MISSED)
		message("a new task could not be followed, for lack of memory or at a limit; it raises no alert");
	if (news & GPMU_ROW_PRIVILEGED_EXEC)
		message("a task gained privilege and is no longer counted; run as root to follow it");
	/* Nobody misses an offline CPU that they did not name. */
	if (news & GPMU_ROW_OFFLINE && health->target->cpus)
		message("a CPU that -C names is offline; it is watched again when it returns");
	health->said = flags | (health->said & ~GPMU_ROW_OFFLINE);
}

static bool any_cgroup_left(struct health *health, const struct gpmu_snapshot *by_target)
{
	const struct gpmu_row *row;
	bool any = false;

	for (size_t i = 0; (row = gpmu_snapshot_row(by_target, i)); i++) {
		if (!(row->flags & GPMU_ROW_GONE)) {
			any = true;
		} else if (!health->gone[row->target]) {
			message("cgroup %s was removed, and is no longer watched",
				health->target->cgroups.items[row->target].name);
			health->gone[row->target] = true;
		}
	}
	return any;
}

bool health_check(struct health *health, const struct gpmu_snapshot *by_target,
		  const struct gpmu_snapshot *sum)
{
	for (size_t i = 0; i < gpmu_snapshot_nr_events(sum); i++)
		check_event(health, i, gpmu_snapshot_value(sum, 0, i));
	check_target(health, gpmu_snapshot_row(sum, 0)->flags);
	return health->target->kind != TARGET_CGROUPS || any_cgroup_left(health, by_target);
}
