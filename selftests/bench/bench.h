/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The benchmark: each operation is written once, and is run through gpmu and through perf_event. */
#ifndef GPMU_BENCH_H
#define GPMU_BENCH_H

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))
#define MAX_EVENTS 8
#define MAX_CPUS 16
#define MAX_TARGETS 1000
#define HOME_CPU 0 /* where the measured thread runs */
#define AWAY_CPU 1
#define NSEC_PER_SEC 1000000000ULL

/* What to count: the first nr_events of event_codes[]. */
struct spec {
	int nr_events;
	int group_size; /* 0 for one group of them all */
	const pid_t *tids; /* threads, or else */
	const int *cgroups; /* descriptors of cgroups, on HOME_CPU, or else the first CPUs */
	int nr_targets;
	bool inherit;
	bool kernel; /* kernel mode as well as user mode */
	uint64_t period; /* of alerts or samples */
};

/* What a listener has received. */
struct received {
	uint64_t messages;
	uint64_t lost;
	uint64_t last_ns; /* when the latest overflow happened */
};

/* A function that fails ends the process with a message. Open sets go with the process. */
struct side {
	const char *name;
	const char *const *stat_command;
	void *(*open)(const struct spec *spec);
	void (*start)(void *set);
	void (*stop)(void *set);
	void (*read)(void *set);
	/* As the side's own tools read. Only gpmu's check that the counters are as it left them. */
	void (*read_as_tool)(void *set);
	void (*close)(void *set); /* gpmu only */
	/* Count four events of the calling thread, to be read without a system call. */
	void *(*open_mapped)(void);
	void (*read_mapped)(void *set);
	/* Sleep until there is a message, and take all that there are. */
	void (*receive)(void *set, struct received *got);
	/* Once stopped: how many crossings or samples went missing. */
	uint64_t (*lost)(void *set, const struct received *got);
};

extern const struct side gpmu_side, perf_side;
extern const uint64_t event_codes[MAX_EVENTS];

/* All but WORK are the emulator's tallies, which vm/model/stats.h describes. */
enum figure {
	READS,
	WRITES,
	EXITS,
	REPROGRAMMINGS,
	HOST_EVENTS,
	WORK, /* guest instructions if emulated, else nanoseconds */
	NR_FIGURES
};

struct cost {
	double of[NR_FIGURES];
	double ipis, ipis_before; /* the second is a control, for a row that has one */
};

/* measure.c */
enum scope {
	THIS_CPU,
	ALL_CPUS,
};

struct job {
	void (*run)(void *arg);
	void (*between)(void *arg); /* not measured; optional */
	void *arg;
	enum scope scope;
	int runs; /* 0 for the default */
	bool least; /* the least run rather than the median, where each one spans timer ticks */
};

extern bool emulated;
struct cost measure(const struct job *job);
struct cost cost_less(struct cost a, struct cost b);
double median(double *values, int n);
uint64_t now_ns(void);
void spin(uint64_t instructions);

/* system.c */
struct setting {
	const char *path;
	const char *value;
	char before[32];
};

void pin(int cpu);
/* The CPUs on which the module may deliver alerts. *@cpus gets those that it had. */
void swap_delivery_cpus(cpu_set_t *cpus);
void run_first(void);
pthread_t start_thread(void *(*run)(void *), void *arg);
void settle(void);
int nr_cpus(void);
bool write_file(const char *path, const char *text);
uint64_t count_ipis(int first_cpu, int last_cpu);
void override(struct setting *setting);
void restore(const struct setting *setting);
void make_cgroups(int n);
int enter_cgroup(int index, pid_t pid);
void remove_cgroups(void);

/* The operations. Each runs in a process of its own, on HOME_CPU. */
typedef struct cost operation(const struct side *side, int n);

/* switch.c */
extern struct cost bare_switch;
operation op_round_trip, op_idle, op_switch, op_beside_perf, op_threads;
operation op_sleep, op_uncounted, op_uncounted_sleep;
operation op_sets, op_sets_on_one, op_tasks, op_cgroups;

/* read.c */
operation op_read, op_read_as_tool, op_read_rarely, op_page, op_start_stop, op_cpus, op_process,
	op_unused;
operation op_close_on_thread, op_close_on_cpu;

/* overflow.c */
operation op_overflow, op_latency, op_rate;

#endif
