// SPDX-License-Identifier: GPL-2.0-or-later
/* Chooses the columns that a machine can give, and says why the others are missing. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "message.h"
#include "number.h"
#include "view.h"

struct planner {
	struct view *view;
	struct gpmu_machine *machine;
	const struct target *target;
	const struct gpmu_cpus *cpus;
	/* Why the core's counters or the other PMUs cannot be used, or NULL. */
	char *no_core, *no_uncore;
	/* The headings of metrics, by the tier that they want; under "off", if none would do. */
	char missing[GPMU_TIER_ENHANCED + 1][SHEET_NOTE_SIZE / 2];
};

static void note_missing(struct planner *p, const struct recipe *recipe, enum gpmu_tier tier)
{
	char *list = p->missing[tier];
	const size_t length = strlen(list);

	snprintf(list + length, sizeof(p->missing[0]) - length, " %s", recipe->column.heading);
}

static bool plan_metric(struct planner *p, const struct recipe *recipe)
{
	struct sheet *sheet = &p->view->sheet;
	enum gpmu_tier tier;

	if (p->no_core) {
		if (!recipe->if_absent)
			sheet_note(sheet, "%s", p->no_core);
		return false;
	}
	if (!meter_can_count(p->machine, recipe, &tier)) {
		if (!recipe->if_absent)
			note_missing(p, recipe, tier);
		return false;
	}
	meter_plan(&p->view->core, recipe, sheet_add_column(sheet, &recipe->column), false);
	return true;
}

static bool plan_pmu(struct planner *p, const struct recipe *recipe)
{
	struct view *view = p->view;

	if (!meter_has_pmu(recipe))
		return false;
	meter_plan(&view->uncore, recipe, sheet_add_column(&view->sheet, &recipe->column),
		   view->layout->devices);
	return true;
}

static void plan_column(struct planner *p, const struct recipe *recipe)
{
	struct sheet *sheet = &p->view->sheet;
	const char *note;
	bool present;

	if (sheet->nr_columns == SHEET_MAX_COLUMNS ||
	    (recipe->whole_cores && (p->target->kind != TARGET_CPUS || p->target->cpus)) ||
	    sheet_find_column(sheet, recipe->column.key) >= 0 ||
	    (recipe->unless && sheet_find_column(sheet, recipe->unless) >= 0) ||
	    (recipe->with && sheet_find_column(sheet, recipe->with) < 0))
		return;
	if (recipe->origin != ORIGIN_METRIC && p->target->kind != TARGET_CPUS) {
		sheet_note(sheet,
			   "Figures for the whole machine are left out for tasks and cgroups.");
		return;
	}
	if (recipe->origin == ORIGIN_PMU && p->no_uncore) {
		sheet_note(sheet, "%s", p->no_uncore);
		return;
	}
	if (recipe->origin == ORIGIN_METRIC)
		present = plan_metric(p, recipe);
	else if (recipe->origin == ORIGIN_PMU)
		present = plan_pmu(p, recipe);
	else
		present = gauges_plan(&p->view->gauges, sheet, recipe, p->cpus);
	note = present ? recipe->if_present : recipe->if_absent;
	if (note && *note)
		sheet_note(sheet, "%s", note);
}

/* The sensors' layout joins views that have columns in common. */
static bool is_repeat(const struct layout *layout, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (layout->recipes[i] == layout->recipes[index])
			return true;
	return false;
}

