// SPDX-License-Identifier: GPL-2.0-or-later
/* Overflows. A counter with a threshold is armed just below its top, and so wraps to reach it. */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "check.h"

#define THRESHOLD (LOOP_LENGTH / 2)
#define WRAPS 4
#define ROUNDS 4 /* crossings on each CPU */
/*
 * Each round ends half a threshold past its crossing. The module notices a crossing there at the
 * latest, or at one of its periodic looks. So only a prompt alert was raised by an interrupt.
 */
#define PROMPT (THRESHOLD / 100)
#define MIN_ALERT_RATE 100
#define NAPS 16 /* in the workload that sleeps; it crosses about at every fourth */
#define NAP_LENGTH (THRESHOLD * 7 / 25)
#define RARE_NAPS 64

static useconds_t gap_us;
static uint64_t lead_in; /* from the count so far to half-way between two crossings */

/* Keeps crossings further apart than the module's rate limit, which would merge them. */
static bool prepare(struct checker *checker)
{
	struct gpmu_status *status;
	uint32_t rate;

	if (!checker->module)
		return report(checker, RESULT_SKIP,
			      "thresholds need the module; see `gpmu-ctl status`");
	status = gpmu_status_read();
	if (!status)
		return report_error(checker);
	rate = status->alert_rate;
	gpmu_status_free(status);
	if (rate < MIN_ALERT_RATE)
		return report(checker, RESULT_SKIP, "the module's alert_rate is below %d",
			      MIN_ALERT_RATE);
	gap_us = 1500000 / rate;
	return true;
}

static void cross_often(void)
{
	for (int i = 0; i < WRAPS; i++) {
		spin(THRESHOLD);
		usleep(gap_us);
	}
}

/* Runs @work under a threshold on @event. Stores that counter's count, and then its twin's. */
static bool count_twins(struct checker *checker, const char *event, uint64_t threshold,
			void (*work)(void), uint64_t counts[2])
{
	struct gpmu_set *set;
	bool counted;

	if (!prepare(checker))
		return false;
	set = open_set(checker, event, 2, 1, threshold, 0);
	counted = set ? count(checker, set, work, counts) : report_error(checker);
	gpmu_set_free(set);
	return counted;
}

/* The twin alone is no witness: on Arm, arming one counter can stop them all. */
static void expect_instructions(struct checker *checker, void (*work)(void), uint64_t length)
{
	uint64_t counts[2] = { 0 };

	if (count_twins(checker, "instructions", THRESHOLD, work, counts))
		report(checker,
		       is_near(counts[0], length) && is_near(counts[1], length) ? RESULT_PASS :
										  RESULT_FAIL,
		       "of %" PRIu64 " instructions, a counter with a threshold saw %" PRIu64
		       ", and its twin %" PRIu64,
		       length, counts[0], counts[1]);
}

void check_wrap(struct checker *checker)
{
	expect_instructions(checker, cross_often, WRAPS * THRESHOLD);
}

static void work_and_nap(void)
{
	for (int i = 0; i < NAPS; i++) {
		spin(NAP_LENGTH);
		usleep(gap_us);
	}
}

/* Each wake-up arms the counter again part of the way to a crossing, which can delay KVM's overflow. */
void check_sleep(struct checker *checker)
{
	expect_instructions(checker, work_and_nap, NAPS * NAP_LENGTH);
}

/* Most of these time slices have one mispredicted branch or none. The last is sure to have some. */
static void mispredict_rarely(void)
{
	for (int i = 0; i < RARE_NAPS; i++) {
		spin(2 + 2 * (i % 8));
		usleep(gap_us);
	}
	exercise();
}

