// SPDX-License-Identifier: GPL-2.0-or-later
/* gpmu-bench: the rows, their targets, and the table. */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

#ifdef __x86_64__
#define IS_X86 true
/* The first two land on fixed counters. The last four need the STANDARD tier. */
const uint64_t event_codes[MAX_EVENTS] = { 0xc0, 0x3c, 0xc4, 0xc5, 0x1ae, 0x3f24, 0x2c2, 0x11c4 };
#else
#define IS_X86 false
const uint64_t event_codes[MAX_EVENTS] = { 0x08, 0x11, 0x03, 0x04, 0x21, 0x22, 0x17, 0x1b };
#endif

#define BY_ARCH(x86, arm) (IS_X86 ? (x86) : (arm))
#define ROW_SECONDS 300
#define FLAT 1.05 /* a cost within this factor of another has not grown */
#define LINEAR 12.5 /* ten times the size may cost this many times as much */

enum row_flag {
	GPMU_ONLY = 1 << 0,
	X86_ONLY = 1 << 1,
	NO_WRITE = 1 << 2, /* a target on x86 */
	NO_ACCESS = 1 << 3, /* a target everywhere */
	NOTHING = 1 << 4, /* the target is zero */
	AS_ABOVE = 1 << 5, /* the target is the cost of the row before */
	ONE_IPI = 1 << 6, /* the target is one IPI for each CPU */
	BEST_RATE = 1 << 7, /* halve the argument for as long as the result is not 0 */
	PLAIN = 1 << 8, /* the figure is what the title says, on real machines too */
	AS_PERF = 1 << 9, /* the target is no more accesses than perf's */
	TENFOLD = 1 << 10, /* of the row before, in size; the target is linear growth */
	NO_HOST_WORK = 1 << 11, /* the target is no reprogramming */
};

static const struct row {
	const char *name, *title;
	operation *op;
	int arg;
	unsigned int flags;
	int accesses; /* target on x86; 0 for none */
	double ratio; /* target; 0 for none */
} rows[] = {
	{ "switch", "Switch out and in, 4 events", op_switch, 4, NO_WRITE, 8, BY_ARCH(0.08, 0.15) },
	{ "switch", "Switch out and in, 1 event", op_switch, 1, NO_WRITE, 2, BY_ARCH(0.12, 0.25) },
	{ "switch", "  4 events, while perf counts the CPU", op_beside_perf, 4, NO_WRITE, 8, 0 },
	{ "sleep", "Sleep and wake, 4 events", op_sleep, 4, NO_ACCESS, 0, 0 },
	{ "threads", "Switch between two threads of one set", op_threads, 4, NO_ACCESS, 0, 0 },
	{ "uncounted", "Switch out and in, not counted", op_uncounted, 4, NO_ACCESS, 0,
	  BY_ARCH(0.75, 0) },
	{ "uncounted", "A sleep, after kernel-mode counting", op_uncounted_sleep, 0, NO_ACCESS, 0,
	  0 },
	{ "uncounted", "  60 ms later", op_uncounted_sleep, 60, NO_ACCESS | NO_HOST_WORK, 0, 0 },
	{ "read", "Read 4 events by system call", op_read, 4, 0, 4, BY_ARCH(0.45, 0.60) },
	{ "read", "  as the tools do, with gpmu's check", op_read_as_tool, 4, 0, 0, 0 },
	{ "read", "  as the exporter does, with a trial", op_read_rarely, 4, 0, 0, 0 },
	{ "page", "Read 4 events through the page", op_page, 4, X86_ONLY, 4, 0.50 },
	{ "start", "Start and stop, 4 events", op_start_stop, 4, NO_WRITE, 8, BY_ARCH(0.25, 0.45) },
	{ "cpus", "Read 8 events on 16 CPUs", op_cpus, 1, ONE_IPI, 0, BY_ARCH(0.15, 0.25) },
	{ "cpus", "  in groups", op_cpus, BY_ARCH(8, 4), ONE_IPI, 0, 0 },
	{ "overflow", "Overflow, on the measured CPU", op_overflow, 0, AS_PERF, 0, 1 },
	{ "process", "gpmu-read against perf stat", op_process, true, 0, 0, 0.25 },
	{ "process", "  back to back", op_process, false, 0, 0, 0 },
	{ "latency", "One overflow and its listener", op_latency, 0, 0, 0, 0 },
	{ "rate", "Alerts a second, none lost", op_rate, 512 * 1024, BEST_RATE | PLAIN, 0, 0 },
	{ "sets", "Switch, 10 sets on a thread each", op_sets, 10, 0, 0, 0 },
	{ "sets", "  1,000", op_sets, 1000, AS_ABOVE, 0, 0 },
	{ "shared", "Switch, 10 sets on this thread", op_sets_on_one, 10, GPMU_ONLY, 0, 0 },
	{ "shared", "  1,000", op_sets_on_one, 1000, GPMU_ONLY | AS_ABOVE, 0, 0 },
	{ "tasks", "Switch, 10 tasks followed", op_tasks, 10, 0, 0, 0 },
	{ "tasks", "  1,000", op_tasks, 1000, AS_ABOVE, 0, 0 },
	{ "cgroups", "Switch, 10 cgroups counted", op_cgroups, 10, 0, 0, 0 },
	{ "cgroups", "  100", op_cgroups, 100, AS_ABOVE, 0, 0 },
	{ "close", "Close 100 sets on one thread", op_close_on_thread, 100, GPMU_ONLY, 0, 0 },
	{ "close", "  1,000", op_close_on_thread, 1000, GPMU_ONLY | TENFOLD, 0, 0 },
	{ "close", "Close 100 sets on one CPU", op_close_on_cpu, 100, GPMU_ONLY, 0, 0 },
	{ "close", "  1,000", op_close_on_cpu, 1000, GPMU_ONLY | TENFOLD, 0, 0 },
	{ "unused", "Module calls on unused CPUs in 1 s", op_unused, 0, GPMU_ONLY | NOTHING | PLAIN,
	  0, 0 },
	{ "idle", "Switch out and in, loaded and idle", op_idle, 0, GPMU_ONLY | NOTHING, 0, 0 },
};

