// SPDX-License-Identifier: GPL-2.0-or-later
/* Matches the regions or the functions of two sides, and compares each. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "compare.h"
#include "message.h"

/* Two builds of a program have different paths, and often different names. */
enum likeness {
	SAME_PATH,
	SAME_FILE_NAME,
	SAME_NAME,
};

/* An item of either side, or of both. */
struct match {
	const struct gpmu_job_item *old, *new;
};

static char *key_of(const struct gpmu_job_item *item, enum likeness likeness)
{
	const char *name = likeness != SAME_PATH && *item->name == '/' ? basename(item->name) :
									 item->name;
	const char *object = likeness == SAME_PATH	? item->object :
			     likeness == SAME_FILE_NAME ? basename(item->object) :
							  "";

	return xasprintf("%u %zu %s%s", item->depth, strlen(object), object, name);
}

/* Moves each new item that is still alone to the largest old one that is too, and is like it. */
static void match_alike(struct match *matches, size_t nr, enum likeness likeness)
{
	json_t *alone = allocated(json_object());

	for (size_t i = 0; i < nr; i++) {
		struct match *match = &matches[i];
		const json_t *index;
		char *key;

		if (!match->old == !match->new)
			continue;
		key = key_of(match->old ?: match->new, likeness);
		index = json_object_get(alone, key);
		if (match->old && !index) {
			record_set(alone, key, json_integer((json_int_t)i));
		} else if (match->new &&index) {
			matches[json_integer_value(index)].new = match->new;
			match->new = NULL;
			json_object_del(alone, key);
		}
		free(key);
	}
	json_decref(alone);
}

/* A function with few samples on both sides could only add to the findings that are chance. */
static bool is_worth_comparing(const struct gpmu_job *job, const struct gpmu_job_item *item)
{
	return item && (job->kind == GPMU_SAVED_REGIONS || item->samples >= GPMU_MIN_SAMPLES);
}

static size_t match_items(const struct gpmu_job *old, const struct gpmu_job *new,
			  struct match *matches)
{
	const size_t nr = old->nr_items + new->nr_items;
	const enum likeness least = old->kind == GPMU_SAVED_PROFILE ? SAME_NAME : SAME_PATH;
	size_t kept = 0;

	for (size_t i = 0; i < old->nr_items; i++)
		matches[i].old = &old->items[i];
	for (size_t i = 0; i < new->nr_items; i++)
		matches[old->nr_items + i].new = &new->items[i];
	for (enum likeness likeness = SAME_PATH; likeness <= least; likeness++)
		match_alike(matches, nr, likeness);
	for (size_t i = 0; i < nr; i++)
		if (is_worth_comparing(old, matches[i].old) ||
		    is_worth_comparing(new, matches[i].new))
			matches[kept++] = matches[i];
	return kept;
}

/* A large change in a small item matters little. A ratio only restates the counts, so it follows them. */
static double weigh(const struct row *row, const struct match *match)
{
	const double before = row->result.before.value, after = row->result.after.value;
	const double share = fmax(match->old ? match->old->share.value : 0,
				  match->new ? match->new->share.value : 0);
	const double weight = share * fabs(after - before) / fmax(fabs(before), fabs(after));

	/* A region that has nine tenths of the change in the one around it comes first. */
	return fmax(weight, 0) / pow(0.9, row->item->depth) /
	       (row->quantity->kind == GPMU_QUANTITY_METRIC ? 2 : 1);
}

static void add_detail(struct pair *pair, const struct row *total, const struct match *match)
{
	const struct gpmu_item_figure before =
		gpmu_job_measure(pair->old->loaded.job, match->old, total->old_index, 0);
	const struct gpmu_item_figure after =
		gpmu_job_measure(pair->new->loaded.job, match->new, total->new_index, 0);
	struct row *row = &pair->details.items[pair->details.nr];

	/* What neither side has a figure for would only be a line of dashes. */
	if (isnan(before.estimate.value) && isnan(after.estimate.value) &&
	    !(before.flags | after.flags))
		return;
	pair->details.nr++;
	*row = *total;
	row->item = match->new ?: match->old;
	row->flags = before.flags | after.flags;
	if (pair->sampled)
		gpmu_compare_estimates(&before.estimate, &after.estimate, &row->result);
	else
		row_compare_runs(row, pair, match->old, match->new);
	row->weight = weigh(row, match);
}

void compare_items(struct pair *pair)
{
	const struct gpmu_job *old = pair->old->loaded.job, *new = pair->new->loaded.job;
	struct match *matches = xcalloc(old->nr_items + new->nr_items + 1, sizeof(*matches));
	const size_t nr = match_items(old, new, matches), most = nr * pair->totals.nr;
	const size_t needed = gpmu_comparison_min_runs(most);

	pair->sampled = old->kind == GPMU_SAVED_PROFILE &&
			(old->nr_runs < needed || new->nr_runs < needed);
	pair->details.items = xcalloc(most + 1, sizeof(struct row));
	for (size_t i = 0; i < most; i++)
		add_detail(pair, &pair->totals.items[i % pair->totals.nr],
			   &matches[i / pair->totals.nr]);
	for (size_t i = 0; i < pair->details.nr; i++)
		gpmu_comparison_discount(&pair->details.items[i].result, pair->details.nr);
	qsort(pair->details.items, pair->details.nr, sizeof(struct row), row_order);
	free(matches);
}
