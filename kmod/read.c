// SPDX-License-Identifier: GPL-2.0-only
/* A set's rows, into the reader's buffer. */
#include <linux/cgroup.h>
#include <linux/uaccess.h>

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

/* In pieces of constant size, which hardened usercopy has no need to look up. */
static __always_inline int read_copy(void __user *to, struct gpmu_ioc_row *row, size_t size)
{
	const void *from = row, *end = from + size;

	BUILD_BUG_ON(sizeof(struct gpmu_ioc_value) != sizeof(*row));
	if (!user_write_access_begin(to, size))
		return -EFAULT;
	for (; from != end; from += sizeof(*row), to += sizeof(*row))
		unsafe_copy_to_user(to, from, sizeof(*row), fault);
	user_write_access_end();
	return 0;
fault:
	user_write_access_end();
	return -EFAULT;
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

static int read_target(struct read_buffer *buffer, const struct gpmu_target *target, bool sum_cpus)
{
	const struct gpmu_rows *rows = &target->set->rows;
	const struct gpmu_tally *tally;
	u32 flags = 0;

	if (target->cgroup ? !(READ_ONCE(target->cgroup->self.flags) & CSS_ONLINE) :
			     list_empty(&target->tallies))
		flags = GPMU_ROW_GONE;

	if (!target->ended && !sum_cpus) {
		list_for_each_entry(tally, &target->tallies, member) {
			if (read_emit(buffer, target, gpmu_row_of(tally), tally->home,
				      flags | read_offline_flag(tally)))
				return -EFAULT;
		}
		return 0;
	}

	if (target->ended)
		memcpy(rows->sum, target->ended, rows->size);
	else
		memset(rows->sum, 0, rows->size);
	list_for_each_entry(tally, &target->tallies, member) {
		gpmu_row_add(rows->sum, tally);
		flags |= read_offline_flag(tally);
		cond_resched();
	}
	return read_emit(buffer, target, rows->sum, -1, flags);
}

static noinline long read_all(struct gpmu_set *set, void __user *to, u32 capacity, u32 flags)
{
	struct read_buffer buffer = { to, capacity };
	struct gpmu_target *target;
	unsigned long id;

	gpmu_sync(set, flags & GPMU_READ_VERIFY);
	if (READ_ONCE(set->mapping.page))
		gpmu_sync_self(set, true);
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
	struct read_buffer buffer = { to, capacity };
	const struct gpmu_tally *only = set->targets.only;

	if (flags & GPMU_READ_VERIFY || !gpmu_sync_self(set, true))
		return read_all(set, to, capacity, flags);
	return read_emit(&buffer, only->target, gpmu_row_of(only), -1, 0) ?: 1;
}
