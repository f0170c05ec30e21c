/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * The interface of gpmu.ko: ioctls on /dev/gpmu, a mapped page, and the generic-netlink family
 * that gpmu.yaml specifies.
 *
 * An open file holds at most one counter set: a list of events, and of targets to count them on.
 *
 *	CREATE, ADD..., START, READ..., STOP, READ, close()
 *
 * Every ioctl structure starts with its size and may grow at the end. A larger one is accepted if
 * the part that the module does not know is zero (E2BIG otherwise). Reserved fields must be zero
 * and unknown flags are refused (EINVAL). Layouts are the same for every word size and page size.
 */
#ifndef _UAPI_LINUX_GPMU_H
#define _UAPI_LINUX_GPMU_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define GPMU_DEVICE "/dev/gpmu"

#define GPMU_MAX_EVENTS 256 /* in one set */
#define GPMU_MAX_TASK_EVENTS 4096 /* in all of one user's sets that follow one thread */
#define GPMU_MAX_THRESHOLD (1ULL << 62)
#define GPMU_MAX_SPACING (1ULL << 40)
#define GPMU_MIN_WINDOW_NS 10000000ULL
#define GPMU_MAX_WINDOW_NS (86400 * 1000000000ULL)
#define GPMU_NAME_SIZE 64
/* General counters that perf keeps while events take turns, unless a group would then never fit. */
#define GPMU_LEFT_FOR_PERF 2

/* The instance's PMU type. Each tier allows what those before it do. */
enum gpmu_tier {
	GPMU_TIER_OFF, /* from the module: not found yet */
	GPMU_TIER_ARCHITECTURAL,
	GPMU_TIER_STANDARD,
	GPMU_TIER_ENHANCED,
};

enum gpmu_state {
	GPMU_STATE_IDLE, /* no set exists, and no counter is held */
	GPMU_STATE_ACTIVE, /* the sets have their counters */
	GPMU_STATE_PAUSED, /* lent out, by GPMU_IOC_PAUSE or for a suspend */
	GPMU_STATE_WAITING, /* sets wait for counters that pinned perf events hold */
};

/* Counters that count one event only. Arm has GPMU_FIXED_CYCLES alone. */
enum gpmu_fixed {
	GPMU_FIXED_INSTRUCTIONS,
	GPMU_FIXED_CYCLES,
	GPMU_FIXED_REF_CYCLES,
	GPMU_FIXED_SLOTS,
};

#define GPMU_INFO_REF_CYCLES (1U << 0) /* x86: reference cycles (0x0300) count */
#define GPMU_INFO_TIER_FORCED (1U << 1) /* the tier= parameter is not "auto" */
/* x86: the kernel's perf driver does not know which counters this processor's events need. */
#define GPMU_INFO_PERF_UNCONSTRAINED (1U << 2)

/**
 * struct gpmu_ioc_info - what this machine's PMU offers; all but @size is output
 * @size: sizeof(struct gpmu_ioc_info)
 * @flags: GPMU_INFO_*
 * @platform: the name in tables/platforms.tsv
 * @tier: the enum gpmu_tier that is enforced
 * @tier_found: the tier found by counting; GPMU_TIER_OFF until the module has had the counters
 *	and seen them move. GPMU_IOC_INFO tries again.
 * @state: enum gpmu_state
 * @general: mask of the general counters that count
 * @fixed: mask, by enum gpmu_fixed, of the fixed counters that count and that the module may use.
 *	It leaves GPMU_FIXED_SLOTS to perf, and counts that event on a general counter.
 * @width: bits in a hardware counter
 * @reserved: zero
 */
struct gpmu_ioc_info {
	__u32 size;
	__u32 flags;
	char platform[32];
	__u32 tier;
	__u32 tier_found;
	__u32 state;
	__u32 general;
	__u32 fixed;
	__u32 width;
	__u64 reserved[2];
};

