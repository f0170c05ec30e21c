// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The regions as data: the threads' trees are merged into one tree of places.
 *
 * In an OpenMP team only one thread has the regions around the parallel section. Where the leader
 * had "solve/sweep", the "sweep" that other threads began meanwhile goes to the same place, and
 * "solve" gains their counts. So its sum is the same for any number of threads.
 */
#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "region/region.h"

/* A total that may be off by more than this part of it is flagged as an estimate. */
#define MARGIN_DIVISOR 100

struct place {
	const struct region_name *name; /* first, so that a pointer to a name serves as a key */
	struct place *parent, *child, *sibling, **last_child;
	void *by_name;
	uint32_t depth;
	size_t row; /* of its sum */
	char path[];
};

/* What one thread has counted in one place. */
struct part {
	const struct place *place;
	size_t thread; /* in the order of their first region */
	pid_t tid;
	bool entered; /* if not, the thread was only in regions within the place */
	bool open;
	uint64_t calls, elapsed_ns, first_ns, last_ns;
	uint64_t *margins;
	uint32_t *flags;
	uint64_t counts[];
};

struct builder {
	struct gpmu_regions *table;
	struct part **parts;
	size_t nr_parts, max_parts;
	const struct region_thread *thread; /* the one whose regions are being taken */
	size_t thread_index;
	struct part *now[2]; /* its counts for own calls, and for whole ones */
};

static struct part *part_new(void)
{
	const size_t nr = gpmu_regions.nr_events + 1;
	struct part *part =
		gpmu_alloc(1, sizeof(*part) + nr * (2 * sizeof(uint64_t) + sizeof(uint32_t)));

	if (part) {
		part->margins = part->counts + nr;
		part->flags = (uint32_t *)(part->margins + nr);
	}
	return part;
}

static struct part *add_part(struct builder *builder, const struct place *place)
{
	struct part *part;

	if (gpmu_grow(&builder->parts, &builder->max_parts, builder->nr_parts, sizeof(part)))
		return NULL;
	part = part_new();
	if (!part)
		return NULL;
	part->place = place;
	part->thread = builder->thread_index;
	part->tid = builder->thread->tid;
	return builder->parts[builder->nr_parts++] = part;
}

static void add_counts(struct part *sum, const struct part *part)
{
	for (size_t i = 0; i <= gpmu_regions.nr_events; i++) {
		sum->counts[i] += part->counts[i];
		sum->margins[i] += part->margins[i];
		sum->flags[i] |= part->flags[i];
	}
}

static int compare_names(const void *a, const void *b)
{
	return COMPARE(*(const uintptr_t *)a, *(const uintptr_t *)b);
}

static struct place *find_place(const struct place *parent, const struct region_name *name)
{
	struct place **known = tfind(&name, &parent->by_name, compare_names);

	return known ? *known : NULL;
}

static struct place *add_place(struct place *parent, const struct region_name *name)
{
	const size_t size = strlen(parent->path) + strlen(name->text) + 2;
	struct place *place = gpmu_alloc(1, sizeof(*place) + size);

	if (!place)
		return NULL;
	place->name = name;
	place->parent = parent;
	place->last_child = &place->child;
	place->depth = parent->depth + 1;
	snprintf(place->path, size, "%s%s%s", parent->path, parent->depth ? "/" : "", name->text);
	if (!tsearch(place, &parent->by_name, compare_names)) {
		free(place);
		gpmu_fail_memory();
		return NULL;
	}
	*parent->last_child = place;
	parent->last_child = &place->sibling;
	return place;
}

static void keep_node(void *node)
{
}

static void free_places(struct place *place)
{
	while (place) {
		struct place *next = place->sibling;

		tdestroy(place->by_name, keep_node);
		free_places(place->child);
		free(place);
		place = next;
	}
}

