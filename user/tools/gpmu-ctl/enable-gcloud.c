// SPDX-License-Identifier: GPL-2.0-or-later
/* The gcloud commands, for a POSIX shell. */
#include <inttypes.h>

#include "enable.h"

#define FILE_NAME "instance.yaml"

static void begin(const char *command, const char *name)
{
	printf("gcloud compute %s%s", command, name ? " " : "");
	if (name)
		text_print_shell(stdout, name);
}

static void flag(const char *name, const char *value)
{
	if (!value)
		return;
	printf(" \\\n    --%s=", name);
	text_print_shell(stdout, value);
}

/* Each step runs only if the one before worked, so that a failed edit restarts nothing. */
static void print_existing(const struct plan *plan)
{
	begin("instances export", plan_name(plan, WAY_EXISTING));
	flag("destination", FILE_NAME);
	flag("zone", plan->zone);
	flag("project", plan->project);
	printf(" &&\ngpmu-ctl enable --tier %s --edit " FILE_NAME " &&\n",
	       gpmu_tier_name(plan->tier));
	begin("instances update-from-file", plan_name(plan, WAY_EXISTING));
	flag("most-disruptive-allowed-action", "RESTART");
	flag("source", FILE_NAME);
}

void print_gcloud(const struct plan *plan, enum way way)
{
	char count[32] = "COUNT";

	if (plan->count)
		snprintf(count, sizeof(count), "%" PRIu64, plan->count);
	switch (way) {
	case WAY_EXISTING:
		printf("# Where gpmu-ctl is not installed, the middle step is to add this to the file:\n"
		       "#   advancedMachineFeatures:\n"
		       "#     performanceMonitoringUnit: %s\n",
		       tier_title(plan->tier));
		print_existing(plan);
		break;
	case WAY_NEW:
		begin("instances create", plan_name(plan, way));
		break;
	case WAY_BULK:
		begin("instances bulk create", NULL);
		flag("count", count);
		flag("name-pattern", plan->name_pattern);
		break;
	default:
		begin("instance-templates create", plan_name(plan, way));
		flag("instance-template-region", plan->region);
	}
	if (way != WAY_EXISTING) {
		flag("machine-type", plan->machine_type);
		flag("performance-monitoring-unit", gpmu_tier_name(plan->tier));
		flag("image", plan->image);
		if (plan->arm && !plan->image) {
			flag("image-family", ARM_IMAGE_FAMILY);
			flag("image-project", ARM_IMAGE_PROJECT);
		}
	}
	if (way != WAY_TEMPLATE)
		flag("zone", plan->zone);
	flag("project", plan->project);
	putchar('\n');
}
