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
	/*
	 * perf_event has too few counters for the members beside a full total. It serves the CPUs'
	 * events first, so a member that ran for less than a turn would not be counted at all.
	 */
	bool crowded;
	/* The headings of metrics, by the tier that they want; under "off", if none would do. */
	char missing[GPMU_TIER_ENHANCED + 1][TABLE_NOTE_SIZE / 2];
};

static void note_missing(struct planner *p, const struct column_def *def, enum gpmu_tier tier)
{
	char *list = p->missing[tier];
	const size_t length = strlen(list);

	snprintf(list + length, sizeof(p->missing[0]) - length, " %s", def->column.heading);
}

static bool plan_metric(struct planner *p, const struct column_def *def)
{
	struct table *table = &p->view->table;
	enum gpmu_tier tier;
	int column;

	if (p->no_core) {
		if (!def->if_absent)
			table_note(table, "%s", p->no_core);
		return false;
	}
	if (!counters_can_count(p->machine, def, &tier)) {
		if (!def->if_absent)
			note_missing(p, def, tier);
		return false;
	}
	column = table_add_column(table, &def->column);
	if (!p->crowded || def->share_of)
		counters_plan(&p->view->core, def, column, false);
	else
		table_note(
			table,
			"TOTAL has only the shares, since perf_event has too few counters for more. With the gpmu module it has every figure.");
	if (p->view->def->members)
		members_plan(&p->view->members, def, column);
	return true;
}

static bool plan_pmu(struct planner *p, const struct column_def *def)
{
	struct view *view = p->view;

	if (!counters_has_pmu(def))
		return false;
	counters_plan(&view->uncore, def, table_add_column(&view->table, &def->column),
		      view->def->devices);
	return true;
}

static void plan_column(struct planner *p, const struct column_def *def)
{
	struct table *table = &p->view->table;
	const char *note;
	bool present;

	if (table->nr_columns == TABLE_MAX_COLUMNS ||
	    (def->whole_cores && (p->target->kind != TARGET_CPUS || p->target->cpus)) ||
	    table_find_column(table, def->column.key) >= 0 ||
	    (def->unless && table_find_column(table, def->unless) >= 0) ||
	    (def->with && table_find_column(table, def->with) < 0))
		return;
	if (def->origin != ORIGIN_METRIC && p->target->kind != TARGET_CPUS) {
		table_note(table,
			   "Figures for the whole machine are left out for tasks and cgroups.");
		return;
	}
	if (def->origin == ORIGIN_PMU && p->no_uncore) {
		table_note(table, "%s", p->no_uncore);
		return;
	}
	if (def->origin == ORIGIN_METRIC)
		present = plan_metric(p, def);
	else if (def->origin == ORIGIN_PMU)
		present = plan_pmu(p, def);
	else
		present = sysfs_columns_plan(&p->view->sysfs, table, def, p->cpus);
	note = present ? def->if_present : def->if_absent;
	if (note && *note)
		table_note(table, "%s", note);
}

/* The sensors' view joins views that have columns in common. */
static bool is_repeat(const struct view_def *view_def, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (view_def->columns[i] == view_def->columns[index])
			return true;
	return false;
}

static void plan(struct planner *p, const struct view_def *view_def)
{
	const struct gpmu_machine_info *info = gpmu_machine_get_info(p->machine);
	struct table *table = &p->view->table;
	const char *refusal = view_def->needs_counters ? p->no_core : NULL;

	memset(p->missing, 0, sizeof(p->missing));
	memset(p->view, 0, sizeof(*p->view));
	p->view->def = view_def;
	table->view = view_def->name;
	table->platform = info->platform;
	table->tier = gpmu_tier_name(info->tier);
	if (!refusal && view_def->members)
		refusal = members_choose(&p->view->members, table, view_def->members, p->target);
	if (refusal) {
		table_note(table, "%s", refusal);
		return;
	}
	for (size_t i = 0; view_def->columns[i]; i++)
		if (!is_repeat(view_def, i))
			plan_column(p, view_def->columns[i]);
	for (int tier = GPMU_TIER_ARCHITECTURAL; tier <= GPMU_TIER_ENHANCED; tier++)
		if (*p->missing[tier])
			table_note(table, "Only with the %s PMU type:%s.", gpmu_tier_title(tier),
				   p->missing[tier]);
	if (*p->missing[GPMU_TIER_OFF])
		table_note(table, "Not counted on this machine:%s.", p->missing[GPMU_TIER_OFF]);
}

