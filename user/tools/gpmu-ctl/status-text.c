// SPDX-License-Identifier: GPL-2.0-or-later
/* gpmu-ctl status for people: a label and a fact on each line. */
#include <stdlib.h>
#include <string.h>

#include "number.h"
#include "status.h"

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

static void print_tier(const struct status *status)
{
	const struct gpmu_machine_info *info = &status->info;
	const bool unknown = info->source == GPMU_TIER_SOURCE_UNKNOWN;

	print_label("tier");
	printf("%s: %s", unknown ? "unknown" : tier_title(info->tier), status->tier_source.text);
	if (info->source == GPMU_TIER_SOURCE_PARAMETER && info->tier_found != info->tier)
		printf("; counting finds %s",
		       info->tier_found ? tier_title(info->tier_found) : "nothing yet");
	putchar('\n');
}

/* Leaves the line open. */
static void print_counters(const char *label, struct counters counters)
{
	char *fixed = NULL;

	for (enum gpmu_fixed i = 0; fixed_name(i); i++)
		if (counters.fixed & 1U << i)
			list_append(&fixed, ", ", "%s", fixed_name(i));
	print_label(label);
	printf("%d general and %d fixed", counters.general, __builtin_popcount(counters.fixed));
	if (fixed)
		printf(" (%s)", fixed);
	free(fixed);
}

static void print_module(const struct status *status)
{
	const struct gpmu_status *module = status->module;

	if (!module) {
		print_line("module", "not loaded");
		for (size_t i = 0; i < status->nr_causes; i++)
			print_line("", status->causes[i].message);
		return;
	}
	print_label("module");
	printf("%s, %s", module->version, status->state.name);
	if (module->paused_by)
		printf(" by process %d", module->paused_by);
	printf(": %s\n", status->state.text);
	if (strcmp(module->version, gpmu_version()) != 0) {
		print_label("");
		printf("the tools are %s; after an upgrade, stop the holders and load the module again\n",
		       gpmu_version());
	}
}

static void print_shares(const struct status *status)
{
	print_counters("held", status->held);
	printf(", by the module\n");
	print_counters("for perf", status->left_for_perf);
	putchar('\n');
	if (status->module->flags & GPMU_INFO_PERF_UNCONSTRAINED)
		print_line("", UNCONSTRAINED_TEXT);
}

static void print_event(struct gpmu_machine *machine, const struct gpmu_ioc_event *event)
{
	const bool user = event->flags & GPMU_EVENT_USER, kernel = event->flags & GPMU_EVENT_KERNEL;
	char *name = holder_event_name(machine, event);

	printf("%s%s", name, user == kernel ? "" : user ? ":u" : ":k");
	if (event->trigger)
		printf(" %s %llu", trigger_name(event->trigger), event->threshold);
	else if (event->flags & GPMU_EVENT_PINNED)
		printf(" pinned");
	if (event->window_ns)
		printf("/%gs", (double)event->window_ns / NSEC_PER_SEC);
	free(name);
}

static void print_set(struct gpmu_machine *machine, const struct gpmu_holder *set)
{
	const char *user = holder_user(set);

	text_print(stdout, set->comm, 0);
	printf(" (pid %d, ", set->pid);
	if (user)
		text_print(stdout, user, 0);
	else
		printf("uid %u", set->uid);
	printf("), %s, ", set->running ? "counting" : "stopped");
	if (set->kind == GPMU_KIND_CGROUP)
		printf("%u cgroup%s on ", set->nr_targets, set->nr_targets == 1 ? "" : "s");
	if (set->cpus)
		printf("CPUs %s", set->cpus);
	else
		printf("%u thread%s", set->nr_tasks, set->nr_tasks == 1 ? "" : "s");
	for (size_t i = 0; i < set->nr_events; i++) {
		fputs(i ? ", " : ": ", stdout);
		print_event(machine, &set->events[i]);
	}
	putchar('\n');
}

static void print_holders(const struct status *status)
{
	size_t lines = 0;

	for (size_t i = 0; i < status->nr_holders; i++) {
		print_label(lines++ ? "" : "holders");
		print_set(status->machine, gpmu_holders_get(status->holders, i));
	}
	if (status->module && status->module->nr_sets > status->nr_holders) {
		print_label(lines++ ? "" : "holders");
		printf("sets of other users: %zu; root can see whose\n",
		       status->module->nr_sets - status->nr_holders);
	}
	for (size_t i = 0; i < status->nr_perf_users; i++) {
		const struct perf_user *user = &status->perf_users[i];

		print_label(lines++ ? "" : "holders");
		text_print(stdout, user->comm, 0);
		printf(" (pid %d), perf_event descriptors: %d\n", user->pid, user->nr_events);
	}
	if (!lines)
		print_line("holders", "none");
}

void print_status_text(const struct status *status)
{
	static const char *const rdpmc[] = {
		"not allowed; 2 in /sys/bus/event_source/devices/cpu/rdpmc allows it",
		"allowed: a thread reads its own counts without a system call",
	};
	const struct gpmu_machine_info *info = &status->info;

	print_label("platform");
	printf("%s (%s)\n", info->platform, info->title);
	print_tier(status);
	print_module(status);
	if (status->problem)
		print_line("problem", status->problem);
	else
		print_line("back end", gpmu_backend_name(info->backend));
	if (status->module && !strcmp(info->arch, "x86"))
		print_line("rdpmc", rdpmc[status->user_rdpmc]);
	if (info->general || info->fixed) {
		print_counters("counters", status->counters);
		if (info->width)
			printf(", %u bits", info->width);
		putchar('\n');
	}
	if (status->module)
		print_shares(status);
	print_line("watchdog", status->watchdog ? "on, with one of perf's counters" : "off");
	print_holders(status);
}