/* KVM raises no overflow for a single event, so a threshold of 1 wraps the counter in silence. */
void check_rare(struct checker *checker)
{
	uint64_t counts[2] = { 0 };

	/* No processor promises that two counters of a speculative event agree exactly. */
	if (count_twins(checker, "branch-misses", 1, mispredict_rarely, counts))
		report(checker,
		       counts[1] && percent_off(counts[0], counts[1]) <= 10 ? RESULT_PASS :
									      RESULT_FAIL,
		       "a counter with a threshold of 1 saw %" PRIu64
		       " branch misses, and its twin %" PRIu64,
		       counts[0], counts[1]);
}

struct interrupts {
	uint64_t crossings, announced; /* by the count, and in alerts */
	uint64_t prompt, worst_skid;
	uint64_t fewest; /* prompt ones on any CPU */
	int worst_cpu;
};

static bool take_alerts(struct gpmu_set *set, struct interrupts *seen)
{
	const struct gpmu_alert *alert;
	int more;

	if (gpmu_set_flush(set, NULL, NULL))
		return false;
	while ((more = gpmu_alerts_next(gpmu_set_alerts(set), &alert)) > 0) {
		const uint64_t skid = alert->count % THRESHOLD;

		if (alert->type != GPMU_ALERT_CROSSING)
			continue;
		seen->announced += alert->crossings;
		if (alert->crossings != 1 || !(alert->flags & GPMU_ALERT_HAS_IP) || skid > PROMPT)
			continue;
		seen->prompt++;
		seen->worst_skid = skid > seen->worst_skid ? skid : seen->worst_skid;
	}
	return !more;
}

static void cross_in_rounds(void)
{
	spin(lead_in + 2);
	for (int i = 0; i < ROUNDS; i++) {
		usleep(gap_us);
		spin(THRESHOLD);
	}
}

static bool interrupt_everywhere(struct checker *checker, struct gpmu_set *set,
				 struct interrupts *seen)
{
	uint64_t total = 0;

	seen->fewest = UINT64_MAX;
	for (size_t i = 0; i < checker->nr_cpus; i++) {
		const uint64_t before = seen->prompt;
		uint64_t value;

		lead_in = (THRESHOLD + THRESHOLD / 2 - total % THRESHOLD) % THRESHOLD;
		if (!run_on(checker, checker->cpus[i]) ||
		    !count(checker, set, cross_in_rounds, &value))
			return false;
		if (!take_alerts(set, seen))
			return report_error(checker);
		total += value;
		if (seen->prompt - before < seen->fewest) {
			seen->fewest = seen->prompt - before;
			seen->worst_cpu = checker->cpus[i];
		}
	}
	seen->crossings = total / THRESHOLD;
	return true;
}

/* One run serves two checks. */
static const struct interrupts *observe(struct checker *checker)
{
	static struct interrupts seen;
	static bool done;
	struct gpmu_set *set;

	if (done)
		return &seen;
	if (!prepare(checker))
		return NULL;
	seen = (struct interrupts){ 0 };
	set = open_set(checker, "instructions", 1, 1, THRESHOLD, 0);
	done = set ? interrupt_everywhere(checker, set, &seen) : report_error(checker);
	gpmu_set_free(set);
	return done ? &seen : NULL;
}

void check_interrupt(struct checker *checker)
{
	const struct interrupts *seen = observe(checker);

	if (seen && !seen->fewest)
		report(checker, RESULT_FAIL,
		       "no overflow interrupted CPU %d in time, so alerts come late or never",
		       seen->worst_cpu);
	else if (seen)
		report(checker, RESULT_PASS,
		       "overflows interrupt each CPU, at most %" PRIu64 " instructions late",
		       seen->worst_skid);
}

/* The host may delay a few interrupts, but every CPU needs a second one. */
void check_rearm(struct checker *checker)
{
	const struct interrupts *seen = observe(checker);

	if (seen)
		report(checker,
		       seen->fewest >= 2 && seen->announced == seen->crossings ? RESULT_PASS :
										 RESULT_FAIL,
		       "of %" PRIu64 " crossings, %" PRIu64 " were announced and %" PRIu64
		       " interrupted in time",
		       seen->crossings, seen->announced, seen->prompt);
}
