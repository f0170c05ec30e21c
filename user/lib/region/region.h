/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Each thread keeps a tree of its regions. A call of a region is counted in one of two ways:
 *
 *	own	by the thread's own counter. The thread thereby claims that work.
 *	whole	by the process's counter, less what other threads have claimed. So a region around a
 *		parallel loop includes the pool's threads, which know nothing of it.
 *
 * Only one thread at a time has whole calls, so nothing is counted twice. That thread is the leader.
 *
 * An array of counts has a figure for each event, and then the CPU time. It wraps around.
 */
#ifndef GPMU_PRIVATE_REGION_H
#define GPMU_PRIVATE_REGION_H

#include <pthread.h>
#include <sys/queue.h>

#include "set/set.h"

#pragma GCC visibility push(hidden)

/* What all the regions of one name share. The last two fields are atomic. */
struct region_name {
	const char *text; /* first, so that a pointer to a text serves as a key */
	const struct region_thread *first_user;
	const struct region_thread *holder; /* is in such a region now; not kept for a team */
	bool team; /* two threads have been in such regions at once, so their calls are own ones */
};

/* With a region's parent, this finds it. */
struct region_key {
	const char *text;
	/* For an outermost region, the leader's innermost whole call at its begin; or NULL. */
	const struct region *anchor;
};

/* Its thread's lock guards it. */
struct region {
	struct region_key key; /* first, for tsearch() */
	struct region_name *name;
	struct region *parent, *child, *sibling; /* children are in the order of their first use */
	struct region **last_child;
	void *by_key; /* the children; only its own thread uses this */
	struct place *place; /* table.c's, under the regions' lock */
	uint32_t depth;
	bool anchored; /* it or a region around it has an anchor */
	bool abandoned; /* its thread ended in it */
	uint64_t calls, total_ns, first_ns, last_ns;
	uint64_t check; /* its thread's @nr_checks when it last ended */

	/* The call that is open. Changing @whole takes the regions' lock too. */
	bool open, whole;
	bool blind; /* it should be whole, but the process has no counter */
	bool has_own, holds_name;
	uint32_t nr_laps;
	struct region *below; /* the open call that began before this one */
	uint64_t entered_ns;
	uint64_t *entered;
	uint64_t *own_entered; /* with @has_own: what @entered would be if a whole call were an own one */

	uint32_t *flags; /* GPMU_COUNT_*, by event */
	uint64_t *margins; /* by how much the totals may be off, because threads were read in turn */
	uint64_t totals[];
};

struct region_thread {
	/* Under the regions' lock. */
	struct region_thread *next; /* in the order of their first region */

	LIST_ENTRY(region_thread) link; /* among those that have a @counter */
	pid_t tid;
	bool is_main;
	struct gpmu_counter *counter;
	struct gpmu_set *set; /* that counter's */
	bool shares_set;
	bool has_led; /* since its last check */

	/* Only the thread itself uses these. */
	volatile bool busy; /* it may hold a lock; for the signal handler */
	uint64_t checked_ns; /* when it last checked its counters */
	uint64_t retry_ns; /* when to try again to open them */

	pthread_mutex_t claim_lock; /* for the next two; comes after the lock of any thread */
	/* The sum of its claims. While one lasts, the counts at its start have been subtracted. */
	uint64_t *claimed;
	uint64_t nr_claims; /* that have begun or ended, so odd while one lasts; atomic */

	pthread_mutex_t lock; /* guards the rest, and its regions */
	struct region *root;
	struct region *current; /* the parent of the next region */
	struct region *top; /* the open call that began last */
	uint32_t nr_own; /* open calls of that kind */
	uint64_t nr_changes, nr_checks;
	uint64_t time_ns; /* of the last read */
	uint32_t *flags; /* likewise */
	uint64_t *margins; /* likewise */
	uint64_t now[];
};

