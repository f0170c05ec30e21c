// SPDX-License-Identifier: GPL-2.0-or-later
/* Matches the quantities of two sides, compares their runs, and notes how else they differ. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "compare.h"
#include "message.h"

static void add_note(struct pair *pair, char *note)
{
	pair->notes = xgrow(pair->notes, pair->nr_notes, sizeof(*pair->notes));
	pair->notes[pair->nr_notes++] = note;
}

static void note_texts(struct pair *pair, const char *what, const char *old, const char *new)
{
	if (strcmp(old, new) != 0)
		add_note(pair, xasprintf("the %s differ: %s, then %s", what, old, new));
}

static void note_numbers(struct pair *pair, const char *what, size_t old, size_t new)
{
	if (old != new)
		add_note(pair, xasprintf("the %s differ: %zu, then %zu", what, old, new));
}

static void note_differences(struct pair *pair)
{
	const struct loaded *old = &pair->old->loaded, *new = &pair->new->loaded;
	const struct gpmu_machine_info *a, *b;

	for (size_t i = 0; i < old->job->nr_notes; i++)
		add_note(pair, xasprintf("%s: %s", pair->old->name, old->job->notes[i]));
	for (size_t i = 0; i < new->job->nr_notes; i++)
		add_note(pair, xasprintf("%s: %s", pair->new->name, new->job->notes[i]));
	if (old->job->nr_totals > 1 && new->job->nr_totals > 1)
		note_texts(pair, "back ends", gpmu_backend_name(old->job->backend),
			   gpmu_backend_name(new->job->backend));
	if (!old->info)
		return;
	a = gpmu_machine_get_info(gpmu_events_machine(old->job->events));
	b = gpmu_machine_get_info(gpmu_events_machine(new->job->events));
	note_texts(pair, "machines", old->info->processor, new->info->processor);
	note_texts(pair, "architectures", a->arch, b->arch);
	note_texts(pair, "tiers", gpmu_tier_name(a->tier), gpmu_tier_name(b->tier));
	note_texts(pair, "hosts", old->info->host, new->info->host);
	note_texts(pair, "kernels", old->info->kernel, new->info->kernel);
	note_numbers(pair, "numbers of CPUs", old->info->nr_cpus, new->info->nr_cpus);
	note_numbers(pair, "threads per core", a->threads_per_core, b->threads_per_core);
	note_numbers(pair, "numbers of ranks", old->job->nr_members, new->job->nr_members);
}

/* The figures of a quantity in the runs that have one, for free(). */
static double *samples_of(const struct gpmu_job *job, size_t index, bool of_item,
			  const struct gpmu_job_item *item, size_t *nr)
{
	double *samples = xcalloc(job->nr_runs, sizeof(*samples));

	*nr = 0;
	for (size_t i = 0; i < job->nr_runs; i++) {
		samples[*nr] = of_item ? gpmu_job_measure(job, item, index, i + 1).estimate.value :
					 job->runs[i].figures[index].value;
		*nr += !isnan(samples[*nr]);
	}
	return samples;
}

void row_compare_runs(struct row *row, const struct pair *pair,
		      const struct gpmu_job_item *old_item, const struct gpmu_job_item *new_item)
{
	size_t nr_before, nr_after;
	double *before =
		samples_of(pair->old->loaded.job, row->old_index, row->item, old_item, &nr_before);
	double *after =
		samples_of(pair->new->loaded.job, row->new_index, row->item, new_item, &nr_after);

	gpmu_compare(before, nr_before, after, nr_after, &row->result);
	free(before);
	free(after);
}

static void add_row(struct pair *pair, size_t old_index, size_t new_index)
{
	const struct gpmu_job *old = pair->old->loaded.job, *new = pair->new->loaded.job;
	struct row *row = &pair->totals.items[pair->totals.nr++];

	*row = (struct row){ .quantity = &old->quantities[old_index],
			     .old_index = old_index,
			     .new_index = new_index };
	row->flags = row->quantity->total.flags | new->quantities[new_index].total.flags;
	row_compare_runs(row, pair, NULL, NULL);
	row->weight = fmax(fabs(row->result.change.value), 0);
}

static bool is_same(const struct gpmu_job *old, const struct gpmu_quantity *a,
		    const struct gpmu_job *new, const struct gpmu_quantity *b)
{
	const struct gpmu_metric *p, *q;

	if (a->kind != b->kind || a->modes != b->modes || strcasecmp(a->name, b->name) != 0)
		return false;
	if (a->kind != GPMU_QUANTITY_METRIC)
		return true;
	/* A built-in metric means the same on each architecture, whatever its formula. */
	p = gpmu_metrics_get(old->metrics, a->index);
	q = gpmu_metrics_get(new->metrics, b->index);
	return (*p->groups && *q->groups) || !strcmp(p->formula, q->formula);
}

static void match_quantities(struct pair *pair)
{
	const struct gpmu_job *old = pair->old->loaded.job, *new = pair->new->loaded.job;
	bool *taken = xcalloc(new->nr_quantities, sizeof(*taken));
	char *unmatched = NULL;

	pair->totals.items = xcalloc(old->nr_quantities, sizeof(*pair->totals.items));
	for (size_t i = 0; i < old->nr_quantities; i++) {
		size_t j = 0;

		while (j < new->nr_quantities &&
		       (taken[j] || !is_same(old, &old->quantities[i], new, &new->quantities[j])))
			j++;
		if (j == new->nr_quantities) {
			list_append(&unmatched, ", ", "%s (old)", old->quantities[i].name);
			continue;
		}
		taken[j] = true;
		add_row(pair, i, j);
	}
	for (size_t j = 0; j < new->nr_quantities; j++)
		if (!taken[j])
			list_append(&unmatched, ", ", "%s (new)", new->quantities[j].name);
	if (unmatched)
		add_note(pair,
			 xasprintf(
				 "left out, as the other side did not measure the same in the same modes: %s",
				 unmatched));
	free(unmatched);
	free(taken);
}

void pair_make(struct pair *pair, const struct side *old, const struct side *new)
{
	const struct gpmu_job *before = old->loaded.job, *after = new->loaded.job;

	*pair = (struct pair){ .old = old, .new = new };
	note_differences(pair);
	match_quantities(pair);
	if (strcmp(before->item_noun, after->item_noun) != 0)
		add_note(
			pair,
			xstrdup("these are different kinds of saved run, so only their totals are compared"));
	else if (!strcmp(before->item_noun, "thread"))
		add_note(
			pair,
			xstrdup("a thread cannot be found again in another run, so only the totals are compared"));
	else if (before->kind != GPMU_SAVED_COUNTS)
		compare_items(pair);
	if (before->nr_totals == 1 || after->nr_totals == 1)
		pair->totals.nr = 1;
	pair->verdict = word_verdict(pair);
}

uint32_t pair_flags(const struct pair *pair)
{
	uint32_t flags = 0;

	for (size_t i = 0; i < pair->totals.nr; i++)
		flags |= pair->totals.items[i].flags;
	for (size_t i = 0; i < pair->details.nr; i++)
		flags |= pair->details.items[i].flags;
	return flags;
}

void pair_free(struct pair *pair)
{
	for (size_t i = 0; i < pair->nr_notes; i++)
		free(pair->notes[i]);
	for (size_t i = 0; i < pair->nr_gates; i++)
		free(pair->rulings[i]);
	free(pair->notes);
	free(pair->rulings);
	free(pair->outcomes);
	free(pair->totals.items);
	free(pair->details.items);
	free(pair->verdict);
}