/* Why CREATE or ADD failed, with the errno that goes with it. */
enum gpmu_reason {
	GPMU_REASON_NONE, /* the errno says it all */
	GPMU_REASON_EVENT, /* EINVAL: the event's flags or threshold make no sense */
	GPMU_REASON_ENCODING, /* EINVAL: its config has bits that are not the caller's to set */
	GPMU_REASON_UNLISTED, /* EOPNOTSUPP: no tier of this platform counts it */
	GPMU_REASON_TIER, /* EOPNOTSUPP: it needs tier_needed */
	GPMU_REASON_TOO_BIG, /* ENOSPC: its group, beside the set's pinned events, can never fit */
	GPMU_REASON_NO_ROOM, /* EBUSY: pinned events of other sets leave it no counter on cpu */
	GPMU_REASON_PERF, /* EBUSY: pinned perf events leave it no counter */
	GPMU_REASON_PAUSED, /* EBUSY: the counters are lent out */
	GPMU_REASON_SILENT, /* EIO: no counter counts rightly; the host may have none to spare */
	GPMU_REASON_PRIVILEGE, /* EACCES: needs CAP_PERFMON or CAP_SYS_ADMIN */
	GPMU_REASON_PTRACE, /* EACCES: the caller could not ptrace the task */
	GPMU_REASON_MAX_EVENTS, /* E2BIG: GPMU_MAX_EVENTS */
	GPMU_REASON_MAX_TASK_EVENTS, /* EDQUOT: GPMU_MAX_TASK_EVENTS */
	GPMU_REASON_MAX_SETS, /* EDQUOT: the max_sets parameter, for each user */
	GPMU_REASON_MAX_TASKS, /* EDQUOT: max_tasks */
	GPMU_REASON_MAX_MEMORY, /* EDQUOT: max_memory_mib */
};

/**
 * struct gpmu_ioc_refusal - a refusal as data; output only
 * @reason: enum gpmu_reason
 * @event: index of the event at fault, or -1
 * @tier_needed: for GPMU_REASON_TIER
 * @tier: the tier that is enforced
 * @cpu: the CPU at fault, or -1
 * @holder: for NO_ROOM and PAUSED, a process that is in the way, in the caller's pid namespace;
 *	0 if unknown or not the caller's to know
 * @limit: for GPMU_REASON_MAX_*, the limit
 */
struct gpmu_ioc_refusal {
	__u32 reason;
	__s32 event;
	__u32 tier_needed;
	__u32 tier;
	__s32 cpu;
	__s32 holder;
	__u64 limit;
};

#define GPMU_EVENT_USER (1U << 0) /* count in user mode */
#define GPMU_EVENT_KERNEL (1U << 1) /* count in kernel mode; privileged */
#define GPMU_EVENT_MEMBER (1U << 2) /* in one group with the event before it */
#define GPMU_EVENT_PINNED (1U << 3) /* its group never rotates */
#define GPMU_EVENT_WEAK (1U << 4) /* its group is split up if it cannot fit, or crowds perf */

/* A threshold applies to each CPU of a CPU or cgroup target and to each thread of a task target. */
enum gpmu_trigger {
	GPMU_TRIGGER_NONE,
	GPMU_TRIGGER_EVERY, /* at each multiple of the threshold */
	GPMU_TRIGGER_ONCE, /* when the count first reaches it */
	GPMU_TRIGGER_ABOVE, /* when a window's count reaches it, unless already raised */
};

/**
 * struct gpmu_ioc_event - one event of a set
 * @config: on x86 event, umask, edge, inv and cmask where PERFEVTSEL has them, with 0x0300 for
 *	reference cycles and 0x0400 for top-down slots as in perf; on Arm the event number
 * @flags: GPMU_EVENT_*, with at least one of USER and KERNEL
 * @trigger: enum gpmu_trigger. An event with one has a counter to itself, and pins its group.
 * @threshold: 1 to GPMU_MAX_THRESHOLD with a trigger, else 0
 * @window_ns: for GPMU_TRIGGER_ABOVE, else 0. Windows lie end to end from the first START.
 * @clear_below: for GPMU_TRIGGER_ABOVE, a whole window with fewer events than this clears the
 *	alert, as do the thread's exit, the target's removal and closing the set. At most
 *	@threshold; 0 means @threshold.
 * @name: a label that alerts carry; any bytes, ending in NUL
 * @reserved: zero
 */
