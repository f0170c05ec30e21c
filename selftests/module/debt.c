// SPDX-License-Identifier: GPL-2.0-or-later
/* Context switches that read no counter, and every way in which what they put off is made good. */
#include <sched.h>
#include <sys/socket.h>

#include "common/test.h"

#define SWITCHES 100

SUITE(debt);

static uint64_t accesses(void)
{
	return vpmu_tally(ST_RDMSR).all + vpmu_tally(ST_WRMSR).all + vpmu_tally(ST_RDPMC).all;
}

/* The least of a few tries, since the CPU's own looks and trials may fall in any one. */
static uint64_t accesses_of(struct worker *worker, struct op *script, uint64_t *ran)
{
	uint64_t least = UINT64_MAX;

	need(emulated);
	for (int i = 0; i < 4; i++) {
		uint64_t spent = accesses();

		*ran += worker_play(worker, script);
		spent = accesses() - spent;
		least = spent < least ? spent : least;
	}
	return least;
}

static struct set count_four(struct target target)
{
	struct gpmu_ioc_event events[4] = { instructions, USER(CYCLES) };

	pick(events + 2, 2, 0);
	return set_run(events, 4, target);
}

static void expect_exact(struct __test_metadata *_metadata, const struct set *set, uint64_t ran)
{
	const struct row row = set_verified(set);

	EXPECT_COUNT(ran, row.value[0].count);
	EXPECT_EVENT(CYCLES, ran, row.value[1].count);
	for (unsigned int i = 0; i < set->nr_events; i++) {
		EXPECT_EQ(0, row.value[i].flags);
		EXPECT_ALWAYS_RAN(row, i);
	}
}

TEST_F(debt, a_sleep_reads_no_counter)
{
	const struct set set = count_four(ON_THREAD(WORKER->pid));
	uint64_t ran = 0;

	EXPECT_LT(accesses_of(WORKER, op_naps(SWITCHES, 1, WORKER->rest), &ran), SWITCHES / 2);
	expect_exact(_metadata, &set, ran);
}

TEST_F(debt, a_sleep_of_a_task_that_counts_kernel_mode_reads_them)
{
	struct gpmu_ioc_event event = USER(CYCLES);
	uint64_t ran = 0;

	event.flags |= GPMU_EVENT_KERNEL;
	set_run(&event, 1, ON_THREAD(WORKER->pid));
	EXPECT_GT(accesses_of(WORKER, op_naps(SWITCHES, 1, WORKER->rest), &ran), SWITCHES / 2);
}

static struct op *op_yields(struct op *next)
{
	for (int i = 0; i < SWITCHES; i++)
		next = op_call(1, next, SYS_sched_yield, 0);
	return next;
}

TEST_F(debt, a_switch_within_a_target_reads_no_counter)
{
	const struct set set = count_four(ON_FAMILY(WORKER->pid));
	struct op *script = op_fork(1, op_yields(op_exit(1)), WORKER->rest);
	uint64_t ran = 0;

	script->next = op_yields(script->next);
	must(!sched_setscheduler(WORKER->pid, SCHED_FIFO, &(struct sched_param){ 1 }));
	EXPECT_LT(accesses_of(WORKER, script, &ran), SWITCHES / 2);
	expect_exact(_metadata, &set, ran);
}

TEST_F(debt, another_tasks_work_is_left_out)
{
	const struct set set = count_four(ON_THREAD(WORKER->pid));
	struct worker other = worker_new(WORK_CPU);
	uint64_t ran = worker_run(WORKER, 10);

	worker_run(&other, 10);
	worker_begin_dozing(&other);
	ran += worker_play(WORKER, op_naps(SWITCHES, 1, WORKER->rest));
	worker_kill(&other);
	expect_exact(_metadata, &set, ran);
}

TEST_F(debt, another_targets_work_is_left_out)
{
	struct set set = count_four(ON_THREAD(WORKER->pid));
	struct worker other = worker_new(WORK_CPU);
	uint64_t ran, other_ran;

	set_add(&set, ON_THREAD(other.pid));
	ran = worker_run(WORKER, 10);
	other_ran = worker_run(&other, 20);
	expect_exact(_metadata, &set, ran);
	EXPECT_COUNT(other_ran, set_count(&set, 1));
}

