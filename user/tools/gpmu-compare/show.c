// SPDX-License-Identifier: GPL-2.0-or-later
/* Comparisons as text, Markdown, CSV, JSON or a page. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "compare.h"
#include "message.h"
#include "print/html.h"
#include "text.h"

enum {
	MAX_DETAILS = 20,
	TEXT_WIDTH = 98,
};

/* By enum gpmu_finding. */
static const char *const findings[] = { "too few runs", "no significant difference", "higher",
					"lower" };
static const char *const finding_keys[] = { "too-few", "same", "higher", "lower" };

static const char legend[] =
	"Old and new are medians. A 95% interval follows each, from six runs on; +- gives its longer side.";

static const char *finding_of(const struct row *row)
{
	if (isnan(row->result.p))
		return "no figure";
	return findings[row->result.finding];
}

/* The details that a table has. */
static struct rows first_details(const struct pair *pair)
{
	return (struct rows){ pair->details.items, MIN(pair->details.nr, MAX_DETAILS) };
}

/* For free(). */
static char *legend_of_details(const struct pair *pair)
{
	char *text = xasprintf("Each p allows for there being %zu comparisons by %s.",
			       pair->details.nr, pair->old->loaded.job->item_noun);

	if (pair->details.nr > MAX_DETAILS)
		list_append(&text, " ", "These moved most, and -j and -x have them all.");
	if (pair->sampled)
		list_append(&text, " ", "Their intervals cover only the error of sampling.");
	return text;
}

static void add_median(struct table *table, const struct gpmu_estimate *median)
{
	table_add_text(table, words_of_number(median->value).text);
	table_add_text(table, words_of_reach(median).text);
}

static struct table table_of(const struct pair *pair, const struct rows *rows)
{
	static const char *const headings[] = { "object", "", "old",	"",
						"new",	  "", "change", "95% interval",
						"p",	  "", "flags" };
	struct table table = { .align = "lllrrrrrrrll" };

	table_add_text(&table, pair->old->loaded.job->item_noun);
	for (size_t i = 0; i < ARRAY_SIZE(headings); i++)
		table_add_text(&table, headings[i]);
	for (const struct row *row = rows->items; row < rows->items + rows->nr; row++) {
		const struct gpmu_estimate *change = &row->result.change;

		table_add_text(&table, row->item ? row->item->name : "");
		table_add_text(&table, row->item ? item_object(row->item) : "");
		table_add_heading(&table, row->quantity);
		add_median(&table, &row->result.before);
		add_median(&table, &row->result.after);
		table_add_text(&table, words_of_change(change->value).text);
		if (isfinite(change->low) && isfinite(change->high))
			table_add(&table, "%s to %s", words_of_change(change->low).text,
				  words_of_change(change->high).text);
		else
			table_add_text(&table, "");
		if (row->result.finding == GPMU_FINDING_TOO_FEW)
			table_add_text(&table, "");
		else
			table_add(&table, "%s%.3f", row->result.p < 0.001 ? "<" : "",
				  fmax(row->result.p, 0.001));
		table_add_text(&table, finding_of(row));
		table_add_text(&table, words_of_flags(row->flags).text);
	}
	return table;
}

/* How a format prints a line of prose. */
struct prose {
	void (*print)(FILE *file, const char *text);
	const char *before, *after;
};

static void print_plain(FILE *file, const char *text)
{
	text_print(file, text, 0);
}

static void say(FILE *file, const struct prose *prose, const char *label, const char *text)
{
	fprintf(file, "%s%s", prose->before, label);
	prose->print(file, text);
	fputs(prose->after, file);
}

static void say_sides(FILE *file, const struct prose *prose, const struct pair *pair)
{
	const struct side *sides[] = { pair->old, pair->new };

	for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
		const struct gpmu_job *job = sides[i]->loaded.job;
		char *text = xasprintf("%s (%zu run%s", sides[i]->name, job->nr_runs,
				       job->nr_runs == 1 ? "" : "s");

		if (job->nr_members > 1)
			list_append(&text, " ", "of %zu ranks", job->nr_members);
		list_append(&text, "", ")");
		say(file, prose, i ? "New: " : "Old: ", text);
		free(text);
	}
}

static void print_rows(FILE *file, const struct pair *pair, struct rows rows, bool markdown)
{
	struct table table = table_of(pair, &rows);

	(markdown ? table_print_markdown : table_print_text)(file, &table);
	fputc('\n', file);
	table_free(&table);
}

static void say_legend_of_details(FILE *file, const struct prose *prose, const struct pair *pair)
{
	char *text = legend_of_details(pair);

	say(file, prose, "", text);
	free(text);
}

static void show_text(FILE *file, const struct pair *pair, bool markdown)
{
	static const struct prose plain = { print_plain, " ", "\n" };
	static const struct prose item = { markdown_print, "- ", "\n" };
	static const struct prose bold = { markdown_print, "\n**", "**\n" };
	const struct prose *prose = markdown ? &item : &plain;

	fputc('\n', file);
	say_sides(file, prose, pair);
	fputc('\n', file);
	print_rows(file, pair, pair->totals, markdown);
	if (pair->details.nr)
		print_rows(file, pair, first_details(pair), markdown);
	say(file, prose, "", legend);
	if (pair->details.nr)
		say_legend_of_details(file, prose, pair);
	for (size_t i = 0; i < pair->nr_notes; i++)
		say(file, prose, "Note: ", pair->notes[i]);
	for (size_t i = 0; i < pair->nr_gates; i++)
		say(file, prose, "", pair->rulings[i]);
	if (markdown) {
		say(file, &bold, "", pair->verdict);
	} else {
		fputc('\n', file);
		text_print_wrapped(file, pair->verdict, 1, TEXT_WIDTH);
	}
}

