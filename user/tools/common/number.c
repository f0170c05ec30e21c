// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "number.h"

/* digits * 10^exponent. A double would round counts above 2^53. */
struct decimal {
	uint64_t digits;
	int exponent;
};

struct unit {
	const char *name;
	uint64_t size;
};

enum {
	MAX_EXPONENT = 999
};

static const struct unit multiples[] = {
	{ "k", 1000 }, { "M", 1000000 }, { "G", 1000000000 }, { "T", 1000000000000 }, { NULL, 0 },
};

static const struct unit times[] = {
	{ "ns", 1 },
	{ "us", NSEC_PER_USEC },
	{ "ms", NSEC_PER_MSEC },
	{ "msec", NSEC_PER_MSEC },
	{ "s", NSEC_PER_SEC },
	{ "sec", NSEC_PER_SEC },
	{ "m", 60 * NSEC_PER_SEC },
	{ "min", 60 * NSEC_PER_SEC },
	{ "h", 3600 * NSEC_PER_SEC },
	{ "d", 86400 * NSEC_PER_SEC },
	{ NULL, 0 },
};

static const char spaces[] = " \t\r\n";

static bool is_digit(char c)
{
	return isdigit((unsigned char)c);
}

static int scan_exponent(const char **text, struct decimal *number)
{
	const char *p = *text;
	char *end;
	long exponent;

	if ((*p != 'e' && *p != 'E') || !is_digit(p[1 + (p[1] == '+' || p[1] == '-')]))
		return 0;
	exponent = strtol(p + 1, &end, 10);
	if (exponent > MAX_EXPONENT || exponent < -MAX_EXPONENT)
		return -ERANGE;
	number->exponent += (int)exponent;
	*text = end;
	return 0;
}

static int scan_decimal(const char **text, struct decimal *number)
{
	const char *p = *text + (**text == '+');
	bool fraction = false, any = false;

	*number = (struct decimal){ 0 };
	for (;; p++) {
		uint64_t digits;

		if (*p == '.' && !fraction) {
			fraction = true;
			continue;
		}
		if (*p == '_' && any && is_digit(p[1]))
			continue;
		if (!is_digit(*p))
			break;
		any = true;
		if (__builtin_mul_overflow(number->digits, 10, &digits) ||
		    __builtin_add_overflow(digits, *p - '0', &number->digits))
			return -ERANGE;
		number->exponent -= fraction;
	}
	if (!any)
		return -EINVAL;
	*text = p;
	return scan_exponent(text, number);
}

/* The size of the unit that is all the rest of the text, @bare if there is none, 0 if unknown. */
static uint64_t scan_unit(const char *text, const struct unit *unit, uint64_t bare)
{
	size_t length;

	text += strspn(text, spaces);
	length = strcspn(text, spaces);
	if (text[length + strspn(text + length, spaces)])
		return 0;
	if (!length)
		return bare;
	for (; unit->name; unit++)
		if (strlen(unit->name) == length && !strncasecmp(text, unit->name, length))
			return unit->size;
	return 0;
}

static int parse_whole(const char *text, const struct unit *units, uint64_t bare, uint64_t *result)
{
	struct decimal number;
	__uint128_t value;
	uint64_t unit;
	int err;

	text += strspn(text, spaces);
	err = scan_decimal(&text, &number);
	if (err)
		return err;
	unit = scan_unit(text, units, bare);
	if (!unit)
		return -EINVAL;

	value = (__uint128_t)number.digits * unit;
	for (; number.exponent < 0; number.exponent++, value /= 10)
		if (value % 10)
			return -EINVAL;
	for (; number.exponent > 0 && value <= UINT64_MAX; number.exponent--)
		value *= 10;
	if (value > UINT64_MAX)
		return -ERANGE;
	*result = (uint64_t)value;
	return 0;
}

int parse_count(const char *text, uint64_t *count)
{
	return parse_whole(text, multiples, 1, count);
}

int parse_duration(const char *text, uint64_t bare_ns, uint64_t *ns)
{
	int err;

	*ns = scan_unit(text, times, 0);
	if (*ns)
		return 0;
	err = parse_whole(text, times, bare_ns, ns);
	return !err && *ns > INT64_MAX ? -ERANGE : err;
}

int parse_real(const char *text, double *value)
{
	struct decimal number;
	char plain[48];
	bool negative;
	uint64_t unit;
	int err;

	text += strspn(text, spaces);
	negative = *text == '-' && text[1] != '+';
	text += negative;
	err = scan_decimal(&text, &number);
	if (err)
		return err;
	unit = scan_unit(text, multiples, 1);
	if (!unit)
		return -EINVAL;

	/* strtod() rounds correctly, and without a decimal point the locale has no say. */
	snprintf(plain, sizeof(plain), "%" PRIu64 "e%d", number.digits, number.exponent);
	*value = strtod(plain, NULL) * (double)unit * (negative ? -1 : 1);
	return isfinite(*value) ? 0 : -ERANGE;
}

uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NSEC_PER_SEC + (uint64_t)now.tv_nsec;
}
