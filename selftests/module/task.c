// SPDX-License-Identifier: GPL-2.0-or-later
/* Following tasks through migration, fork, exec and exit. */
#include <linux/io_uring.h>
#include <pthread.h>
#include <sched.h>

#include "common/test.h"

SUITE(task);

static uint32_t followed(const struct set *set)
{
	return attr_u32(get_set(set->id).attr, GPMU_A_SET_TASKS);
}

TEST_F(task, migrates_itself)
{
	struct gpmu_ioc_event events[3] = { instructions, USER(CYCLES) };
	struct op *script = WORKER->rest;
	struct set set;
	struct row row;
	uint64_t ran;

	pick(events + 2, 1, 0);
	set = set_run(events, 3, ON_THREAD(WORKER->pid));
	for (int i = 0; i < 100; i++)
		script = op_migrate(i % 7, i % nr_cpus(), script);
	ran = worker_play(WORKER, script);
	row = set_row(&set, 0, 0);
	EXPECT_EQ(1, set_nr_rows(&set, 0));
	EXPECT_EQ(-1, row.head.cpu);
	EXPECT_COUNT(ran, row.value[0].count);
	EXPECT_EVENT(CYCLES, ran, row.value[1].count);
	EXPECT_ALWAYS_RAN(row, 2);
}

TEST_F(task, is_migrated_while_it_is_read)
{
	const struct set set = set_run(&instructions, 1, ON_THREAD(WORKER->pid));
	uint64_t last = 0, ran;

	worker_begin_spinning(WORKER);
	for (int i = 0; i < 20; i++) {
		uint64_t count;

		pin(WORKER->pid, i % nr_cpus());
		count = set_count(&set, 0);
		EXPECT_GE(count, last);
		last = count;
	}
	ran = worker_halt(WORKER);
	EXPECT_COUNT(ran, set_count(&set, 0));
}

TEST_F(task, flags_choose_the_new_tasks)
{
	struct op *process = op_exit(30), *thread = op_exit(500);
	struct op *script = op_fork(1, process, op_thread(2, thread, WORKER->rest));
	struct set sets[4];
	uint64_t ran;

	for (uint32_t flags = 0; flags < 4; flags++)
		sets[flags] =
			set_run(&instructions, 1, ON_TASK(GPMU_KIND_THREAD, WORKER->pid, flags));
	ran = worker_play(WORKER, script);
	EXPECT_COUNT(ran - op_cost(process) - op_cost(thread), set_count(&sets[0], 0));
	EXPECT_COUNT(ran - op_cost(process), set_count(&sets[GPMU_ADD_NEW_THREADS], 0));
	EXPECT_COUNT(ran - op_cost(thread), set_count(&sets[GPMU_ADD_NEW_PROCESSES], 0));
	EXPECT_COUNT(ran, set_count(&sets[3], 0));
}

TEST_F(task, descendants_fork_migrate_exec_and_exit)
{
	const struct set set = set_run(&instructions, 1, ON_FAMILY(WORKER->pid));
	struct op *script = op_exec(3, LOOP);
	struct row row;
	uint64_t ran;

	for (int i = 0; i < 5; i++)
		script = op_fork(i, op_migrate(2, i % 2, script),
				 op_thread(1, op_exit(9), op_exit(i)));
	ran = worker_play(WORKER, script);
	row = set_sum(&set);
	EXPECT_COUNT(ran, row.value[0].count);
	EXPECT_EQ(GPMU_ROW_GONE, row.head.flags);
	EXPECT_ALWAYS_RAN(row, 0);
	EXPECT_EQ(0, followed(&set));
}

TEST_F(task, many_short_lives)
{
	const struct set set = set_run(&instructions, 1, ON_FAMILY(WORKER->pid));
	struct op *script = WORKER->rest;
	uint64_t ran;

	for (int i = 0; i < 40; i++)
		script = op_fork(0, op_exit(i % 2), op_thread(0, op_exit(0), script));
	ran = worker_play(WORKER, script);
	EXPECT_COUNT(ran, set_count(&set, 0));
	EXPECT_EQ(0, set_sum(&set).head.flags);
	eventually(followed(&set) == 1);
}

