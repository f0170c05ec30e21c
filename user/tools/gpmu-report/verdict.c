// SPDX-License-Identifier: GPL-2.0-or-later
/* What a job was, and its main findings, in sentences. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "message.h"
#include "print/view.h"

/* An imbalance below this is not worth a hunt. */
enum {
	EVEN_PERCENT = 5
};

static const char *member_noun(const struct gpmu_job *job)
{
	return job->members->rank < 0 ? "file" : "rank";
}

/* How far a quantity's minimum or maximum lies from its mean, in percent, and whose it is. */
static double excursion(const struct gpmu_quantity *quantity, size_t *member)
{
	const double below = 100 * (quantity->members.minimum / quantity->members.mean - 1);
	const bool low = -below > quantity->members.imbalance;

	*member = low ? quantity->members.lowest : quantity->members.highest;
	return low ? below : quantity->members.imbalance;
}

/* Ranks that wait for each other take the same time, and differ only in their counts. */
static void name_odd_member(char **verdict, const struct gpmu_job *job)
{
	const struct gpmu_quantity *odd = NULL;
	double most = EVEN_PERCENT;
	size_t member;

	for (size_t i = 1; i < job->nr_totals; i++) {
		const struct gpmu_quantity *quantity = &job->quantities[i];
		const double size = fabs(excursion(quantity, &member));

		if (size > most && !(quantity->total.flags & GPMU_COUNT_DOUBTFUL) &&
		    !quantity_is_minor(quantity, quantity->members.maximum)) {
			most = size;
			odd = quantity;
		}
	}
	if (!odd)
		return;
	most = excursion(odd, &member);
	list_append(verdict, " ",
		    "In the counts, %s stands out most: its %s is %.0f%% %s the mean.",
		    words_of_member(&job->members[member]).text, odd->name, fabs(most),
		    most < 0 ? "below" : "above");
}

static void name_bottleneck(char **verdict, const struct loaded *loaded)
{
	const struct gpmu_job *job = loaded->job;
	double values[GPMU_MAX_METRICS];
	struct style style = { 0 };
	char *sentence, *next;

	view_apply(&style, loaded->info->view);
	if (job->nr_totals == 1 ||
	    (gpmu_metrics_find(job->metrics, "retiring") < 0 &&
	     !(style.topdown && gpmu_metrics_find(job->metrics, "ipc") >= 0)))
		return;
	for (size_t i = 0; i < job->nr_quantities; i++)
		if (job->quantities[i].kind == GPMU_QUANTITY_METRIC)
			values[job->quantities[i].index] = job->quantities[i].total.value;
	if (gpmu_metrics_verdict(job->metrics, values, loaded->info->target, &sentence, &next) < 0)
		die_gpmu();
	list_append(verdict, " ", "%s", sentence);
	free(sentence);
	free(next);
}

/* An item that has nine tenths of the one around it explains that one too. */
static bool outweighs(const struct gpmu_job_item *item, double size,
		      const struct gpmu_job_item *other, double other_size)
{
	return !other || size > other_size * pow(0.9, (double)item->depth - other->depth);
}

static void name_largest_item(char **verdict, const struct gpmu_job *job)
{
	const struct gpmu_job_item *top = NULL;

	for (const struct gpmu_job_item *item = job->items; item < job->items + job->nr_items;
	     item++)
		if ((item->samples || job->kind == GPMU_SAVED_REGIONS) && item->share.value > 0 &&
		    outweighs(item, item->share.value, top, top ? top->share.value : 0))
			top = item;
	if (!top)
		return;
	list_append(verdict, " ", "The %s %s has %.0f%% of the %s", job->item_noun, top->name,
		    top->share.value,
		    job->kind == GPMU_SAVED_REGIONS ? "time" : job->quantities[job->lead].name);
	for (size_t i = 0; i < job->nr_quantities; i++) {
		const struct gpmu_estimate figure = gpmu_job_measure(job, top, i, 0).estimate;

		if (job->quantities[i].kind != GPMU_QUANTITY_METRIC || isnan(figure.value))
			continue;
		list_append(verdict, ", ", "and its %s is %s%s", job->quantities[i].name,
			    words_of_number(figure.value).text,
			    strcmp(job->quantities[i].unit, "%") ? "" : "%");
		if (!isnan(figure.low))
			list_append(verdict, " ", "(%s to %s)", words_of_number(figure.low).text,
				    words_of_number(figure.high).text);
		break;
	}
	if (top->flags)
		list_append(verdict, ", ", "by counts that are flagged as %s",
			    words_of_flags(top->flags).text);
	list_append(verdict, "", ".");
}