static void set_estimate(json_t *record, const char *name, const struct gpmu_estimate *estimate)
{
	char key[32];

	record_set(record, name, record_number(estimate->value));
	snprintf(key, sizeof(key), "%s_low", name);
	record_set(record, key, record_number(estimate->low));
	snprintf(key, sizeof(key), "%s_high", name);
	record_set(record, key, record_number(estimate->high));
}

static void show_records(FILE *file, const struct style *style, const struct pair *pair, bool first)
{
	const size_t nr_totals = pair->totals.nr;

	for (size_t i = 0; i < nr_totals + pair->details.nr; i++) {
		const struct row *row = i < nr_totals ? &pair->totals.items[i] :
							&pair->details.items[i - nr_totals];
		const struct gpmu_comparison *result = &row->result;
		json_t *record = quantity_record(row->quantity);

		set_estimate(record, "old", &result->before);
		set_estimate(record, "new", &result->after);
		set_estimate(record, "change", &result->change);
		record_set(record, "p", record_number(result->p));
		record_set(record, "old_runs", record_number((double)result->nr_before));
		record_set(record, "new_runs", record_number((double)result->nr_after));
		record_set(record, "finding", record_text(finding_keys[result->finding]));
		record_set(record, "side", record_text(pair->new->name));
		record_set(record, "flags", record_flags(row->flags));
		record_set(record, "item", record_text(row->item ? row->item->name : NULL));
		record_set(record, "object", record_text(row->item ? row->item->object : NULL));
		style_print_record(file, style, first && !i, record);
	}
	for (size_t i = 0; i < pair->nr_notes; i++)
		message("%s", pair->notes[i]);
	style_print_verdict(file, style, pair->verdict, pair->notes, pair->nr_notes);
}

void show_pairs(FILE *file, const struct config *config, const struct pair *pairs, size_t nr_pairs)
{
	const bool records = config->style.json || config->style.separator;

	for (const struct pair *pair = pairs; pair < pairs + nr_pairs; pair++) {
		if (records)
			show_records(file, &config->style, pair, pair == pairs);
		else
			show_text(file, pair, config->markdown);
		/* A log then says why the status is not 0, wherever the report went. */
		for (size_t i = 0; i < pair->nr_gates; i++)
			if (pair->outcomes[i] && (records || config->markdown || config->output))
				message("%s: %s", pair->new->name, pair->rulings[i]);
	}
}

/* A change within its interval, about a line at 0. The rows share a scale, which tiny counts may exceed. */
static void draw_change(FILE *file, size_t index, const void *data)
{
	const struct rows *rows = data;
	const struct row *row = &rows->items[index];
	const struct gpmu_estimate *change = &row->result.change;
	double reach = 1, low, high;

	for (size_t i = 0; i < rows->nr; i++) {
		const struct gpmu_comparison *other = &rows->items[i].result;
		const double own = fmax(fabs(other->change.value),
					fmax(-other->change.low, other->change.high));

		if (isfinite(own) &&
		    !quantity_is_minor(rows->items[i].quantity, other->before.value))
			reach = fmax(reach, own);
	}
	if (isnan(change->value))
		return;
	low = fmax(fmin(95 * change->low / reach, 100), -100);
	high = fmax(fmin(95 * change->high / reach, 100), -100);
	fputs("<svg viewBox=\"-100 0 200 10\" preserveAspectRatio=\"none\"><line y2=\"10\"/>",
	      file);
	if (!isnan(change->low))
		fprintf(file, "<rect x=\"%.1f\" y=\"3.5\" width=\"%.1f\" height=\"3\"/>", low,
			high - low);
	fprintf(file, "<rect x=\"%.1f\" y=\"1\" width=\"3\" height=\"8\"%s/></svg>",
		fmax(fmin(95 * change->value / reach, 98), -98) - 1.5,
		row->flags				   ? " class=\"flagged\"" :
		row->result.finding >= GPMU_FINDING_HIGHER ? " class=\"mark\"" :
							     "");
}

static void draw_rows(FILE *file, const struct pair *pair, struct rows rows)
{
	struct table table = table_of(pair, &rows);

	html_table(file, &table, draw_change, &rows);
	table_free(&table);
}

void show_page(FILE *file, const struct pair *pairs, size_t nr_pairs)
{
	static const struct prose line = { html_print, "<div class=\"about\">", "</div>\n" };
	static const struct prose paragraph = { html_print, "<p>", "</p>\n" };
	uint32_t flags = 0;

	html_begin(file, "Comparison", pairs->verdict);
	for (const struct pair *pair = pairs; pair < pairs + nr_pairs; pair++) {
		if (pair > pairs)
			html_wrap(file, "<hr>\n<h1>", pair->verdict, "</h1>\n");
		say_sides(file, &line, pair);
		for (size_t i = 0; i < pair->nr_gates; i++)
			say(file, &paragraph, "", pair->rulings[i]);
		html_notes(file, pair->notes, pair->nr_notes);
		if (html_has_topdown(pair->old->loaded.job) &&
		    html_has_topdown(pair->new->loaded.job)) {
			fputs("<h2>Top-down, old</h2>\n", file);
			html_topdown(file, pair->old->loaded.job);
			fputs("<h2>Top-down, new</h2>\n", file);
			html_topdown(file, pair->new->loaded.job);
		}
		fputs("<h2>Changes</h2>\n", file);
		draw_rows(file, pair, pair->totals);
		say(file, &line, "", legend);
		if (pair->details.nr) {
			fprintf(file, "<h2>By %s</h2>\n", pair->old->loaded.job->item_noun);
			draw_rows(file, pair, first_details(pair));
			say_legend_of_details(file, &line, pair);
		}
		flags |= pair_flags(pair);
	}
	html_end(file, flags);
}
