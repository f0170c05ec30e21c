// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Each permission rule, both ways.
 *
 * guest: emeraldrapids
 * guest: axion
 * guest-routine: emeraldrapids tier=enhanced VPMU_SKID=3000 VPMU_FW_WRITE=0 VPMU_FIXED=4 VPMU_WIDTH=36 -- -f user
 */
#include <grp.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "common/test.h"

#define CAP(name) (1ULL << CAP_##name)

static const struct gpmu_ioc_event in_kernel = { .config = INSTRUCTIONS,
						 .flags = GPMU_EVENT_KERNEL };

/* clang-format off */
FIXTURE_VARIANT(rule) { uint64_t capabilities; bool in_container, privileged; };
SUITE(rule);
FIXTURE_VARIANT_ADD(rule, no_capability) { 0, false, false };
FIXTURE_VARIANT_ADD(rule, other_capabilities) { CAP(NET_ADMIN) | CAP(SYS_RAWIO), false, false };
FIXTURE_VARIANT_ADD(rule, root_of_a_container) { 0, true, false };
FIXTURE_VARIANT_ADD(rule, perfmon) { CAP(PERFMON), false, true };
FIXTURE_VARIANT_ADD(rule, sys_admin) { CAP(SYS_ADMIN), false, true };
/* clang-format on */

static void enter_container(int namespaces)
{
	need(!unshare(CLONE_NEWUSER | namespaces));
}

static void take_role(const FIXTURE_VARIANT(rule) * variant)
{
	become(USER_UID, variant->capabilities);
	if (variant->in_container)
		enter_container(0);
}

TEST_F(rule, kernel_mode_cpus_cgroups_registers_and_pause)
{
	const struct gpmu_ioc_event events[] = { instructions, in_kernel };
	const struct target targets[] = { ON_CPU(WORK_CPU), ON_CGROUP(cgroup_make("a")) };
	const int want = variant->privileged ? 0 : -EACCES;
	const uint32_t reason = variant->privileged ? GPMU_REASON_NONE : GPMU_REASON_PRIVILEGE;
	struct gpmu_ioc_regs regs = { .size = sizeof(regs) };
	struct set set;

	take_role(variant);
	EXPECT_EQ(want, set_try_create(&set, events, 2, NO_SOCKET));
	EXPECT_EQ(reason, set.refusal.reason);
	for (int i = 0; i < 2; i++) {
		set = set_create(&instructions, 1);
		EXPECT_EQ(want, set_try_add(&set, targets[i]));
		EXPECT_EQ(reason, set.refusal.reason);
	}
	EXPECT_EQ(want, ioctl(set.fd, GPMU_IOC_REGS, &regs) < 0 ? -errno : 0);
	EXPECT_EQ(want, result(ioctl(set.fd, GPMU_IOC_PAUSE, 0)));
}

TEST_F(rule, other_users_sets_and_pauses)
{
	const struct set roots = set_create(&instructions, 1);
	struct message reply;
	unsigned int seen = 0;
	struct set own;
	int socket;

	take_role(variant);
	own = set_create(&instructions, 1);
	EXPECT_EQ(0, get_set(own.id).error);
	EXPECT_EQ(variant->privileged ? 0 : -ENOENT, get_set(roots.id).error);
	EXPECT_EQ(2, attr_u32(get_status().attr, GPMU_A_STATUS_SETS));
	socket = listener();
	send_request(socket, request(GPMU_CMD_SET_GET, NLM_F_DUMP));
	while ((reply = next_message(socket)).type != NLMSG_DONE)
		seen++;
	EXPECT_EQ(variant->privileged ? 2 : 1, seen);
}

TEST_F(rule, who_holds_a_pause)
{
	const pid_t holder = getpid();
	struct set set;
	pid_t pid;

	pause_counters();
	pid = spawn();
	if (!pid) {
		take_role(variant);
		must_equal(variant->privileged, !!get_status().attr[GPMU_A_STATUS_PAUSED_BY]);
		must_equal(-EBUSY, set_try_create(&set, &instructions, 1, NO_SOCKET));
		must_equal(variant->privileged ? holder : 0, set.refusal.holder);
		/* Only the file that holds a pause can end it. */
		ioctl(device_open(), GPMU_IOC_RESUME, 0);
		_exit(0);
	}
	EXPECT_EQ(0, reap(pid));
	EXPECT_EQ(GPMU_STATE_PAUSED, info().state);
}

