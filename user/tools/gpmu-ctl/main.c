// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "ctl.h"
#include "output.h"

const char tool_name[] = "gpmu-ctl";

static const char help[] =
	"usage: gpmu-ctl COMMAND [OPTION...]\n\n"
	"  status   the platform, the tier, the counters and who holds them\n"
	"  check    prove with known workloads that the counters can be trusted\n"
	"  pause    lend every counter to perf for a while\n"
	"  enable   print how to turn an instance's PMU on\n"
	"  regs     show the PMU's registers, decoded\n\n" LAST_HELP
	"\nEach command has its own --help; see also gpmu-ctl(1).\n";

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
} commands[] = {
	{ "status", run_status }, { "check", run_check }, { "pause", run_pause },
	{ "enable", run_enable }, { "regs", run_regs },
};

int main(int argc, char **argv)
{
	static const struct option longs[] = { LAST_OPTIONS };

	next_option(argc, argv, longs, help);
	argc -= optind;
	argv += optind;
	if (!argc)
		die_usage("give a command: status, check, pause, enable or regs");
	optind = 0;
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcasecmp(argv[0], commands[i].name)) {
			const int status = commands[i].run(argc, argv);

			return output_flush(stdout) ? status : EXIT_REFUSED;
		}
	}
	die_usage("'%s' is not status, check, pause, enable or regs", argv[0]);
}
