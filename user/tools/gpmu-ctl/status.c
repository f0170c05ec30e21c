// SPDX-License-Identifier: GPL-2.0-or-later
/* gpmu-ctl status: gathering the facts. */
#include <stdlib.h>

#include "status.h"
#include "sysfs.h"

static const char help[] = "usage: gpmu-ctl status [-j]\n\n"
			   "Shows the platform, the tier, the counters and who holds them.\n\n"
			   "  -j, --json                  one JSON object\n" BACKEND_HELP LAST_HELP;

static const struct term tier_sources[] = {
	[GPMU_TIER_SOURCE_UNKNOWN] = { "unknown", "nothing could be counted to find it" },
	[GPMU_TIER_SOURCE_NO_PMU] = { "no-pmu", "this machine shows no PMU" },
	[GPMU_TIER_SOURCE_MODULE] = { "module", "found by counting, in the module" },
	[GPMU_TIER_SOURCE_PERF] = { "perf", "found by counting, through perf_event" },
	[GPMU_TIER_SOURCE_PARAMETER] = { "parameter", "set by the module's tier= parameter" },
	[GPMU_TIER_SOURCE_GIVEN] = { "given", "given" },
	[GPMU_TIER_SOURCE_UNFILTERED] = { "unfiltered", "no tier applies to this processor" },
};

static const struct term states[] = {
	[GPMU_STATE_IDLE] = { "idle", "it holds no counter" },
	[GPMU_STATE_ACTIVE] = { "active", "its sets have their counters" },
	[GPMU_STATE_PAUSED] = { "paused", "its counters are lent to perf" },
	[GPMU_STATE_WAITING] = { "waiting", "pinned perf events hold counters that it needs" },
};

static void gather_module(struct status *status)
{
	static const struct term unknown = { "unknown", "these tools are older than the module" };
	const struct gpmu_status *module = status->module;
	const int general = __builtin_popcount(module->general), held = (int)module->held_general;

	status->state = module->state < ARRAY_SIZE(states) ? states[module->state] : unknown;
	status->held = (struct counters){ held, module->held_fixed };
	status->left_for_perf = (struct counters){ general > held ? general - held : 0,
						   module->fixed & ~module->held_fixed };
	status->holders = gpmu_holders_read();
	if (!status->holders)
		die_gpmu();
	status->nr_holders = gpmu_holders_count(status->holders);
}

static void gather(struct status *status)
{
	const struct gpmu_machine_info *info = gpmu_machine_get_info(status->machine);

	if (!info)
		die_gpmu();
	status->info = *info;
	status->module = gpmu_status_read();
	if (status->module)
		gather_module(status);
	else if (gpmu_error_kind() == GPMU_ERROR_NO_MODULE)
		find_causes(status);
	else
		die_gpmu();
	if (gpmu_machine_check(status->machine))
		status->problem = xstrdup(gpmu_error_message());
	status->tier_source = tier_sources[status->info.source];
	status->counters =
		(struct counters){ __builtin_popcount(status->info.general), status->info.fixed };
	status->user_rdpmc = sysfs_number(0, "/sys/bus/event_source/devices/cpu/rdpmc") == 2;
	status->watchdog = sysfs_number(0, "/proc/sys/kernel/nmi_watchdog") > 0;
	find_perf_users(status);
}

static void release(struct status *status)
{
	for (size_t i = 0; i < status->nr_causes; i++)
		free(status->causes[i].message);
	for (size_t i = 0; i < status->nr_perf_users; i++)
		free(status->perf_users[i].comm);
	free(status->causes);
	free(status->perf_users);
	free(status->problem);
	gpmu_holders_free(status->holders);
	gpmu_status_free(status->module);
	gpmu_machine_close(status->machine);
}

int run_status(int argc, char **argv)
{
	static const struct option longs[] = {
		JSON_OPTION,
		BACKEND_OPTION,
		LAST_OPTIONS,
	};
	struct options options = { 0 };
	struct status status = { 0 };
	bool json = false;
	int option;

	while ((option = next_option(argc, argv, longs, help)) != -1)
		json |= !options_take(&options, option, optarg);
	expect_no_arguments(argc, argv);
	status.machine = options_machine(&options);
	gather(&status);
	if (json)
		print_status_json(&status);
	else
		print_status_text(&status);
	release(&status);
	return 0;
}
