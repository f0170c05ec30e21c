// SPDX-License-Identifier: GPL-2.0-or-later
/* A job as CSV or JSON. */
#include <math.h>
#include <stdlib.h>

#include "config.h"
#include "print/style.h"

/* Sets "@prefix" "rank" and "@prefix" "host". */
static void set_member(json_t *record, const char *prefix, const struct gpmu_member *member)
{
	char key[32];

	snprintf(key, sizeof(key), "%srank", prefix);
	record_set(record, key, record_number(member && member->rank >= 0 ? member->rank : NAN));
	snprintf(key, sizeof(key), "%shost", prefix);
	record_set(record, key, record_text(member ? member->host : NULL));
}

static json_t *record_of_sum(const struct gpmu_job *job, size_t index, double value, uint32_t flags,
			     const struct gpmu_spread *spread)
{
	json_t *record = quantity_record(&job->quantities[index]);

	record_set(record, "value", record_number(value));
	record_set(record, "minimum", record_number(spread->minimum));
	record_set(record, "mean", record_number(spread->mean));
	record_set(record, "maximum", record_number(spread->maximum));
	record_set(record, "imbalance", record_number(spread->imbalance));
	set_member(record, "minimum_", spread->count ? &job->members[spread->lowest] : NULL);
	set_member(record, "maximum_", spread->count ? &job->members[spread->highest] : NULL);
	record_set(record, "flags", record_flags(flags));
	return record;
}

/* CSV needs the same columns in the totals, which have no @item. */
static void set_item(json_t *record, const struct gpmu_job_item *item, size_t index,
		     const struct gpmu_item_figure *figure)
{
	record_set(record, "item", record_text(item ? item->name : NULL));
	record_set(record, "object", record_text(item ? item->object : NULL));
	record_set(record, "calls", record_number(item ? item->calls ?: NAN : NAN));
	record_set(record, "low", record_number(item ? figure->estimate.low : NAN));
	record_set(record, "high", record_number(item ? figure->estimate.high : NAN));
	record_set(record, "samples", record_number(item ? (double)figure->samples ?: NAN : NAN));
	record_set(record, "thread_imbalance",
		   record_number(item ? item->threads[index].imbalance : NAN));
}

static void print_sums(FILE *file, const struct style *style, const struct gpmu_job *job)
{
	for (size_t i = 0; i < job->nr_totals; i++) {
		const struct gpmu_quantity *quantity = &job->quantities[i];
		json_t *record = record_of_sum(job, i, quantity->total.value, quantity->total.flags,
					       &quantity->members);

		if (job->kind != GPMU_SAVED_COUNTS)
			set_item(record, NULL, i, NULL);
		style_print_record(file, style, !i, record);
	}
	for (size_t n = 0; n < job->nr_items; n++) {
		const struct gpmu_job_item *item = &job->items[n];

		/* Only a region has a time. */
		for (size_t i = job->kind != GPMU_SAVED_REGIONS; i < job->nr_quantities; i++) {
			const struct gpmu_item_figure figure = gpmu_job_measure(job, item, i, 0);
			json_t *record = record_of_sum(job, i, figure.estimate.value, figure.flags,
						       &item->members[i]);

			set_item(record, item, i, &figure);
			style_print_record(file, style, false, record);
		}
	}
}

static void print_members(FILE *file, const struct style *style, const struct gpmu_job *job)
{
	for (size_t m = 0; m < job->nr_members; m++) {
		const struct gpmu_member *member = &job->members[m];

		for (size_t i = 0; i < job->nr_totals; i++) {
			json_t *record = quantity_record(&job->quantities[i]);

			record_set(record, "value", record_number(member->figures[i].value));
			set_member(record, "", member);
			record_set(record, "file", record_text(member->path));
			record_set(record, "flags", record_flags(member->figures[i].flags));
			style_print_record(file, style, !m && !i, record);
		}
	}
}

void print_records(FILE *file, const struct config *config, const struct loaded *loaded)
{
	const struct gpmu_job *job = loaded->job;
	char *verdict = verdict_of(loaded);

	(config->per_rank ? print_members : print_sums)(file, &config->style, job);
	style_print_verdict(file, &config->style, verdict, job->notes, job->nr_notes);
	free(verdict);
}
