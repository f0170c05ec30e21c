// SPDX-License-Identifier: GPL-2.0-or-later
/* gpmu-ctl status. The facts are gathered once, as JSON, and the text is made from that. */
#include <stdlib.h>
#include <string.h>

#include "ctl.h"
#include "output.h"

static const char help[] = "usage: gpmu-ctl status [-j]\n\n"
			   "Shows the platform, the tier, the counters and who holds them.\n\n"
			   "  -j, --json                  one JSON object\n" BACKEND_HELP LAST_HELP;

static const struct {
	const char *name, *text;
} sources[] = {
	[GPMU_TIER_SOURCE_UNKNOWN] = { "unknown", "nothing could be counted to find it" },
	[GPMU_TIER_SOURCE_NO_PMU] = { "no-pmu", "this machine shows no PMU" },
	[GPMU_TIER_SOURCE_MODULE] = { "module", "found by counting, in the module" },
	[GPMU_TIER_SOURCE_PERF] = { "perf", "found by counting, through perf_event" },
	[GPMU_TIER_SOURCE_PARAMETER] = { "parameter", "set by the module's tier= parameter" },
	[GPMU_TIER_SOURCE_GIVEN] = { "given", "given" },
	[GPMU_TIER_SOURCE_UNFILTERED] = { "unfiltered", "no tier applies to this processor" },
};

static const struct {
	const char *name, *text;
} states[] = {
	[GPMU_STATE_IDLE] = { "idle", "it holds no counter" },
	[GPMU_STATE_ACTIVE] = { "active", "its sets have their counters" },
	[GPMU_STATE_PAUSED] = { "paused", "its counters are lent to perf" },
	[GPMU_STATE_WAITING] = { "waiting", "perf still holds the counters" },
};

static json_t *describe_counters(const struct gpmu_machine_info *info)
{
	json_t *fixed = json_array();

	if (!info->general && !info->fixed) {
		json_decref(fixed);
		return json_null();
	}
	for (enum gpmu_fixed i = 0; fixed_name(i); i++)
		if (info->fixed & 1U << i)
			json_array_append_new(fixed, json_string(fixed_name(i)));
	return json_pack("{s:i,s:o,s:i}", "general", __builtin_popcount(info->general), "fixed",
			 fixed, "width", (int)info->width);
}

static json_t *describe_module(const struct gpmu_status *status,
			       const struct gpmu_machine_info *info)
{
	if (!status)
		return json_pack("{s:b,s:o}", "loaded", false, "causes", why_not_loaded(info));
	return json_pack("{s:b,s:o,s:s,s:i,s:i,s:o}", "loaded", true, "version",
			 json_text(status->version), "state",
			 status->state < ARRAY_SIZE(states) ? states[status->state].name :
							      "unknown",
			 "sets", (int)status->nr_sets, "alert_rate", (int)status->alert_rate,
			 "paused_by",
			 status->paused_by ? json_integer(status->paused_by) : json_null());
}

static json_t *gather(struct gpmu_machine *machine, const struct gpmu_machine_info *info,
		      const struct gpmu_status *status)
{
	const long rdpmc = read_number("/sys/bus/event_source/devices/cpu/rdpmc");
	const long watchdog = read_number("/proc/sys/kernel/nmi_watchdog");
	json_t *all = json_object();

	json_object_set_new(all, "host", json_text(host_name()));
	json_object_set_new(all, "platform", json_string(info->platform));
	json_object_set_new(all, "arch", json_string(info->arch));
	json_object_set_new(all, "tier", json_string(gpmu_tier_name(info->tier)));
	json_object_set_new(all, "tier_found", json_string(gpmu_tier_name(info->tier_found)));
	json_object_set_new(all, "tier_max", json_string(gpmu_tier_name(info->tier_max)));
	json_object_set_new(all, "tier_source", json_string(sources[info->source].name));
	json_object_set_new(all, "backend", json_string(gpmu_backend_name(info->backend)));
	json_object_set_new(all, "problem",
			    json_text(gpmu_machine_check(machine) ? gpmu_error_message() : NULL));
	json_object_set_new(all, "counters", describe_counters(info));
	json_object_set_new(all, "user_rdpmc", json_boolean(rdpmc == 2));
	json_object_set_new(all, "nmi_watchdog", json_boolean(watchdog > 0));
	json_object_set_new(all, "module", describe_module(status, info));
	json_object_set_new(all, "holders", status ? module_holders(machine) : json_array());
	json_object_set_new(all, "perf_holders", perf_holders());
	return all;
}

