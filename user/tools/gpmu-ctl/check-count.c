// SPDX-License-Identifier: GPL-2.0-or-later
/* Does each counter count right, on each CPU? */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "check.h"

#define MAX_COUNTERS 32

static const struct known_event instructions = { "instructions", LOOP_LENGTH };

struct shown {
	int general, fixed; /* 0 if the processor does not say */
};

static struct shown counters_shown(void)
{
	struct shown shown = { 0, 0 };
#ifdef __x86_64__
	unsigned int eax, ebx, ecx, edx;

	if (__get_cpuid_count(0xa, 0, &eax, &ebx, &ecx, &edx))
		shown = (struct shown){ (int)(eax >> 8 & 0xff), (int)(edx & 0x1f) };
#endif
	return shown;
}

/* Runs the loop on each CPU. Stores how far off the worst count was, in percent. */
static bool loop_everywhere(struct checker *checker, struct gpmu_set *set,
			    const struct known_event *known, size_t nr, double *worst)
{
	for (size_t i = 0; i < checker->nr_cpus; i++) {
		const int cpu = checker->cpus[i];
		uint64_t counts[MAX_COUNTERS];

		if (!run_on(checker, cpu) || !count(checker, set, known_loop, counts))
			return false;
		for (size_t n = 0; n < nr; n++) {
			if (!is_near(counts[n], known->in_loop))
				return report(checker, RESULT_FAIL,
					      "on CPU %d, counter %zu of %zu saw %" PRIu64
					      " of %" PRIu64 " %s",
					      cpu, n + 1, nr, counts[n], known->in_loop,
					      known->event);
			*worst = fmax(*worst, percent_off(counts[n], known->in_loop));
		}
	}
	return true;
}

void check_instructions(struct checker *checker)
{
	struct gpmu_set *set = open_set(checker, "instructions", 1, 0, 0, 0);
	double worst = 0;

	if (!set)
		report_error(checker);
	else if (loop_everywhere(checker, set, &instructions, 1, &worst))
		report(checker, RESULT_PASS,
		       "a loop of %" PRIu64 " counts within %.3f%% on each CPU", LOOP_LENGTH,
		       worst);
	gpmu_set_free(set);
}

/* Whether perf_event, which takes any number of pinned events, really runs them all. */
static bool all_run(const struct checker *checker, struct gpmu_set *set)
{
	struct checker trial = *checker;
	uint64_t counts[MAX_COUNTERS];

	trial.detail = NULL;
	count(&trial, set, known_loop, counts);
	free(trial.detail);
	return !trial.detail || trial.result != RESULT_SKIP;
}

/*
 * On x86 that is branches. A host can count one event of instructions on a fixed counter of its
 * own, and so hide that it is a general counter short. Arm's lowest tier has no exact branches.
 */
const struct known_event *filler(const struct checker *checker)
{
	static const struct known_event branches = { "branches", LOOP_LENGTH / 2 };

	return strcmp(checker->info->arch, "x86") != 0 ? &instructions : &branches;
}

struct gpmu_set *fill_counters(struct checker *checker, size_t *nr, uint32_t flags)
{
	const struct gpmu_machine_info *info = checker->info;

	*nr = info->general ? __builtin_popcount(info->general) : MAX_COUNTERS;
	for (; *nr; --*nr) {
		struct gpmu_set *set = open_set(checker, filler(checker)->event, *nr,
						checker->module ? *nr : 0, NEVER, flags);

		if (set && (*nr == 1 || all_run(checker, set)))
			return set;
		gpmu_set_free(set);
	}
	report_error(checker);
	return NULL;
}

void check_counters(struct checker *checker)
{
	const int general = __builtin_popcount(checker->info->general);
	const int shown = counters_shown().general;
	double worst = 0;
	size_t nr;
	struct gpmu_set *set = fill_counters(checker, &nr, 0);

	if (set && loop_everywhere(checker, set, filler(checker), nr, &worst)) {
		if ((int)nr < general)
			report(checker, RESULT_SKIP,
			       "%zu count right, but others hold the rest of %d; see `gpmu-ctl status`",
			       nr, general);
		else if (general && general < shown)
			report(checker, RESULT_WARN,
			       "only %d of the %d general counters move at once; those count right, and gpmu uses no other",
			       general, shown);
		else
			report(checker, RESULT_PASS, "%zu at once count within %.3f%% on each CPU",
			       nr, worst);
	}
	gpmu_set_free(set);
}

static void tick_everywhere(struct checker *checker, const char *event)
{
	struct gpmu_set *set = open_set(checker, event, 1, 0, 0, 0);

	if (!set)
		report_error(checker);
	for (size_t i = 0; i < checker->nr_cpus && !checker->detail; i++) {
		const int cpu = checker->cpus[i];
		uint64_t value;

		/* No core retires 32 instructions in a tick of any of its clocks. */
		if (run_on(checker, cpu) && count(checker, set, known_loop, &value) &&
		    value < LOOP_LENGTH / 32)
			report(checker, RESULT_FAIL,
			       "on CPU %d, %s counted %" PRIu64 " in a loop of %" PRIu64
			       " instructions",
			       cpu, event, value, LOOP_LENGTH);
	}
	gpmu_set_free(set);
}

void check_fixed(struct checker *checker)
{
	const int shown = counters_shown().fixed;
	char *counting = NULL, *silent = NULL;

	/* The counter of slots is always left to perf. */
	for (enum gpmu_fixed i = 0; i < GPMU_FIXED_SLOTS && !checker->detail; i++) {
		const bool usable = checker->info->fixed & 1U << i &&
				    !gpmu_events_check(checker->machine, fixed_name(i));

		if (!usable && (int)i < shown)
			list_append(&silent, ", ", "%s", fixed_name(i));
		/* Without their own counter, cycles still have to count on another. */
		if (!usable && i != GPMU_FIXED_CYCLES)
			continue;
		tick_everywhere(checker, fixed_name(i));
		list_append(&counting, ", ", "%s", fixed_name(i));
	}
	report(checker, RESULT_PASS, "counting: %s%s%s", counting,
	       silent ? "; filtered, and not used: " : "", silent ? silent : "");
	free(counting);
	free(silent);
}
