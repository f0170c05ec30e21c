// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>

#include "events.h"
#include "set.h"

#define MAX_ROWS 1024
#define ARM_CHAIN 0x1e

const char *const tier_names[] = { "off", "architectural", "standard", "enhanced" };
const struct gpmu_ioc_event instructions = { .config = INSTRUCTIONS, .flags = GPMU_EVENT_USER };

static FILE *open_table(const char *name)
{
	char path[64];
	FILE *file;

	snprintf(path, sizeof(path), "tables/%s.tsv", name);
	file = fopen(path, "r");
	must(file);
	return file;
}

static FILE *open_event_table(void)
{
	const struct gpmu_ioc_info pmu = info();
	FILE *file = open_table("platforms");
	char line[512], name[32], events[32];

	do {
		must(fgets(line, sizeof(line), file));
	} while (sscanf(line, "%31s %*s %*s %*s %31s", name, events) != 2 ||
		 strcmp(name, pmu.platform));
	fclose(file);
	return open_table(events);
}

/* Highest code first, because that is the most frequent event in the emulator. */
static int by_code(const void *a, const void *b)
{
	return (uint16_t)((const struct table_row *)b)->config -
	       (uint16_t)((const struct table_row *)a)->config;
}

const struct table_row *table(void)
{
	static struct table_row rows[MAX_ROWS];
	char line[512], tier[16], counters[16], notes[32];
	struct table_row row;
	size_t nr = 0;
	FILE *file;

	if (rows[0].name[0])
		return rows;
	file = open_event_table();
	while (fgets(line, sizeof(line), file)) {
		if (sscanf(line, "%79s 0x%" SCNx64 " %15s %15s %31s", row.name, &row.config, tier,
			   counters, notes) != 5)
			continue;
		for (row.tier = GPMU_TIER_OFF; strcmp(tier, tier_names[row.tier]); row.tier++)
			must(row.tier < GPMU_TIER_ENHANCED);
		row.wiring = !strcmp(counters, "0")   ? FIRST_COUNTER :
			     !strcmp(counters, "0-3") ? LOW_COUNTERS :
							ANY_COUNTER;
		must(row.wiring != ANY_COUNTER || !strcmp(counters, "any"));
		row.probed = strstr(notes, "probed");
		must(nr < MAX_ROWS - 1);
		rows[nr++] = row;
	}
	fclose(file);
	must(nr);
	qsort(rows, nr, sizeof(*rows), by_code);
	return rows;
}

static bool is_plain(const struct table_row *row)
{
	if (row->probed || row->config > 0xffff || row->config == INSTRUCTIONS ||
	    row->config == CYCLES)
		return false;
	if (X86)
		return row->config > 0xff && row->config != 0x01a4;
	return row->config && row->config != ARM_CHAIN;
}

void pick_wired(struct gpmu_ioc_event *events, unsigned int nr, unsigned int first,
		enum wiring wiring)
{
	const enum gpmu_tier tier = info().tier;
	unsigned int found = 0;
	uint64_t last = 0;

	for (const struct table_row *row = table(); *row->name && found < first + nr; row++) {
		if (row->tier > tier || row->wiring != wiring || !is_plain(row) ||
		    row->config == last)
			continue;
		last = row->config;
		if (found++ >= first)
			*events++ = USER(row->config);
	}
	need(found == first + nr);
}

void pick(struct gpmu_ioc_event *events, unsigned int nr, unsigned int first)
{
	pick_wired(events, nr, first, ANY_COUNTER);
}

void group(struct gpmu_ioc_event *events, unsigned int nr, uint32_t flags)
{
	for (unsigned int i = 0; i < nr; i++)
		events[i].flags |= flags | (i ? GPMU_EVENT_MEMBER : 0);
}

uint64_t emulated_count(uint64_t config, uint64_t nr)
{
	if (config == INSTRUCTIONS)
		return nr;
	if (config == CYCLES)
		return X86 ? 2 * nr : nr;
	/* It counts the overflows of the counter below. */
	if (!X86 && config == ARM_CHAIN)
		return 0;
	switch (X86 ? config : 0) {
	case X86_BRANCHES: /* 2,046 in a lap, and 4 in an op */
		return nr / 4096 * 2046 + 4;
	case 0x00c5:
		return emulated_count(X86_BRANCHES, nr) / 16;
	case X86_REF_CYCLES:
	case 0x013c:
		return 3 * nr;
	case X86_SLOTS:
	case 0x01a4:
		return 12 * nr;
	}
	return (__uint128_t)nr * config >> 16;
}