enum {
	GPMU,
	PERF,
	NR_SIDES
};

static struct result {
	enum {
		NOT_RUN,
		FAILED,
		MEASURED
	} state;
	struct cost cost;
} results[ARRAY_SIZE(rows)][NR_SIDES];

/* Neither side is to throttle its interrupts. */
static struct setting perf_throttle = { "/proc/sys/kernel/perf_cpu_time_max_percent", "0", "" };
static struct setting gpmu_throttle = { "/sys/module/gpmu/parameters/alert_rate", "1000000", "" };
/* For the page's row alone, since it adds writes to perf's switches. */
static struct setting rdpmc = { "/sys/bus/event_source/devices/cpu/rdpmc", "2", "" };

static bool selected[ARRAY_SIZE(rows)];
static sigset_t stop_signals;

static bool interrupted(void)
{
	sigset_t pending;

	sigpending(&pending);
	sigandset(&pending, &pending, &stop_signals);
	return !sigisemptyset(&pending);
}

/* In a process of its own, whose end takes its sets, threads and peers with it. */
static struct result isolate(operation *op, const struct side *side, int arg)
{
	struct cost *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct result result;
	int status;
	pid_t pid;

	if (interrupted())
		return (struct result){ .state = NOT_RUN };
	fflush(NULL);
	pid = shared == MAP_FAILED ? -1 : fork();
	if (pid < 0)
		err(1, "cannot start a process");
	if (!pid) {
		sigprocmask(SIG_UNBLOCK, &stop_signals, NULL);
		alarm(ROW_SECONDS);
		*shared = op(side, arg);
		exit(0);
	}
	waitpid(pid, &status, 0);
	while (wait(NULL) > 0)
		continue;
	remove_cgroups();
	result = (struct result){ status ? FAILED : MEASURED, *shared };
	munmap(shared, sizeof(*shared));
	return result;
}

static struct result run_row(const struct row *row, const struct side *side)
{
	struct result best = isolate(row->op, side, row->arg), next = best;

	for (int arg = row->arg / 2; row->flags & BEST_RATE && arg >= 1024; arg /= 2) {
		if (next.state != MEASURED || !next.cost.of[WORK])
			break;
		next = isolate(row->op, side, arg);
		if (next.state != MEASURED || next.cost.of[WORK] > best.cost.of[WORK])
			best = next;
	}
	return best;
}

