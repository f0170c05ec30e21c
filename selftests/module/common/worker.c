// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

#include "worker.h"

struct op *op_new(uint64_t laps, struct op *next, long nr, const long arg[6])
{
	struct op *op = shared_alloc(sizeof(*op));

	*op = (struct op){ .laps = laps, .next = next, .next_if_zero = next, .nr = nr };
	memcpy(op->arg, arg, sizeof(op->arg));
	return op;
}

struct op *op_spin(uint64_t laps, struct op *next)
{
	return op_call(laps, next, SYS_getpid, 0);
}

struct op *op_migrate(uint64_t laps, int cpu, struct op *next)
{
	cpu_set_t *cpus = shared_alloc(sizeof(*cpus));

	CPU_SET(cpu, cpus);
	return op_call(laps, next, SYS_sched_setaffinity, 0, sizeof(*cpus), (long)cpus);
}

struct op *op_enter(uint64_t laps, int procs_fd, struct op *next)
{
	return op_call(laps, next, SYS_write, procs_fd, (long)"0", 1);
}

struct op *op_exit(uint64_t laps)
{
	return op_call(laps, NULL, SYS_exit, 0);
}

struct op *op_exec(uint64_t laps, const char *path)
{
	const char **argv = shared_alloc(2 * sizeof(*argv));

	need(!access(path, X_OK));
	argv[0] = path;
	return op_call(laps, NULL, SYS_execve, (long)path, (long)argv, (long)(argv + 1));
}

struct op *op_naps(unsigned int nr, uint64_t laps, struct op *next)
{
	struct timespec *nap = shared_alloc(sizeof(*nap));

	nap->tv_nsec = 100000;
	while (nr--)
		next = op_call(laps, next, SYS_nanosleep, (long)nap);
	return next;
}

struct op *op_fork(uint64_t laps, struct op *child, struct op *next)
{
	struct op *op = op_call(laps, op_call(0, next, SYS_wait4, -1), SYS_clone, SIGCHLD);

	op->next_if_zero = child;
	return op;
}

struct op *op_thread(uint64_t laps, struct op *child, struct op *next)
{
	const long flags = CLONE_VM | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
			   CLONE_CHILD_CLEARTID;
	uint32_t *alive = shared_alloc(sizeof(*alive));
	struct op *join = op_call(0, next, SYS_futex, (long)alive, FUTEX_WAIT, 1);
	/* The two architectures take the word to clear in different places. */
	struct op *op = op_call(laps, join, SYS_clone, flags, 0, 0, (long)alive, (long)alive);

	*alive = 1;
	op->next_if_zero = child;
	return op;
}

uint64_t op_cost(const struct op *op)
{
	uint64_t cost = 0;

	for (; op; op = op->nr == SYS_kill ? NULL : op->next) {
		cost += op->laps * LAP + OP;
		if (op->next_if_zero != op->next)
			cost += op_cost(op->next_if_zero);
		if (op->nr == SYS_execve)
			cost += LOOP_INSTRUCTIONS;
	}
	return cost;
}

void worker_main(struct op *rest)
{
	*rest = (struct op){ .nr = SYS_kill, .arg = { getpid(), SIGSTOP } };
	run_ops(rest);
}

struct worker worker_adopt(pid_t pid, struct op *rest)
{
	struct worker worker = { .pid = pid, .rest = rest };

	worker_finish(&worker);
	return worker;
}

struct worker worker_new(int cpu)
{
	struct op *rest = shared_alloc(sizeof(*rest));
	const pid_t pid = spawn();

	if (!pid) {
		pin(0, cpu);
		worker_main(rest);
	}
	return worker_adopt(pid, rest);
}

void worker_begin(struct worker *worker, struct op *script)
{
	worker->script = script;
	worker->rest->next = script;
	worker->rest->next_if_zero = script;
	must(!kill(worker->pid, SIGCONT));
}

static void begin_laps(struct worker *worker, uint64_t laps)
{
	worker->rest->laps = laps;
	worker->rest->laps_done = 0;
	worker_begin(worker, worker->rest);
}

void worker_begin_spinning(struct worker *worker)
{
	begin_laps(worker, UINT64_MAX);
}

void worker_begin_dozing(struct worker *worker)
{
	struct op *nap = op_naps(1, 3, NULL);

	nap->next = nap;
	nap->next_if_zero = nap;
	worker_begin(worker, nap);
}

uint64_t worker_finish(struct worker *worker)
{
	int status;

	must(waitpid(worker->pid, &status, WUNTRACED) == worker->pid);
	must(WIFSTOPPED(status) || status == 0);
	if (worker->script != worker->rest)
		return op_cost(worker->script);
	worker->rest->laps = 0;
	return worker->rest->laps_done * LAP + OP;
}

uint64_t worker_halt(struct worker *worker)
{
	__atomic_store_n(&worker->rest->laps, 0, __ATOMIC_RELAXED);
	return worker_finish(worker);
}

uint64_t worker_play(struct worker *worker, struct op *script)
{
	worker_begin(worker, script);
	return worker_finish(worker);
}

uint64_t worker_run(struct worker *worker, uint64_t laps)
{
	begin_laps(worker, laps);
	return worker_finish(worker);
}

static uint64_t laps_done(const struct worker *worker)
{
	return __atomic_load_n(&worker->rest->laps_done, __ATOMIC_RELAXED);
}

void worker_await(const struct worker *worker, uint64_t laps)
{
	const uint64_t goal = laps_done(worker) + laps;

	eventually(laps_done(worker) >= goal);
}

void worker_kill(struct worker *worker)
{
	kill(worker->pid, SIGKILL);
	reap(worker->pid);
}

void spin(uint64_t laps)
{
	uint64_t left = laps * (LAP / 2);

#ifdef __x86_64__
	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(left) : : "cc");
#else
	__asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(left) : : "cc");
#endif
}