struct gpmu_ioc_event {
	__u64 config;
	__u32 flags;
	__u32 trigger;
	__u64 threshold;
	__u64 window_ns;
	__u64 clear_below;
	char name[GPMU_NAME_SIZE];
	__u64 reserved[3];
};

#define GPMU_CREATE_ALERT_FD (1U << 0) /* alert_fd is set */

/**
 * struct gpmu_ioc_create - give this file its set, stopped and with no target
 * @size: sizeof(struct gpmu_ioc_create)
 * @flags: GPMU_CREATE_*
 * @events: address of an array of struct gpmu_ioc_event
 * @nr_events: its length, 1 to GPMU_MAX_EVENTS
 * @alert_fd: a bound generic-netlink socket that is to receive the set's alerts. The set holds it
 *	open. Process ids are those of the caller's pid namespace.
 * @id: output: the set's id in netlink messages; never reused while the module is loaded
 * @reserved: zero
 * @refusal: output
 *
 * EEXIST if the file has a set. After any other failure, CREATE may be tried again. The set
 * takes counters from its first target on, and perf has the rest. If the caller is privileged, the
 * set's events go before the pinned events of sets whose creators were not.
 */
struct gpmu_ioc_create {
	__u32 size;
	__u32 flags;
	__aligned_u64 events;
	__u32 nr_events;
	__s32 alert_fd;
	__u64 id;
	__u64 reserved[2];
	struct gpmu_ioc_refusal refusal;
};

/* A set's targets are all CPUs, all tasks (threads and processes), or all cgroups. */
enum gpmu_ioc_kind {
	GPMU_KIND_CPUS = 1, /* whatever runs on the CPUs; privileged */
	GPMU_KIND_THREAD, /* one thread */
	GPMU_KIND_PROCESS, /* every thread that the process has now */
	GPMU_KIND_CGROUP, /* a cgroup v2 and those below it, on the CPUs; privileged */
};

#define GPMU_ADD_NEW_THREADS (1U << 0) /* follow the threads that followed tasks create */
#define GPMU_ADD_NEW_PROCESSES (1U << 1) /* follow the processes that they create */
#define GPMU_ADD_ON_EXEC (1U << 2) /* count a task only from its next exec */

/**
 * struct gpmu_ioc_add - add a target, whether or not the set runs
 * @size: sizeof(struct gpmu_ioc_add)
 * @flags: GPMU_ADD_*, for tasks only
 * @target: the caller's number for this target, unique in the set (EEXIST)
 * @kind: enum gpmu_ioc_kind
 * @object: a thread or process id, 0 for the caller; a descriptor of a cgroup's directory; 0 for
 *	CPUs. ESRCH if the task is gone, EEXIST if the set already follows it.
 * @nr_cpu_words: length of @cpus; 0 for every CPU that is present, and for tasks
 * @cpus: address of an array of __u64; CPU n is bit n % 64 of word n / 64. A CPU may be offline,
 *	but must be possible (ENXIO).
 * @reserved: zero
 * @refusal: output
 */
struct gpmu_ioc_add {
	__u32 size;
	__u32 flags;
	__u32 target;
	__u32 kind;
	__s32 object;
	__u32 nr_cpu_words;
	__aligned_u64 cpus;
	__u64 reserved[2];
	struct gpmu_ioc_refusal refusal;
};

#define GPMU_VALUE_DISTURBED (1U << 0) /* something else wrote, took or froze the counter */
#define GPMU_VALUE_UNVERIFIED (1U << 1) /* only the tier= parameter allows the event */

/**
 * struct gpmu_ioc_value - one event's totals, which never decrease
 * @count: events counted, unscaled
 * @running_ns: the part of the row's enabled_ns during which they were counted
 * @paced: the part of the row's pace during which they were counted
 * @crossings: thresholds passed, summed over the row's CPUs or threads
 * @flags: GPMU_VALUE_*; a flag stays set
 * @disturbances: grows with each disturbance, which tells the intervals that had one
 */
