/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Arithmetic over named inputs. It knows nothing of what the names mean. */
#ifndef GPMU_FORMULA_H
#define GPMU_FORMULA_H

#include <stddef.h>
#include <stdint.h>

#define GPMU_FORMULA_MAX_STEPS 1024
#define GPMU_FORMULA_MAX_DEPTH 32
#define GPMU_FORMULA_MAX_NAME 255

struct gpmu_formula;

/* What a name stands for: more text to put in its place, or else an input. */
struct gpmu_formula_operand {
	const char *text;
	int scope; /* goes back to the resolver with each name in that text */
	uint32_t input;
};

/*
 * Returns 0, -ENOENT if the name means nothing, or another negative errno to
 * stop. A name may hold dashes, so "a-b" is tried first and then "a".
 */
typedef int (*gpmu_formula_resolver)(void *context, int scope, const char *name,
				     struct gpmu_formula_operand *operand);

struct gpmu_formula_fault {
	const char *problem; /* NULL if the resolver or the allocator failed */
	const char *where; /* the rest of the text from the fault on */
};

/* Returns 0, or a negative errno and fills in the fault. Release with free(). */
int gpmu_formula_compile(const char *text, int scope, gpmu_formula_resolver resolve, void *context,
			 struct gpmu_formula **formula, struct gpmu_formula_fault *fault);

/* NAN, in an input or the result, means undefined. It is never infinite. */
double gpmu_formula_evaluate(const struct gpmu_formula *formula, const double *inputs);

#endif
