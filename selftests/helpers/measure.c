// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * measure METRIC 'SHELL COMMAND' CGROUP...: the library's own answer. Prints the metric in user mode
 * while the command runs, for each cgroup and then for all of them together.
 */
#include <err.h>
#include <math.h>
#include <stdlib.h>

#include <gpmu.h>

static void check(bool succeeded)
{
	if (!succeeded)
		errx(1, "%s", gpmu_error_message());
}

static void print_rows(const struct gpmu_metrics *metrics, const struct gpmu_snapshot *span,
		       enum gpmu_level level)
{
	struct gpmu_snapshot *sums = gpmu_snapshot_aggregate(span, level);

	check(sums);
	for (size_t row = 0; row < gpmu_snapshot_nr_rows(sums); row++) {
		const double value = gpmu_metrics_value(metrics, 0, sums, row, NULL);

		if (isnan(value))
			puts("none");
		else
			printf("%.15g\n", value);
	}
	gpmu_snapshot_free(sums);
}

int main(int argc, char **argv)
{
	struct gpmu_events *events = gpmu_events_new(NULL);
	struct gpmu_metrics *metrics = events ? gpmu_metrics_new(events) : NULL;
	struct gpmu_snapshot *span;
	struct gpmu_set *set;

	if (argc < 4)
		errx(2, "usage: measure METRIC 'SHELL COMMAND' CGROUP...");
	check(metrics && gpmu_metrics_add(metrics, argv[1], GPMU_EVENTS_ALL_USER) >= 0);
	set = gpmu_set_new(events, 0);
	check(set);
	for (int i = 3; i < argc; i++)
		check(gpmu_set_add_cgroup(set, argv[i], NULL) >= 0);
	check(!gpmu_set_start(set));
	if (system(argv[2]))
		errx(1, "the command failed");
	span = gpmu_set_read(set);
	check(span);
	print_rows(metrics, span, GPMU_BY_MACHINE);
	print_rows(metrics, span, GPMU_BY_ALL);
	return 0;
}