static void plan(struct planner *p, const struct layout *layout)
{
	const struct gpmu_machine_info *info = gpmu_machine_get_info(p->machine);
	static const char *const tiers[] = { NULL, "ARCHITECTURAL", "STANDARD", "ENHANCED" };
	struct sheet *sheet = &p->view->sheet;

	memset(p->missing, 0, sizeof(p->missing));
	memset(p->view, 0, sizeof(*p->view));
	p->view->layout = layout;
	sheet->view = layout->name;
	sheet->platform = info->platform;
	sheet->tier = gpmu_tier_name(info->tier);
	if (p->no_core && layout->needs_counters) {
		sheet_note(sheet, "%s", p->no_core);
		return;
	}
	for (size_t i = 0; layout->recipes[i]; i++)
		if (!is_repeat(layout, i))
			plan_column(p, layout->recipes[i]);
	for (int tier = GPMU_TIER_ARCHITECTURAL; tier <= GPMU_TIER_ENHANCED; tier++)
		if (*p->missing[tier])
			sheet_note(sheet, "Only with the %s PMU type:%s.", tiers[tier],
				   p->missing[tier]);
	if (*p->missing[GPMU_TIER_OFF])
		sheet_note(sheet, "Not counted on this machine:%s.", p->missing[GPMU_TIER_OFF]);
}

/* If a set is refused, the caller plans again without it: other columns may stand in. */
static bool start(struct planner *p)
{
	struct view *view = p->view;

	view->uncore.cpus = p->target->cpus;
	if (meter_start(&view->uncore, p->machine, NULL)) {
		p->no_uncore = xasprintf("No uncore or power figures: %s", gpmu_error_message());
		return false;
	}
	if (meter_start(&view->core, p->machine, p->target)) {
		p->no_core = xstrdup(gpmu_error_message());
		return false;
	}
	if (view->core.set) {
		view->sheet.backend = gpmu_backend_name(gpmu_set_backend(view->core.set));
		if (gpmu_set_note(view->core.set))
			sheet_note(&view->sheet, "%s", gpmu_set_note(view->core.set));
	}
	return true;
}

/* The first read marks the start of an interval, and shows which rows there are. */
static void begin(struct view *view)
{
	struct sheet *sheet = &view->sheet;

	view->read_ns = now_ns();
	if (view_read(view)) {
		sheet_note(sheet, "%s", gpmu_error_message());
		sheet->nr_columns = 0;
	}
	sheet->seconds = 0;
	free(sheet->verdict);
	sheet->verdict = NULL;
	for (struct row *row = sheet->rows; row < sheet->rows + sheet->nr_rows; row++) {
		row->scaled = row->flagged = false;
		for (size_t i = 0; i < sheet->nr_columns; i++)
			row->cells[i].value = NAN;
	}
}

void view_open(struct view *view, const struct layout *layout, struct gpmu_machine *machine,
	       const struct target *target)
{
	struct gpmu_cpus *present = gpmu_cpus_present();
	struct planner p = { .view = view, .machine = machine, .target = target };

	if (!present)
		die_gpmu();
	p.cpus = target->cpus ?: present;
	if (gpmu_machine_check(machine))
		p.no_core = xstrdup(gpmu_error_message());
	for (plan(&p, layout); !start(&p); plan(&p, layout))
		view_close(view);
	free(p.no_core);
	free(p.no_uncore);
	gpmu_cpus_free(present);
	begin(view);
}

int view_read(struct view *view)
{
	const struct meter *timed = view->uncore.set ? &view->uncore : &view->core;
	struct sheet *sheet = &view->sheet;
	uint64_t now;
	int err;

	free(sheet->rows);
	sheet->rows = NULL;
	sheet->nr_rows = 0;
	clock_gettime(CLOCK_REALTIME, &sheet->time);
	err = meter_read(&view->core, sheet, view->layout->verdict);
	if (!err)
		err = meter_read(&view->uncore, sheet, false);
	if (err)
		return err;
	/* The counters' own time, so that a count divided by the seconds is its rate. */
	now = timed->last ? gpmu_snapshot_time_ns(timed->last) : now_ns();
	sheet->seconds = (double)(now - view->read_ns) / NSEC_PER_SEC;
	view->read_ns = now;
	gauges_read(&view->gauges, sheet);
	return 0;
}

void view_close(struct view *view)
{
	meter_free(&view->core);
	meter_free(&view->uncore);
	gauges_free(&view->gauges);
	sheet_free(&view->sheet);
}
