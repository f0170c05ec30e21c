// SPDX-License-Identifier: GPL-2.0-or-later
/* What gpmu-ctl check prints. Nothing names the host or its users, so it can be pasted in public. */
#include <stdlib.h>
#include <sys/utsname.h>

#include "check.h"
#include "sysfs.h"

static const char *const result_names[NR_RESULTS] = { "pass", "skip", "warn", "fail" };

void summary_begin(struct summary *summary, const struct checker *checker)
{
	char *product = sysfs_line("/sys/class/dmi/id/product_name");
	const struct gpmu_machine_info *info = checker->info;
	struct gpmu_status *status = gpmu_status_read();
	struct utsname system;

	uname(&system);
	if (summary->json) {
		json_t *record = summary->record = json_object();

		record_set(record, "version", record_text(gpmu_version()));
		record_set(record, "module", record_text(status ? status->version : NULL));
		record_set(record, "kernel", record_text(system.release));
		record_set(record, "arch", record_text(info->arch));
		record_set(record, "machine", record_text(product));
		record_set(record, "platform", record_text(info->platform));
		record_set(record, "tier", record_text(gpmu_tier_name(info->tier)));
		record_set(record, "cpus", json_integer((json_int_t)checker->nr_cpus));
		record_set(record, "checks", json_array());
	} else {
		printf("gpmu %s, module %s, Linux %s\n%s, tier %s, %zu CPU%s, ", gpmu_version(),
		       status ? status->version : "not loaded", system.release, info->title,
		       tier_title(info->tier), checker->nr_cpus, checker->nr_cpus == 1 ? "" : "s");
		text_print(stdout, product ? product : "unknown machine", 0);
		printf("\n\n");
	}
	gpmu_status_free(status);
	free(product);
}

void summary_add(struct summary *summary, const char *name, const struct checker *checker)
{
	const char *result = result_names[checker->result];

	list_append(&summary->names[checker->result], ", ", "%s", name);
	if (summary->json) {
		json_array_append_new(json_object_get(summary->record, "checks"),
				      json_pack("{s:s,s:s,s:o}", "name", name, "result", result,
						"detail", record_text(checker->detail)));
		return;
	}
	printf("%s  %-18s  ", result, name);
	text_print(stdout, checker->detail, 0);
	putchar('\n');
	fflush(stdout);
}

static void print_verdict(const struct summary *summary, const struct checker *checker)
{
	struct gpmu_cpus *online = gpmu_cpus_online();
	const size_t nr_online = online ? gpmu_cpus_count(online) : 0;
	const bool confined = checker->nr_cpus < nr_online;
	char *const *names = summary->names;

	gpmu_cpus_free(online);
	if (names[RESULT_FAIL])
		printf("\nNot to be trusted. Failed: %s.\n", names[RESULT_FAIL]);
	else if (!summary->trusted)
		printf("\nNot proved.\n");
	else if (names[RESULT_SKIP] || summary->selected || confined)
		printf("\nWhat was checked can be trusted.\n");
	else
		printf("\nEvery check was made, and the PMU can be trusted.\n");
	if (names[RESULT_WARN])
		printf("Read the warning of: %s.\n", names[RESULT_WARN]);
	if (names[RESULT_SKIP])
		printf("Not checked: %s.\n", names[RESULT_SKIP]);
	if (confined)
		printf("Only %zu of the %zu CPUs were open to this process; taskset can give it more.\n",
		       checker->nr_cpus, nr_online);
}

void summary_end(struct summary *summary, const struct checker *checker)
{
	if (summary->json) {
		record_set(summary->record, "trusted", json_boolean(summary->trusted));
		record_print_json(stdout, summary->record);
		json_decref(summary->record);
	} else {
		print_verdict(summary, checker);
	}
	for (size_t i = 0; i < NR_RESULTS; i++)
		free(summary->names[i]);
}