/* A side's rows run together, so that the other's hooks never come or go in the middle of one. */
static void run_side(int which, const struct side *side)
{
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		if (!selected[i] || (which == PERF && rows[i].flags & GPMU_ONLY))
			continue;
		if (rows[i].op == op_cpus && nr_cpus() < MAX_CPUS)
			continue;
		if (rows[i].op == op_page)
			override(&rdpmc);
		results[i][which] = run_row(&rows[i], side);
		if (rows[i].op == op_page)
			restore(&rdpmc);
		if (results[i][which].state == FAILED)
			warnx("%s failed on the %s side", rows[i].name, side->name);
	}
}

/* Appends a target to @text. Returns @met. */
static __attribute__((format(printf, 3, 0))) bool target(char *text, bool met, const char *format,
							 double value)
{
	char *end = text + strlen(text);

	end += sprintf(end, "%s", *text ? ", " : "");
	end += sprintf(end, format, value);
	sprintf(end, "%s", met ? "" : " MISSED");
	return met;
}

static bool judge(size_t i, char *text)
{
	const struct cost *ours = &results[i][GPMU].cost, *theirs = &results[i][PERF].cost;
	const double accesses = ours->of[READS] + ours->of[WRITES];
	const struct row *row = &rows[i];
	bool met = true;

	if (row->ratio && results[i][PERF].state == MEASURED)
		met &= target(text, ours->of[WORK] <= row->ratio * theirs->of[WORK], "%.2f",
			      row->ratio);
	if (IS_X86 && row->accesses)
		met &= target(text, accesses <= row->accesses, "%.0f accesses", row->accesses);
	if (row->flags & AS_PERF && results[i][PERF].state == MEASURED)
		met &= target(text, accesses <= theirs->of[READS] + theirs->of[WRITES],
			      "perf's accesses", 0);
	if (IS_X86 && row->flags & NO_WRITE)
		met &= target(text, ours->of[WRITES] <= 0, "no write", 0);
	if (row->flags & NO_ACCESS)
		met &= target(text, accesses <= 0, "no access", 0);
	if (row->flags & NO_HOST_WORK)
		met &= target(text, ours->of[REPROGRAMMINGS] <= 0, "no reprogramming", 0);
	/* The x86 guest's clock is the host's. */
	if (!IS_X86 && row->flags & BEST_RATE && results[i][PERF].state == MEASURED)
		met &= target(text, ours->of[WORK] >= theirs->of[WORK], "perf's", 0);
	if (row->flags & ONE_IPI)
		met &= target(text, ours->ipis <= MAX_CPUS, "%.0f IPIs", MAX_CPUS);
	if (row->flags & NOTHING)
		met &= target(text, ours->of[WORK] <= 0, "none", 0);
	if (row->flags & (AS_ABOVE | TENFOLD)) {
		const double growth = ours->of[WORK] / results[i - 1][GPMU].cost.of[WORK];

		met &= row->flags & AS_ABOVE ? target(text, growth <= FLAT, "flat", 0) :
					       target(text, growth <= LINEAR, "linear", 0);
	}
	return met;
}

static void print_side(const char *title, const struct row *row, const struct side *side,
		       const struct result *result)
{
	printf("%-38s %s", title, side->name);
	for (enum figure i = emulated ? 0 : WORK; i < NR_FIGURES; i++) {
		const int width = i == WORK ? 12 : 6;

		if (result->state != MEASURED || (i != WORK && row->flags & PLAIN))
			printf(" %*s", width, result->state == FAILED ? "failed" : "-");
		else
			printf(" %*.0f", width, result->cost.of[i]);
	}
}

/* Returns whether the row met its targets. They are for emulated guests. */
static bool print_row(size_t i)
{
	const struct result *ours = &results[i][GPMU], *theirs = &results[i][PERF];
	char targets[128] = "";
	bool met = true;

	print_side(rows[i].title, &rows[i], &gpmu_side, ours);
	if (ours->state == MEASURED && theirs->state == MEASURED && theirs->cost.of[WORK] > 0)
		printf(" %6.3f", ours->cost.of[WORK] / theirs->cost.of[WORK]);
	else
		printf(" %6s", "-");
	if (emulated && ours->state == MEASURED)
		met = judge(i, targets);
	printf("%s%s\n", *targets ? "  " : "", targets);
	if (theirs->state != NOT_RUN) {
		print_side("", &rows[i], &perf_side, theirs);
		putchar('\n');
	}

	if (rows[i].op == op_cpus && nr_cpus() < MAX_CPUS)
		printf("    not run: it needs %d CPUs\n", MAX_CPUS);
	else if (rows[i].op == op_cpus)
		printf("    IPIs: gpmu %.0f, perf %.0f\n", ours->cost.ipis, theirs->cost.ipis);
	else if (rows[i].op == op_unused && ours->state == MEASURED)
		printf("    IPIs to them from any source: %.0f, and %.0f in the second before\n",
		       ours->cost.ipis, ours->cost.ipis_before);
	return met;
}