/* The region where one member's time exceeds the mean by the most seconds. */
static bool name_uneven_region(char **verdict, const struct gpmu_job *job)
{
	const struct gpmu_job_item *top = NULL;
	double most = 0;

	for (size_t i = 0; job->kind == GPMU_SAVED_REGIONS && i < job->nr_items; i++) {
		const struct gpmu_spread *time = job->items[i].members;

		if (time->imbalance >= EVEN_PERCENT && job->items[i].share.value >= 1 &&
		    outweighs(&job->items[i], time->maximum - time->mean, top, most)) {
			top = &job->items[i];
			most = time->maximum - time->mean;
		}
	}
	if (top)
		list_append(
			verdict, " ",
			"The most uneven region is %s: %s spent %s s there, %.0f%% above the mean.",
			top->name, words_of_member(&job->members[top->members->highest]).text,
			words_of_number(top->members->maximum).text, top->members->imbalance);
	return top;
}

static uint32_t doubts_of(const struct gpmu_job *job)
{
	uint32_t flags = 0;

	for (size_t i = 0; i < job->nr_totals; i++)
		flags |= job->quantities[i].total.flags;
	for (size_t i = 0; i < job->nr_items; i++)
		flags |= job->items[i].flags;
	return flags & GPMU_COUNT_DOUBTFUL;
}

char *verdict_of(const struct loaded *loaded)
{
	const struct gpmu_job *job = loaded->job;
	const struct gpmu_quantity *elapsed = job->quantities;
	const struct words slowest = words_of_member(&job->members[elapsed->members.highest]);
	const struct words seconds = words_of_number(elapsed->members.maximum);
	char *verdict = job->doubtful ? xstrdup("These counts may mislead: see the notes.") : NULL;

	if (job->nr_members == 1) {
		list_append(&verdict, " ", "The run took %s s.", seconds.text);
	} else if (elapsed->members.imbalance >= EVEN_PERCENT) {
		list_append(&verdict, " ",
			    "The slowest is %s: it took %s s, %.0f%% above the mean.", slowest.text,
			    seconds.text, elapsed->members.imbalance);
	} else {
		list_append(&verdict, " ",
			    "The %ss took about the same time. The slowest is %s, at %s s.",
			    member_noun(job), slowest.text, seconds.text);
		name_odd_member(&verdict, job);
	}
	name_bottleneck(&verdict, loaded);
	if (job->nr_members == 1 || !name_uneven_region(&verdict, job))
		name_largest_item(&verdict, job);
	if (doubts_of(job))
		list_append(&verdict, " ", "Some counts are flagged as %s.",
			    words_of_flags(doubts_of(job)).text);
	return verdict;
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

char *describe_job(const struct loaded *loaded)
{
	const struct gpmu_job *job = loaded->job;
	const enum gpmu_tier tier = gpmu_machine_get_info(gpmu_events_machine(job->events))->tier;
	const char **hosts = xcalloc(job->nr_members, sizeof(*hosts));
	char *text = xstrdup(loaded->info->title);
	size_t nr_hosts = 1;

	for (size_t i = 0; i < job->nr_members; i++)
		hosts[i] = job->members[i].host;
	qsort(hosts, job->nr_members, sizeof(*hosts), compare_texts);
	for (size_t i = 1; i < job->nr_members; i++)
		nr_hosts += strcmp(hosts[i - 1], hosts[i]) != 0;
	if (job->nr_members > 1)
		list_append(&text, ", ", "%zu %ss", job->nr_members, member_noun(job));
	if (nr_hosts > 1)
		list_append(&text, " ", "on %zu hosts", nr_hosts);
	else
		list_append(&text, " ", "on %s", hosts[0]);
	list_append(&text, " ", "(%s, tier %s)", loaded->info->processor, gpmu_tier_name(tier));
	if (job->nr_runs > 1)
		list_append(&text, ", ", "means of %zu runs", job->nr_runs);
	free(hosts);
	return text;
}
