// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * stress [SECONDS [SEED]]: everything at once, beside one long-lived set that has to stay exact.
 * An emulated Arm second is a billion instructions, which take several of the host's.
 *
 * guest: emeraldrapids -- 6
 * guest: axion -- 2
 * guest-debug: emeraldrapids cpus=4 -- 300
 * guest-debug: axion cpus=4 -- 20
 * timeout: 400
 */
#include <sched.h>

#include "common/page.h"
#include "common/random.h"
#include "common/test.h"

#define THRESHOLD 1000003

static unsigned int seconds = 10, seed = 1;
static uint64_t deadline;
static struct gpmu_ioc_event pool[16];

SUITE(stress);

/* The CPU may be offline, and then nothing happens. */
static void wander(pid_t pid)
{
	cpu_set_t cpus = { 0 };

	CPU_SET(below(nr_cpus()), &cpus);
	sched_setaffinity(pid, sizeof(cpus), &cpus);
}

/* Fails for lack of room, or because the counters are lent out; both are fine here. */
static bool random_set(struct set *set, struct target target, int socket)
{
	struct gpmu_ioc_event events[12];
	const unsigned int nr = 1 + below(ARRAY_SIZE(events));
	int ret;

	for (unsigned int i = 0; i < nr; i++) {
		events[i] = pool[below(ARRAY_SIZE(pool))];
		events[i].flags |= GPMU_EVENT_WEAK | (i && one_in(4) ? GPMU_EVENT_MEMBER : 0) |
				   (one_in(4) ? GPMU_EVENT_KERNEL : 0);
	}
	if (socket != NO_SOCKET) {
		events[0].trigger = 1 + below(3);
		events[0].threshold = 1 << below(20);
		events[0].window_ns = events[0].trigger == GPMU_TRIGGER_ABOVE ? 10 * MSEC : 0;
	}
	ret = set_try_create(set, events, nr, socket);
	must(!ret || ret == -EBUSY || ret == -ENOSPC);
	if (ret)
		return false;
	ret = set_try_add(set, target);
	must(!ret || ret == -EBUSY);
	if (ret)
		set_close(set);
	else
		set_start(set);
	return !ret;
}

static void read_twice(const struct set *set)
{
	const struct row first = set_sum(set);
	const struct row second = set_row(set, GPMU_READ_SUM_CPUS | GPMU_READ_VERIFY, 0);

	must(second.head.enabled_ns >= first.head.enabled_ns);
	for (unsigned int i = 0; i < set->nr_events; i++) {
		must(second.value[i].count >= first.value[i].count);
		must(second.value[i].running_ns >= first.value[i].running_ns);
		must(second.value[i].running_ns <= second.head.enabled_ns);
	}
}

static void fork_and_exec(void)
{
	struct worker worker = worker_new(TEST_CPU);
	struct op *script = op_exit(1);
	struct set set;
	const bool made =
		random_set(&set, ON_FAMILY(worker.pid), one_in(3) ? listener() : NO_SOCKET);

	for (unsigned int i = below(6); i--;)
		script = one_in(2) ? op_thread(below(9), op_exit(below(9)), script) :
				     op_fork(0, one_in(4) ? op_exec(0, LOOP) : op_exit(1), script);
	wander(worker.pid);
	worker_begin(&worker, script);
	sleep_ms(below(10));
	if (made) {
		read_twice(&set);
		if (one_in(2))
			must(!ioctl(set.fd, GPMU_IOC_REMOVE, 0));
	}
	if (one_in(2))
		worker_finish(&worker);
}

static void remove_a_counted_cgroup(void)
{
	const int outer = cgroup_make("outer"), inner = cgroup_make("outer/inner");
	const int counted = one_in(4) ? cgroup_root() : one_in(2) ? inner : outer;
	struct worker worker = worker_new(TEST_CPU);
	struct set set;
	const bool made = random_set(&set, ON_CGROUP(counted), one_in(3) ? listener() : NO_SOCKET);

	wander(worker.pid);
	worker_begin_spinning(&worker);
	for (unsigned int i = 1 + below(3); i--;)
		cgroup_enter(i % 2 ? outer : inner, worker.pid);
	worker_kill(&worker);
	eventually(!cgroup_try_remove("outer/inner"));
	if (made)
		read_twice(&set);
}

static void storm(void)
{
	const int socket = listener();
	struct account account = { 0 };
	struct set set;

	observer();
	if (one_in(2))
		shrink(socket);
	if (!random_set(&set, ON_ALL_CPUS, socket))
		return;
	sleep_ms(below(30));
	read_twice(&set);
	if (one_in(2))
		close(socket);
	else
		settle(&set, socket, &account);
}

static void leave_a_set_to_a_child(void)
{
	struct set set;

	if (!random_set(&set, ON_THREAD(0), NO_SOCKET))
		return;
	page_map(&set);
	read_twice(&set);
	if (!fork()) {
		sleep_ms(below(10));
		read_twice(&set);
		_exit(0);
	}
	kill(getpid(), SIGKILL);
}

static void lend_to_perf(void)
{
	const int pause = pause_counters();
	struct perf_event_attr attr = perf_attr(INSTRUCTIONS);

	/* These are still there when the module wants the counters back. */
	attr.pinned = one_in(2);
	for (unsigned int i = below(12); i--;)
		perf_try_open(attr, -1, below(nr_cpus()));
	sleep_ms(below(10));
	close(pause);
	sleep_ms(below(10));
}