struct gpmu_ioc_value {
	__u64 count;
	__u64 running_ns;
	__u64 paced;
	__u64 crossings;
	__u32 flags;
	__u32 disturbances;
};

#define GPMU_ROW_OFFLINE (1U << 0) /* the CPU is offline now (in a sum: one of them is) */
#define GPMU_ROW_GONE (1U << 1) /* every task has ended, or the cgroup was removed */
#define GPMU_ROW_MISSED (1U << 2) /* a new task was not followed: no memory, or a limit */
#define GPMU_ROW_PRIVILEGED_EXEC (1U << 3) /* a task gained privilege and was dropped */

/**
 * struct gpmu_ioc_row - a target's totals; one struct gpmu_ioc_value for each event follows it
 * @target: as given to ADD
 * @cpu: the CPU, or -1 for tasks and for sums
 * @flags: GPMU_ROW_*
 * @paused_ms: the part of @enabled_ns that fell in a pause or a suspend, rounded up and modulo 2^32.
 *	No event runs then, and what was missed must not be estimated from the rest.
 * @enabled_ns: time for which the set ran with the target on an online CPU. For tasks and
 *	cgroups that is their CPU time. It goes on during a pause.
 * @pace: core cycles in that time, or 0. The module counts them while the set's events have to
 *	take turns, with each other or with other sets', because time includes steal and cycles do not.
 * @pace_ns: the part of @enabled_ns that @pace covers. Where it covers all of an interval, scale
 *	by pace / paced; elsewhere by enabled_ns / running_ns.
 */
struct gpmu_ioc_row {
	__u32 target;
	__s32 cpu;
	__u32 flags;
	__u32 paused_ms;
	__u64 enabled_ns;
	__u64 pace;
	__u64 pace_ns;
};

#define GPMU_ROW_SIZE(nr_events) \
	(sizeof(struct gpmu_ioc_row) + (nr_events) * sizeof(struct gpmu_ioc_value))

#define GPMU_READ_SUM_CPUS (1U << 0) /* one row for each target */
#define GPMU_READ_VERIFY (1U << 1) /* first check the controls, and that the counters count */

/**
 * struct gpmu_ioc_read - read everything
 * @size: sizeof(struct gpmu_ioc_read)
 * @flags: GPMU_READ_*
 * @rows: address of room for @max_rows rows of GPMU_ROW_SIZE() bytes each
 * @max_rows: rows that do not fit are left out
 * @reserved: zero
 *
 * Rows come in order of target, then CPU. A task target has one, for all the tasks that it has
 * followed. The ioctl returns the number of rows that the set has, which may exceed @max_rows.
 *
 * read(2) does the same with no flag, and costs less. It returns the size of all the rows, or
 * fails with ENOSPC if they do not fit.
 */
struct gpmu_ioc_read {
	__u32 size;
	__u32 flags;
	__aligned_u64 rows;
	__u32 max_rows;
	__u32 reserved;
};

/**
 * struct gpmu_ioc_delivery - what became of one event's crossings
 * @delivered: crossings in alerts that the owner's socket took
 * @lost: all others. Once the set is stopped, the two add up to the crossings of its rows,
 *	those of removed targets included.
 */
struct gpmu_ioc_delivery {
	__u64 delivered;
	__u64 lost;
};

/**
 * struct gpmu_ioc_flush - send every alert recorded so far, and account for them
 * @size: sizeof(struct gpmu_ioc_flush)
 * @flags: zero
 * @deliveries: address of one struct gpmu_ioc_delivery for each event, or 0
 * @seq: output: the last sequence number used for the owner, so that a loss at the end shows
 */
struct gpmu_ioc_flush {
	__u32 size;
	__u32 flags;
	__aligned_u64 deliveries;
	__u64 seq;
};

