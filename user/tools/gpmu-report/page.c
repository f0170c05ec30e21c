// SPDX-License-Identifier: GPL-2.0-or-later
/* --html: the verdict, top-down bars, the items, the intervals over time, and a strip of the ranks. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "config.h"
#include "message.h"
#include "print/html.h"

enum {
	MAX_BARS = 250, /* where there are more figures, a bar stands for several */
	MAX_SPACED_BARS = 64,
	MAX_ITEMS = 100,
	MIN_PERCENT_SCALE = 10,
};

/* One quantity, over the members or over the intervals. */
struct chart {
	const struct gpmu_job *job;
	size_t index;
	bool over_time;
	size_t nr;
	double top, mean;
	double scale; /* the figure of a bar of full height */
	size_t highest;
	uint32_t flags;
};

static struct gpmu_figure figure_at(const struct chart *chart, size_t i)
{
	const struct gpmu_job *job = chart->job;

	return (chart->over_time ? job->intervals[i].figures :
				   job->members[i].figures)[chart->index];
}

/* Where item @i begins, which for the one past the last is the end. */
static double position(const struct chart *chart, size_t i)
{
	return chart->over_time && i ? chart->job->intervals[i - 1].seconds : (double)i;
}

static struct words label_at(const struct chart *chart, size_t i)
{
	struct words words;

	if (!chart->over_time)
		return words_of_member(&chart->job->members[i]);
	snprintf(words.text, sizeof(words.text), "%.6g s", chart->job->intervals[i].seconds);
	return words;
}

static void measure(struct chart *chart)
{
	struct gpmu_mean mean = { 0 };

	chart->top = NAN;
	for (size_t i = 0; i < chart->nr; i++) {
		const struct gpmu_figure figure = figure_at(chart, i);

		chart->flags |= figure.flags;
		if (isnan(figure.value))
			continue;
		gpmu_mean_add(&mean, figure.value);
		if (!(figure.value <= chart->top)) {
			chart->top = figure.value;
			chart->highest = i;
		}
	}
	chart->mean = (double)mean.value;
	/* A share that is next to nothing should look like it. */
	chart->scale = fmax(chart->top, strcmp(chart->job->quantities[chart->index].unit, "%") ?
						0 :
						MIN_PERCENT_SCALE);
}

/* A bar shows the figure that is furthest from the mean, so that no outlier is hidden. */
static void print_bar(FILE *file, const struct chart *chart, size_t first, size_t end)
{
	const double whole = position(chart, chart->nr);
	const double width = (position(chart, end) - position(chart, first)) / whole;
	const double gap = chart->nr <= MAX_SPACED_BARS && !chart->over_time ? width / 20 : 0;
	const size_t slowest = chart->over_time ? chart->nr :
						  chart->job->quantities->members.highest;
	size_t which = slowest >= first && slowest < end ? slowest : first;
	struct gpmu_figure shown = figure_at(chart, which);
	uint32_t flags = 0;
	double height;

	for (size_t i = first; i < end; i++) {
		const struct gpmu_figure figure = figure_at(chart, i);

		flags |= figure.flags;
		if (isnan(shown.value) ||
		    fabs(figure.value - chart->mean) > fabs(shown.value - chart->mean)) {
			shown = figure;
			which = i;
		}
	}
	if (isnan(shown.value) || !(width > 0))
		return;
	height = chart->top > 0 ? fmax(100 * shown.value / chart->scale, 0) : 0;
	fprintf(file, "<rect x=\"%.2f\" y=\"%.1f\" width=\"%.2f\" height=\"%.1f\"%s>",
		1000 * (position(chart, first) / whole + gap), 100 - height,
		1000 * (width - 2 * gap), height,
		which == slowest ? " class=\"mark\"" :
		flags		 ? " class=\"flagged\"" :
				   "");
	html_wrap(file, "<title>", label_at(chart, which).text, ": ");
	fprintf(file, "%s %s</title></rect>", words_of_number(shown.value).text,
		words_of_flags(flags).text);
}

