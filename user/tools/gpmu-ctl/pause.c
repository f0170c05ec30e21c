// SPDX-License-Identifier: GPL-2.0-or-later
#include "child.h"
#include "ctl.h"

static const char help[] =
	"usage: gpmu-ctl pause [-- COMMAND...]\n\n"
	"Lends every counter to perf, until COMMAND ends or this tool is stopped.\n"
	"gpmu's readers see the gap as time not running.\n\n" LAST_HELP;

int run_pause(int argc, char **argv)
{
	static const struct option longs[] = { LAST_OPTIONS };
	struct gpmu_pause *pause;
	struct child child;
	int status;

	next_option(argc, argv, longs, help);
	child_prepare(&child, argv + optind);
	pause = gpmu_pause_begin();
	/* A script need not know whether the module is there: either way, perf gets its turn. */
	if (!pause && (gpmu_error_kind() != GPMU_ERROR_NO_MODULE || !child.pid))
		die_gpmu();
	if (!pause)
		message("the module is not loaded, so it has no counter to lend");
	else if (!child.pid)
		message("the counters are lent to perf until this process is stopped");
	if (child_start(&child))
		while (child_wait(&child, NULL, 0, NO_DEADLINE) != WAKE_END)
			continue;
	status = child_finish(&child, 0);
	gpmu_pause_end(pause);
	return status;
}
