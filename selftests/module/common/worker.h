/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Work of an exactly known size. A worker is a process that runs nothing but a hand-counted
 * interpreter (ops.S). Each op spins for a number of laps and then makes one system call, so a
 * script can fork, exec, migrate and exit without one uncounted instruction. Between scripts the
 * worker is stopped.
 */
#ifndef COMMON_WORKER_H
#define COMMON_WORKER_H

#include <sys/syscall.h>

#include "machine.h"

/* User instructions in a lap, in an op without its laps, and in the program LOOP. */
#define LAP 4096
#define OP (X86 ? 18 : 15)
#define LOOP "helpers/loop"
#define LOOP_INSTRUCTIONS 2000004

/* ops.S knows this layout. */
struct op {
	uint64_t laps;
	uint64_t laps_done;
	struct op *next;
	struct op *next_if_zero; /* where a new task goes */
	long nr;
	long arg[6];
};

struct worker {
	pid_t pid;
	struct op *rest; /* stops the worker: a script's last op */
	struct op *script;
};

/* The interpreter, and the end of its code. */
_Noreturn void run_ops(struct op *op);
extern const char run_ops_end[];

#define op_call(laps, next, nr, ...) op_new(laps, next, nr, (long[6]){ __VA_ARGS__ })
struct op *op_new(uint64_t laps, struct op *next, long nr, const long arg[6]);
struct op *op_spin(uint64_t laps, struct op *next);
struct op *op_migrate(uint64_t laps, int cpu, struct op *next);
struct op *op_enter(uint64_t laps, int procs_fd, struct op *next);
struct op *op_exit(uint64_t laps);
struct op *op_exec(uint64_t laps, const char *path);
/* @nr ops of @laps each, which sleep for a moment. */
struct op *op_naps(unsigned int nr, uint64_t laps, struct op *next);
/* These go on to @next once the new task has ended. */
struct op *op_fork(uint64_t laps, struct op *child, struct op *next);
struct op *op_thread(uint64_t laps, struct op *child, struct op *next);
/* The user instructions of a script and of the tasks that it starts. */
uint64_t op_cost(const struct op *op);

struct worker worker_new(int cpu);
/* Lets the calling process become a worker, of which its parent calls worker_adopt(). */
_Noreturn void worker_main(struct op *rest);
struct worker worker_adopt(pid_t pid, struct op *rest);
void worker_begin(struct worker *worker, struct op *script);
void worker_begin_spinning(struct worker *worker);
/* Busy for a moment in every 100 microseconds, which costs an emulator far less. */
void worker_begin_dozing(struct worker *worker);
/* These four wait until the worker has stopped or ended, and return its user instructions. */
uint64_t worker_finish(struct worker *worker);
uint64_t worker_halt(struct worker *worker);
uint64_t worker_play(struct worker *worker, struct op *script);
uint64_t worker_run(struct worker *worker, uint64_t laps);
/* Returns once a spinning worker has done @laps more. */
void worker_await(const struct worker *worker, uint64_t laps);
void worker_kill(struct worker *worker);

/* At least one lap in the calling thread. */
void spin(uint64_t laps);

#endif
