// SPDX-License-Identifier: GPL-2.0-or-later
/* gpmu-ctl enable. It only prints, or edits the one file that it is given. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "enable.h"
#include "number.h"

#define MAX_VALUE_LENGTH 512

static const char help[] =
	"usage: gpmu-ctl enable --tier TIER [OPTION...]\n\n"
	"Prints how to turn the PMU on. It runs nothing, and uses no network.\n\n"
	"      --tier TIER             architectural, standard or enhanced\n"
	"      --machine-type TYPE     refused unless it offers the tier\n\n"
	"Ways, by default all four:\n"
	"      --existing              an instance that exists; this restarts it\n"
	"      --new                   a new instance\n"
	"      --bulk                  many new instances\n"
	"      --template              an instance template\n\n"
	"Or, in a cluster of Google Kubernetes Engine:\n"
	"      --gke                   a new node pool; --zone or --region is the cluster's\n"
	"      --cluster NAME\n\n"
	"Forms, by default gcloud commands:\n"
	"      --rest                  requests to the Compute Engine API\n"
	"      --terraform             a block for a Terraform resource\n"
	"      --edit FILE             set the tier in an exported instance, YAML or JSON\n\n"
	"Values, in place of the words in capitals:\n"
	"      --name NAME             of the instance, the template or the node pool\n"
	"      --project ID\n"
	"      --zone ZONE\n"
	"      --region REGION         of the template, or \"global\"; by default the zone's\n"
	"      --count N               for --bulk, or nodes in each zone for --gke\n"
	"      --name-pattern PATTERN  for --bulk, such as 'node-##'\n"
	"      --image IMAGE           to boot from, as projects/PROJECT/global/images/NAME\n\n" LAST_HELP;

enum {
	OPTION_WAY = OPTION_OWN, /* plus enum way */
	OPTION_TIER = OPTION_WAY + NR_WAYS,
	OPTION_REST,
	OPTION_TERRAFORM,
	OPTION_EDIT,
	OPTION_MACHINE_TYPE,
	OPTION_NAME,
	OPTION_PROJECT,
	OPTION_ZONE,
	OPTION_REGION,
	OPTION_COUNT,
	OPTION_NAME_PATTERN,
	OPTION_IMAGE,
	OPTION_GKE,
	OPTION_CLUSTER,
};

static const struct option longs[] = {
	{ "existing", no_argument, NULL, OPTION_WAY + WAY_EXISTING },
	{ "new", no_argument, NULL, OPTION_WAY + WAY_NEW },
	{ "bulk", no_argument, NULL, OPTION_WAY + WAY_BULK },
	{ "template", no_argument, NULL, OPTION_WAY + WAY_TEMPLATE },
	{ "tier", required_argument, NULL, OPTION_TIER },
	{ "rest", no_argument, NULL, OPTION_REST },
	{ "terraform", no_argument, NULL, OPTION_TERRAFORM },
	{ "edit", required_argument, NULL, OPTION_EDIT },
	{ "machine-type", required_argument, NULL, OPTION_MACHINE_TYPE },
	{ "name", required_argument, NULL, OPTION_NAME },
	{ "project", required_argument, NULL, OPTION_PROJECT },
	{ "zone", required_argument, NULL, OPTION_ZONE },
	{ "region", required_argument, NULL, OPTION_REGION },
	{ "count", required_argument, NULL, OPTION_COUNT },
	{ "name-pattern", required_argument, NULL, OPTION_NAME_PATTERN },
	{ "image", required_argument, NULL, OPTION_IMAGE },
	{ "gke", no_argument, NULL, OPTION_GKE },
	{ "cluster", required_argument, NULL, OPTION_CLUSTER },
	LAST_OPTIONS,
};

static const char *const headings[NR_WAYS] = {
	"An existing instance. The last step restarts it, which the change needs.",
	"A new instance",
	"New instances, in bulk",
	"An instance template",
};

struct request {
	struct plan plan;
	unsigned int ways; /* a mask */
	int form; /* OPTION_REST, OPTION_TERRAFORM, OPTION_EDIT, or 0 for gcloud */
	const char *file;
	bool gke;
};

/* Trims @text in place. Quoting cannot stop gcloud from taking "-x" for a flag, so that is refused. */
static char *value_argument(const char *option, char *text)
{
	size_t length;

	text += strspn(text, " \t");
	for (length = strlen(text); length && isspace((unsigned char)text[length - 1]); length--)
		text[length - 1] = '\0';
	if (!length)
		die_usage("%s is empty", option);
	if (length > MAX_VALUE_LENGTH)
		die("%s is longer than %d bytes", option, MAX_VALUE_LENGTH);
	if (*text == '-')
		die_usage("%s needs a value, and '%s' looks like an option", option, text);
	for (size_t i = 0; i < length; i++)
		if (text[i] < ' ' || text[i] > '~')
			die("%s '%s' holds more than printable ASCII, and no name in Compute Engine does",
			    option, text);
	return text;
}