/* Adds a part for @region and for each region in it, and returns the first. */
static struct part *take_region(struct builder *builder, struct place *parent,
				struct region *region)
{
	const struct part *now = builder->now[region->whole];
	struct place *place = find_place(parent, region->name) ?: add_place(parent, region->name);
	struct part *part = place ? add_part(builder, place) : NULL;

	if (!part)
		return NULL;
	region->place = place;
	part->entered = region->first_ns;
	part->open = region->open || region->abandoned;
	part->calls = region->calls;
	part->first_ns = region->first_ns;
	part->last_ns = region->open ? now->last_ns : region->last_ns;
	part->elapsed_ns =
		region->total_ns + (region->open ? now->last_ns - region->entered_ns : 0);
	for (size_t i = 0; i <= gpmu_regions.nr_events; i++) {
		part->counts[i] = region->totals[i];
		part->margins[i] = region->margins[i];
		part->flags[i] = region->flags[i] | (part->open ? GPMU_COUNT_CUT_SHORT : 0);
		if (!region->open)
			continue;
		part->counts[i] += now->counts[i] - region->entered[i];
		part->margins[i] += now->margins[i];
	}
	for (region = region->child; region; region = region->sibling)
		if (!take_region(builder, place, region))
			return NULL;
	return part;
}

static int take_outermost(struct builder *builder, struct region *region)
{
	struct place *parent = region->anchored ? region->key.anchor->place : builder->table->root;
	const struct part *own;

	while (parent->parent && !find_place(parent, region->name))
		parent = parent->parent;
	own = take_region(builder, parent, region);
	for (; own && parent->parent; parent = parent->parent) {
		struct part *part = add_part(builder, parent);

		if (!part)
			return gpmu_failure();
		add_counts(part, own);
		part->elapsed_ns = own->elapsed_ns;
	}
	return own ? 0 : gpmu_failure();
}

/* A read that fails flags the open calls. */
static void read_open_calls(struct builder *builder, struct region_thread *thread, bool whole)
{
	const size_t size = (gpmu_regions.nr_events + 1) * sizeof(uint64_t);
	struct part *now = builder->now[whole];

	gpmu_region_read(thread, whole);
	memcpy(now->counts, thread->now, size);
	if (whole)
		memcpy(now->margins, thread->margins, size);
	now->last_ns = gpmu_now_ns();
}

/* Takes each thread's outermost regions that are @anchored, or those that are not. */
static int take_threads(struct builder *builder, bool anchored)
{
	int err = 0;

	builder->thread_index = 0;
	for (struct region_thread *thread = gpmu_regions.threads; !err && thread;
	     thread = thread->next) {
		builder->thread = thread;
		pthread_mutex_lock(&thread->lock);
		if (thread->nr_own)
			read_open_calls(builder, thread, false);
		if (thread == gpmu_regions.leader && !anchored)
			read_open_calls(builder, thread, true);
		for (struct region *region = thread->root->child; !err && region;
		     region = region->sibling)
			err = region->anchored == anchored ? take_outermost(builder, region) : 0;
		builder->table->nr_changes += anchored ? 0 : thread->nr_changes;
		builder->table->any_open |= !!thread->top;
		pthread_mutex_unlock(&thread->lock);
		builder->thread_index++;
	}
	builder->table->nr_threads = builder->thread_index;
	return err;
}

/* Gives each place its row, from @next on, and returns the row after them. */
static size_t number_places(struct place *place, size_t next)
{
	for (; place; place = place->sibling) {
		place->row = next;
		next = number_places(place->child, next + 1);
	}
	return next;
}

static int compare_by_thread(const void *left, const void *right)
{
	const struct part *a = *(struct part *const *)left, *b = *(struct part *const *)right;

	return COMPARE(a->thread, b->thread) ?: COMPARE(a->place->row, b->place->row);
}

static int compare_by_place(const void *left, const void *right)
{
	const struct part *a = *(struct part *const *)left, *b = *(struct part *const *)right;

	return COMPARE(a->place->row, b->place->row) ?: COMPARE(a->first_ns, b->first_ns);
}

