// SPDX-License-Identifier: GPL-2.0-or-later
/* Whatever happens to its users, the module leaves nothing behind. */
#include "common/test.h"
#include "vm/model/stats.h"

SUITE_FOR_EACH_KIND(leave);

TEST_F(leave, kill_9_leaves_no_counter_enabled)
{
	const struct target target = AROUND_WORKER;
	struct gpmu_ioc_event events[12] = { EVERY(1000) };
	struct op *rest = shared_alloc(sizeof(*rest));
	struct worker owner;
	pid_t pid;

	pick(events + 1, 11, 0);
	pid = spawn();
	if (!pid) {
		set_watch(events, 12, target, listener());
		worker_main(rest);
	}
	owner = worker_adopt(pid, rest);
	worker_begin_dozing(WORKER);
	eventually(enabled_counters(WORK_CPU) > 1);
	worker_kill(&owner);
	EXPECT_EQ(GPMU_STATE_IDLE, info().state);
	await_idle();
	owner = worker_new(WORK_CPU);
	perf_must_count(&owner);
}

TEST_F(leave, rmmod_waits_for_the_last_close_and_no_longer)
{
	struct worker busy = worker_new(WORK_CPU);
	const struct set set =
		set_watch(&EVERY(1), 1, target_around(variant->kind, busy.pid), listener());

	worker_begin_dozing(&busy);
	eventually(set_count(&set, 0));
	EXPECT_EQ(-EWOULDBLOCK, module_try_unload());
	set_close(&set);
	ASSERT_EQ(0, module_try_unload());

	/* A probe, timer or work item that outlived the module would crash now. */
	sleep_ms(150);
	worker_play(WORKER, op_fork(1, op_exec(1, LOOP), WORKER->rest));
	perf_must_count(WORKER);
}

SUITE(life);

TEST_F(life, a_child_that_inherits_the_file_keeps_the_set)
{
	const struct set set = set_run(&instructions, 1, ON_THREAD(WORKER->pid));
	struct worker heir = worker_new(WORK_CPU);

	set_close(&set);
	EXPECT_TRUE(get_set(set.id).attr[GPMU_A_SET_RUNNING]);
	worker_kill(&heir);
	EXPECT_EQ(-ENOENT, get_set(set.id).error);
	await_idle();
}

TEST_F(life, a_set_outlives_its_creator)
{
	struct gpmu_ioc_create arg = { sizeof(arg), 0, (uintptr_t)&instructions, 1 };
	struct set set = { .fd = device_open(), .nr_events = 1 };
	uint64_t *id = shared_alloc(sizeof(*id));
	const pid_t pid = spawn();

	if (!pid) {
		must(!ioctl(set.fd, GPMU_IOC_CREATE, &arg));
		*id = arg.id;
		_exit(0);
	}
	ASSERT_EQ(0, reap(pid));
	set_add(&set, ON_THREAD(WORKER->pid));
	set_start(&set);
	must_count(&set, WORKER);
	EXPECT_EQ(0, get_set(*id).error);
}

TEST_F(life, observers_hear_of_an_unload)
{
	const int socket = observer();
	const uint64_t seq = attr_u64(get_status().attr, GPMU_A_STATUS_SEQ);
	struct message last;

	ASSERT_EQ(0, module_try_unload());
	last = next_message(socket);
	EXPECT_EQ(GPMU_CMD_UNLOAD, last.cmd);
	EXPECT_NEAR(seq, attr_u64(last.attr, GPMU_A_STATUS_SEQ), 1);
	EXPECT_GT(0, family_id());
	EXPECT_EQ(-ENOENT, result(access(GPMU_DEVICE, F_OK)));
}

TEST_F(life, loads_with_a_cpu_offline)
{
	struct set set;

	cpu_set_online(WORK_CPU, false);
	module_reload("");
	cpu_set_online(WORK_CPU, true);
	pin(WORKER->pid, WORK_CPU);
	set = set_run(&EVERY(100003), 1, ON_CPU(WORK_CPU));
	must_count(&set, WORKER);
}

static uint64_t pmu_accesses(void)
{
	return vpmu_tally(ST_RDMSR).all + vpmu_tally(ST_WRMSR).all + vpmu_tally(ST_RDPMC).all;
}

TEST_F(life, idle_again_it_touches_no_register)
{
	struct gpmu_ioc_event events[12] = { EVERY(1000) };
	struct set set;
	uint64_t before;

	need(emulated);
	pick(events + 1, 11, 0);
	set = set_run(events, 12, ON_FAMILY(WORKER->pid));
	worker_run(WORKER, 100);
	set_close(&set);
	before = pmu_accesses();
	worker_play(WORKER, op_naps(20, 1, op_fork(1, op_exit(1), WORKER->rest)));
	sleep_ms(700);
	EXPECT_EQ(before, pmu_accesses());

	/* The probes have gone by now, and have to come back. */
	set = set_run(&instructions, 1, ON_FAMILY(WORKER->pid));
	must_count(&set, WORKER);
}

TEST_F(life, a_new_set_keeps_the_probes_that_were_about_to_go)
{
	struct set set = set_run(&instructions, 1, ON_FAMILY(WORKER->pid));

	set_close(&set);
	set = set_run(&instructions, 1, ON_FAMILY(WORKER->pid));
	sleep_ms(700);
	must_count(&set, WORKER);
}

TEST_HARNESS_MAIN
