// SPDX-License-Identifier: GPL-2.0-or-later
/* The gcloud command for a node pool of Google Kubernetes Engine, for a POSIX shell. */
#include <inttypes.h>

#include "enable.h"

void print_gke(const struct plan *plan)
{
	char count[32];
	const char *const flags[][2] = {
		{ "cluster", plan->cluster ?: "CLUSTER_NAME" },
		{ "location", plan->zone	   ?:
				      plan->region ?:
						     "LOCATION" },
		{ "machine-type", plan->machine_type ?: "MACHINE_TYPE" },
		{ "performance-monitoring-unit", gpmu_tier_name(plan->tier) },
		{ "num-nodes", plan->count ? count : NULL },
		{ "project", plan->project },
	};

	snprintf(count, sizeof(count), "%" PRIu64, plan->count);
	printf("# A new node pool with the %s PMU type, in a Standard cluster.\n"
	       "# You need the role roles/container.clusterAdmin on the project.\n",
	       tier_title(plan->tier));
	if (!plan->machine_type)
		printf("# Not every machine type offers it: --machine-type checks yours.\n");
	printf("gcloud container node-pools create ");
	text_print_shell(stdout, plan->name ?: "POOL_NAME");
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		if (!flags[i][1])
			continue;
		printf(" \\\n    --%s=", flags[i][0]);
		text_print_shell(stdout, flags[i][1]);
	}
	putchar('\n');
}
