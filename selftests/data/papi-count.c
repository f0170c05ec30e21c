// SPDX-License-Identifier: GPL-2.0-or-later
/* papi-count PID FILE COMMAND...: writes to FILE the user instructions of PID while COMMAND runs. */
#include <err.h>
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void check(int result, const char *call)
{
	if (result < 0)
		errx(1, "%s: %s", call, PAPI_strerror(result));
}

int main(int argc, char **argv)
{
	int set = PAPI_NULL, status;
	long long count;
	FILE *file;

	if (argc < 4)
		errx(2, "usage: papi-count PID FILE COMMAND...");
	check(PAPI_library_init(PAPI_VER_CURRENT), "PAPI_library_init");
	if (PAPI_get_component_info(0)->disabled)
		errx(1, "%s", PAPI_get_component_info(0)->disabled_reason);
	check(PAPI_create_eventset(&set), "PAPI_create_eventset");
	check(PAPI_assign_eventset_component(set, 0), "PAPI_assign_eventset_component");
	check(PAPI_attach(set, strtoul(argv[1], NULL, 10)), "PAPI_attach");
	check(PAPI_add_named_event(set, "INSTRUCTION_RETIRED"), "PAPI_add_named_event");
	check(PAPI_start(set), "PAPI_start");
	if (!fork()) {
		execvp(argv[3], argv + 3);
		err(127, "%s", argv[3]);
	}
	if (wait(&status) < 0)
		err(1, "wait");
	check(PAPI_stop(set, &count), "PAPI_stop");
	file = fopen(argv[2], "w");
	if (!file || fprintf(file, "%lld\n", count) < 0 || fclose(file))
		err(1, "%s", argv[2]);
	return status ? EXIT_FAILURE : EXIT_SUCCESS;
}
