// SPDX-License-Identifier: GPL-2.0-or-later
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "list.h"
#include "message.h"
#include "output.h"
#include "record.h"
#include "text.h"

enum {
	NAME_WIDTH = 50,
	INDENT = 6,
	TEXT_WIDTH = 80
};

/* An event or a metric. A string that does not apply is empty. */
struct item {
	const char *kind, *heading;
	const char *name, *description, *encoding, *unit, *groups, *formula, *remark;
	enum gpmu_tier tier;
	bool available;
};

struct listing {
	const struct config *config;
	const struct gpmu_machine_info *info;
	FILE *file;
	const char *heading; /* the last one printed */
	size_t nr_items;
};

static bool matches(const struct item *item, const char *pattern)
{
	if (strpbrk(pattern, "*?["))
		return !fnmatch(pattern, item->name, FNM_CASEFOLD);
	/* These words would otherwise match half of the descriptions. */
	if (!strcasecmp(pattern, "metric") || !strcasecmp(pattern, "metrics"))
		return *item->formula;
	return strcasestr(item->name, pattern) || strcasestr(item->description, pattern) ||
	       !strcasecmp(item->kind, pattern) || gpmu_list_has(item->groups, pattern) ||
	       (item->tier && !strcasecmp(gpmu_tier_name(item->tier), pattern));
}

static bool is_wanted(const struct listing *listing, const struct item *item)
{
	const struct arguments *patterns = &listing->config->patterns;

	for (size_t i = 0; i < patterns->nr; i++)
		if (matches(item, patterns->items[i]))
			return true;
	return !patterns->nr;
}

static void print_detail(FILE *file, const char *label, const char *text)
{
	char *line;

	if (!*text)
		return;
	line = xasprintf("%s%s", label, text);
	text_print_wrapped(file, line, INDENT, TEXT_WIDTH);
	free(line);
}

static void print_title(const struct listing *listing)
{
	const struct gpmu_machine_info *info = listing->info;

	fputs(info->title, listing->file);
	if (info->source != GPMU_TIER_SOURCE_UNFILTERED)
		fprintf(listing->file, ", PMU type %s",
			info->source == GPMU_TIER_SOURCE_UNKNOWN ? "unknown" :
								   gpmu_tier_title(info->tier));
	fputc('\n', listing->file);
}

static void print_text(struct listing *listing, const struct item *item)
{
	FILE *file = listing->file;

	if (!listing->nr_items)
		print_title(listing);
	if (listing->heading != item->heading)
		fprintf(file, "\n%s:\n", item->heading);
	listing->heading = item->heading;

	fputs("  ", file);
	text_print(file, item->name, item->tier || !item->available ? -NAME_WIDTH : 0);
	if (item->tier)
		fprintf(file, " %s%s", item->tier > listing->info->tier ? "needs " : "",
			gpmu_tier_title(item->tier));
	if (!item->available && item->tier <= listing->info->tier)
		fputs(item->tier ? ", not here" : " not supported", file);
	fputc('\n', file);
	print_detail(file, "", item->description);
	print_detail(file, "", item->remark);
	print_detail(file, "To sample it: perf record -e ", item->available ? item->encoding : "");
	print_detail(file, "= ", item->formula);
	print_detail(file, "Unit: ", item->unit);
	print_detail(file, "Groups: ", item->groups);
}

static void print_record(const struct listing *listing, const struct item *item)
{
	const struct style *style = &listing->config->style;
	const char *available = item->available ? "true" : "false";
	json_t *record = allocated(
		json_pack("{s:o,s:s,s:s,s:o,s:s,s:s,s:s,s:s,s:o,s:o}", "name",
			  record_text(item->name), "kind", item->kind, "tier",
			  item->tier ? gpmu_tier_name(item->tier) : "", "available",
			  style->json ? json_boolean(item->available) : json_string(available),
			  "encoding", item->encoding, "unit", item->unit, "groups", item->groups,
			  "formula", item->formula, "description", record_text(item->description),
			  "remark", record_text(item->remark)));

	if (style->header && !listing->nr_items)
		record_print_csv_keys(listing->file, record, style->separator);
	if (style->json)
		record_print_json(listing->file, record);
	else
		record_print_csv(listing->file, record, style->separator);
	json_decref(record);
}

static void print_item(struct listing *listing, const struct item *item)
{
	if (!is_wanted(listing, item))
		return;
	if (listing->config->style.json || listing->config->style.separator)
		print_record(listing, item);
	else
		print_text(listing, item);
	listing->nr_items++;
}

