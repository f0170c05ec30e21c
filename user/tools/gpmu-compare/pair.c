// SPDX-License-Identifier: GPL-2.0-or-later
/* Matches the quantities of two sides, and words what the library's statistics say of them. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "compare.h"
#include "message.h"
#include "print/quantity.h"

const struct gpmu_quantity *find_quantity(const struct gpmu_job *job, const char *name)
{
	const struct gpmu_quantity *found = NULL;
	const size_t length = strlen(name);

	for (size_t i = 0; i < job->nr_quantities; i++) {
		const char *own = job->quantities[i].name;

		if (!strcasecmp(own, name))
			return &job->quantities[i];
		if (!found && !strncasecmp(own, name, length) && !strcmp(own + length, ":u"))
			found = &job->quantities[i];
	}
	return found;
}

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
static double *samples_of(const struct gpmu_job *job, size_t index, size_t *nr)
{
	double *samples = xcalloc(job->nr_runs, sizeof(*samples));

	*nr = 0;
	for (size_t i = 0; i < job->nr_runs; i++)
		if (!isnan(job->runs[i].figures[index].value))
			samples[(*nr)++] = job->runs[i].figures[index].value;
	return samples;
}

static void add_row(struct pair *pair, size_t old_index, size_t new_index)
{
	const struct gpmu_job *old = pair->old->loaded.job, *new = pair->new->loaded.job;
	struct row *row = &pair->rows[pair->nr_rows++];
	size_t nr_before, nr_after;
	double *before = samples_of(old, old_index, &nr_before);
	double *after = samples_of(new, new_index, &nr_after);

	row->quantity = &old->quantities[old_index];
	row->flags = row->quantity->total.flags | new->quantities[new_index].total.flags;
	gpmu_compare(before, nr_before, after, nr_after, &row->result);
	free(before);
	free(after);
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

	pair->rows = xcalloc(old->nr_quantities, sizeof(*pair->rows));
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

/* Returns the outcome, and its @reason for free(). */
static enum outcome judge(const struct pair *pair, const struct gate *gate, size_t nr_gates,
			  char **reason)
{
	const struct gpmu_quantity *quantity = find_quantity(pair->old->loaded.job, gate->name);
	const struct row *row = pair->rows;
	enum gpmu_gate_result result;

	while (row < pair->rows + pair->nr_rows && row->quantity != quantity)
		row++;
	*reason = NULL;
	if (row == pair->rows + pair->nr_rows)
		*reason = xstrdup("it was not measured on both sides");
	else if (row->flags)
		*reason =
			xasprintf("its counts are flagged as %s", words_of_flags(row->flags).text);
	else if (pair->old->loaded.job->doubtful || pair->new->loaded.job->doubtful)
		*reason = xstrdup("some runs are not whole, as the notes say");
	if (*reason)
		return OUTCOME_UNJUDGED;
	result = gpmu_gate_judge(&row->result, gate->above, gate->percent, nr_gates);
	if (result == GPMU_GATE_TOO_FEW) {
		*reason = xasprintf("too few runs have a figure; make %zu or more of each",
				    gpmu_gate_min_runs(nr_gates));
		return OUTCOME_UNJUDGED;
	}
	*reason = xasprintf("the change is %s", words_of_change(row->result.change.value).text);
	if (result == GPMU_GATE_FAILED)
		return OUTCOME_FAILED;
	if ((gate->above ? row->result.change.value : -row->result.change.value) > gate->percent)
		list_append(reason, ", ", "which is not significant; more runs would tell");
	return OUTCOME_PASSED;
}

static void judge_gates(struct pair *pair, const struct config *config, size_t nr_pairs)
{
	static const char *const words[] = { "passed", "cannot be judged", "FAILED" };

	pair->nr_gates = config->nr_gates;
	pair->rulings = xcalloc(pair->nr_gates, sizeof(*pair->rulings));
	pair->outcomes = xcalloc(pair->nr_gates, sizeof(*pair->outcomes));
	for (size_t i = 0; i < pair->nr_gates; i++) {
		const struct gate *gate = &config->gates[i];
		char *reason;

		pair->outcomes[i] = judge(pair, gate, pair->nr_gates * nr_pairs, &reason);
		pair->rulings[i] = xasprintf("The gate on %s at %c%g%% %s: %s.", gate->name,
					     gate->above ? '+' : '-', gate->percent,
					     words[pair->outcomes[i]], reason);
		free(reason);
	}
}

static bool has_moved(const struct row *row)
{
	return row->result.finding >= GPMU_FINDING_HIGHER && row->result.change.value;
}

/* A count that is doubtful or tiny comes after every other, however far it moved. */
static bool moved_more(const struct row *a, const struct row *b)
{
	const struct row *rows[] = { a, b };
	int weakness[2];

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		weakness[i] =
			2 * !!(rows[i]->flags & GPMU_COUNT_DOUBTFUL) +
			quantity_is_minor(rows[i]->quantity, fmax(rows[i]->result.before.value,
								  rows[i]->result.after.value));
	if (weakness[0] != weakness[1])
		return weakness[0] < weakness[1];
	return fabs(a->result.change.value) > fabs(b->result.change.value);
}

/* "rose by 2.31%", with any flags, for free(). */
static char *describe_move(const struct row *row)
{
	const double change = row->result.change.value;
	char *text = xstrdup(change > 0 ? "rose" : "fell");

	if (isinf(change))
		list_append(&text, " ", "from 0 to %s",
			    words_of_number(row->result.after.value).text);
	else
		list_append(&text, " ", "by %s", words_of_change(change).text + 1);
	if (row->flags)
		list_append(&text, " ", "(flagged as %s)", words_of_flags(row->flags).text);
	return text;
}

static char *word_verdict(const struct pair *pair)
{
	const struct row *elapsed = pair->rows, *most = NULL;
	char *verdict, *move;

	if (elapsed->result.finding == GPMU_FINDING_TOO_FEW)
		return xasprintf(
			"There are too few runs to know: %zu and %zu. Make at least %zu of each, and better 10.",
			elapsed->result.nr_before, elapsed->result.nr_after, gpmu_gate_min_runs(1));
	for (const struct row *row = pair->rows; row < pair->rows + pair->nr_rows; row++)
		if (has_moved(row) && (!most || moved_more(row, most)))
			most = row;
	if (!most)
		return xstrdup("There is no significant difference.");
	move = describe_move(elapsed);
	if (most == elapsed)
		verdict = NULL;
	else if (has_moved(elapsed))
		verdict = xasprintf("The elapsed time %s.", move);
	else
		verdict = xstrdup("The elapsed time shows no significant difference.");
	free(move);
	move = describe_move(most);
	list_append(&verdict, " ", "What moved most is %s, which %s.",
		    most == elapsed ? "the elapsed time" : most->quantity->name, move);
	free(move);
	return verdict;
}

void pair_make(struct pair *pair, const struct side *old, const struct side *new,
	       const struct config *config, size_t nr_pairs)
{
	*pair = (struct pair){ .old = old, .new = new };
	note_differences(pair);
	match_quantities(pair);
	judge_gates(pair, config, nr_pairs);
	pair->verdict = word_verdict(pair);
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
	free(pair->rows);
	free(pair->verdict);
}