/* Leaves one part for each thread and place, in the order of the rows. */
static void merge_parts(struct builder *builder)
{
	struct part **parts = builder->parts;
	size_t kept = 0;

	if (builder->nr_parts)
		qsort(parts, builder->nr_parts, sizeof(struct part *), compare_by_thread);
	for (size_t i = 0; i < builder->nr_parts; i++) {
		struct part *part = parts[i], *sum = kept ? parts[kept - 1] : NULL;

		if (!sum || compare_by_thread(&sum, &part)) {
			parts[kept++] = part;
			continue;
		}
		add_counts(sum, part);
		sum->calls += part->calls;
		sum->elapsed_ns += part->elapsed_ns;
		if (part->entered && (!sum->entered || part->first_ns < sum->first_ns))
			sum->first_ns = part->first_ns;
		sum->last_ns = MAX(sum->last_ns, part->last_ns);
		sum->entered |= part->entered;
		sum->open |= part->open;
		free(part);
	}
	builder->nr_parts = kept;
}

/* Within its margin, a total may have come out below zero. */
static uint64_t count_of(const struct part *part, size_t index)
{
	return part->counts[index] > INT64_MAX ? 0 : part->counts[index];
}

static struct gpmu_cell cell_of(const struct part *part, size_t event)
{
	const uint64_t count = count_of(part, event);
	const uint64_t cpu_ns = count_of(part, gpmu_regions.nr_events);
	struct gpmu_value value = { count, count, cpu_ns, cpu_ns, 0, part->flags[event] };

	if (part->margins[event] > count / MARGIN_DIVISOR || count != part->counts[event])
		value.flags |= GPMU_COUNT_SCALED;
	/* The flag is of some span, in which the event had no counter. */
	if (value.flags & GPMU_COUNT_NOT_COUNTED && count) {
		value.flags |= GPMU_COUNT_PARTIAL;
	} else if (value.flags & GPMU_COUNT_NOT_COUNTED) {
		value.enabled_ns = MAX(cpu_ns, 1);
		value.running_ns = 0;
	}
	return gpmu_cell_from_value(&value);
}

static void fill_cells(struct gpmu_snapshot *snapshot, size_t row, const struct part *part)
{
	snapshot->rows[row] = (struct gpmu_row){ .place = GPMU_NOWHERE,
						 .key = -1,
						 .elapsed_ns = part->elapsed_ns };
	for (size_t i = 0; i < snapshot->nr_events; i++)
		gpmu_row_cells(snapshot, row)[i] = cell_of(part, i);
}

static void fill_row(struct gpmu_regions *table, size_t row, const struct part *part)
{
	const size_t nr = gpmu_regions.nr_events;

	table->rows[row] = (struct gpmu_region){
		.name = part->place->name->text,
		.path = part->place->path,
		.depth = part->place->depth - 1,
		.thread = part->tid,
		.nr_threads = part->entered,
		.open = part->open,
		.calls = part->calls,
		.elapsed_ns = part->elapsed_ns,
		.cpu_ns = count_of(part, nr),
		.elapsed_imbalance = NAN,
		.imbalances = &table->imbalances[table->nr_sums * nr],
	};
	table->sum_of[row] = part->place->row;
	fill_cells(table->snapshot, row, part);
}

/*
 * The time for which any of the threads was in the place. Threads that were there together are
 * taken to have shared the time of the slowest. @parts are in the order of their first calls.
 */
static uint64_t elapsed_of(struct part *const *parts, size_t count)
{
	const bool team = __atomic_load_n(&parts[0]->place->name->team, __ATOMIC_RELAXED);
	uint64_t total_ns = 0, longest_ns = 0, until_ns = 0;

	for (size_t i = 0; i < count; i++) {
		if (!parts[i]->entered)
			continue;
		if (!team || parts[i]->first_ns > until_ns) {
			total_ns += longest_ns;
			longest_ns = 0;
		}
		longest_ns = MAX(longest_ns, parts[i]->elapsed_ns);
		until_ns = MAX(until_ns, parts[i]->last_ns);
	}
	return total_ns + longest_ns;
}