static const char *text_of(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static void print_label(const char *label)
{
	printf("%-10s", label);
}

static void print_line(const char *label, const char *text)
{
	print_label(label);
	text_print(stdout, text, 0);
	putchar('\n');
}

static void print_tier(const struct gpmu_machine_info *info)
{
	const bool unknown = info->source == GPMU_TIER_SOURCE_UNKNOWN;

	print_label("tier");
	printf("%s: %s", unknown ? "unknown" : tier_title(info->tier), sources[info->source].text);
	if (info->source == GPMU_TIER_SOURCE_PARAMETER && info->tier_found != info->tier)
		printf("; counting finds %s",
		       info->tier_found ? tier_title(info->tier_found) : "nothing yet");
	putchar('\n');
}

static void print_counters(const struct gpmu_machine_info *info)
{
	char *fixed = NULL;

	if (!info->general && !info->fixed)
		return;
	for (enum gpmu_fixed i = 0; fixed_name(i); i++)
		if (info->fixed & 1U << i)
			list_add(&fixed, "%s", fixed_name(i));
	print_label("counters");
	printf("%d general and %d fixed", __builtin_popcount(info->general),
	       __builtin_popcount(info->fixed));
	if (fixed)
		printf(" (%s)", fixed);
	if (info->width)
		printf(", %u bits", info->width);
	putchar('\n');
	free(fixed);
}

static void print_module(const json_t *module, const struct gpmu_status *status)
{
	const json_t *cause;
	size_t i;

	if (!status) {
		print_line("module", "not loaded");
		json_array_foreach(json_object_get(module, "causes"), i, cause)
			print_line("", text_of(cause, "message"));
		return;
	}
	print_label("module");
	printf("%s, %s", status->version, text_of(module, "state"));
	if (status->paused_by)
		printf(" by process %d", status->paused_by);
	if (status->state < ARRAY_SIZE(states))
		printf(": %s", states[status->state].text);
	putchar('\n');
}

static void print_holders(const json_t *all, const struct gpmu_status *status, bool x86)
{
	const json_t *holders = json_object_get(all, "holders"), *holder;
	const size_t shown = json_array_size(holders);
	size_t i, lines = 0;

	json_array_foreach(holders, i, holder) {
		print_label(lines++ ? "" : "holders");
		print_module_holder(holder);
	}
	if (status && status->nr_sets > shown) {
		print_label(lines++ ? "" : "holders");
		printf("sets of other users: %zu; root can see whose\n", status->nr_sets - shown);
	}
	json_array_foreach(json_object_get(all, "perf_holders"), i, holder) {
		print_label(lines++ ? "" : "holders");
		text_print(stdout, text_of(holder, "comm"), 0);
		printf(" (pid %lld), perf_event descriptors: %lld\n",
		       json_integer_value(json_object_get(holder, "pid")),
		       json_integer_value(json_object_get(holder, "events")));
	}
	if (json_is_true(json_object_get(all, "nmi_watchdog"))) {
		print_label(lines++ ? "" : "holders");
		printf("the NMI watchdog%s; `sysctl kernel.nmi_watchdog=0` turns it off\n",
		       x86 ? ", which cannot run beside the module" : "");
	}
	if (!lines)
		print_line("holders", "none");
	else if (x86 && status && status->state == GPMU_STATE_ACTIVE)
		print_line("", "perf gets no counter meanwhile, except under `gpmu-ctl pause`");
}

static void print_text(const json_t *all, const struct gpmu_machine_info *info,
		       const struct gpmu_status *status)
{
	const bool x86 = !strcmp(info->arch, "x86");
	const char *problem = text_of(all, "problem");

	print_label("platform");
	printf("%s (%s)\n", info->platform, info->title);
	print_tier(info);
	print_counters(info);
	print_module(json_object_get(all, "module"), status);
	if (problem)
		print_line("problem", problem);
	else
		print_line("back end", text_of(all, "backend"));
	if (x86 && status)
		print_line(
			"rdpmc",
			json_is_true(json_object_get(all, "user_rdpmc")) ?
				"allowed: a thread reads its own counts without a system call" :
				"not allowed; 2 in /sys/bus/event_source/devices/cpu/rdpmc allows it");
	print_holders(all, status, x86);
}

/* A user who may not open the device can still ask the module by netlink. */
static const struct gpmu_machine_info *ask_module(const struct gpmu_machine_info *info,
						  const struct gpmu_status *status)
{
	static struct gpmu_machine_info known;

	if (!status || !status->tier || info->source != GPMU_TIER_SOURCE_UNKNOWN)
		return info;
	known = *info;
	known.tier = status->tier;
	known.tier_found = status->tier_found;
	known.source = status->flags & GPMU_INFO_TIER_FORCED ? GPMU_TIER_SOURCE_PARAMETER :
							       GPMU_TIER_SOURCE_MODULE;
	known.general = status->general;
	known.fixed = status->fixed;
	known.width = status->width;
	return &known;
}

int run_status(int argc, char **argv)
{
	static const struct option longs[] = {
		{ "json", no_argument, NULL, 'j' },
		BACKEND_OPTION,
		LAST_OPTIONS,
	};
	const struct gpmu_machine_info *info;
	struct options options = { 0 };
	struct gpmu_machine *machine;
	struct gpmu_status *status;
	bool json = false;
	json_t *all;
	int option;

	while ((option = next_option(argc, argv, longs, help)) != -1)
		json |= !options_take(&options, option, optarg);
	expect_no_arguments(argc, argv);
	machine = options_machine(&options);
	info = gpmu_machine_get_info(machine);
	if (!info)
		die_gpmu();
	status = gpmu_status_read();
	if (!status && gpmu_error_kind() != GPMU_ERROR_NO_MODULE)
		die_gpmu();

	info = ask_module(info, status);
	all = gather(machine, info, status);
	if (json) {
		json_print(all);
	} else {
		print_text(all, info, status);
		json_decref(all);
	}
	gpmu_status_free(status);
	gpmu_machine_close(machine);
	return 0;
}
