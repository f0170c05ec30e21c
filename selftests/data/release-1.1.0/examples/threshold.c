// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Does some work, and is told of every ten million instructions that it takes.
 *
 *	cc threshold.c $(pkg-config --cflags --libs libgpmu)
 */
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>

#include <gpmu.h>

static void check(bool ok)
{
	if (!ok) {
		fprintf(stderr, "threshold: %s\n", gpmu_error_message());
		exit(EXIT_FAILURE);
	}
}

static void work(void)
{
	for (int i = 0; i < 100000; i++)
		__asm__ volatile("");
}

int main(void)
{
	struct gpmu_events *events = gpmu_events_new(NULL);
	struct pollfd stream = { .events = POLLIN };
	const struct gpmu_alert *alert;
	struct gpmu_set *set;
	uint64_t total = 0;

	check(events && gpmu_events_add(events, "instructions:u", 0) == 0);
	check(!gpmu_events_set_threshold(events, 0, GPMU_TRIGGER_EVERY, 10000000, 0, 0, NULL));
	set = gpmu_set_new(events, 0);
	check(set && gpmu_set_add_thread(set, 0, 0) >= 0 && !gpmu_set_start(set));
	stream.fd = gpmu_alerts_fd(gpmu_set_alerts(set));

	while (total < 3) {
		work();
		if (poll(&stream, 1, 0) <= 0)
			continue;
		while (gpmu_alerts_next(gpmu_set_alerts(set), &alert) > 0) {
			if (alert->type != GPMU_ALERT_CROSSING)
				continue;
			printf("%" PRIu64 " instructions, at 0x%" PRIx64 "\n", alert->count,
			       alert->ip);
			total = alert->total;
		}
	}
	gpmu_set_free(set);
	gpmu_events_free(events);
	return EXIT_SUCCESS;
}