TEST_F(task, a_child_born_while_stopped_is_followed)
{
	struct set set = set_create(&instructions, 1);
	struct op *child = op_exit(UINT64_MAX);
	uint64_t before;

	set_add(&set, ON_FAMILY(WORKER->pid));
	worker_begin(WORKER, op_fork(0, child, WORKER->rest));
	eventually(__atomic_load_n(&child->laps_done, __ATOMIC_RELAXED));
	set_start(&set);
	before = child->laps_done;
	child->laps = before + 100;
	worker_finish(WORKER);
	EXPECT_GE(set_count(&set, 0), 99 * LAP);
}

TEST_F(task, on_exec_counts_the_program_alone)
{
	const struct set set = set_run(&instructions, 1,
				       ON_TASK(GPMU_KIND_PROCESS, WORKER->pid, GPMU_ADD_ON_EXEC));
	struct perf_event_attr attr = perf_attr(INSTRUCTIONS);
	struct worker twin;
	uint64_t count;
	int perf;

	worker_run(WORKER, 10);
	EXPECT_EQ(0, set_sum(&set).head.enabled_ns);
	worker_play(WORKER, op_exec(10, LOOP));
	count = set_count(&set, 0);
	EXPECT_COUNT(LOOP_INSTRUCTIONS, count);
	set_close(&set);

	twin = worker_new(WORK_CPU);
	attr.disabled = 1;
	attr.enable_on_exec = 1;
	perf = perf_open(attr, twin.pid, -1);
	worker_play(&twin, op_exec(10, LOOP));
	EXPECT_COUNT(perf_read(perf), count);
}

TEST_F(task, on_exec_passes_to_children)
{
	const uint32_t flags = GPMU_ADD_ON_EXEC | GPMU_ADD_NEW_PROCESSES;
	const struct set set =
		set_run(&instructions, 1, ON_TASK(GPMU_KIND_PROCESS, WORKER->pid, flags));

	worker_play(WORKER, op_fork(5, op_exec(5, LOOP), op_spin(5, WORKER->rest)));
	EXPECT_COUNT(LOOP_INSTRUCTIONS, set_count(&set, 0));
}

TEST_F(task, a_thread_execs_and_takes_the_leaders_id)
{
	const struct set family = set_run(&instructions, 1, ON_FAMILY(WORKER->pid));
	const struct set leader = set_run(&instructions, 1, ON_THREAD(WORKER->pid));
	struct op *thread = op_exec(UINT64_MAX, LOOP);
	struct op *script = op_thread(4, thread, NULL);
	const uint64_t by_leader = 4 * LAP + 2 * OP;

	/* The exec waits until the leader is in its last system call. */
	worker_begin(WORKER, script);
	eventually(set_count(&leader, 0) >= by_leader);
	thread->laps = 0;
	worker_finish(WORKER);
	thread->laps = thread->laps_done;
	EXPECT_COUNT(op_cost(script), set_count(&family, 0));
	EXPECT_COUNT(by_leader, set_count(&leader, 0));
	EXPECT_EQ(GPMU_ROW_GONE, set_sum(&family).head.flags & set_sum(&leader).head.flags);
}

static void *spin_when_told(void *op)
{
	run_ops(op);
}

static bool is_asleep(pid_t tid)
{
	char path[64], state = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/stat", tid);
	file = fopen(path, "r");
	must(file && fscanf(file, "%*d %*s %c", &state) == 1);
	fclose(file);
	return state == 'S';
}