TEST_F(rule, the_alerts_group)
{
	take_role(variant);
	EXPECT_EQ(variant->capabilities & CAP(SYS_ADMIN) ? 0 : -EPERM, try_join_alerts(listener()));
}

SUITE(user);

static struct worker worker_of(uid_t uid, bool dumpable)
{
	struct op *rest = shared_alloc(sizeof(*rest));
	const pid_t pid = spawn();

	if (!pid) {
		become(uid, 0);
		pin(0, WORK_CPU);
		prctl(PR_SET_DUMPABLE, dumpable);
		worker_main(rest);
	}
	return worker_adopt(pid, rest);
}

TEST_F(user, outside_the_group_gets_status_and_no_device)
{
	ASSERT_EQ(0, setgroups(0, NULL));
	ASSERT_EQ(0, setgid(65534) || setuid(65534));
	EXPECT_EQ(-EACCES, result(open(GPMU_DEVICE, O_RDONLY)));
	EXPECT_EQ(GPMU_CMD_STATUS_GET, get_status().cmd);
}

TEST_F(user, counts_only_tasks_that_they_could_ptrace)
{
	const pid_t refused[] = { WORKER->pid, worker_of(OTHER_UID, true).pid,
				  worker_of(USER_UID, false).pid, 1, 2 };
	struct worker own = worker_of(USER_UID, true);
	struct set set;

	become(USER_UID, 0);
	set = set_create(&instructions, 1);
	for (size_t i = 0; i < 2 * ARRAY_SIZE(refused); i++) {
		EXPECT_EQ(-EACCES, set_try_add(&set, i % 2 ? ON_THREAD(refused[i / 2]) :
							     ON_FAMILY(refused[i / 2])))
		TH_LOG("task %zu", i / 2);
		EXPECT_EQ(GPMU_REASON_PTRACE, set.refusal.reason);
	}
	EXPECT_EQ(0, attr_u32(get_set(set.id).attr, GPMU_A_SET_TASKS));
	set_add(&set, ON_FAMILY(own.pid));
	set_start(&set);
	must_count(&set, &own);
}

TEST_F(user, root_counts_anybody)
{
	struct worker worker = worker_of(USER_UID, false);
	struct set set = set_run(&instructions, 1, ON_THREAD(worker.pid));

	must_count(&set, &worker);
	EXPECT_EQ(0, set_try_add(&set, ON_THREAD(1)));
}

TEST_F(user, gains_nothing_from_a_file_that_root_opened)
{
	struct set plain = set_create(&instructions, 1);
	struct set other = set_create(&instructions, 1);

	become(USER_UID, 0);
	EXPECT_EQ(-EACCES, set_try_add(&plain, ON_ALL_CPUS));
	EXPECT_EQ(-EACCES, set_try_add(&other, ON_THREAD(WORKER->pid)));
	EXPECT_EQ(-EACCES, result(ioctl(plain.fd, GPMU_IOC_PAUSE, 0)));
}

TEST_F(user, gains_nothing_from_a_proc_of_their_own_making)
{
	struct worker own = worker_of(USER_UID, true);
	char from[32], to[32];
	struct set set;

	/* The module asks /proc whether the caller may trace a task. */
	snprintf(from, sizeof(from), "/proc/%d", own.pid);
	snprintf(to, sizeof(to), "/proc/%d", WORKER->pid);
	ASSERT_EQ(0, unshare(CLONE_NEWNS));
	ASSERT_EQ(0, mount(NULL, "/proc", NULL, MS_PRIVATE, NULL));
	ASSERT_EQ(0, mount(from, to, NULL, MS_BIND, NULL));
	become(USER_UID, 0);
	set = set_create(&instructions, 1);
	EXPECT_EQ(-EACCES, set_try_add(&set, ON_THREAD(WORKER->pid)));
	EXPECT_EQ(0, set_try_add(&set, ON_THREAD(own.pid)));
}

/* A copy of LOOP that belongs to root, and has no name in any directory. */
static const char *copy_loop(mode_t mode)
{
	const int from = open(LOOP, O_RDONLY), to = open(".", O_TMPFILE | O_WRONLY, 0600);
	char *path;

	must(from >= 0 && to >= 0 && sendfile(to, from, NULL, 1 << 20) > 0 && !fchmod(to, mode));
	must(asprintf(&path, "/proc/self/fd/%d", to) > 0);
	must(asprintf(&path, "/proc/self/fd/%d", open(path, O_RDONLY)) > 0);
	close(to);
	return path;
}

