// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Another program writes the module's registers through msr.ko, as LIKWID does.
 *
 * guest: emeraldrapids
 */
#include "common/test.h"

#define IA32_PMC0 0xc1
#define IA32_PERFEVTSEL0 0x186
#define IA32_FIXED_CTR0 0x309
#define IA32_FIXED_CTR_CTRL 0x38d
#define IA32_PERF_GLOBAL_CTRL 0x38f
#define MSR_DEVICE "/dev/cpu/1/msr"

SUITE_FOR_EACH_KIND(foreign);

static int open_msrs(void)
{
	need(X86);
	if (access(MSR_DEVICE, F_OK))
		syscall(SYS_finit_module, open("msr.ko", O_RDONLY), "", 0);
	need(!access(MSR_DEVICE, W_OK));
	return open(MSR_DEVICE, O_RDWR);
}

static void write_msr(int msrs, uint32_t msr, uint64_t value)
{
	must(pwrite(msrs, &value, sizeof(value), msr) == sizeof(value));
}

/* The general counter that counts branches on WORK_CPU. */
static unsigned int branch_counter(int msrs)
{
	uint64_t selector;

	for (unsigned int i = 0;; i++) {
		must(pread(msrs, &selector, sizeof(selector), IA32_PERFEVTSEL0 + i) > 0);
		if ((selector & 0xffff) == X86_BRANCHES)
			return i;
	}
}

/*
 * Writes a register under a running worker. Event 0 is on a fixed counter and event 1 on a general
 * one, whose number is added to @msr if @event is 1.
 */
static void disturb(struct __test_metadata *_metadata, struct worker *worker, struct target target,
		    unsigned int event, uint32_t msr, uint64_t value)
{
	const struct gpmu_ioc_event events[] = { instructions, USER(X86_BRANCHES) };
	const int msrs = open_msrs();
	const struct set set = set_run(events, 2, target);
	const bool zeroing = msr == IA32_PMC0 || msr == IA32_FIXED_CTR0;
	struct row row, later;
	uint64_t ran;

	worker_begin_spinning(worker);
	worker_await(worker, 100);
	EXPECT_EQ(0, set_verified(&set).value[event].flags);
	write_msr(msrs, msr + (event ? branch_counter(msrs) : 0), value);
	worker_await(worker, 100);
	ran = worker_halt(worker);
	row = set_verified(&set);
	/* A counter that is zeroed while the task is preempted loses nothing of the task's. */
	if (zeroing && target.kind != GPMU_KIND_CPUS && !row.value[event].flags) {
		EXPECT_COUNT(emulated_count(events[event].config, ran), row.value[event].count);
		return;
	}
	EXPECT_EQ(GPMU_VALUE_DISTURBED, row.value[event].flags);
	EXPECT_GT(row.value[event].disturbances, 0);
	/* A switch reads no control register, so a task that has left can only be flagged. */
	if (target.kind == GPMU_KIND_CPUS || zeroing) {
		EXPECT_LT(row.value[event].running_ns, row.head.enabled_ns);
		/* A tick may add the stranger's event to the total before any check. */
		if (msr != IA32_PERFEVTSEL0)
			EXPECT_LE(row.value[event].count,
				  emulated_count(events[event].config, ran));
	}

	/* It is repaired, and only the flag remembers. */
	ran = worker_run(worker, 100);
	later = set_verified(&set);
	EXPECT_EQ(GPMU_VALUE_DISTURBED, later.value[event].flags);
	EXPECT_EQ(row.value[event].disturbances, later.value[event].disturbances);
	for (int i = 0; i < 2; i++)
		EXPECT_COUNT(emulated_count(events[i].config, ran),
			     later.value[i].count - row.value[i].count);
}

TEST_F(foreign, global_control_is_cleared)
{
	disturb(_metadata, WORKER, AROUND_WORKER, 0, IA32_PERF_GLOBAL_CTRL, 0);
}

TEST_F(foreign, fixed_control_is_cleared)
{
	disturb(_metadata, WORKER, AROUND_WORKER, 0, IA32_FIXED_CTR_CTRL, 0);
}

TEST_F(foreign, a_selector_gets_another_event)
{
	disturb(_metadata, WORKER, AROUND_WORKER, 1, IA32_PERFEVTSEL0, 0x430000 | CYCLES);
}

TEST_F(foreign, a_fixed_counter_is_zeroed)
{
	disturb(_metadata, WORKER, AROUND_WORKER, 0, IA32_FIXED_CTR0, 0);
}

TEST_F(foreign, a_general_counter_is_zeroed)
{
	disturb(_metadata, WORKER, AROUND_WORKER, 1, IA32_PMC0, 0);
}

TEST_F(foreign, a_write_while_the_task_sleeps_is_no_silent_zero)
{
	const int msrs = open_msrs();
	const struct set set = set_run(&instructions, 1, AROUND_WORKER);
	uint64_t ran = worker_run(WORKER, 100);
	struct row row;

	write_msr(msrs, IA32_PERF_GLOBAL_CTRL, 0);
	ran += worker_play(WORKER, op_migrate(100, TEST_CPU, op_exit(0)));
	row = set_verified(&set);
	EXPECT_LT(row.value[0].count, ran);
	EXPECT_EQ(GPMU_VALUE_DISTURBED, row.value[0].flags);
}

TEST_F(foreign, a_zeroed_threshold_counter_is_armed_again)
{
	struct gpmu_ioc_event event = EVERY(1000 * LAP);
	const int msrs = open_msrs(), socket = listener();
	struct account account = { 0 };
	uint64_t ran, writes = 0;
	struct set set;

	event.config = X86_BRANCHES;
	set = set_watch(&event, 1, AROUND_WORKER, socket);
	worker_begin_spinning(WORKER);
	worker_await(WORKER, 10);
	eventually((write_msr(msrs, IA32_PMC0 + branch_counter(msrs), 0), writes++,
		    set_verified(&set).value[0].flags));
	drain(socket, &account);
	account.alerts = 0;
	eventually((drain(socket, &account), account.alerts > 1));
	ran = worker_halt(WORKER);
	settle(&set, socket, &account);
	/* KVM may answer a write with an overflow, which passes for a true one (docs/hardware.md). */
	EXPECT_LE(set_count(&set, 0), ran / 2 + (writes - 1) * event.threshold);
	EXPECT_EQ(set_count(&set, 0) / event.threshold, account.crossings[0]);
}

TEST_F(foreign, a_spoilt_pace_is_not_used)
{
	struct gpmu_ioc_event events[16];
	const int msrs = open_msrs();
	struct set set;
	struct row row;
	uint64_t ran;

	pick(events, ARRAY_SIZE(events), 0);
	set = set_run(events, ARRAY_SIZE(events), AROUND_WORKER);
	worker_begin_spinning(WORKER);
	eventually((write_msr(msrs, IA32_FIXED_CTR0 + GPMU_FIXED_CYCLES, 0), row = set_sum(&set),
		    row.head.pace_ns < row.head.enabled_ns));
	worker_await(WORKER, 100);
	ran = worker_halt(WORKER);
	row = set_sum(&set);
	EXPECT_GT(row.head.pace, 0);
	if (emulated)
		EXPECT_LE(row.head.pace, emulated_count(CYCLES, ran));
}

TEST_HARNESS_MAIN