/**
 * struct gpmu_ioc_space - have an event's alerts come at random counts, as samples for a profile
 * @size: sizeof(struct gpmu_ioc_space)
 * @event: its index. It has GPMU_TRIGGER_EVERY and a threshold of 1, so each event is a crossing.
 * @spacing: the mean number of events from one alert to the next, 1 to GPMU_MAX_SPACING
 *
 * Each gap is 0.5 to 1.5 times @spacing, but the first of a CPU or thread is anything up to it.
 * Give a spacing before the first ADD. A later one takes effect after two more alerts. Events after
 * the last alert are in the count, and not among the crossings. A few alerts of each CPU may wait
 * for the next GPMU_IOC_FLUSH.
 */
struct gpmu_ioc_space {
	__u32 size;
	__u32 event;
	__u64 spacing;
};

/**
 * struct gpmu_ioc_reg - one PMU register
 * @name: as in the vendor's manual, such as "IA32_PERFEVTSEL0" or "PMEVCNTR3_EL0"
 * @value: what it holds
 */
struct gpmu_ioc_reg {
	char name[32];
	__u64 value;
};

#define GPMU_MAX_REGS 80

/**
 * struct gpmu_ioc_regs - read a CPU's PMU registers; privileged
 * @size: sizeof(struct gpmu_ioc_regs)
 * @cpu: an online CPU (ENXIO)
 * @regs: address of room for @max_regs struct gpmu_ioc_reg
 * @max_regs: GPMU_MAX_REGS is enough
 * @reserved: zero
 *
 * The ioctl returns the number of registers that the CPU has.
 */
struct gpmu_ioc_regs {
	__u32 size;
	__u32 cpu;
	__aligned_u64 regs;
	__u32 max_regs;
	__u32 reserved;
};

/* The numbers hold no size, so that they stay the same when a structure grows. */
#define GPMU_IOC_TYPE 0xb9
#define GPMU_IOC_INFO _IO(GPMU_IOC_TYPE, 0x80) /* struct gpmu_ioc_info */
#define GPMU_IOC_CREATE _IO(GPMU_IOC_TYPE, 0x81) /* struct gpmu_ioc_create */
#define GPMU_IOC_REGS _IO(GPMU_IOC_TYPE, 0x82) /* struct gpmu_ioc_regs */
/*
 * Lend every counter to perf, until this file is closed or gives RESUME. The sets take the
 * counters back once all pauses have ended. Privileged; the argument is 0.
 */
#define GPMU_IOC_PAUSE _IO(GPMU_IOC_TYPE, 0x83)
#define GPMU_IOC_RESUME _IO(GPMU_IOC_TYPE, 0x84)
/* These fail with EBADFD before CREATE. */
#define GPMU_IOC_ADD _IO(GPMU_IOC_TYPE, 0x85) /* struct gpmu_ioc_add */
#define GPMU_IOC_REMOVE _IO(GPMU_IOC_TYPE, 0x86) /* the target's number, by value (ENOENT) */
#define GPMU_IOC_START _IO(GPMU_IOC_TYPE, 0x87) /* 0 */
#define GPMU_IOC_STOP _IO(GPMU_IOC_TYPE, 0x88) /* 0; the totals stay, and START adds to them */
#define GPMU_IOC_READ _IO(GPMU_IOC_TYPE, 0x89) /* struct gpmu_ioc_read */
#define GPMU_IOC_FLUSH _IO(GPMU_IOC_TYPE, 0x8a) /* struct gpmu_ioc_flush */
#define GPMU_IOC_SPACE _IO(GPMU_IOC_TYPE, 0x8b) /* struct gpmu_ioc_space */
/*
 * The argument is a CPU, by value. Any but the caller's own fails with EBUSY, unless the set is
 * stopped or has no task left; then one beyond the last fails with ENXIO.
 *
 * Returns 1 if the set has counted there, and a counter of an event that any code causes, in user
 * mode alone, has stood still since anybody's last look; else 0. If the caller has run on that CPU
 * meanwhile, the host has stopped the counter. Call this before GPMU_READ_VERIFY, which may revive it.
 */
#define GPMU_IOC_LOOK _IO(GPMU_IOC_TYPE, 0x8c)