TEST_F(user, counting_stops_at_an_exec_that_gains_privilege)
{
	const mode_t modes[] = { 0755, 04755, 02755, 0711 };
	const char *paths[ARRAY_SIZE(modes)];
	struct worker workers[ARRAY_SIZE(modes)];
	struct set roots[ARRAY_SIZE(modes)];

	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		paths[i] = copy_loop(modes[i]);
		workers[i] = worker_of(USER_UID, true);
		roots[i] = set_run(&instructions, 1, ON_FAMILY(workers[i].pid));
	}
	become(USER_UID, 0);
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		const struct set set = set_run(&instructions, 1, ON_FAMILY(workers[i].pid));
		const uint64_t ran =
			worker_play(&workers[i], op_fork(1, op_exec(1, paths[i]), workers[i].rest));

		EXPECT_COUNT(ran - (i ? LOOP_INSTRUCTIONS : 0), set_count(&set, 0));
		EXPECT_EQ(i ? GPMU_ROW_PRIVILEGED_EXEC : 0, set_sum(&set).head.flags);
		EXPECT_COUNT(ran, set_count(&roots[i], 0));
		EXPECT_EQ(0, set_sum(&roots[i]).head.flags);
	}
}

/* Returns how many of the set's alerts carry a kernel address. */
static unsigned int kernel_addresses(const struct gpmu_ioc_event *event)
{
	struct worker worker = worker_new(WORK_CPU);
	const int socket = listener();
	const struct set set = set_watch(event, 1, ON_THREAD(worker.pid), socket);
	unsigned int alerts = 0, found = 0;
	struct message alert;

	/* It is nearly always in the kernel, which is where a late interrupt finds it. */
	struct op *call = op_spin(0, NULL);

	call->next = call;
	call->next_if_zero = call;
	worker_begin(&worker, call);
	for (; alerts < 50; alerts++) {
		alert = next_message(socket);
		found += alert.attr[GPMU_A_ALERT_IP] && attr_u64(alert.attr, GPMU_A_ALERT_IP) >> 63;
	}
	worker_kill(&worker);
	set_close(&set);
	return found;
}

TEST_F(user, never_sees_a_kernel_address)
{
	struct gpmu_ioc_event event = EVERY(100003);

	event.flags = GPMU_EVENT_KERNEL;
	EXPECT_GT(kernel_addresses(&event), 0);
	become(USER_UID, 0);
	EXPECT_EQ(0, kernel_addresses(&EVERY(1009)));
}

/* Runs as the first process of its namespaces. */
static void watch_in_container(uint64_t outside_id)
{
	const int socket = listener(), group = observer();
	struct worker worker = worker_new(WORK_CPU);
	const struct set set = set_watch(&EVERY(10 * LAP), 1, ON_THREAD(worker.pid), socket);
	struct message message;

	worker_run(&worker, 15);
	set_flush(&set, NULL);
	message = next_message(socket);
	must_equal(set.id, attr_u64(message.attr, GPMU_A_ALERT_SET));
	must_equal(2, attr_u32(message.attr, GPMU_A_ALERT_PID));
	must_equal(2, attr_u32(message.attr, GPMU_A_ALERT_TID));
	must(!receive(socket, &message));
	must_equal(1, attr_u32(get_set(set.id).attr, GPMU_A_SET_PID));
	must_equal(-ENOENT, get_set(outside_id).error);
	/* Its root may join the group, but hears nothing there. */
	must(!receive(group, &message));
}

TEST_F(user, in_a_container_gets_their_own_alerts_and_ids)
{
	const int socket = listener(), group = observer();
	const struct set outside = set_watch(&EVERY(LAP), 1, ON_CPU(WORK_CPU), socket);
	struct message message;
	pid_t pid;

	become(USER_UID, 0);
	enter_container(CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWNS);
	pid = spawn();
	if (!pid) {
		must(!mount("proc", "/proc", "proc", 0, NULL));
		watch_in_container(outside.id);
		_exit(0);
	}
	ASSERT_EQ(0, reap(pid));

	/* The host's observer knows the worker by the host's id. */
	do {
		message = next_message(group);
	} while (attr_u64(message.attr, GPMU_A_ALERT_SET) == outside.id);
	EXPECT_GT(attr_u32(message.attr, GPMU_A_ALERT_PID), 2);
}

TEST_HARNESS_MAIN