/* Of an event, or with the index after the last, of the elapsed time. */
static double imbalance_of(struct part *const *parts, size_t count, size_t index)
{
	struct gpmu_mean mean = {};
	uint64_t highest = 0;

	for (size_t i = 0; i < count; i++) {
		const uint64_t value = index < gpmu_regions.nr_events ? count_of(parts[i], index) :
									parts[i]->elapsed_ns;

		if (!parts[i]->entered)
			continue;
		gpmu_mean_add(&mean, value);
		highest = MAX(highest, value);
	}
	return mean.nr > 1 && highest ? (double)(100 * (highest / mean.value - 1)) : NAN;
}

/* @rest has the process's counts, and loses those of an outermost place. */
static int fill_sum(struct gpmu_regions *table, struct part *const *parts, size_t count,
		    struct part *rest)
{
	const size_t nr = gpmu_regions.nr_events, row = parts[0]->place->row;
	double *imbalances = &table->imbalances[row * nr];
	struct part *sum = part_new();
	uint32_t nr_threads = 0;

	if (!sum)
		return gpmu_failure();
	sum->place = parts[0]->place;
	sum->tid = -1;
	sum->elapsed_ns = elapsed_of(parts, count);
	for (size_t i = 0; i < count; i++) {
		add_counts(sum, parts[i]);
		sum->calls += parts[i]->calls;
		sum->open |= parts[i]->open;
		nr_threads += parts[i]->entered;
	}
	for (size_t i = 0; i < nr; i++) {
		if (gpmu_regions.events->items[i]->event.kind == GPMU_EVENT_KIND_DURATION &&
		    count > 1)
			sum->counts[i] = sum->elapsed_ns;
		imbalances[i] = imbalance_of(parts, count, i);
		rest->counts[i] -= sum->place->depth == 1 ? sum->counts[i] : 0;
	}
	fill_row(table, row, sum);
	table->rows[row].nr_threads = nr_threads;
	table->rows[row].elapsed_imbalance = imbalance_of(parts, count, nr);
	table->rows[row].imbalances = imbalances;
	free(sum);
	return 0;
}

static int allocate_rows(struct gpmu_regions *table)
{
	const size_t nr_imbalances = (table->nr_sums + 1) * gpmu_regions.nr_events;
	const struct gpmu_target_info target = { .kind = GPMU_KIND_PROCESS };
	struct gpmu_description *description =
		gpmu_description_new(gpmu_regions.events, gpmu_regions.backend);

	if (description && !gpmu_description_add(description, &target))
		table->snapshot = gpmu_snapshot_alloc(description, table->nr_rows);
	gpmu_description_put(description);
	table->rows = gpmu_alloc(table->nr_rows, sizeof(*table->rows));
	table->imbalances = gpmu_alloc(nr_imbalances, sizeof(*table->imbalances));
	table->sum_of = gpmu_alloc(table->nr_rows, sizeof(*table->sum_of));
	if (!table->snapshot || !table->rows || !table->imbalances || !table->sum_of)
		return gpmu_failure();
	for (size_t i = 0; i < nr_imbalances; i++)
		table->imbalances[i] = NAN;
	table->snapshot->time_ns = gpmu_now_ns();
	table->snapshot->elapsed_ns = table->snapshot->time_ns - gpmu_regions.started_ns;
	return 0;
}