#define GPMU_PAGE_COUNTERS 32
/* An offset for mmap(2): the caller keeps a perf event mapped, for which perf allows it RDPMC. */
#define GPMU_PAGE_RDPMC_HELD 0x100000

/**
 * struct gpmu_page_counter - how to read one event
 * @index: the operand for RDPMC
 * @reserved: zero
 * @start: a value that the counter had
 * @count: the event's count at that moment
 */
struct gpmu_page_counter {
	__u32 index;
	__u32 reserved;
	__u64 start;
	__u64 count;
};

/**
 * struct gpmu_page - lets a thread read its counts without a system call, on x86
 * @seq: changes whenever the rest does
 * @nr: the set's number of events, or 0 if the thread has to use GPMU_IOC_READ
 * @limit: a power of two; no true difference is this large
 * @counter: one for each event
 *
 * Map one page, read-only and shared, at offset 0 or GPMU_PAGE_RDPMC_HELD. Children do not inherit
 * the mapping. It works for a set with one target of tasks, and in one thread of that target. If
 * the target is one GPMU_KIND_THREAD with no flag, that is the thread, and otherwise it is the
 * first that mapped the page:
 *
 *	seq = page->seq;
 *	nr = page->nr;
 *	for (i = 0; i < nr; i++) {
 *		delta = rdpmc(page->counter[i].index) - page->counter[i].start;
 *		count[i] = page->counter[i].count + delta;
 *	}
 *
 * with compiler barriers around the loop. Discard the result if @nr was 0, a delta reached @limit
 * or @seq has changed. @nr is 0 until the thread's first READ, while the set is stopped or has a
 * trigger, and where RDPMC is not allowed. It also stays 0 until the next READ from any moment at
 * which an event was not counted, so that nobody overlooks a gap, or at which another thread of the
 * target ran. In that last case alone, @seq does not change with it. On Arm @nr is always 0.
 *
 * On any architecture, the page also makes that thread's READ cheap while the others sleep.
 */
struct gpmu_page {
	__u32 seq;
	__u32 nr;
	__u64 limit;
	struct gpmu_page_counter counter[GPMU_PAGE_COUNTERS];
};

#define GPMU_FAMILY_NAME "gpmu"
#define GPMU_FAMILY_VERSION 1
/* For CAP_SYS_ADMIN in the initial network namespace. Its alerts carry no address. */
#define GPMU_MCGRP_ALERTS "alerts"

enum gpmu_cmd {
	GPMU_CMD_STATUS_GET = 1, /* do, for anyone: GPMU_A_STATUS_* */
	GPMU_CMD_SET_GET, /* do by id, or dump: GPMU_A_SET_*; unprivileged users see their own */
	GPMU_CMD_ALERT, /* notification: GPMU_A_ALERT_* */
	GPMU_CMD_CLEAR, /* notification: GPMU_A_ALERT_*, without what only a crossing has */
	GPMU_CMD_UNLOAD, /* notification to the group, as the module leaves: GPMU_A_STATUS_SEQ */
};

enum {
	GPMU_A_STATUS_PAD = 1,
	GPMU_A_STATUS_PLATFORM, /* string; up to WIDTH as in struct gpmu_ioc_info */
	GPMU_A_STATUS_FLAGS, /* u32 */
	GPMU_A_STATUS_TIER, /* u32 */
	GPMU_A_STATUS_TIER_FOUND, /* u32 */
	GPMU_A_STATUS_STATE, /* u32 */
	GPMU_A_STATUS_GENERAL, /* u32 */
	GPMU_A_STATUS_FIXED, /* u32 */
	GPMU_A_STATUS_WIDTH, /* u32 */
	GPMU_A_STATUS_SETS, /* u32: how many exist, of all users */
	GPMU_A_STATUS_SEQ, /* u64: the group's last sequence number; absent where it is not heard */
	GPMU_A_STATUS_ALERT_RATE, /* u32: the alert_rate parameter */
	GPMU_A_STATUS_PAUSED_BY, /* u32: a pausing process; only for the privileged */
	GPMU_A_STATUS_VERSION, /* string: the module's */
	GPMU_A_STATUS_HELD_GENERAL, /* u32: general counters held, on the CPU that has most */
	GPMU_A_STATUS_HELD_FIXED, /* u32: mask, by enum gpmu_fixed, of those held on any CPU */

