// SPDX-License-Identifier: GPL-2.0-only
/* From tallies to rows in the reader's buffer. */
#include <linux/cgroup.h>
#include <linux/uaccess.h>

#include "watch.h"

struct reader {
	void __user *to;
	u32 room;
	long nr_rows;
};

static struct gpmu_ioc_value *values_of(struct gpmu_ioc_row *row)
{
	return (struct gpmu_ioc_value *)(row + 1);
}

static __always_inline void copy_totals(struct gpmu_ioc_row *row, const struct gpmu_tally *tally)
{
	const struct gpmu_set *set = tally->set;
	const struct gpmu_cell *end = tally->end;
	struct gpmu_ioc_value *value = values_of(row);
	u64 enabled = tally->enabled;

	row->enabled_ns = enabled;
	row->pace = tally->pacer.count;
	row->pace_ns = tally->pacer.ns;
	for (const struct gpmu_cell *cell = tally->cells; cell != end; cell++, value++) {
		value->count = cell->count;
		value->running_ns = enabled - cell->missed;
		value->paced = cell->paced;
		value->flags = cell->flags;
		value->disturbances = cell->disturbances;
	}
	/* The other events' crossings are zero in the set's row from the start. */
	for (u32 i = 0; i < set->nr_watches; i++)
		values_of(row)[tally->watches[i].index].crossings = tally->watches[i].crossings;
}

/* Returns the set's scratch row. */
static __always_inline struct gpmu_ioc_row *snapshot(const struct gpmu_tally *tally)
{
	struct gpmu_ioc_row *row = tally->set->row;
	u32 seq;

	do {
		seq = raw_read_seqcount_begin(&tally->seq);
		copy_totals(row, tally);
	} while (read_seqcount_retry(&tally->seq, seq));
	return row;
}

void gpmu_row_add_tally(struct gpmu_ioc_row *sum, const struct gpmu_tally *tally)
{
	struct gpmu_ioc_row *row = snapshot(tally);

	sum->enabled_ns += row->enabled_ns;
	sum->pace += row->pace;
	sum->pace_ns += row->pace_ns;
	for (u32 i = 0; i < tally->set->nr_events; i++) {
		const struct gpmu_ioc_value *value = &values_of(row)[i];
		struct gpmu_ioc_value *total = &values_of(sum)[i];

		total->count += value->count;
		total->running_ns += value->running_ns;
		total->paced += value->paced;
		total->crossings += value->crossings;
		total->flags |= value->flags;
		total->disturbances += value->disturbances;
	}
}

static noinline void add_set_flags(const struct gpmu_set *set, struct gpmu_ioc_row *row)
{
	for (u32 i = 0; i < set->nr_events; i++) {
		struct gpmu_ioc_value *value = &values_of(row)[i];

		value->disturbances += atomic_read(&set->events[i].disturbances);
		value->flags |= set->events[i].flags |
				(value->disturbances ? GPMU_VALUE_DISTURBED : 0);
	}
}

static __always_inline int emit(struct reader *reader, const struct gpmu_target *target,
				struct gpmu_ioc_row *row, int cpu, u32 flags)
{
	const struct gpmu_set *set = target->set;
	void __user *to = reader->to;

	if (reader->nr_rows++ >= reader->room)
		return 0;
	row->target = target->id;
	row->cpu = cpu;
	row->flags = flags | atomic_read(&target->flags);
	if (unlikely(READ_ONCE(set->flagged)))
		add_set_flags(set, row);
	reader->to += set->row_size;
	/* Not copy_to_user(): the row's size is fixed with it, and hardened usercopy is slow. */
	if (!access_ok(to, set->row_size) || raw_copy_to_user(to, row, set->row_size))
		return -EFAULT;
	return 0;
}

static u32 offline_flag(const struct gpmu_tally *tally)
{
	return tally->home < 0 || READ_ONCE(per_cpu(gpmu_cpus, tally->home).online) ?
		       0 :
		       GPMU_ROW_OFFLINE;
}

static int emit_target(struct reader *reader, const struct gpmu_target *target, bool sum_cpus)
{
	struct gpmu_ioc_row *sum = target->set->sum;
	const struct gpmu_tally *tally;
	u32 flags = 0;

	if (target->cgroup ? !(READ_ONCE(target->cgroup->self.flags) & CSS_ONLINE) :
			     list_empty(&target->tallies))
		flags = GPMU_ROW_GONE;

	if (!target->ended && !sum_cpus) {
		list_for_each_entry(tally, &target->tallies, member) {
			if (emit(reader, target, snapshot(tally), tally->home,
				 flags | offline_flag(tally)))
				return -EFAULT;
		}
		return 0;
	}

	if (target->ended)
		memcpy(sum, target->ended, target->set->row_size);
	else
		memset(sum, 0, target->set->row_size);
	list_for_each_entry(tally, &target->tallies, member) {
		gpmu_row_add_tally(sum, tally);
		flags |= offline_flag(tally);
		cond_resched();
	}
	return emit(reader, target, sum, -1, flags);
}

static noinline long read_all(struct gpmu_set *set, void __user *to, u32 room, u32 flags)
{
	struct reader reader = { to, room };
	struct gpmu_target *target;
	unsigned long id;

	gpmu_set_sync(set, flags & GPMU_READ_VERIFY);
	if (READ_ONCE(set->page))
		gpmu_set_sync_self(set, true);
	xa_for_each(&set->targets, id, target) {
		if (emit_target(&reader, target, flags & GPMU_READ_SUM_CPUS))
			return -EFAULT;
		cond_resched();
	}
	return reader.nr_rows;
}

/* Writes as many rows as there is @room for, and returns how many the set has. */
__always_inline long gpmu_read(struct gpmu_set *set, void __user *to, u32 room, u32 flags)
{
	struct reader reader = { to, room };

	if (flags & GPMU_READ_VERIFY || !gpmu_set_sync_self(set, true))
		return read_all(set, to, room, flags);
	return emit(&reader, set->only->target, snapshot(set->only), -1, 0) ?: 1;
}