static int print_table(void)
{
	int missed = 0, failed = 0;
	struct utsname system;

	uname(&system);
	printf("%s, Linux %s, %d CPUs, %s\n", system.machine, system.release, nr_cpus(),
	       emulated ? "emulated: instructions are not time" : "in nanoseconds");
	if (emulated)
		printf("reprog: times that the host reprogrammed a counter; events: those that it created\n"
		       "%-43s %6s %6s %6s %6s %6s %12s %6s  %s\n",
		       "", "reads", "writes", "exits", "reprog", "events", "instructions", "ratio",
		       "target");
	else
		printf("%-43s %12s %6s\n", "", "time", "ratio");
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		if (!selected[i])
			continue;
		missed += !print_row(i);
		failed += results[i][GPMU].state == FAILED || results[i][PERF].state == FAILED;
	}
	if (emulated)
		printf("Rows that miss a target: %d. Rows that failed: %d.\n", missed, failed);
	return failed || interrupted();
}

static void help(FILE *to, int status)
{
	fputs("usage: gpmu-bench [-m gpmu.ko] [ROW...]\n\n"
	      "Measures gpmu beside perf_event, as root, with nothing else using the PMU.\n"
	      "-m loads the module once a switch has been measured without it.\n\nRows:",
	      to);
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		if (!i || strcmp(rows[i].name, rows[i - 1].name) != 0)
			fprintf(to, " %s", rows[i].name);
	fputc('\n', to);
	exit(status);
}

static void select_rows(const char *name)
{
	bool known = false;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		if (name && strcasecmp(name, rows[i].name) != 0)
			continue;
		known = true;
		selected[i] = IS_X86 || !(rows[i].flags & X86_ONLY);
	}
	if (!known) {
		warnx("no row is called '%s'", name);
		help(stderr, 2);
	}
}

static void load_module(const char *path)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0 || syscall(SYS_finit_module, fd, "", 0))
		err(1, "cannot load %s", path);
	close(fd);
}

int main(int argc, char **argv)
{
	const char *module = NULL;
	cpu_set_t delivery_cpus;
	struct result bare;
	int option;

	while ((option = getopt(argc, argv, "hm:")) != -1) {
		if (option != 'm')
			help(option == 'h' ? stdout : stderr, option == 'h' ? 0 : 2);
		module = optarg;
	}
	for (int i = optind; i < argc; i++)
		select_rows(argv[i]);
	if (optind == argc)
		select_rows(NULL);
	if (geteuid())
		errx(1, "this needs root");
	emulated = getenv("GPMU_EMULATED");

	/* These end the row in hand, but not this process before it has restored the settings. */
	sigemptyset(&stop_signals);
	sigaddset(&stop_signals, SIGINT);
	sigaddset(&stop_signals, SIGTERM);
	sigaddset(&stop_signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &stop_signals, NULL);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 16384, 16384 });
	pin(HOME_CPU);

	settle();
	bare = isolate(op_round_trip, NULL, 0);
	if (bare.state != MEASURED)
		errx(1, "cannot measure a switch");
	bare_switch = bare.cost;
	if (module)
		load_module(module);
	/* Beside the listener. Left to itself, it sometimes stays on the measured CPU. */
	CPU_ZERO(&delivery_cpus);
	CPU_SET(AWAY_CPU, &delivery_cpus);
	swap_delivery_cpus(&delivery_cpus);
	override(&perf_throttle);
	override(&gpmu_throttle);
	run_side(GPMU, &gpmu_side);
	settle();
	run_side(PERF, &perf_side);
	restore(&gpmu_throttle);
	restore(&perf_throttle);
	swap_delivery_cpus(&delivery_cpus);
	return print_table();
}
