// SPDX-License-Identifier: GPL-2.0-or-later
/* What moved most, in sentences. */
#include <math.h>
#include <stdlib.h>

#include "compare.h"
#include "message.h"
#include "print/quantity.h"

bool row_has_moved(const struct row *row)
{
	return row->result.finding >= GPMU_FINDING_HIGHER && row->result.change.value;
}

/* A count that is doubtful or tiny comes after every other that moved, however far it did. */
static int weakness(const struct row *row)
{
	const double largest = fmax(row->result.before.value, row->result.after.value);

	return 4 * !row_has_moved(row) + 2 * !!(row->flags & GPMU_COUNT_DOUBTFUL) +
	       quantity_is_minor(row->quantity, largest);
}

int row_order(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return weakness(a) - weakness(b) ?: (a->weight < b->weight) - (a->weight > b->weight);
}

/* Appends "rose by 2.31%.", with any flags. */
static void add_move(char **text, const struct row *row)
{
	const double change = row->result.change.value;

	list_append(text, " ", change > 0 ? "rose" : "fell");
	if (isinf(change))
		list_append(text, " ", "from 0 to %s",
			    words_of_number(row->result.after.value).text);
	else
		list_append(text, " ", "by %s", words_of_change(change).text + 1);
	if (row->flags)
		list_append(text, " ", "(flagged as %s)", words_of_flags(row->flags).text);
	list_append(text, "", ".");
}

static void add_too_few(char **text, const struct pair *pair, const char *what, size_t needed)
{
	const struct gpmu_job *old = pair->old->loaded.job, *new = pair->new->loaded.job;

	list_append(text, " ",
		    "There are too few runs to know%s: %zu and %zu. Make at least %zu of each%s.",
		    what, old->nr_runs, new->nr_runs, needed, needed < 10 ? ", and better 10" : "");
	if (old->nr_runs == 1 && (old->nr_members > 1 || old->kind != GPMU_SAVED_COUNTS))
		list_append(text, " ", "With --as-runs, each can have a file of its own.");
}

static void add_totals(char **text, const struct pair *pair)
{
	const struct row *elapsed = pair->totals.items, *most = elapsed;

	for (const struct row *row = elapsed; row < elapsed + pair->totals.nr; row++)
		most = row_order(row, most) < 0 ? row : most;
	if (!row_has_moved(most)) {
		list_append(text, " ", "There is no significant difference%s.",
			    pair->details.nr ? " in the totals" : "");
		return;
	}
	if (!row_has_moved(elapsed)) {
		list_append(text, " ", "The elapsed time shows no significant difference.");
	} else if (most != elapsed || pair->totals.nr == 1) {
		list_append(text, " ", "The elapsed time");
		add_move(text, elapsed);
	}
	if (pair->totals.nr == 1)
		return;
	list_append(text, " ", "What moved most is %s, which",
		    most == elapsed ? "the elapsed time" : most->quantity->name);
	add_move(text, most);
}

static void add_details(char **text, const struct pair *pair, bool too_few)
{
	const char *noun = pair->old->loaded.job->item_noun;
	const struct row *most = pair->details.items;

	if (!row_has_moved(most) && (!too_few || !most->weight)) {
		list_append(text, " ",
			    too_few ? "No %s moved in these runs." : "No %s changed significantly.",
			    noun);
		return;
	}
	list_append(text, " ",
		    too_few ? "In these runs, the %s that moved most is %s: its %s" :
			      "The %s that changed most is %s: its %s",
		    noun, most->item->name,
		    most->quantity->kind == GPMU_QUANTITY_ELAPSED ? "time" : most->quantity->name);
	add_move(text, most);
	if (pair->sampled)
		list_append(text, " ",
			    "Sampling does not explain that, though runs may vary by themselves.");
}

char *word_verdict(const struct pair *pair)
{
	const size_t needed = gpmu_comparison_min_runs(pair->details.nr);
	const bool too_few = !pair->sampled &&
			     (pair->old->loaded.job->nr_runs < needed ||
			      pair->new->loaded.job->nr_runs < needed) &&
			     pair->details.nr && !row_has_moved(pair->details.items);
	const bool judged = pair->totals.items->result.finding != GPMU_FINDING_TOO_FEW;
	char *text = NULL;

	if (judged)
		add_totals(&text, pair);
	if (too_few)
		add_too_few(&text, pair, judged ? " which region changed" : "", needed);
	else if (!judged && pair->details.nr)
		list_append(&text, " ",
			    "There are too few runs to know whether the totals differ.");
	else if (!judged)
		add_too_few(&text, pair, "", gpmu_comparison_min_runs(1));
	if (pair->details.nr)
		add_details(&text, pair, too_few);
	/* A count that seems not to have moved may be the one that is wrong. */
	if (pair_flags(pair))
		list_append(&text, " ", "Some counts are flagged as %s.",
			    words_of_flags(pair_flags(pair)).text);
	if (pair->old->loaded.job->doubtful || pair->new->loaded.job->doubtful)
		list_append(&text, " ", "Some runs are not whole: see the notes.");
	return text;
}
