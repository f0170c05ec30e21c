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
	bool markdown;
	const char *output, *page;
};

/* A saved run, a job, or a command. */
struct side {
	const char *name;
	struct loaded loaded;
};

/* A quantity that both sides have. */
struct row {
	const struct gpmu_quantity *quantity;
	struct gpmu_comparison result;
	uint32_t flags; /* GPMU_COUNT_* of either side */
};

enum outcome {
	OUTCOME_PASSED,
	OUTCOME_UNJUDGED,
	OUTCOME_FAILED,
};

/* The first side, and one of the others. */
struct pair {
	const struct side *old, *new;
	struct row *rows;
	size_t nr_rows;
	char **notes;
	size_t nr_notes;
	char **rulings; /* by gate, a sentence */
	enum outcome *outcomes; /* by gate */
	size_t nr_gates;
	char *verdict;
};

/* run.c: runs each of the commands, which are also the sides' names, and makes their jobs; or dies. */
void run_commands(const struct config *config, struct side *sides);

/* pair.c. @nr_pairs is how many pairs face the gates. */
void pair_make(struct pair *pair, const struct side *old, const struct side *new,
	       const struct config *config, size_t nr_pairs);
void pair_free(struct pair *pair);

/* The quantity that a gate names, or NULL. The name may lack the :u that a user's events gain. */
const struct gpmu_quantity *find_quantity(const struct gpmu_job *job, const char *name);

/* show.c */
void show_pairs(FILE *file, const struct config *config, const struct pair *pairs, size_t nr_pairs);
void show_page(FILE *file, const struct pair *pairs, size_t nr_pairs);

#endif