/* The lock guards the rest, and comes before a thread's. The settings are fixed once there is a thread. */
extern struct gpmu_region_state {
	pthread_mutex_t lock;
	pthread_key_t key; /* leads to the caller's struct region_thread */

	struct gpmu_events *events;
	struct gpmu_metrics *metrics;
	size_t nr_events;
	size_t nr_named; /* the events after these are only the metrics' inputs */
	char *path, *save_path;
	bool whole_job; /* there may be whole calls */
	bool forked;

	struct region_thread *threads, **last_thread;
	bool has_claimants; /* a second thread has had regions, or the keeper has claimed */
	size_t nr_counted; /* threads that have a counter */
	enum gpmu_backend backend; /* of the last of those */
	void *names; /* for tsearch() */
	uint64_t started_ns;
	uint64_t nr_lost; /* calls that failed to begin */
	struct gpmu_saved_error loss; /* why the last of them did */

	/* These may be read without the lock. */
	bool prepared; /* there is a @key */
	struct region_thread *leader;
	const struct region *anchor; /* the leader's innermost whole call */
	bool has_main; /* the main thread has regions, and has not ended */
	bool terminating; /* SIGTERM has come */
} gpmu_regions;

/* What gpmu_regions_read() gives. */
struct gpmu_regions {
	struct gpmu_region *rows;
	size_t nr_rows, nr_sums;
	struct gpmu_snapshot *snapshot;
	/* What the process has counted since its first region, and in no region; or NULL. */
	struct gpmu_snapshot *process, *outside;
	const struct gpmu_metrics *metrics;
	struct place *root;
	double *imbalances;
	size_t *sum_of; /* by row, the row of its sum over the threads */
	size_t nr_threads;
	bool any_open;
	uint64_t nr_changes; /* while this stays the same and no region is open, so do the rows */
	uint64_t nr_lost;
	struct gpmu_saved_error loss;
};

/* setup.c */
int gpmu_region_prepare(void);
int gpmu_region_configure_default(void); /* under the regions' lock */

/* region.c */
void gpmu_region_end_thread(void *data);

/* tree.c */
struct region_thread *gpmu_region_thread_new(void); /* under the regions' lock */
struct region_name *gpmu_region_name_find(const char *text); /* likewise */
struct region_name *gpmu_region_name_get(const struct region_thread *thread, const char *text);
struct region *gpmu_region_find(const struct region *parent, const struct region_key *key);
struct region *gpmu_region_add(struct region_thread *thread, struct region *parent,
			       struct region_name *name, const struct region *anchor);

/* threads.c. All but gpmu_region_read() for an own call need the regions' lock. */
int gpmu_region_thread_start(struct region_thread *thread);
void gpmu_region_thread_stop(struct region_thread *thread);
void gpmu_region_threads_forget(void);
int gpmu_region_wake_dormant(void); /* after this, every thread's own counter runs */
bool gpmu_region_can_count_whole(void);
bool gpmu_region_is_dormant(const struct region_thread *thread);

/* For the keeper, so that no region has its work: once, and then around each checkpoint. */
void gpmu_region_count_keeper(void);
void gpmu_region_claim_for_keeper(bool begins);

struct gpmu_snapshot *gpmu_region_read_process(void); /* NULL if it has no counter */

/* Under the thread's lock: fills in its @now, @time_ns and @margins, and flags its open calls of that kind. */
int gpmu_region_read(struct region_thread *thread, bool whole);

/* Checks a thread's counters, and flags its regions if need be. */
void gpmu_region_verify(struct region_thread *thread);

/* table.c: gpmu_regions_read(), which may leave out the check of the counters. */
struct gpmu_regions *gpmu_region_tabulate(bool verify);

/* report.c: the report's text, for free(). */
char *gpmu_region_format(const struct gpmu_regions *table);

/* output.c. Its lock comes before the regions'. */
enum region_occasion {
	REGION_CHECKPOINT, /* only saves, as a run that is not complete */
	REGION_FLUSH,
	REGION_EXIT,
	REGION_SIGTERM,
};

extern pthread_mutex_t gpmu_region_output_lock;
bool gpmu_region_output_open(void); /* returns whether there is a file for checkpoints */
int gpmu_region_output(enum region_occasion occasion);
void gpmu_region_output_forget(void);

/* keeper.c */
void gpmu_region_keeper_start(void);
void gpmu_region_keeper_wake(void);
void gpmu_region_keeper_forget(void);
void gpmu_region_await_death(void);

#pragma GCC visibility pop

#endif
