// SPDX-License-Identifier: GPL-2.0-or-later
/* --fail-above and --fail-below. */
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

/* Returns the outcome, and its @reason for free(). */
static enum outcome judge(const struct pair *pair, const struct gate *gate, size_t nr_gates,
			  char **reason)
{
	const struct gpmu_quantity *quantity = find_quantity(pair->old->loaded.job, gate->name);
	const struct row *row = pair->totals.items;
	enum gpmu_gate_result result;

	while (row < pair->totals.items + pair->totals.nr && row->quantity != quantity)
		row++;
	*reason = NULL;
	if (row == pair->totals.items + pair->totals.nr)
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

void judge_gates(struct pair *pair, const struct config *config, size_t nr_pairs)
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
