/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The sides that are compared, and what came of it. */
#ifndef GPMU_COMPARE_COMPARE_H
#define GPMU_COMPARE_COMPARE_H

#include "print/load.h"
#include "print/style.h"

struct gate {
	char *name;
	double percent;
	bool above;
};

struct config {
	struct options options; /* of -c, but for the metrics */
	struct style style;
	struct arguments paths, commands;
	struct gate *gates;
	size_t nr_gates;
	uint64_t repeat, warmup;
	bool markdown, as_runs;
	const char *output, *page;
};

/* A saved run, a job, or a command. */
struct side {
	const char *name;
	struct loaded loaded;
};

/* A quantity that both sides have, of the whole or of an item. */
struct row {
	const struct gpmu_quantity *quantity;
	size_t old_index, new_index;
	const struct gpmu_job_item *item; /* the new side's if it has one; or NULL */
	struct gpmu_comparison result;
	uint32_t flags; /* GPMU_COUNT_* of either side */
	double weight; /* how much it moved, for ranking */
};

struct rows {
	struct row *items;
	size_t nr;
};

enum outcome {
	OUTCOME_PASSED,
	OUTCOME_UNJUDGED,
	OUTCOME_FAILED,
};

/* The first side, and one of the others. */
struct pair {
	const struct side *old, *new;
	struct rows totals; /* the elapsed time is the first */
	struct rows details; /* of the items, in the order of row_order() */
	bool sampled; /* the details come from a profile's intervals, and not from repeated runs */
	char **notes;
	size_t nr_notes;
	char **rulings; /* by gate, a sentence */
	enum outcome *outcomes; /* by gate */
	size_t nr_gates;
	char *verdict;
};

/* run.c. The commands are also the sides' names. These two die on a failure. */
void prepare_commands(const struct config *config, struct side *sides);
void run_commands(const struct config *config, struct side *sides);

/* items.c: makes the details, from the totals of every quantity that the sides share. */
void compare_items(struct pair *pair);

/* verdict.c */
bool row_has_moved(const struct row *row);
/* For qsort(): what moved most comes first. */
int row_order(const void *left, const void *right);
char *word_verdict(const struct pair *pair);

/* gates.c. @nr_pairs is how many pairs face the gates. */
void judge_gates(struct pair *pair, const struct config *config, size_t nr_pairs);
/* The quantity that a gate names, or NULL. The name may lack the :u that a user's events gain. */
const struct gpmu_quantity *find_quantity(const struct gpmu_job *job, const char *name);

/* pair.c */
void pair_make(struct pair *pair, const struct side *old, const struct side *new);
/* Fills in a row's result from the runs: of these two items if it has one, or else of the whole. */
void row_compare_runs(struct row *row, const struct pair *pair,
		      const struct gpmu_job_item *old_item, const struct gpmu_job_item *new_item);
/* GPMU_COUNT_* of all its rows. */
uint32_t pair_flags(const struct pair *pair);
void pair_free(struct pair *pair);

/* show.c */
void show_pairs(FILE *file, const struct config *config, const struct pair *pairs, size_t nr_pairs);
void show_page(FILE *file, const struct pair *pairs, size_t nr_pairs);

#endif
