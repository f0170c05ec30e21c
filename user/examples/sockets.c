// SPDX-License-Identifier: GPL-2.0-or-later
/* Prints each socket's instructions per cycle over a tenth of a second. */
#include <err.h>
#include <gpmu.h>
#include <unistd.h>

static void check(bool succeeded)
{
	if (!succeeded)
		errx(1, "%s", gpmu_error_message());
}

int main(void)
{
	struct gpmu_snapshot *before, *after, *change, *sockets;
	struct gpmu_events *events = gpmu_events_new(NULL);
	struct gpmu_metrics *metrics = events ? gpmu_metrics_new(events) : NULL;
	struct gpmu_set *set;

	check(metrics && gpmu_metrics_add(metrics, "ipc", 0) >= 0);
	set = gpmu_set_new(events, 0);
	check(set && gpmu_set_add_cpus(set, NULL) >= 0 && !gpmu_set_start(set));

	before = gpmu_set_read(set);
	usleep(100000);
	after = gpmu_set_read(set);
	change = before && after ? gpmu_snapshot_diff(before, after) : NULL;
	sockets = change ? gpmu_snapshot_aggregate(change, GPMU_BY_SOCKET) : NULL;
	check(sockets);

	for (size_t row = 0; row < gpmu_snapshot_nr_rows(sockets); row++) {
		uint32_t flags;
		const double ipc = gpmu_metrics_value(metrics, 0, sockets, row, &flags);

		printf("socket %d: IPC %.2f%s\n", gpmu_snapshot_row(sockets, row)->place.socket,
		       ipc, flags ? ", not exact" : "");
	}

	gpmu_snapshot_free(sockets);
	gpmu_snapshot_free(change);
	gpmu_snapshot_free(after);
	gpmu_snapshot_free(before);
	gpmu_set_free(set);
	gpmu_metrics_free(metrics);
	gpmu_events_free(events);
	return 0;
}