/* Events of every sort, for CPUs and for a task that switches. Any may find its CPU offline. */
static void count_with_perf(void)
{
	struct worker worker = worker_new(TEST_CPU);

	wander(worker.pid);
	worker_begin_dozing(&worker);
	for (unsigned int i = 1 + below(10); i--;) {
		struct perf_event_attr attr = perf_attr(pool[below(ARRAY_SIZE(pool))].config);
		const bool task = one_in(2);

		attr.pinned = one_in(8);
		attr.exclude_kernel = one_in(2);
		attr.sample_period = one_in(4) ? 10000000 : 0;
		perf_try_open(attr, task ? worker.pid : -1, task ? -1 : (int)below(nr_cpus()));
		sleep_ms(below(4));
	}
	sleep_ms(below(20));
}

static void flip_the_watchdog(void)
{
	try_write(WATCHDOG, "1");
	sleep_ms(below(100));
	try_write(WATCHDOG, "0");
}

static void replug_or_suspend(void)
{
	const int cpu = 1 + below(nr_cpus() - 1);

	must_equal(-EWOULDBLOCK, module_try_unload());
	if (seconds >= 60 && can_suspend() && one_in(15)) {
		suspend();
		return;
	}
	cpu_set_online(cpu, false);
	sleep_ms(below(20));
	cpu_set_online(cpu, true);
}

static const struct {
	const char *name;
	void (*act)(void);
	unsigned int rest_ms;
} actors[] = {
	{ "fork and exec", fork_and_exec, 10 },
	{ "cgroups", remove_a_counted_cgroup, 30 },
	{ "storms", storm, 60 },
	{ "heirs", leave_a_set_to_a_child, 30 },
	{ "pauses", lend_to_perf, 600 },
	{ "perf", count_with_perf, 60 },
	{ "watchdog", flip_the_watchdog, 900 },
	{ "hotplug", replug_or_suspend, 600 },
};

/* Each act has a process, whose end is what closes its sets. */
static _Noreturn void act_until_deadline(unsigned int actor)
{
	unsigned int acts = 0;

	srandom(seed * 16 + actor);
	do {
		const unsigned int act_seed = random();
		const pid_t pid = spawn();
		int status;

		if (!pid) {
			srandom(act_seed);
			wander(0);
			actors[actor].act();
			_exit(0);
		}
		status = reap(pid);
		must(status == 0 || status == 128 + SIGKILL);
		acts++;
		sleep_ms(below(actors[actor].rest_ms));
	} while (now_ns() < deadline);
	fprintf(stderr, "# %s: %u times\n", actors[actor].name, acts);
	_exit(0);
}

/* Returns whether the set claims to have counted all of one run. */
static bool witness(const struct set *set, struct worker *worker)
{
	const struct row before = set_sum(set);
	const uint64_t ran = (wander(worker->pid), worker_run(worker, below(300)));
	const struct row after = set_sum(set);
	bool whole = true;

	for (unsigned int i = 0; emulated && i < set->nr_events; i++) {
		const uint64_t count = after.value[i].count - before.value[i].count;

		whole = after.value[i].running_ns - before.value[i].running_ns ==
			after.head.enabled_ns - before.head.enabled_ns;
		must(count <= ran);
		if (whole)
			must_equal(ran, count);
	}
	return whole;
}

TEST_F(stress, everything_at_once)
{
	struct gpmu_ioc_event events[] = { instructions, EVERY(THRESHOLD) };
	const int socket = listener();
	unsigned int runs = 0, whole = 0;
	struct account account = { 0 };
	pid_t pids[ARRAY_SIZE(actors)];
	struct set set;

	pool[0] = instructions;
	pool[1] = USER(CYCLES);
	pick(pool + 2, ARRAY_SIZE(pool) - 2, 0);
	if (X86) {
		pick_wired(pool + 2, 4, 0, LOW_COUNTERS);
		pick_wired(pool + 6, 1, 0, FIRST_COUNTER);
		set_knob(WATCHDOG, 0);
		set_knob(RDPMC, 2);
	}
	events[0].flags |= GPMU_EVENT_PINNED;
	set = set_watch(events, 2, ON_THREAD(WORKER->pid), socket);
	deadline = now_ns() + seconds * SEC;
	for (size_t i = 0; i < ARRAY_SIZE(actors); i++) {
		pids[i] = spawn();
		if (!pids[i])
			act_until_deadline(i);
	}

	srandom(seed);
	for (; now_ns() < deadline || !whole; runs++) {
		whole += witness(&set, WORKER);
		drain(socket, &account);
		sleep_ms(below(10));
	}
	for (size_t i = 0; i < ARRAY_SIZE(actors); i++) {
		EXPECT_EQ(0, reap(pids[i])) TH_LOG("%s", actors[i].name);
	}
	TH_LOG("seed %u: %u of %u runs were counted whole", seed, whole, runs);

	settle(&set, socket, &account);
	EXPECT_EQ(0, set_verified(&set).value[0].flags | set_sum(&set).value[1].flags);
	EXPECT_EQ(set_sum(&set).value[1].count / THRESHOLD, set_sum(&set).value[1].crossings);
	set_close(&set);
	await_idle();
	perf_must_count(WORKER);
	eventually(!module_try_unload());
}

int main(int argc, char **argv)
{
	if (argc > 1)
		seconds = atoi(argv[1]);
	if (argc > 2)
		seed = atoi(argv[2]);
	return test_harness_run(1, argv);
}