TEST_F(task, a_process_is_every_thread_that_it_has)
{
	struct op *threads[3];
	struct set process, leader;
	uint64_t ran = 0;
	int gate[2];
	pid_t pid;

	/* Each thread waits for a byte, spins and exits. */
	ASSERT_EQ(0, pipe(gate));
	for (int i = 0; i < 3; i++) {
		threads[i] =
			op_call(1, op_exit(50 + i), SYS_read, gate[0], (long)shared_alloc(1), 1);
		ran += op_cost(threads[i]->next);
	}
	pid = spawn();
	if (!pid) {
		pthread_t thread;

		for (int i = 1; i < 3; i++) {
			must(!pthread_create(&thread, NULL, spin_when_told, threads[i]));
			eventually(__atomic_load_n(&threads[i]->laps_done, __ATOMIC_RELAXED));
		}
		run_ops(threads[0]);
	}
	eventually(__atomic_load_n(&threads[0]->laps_done, __ATOMIC_RELAXED) && is_asleep(pid));

	process = set_run(&instructions, 1, ON_TASK(GPMU_KIND_PROCESS, pid, 0));
	leader = set_run(&instructions, 1, ON_THREAD(pid));
	EXPECT_EQ(3, followed(&process));
	EXPECT_EQ(1, followed(&leader));
	ASSERT_EQ(3, write(gate[1], "abc", 3));
	ASSERT_EQ(0, reap(pid));
	EXPECT_COUNT(ran, set_count(&process, 0));
	EXPECT_COUNT(op_cost(threads[0]->next), set_count(&leader, 0));
}

TEST_F(task, targets_on_one_cpu_keep_their_own_counts)
{
	struct worker workers[3];
	struct set set;

	for (int i = 0; i < 3; i++)
		workers[i] = worker_new(WORK_CPU);
	set = set_create(&instructions, 1);
	set_start(&set);
	for (int i = 0; i < 3; i++) {
		struct op *script = workers[i].rest;

		for (int turn = 0; turn < 50; turn++)
			script = op_call(i + 1, script, SYS_sched_yield, 0);
		set_add(&set, ON_THREAD(workers[i].pid));
		worker_begin(&workers[i], script);
	}
	for (int i = 0; i < 3; i++) {
		const uint64_t ran = worker_finish(&workers[i]);

		EXPECT_COUNT(ran, set_count(&set, i));
	}
}

TEST_F(task, each_wants_other_events_on_one_cpu)
{
	const unsigned int nr = nr_general();
	struct gpmu_ioc_event events[2][32];
	struct worker workers[2] = { *WORKER, worker_new(WORK_CPU) };
	struct op *scripts[2];
	struct set sets[2];

	for (int i = 0; i < 2; i++) {
		pick(events[i], nr, i * nr);
		sets[i] = set_run(events[i], nr, ON_THREAD(workers[i].pid));
		scripts[i] = workers[i].rest;
		for (int turn = 0; turn < 10; turn++)
			scripts[i] = op_call(40, scripts[i], SYS_sched_yield, 0);
	}
	for (int i = 0; i < 2; i++)
		worker_begin(&workers[i], scripts[i]);
	for (int i = 0; i < 2; i++) {
		const uint64_t ran = worker_finish(&workers[i]);
		const struct row row = set_sum(&sets[i]);

		for (unsigned int e = 0; e < nr; e++) {
			EXPECT_EVENT(events[i][e].config, ran, row.value[e].count);
			EXPECT_ALWAYS_RAN(row, e);
		}
	}
}

TEST_F(task, counts_itself)
{
	const struct set set = set_run(&instructions, 1, ON_THREAD(0));
	uint64_t delta[3];

	/* The first round takes the page faults. The others differ by the laps alone. */
	for (int i = 0; i < 3; i++) {
		const uint64_t before = set_count(&set, 0);

		spin(100 * i + 1);
		delta[i] = set_count(&set, 0) - before;
	}
	EXPECT_COUNT(100 * LAP, delta[2] - delta[1]);
}

TEST_F(task, killed_in_full_flight)
{
	const struct set set = set_run(&instructions, 1, ON_FAMILY(WORKER->pid));

	worker_begin_spinning(WORKER);
	worker_await(WORKER, 100);
	EXPECT_EQ(0, set_sum(&set).head.flags);
	worker_kill(WORKER);
	EXPECT_NEAR(WORKER->rest->laps_done * LAP + LAP / 2, set_count(&set, 0),
		    emulated ? LAP / 2 + OP : 100 * LAP);
	EXPECT_EQ(GPMU_ROW_GONE, set_sum(&set).head.flags);
}

