// SPDX-License-Identifier: GPL-2.0-or-later
/* A profile as a saved run: its totals as one row, and an item for each row of its own. */
#include <stdlib.h>

#include "message.h"
#include "profile.h"

struct gpmu_save *save_open(const struct plan *plan, const struct settings *settings)
{
	const struct target *target = &settings->options.target;
	char *title = target_title(target), *retyped = target_retype(target);
	const struct gpmu_saved_info info = {
		.kind = GPMU_SAVED_PROFILE,
		.events = plan->events,
		.nr_named = plan->nr_named,
		.command = (const char *const *)target->command,
		.title = title,
		.target = retyped,
		.view = (const char *const[]){ by_names[settings->by], NULL },
		.repeat = 1,
	};
	struct gpmu_save *save = gpmu_save_open(settings->save, &info, plan->metrics);

	if (!save)
		die("--save: %s", gpmu_error_message());
	free(retyped);
	free(title);
	return save;
}

/* Name and object must tell a row from every other. */
static char *item_name(const struct profile *profile, const struct row *row)
{
	if (profile->by == BY_THREAD && row->is_place)
		return xasprintf("%s (%d)", row->name, row->tid);
	if (row->file)
		return xasprintf("%s:%d (%s)", row->file, row->line, row->function);
	return xstrdup(row->name);
}

static struct gpmu_snapshot *new_totals(const struct profile *profile)
{
	struct gpmu_snapshot *totals =
		allocated(gpmu_snapshot_new(profile->plan->events, profile->backend, now_ns(),
					    profile->elapsed_ns));

	if (gpmu_snapshot_add_target(totals, 0,
				     profile->nr_cpus ? GPMU_KIND_CPUS : GPMU_KIND_PROCESS, 0,
				     "") < 0 ||
	    gpmu_snapshot_add_row(totals, 0, NULL, profile->nr_cpus, 0, profile->totals) < 0)
		die_gpmu();
	return totals;
}

bool save_profile(struct gpmu_save *save, const struct profile *profile)
{
	const size_t nr_events = profile->plan->nr_events;
	struct gpmu_saved_item *items = xcalloc(profile->nr_rows, sizeof(*items));
	struct gpmu_saved_value *values = xcalloc(profile->nr_rows * nr_events, sizeof(*values));
	struct gpmu_snapshot *totals = new_totals(profile);
	const struct gpmu_saved_reading run = {
		.is_run = true,
		.elapsed_ns = profile->elapsed_ns,
		.parts = &(struct gpmu_saved_part){ .snapshot = totals,
						    .labels = (const char *const[]){ "" },
						    .keys = (const int64_t[]){ 0 } },
		.nr_parts = 1,
		.items = items,
		.nr_items = profile->nr_rows,
		.status = profile->status,
	};
	int err;

	for (size_t i = 0; i < profile->nr_rows; i++) {
		const struct row *row = &profile->rows[i];

		items[i] = (struct gpmu_saved_item){ .name = item_name(profile, row),
						     .object = row->object,
						     .thread = -1,
						     .values = &values[i * nr_events] };
		for (size_t event = 0; event < nr_events; event++)
			values[i * nr_events + event] =
				(struct gpmu_saved_value){ row->cells[event].count,
							   row->cells[event].samples,
							   profile->totals[event].flags };
	}
	err = gpmu_save_add(save, &run);
	if (err)
		message("--save: %s", gpmu_error_message());
	if (gpmu_save_close(save) && !err) {
		message("--save: %s", gpmu_error_message());
		err = -1;
	}
	for (size_t i = 0; i < profile->nr_rows; i++)
		free((char *)items[i].name);
	gpmu_snapshot_free(totals);
	free(values);
	free(items);
	return !err;
}
