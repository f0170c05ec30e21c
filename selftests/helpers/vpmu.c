// SPDX-License-Identifier: GPL-2.0-or-later
/* Changes the emulated hypervisor from a script. vm/model/control.h says what each request does. */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "vm/model/control.h"
#include "vm/model/stats.h"

static const char usage[] =
	"usage: vpmu REQUEST...\n"
	"  rate PERCENT          room GENERAL FIXED     (numbers, or all)\n"
	"  allow HEX             deny HEX               allow-fixed BITMAP\n"
	"  tier architectural|standard|enhanced|unfiltered\n"
	"  interrupts on|off     mediated on|off        wiring on|off\n"
	"  skid INSTRUCTIONS     nmi ACCESS DELAY       user-access on|off\n"
	"  zero CPU|all          reset CPU|all          restore\n"
	"  tally reads|writes|interrupts|exits|reprogrammings|host-events|instructions\n"
	"For example: vpmu interrupts off deny 1ae room 5 all\n";

static char **words;

static const char *next_word(void)
{
	if (!*words)
		errx(2, "'%s' needs a value after it", words[-1]);
	return *words++;
}

static uint32_t next_number(int base, uint32_t max)
{
	const char *word = next_word();
	unsigned long value;
	char *end;

	value = strtoul(word, &end, base);
	if (end == word || *end || value > max)
		errx(2, "'%s' is not a number from 0 to %" PRIu32, word, max);
	return value;
}

static uint16_t next_number_or_all(void)
{
	if (!*words || strcasecmp(*words, "all"))
		return next_number(0, UINT16_MAX);
	words++;
	return VPMU_ALL;
}

/* The position of the next word among @names, which ends with NULL. */
static unsigned int choice(const char *const *names)
{
	const char *word = next_word();

	for (unsigned int i = 0; names[i]; i++)
		if (!strcasecmp(word, names[i]))
			return i;
	errx(2, "'%s' cannot follow '%s'", word, words[-2]);
}

static bool on_or_off(void)
{
	return choice((const char *const[]){ "off", "on", NULL });
}

static bool print_tally(void)
{
	static const char *const names[] = {
		"reads",	  "writes",	 "interrupts",	 "exits",
		"reprogrammings", "host-events", "instructions", NULL,
	};
	/* Each is the sum of two tallies. The model has none at VPMU_STATS, and reads it as 0. */
	static const enum vpmu_stat parts[][2] = {
		{ ST_RDMSR, ST_RDPMC },
		{ ST_WRMSR, VPMU_STATS },
		{ ST_PMI, VPMU_STATS },
		{ ST_EXITS, VPMU_STATS },
		{ ST_REPROGRAMMINGS, VPMU_STATS },
		{ ST_HOST_EVENTS, VPMU_STATS },
		{ ST_INSN_OS, ST_INSN_USR },
	};
	const enum vpmu_stat *part = parts[choice(names)];

	printf("%" PRIu64 "\n", vpmu_tally(part[0]).all + vpmu_tally(part[1]).all);
	return true;
}

static bool obey(const char *name)
{
	static const char *const tiers[] = {
		"architectural", "standard", "enhanced", "unfiltered", NULL,
	};
	uint16_t first;

	if (!strcmp(name, "restore"))
		return vpmu_restore();
	if (!strcmp(name, "rate"))
		return vpmu_set_rate(next_number(10, 100));
	if (!strcmp(name, "allow"))
		return vpmu_allow(next_number(16, UINT16_MAX));
	if (!strcmp(name, "deny"))
		return vpmu_deny(next_number(16, UINT16_MAX));
	if (!strcmp(name, "allow-fixed"))
		return vpmu_allow_fixed(next_number(0, UINT32_MAX));
	if (!strcmp(name, "tier"))
		return vpmu_set_tier(choice(tiers));
	if (!strcmp(name, "interrupts"))
		return vpmu_set_interrupts(on_or_off());
	if (!strcmp(name, "mediated"))
		return vpmu_set_mediated(on_or_off());
	if (!strcmp(name, "wiring"))
		return vpmu_set_wiring(on_or_off());
	if (!strcmp(name, "user-access"))
		return vpmu_set_user_access(on_or_off());
	if (!strcmp(name, "skid"))
		return vpmu_set_skid(next_number(0, UINT32_MAX));
	if (!strcmp(name, "zero"))
		return vpmu_zero(next_number_or_all());
	if (!strcmp(name, "reset"))
		return vpmu_reset(next_number_or_all());
	if (!strcmp(name, "tally"))
		return print_tally();
	if (!strcmp(name, "room")) {
		first = next_number_or_all();
		return vpmu_set_room(first, next_number_or_all());
	}
	if (!strcmp(name, "nmi")) {
		first = next_number(0, UINT16_MAX);
		return vpmu_place_nmi(first, next_number(0, UINT32_MAX));
	}
	errx(2, "unknown request '%s'\n%s", name, usage);
}

int main(int argc, char **argv)
{
	const char *emulated = getenv("GPMU_EMULATED");

	if (argc < 2) {
		fputs(usage, stderr);
		return 2;
	}
	if (!emulated || !*emulated)
		errx(1, "this is not an emulated guest");
	for (words = argv + 1; *words;) {
		const char *name = next_word();

		if (!obey(name))
			errx(1, "the model refused '%s'", name);
	}
	return 0;
}
