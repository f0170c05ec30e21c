// SPDX-License-Identifier: GPL-2.0-or-later
/* A program with each of LIKWID's markers. */
#include <likwid-marker.h>
#include <stdio.h>

static void work(void)
{
	for (volatile int i = 0; i < 100000; i++)
		continue;
}

int main(void)
{
	double events[4] = { 0 }, seconds = 0;
	int nr_events = 4, calls = 0;

	LIKWID_MARKER_INIT;
#pragma omp parallel num_threads(3)
	{
		LIKWID_MARKER_THREADINIT;
		LIKWID_MARKER_REGISTER("team");
		for (int i = 0; i < 5; i++) {
			if (i == 1)
				LIKWID_MARKER_RESET("team");
			LIKWID_MARKER_START("team");
			work();
			LIKWID_MARKER_STOP("team");
		}
	}
	LIKWID_MARKER_SWITCH;
	LIKWID_MARKER_START("first");
	LIKWID_MARKER_START("second");
	LIKWID_MARKER_STOP("first");
	LIKWID_MARKER_STOP("second");
	LIKWID_MARKER_GET("team", &nr_events, events, &seconds, &calls);
	printf("%d events, %d calls, %s\n", nr_events, calls,
	       events[0] > 0 && seconds > 0 ? "counted" : "not counted");
	LIKWID_MARKER_WRITE_FILE("markers.txt");
	LIKWID_MARKER_CLOSE;
	return 0;
}
