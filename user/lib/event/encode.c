// SPDX-License-Identifier: LGPL-2.1-or-later
/* The core PMU's terms. They are built in, because they have to work without the kernel's driver. */
#include "event/events.h"

static const struct field {
	enum gpmu_table_arch arch;
	const char *key;
	uint8_t shift, bits;
} fields[] = {
	{ GPMU_TABLE_X86, "event", 0, 8 },    { GPMU_TABLE_X86, "umask", 8, 8 },
	{ GPMU_TABLE_X86, "edge", 18, 1 },    { GPMU_TABLE_X86, "inv", 23, 1 },
	{ GPMU_TABLE_X86, "cmask", 24, 8 },   { GPMU_TABLE_X86, "config", 0, 64 },
	{ GPMU_TABLE_ARM64, "event", 0, 16 }, { GPMU_TABLE_ARM64, "config", 0, 64 },
};

/* Terms that change no count. */
static const char *const idle_terms[] = {
	[GPMU_TABLE_X86] = "pc",
	[GPMU_TABLE_ARM64] = "long,rdpmc",
};

/* Terms that can only be 0. */
static const struct {
	const char *keys, *needs;
} lacking[] = {
	{ "offcore_rsp,ldlat,frontend,config1,config2,config3", "a filter register" },
	{ "any", "the AnyThread bit" },
	{ "in_tx,in_tx_cp", "a filter for transactions" },
	{ "threshold,threshold_compare,threshold_count", "a counter with a threshold" },
};

/*
 * The bits of a control register that say when to count, and not what. libpfm's raw codes have
 * them set, and the kernel drops them.
 */
static const uint64_t control_bits[] = {
	[GPMU_TABLE_X86] = 0x5b0000,
	[GPMU_TABLE_ARM64] = 0xf8000000,
};

/* A field replaces that part of a named event, whichever of the two is written first. */
struct encoding {
	uint64_t config;
	uint64_t given; /* the bits of the fields so far */
};

static int apply_field(const struct field *field, const struct gpmu_term *term,
		       struct encoding *encoding)
{
	const uint64_t max = UINT64_MAX >> (64 - field->bits);
	uint64_t value;

	if (gpmu_term_number(term, &value))
		return gpmu_failure();
	if (value > max)
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
				 "%s=%s is too large; the most is %#llx", term->key, term->value,
				 (unsigned long long)max);
	encoding->config &= ~(max << field->shift);
	encoding->config |= value << field->shift;
	encoding->given |= max << field->shift;
	return 0;
}

static int apply_name(struct gpmu_machine *machine, const char *text, struct encoding *encoding)
{
	const struct gpmu_name *name = gpmu_spelling_lookup(machine, text);
	uint64_t value;

	if (name && name->entry.tier != GPMU_TIER_OFF)
		value = name->entry.config;
	else if (name)
		return gpmu_fail(GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
				 "%s is not an event that this processor's own PMU counts", text);
	else if (!gpmu_parse_raw(text, &value))
		return gpmu_fail_unknown(machine, text);
	encoding->config |= value & ~encoding->given;
	return 0;
}

static int require_zero(const struct gpmu_term *term, const char *needs)
{
	uint64_t value;

	if (gpmu_term_number(term, &value))
		return gpmu_failure();
	if (!value)
		return 0;
	return gpmu_fail(GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
			 "the term %s needs %s, which guests do not have", term->key, needs);
}

static int apply_term(struct gpmu_machine *machine, const struct gpmu_term *term,
		      struct encoding *encoding)
{
	for (const struct field *field = fields; field < fields + ARRAY_SIZE(fields); field++)
		if (field->arch == machine->arch && gpmu_same_name(field->key, term->key))
			return apply_field(field, term, encoding);
	for (size_t i = 0; i < ARRAY_SIZE(lacking); i++)
		if (gpmu_list_has(lacking[i].keys, term->key))
			return require_zero(term, lacking[i].needs);
	if (gpmu_list_has(idle_terms[machine->arch], term->key))
		return 0;
	if (!term->value)
		return apply_name(machine, term->key, encoding);
	return gpmu_fail(GPMU_ERROR_INVALID, EINVAL, "there is no term '%s' here; use %s",
			 term->key,
			 machine->arch == GPMU_TABLE_X86 ?
				 "event, umask, cmask, inv, edge, config or name" :
				 "event, config or name");
}

int gpmu_encode(struct gpmu_machine *machine, const struct gpmu_term *terms, size_t nr_terms,
		uint64_t *config)
{
	struct encoding encoding = {};

	for (size_t i = 0; i < nr_terms; i++)
		if (apply_term(machine, &terms[i], &encoding))
			return gpmu_failure();
	*config = encoding.config & ~control_bits[machine->arch];
	/* The slots' fixed counter is left to perf. */
	if (machine->arch == GPMU_TABLE_X86 && *config == GPMU_X86_SLOTS &&
	    gpmu_platform_rule(machine->platform, GPMU_X86_GENERAL_SLOTS))
		*config = GPMU_X86_GENERAL_SLOTS;
	return 0;
}
