// SPDX-License-Identifier: LGPL-2.1-or-later
/* Arithmetic on one count, and the one place that decides whether a count can be trusted. */
#include "snapshot/snapshot.h"

/* In the order of the GPMU_COUNT_* bits. */
static const struct {
	const char *name, *text;
} flag_words[] = {
	{ "not-counted", "was not counted" },
	{ "not-supported", "is not supported" },
	{ "absent", "is counted on other CPUs" },
	{ "scaled", "is an estimate: it had a counter for part of the time" },
	{ "partial", "is too low: for some of the time it was not counted, nor estimated" },
	{ "disturbed", "was disturbed: something else wrote, took, stopped or slowed its counter" },
	{ "unverified", "may read zero: nothing shows that this machine counts it" },
	{ "missed", "may be too low: a task or a new cgroup was not followed all the time" },
	{ "paused", "is too low: the counters were paused for some of the time" },
	{ "cut-short", "was cut short: the run was ended before its work was done" },
	{ "gone", "has lost its target: the cgroup was removed" },
	{ "offline", "is too low: a CPU was not counted after it came online" },
};

static int flag_index(uint32_t flag)
{
	for (size_t i = 0; i < ARRAY_SIZE(flag_words); i++)
		if (flag == 1U << i)
			return (int)i;
	return -1;
}

const char *gpmu_count_flag_name(uint32_t flag)
{
	return flag_index(flag) < 0 ? NULL : flag_words[flag_index(flag)].name;
}

const char *gpmu_count_flag_text(uint32_t flag)
{
	return flag_index(flag) < 0 ? NULL : flag_words[flag_index(flag)].text;
}

void gpmu_cell_derive_flags(struct gpmu_cell *cell)
{
	static const uint32_t incident_flags[GPMU_NR_INCIDENTS] = {
		[GPMU_INCIDENT_DISTURBED] = GPMU_COUNT_DISTURBED,
		[GPMU_INCIDENT_MISSED] = GPMU_COUNT_MISSED,
		[GPMU_INCIDENT_OFFLINE] = GPMU_COUNT_OFFLINE,
		[GPMU_INCIDENT_PAUSED] = GPMU_COUNT_PAUSED,
	};
	struct gpmu_value *value = &cell->value;

	value->flags = cell->marks;
	for (size_t i = 0; i < GPMU_NR_INCIDENTS; i++)
		if (cell->incidents[i])
			value->flags |= incident_flags[i];
	if (!value->running_ns && !value->raw) {
		value->flags |= GPMU_COUNT_NOT_COUNTED;
		return;
	}
	if (cell->gap_ns)
		value->flags |= GPMU_COUNT_PARTIAL;
	if (value->running_ns + cell->gap_ns < value->enabled_ns || value->count != value->raw)
		value->flags |= GPMU_COUNT_SCALED;
}

void gpmu_cell_add(struct gpmu_cell *sum, const struct gpmu_cell *cell)
{
	if (cell->marks & GPMU_COUNT_ABSENT)
		return;
	if (sum->marks & GPMU_COUNT_ABSENT) {
		*sum = *cell;
		return;
	}
	if (__builtin_add_overflow(sum->value.count, cell->value.count, &sum->value.count))
		sum->value.count = UINT64_MAX;
	sum->value.raw += cell->value.raw;
	sum->value.enabled_ns += cell->value.enabled_ns;
	sum->value.running_ns += cell->value.running_ns;
	sum->value.crossings += cell->value.crossings;
	sum->gap_ns += cell->gap_ns;
	sum->late_count += cell->late_count;
	sum->late_ns += cell->late_ns;
	sum->marks |= cell->marks;
	for (size_t i = 0; i < GPMU_NR_INCIDENTS; i++)
		sum->incidents[i] += cell->incidents[i];
	gpmu_cell_derive_flags(sum);
}

/* A sum shrinks when a target is removed from it. */
static uint64_t gain(uint64_t before, uint64_t after)
{
	return after > before ? after - before : 0;
}

/* Between @successive reads, an estimate for earlier intervals is kept apart from the count. */
struct gpmu_cell gpmu_cell_diff(const struct gpmu_cell *before, const struct gpmu_cell *after,
				bool successive)
{
	struct gpmu_cell diff = {
		.late_count = successive ? after->late_count : 0,
		.late_ns = successive ? after->late_ns : 0,
		/* What was missing at the start may have been added since. */
		.marks = after->marks | (before->marks & GPMU_COUNT_MISSED),
	};

	diff.value = (struct gpmu_value){
		.count = gain(before->value.count + diff.late_count, after->value.count),
		.raw = gain(before->value.raw, after->value.raw),
		.enabled_ns = gain(before->value.enabled_ns, after->value.enabled_ns),
		.running_ns = gain(before->value.running_ns, after->value.running_ns),
		.crossings = gain(before->value.crossings, after->value.crossings),
	};
	diff.gap_ns = gain(before->gap_ns, after->gap_ns + diff.late_ns);
	for (size_t i = 0; i < GPMU_NR_INCIDENTS; i++)
		diff.incidents[i] = after->incidents[i] - before->incidents[i];
	gpmu_cell_derive_flags(&diff);
	return diff;
}

/* A kept value does not say when each fault happened, so its flags hold for all of its span. */
struct gpmu_cell gpmu_cell_from_value(const struct gpmu_value *value)
{
	struct gpmu_cell cell = { .value = *value,
				  .marks = value->flags & ~GPMU_COUNT_NOT_COUNTED };

	if (value->flags & (GPMU_COUNT_NOT_COUNTED | GPMU_COUNT_PARTIAL))
		cell.gap_ns = gain(value->running_ns, value->enabled_ns);
	gpmu_cell_derive_flags(&cell);
	return cell;
}
