// SPDX-License-Identifier: GPL-2.0-or-later
/* The tables of a job's totals, its ranks and its items, and the report as text. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "config.h"
#include "message.h"
#include "text.h"

enum {
	TEXT_WIDTH = 98,
	TEXT_ITEMS = 25,
};

bool is_named(const struct loaded *loaded, const struct gpmu_quantity *quantity)
{
	return quantity->kind != GPMU_QUANTITY_EVENT || quantity->index < loaded->info->nr_named;
}

static void add_member(struct table *table, const struct gpmu_job *job,
		       const struct gpmu_spread *spread, size_t member)
{
	table_add_text(table, job->nr_members > 1 && spread->minimum < spread->maximum ?
				      words_of_member(&job->members[member]).text :
				      "");
}

static void add_percent(struct table *table, bool shown, double percent)
{
	if (shown && !isnan(percent))
		table_add(table, "%.1f%%", percent);
	else
		table_add_text(table, "");
}

struct table table_of_totals(const struct gpmu_job *job)
{
	static const char *const headings[] = { "",	   "job", "minimum",   "at",   "mean",
						"maximum", "at",  "imbalance", "flags" };
	struct table table = { .align = "lrrlrrlrl" };
	const bool several = job->nr_members > 1;

	for (size_t i = 0; i < ARRAY_SIZE(headings); i++)
		table_add_text(&table, i == 1 && !several ? "value" : headings[i]);
	for (size_t i = 0; i < job->nr_totals; i++) {
		const struct gpmu_quantity *quantity = &job->quantities[i];
		const struct gpmu_spread *spread = &quantity->members;

		table_add_heading(&table, quantity);
		table_add_text(&table, words_of_number(quantity->total.value).text);
		table_add_text(&table, several ? words_of_number(spread->minimum).text : "");
		add_member(&table, job, spread, spread->lowest);
		table_add_text(&table, several ? words_of_number(spread->mean).text : "");
		table_add_text(&table, several ? words_of_number(spread->maximum).text : "");
		add_member(&table, job, spread, spread->highest);
		add_percent(&table, several, spread->imbalance);
		table_add_text(&table, words_of_flags(quantity->total.flags).text);
	}
	return table;
}

/* The alignments of a table with @nr columns of numbers between others. They last to the next call. */
static const char *align_numbers(const char *before, size_t nr, const char *after)
{
	static char *align;

	free(align);
	align = xasprintf("%s%*s%s", before, (int)nr, "", after);
	memset(align + strlen(before), 'r', nr);
	return align;
}

static struct table table_of_members(const struct gpmu_job *job)
{
	struct table table = { .align = align_numbers("l", job->nr_totals, "l") };

	table_add_text(&table, "");
	for (size_t i = 0; i < job->nr_totals; i++)
		table_add_heading(&table, &job->quantities[i]);
	table_add_text(&table, "flags");
	for (size_t m = 0; m < job->nr_members; m++) {
		const struct gpmu_member *member = &job->members[m];
		uint32_t flags = 0;

		table_add_text(&table, words_of_member(member).text);
		for (size_t i = 0; i < job->nr_totals; i++) {
			table_add_text(&table, words_of_number(member->figures[i].value).text);
			flags |= member->figures[i].flags;
		}
		table_add_text(&table, words_of_flags(flags).text);
	}
	return table;
}

static size_t count_shown(const struct gpmu_job *job, size_t most)
{
	return job->kind == GPMU_SAVED_PROFILE ? MIN(job->nr_items, most) : job->nr_items;
}

static bool has_column(const struct loaded *loaded, size_t index)
{
	const struct gpmu_job *job = loaded->job;

	return index ? index == job->lead || is_named(loaded, &job->quantities[index]) :
		       job->kind == GPMU_SAVED_REGIONS;
}

static void add_item(struct table *table, const struct loaded *loaded,
		     const struct gpmu_job_item *item)
{
	const struct gpmu_job *job = loaded->job;
	const struct gpmu_spread *members =
		&item->members[job->kind == GPMU_SAVED_REGIONS ? 0 : job->lead];
	const struct gpmu_spread *threads = &item->threads[job->lead];

	table_add_text(table, item->name);
	table_add_text(table, item_object(item));
	add_percent(table, true, item->share.value);
	table_add_text(table, item->calls ? words_of_number(item->calls).text : "");
	for (size_t i = 0; i < job->nr_quantities; i++) {
		const struct gpmu_estimate figure = gpmu_job_measure(job, item, i, 0).estimate;
		const bool shown = has_column(loaded, i);

		table_add_text(table, shown ? words_of_number(figure.value).text : "");
		table_add_text(table, shown && figure.low < figure.high ?
					      words_of_reach(&figure).text :
					      "");
	}
	add_percent(table, threads->count > members->count, threads->imbalance);
	add_percent(table, job->nr_members > 1 && members->count > 1, members->imbalance);
	add_member(table, job, members, members->highest);
	table_add_text(table, words_of_flags(item->flags).text);
}

struct table table_of_items(const struct loaded *loaded, size_t most)
{
	const struct gpmu_job *job = loaded->job;
	struct table table = { .align = align_numbers("llrr", 2 * job->nr_quantities, "rrll") };

	table_add_text(&table, job->item_noun);
	table_add_text(&table, "object");
	table_add_text(&table, "share");
	table_add_text(&table, "calls");
	for (size_t i = 0; i < job->nr_quantities; i++) {
		table_add_heading(&table, &job->quantities[i]);
		table_add_text(&table, "");
	}
	table_add_text(&table, "thread imbalance");
	table_add_text(&table, "imbalance");
	table_add_text(&table, "most at");
	table_add_text(&table, "flags");
	for (size_t i = 0; i < count_shown(job, most); i++)
		add_item(&table, loaded, &job->items[i]);
	return table;
}

char *legend_of_items(const struct gpmu_job *job, size_t most)
{
	const char *lead = job->quantities[job->lead].name;
	char *text;

	if (!job->nr_items)
		return xasprintf("It has no %ss.", job->item_noun);
	if (job->kind == GPMU_SAVED_REGIONS)
		return xasprintf(
			"A region includes those in it. Its share, and any imbalance of ranks, is of the time. Any imbalance of threads is of %s.",
			lead);
	text = xasprintf(
		"Shares and any imbalance are of %s. +- gives the longer side of a 95%% interval, and - means too few samples.",
		lead);
	if (count_shown(job, most) < job->nr_items)
		list_append(&text, " ", "-j and -x also have the %zu smaller %ss.",
			    job->nr_items - most, job->item_noun);
	return text;
}

static void print_table(FILE *file, struct table table)
{
	table_print_text(file, &table);
	fputc('\n', file);
	table_free(&table);
}

static void print_prose(FILE *file, char *text)
{
	text_print_wrapped(file, text, 1, TEXT_WIDTH);
	free(text);
}

void print_text(FILE *file, const struct config *config, const struct loaded *loaded)
{
	const struct gpmu_job *job = loaded->job;
	char *about = describe_job(loaded);

	fputs("\n ", file);
	text_print(file, about, 0);
	fputs(":\n\n", file);
	free(about);
	if (config->per_rank)
		print_table(file, table_of_members(job));
	else if (job->nr_totals > 1 || job->nr_members > 1)
		print_table(file, table_of_totals(job));
	if (!config->per_rank && job->nr_items)
		print_table(file, table_of_items(loaded, TEXT_ITEMS));
	if (!config->per_rank && job->kind != GPMU_SAVED_COUNTS)
		print_prose(file, legend_of_items(job, TEXT_ITEMS));
	print_prose(file, verdict_of(loaded));
}
