// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Compiles a formula to steps for a stack machine, and runs them.
 *
 *	sum     = product { ("+" | "-") product }
 *	product = factor { ("*" | "/") factor }
 *	factor  = "-" factor | "(" sum ")" | number | name
 *		| ("min" | "max") "(" sum "," sum ")"
 */
#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "metric/formula.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

enum opcode {
	OP_NUMBER,
	OP_INPUT,
	OP_NEGATE,
	OP_ADD,
	OP_SUBTRACT,
	OP_MULTIPLY,
	OP_DIVIDE,
	OP_MIN,
	OP_MAX,
};

struct step {
	enum opcode opcode;
	uint32_t input;
	double number;
};

struct gpmu_formula {
	size_t nr_steps;
	struct step steps[];
};

struct parser {
	const char *at;
	int scope;
	unsigned int depth;
	gpmu_formula_resolver resolve;
	void *context;
	struct gpmu_formula *formula;
	struct gpmu_formula_fault *fault;
};

static int parse_sum(struct parser *p);

static int fail(struct parser *p, int err, const char *problem)
{
	p->fault->problem = problem;
	p->fault->where = p->at;
	return err;
}

static char peek(struct parser *p)
{
	p->at += strspn(p->at, " \t\r\n");
	return *p->at;
}

static bool take(struct parser *p, char c)
{
	if (peek(p) != c)
		return false;
	p->at++;
	return true;
}

static int emit(struct parser *p, struct step step)
{
	if (p->formula->nr_steps == GPMU_FORMULA_MAX_STEPS)
		return fail(p, -E2BIG, "more than 1024 operands and operators");
	p->formula->steps[p->formula->nr_steps++] = step;
	return 0;
}

static int emit_operator(struct parser *p, enum opcode opcode)
{
	return emit(p, (struct step){ .opcode = opcode });
}

static int parse_text(struct parser *p, const char *text, int scope)
{
	const char *resume = p->at;
	const int outer = p->scope;
	int err;

	p->at = text;
	p->scope = scope;
	err = parse_sum(p);
	if (!err && peek(p))
		err = fail(p, -EINVAL, "expected + - * or /");
	p->at = resume;
	p->scope = outer;
	return err;
}

static int parse_number(struct parser *p)
{
	/* The caller's locale may have a decimal comma. */
	locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
	double number;
	char *end;

	if (!c_locale)
		return fail(p, -ENOMEM, NULL);
	number = strtod_l(p->at, &end, c_locale);
	freelocale(c_locale);
	if (end == p->at || !isfinite(number))
		return fail(p, -EINVAL, "expected a finite number");
	p->at = end;
	return emit(p, (struct step){ .opcode = OP_NUMBER, .number = number });
}

/* The sum and the closing mark after "(" or ",". */
static int parse_until(struct parser *p, char mark)
{
	int err = parse_sum(p);

	if (!err && !take(p, mark))
		err = fail(p, -EINVAL, mark == ',' ? "expected a comma" : "expected )");
	return err;
}

static int parse_call(struct parser *p, enum opcode opcode)
{
	int err = parse_until(p, ',');

	if (!err)
		err = parse_until(p, ')');
	return err ? err : emit_operator(p, opcode);
}

/*
 * Copies the longest text that could be a name, and notes where each of its
 * prefixes ends in the formula. As in perf's metrics, a backslash takes the
 * next character as it is, and "cpu@event=1@" stands for "cpu/event=1/".
 */
static int scan_name(struct parser *p, char *name, const char **ends)
{
	const char *at = p->at;
	bool in_terms = false;
	int length = 0;

	while (*at && (in_terms || strchr(LETTERS DIGITS ".:-@\\", *at))) {
		if (length == GPMU_FORMULA_MAX_NAME)
			return fail(p, -E2BIG, "a name of more than 255 characters");
		ends[length] = at;
		if (*at == '\\' && at[1]) {
			name[length++] = *++at;
		} else if (*at == '@') {
			name[length++] = '/';
			in_terms = !in_terms;
		} else {
			name[length++] = *at;
		}
		at++;
	}
	name[length] = '\0';
	ends[length] = at;
	return in_terms ? fail(p, -EINVAL, "no closing @") : 0;
}

