/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What every file of the library shares. */
#ifndef GPMU_INTERNAL_H
#define GPMU_INTERNAL_H

#include <errno.h>
#include <locale.h>

#include <gpmu.h>
#include <gpmu/cgroup-tree.h>

#pragma GCC visibility push(hidden)

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define GPMU_MESSAGE_SIZE 1024
#define GPMU_SPACES " \t\r\n"

/* error.c */

/*
 * Records the thread's error, and returns -@code. The first "; " in @format itself ends the cause
 * and starts the advice. The format may hold %m, for @code.
 */
int gpmu_fail(enum gpmu_error kind, int code, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

int gpmu_fail_memory(void);
int gpmu_fail_flags(uint32_t flags); /* for flags that this version does not know */
int gpmu_fail_mixture(void); /* for targets whose kinds do not mix */

/* Puts some words before the cause of the thread's last error, and returns as gpmu_failure(). */
int gpmu_error_prefix(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The negative errno of the thread's last error, to pass on after a call that returned NULL. */
int gpmu_failure(void);

/* Names the event that caused the thread's last error, and returns as gpmu_failure(). */
int gpmu_blame(int event);

/* The program's words for a remedy. */
const char *gpmu_remedy(enum gpmu_remedy remedy);

/* How the caller can get the privilege that it lacks. Being root is not always enough. */
const char *gpmu_remedy_for_privilege(void);

/* An error put aside while something else is tried. */
struct gpmu_saved_error {
	enum gpmu_error kind;
	int code;
	int event;
	size_t cause_length;
	char message[GPMU_MESSAGE_SIZE];
};

void gpmu_error_save(struct gpmu_saved_error *saved);
int gpmu_error_restore(const struct gpmu_saved_error *saved);

/* text.c. None of it follows the program's locale. */

locale_t gpmu_c_locale(void);
bool gpmu_same_name(const char *a, const char *b);
void gpmu_lower_case(char *to, size_t size, const char *from);
char *gpmu_trim(char *text); /* in place */
bool gpmu_parse_number(const char *text, uint64_t *value); /* all of @text, decimal or 0x */
void gpmu_list_append(char *list, size_t size, const char *item); /* after ", " if need be */

/* Replaces each control character, which a terminal might obey, with a question mark. */
void gpmu_hide_controls(char *text);

/* The @max names that most resemble @wanted, the closest first. Offer each known name in turn. */
struct gpmu_suggestions {
	const char *wanted;
	const char **names;
	size_t max, count;
};

void gpmu_suggestions_offer(struct gpmu_suggestions *suggestions, const char *name);

/* Words up to three as a question in @text, and returns that; without any, GPMU_REMEDY_LIST. */
const char *gpmu_suggestions_advice(const struct gpmu_suggestions *suggestions, char *text,
				    size_t size);

/* claim.c. The calls on a claim return a negative errno, and set no error for it. */

uint64_t gpmu_process_start_ns(void); /* by CLOCK_REALTIME */

/* gpmu_claim_empty(), but it leaves the file as it is, and opens it with these further @flags. */
int gpmu_claim_open(struct gpmu_claim *claim, int flags);

/* Closes @fd. The file stays free for @claim until another process writes it. */
int gpmu_claim_close(struct gpmu_claim *claim, int fd);

/* saved/write.c */

/* gpmu_save_open() of @claim's file. It takes over the path, and leaves the rest to look at. */
struct gpmu_save *gpmu_save_claim(struct gpmu_claim *claim, const struct gpmu_saved_info *info,
				  const struct gpmu_metrics *metrics);

/* Fills in the rank and the number of ranks, from the environment. */
void gpmu_find_rank(struct gpmu_saved_info *info);

/*
 * Makes @run, which has no rows of CPUs, all that the file holds. A pipe or a device cannot be replaced,
 * and so takes this call only once. End with gpmu_save_abandon(), which leaves the file as it is.
 */
int gpmu_save_replace(struct gpmu_save *save, const struct gpmu_saved_reading *run, bool complete);
bool gpmu_save_can_replace(const struct gpmu_save *save);
void gpmu_save_abandon(struct gpmu_save *save);

/* task.c */

/* The times are in ticks. */
struct gpmu_task_stat {
	bool ended;
	pid_t parent;
	unsigned long long user, system, reaped_user, reaped_system;
	unsigned long long started; /* since the boot */
	unsigned long long reaped_faults;
	unsigned long long stack; /* its address, or 0 if the caller may not see it */
};

bool gpmu_task_read_stat(enum gpmu_ioc_kind kind, pid_t id, struct gpmu_task_stat *stat);
bool gpmu_task_has_children(enum gpmu_ioc_kind kind, pid_t id);
bool gpmu_task_is_reaped(pid_t id);
int gpmu_compare_pids(const void *a, const void *b);

static inline bool gpmu_kind_is_task(enum gpmu_ioc_kind kind)
{
	return kind == GPMU_KIND_THREAD || kind == GPMU_KIND_PROCESS;
}

static inline bool gpmu_kinds_mix(enum gpmu_ioc_kind a, enum gpmu_ioc_kind b)
{
	return a == b || (gpmu_kind_is_task(a) && gpmu_kind_is_task(b));
}

/* system.c */

/* calloc() that sets an error when it fails, and does not fail for a @count of 0. */
void *gpmu_alloc(size_t count, size_t size) __attribute__((malloc));

/* Makes room for one more than @count items in the array that @pointer is the address of. */
int gpmu_grow(void *pointer, size_t *capacity, size_t count, size_t size);

uint64_t gpmu_now_ns(void);

/* Guards machines and cached topology. It is never held across fork(), and does not nest. */
void gpmu_lock(void);
void gpmu_unlock(void);

/* Grows in the child at each fork(), which tells an object that it was inherited. */
extern unsigned int gpmu_generation;

static inline void gpmu_hold(uint32_t *references)
{
	__atomic_add_fetch(references, 1, __ATOMIC_RELAXED);
}

/* Returns whether that was the last reference. */
static inline bool gpmu_release(uint32_t *references)
{
	return !__atomic_sub_fetch(references, 1, __ATOMIC_ACQ_REL);
}

/* The place in the set's list of the event that the module's alerts call @index. */
size_t gpmu_set_alert_event(const struct gpmu_set *set, size_t index);

/* The stream of a set on the perf back end, and its next alert and last number; 0 if it has none. */
struct gpmu_alerts *gpmu_alerts_open_local(struct gpmu_set *set, int fd);
int gpmu_set_next_alert(struct gpmu_set *set, struct gpmu_alert *alert, uint64_t *sent);

#pragma GCC visibility pop

#endif