TEST_F(task, is_gone_or_followed_already)
{
	struct set set = set_run(&instructions, 1, ON_THREAD(WORKER->pid));
	struct worker dead = worker_new(WORK_CPU);
	siginfo_t zombie;

	EXPECT_EQ(-EEXIST, set_try_add(&set, ON_THREAD(WORKER->pid)));
	EXPECT_EQ(-EEXIST, set_try_add(&set, ON_FAMILY(WORKER->pid)));
	kill(dead.pid, SIGKILL);
	ASSERT_EQ(0, waitid(P_PID, dead.pid, &zombie, WEXITED | WNOWAIT));
	EXPECT_EQ(-ESRCH, set_try_add(&set, ON_THREAD(dead.pid)));
	EXPECT_EQ(-ESRCH, set_try_add(&set, ON_FAMILY(dead.pid)));
	reap(dead.pid);
	EXPECT_EQ(-ESRCH, set_try_add(&set, ON_THREAD(dead.pid)));
	EXPECT_EQ(1, set_nr_rows(&set, 0));
	EXPECT_EQ(1, followed(&set));
}

TEST_F(task, is_removed_while_it_runs)
{
	const struct set stays = set_run(&instructions, 1, ON_THREAD(WORKER->pid));
	struct set set = set_run(&instructions, 1, ON_FAMILY(WORKER->pid));
	uint64_t ran;

	worker_begin_spinning(WORKER);
	for (unsigned int i = 0; i < 5; i++) {
		worker_await(WORKER, 1);
		ASSERT_EQ(0, ioctl(set.fd, GPMU_IOC_REMOVE, i));
		EXPECT_EQ(0, followed(&set));
		set_add(&set, ON_FAMILY(WORKER->pid));
	}
	set_close(&set);
	ran = worker_halt(WORKER);
	EXPECT_COUNT(ran, set_count(&stays, 0));
}

/* Has a worker thread of io_uring's read @size bytes, which takes it kernel instructions. */
static void read_through_io_uring(size_t size)
{
	struct io_uring_params params = { 0 };
	const int ring = syscall(SYS_io_uring_setup, 1, &params);
	struct io_uring_sqe *sqe;
	char *queue;

	need(ring >= 0 && params.features & IORING_FEAT_NATIVE_WORKERS);
	queue = mmap(NULL, params.sq_off.array + sizeof(uint32_t), PROT_READ | PROT_WRITE,
		     MAP_SHARED, ring, IORING_OFF_SQ_RING);
	sqe = mmap(NULL, sizeof(*sqe), PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
	must(queue != MAP_FAILED && sqe != MAP_FAILED);
	*sqe = (struct io_uring_sqe){
		.opcode = IORING_OP_READ,
		.flags = IOSQE_ASYNC,
		.fd = open("/dev/urandom", O_RDONLY),
		.addr = (uintptr_t)malloc(size),
		.len = size,
	};
	__atomic_store_n((uint32_t *)(queue + params.sq_off.tail), 1, __ATOMIC_RELEASE);
	must(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1);
}

TEST_F(task, io_uring_workers_are_followed)
{
	const struct gpmu_ioc_event kernel = { .config = INSTRUCTIONS, .flags = GPMU_EVENT_KERNEL };
	const struct set process = set_run(&kernel, 1, ON_FAMILY(0));
	const struct set thread = set_run(&kernel, 1, ON_THREAD(0));
	const size_t size = 1 << 20;

	read_through_io_uring(size);
	set_stop(&process);
	set_stop(&thread);
	EXPECT_GE(followed(&process), 2);
	EXPECT_GT(set_count(&process, 0), set_count(&thread, 0) + size);
}

TEST_HARNESS_MAIN
