// SPDX-License-Identifier: GPL-2.0-or-later
/* A job's sums and extremes, and its verdict, as text, CSV or JSON. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "message.h"
#include "print/style.h"
#include "print/view.h"
#include "record.h"
#include "text.h"

enum {
	EVEN_PERCENT = 5, /* an imbalance below this is not worth a hunt */
	TEXT_WIDTH = 98,
};

static const char *member_noun(const struct gpmu_job *job)
{
	return job->members->rank < 0 ? "file" : "rank";
}

/* How far a quantity's minimum or maximum lies from its mean, in percent, and whose it is. */
static double excursion(const struct gpmu_quantity *quantity, size_t *member)
{
	const double below = 100 * (quantity->minimum / quantity->mean - 1);
	const bool low = -below > quantity->imbalance;

	*member = low ? quantity->lowest : quantity->highest;
	return low ? below : quantity->imbalance;
}

/* Ranks that wait for each other take the same time, and differ only in their counts. */
static void name_odd_member(char **verdict, const struct gpmu_job *job)
{
	const struct gpmu_quantity *odd = NULL;
	double most = EVEN_PERCENT;
	size_t member;

	for (size_t i = 1; i < job->nr_quantities; i++) {
		const struct gpmu_quantity *quantity = &job->quantities[i];
		const double size = fabs(excursion(quantity, &member));

		if (size > most && !(quantity->total.flags & GPMU_COUNT_DOUBTFUL) &&
		    !quantity_is_minor(quantity, quantity->maximum)) {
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
	if (gpmu_metrics_find(job->metrics, "retiring") < 0 &&
	    !(style.topdown && gpmu_metrics_find(job->metrics, "ipc") >= 0))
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

char *ranks_verdict(const struct loaded *loaded)
{
	const struct gpmu_job *job = loaded->job;
	const struct gpmu_quantity *elapsed = job->quantities;
	const struct words slowest = words_of_member(&job->members[elapsed->highest]);
	const struct words seconds = words_of_number(elapsed->maximum);
	char *verdict = job->doubtful ? xstrdup("This is not one whole job: see the notes.") : NULL;

	if (job->nr_members == 1) {
		list_append(&verdict, " ", "The run took %s s.", seconds.text);
	} else if (elapsed->imbalance >= EVEN_PERCENT) {
		list_append(&verdict, " ",
			    "The slowest is %s: it took %s s, %.0f%% above the mean.", slowest.text,
			    seconds.text, elapsed->imbalance);
	} else {
		list_append(&verdict, " ",
			    "The %ss took about the same time. The slowest is %s, at %s s.",
			    member_noun(job), slowest.text, seconds.text);
		name_odd_member(&verdict, job);
	}
	name_bottleneck(&verdict, loaded);
	return verdict;
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

char *ranks_describe(const struct loaded *loaded)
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

static void add_extreme(struct table *table, const struct gpmu_job *job,
			const struct gpmu_quantity *quantity, double value, size_t member)
{
	table_add(table, "%s", job->nr_members > 1 ? words_of_number(value).text : "");
	table_add(table, "%s",
		  quantity->minimum < quantity->maximum ?
			  words_of_member(&job->members[member]).text :
			  "");
}

struct table ranks_table(const struct gpmu_job *job)
{
	static const char *const headings[] = { "",	   "job", "minimum",   "at",   "mean",
						"maximum", "at",  "imbalance", "flags" };
	struct table table = { .align = "lrrlrrlrl" };
	const bool several = job->nr_members > 1;

	for (size_t i = 0; i < ARRAY_SIZE(headings); i++)
		table_add(&table, "%s", i == 1 && !several ? "value" : headings[i]);
	for (size_t i = 0; i < job->nr_quantities; i++) {
		const struct gpmu_quantity *quantity = &job->quantities[i];
		char *heading = quantity_heading(quantity);

		table_add(&table, "%s", heading);
		table_add(&table, "%s", words_of_number(quantity->total.value).text);
		add_extreme(&table, job, quantity, quantity->minimum, quantity->lowest);
		table_add(&table, "%s", several ? words_of_number(quantity->mean).text : "");
		add_extreme(&table, job, quantity, quantity->maximum, quantity->highest);
		if (several && !isnan(quantity->imbalance))
			table_add(&table, "%.1f%%", quantity->imbalance);
		else
			table_add(&table, "%s", "");
		table_add(&table, "%s", words_of_flags(quantity->total.flags).text);
		free(heading);
	}
	return table;
}

static void print_each_rank(FILE *file, const struct gpmu_job *job)
{
	char *align = memset(xcalloc(job->nr_quantities + 3, 1), 'r', job->nr_quantities + 2);
	struct table table = { .align = align };

	align[0] = align[job->nr_quantities + 1] = 'l';
	table_add(&table, "%s", "");
	for (size_t i = 0; i < job->nr_quantities; i++) {
		char *heading = quantity_heading(&job->quantities[i]);

		table_add(&table, "%s", heading);
		free(heading);
	}
	table_add(&table, "flags");
	for (size_t m = 0; m < job->nr_members; m++) {
		const struct gpmu_member *member = &job->members[m];
		uint32_t flags = 0;

		table_add(&table, "%s", words_of_member(member).text);
		for (size_t i = 0; i < job->nr_quantities; i++) {
			table_add(&table, "%s", words_of_number(member->figures[i].value).text);
			flags |= member->figures[i].flags;
		}
		table_add(&table, "%s", words_of_flags(flags).text);
	}
	table_print_text(file, &table);
	table_free(&table);
	free(align);
}

static void print_text(FILE *file, const struct config *config, const struct loaded *loaded)
{
	char *about = ranks_describe(loaded), *verdict = ranks_verdict(loaded);
	struct table table = ranks_table(loaded->job);

	fputs("\n ", file);
	text_print(file, about, 0);
	fputs(":\n\n", file);
	if (config->per_rank)
		print_each_rank(file, loaded->job);
	else
		table_print_text(file, &table);
	fputc('\n', file);
	text_print_wrapped(file, verdict, 1, TEXT_WIDTH);
	table_free(&table);
	free(verdict);
	free(about);
}

/* Sets "@prefix" "rank" and "@prefix" "host". */
static void set_member(json_t *record, const char *prefix, const struct gpmu_member *member)
{
	char key[32];

	snprintf(key, sizeof(key), "%srank", prefix);
	record_set(record, key, record_number(member && member->rank >= 0 ? member->rank : NAN));
	snprintf(key, sizeof(key), "%shost", prefix);
	record_set(record, key, record_text(member ? member->host : NULL));
}

static json_t *record_of_sum(const struct gpmu_job *job, const struct gpmu_quantity *quantity)
{
	json_t *record = quantity_record(quantity);
	const bool any = !isnan(quantity->mean);

	record_set(record, "value", record_number(quantity->total.value));
	record_set(record, "minimum", record_number(quantity->minimum));
	record_set(record, "mean", record_number(quantity->mean));
	record_set(record, "maximum", record_number(quantity->maximum));
	record_set(record, "imbalance", record_number(quantity->imbalance));
	set_member(record, "minimum_", any ? &job->members[quantity->lowest] : NULL);
	set_member(record, "maximum_", any ? &job->members[quantity->highest] : NULL);
	record_set(record, "flags", record_flags(quantity->total.flags));
	return record;
}

static json_t *record_of_member(const struct gpmu_job *job, size_t member, size_t index)
{
	const struct gpmu_figure *figure = &job->members[member].figures[index];
	json_t *record = quantity_record(&job->quantities[index]);

	record_set(record, "value", record_number(figure->value));
	set_member(record, "", &job->members[member]);
	record_set(record, "file", record_text(job->members[member].path));
	record_set(record, "flags", record_flags(figure->flags));
	return record;
}

void ranks_print(FILE *file, const struct config *config, const struct loaded *loaded)
{
	const struct style *style = &config->style;
	const struct gpmu_job *job = loaded->job;
	const size_t nr = job->nr_quantities;
	char *verdict;

	if (!style->json && !style->separator) {
		print_text(file, config, loaded);
		return;
	}
	for (size_t i = 0; i < nr * (config->per_rank ? job->nr_members : 1); i++)
		style_print_record(file, style, !i,
				   config->per_rank ? record_of_member(job, i / nr, i % nr) :
						      record_of_sum(job, &job->quantities[i]));
	verdict = ranks_verdict(loaded);
	style_print_verdict(file, style, verdict, job->notes, job->nr_notes);
	free(verdict);
}
