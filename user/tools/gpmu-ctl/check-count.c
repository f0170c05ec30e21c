// SPDX-License-Identifier: GPL-2.0-or-later
/* Do the counters count right, do they agree with perf, and what does an access cost? */
#include <inttypes.h>
#include <linux/perf_event.h>
#include <math.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "check.h"
#include "number.h"

#define MAX_COUNTERS 32
#define READS 200
/* An access takes tens of cycles, and one that exits to the hypervisor some 3,000. */
#define TRAP_NS 300
#define RESCHEDULES 20
#define WRAP_LENGTH (UINT64_C(9) << 29) /* a little over 2^32 */
#define WRAP_SECONDS 3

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
static bool loop_everywhere(struct checker *checker, struct gpmu_set *set, size_t nr, double *worst)
{
	for (size_t i = 0; i < checker->nr_cpus; i++) {
		const int cpu = checker->cpus[i];
		uint64_t counts[MAX_COUNTERS];

		if (!run_on(checker, cpu) || !count(checker, set, known_loop, counts))
			return false;
		for (size_t n = 0; n < nr; n++) {
			if (!is_near(counts[n], LOOP_LENGTH))
				return report(checker, RESULT_FAIL,
					      "on CPU %d, counter %zu of %zu saw %" PRIu64
					      " of %" PRIu64 " instructions",
					      cpu, n + 1, nr, counts[n], LOOP_LENGTH);
			*worst = fmax(*worst, percent_off(counts[n], LOOP_LENGTH));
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
	else if (loop_everywhere(checker, set, 1, &worst))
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

/* As many copies of "instructions" as can have a counter each, at once. Reports if none can. */
static struct gpmu_set *fill_counters(struct checker *checker, size_t *nr, uint32_t flags)
{
	const struct gpmu_machine_info *info = checker->info;

	*nr = info->general ? __builtin_popcount(info->general) + 1 : MAX_COUNTERS;
	for (*nr = *nr < MAX_COUNTERS ? *nr : MAX_COUNTERS; *nr; --*nr) {
		struct gpmu_set *set = open_set(checker, "instructions", *nr,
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

	if (set && loop_everywhere(checker, set, nr, &worst)) {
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

static void tick_everywhere(struct checker *checker, const char *event, const char *name)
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
			       cpu, name, value, LOOP_LENGTH);
	}
	gpmu_set_free(set);
}

void check_fixed(struct checker *checker)
{
	static const char *const events[] = { "instructions", "cycles", "ref-cycles", "r400" };
	const int shown = counters_shown().fixed;
	char *counting = NULL, *silent = NULL;

	for (enum gpmu_fixed i = 0; i < ARRAY_SIZE(events) && !checker->detail; i++) {
		const bool usable = checker->info->fixed & 1U << i &&
				    !gpmu_events_check(checker->machine, events[i]);

		if (!usable && (int)i < shown)
			list_add(&silent, "%s", fixed_name(i));
		/* Without their own counter, cycles still have to count on another. */
		if (!usable && i != GPMU_FIXED_CYCLES)
			continue;
		tick_everywhere(checker, events[i], fixed_name(i));
		list_add(&counting, "%s", fixed_name(i));
	}
	report(checker, RESULT_PASS, "counting: %s%s%s", counting,
	       silent ? "; filtered, and not used: " : "", silent ? silent : "");
	free(counting);
	free(silent);
}

static void mixed_work(void)
{
	exercise();
	known_loop();
}

void check_perf(struct checker *checker)
{
	uint64_t ours, theirs;
	int error;

	/* On some processors a page fault counts as an instruction, so take them first. */
	exercise();
	if (!count_one(checker, "instructions", mixed_work, &ours))
		return;
	error = perf_count(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, mixed_work, &theirs);
	if (error)
		report(checker, RESULT_SKIP, "%s", perf_trouble(error));
	else
		report(checker, theirs && is_near(ours, theirs) ? RESULT_PASS : RESULT_FAIL,
		       "gpmu counts %" PRIu64 " instructions, and perf_event %" PRIu64, ours,
		       theirs);
}

static int neighbour;

/* Each time, the kernel's driver stops the PMU and rewrites counters from its own books. */
static void loop_beside_perf(void)
{
	for (int i = 0; i < RESCHEDULES; i++) {
		ioctl(neighbour, i % 2 ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
		spin(LOOP_LENGTH / RESCHEDULES);
	}
}

static bool has_leases(struct checker *checker)
{
	return checker->module || report(checker, RESULT_SKIP, "only the module leases counters");
}

void check_lease(struct checker *checker)
{
	uint64_t value;

	if (!has_leases(checker))
		return;
	neighbour = perf_open(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
	if (neighbour < 0) {
		report(checker, RESULT_SKIP, "%s", perf_trouble(neighbour));
		return;
	}
	if (count_one(checker, "instructions", loop_beside_perf, &value))
		report(checker, is_near(value, LOOP_LENGTH) ? RESULT_PASS : RESULT_FAIL,
		       "%" PRIu64 " of %" PRIu64 " instructions while perf came and went %d times",
		       value, LOOP_LENGTH, RESCHEDULES / 2);
	close(neighbour);
}

static void long_loop(void)
{
	spin(WRAP_LENGTH);
}

void check_lease_wrap(struct checker *checker)
{
	uint64_t value, start = now_ns();
	double seconds;

	if (!has_leases(checker))
		return;
	known_loop();
	seconds = (double)(now_ns() - start) / NSEC_PER_SEC * WRAP_LENGTH / LOOP_LENGTH;
	if (seconds > WRAP_SECONDS && !checker->asked)
		report(checker, RESULT_SKIP,
		       "it would take %.0f seconds; run `gpmu-ctl check lease-wrap`", seconds);
	else if (count_one(checker, "instructions", long_loop, &value))
		report(checker, is_near(value, WRAP_LENGTH) ? RESULT_PASS : RESULT_FAIL,
		       "%" PRIu64 " of %" PRIu64 " instructions on a 32-bit counter", value,
		       WRAP_LENGTH);
}

/* The least time that a read of the set takes, or 0 after a report. Frees the set. */
static uint64_t time_read(struct checker *checker, struct gpmu_set *set)
{
	uint64_t least = set && !gpmu_set_start(set) ? UINT64_MAX : 0;

	for (int i = 0; least && i < READS; i++) {
		const uint64_t start = now_ns();
		struct gpmu_snapshot *snapshot = gpmu_set_read(set);
		const uint64_t taken = snapshot ? now_ns() - start : 0;

		gpmu_snapshot_free(snapshot);
		least = taken < least ? taken : least;
	}
	if (!least)
		report_error(checker);
	gpmu_set_free(set);
	return least;
}

/*
 * Two sets that differ only in their accesses. The module shares one counter among equal events.
 * perf_event takes a system call for each event, and a software one has the same without an access.
 */
void check_access(struct checker *checker)
{
	const size_t nr_shared = checker->module ? 1 : 0;
	size_t nr;
	const uint64_t many = time_read(checker, fill_counters(checker, &nr, GPMU_SET_NO_VERIFY));
	uint64_t few, each;

	if (many && nr < 2)
		report(checker, RESULT_SKIP, "it takes two free counters; see `gpmu-ctl status`");
	if (!many || nr < 2)
		return;
	few = time_read(checker, open_set(checker, checker->module ? "instructions" : "page-faults",
					  nr, 0, 0, GPMU_SET_NO_VERIFY));
	each = many > few ? (many - few) / (nr - nr_shared) : 0;
	report(checker, RESULT_PASS,
	       "each counter adds %" PRIu64 " ns to a read of %" PRIu64 " ns, so it is %s", each,
	       few, each >= TRAP_NS ? "trapped" : "passed through");
}