/* Google's own names are in lower case, whatever its documents print. */
static char *lower_argument(const char *option, char *text)
{
	text = value_argument(option, text);
	for (char *at = text; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return text;
}

/* The API gives zones and machine types as URLs. */
static const char *resource_argument(const char *option, char *text)
{
	char *slash = strrchr(text, '/');

	return lower_argument(option, slash ? slash + 1 : text);
}

static void take_form(struct request *request, int form)
{
	if (request->form && (request->form != form || form == OPTION_EDIT))
		die_usage("give only one of --rest, --terraform and --edit");
	request->form = form;
	request->file = optarg;
}

static void take_option(struct request *request, int option)
{
	struct plan *plan = &request->plan;

	switch (option) {
	case OPTION_TIER:
		plan->tier = tier_argument(value_argument("--tier", optarg));
		break;
	case OPTION_REST:
	case OPTION_TERRAFORM:
	case OPTION_EDIT:
		take_form(request, option);
		break;
	case OPTION_MACHINE_TYPE:
		plan->machine_type = resource_argument("--machine-type", optarg);
		break;
	case OPTION_NAME:
		plan->name = value_argument("--name", optarg);
		break;
	case OPTION_PROJECT:
		plan->project = value_argument("--project", optarg);
		break;
	case OPTION_ZONE:
		plan->zone = resource_argument("--zone", optarg);
		break;
	case OPTION_REGION:
		plan->region = resource_argument("--region", optarg);
		break;
	case OPTION_COUNT:
		plan->count = count_argument("--count", optarg, 1, INT32_MAX);
		break;
	case OPTION_NAME_PATTERN:
		plan->name_pattern = value_argument("--name-pattern", optarg);
		break;
	case OPTION_IMAGE:
		plan->image = value_argument("--image", optarg);
		break;
	case OPTION_GKE:
		request->gke = true;
		break;
	case OPTION_CLUSTER:
		plan->cluster = value_argument("--cluster", optarg);
		break;
	default:
		request->ways |= 1U << (option - OPTION_WAY);
	}
}

static void fill_placeholders(struct plan *plan)
{
	static char region[MAX_VALUE_LENGTH + 1] = "REGION";
	const char *dash = plan->zone ? strrchr(plan->zone, '-') : NULL;

	if (dash)
		snprintf(region, sizeof(region), "%.*s", (int)(dash - plan->zone), plan->zone);
	if (!plan->region)
		plan->region = region;
	else if (!strcmp(plan->region, "global"))
		plan->region = NULL;
	if (!plan->zone)
		plan->zone = "ZONE";
	if (!plan->machine_type)
		plan->machine_type = "MACHINE_TYPE";
	if (!plan->name_pattern)
		plan->name_pattern = "NAME_PATTERN";
}

const char *plan_name(const struct plan *plan, enum way way)
{
	if (plan->name)
		return plan->name;
	return way == WAY_TEMPLATE ? "INSTANCE_TEMPLATE_NAME" : "INSTANCE_NAME";
}

/* Comments hold nothing that the user typed, so the output is a script as it stands. */
static void print_preface(const struct plan *plan)
{
	printf("# The %s PMU type. You need the role roles/compute.instanceAdmin.v1 on the project.\n",
	       tier_title(plan->tier));
	if (!plan->machine_type)
		printf("# Not every machine type offers it: --machine-type checks yours, and names an\n"
		       "# Arm image if it needs one.\n");
}

static void print_terraform(const struct plan *plan)
{
	printf("# In google_compute_instance or google_compute_instance_template. An instance that\n"
	       "# exists has to restart, which takes allow_stopping_for_update = true.\n");
	if (plan->tier == GPMU_TIER_STANDARD)
		printf("#\n"
		       "# A resource that exists and has no PMU takes two steps, because Google's provider\n"
		       "# (from 7.39) sees no change in going from none to STANDARD, and leaves the PMU off:\n"
		       "#   1. Apply this block with \"ARCHITECTURAL\" as the value.\n"
		       "#   2. Apply it as it stands.\n");
	printf("advanced_machine_features {\n"
	       "  performance_monitoring_unit = \"%s\"\n"
	       "}\n",
	       tier_title(plan->tier));
}

int run_enable(int argc, char **argv)
{
	struct request request = { 0 };
	struct plan *plan = &request.plan;
	int option;

	while ((option = next_option(argc, argv, longs, help)) != -1)
		take_option(&request, option);
	expect_no_arguments(argc, argv);
	if (!plan->tier)
		die_usage("enable needs --tier architectural, standard or enhanced");
	if (plan->machine_type && gpmu_series_check(plan->machine_type, plan->tier))
		die_gpmu();
	if (plan->cluster && !request.gke)
		die_usage("--cluster is for --gke");
	if (request.gke) {
		if (request.ways || request.form || plan->image || plan->name_pattern ||
		    (plan->zone && plan->region))
			die_usage(
				"--gke takes only --cluster, --name, --zone or --region, --machine-type, --count and --project");
		print_gke(plan);
		return 0;
	}
	plan->arm = plan->machine_type && !strcmp(gpmu_series_arch(plan->machine_type), "arm64");
	if (request.form == OPTION_EDIT) {
		if (request.ways & ~(1U << WAY_EXISTING))
			die_usage(
				"--edit is for an existing instance, not --new, --bulk or --template");
		edit_file(request.file, plan->tier);
		return 0;
	}

	print_preface(plan);
	if (request.form == OPTION_TERRAFORM) {
		print_terraform(plan);
		return 0;
	}
	fill_placeholders(plan);
	for (enum way way = 0; way < NR_WAYS; way++) {
		if (request.ways && !(request.ways & 1U << way))
			continue;
		printf("\n# %s\n", headings[way]);
		if (request.form == OPTION_REST)
			print_rest(plan, way);
		else
			print_gcloud(plan, way);
	}
	return 0;
}