/* For free(). */
static char *remark_on(const struct gpmu_catalog_entry *entry, bool available)
{
	if (entry->flags & GPMU_CATALOG_DEPRECATED && entry->instead)
		return xasprintf("A former name of %s", entry->instead);
	if (!available && entry->instead)
		return xasprintf("The nearest event of a lower tier is %s", entry->instead);
	if (entry->alias_of)
		return xasprintf("Counts %s", entry->alias_of);
	if (entry->flags & GPMU_CATALOG_PEBS)
		return xstrdup("Made for PEBS sampling, which no guest has; it still counts");
	if (entry->flags & GPMU_CATALOG_PROBED)
		return xstrdup("Some instances do not count it");
	if (entry->flags & GPMU_CATALOG_UNLISTED)
		return xstrdup("Not in Google's list, but it shares the code of an event that is");
	return xstrdup("");
}

static void list_event(struct listing *listing, const struct gpmu_catalog_entry *entry)
{
	static const char *const kinds[][2] = {
		[GPMU_CATALOG_GENERIC] = { "generic", "Generic events" },
		[GPMU_CATALOG_SOFTWARE] = { "software", "Software events" },
		[GPMU_CATALOG_TABLE] = { "processor", "Events of this processor" },
		[GPMU_CATALOG_FILE] = { "file", "Events from --event-list" },
	};
	const struct gpmu_machine_info *info = listing->info;
	const bool supported = !(entry->flags & GPMU_CATALOG_UNSUPPORTED);
	const bool available = supported && entry->tier <= info->tier &&
			       (info->ref_cycles || !(entry->flags & GPMU_CATALOG_PROBED));
	char *remark = remark_on(entry, available);
	char encoding[24] = "";

	/* An event of another PMU has no raw code, and no counters of the core. */
	if (supported && (entry->config || entry->counters) &&
	    (entry->kind >= GPMU_CATALOG_TABLE || entry->alias_of))
		snprintf(encoding, sizeof(encoding), "r%" PRIx64, entry->config);
	/* Half of perf's cache names count nothing, and are only worth a line if asked for. */
	if (supported || listing->config->patterns.nr)
		print_item(listing,
			   &(struct item){
				   .kind = kinds[entry->kind][0],
				   .heading = kinds[entry->kind][1],
				   .name = entry->name,
				   .description = entry->description ? entry->description : "",
				   .encoding = encoding,
				   .unit = "",
				   .groups = "",
				   .formula = "",
				   .remark = remark,
				   .tier = entry->tier,
				   .available = available,
			   });
	free(remark);
}

static void list_metric(struct listing *listing, const struct gpmu_metric *metric)
{
	const struct item item = {
		.kind = "metric",
		.heading = "Metrics, for -M",
		.name = metric->name,
		.description = metric->description,
		.encoding = "",
		.unit = metric->unit,
		.groups = metric->groups,
		.formula = metric->formula,
		.remark = "",
		.tier = metric->tier,
		.available = !metric->refusal,
	};

	print_item(listing, &item);
}

static _Noreturn void die_no_match(struct gpmu_machine *machine, const char *pattern)
{
	const char *nearest;

	if (gpmu_catalog_suggest(machine, pattern, &nearest, 1))
		die("no event or metric matches '%s'; did you mean %s?", pattern, nearest);
	die("no event or metric matches '%s'; `%s --list` shows them all", pattern, tool_name);
}

int list_names(const struct config *config)
{
	struct gpmu_machine *machine = options_machine(&config->options);
	struct listing listing = { .config = config, .info = gpmu_machine_get_info(machine) };
	struct gpmu_metrics *metrics = gpmu_metrics_catalog(machine);
	const struct gpmu_catalog_entry *entry;

	if (!metrics)
		die_gpmu();
	listing.file = output_open(config->output ?: "-", config->append);
	for (size_t i = 0; (entry = gpmu_catalog_get(machine, i)); i++)
		list_event(&listing, entry);
	for (size_t i = 0; i < gpmu_metrics_count(metrics); i++)
		list_metric(&listing, gpmu_metrics_get(metrics, i));
	if (!listing.nr_items)
		die_no_match(machine, config->patterns.items[0]);
	if (!output_close(listing.file))
		exit(EXIT_REFUSED);

	if (gpmu_machine_check(machine))
		message("%s", gpmu_error_message());
	gpmu_metrics_free(metrics);
	gpmu_machine_close(machine);
	return EXIT_SUCCESS;
}
