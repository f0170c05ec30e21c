// SPDX-License-Identifier: GPL-2.0-only
/* A set's rows, into the reader's buffer. */
#include <linux/cgroup.h>
#include <linux/uaccess.h>

#include "lookup.h"
#include "read.h"
#include "sync.h"

struct read_buffer {
	void __user *to;
	u32 capacity;
	long nr_rows;
};

static noinline void read_add_doubts(const struct gpmu_events *events, struct gpmu_ioc_row *row)
{
	for (u32 i = 0; i < events->nr; i++) {
		struct gpmu_ioc_value *value = &gpmu_row_values(row)[i];

		value->disturbances += atomic_read(&events->doubts[i].disturbances);
		value->flags |= events->doubts[i].flags |
				(value->disturbances ? GPMU_VALUE_DISTURBED : 0);
	}
}

/* Hardened usercopy would spend longer on looking up the set's own row than the copy takes. */
static __always_inline int read_copy(void __user *to, const struct gpmu_ioc_row *row, size_t size)
{
	return access_ok(to, size) && !raw_copy_to_user(to, row, size) ? 0 : -EFAULT;
}

static __always_inline int read_emit(struct read_buffer *buffer, const struct gpmu_target *target,
				     struct gpmu_ioc_row *row, int cpu, u32 flags)
{
	const struct gpmu_set *set = target->set;
	void __user *to = buffer->to;

	if (buffer->nr_rows++ >= buffer->capacity)
		return 0;
	row->target = target->id;
	row->cpu = cpu;
	row->flags = flags | atomic_read(&target->flags);
	if (unlikely(READ_ONCE(set->events.doubted)))
		read_add_doubts(&set->events, row);
	buffer->to += set->rows.size;
	return read_copy(to, row, set->rows.size);
}

static u32 read_offline_flag(const struct gpmu_tally *tally)
{
	if (tally->home < 0 || READ_ONCE(per_cpu_ptr(gpmu_cpus, tally->home)->online))
		return 0;
	return GPMU_ROW_OFFLINE;
}

static int read_target(struct read_buffer *buffer, struct gpmu_target *target, bool sum_cpus)
{
	struct gpmu_ioc_row *sum = target->set->rows.sum;
	const struct gpmu_tally *tally;
	u32 flags = 0;

	if (target->cgroup ? !(READ_ONCE(target->cgroup->self.flags) & CSS_ONLINE) :
			     list_empty(&target->tallies))
		flags = GPMU_ROW_GONE;

	if (!target->unowned) {
		list_for_each_entry(tally, &target->tallies, member) {
			if (sum_cpus)
				flags |= read_offline_flag(tally);
			else if (read_emit(buffer, target, gpmu_row_of(tally), tally->home,
					   flags | read_offline_flag(tally)))
				return -EFAULT;
		}
		if (!sum_cpus)
			return 0;
	}
	gpmu_row_sum(sum, target, NULL);
	return read_emit(buffer, target, sum, -1, flags);
}

/*
 * The caller's tally, if the shortcut is for it. That takes a set of one thread or a mapped page,
 * since the other threads of a set look for the shortcut only if there is a page.
 */
static struct gpmu_tally *read_find_own(struct gpmu_set *set)
{
	struct gpmu_tally *only = set->targets.only;

	if (only)
		return only->task == current && READ_ONCE(only->state) != GPMU_TALLY_DEAD ? only :
											    NULL;
	if (set->targets.nr != 1 || READ_ONCE(set->mapping.task) != current)
		return NULL;
	return gpmu_lookup_tally(set, current);
}

/* Whether some CPU may hold counts of the target beyond those of @own. */
static bool read_others_count(const struct gpmu_tally *own)
{
	const struct gpmu_tally *tally;

	list_for_each_entry(tally, &own->target->tallies, member) {
		/* Pairs with gpmu_tally_leave(). */
		if (tally != own && smp_load_acquire(&tally->cpu) >= 0)
			return true;
	}
	return cpumask_intersects(own->set->debtors, cpu_online_mask);
}

static noinline bool read_open_shortcut(struct gpmu_set *set)
{
	struct gpmu_shortcut *shortcut = &set->shortcut;
	struct gpmu_tally *own = read_find_own(set);

	if (!own)
		return false;
	/* Pairs with gpmu_tally_arrive() and gpmu_debt_incur(): they close it, or we see them. */
	smp_store_mb(shortcut->open, true);
	gpmu_task_collect(set);
	if (read_others_count(own)) {
		gpmu_page_outdate(set);
		return false;
	}
	/* Pairs with gpmu_debt_pay(). */
	smp_rmb();
	shortcut->own = own;
	gpmu_row_sum(shortcut->rest, own->target, own);
	shortcut->has_rest = memchr_inv(shortcut->rest, 0, set->rows.size);
	return true;
}

static __always_inline bool read_has_shortcut(struct gpmu_set *set)
{
	return likely(READ_ONCE(set->shortcut.open)) || read_open_shortcut(set);
}

static noinline long read_all(struct gpmu_set *set, void __user *to, u32 capacity, u32 flags)
{
	struct read_buffer buffer = { to, capacity };
	struct gpmu_target *target;
	unsigned long id;

	gpmu_sync(set, flags & GPMU_READ_VERIFY);
	if (READ_ONCE(set->mapping.page) && read_has_shortcut(set))
		gpmu_sync_self(set->shortcut.own, true);
	xa_for_each(&set->targets.by_id, id, target) {
		if (read_target(&buffer, target, flags & GPMU_READ_SUM_CPUS))
			return -EFAULT;
		cond_resched();
	}
	return buffer.nr_rows;
}

/* Writes at most @capacity rows, and returns how many the set has. */
long gpmu_read(struct gpmu_set *set, void __user *to, u32 capacity, u32 flags)
{
	const struct gpmu_shortcut *shortcut = &set->shortcut;
	struct read_buffer buffer = { to, capacity };
	struct gpmu_ioc_row *row;

	if (flags & GPMU_READ_VERIFY || !read_has_shortcut(set) ||
	    !gpmu_sync_self(shortcut->own, true))
		return read_all(set, to, capacity, flags);
	row = gpmu_row_of(shortcut->own);
	if (shortcut->has_rest)
		gpmu_row_add(row, shortcut->rest, set->events.nr);
	return read_emit(&buffer, shortcut->own->target, row, -1, 0) ?: 1;
}
