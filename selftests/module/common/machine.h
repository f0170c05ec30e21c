/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The machine under test. machine_restore() undoes every change that is made through here. */
#ifndef COMMON_MACHINE_H
#define COMMON_MACHINE_H

#include <sys/types.h>

#include "check.h"
#include "vm/model/control.h"
#include "vm/model/stats.h"

/* Tests run on one CPU and their workers on another, so that its counts are the workers' alone. */
#define TEST_CPU 0
#define WORK_CPU 1

#define USER_UID 1000
#define OTHER_UID 1001

#define PARAMETER(name) "/sys/module/gpmu/parameters/" name

#ifdef __x86_64__
#define X86 true
#else
#define X86 false
#endif

extern bool emulated;

void machine_prepare(void);
void machine_restore(void);

/* Zeroed memory that every process of a test has at the same address. */
void *shared_alloc(size_t size);

char *read_text(const char *path, char *text, size_t size);
long read_number(const char *path);
int try_write(const char *path, const char *text);
void set_knob(const char *path, long value);

int nr_cpus(void);
void pin(pid_t tid, int cpu);
void cpu_set_online(int cpu, bool online);
/* Suspends the machine, and returns once it has woken. */
void suspend(void);
bool can_suspend(void);

/*
 * Call this before changing the emulated hypervisor (vm/model/control.h). With @reload, the test
 * will load the module under that change, so it has to be loaded afresh afterwards.
 */
void machine_will_change(bool reload);

int module_try_load(const char *parameters);
int module_try_unload(void);
void module_reload(const char *parameters);

/* Makes a cgroup below the tests' own, and returns a descriptor of it. */
int cgroup_make(const char *name);
int cgroup_try_remove(const char *name);
int cgroup_procs(int cgroup);
void cgroup_enter(int cgroup, pid_t pid);
int cgroup_root(void);

/* Become a user who may open the device and has the capabilities in @mask. */
void become(uid_t uid, uint64_t mask);
/* Forks a child that cannot outlive the caller. */
pid_t spawn(void);
/* Returns the child's exit status, or 128 plus its signal. */
int reap(pid_t pid);

#endif