/* The kernel runs the program from a thread of its own, with no switch in between. */
TEST_F(debt, a_program_that_the_kernel_starts_is_left_out)
{
	const struct set set = count_four(ON_THREAD(WORKER->pid));
	struct set cpu;
	char before[256], *loop = realpath(LOOP, NULL);
	uint64_t ran;

	need(emulated);
	read_text("/proc/sys/kernel/modprobe", before, sizeof(before));
	set_knob("/sys/devices/virtual/workqueue/cpumask", 1 << WORK_CPU);
	must(!try_write("/proc/sys/kernel/modprobe", loop));
	cpu = set_run(&instructions, 1, ON_CPU(WORK_CPU));
	ran = worker_play(WORKER, op_call(10, WORKER->rest, SYS_socket, AF_DECnet, SOCK_DGRAM));
	must(!try_write("/proc/sys/kernel/modprobe", before));
	EXPECT_GE(set_count(&cpu, 0), ran + LOOP_INSTRUCTIONS);
	expect_exact(_metadata, &set, ran);
	free(loop);
}

TEST_F(debt, outlives_a_task_that_ends_on_another_cpu)
{
	const struct set set = count_four(ON_THREAD(WORKER->pid));
	uint64_t ran = worker_run(WORKER, 10);

	pin(WORKER->pid, TEST_CPU);
	ran += worker_play(WORKER, op_exit(20));
	EXPECT_COUNT(ran, set_count(&set, 0));
	EXPECT_EQ(GPMU_ROW_GONE, set_sum(&set).head.flags);
}

TEST_F(debt, is_in_what_a_thread_reads_of_itself_on_another_cpu)
{
	const struct set set = count_four(ON_THREAD(0));
	uint64_t last = set_count(&set, 0);

	for (int i = 1; i <= 10; i++) {
		uint64_t count;

		spin(100);
		pin(0, i % 2);
		/* The first read has to call the other CPU, and the second has not. */
		for (int reads = 0; reads < 2; reads++) {
			count = set_count(&set, 0);
			EXPECT_NEAR(102 * LAP, count - last, emulated ? 2 * LAP : 10 * LAP);
		}
		last = count;
	}
}

TEST_F(debt, is_paid_before_its_cpu_goes_offline)
{
	const struct set set = count_four(ON_THREAD(WORKER->pid));
	const uint64_t ran = worker_run(WORKER, 10);

	cpu_set_online(WORK_CPU, false);
	expect_exact(_metadata, &set, ran);
}

TEST_F(debt, is_paid_before_its_counters_get_other_events)
{
	const struct set set = count_four(ON_THREAD(WORKER->pid));
	const uint64_t ran = worker_run(WORKER, 10);

	close(pause_counters());
	expect_exact(_metadata, &set, ran);
}

TEST_F(debt, does_not_outlive_its_target)
{
	struct set set = count_four(ON_THREAD(WORKER->pid));

	worker_run(WORKER, 10);
	ASSERT_EQ(0, ioctl(set.fd, GPMU_IOC_REMOVE, 0));
	set_add(&set, ON_THREAD(WORKER->pid));
	expect_exact(_metadata, &set, worker_run(WORKER, 20));
}

TEST_F(debt, whose_counter_is_zeroed_is_dropped_and_flagged)
{
	const struct set set = count_four(ON_THREAD(WORKER->pid));
	struct row row;
	uint64_t ran = 0;

	machine_will_change(false);
	/* A trial or another task may have the debt paid first, and then nothing is lost. */
	eventually((ran += worker_run(WORKER, 10), must(vpmu_zero(WORK_CPU)), row = set_sum(&set),
		    row.value[0].count != ran));
	EXPECT_LT(row.value[0].count, ran);
	EXPECT_LT(row.value[0].running_ns, row.head.enabled_ns);
	EXPECT_EQ(GPMU_VALUE_DISTURBED, row.value[0].flags);
}

TEST_HARNESS_MAIN
