// SPDX-License-Identifier: GPL-2.0-or-later
/* Comparisons as text, Markdown, CSV, JSON or a page. */
#include <math.h>
#include <stdlib.h>

#include "compare.h"
#include "message.h"
#include "print/html.h"
#include "text.h"

/* By enum gpmu_finding. */
static const char *const findings[] = { "too few runs", "no significant difference", "higher",
					"lower" };
static const char *const finding_keys[] = { "too-few", "same", "higher", "lower" };

static const char legend[] =
	"Old and new are medians. A 95% interval follows each, from six runs on; +- gives its longer side.";

static const char *finding_of(const struct row *row)
{
	if (!row->result.nr_before || !row->result.nr_after)
		return "no figure";
	return findings[row->result.finding];
}

static void add_median(struct table *table, const struct gpmu_estimate *median)
{
	const double reach = fmax(median->high - median->value, median->value - median->low);

	table_add(table, "%s", words_of_number(median->value).text);
	if (isnan(reach))
		table_add(table, "%s", "");
	else if (median->value)
		table_add(table, "+-%.1f%%", 100 * reach / fabs(median->value));
	else
		table_add(table, "+-%s", words_of_number(reach).text);
}

static struct table table_of(const struct pair *pair)
{
	static const char *const headings[] = { "",	  "old",	  "",  "new", "",
						"change", "95% interval", "p", "",    "flags" };
	struct table table = { .align = "lrrrrrrrll" };

	for (size_t i = 0; i < ARRAY_SIZE(headings); i++)
		table_add(&table, "%s", headings[i]);
	for (const struct row *row = pair->rows; row < pair->rows + pair->nr_rows; row++) {
		const struct gpmu_estimate *change = &row->result.change;
		char *heading = quantity_heading(row->quantity);

		table_add(&table, "%s", heading);
		add_median(&table, &row->result.before);
		add_median(&table, &row->result.after);
		table_add(&table, "%s", words_of_change(change->value).text);
		if (isfinite(change->low) && isfinite(change->high))
			table_add(&table, "%s to %s", words_of_change(change->low).text,
				  words_of_change(change->high).text);
		else
			table_add(&table, "%s", "");
		if (row->result.finding == GPMU_FINDING_TOO_FEW)
			table_add(&table, "%s", "");
		else
			table_add(&table, "%s%.3f", row->result.p < 0.001 ? "<" : "",
				  fmax(row->result.p, 0.001));
		table_add(&table, "%s", finding_of(row));
		table_add(&table, "%s", words_of_flags(row->flags).text);
		free(heading);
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

static void show_text(FILE *file, const struct pair *pair, bool markdown)
{
	static const struct prose plain = { print_plain, " ", "\n" };
	static const struct prose item = { markdown_print, "- ", "\n" };
	static const struct prose bold = { markdown_print, "\n**", "**\n" };
	const struct prose *prose = markdown ? &item : &plain;
	struct table table = table_of(pair);

	fputc('\n', file);
	say_sides(file, prose, pair);
	fputc('\n', file);
	(markdown ? table_print_markdown : table_print_text)(file, &table);
	fputc('\n', file);
	say(file, prose, "", legend);
	for (size_t i = 0; i < pair->nr_notes; i++)
		say(file, prose, "Note: ", pair->notes[i]);
	for (size_t i = 0; i < pair->nr_gates; i++)
		say(file, prose, "", pair->rulings[i]);
	say(file, markdown ? &bold : &plain, "", pair->verdict);
	table_free(&table);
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
	for (size_t i = 0; i < pair->nr_rows; i++) {
		const struct gpmu_comparison *result = &pair->rows[i].result;
		json_t *record = quantity_record(pair->rows[i].quantity);

		set_estimate(record, "old", &result->before);
		set_estimate(record, "new", &result->after);
		set_estimate(record, "change", &result->change);
		record_set(record, "p", record_number(result->p));
		record_set(record, "old_runs", record_number((double)result->nr_before));
		record_set(record, "new_runs", record_number((double)result->nr_after));
		record_set(record, "finding", record_text(finding_keys[result->finding]));
		record_set(record, "side", record_text(pair->new->name));
		record_set(record, "flags", record_flags(pair->rows[i].flags));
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
	const struct pair *pair = data;
	const struct row *row = &pair->rows[index];
	const struct gpmu_estimate *change = &row->result.change;
	double reach = 1, low, high;

	for (size_t i = 0; i < pair->nr_rows; i++) {
		const struct gpmu_comparison *other = &pair->rows[i].result;
		const double own = fmax(fabs(other->change.value),
					fmax(-other->change.low, other->change.high));

		if (isfinite(own) &&
		    !quantity_is_minor(pair->rows[i].quantity, other->before.value))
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

void show_page(FILE *file, const struct pair *pairs, size_t nr_pairs)
{
	static const struct prose line = { html_print, "<div class=\"about\">", "</div>\n" };
	static const struct prose paragraph = { html_print, "<p>", "</p>\n" };
	uint32_t flags = 0;

	html_begin(file, "Comparison", pairs->verdict);
	for (const struct pair *pair = pairs; pair < pairs + nr_pairs; pair++) {
		struct table table = table_of(pair);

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
		html_table(file, &table, draw_change, pair);
		say(file, &line, "", legend);
		for (size_t i = 0; i < pair->nr_rows; i++)
			flags |= pair->rows[i].flags;
		table_free(&table);
	}
	html_end(file, flags);
}