	__GPMU_A_STATUS_MAX,
	GPMU_A_STATUS_MAX = __GPMU_A_STATUS_MAX - 1
};

enum {
	GPMU_A_SET_PAD = 1,
	GPMU_A_SET_ID, /* u64 */
	GPMU_A_SET_PID, /* u32: its creator, in the reader's pid namespace; 0 if outside it */
	GPMU_A_SET_UID, /* u32 */
	GPMU_A_SET_COMM, /* binary: its creator's name, without a NUL */
	GPMU_A_SET_RUNNING, /* flag */
	GPMU_A_SET_KIND, /* u32: enum gpmu_ioc_kind of the first target; absent before one */
	GPMU_A_SET_TARGETS, /* u32: how many */
	GPMU_A_SET_TASKS, /* u32: threads followed now */
	GPMU_A_SET_CPUS, /* string: a list such as "0-3,8", for CPUs and cgroups */
	GPMU_A_SET_EVENT, /* nest of GPMU_A_EVENT_*, repeated in the set's order */

	__GPMU_A_SET_MAX,
	GPMU_A_SET_MAX = __GPMU_A_SET_MAX - 1
};

enum {
	GPMU_A_EVENT_PAD = 1,
	GPMU_A_EVENT_CONFIG, /* u64; as in struct gpmu_ioc_event */
	GPMU_A_EVENT_FLAGS, /* u32 */
	GPMU_A_EVENT_TRIGGER, /* u32; this and the rest only with a trigger */
	GPMU_A_EVENT_THRESHOLD, /* u64 */
	GPMU_A_EVENT_WINDOW_NS, /* u64; only for GPMU_TRIGGER_ABOVE */
	GPMU_A_EVENT_CLEAR_BELOW, /* u64; likewise */
	GPMU_A_EVENT_NAME, /* binary, without a NUL; absent if empty */

	__GPMU_A_EVENT_MAX,
	GPMU_A_EVENT_MAX = __GPMU_A_EVENT_MAX - 1
};

enum {
	GPMU_A_ALERT_PAD = 1,
	GPMU_A_ALERT_SEQ, /* u64: from 1; each set has a series, and the group has one */
	GPMU_A_ALERT_TIME_NS, /* u64: CLOCK_MONOTONIC */
	GPMU_A_ALERT_SET, /* u64: the set's id */
	GPMU_A_ALERT_TARGET, /* u32 */
	GPMU_A_ALERT_INDEX, /* u32: the event's place in the set */
	GPMU_A_ALERT_EVENT, /* nest of GPMU_A_EVENT_* */
	GPMU_A_ALERT_COUNT, /* u64: this CPU's or thread's count; for ABOVE, in the window */
	GPMU_A_ALERT_CROSSINGS, /* u64: how many this alert stands for; not in CLEAR */
	GPMU_A_ALERT_TOTAL, /* u64: this CPU's or thread's crossings so far; not in CLEAR */
	GPMU_A_ALERT_CPU, /* u32; absent from a thread's CLEAR */
	GPMU_A_ALERT_PID, /* u32; absent, with TID and COMM, from a CPU's CLEAR */
	GPMU_A_ALERT_TID, /* u32; both 0 for the idle task, or one outside the pid namespace */
	GPMU_A_ALERT_COMM, /* binary, without a NUL */
	GPMU_A_ALERT_CGROUP, /* u64: the task's cgroup v2 id, which is its directory's inode number */
	GPMU_A_ALERT_IP, /* u64: where known, and only for the owner */

	__GPMU_A_ALERT_MAX,
	GPMU_A_ALERT_MAX = __GPMU_A_ALERT_MAX - 1
};

#endif /* _UAPI_LINUX_GPMU_H */