/*
 * If a set is refused, the caller plans again without it: other columns may stand in.
 * It also plans again, with a smaller total, if that would crowd out the members.
 */
static bool start(struct planner *p)
{
	struct view *view = p->view;
	int err;

	view->uncore.cpus = p->target->cpus;
	if (counters_start(&view->uncore, p->machine, NULL)) {
		p->no_uncore = xasprintf("No uncore or power figures: %s", gpmu_error_message());
		return false;
	}
	view->core.total_only = view->def->members;
	err = counters_start(&view->core, p->machine,
			     view->def->members ? &view->members.machine : p->target);
	if (!err && view->def->members && !p->crowded && !counters_fit_twice(&view->core)) {
		p->crowded = true;
		return false;
	}
	if (err || members_start(&view->members, p->machine)) {
		p->no_core = xstrdup(gpmu_error_message());
		return false;
	}
	if (view->core.sampler.set) {
		view->table.backend = gpmu_backend_name(gpmu_set_backend(view->core.sampler.set));
		if (gpmu_set_note(view->core.sampler.set))
			table_note(&view->table, "%s", gpmu_set_note(view->core.sampler.set));
	}
	return true;
}

/* The first read marks the start of an interval, and shows which rows there are. */
static void begin(struct view *view)
{
	struct table *table = &view->table;

	view->read_ns = now_ns();
	if (view_read(view, VIEW_INTERVAL)) {
		table_note(table, "%s", gpmu_error_message());
		table->nr_columns = 0;
	}
	view->start_ns = view->read_ns;
	table->seconds = 0;
	free(table->verdict);
	table->verdict = NULL;
	for (struct row *row = table->rows; row < table->rows + table->nr_rows; row++) {
		row->flags = 0;
		for (size_t i = 0; i < table->nr_columns; i++)
			row->cells[i].value = NAN;
	}
}

void view_open(struct view *view, const struct view_def *view_def, struct gpmu_machine *machine,
	       const struct target *target)
{
	struct gpmu_cpus *present = gpmu_cpus_present();
	struct planner p = { .view = view, .machine = machine, .target = target };

	if (!present)
		die_gpmu();
	p.cpus = target->cpus ?: present;
	if (gpmu_machine_check(machine))
		p.no_core = xstrdup(gpmu_error_message());
	for (plan(&p, view_def); !start(&p); plan(&p, view_def))
		view_close(view);
	free(p.no_core);
	free(p.no_uncore);
	gpmu_cpus_free(present);
	begin(view);
}

int view_read(struct view *view, enum view_end end)
{
	const bool early = end == VIEW_EARLY;
	struct table *table = &view->table;

	table_clear_rows(table);
	table->time_ns = now_ns();
	if (members_read(&view->members, table, early) ||
	    counters_read(&view->core, table, view->def->verdict, early) ||
	    counters_read(&view->uncore, table, false, early))
		return -1;
	members_rank(&view->members, table);
	if (!early)
		members_renew(&view->members);
	table->seconds = (double)(table->time_ns - view->read_ns) / NSEC_PER_SEC;
	sysfs_columns_read(&view->sysfs, table, early);
	for (size_t i = 0; end != VIEW_INTERVAL && i < table->nr_rows; i++)
		table->rows[i].flags |= GPMU_COUNT_CUT_SHORT;
	if (!early)
		view->read_ns = table->time_ns;
	return 0;
}

void view_close(struct view *view)
{
	members_free(&view->members);
	counters_free(&view->core);
	counters_free(&view->uncore);
	sysfs_columns_free(&view->sysfs);
	table_free(&view->table);
}