static int fill_rows(struct builder *builder, struct part *rest)
{
	struct gpmu_regions *table = builder->table;
	struct part **parts = builder->parts;

	table->process = gpmu_region_read_process();
	for (size_t i = 0; table->process && i < gpmu_regions.nr_events; i++) {
		rest->counts[i] = table->process->cells[i].value.count;
		rest->flags[i] = gpmu_snapshot_get_flags(table->process, 0, i);
	}
	table->nr_sums = number_places(table->root->child, 0);
	merge_parts(builder);
	table->nr_rows = table->nr_sums + builder->nr_parts;
	if (allocate_rows(table))
		return gpmu_failure();
	for (size_t i = 0; i < builder->nr_parts; i++)
		fill_row(table, table->nr_sums + i, parts[i]);
	if (builder->nr_parts)
		qsort(parts, builder->nr_parts, sizeof(struct part *), compare_by_place);
	for (size_t start = 0, end = 0; start < builder->nr_parts; start = end) {
		while (end < builder->nr_parts && parts[end]->place == parts[start]->place)
			end++;
		if (fill_sum(table, parts + start, end - start, rest))
			return gpmu_failure();
	}
	/* Regions that overlap add up to more than the process has. */
	for (size_t i = 0; i < gpmu_regions.nr_events; i++)
		rest->counts[i] = count_of(rest, i);
	table->outside = table->process ? gpmu_snapshot_alloc_like(table->snapshot, 1) : NULL;
	if (table->outside)
		fill_cells(table->outside, 0, rest);
	return 0;
}

/* Under the regions' lock. */
static int build(struct gpmu_regions *table, bool verify)
{
	struct builder builder = { .table = table, .now = { part_new(), part_new() } };
	struct part *rest = part_new();
	int err;

	for (struct region_thread *each = gpmu_regions.threads; verify && each; each = each->next)
		gpmu_region_verify(each);
	table->metrics = gpmu_regions.metrics;
	table->root = gpmu_alloc(1, sizeof(*table->root) + 1);
	err = table->root && rest && builder.now[0] && builder.now[1] ? 0 : -ENOMEM;
	if (!err) {
		table->root->last_child = &table->root->child;
		err = take_threads(&builder, false) ?: take_threads(&builder, true);
	}
	if (!err)
		err = fill_rows(&builder, rest);
	while (builder.nr_parts)
		free(builder.parts[--builder.nr_parts]);
	free(builder.parts);
	free(builder.now[0]);
	free(builder.now[1]);
	free(rest);
	return err;
}

struct gpmu_regions *gpmu_region_tabulate(bool verify)
{
	struct gpmu_regions *table = gpmu_alloc(1, sizeof(*table));
	int err;

	if (!table)
		return NULL;
	pthread_mutex_lock(&gpmu_regions.lock);
	table->nr_lost = table->nr_changes = gpmu_regions.nr_lost;
	table->loss = gpmu_regions.loss;
	err = gpmu_regions.threads ? build(table, verify) : 0;
	pthread_mutex_unlock(&gpmu_regions.lock);
	if (!err)
		return table;
	gpmu_regions_free(table);
	return NULL;
}

struct gpmu_regions *gpmu_regions_read(void)
{
	return gpmu_region_prepare() ? NULL : gpmu_region_tabulate(true);
}

void gpmu_regions_free(struct gpmu_regions *regions)
{
	if (!regions)
		return;
	free_places(regions->root);
	gpmu_snapshot_free(regions->snapshot);
	gpmu_snapshot_free(regions->process);
	gpmu_snapshot_free(regions->outside);
	free(regions->imbalances);
	free(regions->sum_of);
	free(regions->rows);
	free(regions);
}

size_t gpmu_regions_count(const struct gpmu_regions *regions)
{
	return regions->nr_rows;
}

const struct gpmu_region *gpmu_regions_get(const struct gpmu_regions *regions, size_t index)
{
	return index < regions->nr_rows ? &regions->rows[index] : NULL;
}

const struct gpmu_snapshot *gpmu_regions_get_snapshot(const struct gpmu_regions *regions)
{
	return regions->snapshot;
}

const struct gpmu_metrics *gpmu_regions_get_metrics(const struct gpmu_regions *regions)
{
	return regions->metrics;
}
