/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_HEALTH_H
#define GPMU_HEALTH_H

#include <linux/timer.h>

#include "assign.h"

struct gpmu_cpu;

/**
 * struct gpmu_health - what is known of whether a CPU's counters count; belongs to its sections
 * @total: by slot, its total at the last look
 * @moved_at: by slot, the time that its code had run at the last look that found it had moved
 * @tried_at: the time of the last trial
 * @untried: slots that were programmed, and have had no trial since
 * @mixed: a slot has had several events since the last trial of all that were untried
 * @stalled: slots that stood still while their code ran, and have had a trial for that
 * @lively: slots, other than witnesses, that have moved, and had no trial for standing still since
 * @frozen: witnesses that were found frozen, and have neither moved nor had a trial since
 * @waiting: witnesses and lively slots whose trial is due, and waits until they are seen to move
 * @summoned: the witnesses and lively slots that the next tick is to look at again
 * @excused: those of them that are lively, and that it need not see move
 * @summons: the follow-ups for which the trial has waited
 * @dead: slots that failed their last trial, and that schedule.c leaves out
 * @timer: looks at the counters. section.c gives it its function.
 */
struct gpmu_health {
	u64 total[GPMU_SLOTS];
	u64 moved_at[GPMU_SLOTS];
	u64 tried_at;
	u32 untried;
	bool mixed;
	u32 stalled;
	u32 lively;
	u32 frozen;
	u32 waiting;
	u32 summoned;
	u32 excused;
	u32 summons;
	u32 dead;
	struct timer_list timer;
};

/* In a section: */
void gpmu_health_grant(struct gpmu_cpu *cpu, u32 slots);
void gpmu_health_look(struct gpmu_cpu *cpu);
void gpmu_health_follow_up(struct gpmu_cpu *cpu);
void gpmu_health_check(struct gpmu_cpu *cpu, bool last, bool user_only);
bool gpmu_health_witness_still(struct gpmu_cpu *cpu);
void gpmu_health_dismiss(struct gpmu_cpu *cpu, u32 slots);

#endif /* GPMU_HEALTH_H */
