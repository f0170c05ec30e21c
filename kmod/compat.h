/* SPDX-License-Identifier: GPL-2.0-only */
/* Every difference between the supported kernels. features.sh finds out which apply. */
#ifndef GPMU_COMPAT_H
#define GPMU_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/timer.h>
#include <linux/user-return-notifier.h>

#include "features.h"

#if !defined(CONFIG_X86_64) && !defined(CONFIG_ARM64)
#error "gpmu supports x86-64 and arm64 only"
#endif
#ifdef CONFIG_PREEMPT_RT
#error "gpmu allocates in tracepoint probes, which PREEMPT_RT forbids"
#endif
#if !defined(CONFIG_PERF_EVENTS) || !defined(CONFIG_TRACEPOINTS) || !defined(CONFIG_CGROUPS)
#error "gpmu needs CONFIG_PERF_EVENTS, CONFIG_TRACEPOINTS and CONFIG_CGROUPS"
#endif

#ifndef GPMU_HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#ifndef GPMU_HAVE_VM_FLAGS_MOD
static inline void vm_flags_mod(struct vm_area_struct *vma, unsigned long set, unsigned long clear)
{
	vma->vm_flags = (vma->vm_flags | set) & ~clear;
}
#endif

#ifdef GPMU_HAVE_CPUID_API
#include <asm/cpuid/api.h>
#endif

#ifndef GPMU_HAVE_WRMSRQ
#define rdmsrq rdmsrl
#define rdmsrq_safe rdmsrl_safe
#define wrmsrq wrmsrl
#endif

#ifndef GPMU_HAVE_TIMER_DELETE
#define timer_delete(timer) del_timer(timer)
#define timer_delete_sync(timer) del_timer_sync(timer)
#endif

/* Only a kernel with KVM for x86 can call us on the way to user mode. The mapped page needs that. */
#ifdef CONFIG_USER_RETURN_NOTIFIER
#define GPMU_CAN_SEE_RETURNS true
#define gpmu_return_notifier_init(notifier, func) ((notifier)->on_user_return = (func))
#else
#define GPMU_CAN_SEE_RETURNS false
#define gpmu_return_notifier_init(notifier, func) ((void)(notifier), (void)(func))
#define user_return_notifier_register(notifier) ((void)(notifier))
#define user_return_notifier_unregister(notifier) ((void)(notifier))
#endif

/* How hw_perf_event.idx numbers Arm's counters. A known count confirms it at load. */
#ifdef GPMU_HAVE_ARM_CNTR_MASK
#define GPMU_ARM_IDX_CYCLES 31
#define GPMU_ARM_IDX_FIRST 0
#else
#define GPMU_ARM_IDX_CYCLES 0
#define GPMU_ARM_IDX_FIRST 1
#endif

/* A kernel that cannot keep the unprivileged out of a multicast group gets no multicast. */
#if defined(GPMU_HAVE_MCAST_CAP_FLAG)
#define GPMU_MCAST_PRIVILEGED .flags = GENL_MCAST_CAP_SYS_ADMIN
#define GPMU_CAN_MULTICAST true
#elif defined(GPMU_HAVE_MCAST_CAP_FIELD)
#define GPMU_MCAST_PRIVILEGED .cap_sys_admin = 1
#define GPMU_CAN_MULTICAST true
#else
#define GPMU_MCAST_PRIVILEGED
#define GPMU_CAN_MULTICAST false
#endif

/* The parameters of the tracepoints' probes. */
#ifdef GPMU_HAVE_SWITCH_STATE
#define GPMU_SWITCH_PARAMS \
	bool preempt, struct task_struct *prev, struct task_struct *next, unsigned int prev_state
#else
#define GPMU_SWITCH_PARAMS bool preempt, struct task_struct *prev, struct task_struct *next
#endif

#ifdef GPMU_HAVE_EXIT_GROUP_DEAD
#define GPMU_EXIT_PARAMS struct task_struct *task, bool group_dead
#else
#define GPMU_EXIT_PARAMS struct task_struct *task
#endif

#ifdef GPMU_HAVE_CLONE_FLAGS_U64
#define GPMU_NEWTASK_PARAMS struct task_struct *task, u64 clone_flags
#else
#define GPMU_NEWTASK_PARAMS struct task_struct *task, unsigned long clone_flags
#endif

#endif /* GPMU_COMPAT_H */