static uint32_t print_chart(FILE *file, const struct gpmu_job *job, size_t index, bool over_time)
{
	const struct gpmu_quantity *quantity = &job->quantities[index];
	struct chart chart = { .job = job,
			       .index = index,
			       .over_time = over_time,
			       .nr = over_time ? job->nr_intervals : job->nr_members };
	const size_t step = (chart.nr + MAX_BARS - 1) / MAX_BARS;
	char *heading = quantity_heading(quantity);

	measure(&chart);
	html_wrap(file, "<figure><figcaption><b>", heading, "</b>");
	fputs(over_time && quantity->kind == GPMU_QUANTITY_EVENT ? " each second" : "", file);
	if (!isnan(chart.top)) {
		fprintf(file, " <small>highest: %s, ", words_of_number(chart.top).text);
		html_wrap(file, over_time ? "at " : "", label_at(&chart, chart.highest).text,
			  "</small>");
	}
	html_flags(file, chart.flags);
	fputs("</figcaption>\n<svg viewBox=\"0 0 1000 100\" preserveAspectRatio=\"none\" shape-rendering=\"crispEdges\">",
	      file);
	for (size_t i = 0; i < chart.nr; i += step)
		print_bar(file, &chart, i, MIN(i + step, chart.nr));
	if (!over_time && chart.top > 0)
		fprintf(file, "<line x2=\"1000\" y1=\"%1$.1f\" y2=\"%1$.1f\"/>",
			100 - 100 * fmax(chart.mean, 0) / chart.scale);
	html_wrap(file, "</svg>\n<small><span>", over_time ? "0 s" : label_at(&chart, 0).text,
		  "</span>");
	html_wrap(file, "<span>", label_at(&chart, chart.nr - 1).text,
		  "</span></small></figure>\n");
	free(heading);
	return chart.flags;
}

/* Returns the flags of all that it shows. */
static uint32_t print_charts(FILE *file, const struct loaded *loaded, bool over_time)
{
	const struct gpmu_job *job = loaded->job;
	uint32_t flags = 0;

	fputs("<div class=\"charts\">\n", file);
	for (size_t i = over_time; i < job->nr_totals; i++)
		if (is_named(loaded, &job->quantities[i]))
			flags |= print_chart(file, job, i, over_time);
	fputs("</div>\n", file);
	return flags;
}

static void draw_share(FILE *file, size_t index, const void *data)
{
	const struct gpmu_job_item *item = &((const struct gpmu_job *)data)->items[index];

	if (item->share.value > 0)
		fprintf(file,
			"<svg viewBox=\"0 0 100 10\" preserveAspectRatio=\"none\"><rect y=\"1\" width=\"%.1f\" height=\"8\"%s/></svg>",
			fmin(item->share.value, 100), item->flags ? " class=\"flagged\"" : "");
}

static void print_items(FILE *file, const struct loaded *loaded)
{
	struct table table = table_of_items(loaded, MAX_ITEMS);
	char *legend = legend_of_items(loaded->job, MAX_ITEMS);

	fprintf(file, "<h2>By %s</h2>\n", loaded->job->item_noun);
	html_wrap(file, "<p class=\"about\">", legend, "</p>\n");
	html_table(file, &table, draw_share, loaded->job);
	free(legend);
	table_free(&table);
}

void print_page(FILE *file, const struct loaded *loaded)
{
	char *about = describe_job(loaded), *verdict = verdict_of(loaded);
	const struct gpmu_job *job = loaded->job;
	struct table table = table_of_totals(job);
	uint32_t flags = 0;

	for (size_t i = 0; i < job->nr_totals; i++)
		flags |= job->quantities[i].total.flags;
	for (size_t i = 0; i < job->nr_items; i++)
		flags |= job->items[i].flags;
	html_begin(file, loaded->info->title, verdict);
	html_wrap(file, "<p class=\"about\">", about, "</p>\n");
	if (flags) {
		fputs("<p>Some counts are not exact:", file);
		html_flags(file, flags);
		fputs("</p>\n", file);
	}
	html_notes(file, job->notes, job->nr_notes);
	if (html_has_topdown(job)) {
		fputs("<h2>Top-down</h2>\n", file);
		html_topdown(file, job);
	}
	if (job->kind != GPMU_SAVED_COUNTS)
		print_items(file, loaded);
	if (job->nr_intervals) {
		fprintf(file, "<h2>Over time%s</h2>\n",
			job->nr_runs > 1 ? ", in the first run" : "");
		flags |= print_charts(file, loaded, true);
	}
	if (job->nr_members > 1) {
		fprintf(file,
			"<h2>%s</h2>\n<p class=\"about\">The slowest is orange, flagged counts are yellow, and the dashed line is the mean.%s</p>\n",
			job->members->rank < 0 ? "Files" : "Ranks",
			job->nr_members > MAX_BARS ?
				" Each bar stands for several, and shows the one furthest from the mean." :
				"");
		flags |= print_charts(file, loaded, false);
	}
	fputs("<h2>Totals</h2>\n", file);
	html_table(file, &table, NULL, NULL);
	html_end(file, flags);
	table_free(&table);
	free(verdict);
	free(about);
}