static int parse_name(struct parser *p)
{
	const char *ends[GPMU_FORMULA_MAX_NAME + 1];
	char name[GPMU_FORMULA_MAX_NAME + 1];
	struct gpmu_formula_operand operand = { 0 };
	int err = scan_name(p, name, ends);

	if (err)
		return err;
	if (!strcasecmp(name, "min") || !strcasecmp(name, "max")) {
		p->at = ends[strlen(name)];
		if (!take(p, '('))
			return fail(p, -EINVAL, "expected (");
		return parse_call(p, strcasecmp(name, "min") ? OP_MAX : OP_MIN);
	}
	while ((err = p->resolve(p->context, p->scope, name, &operand)) == -ENOENT) {
		char *dash = strrchr(name, '-');

		if (!dash)
			return fail(p, err, "unknown name");
		*dash = '\0';
	}
	if (err)
		return fail(p, err, NULL);
	p->at = ends[strlen(name)];
	if (operand.text)
		return parse_text(p, operand.text, operand.scope);
	return emit(p, (struct step){ .opcode = OP_INPUT, .input = operand.input });
}

static int parse_factor(struct parser *p)
{
	const char c = peek(p);
	int err;

	if (p->depth == GPMU_FORMULA_MAX_DEPTH)
		return fail(p, -E2BIG, "nested more than 32 deep");
	p->depth++;
	if (take(p, '-')) {
		err = parse_factor(p);
		if (!err)
			err = emit_operator(p, OP_NEGATE);
	} else if (take(p, '(')) {
		err = parse_until(p, ')');
	} else if (c && strchr(DIGITS ".", c)) {
		err = parse_number(p);
	} else if (c && strchr(LETTERS, c)) {
		err = parse_name(p);
	} else {
		err = fail(p, -EINVAL, "expected a number, a name or (");
	}
	p->depth--;
	return err;
}

static int parse_product(struct parser *p)
{
	int err = parse_factor(p);

	while (!err && (peek(p) == '*' || peek(p) == '/')) {
		const enum opcode opcode = *p->at++ == '*' ? OP_MULTIPLY : OP_DIVIDE;

		err = parse_factor(p);
		if (!err)
			err = emit_operator(p, opcode);
	}
	return err;
}

static int parse_sum(struct parser *p)
{
	int err = parse_product(p);

	while (!err && (peek(p) == '+' || peek(p) == '-')) {
		const enum opcode opcode = *p->at++ == '+' ? OP_ADD : OP_SUBTRACT;

		err = parse_product(p);
		if (!err)
			err = emit_operator(p, opcode);
	}
	return err;
}

static size_t formula_size(size_t nr_steps)
{
	return sizeof(struct gpmu_formula) + nr_steps * sizeof(struct step);
}

int gpmu_formula_compile(const char *text, int scope, gpmu_formula_resolver resolve, void *context,
			 struct gpmu_formula **formula, struct gpmu_formula_fault *fault)
{
	struct parser p = { .at = text, .resolve = resolve, .context = context, .fault = fault };
	int err;

	p.formula = malloc(formula_size(GPMU_FORMULA_MAX_STEPS));
	if (!p.formula)
		return fail(&p, -ENOMEM, NULL);
	p.formula->nr_steps = 0;
	err = parse_text(&p, text, scope);
	if (err) {
		free(p.formula);
		return err;
	}
	*formula = realloc(p.formula, formula_size(p.formula->nr_steps));
	if (!*formula)
		*formula = p.formula;
	return 0;
}

static double apply(enum opcode opcode, double a, double b)
{
	if (isnan(a) || isnan(b))
		return NAN;
	switch (opcode) {
	case OP_ADD:
		return a + b;
	case OP_SUBTRACT:
		return a - b;
	case OP_MULTIPLY:
		return a * b;
	case OP_DIVIDE:
		return b != 0 ? a / b : NAN;
	case OP_MIN:
		return a < b ? a : b;
	default:
		return a > b ? a : b;
	}
}

double gpmu_formula_evaluate(const struct gpmu_formula *formula, const double *inputs)
{
	/* A level of nesting leaves at most an argument, a sum and a product waiting. */
	double stack[3 * (GPMU_FORMULA_MAX_DEPTH + 1)] = { 0 };
	size_t top = 0;

	for (size_t i = 0; i < formula->nr_steps; i++) {
		const struct step *step = &formula->steps[i];

		switch (step->opcode) {
		case OP_NUMBER:
			stack[++top] = step->number;
			break;
		case OP_INPUT:
			stack[++top] = inputs[step->input];
			break;
		case OP_NEGATE:
			stack[top] = -stack[top];
			break;
		default:
			top--;
			stack[top] = apply(step->opcode, stack[top], stack[top + 1]);
		}
		/* Otherwise dividing by an overflow would pass for a true zero. */
		if (isinf(stack[top]))
			stack[top] = NAN;
	}
	/* Adding zero turns -0 into 0. */
	return stack[1] + 0.0;
}
