// SPDX-License-Identifier: GPL-2.0-or-later
/* The requests to the Compute Engine API. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include <jansson.h>

#include "edit.h"
#include "enable.h"

static void print_segment(const char *collection, const char *name)
{
	printf("/%s/", collection);
	for (; *name; name++) {
		if (isalnum((unsigned char)*name) || strchr("-_.~", *name))
			putchar(*name);
		else
			printf("%%%02X", (unsigned char)*name);
	}
}

static void begin(const char *method, const struct plan *plan)
{
	printf("%s https://compute.googleapis.com/compute/v1", method);
	print_segment("projects", plan->project ? plan->project : "PROJECT_ID");
}

static void print_existing(const struct plan *plan)
{
	begin("GET", plan);
	print_segment("zones", plan->zone);
	print_segment("instances", plan_name(plan, WAY_EXISTING));
	printf("\n\n# Save the response as instance.json. The next request's body is that whole file, after\n"
	       "#   gpmu-ctl enable --tier %s --edit instance.json\n"
	       "# which sets \"" FEATURES_KEY "\": { \"" PMU_KEY "\": \"%s\" }.\n",
	       gpmu_tier_name(plan->tier), tier_title(plan->tier));
	begin("PUT", plan);
	print_segment("zones", plan->zone);
	print_segment("instances", plan_name(plan, WAY_EXISTING));
	printf("?mostDisruptiveAllowedAction=RESTART\n");
}

static const char *image(const struct plan *plan)
{
	if (plan->image)
		return plan->image;
	return plan->arm ? "projects/" ARM_IMAGE_PROJECT "/global/images/family/" ARM_IMAGE_FAMILY :
			   "projects/IMAGE_PROJECT/global/images/IMAGE";
}

static json_t *properties(const struct plan *plan, const char *machine_type)
{
	return json_pack("{s:s,s:[{s:b,s:{s:s}}],s:[{s:s}],s:{s:s}}", "machineType", machine_type,
			 "disks", "boot", true, "initializeParams", "sourceImage", image(plan),
			 "networkInterfaces", "network", "global/networks/default", FEATURES_KEY,
			 PMU_KEY, tier_title(plan->tier));
}

static json_t *new_instance(const struct plan *plan)
{
	char *type = xasprintf("zones/%s/machineTypes/%s", plan->zone, plan->machine_type);
	json_t *body = json_pack("{s:s}", "name", plan_name(plan, WAY_NEW));
	json_t *rest = properties(plan, type);

	json_object_update(body, rest);
	json_decref(rest);
	free(type);
	return body;
}

void print_rest(const struct plan *plan, enum way way)
{
	json_t *body;

	if (way == WAY_EXISTING) {
		print_existing(plan);
		return;
	}
	begin("POST", plan);
	if (way != WAY_TEMPLATE)
		print_segment("zones", plan->zone);
	else if (plan->region)
		print_segment("regions", plan->region);
	else
		printf("/global");

	if (way == WAY_NEW) {
		printf("/instances\n\n");
		body = new_instance(plan);
	} else if (way == WAY_BULK) {
		printf("/instances/bulkInsert\n\n");
		body = json_pack("{s:o,s:s,s:o}", "count",
				 plan->count ? json_integer((json_int_t)plan->count) :
					       json_string("COUNT"),
				 "namePattern", plan->name_pattern, "instanceProperties",
				 properties(plan, plan->machine_type));
	} else {
		printf("/instanceTemplates\n\n");
		body = json_pack("{s:s,s:o}", "name", plan_name(plan, way), "properties",
				 properties(plan, plan->machine_type));
	}
	if (!body)
		die("out of memory");
	json_dumpf(body, stdout, JSON_INDENT(2));
	putchar('\n');
	json_decref(body);
}
