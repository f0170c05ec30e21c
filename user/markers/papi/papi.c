// SPDX-License-Identifier: LGPL-2.1-or-later
/* PAPI's high-level calls, on gpmu's regions. */
#include <ctype.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <gpmu.h>

#include "events.h"
#include "papi.h"

/* These are fixed by the first call. */
static pthread_once_t once = PTHREAD_ONCE_INIT;
static bool disabled;
static int setup_result;
static char setup_message[1280];

static const char *from_environment(const char *name)
{
	const char *value = secure_getenv(name);

	return value && value[strspn(value, " \t\r\n")] ? value : NULL;
}

/* The program, or another copy of this file in it, may have begun regions already. */
static bool has_regions(void)
{
	struct gpmu_regions *regions = gpmu_regions_read();
	const bool any = regions && gpmu_regions_count(regions);

	gpmu_regions_free(regions);
	return any;
}

/* Many programs never look at these calls' results, so a refusal is printed too. */
static void set_up(void)
{
	const char *list = from_environment("PAPI_EVENTS") ?: "PAPI_TOT_INS,PAPI_TOT_CYC";

	disabled = !strcasecmp(list, "NONE");
	if (disabled || from_environment("GPMU_EVENTS") || has_regions())
		return;
	setup_result = gpmu_papi_configure(list, setup_message, sizeof(setup_message));
	for (char *at = setup_message; *at; at++)
		if (iscntrl((unsigned char)*at))
			*at = '?';
	if (setup_result)
		fprintf(stderr, "libgpmu: %s\n", setup_message);
}

static int call(int (*function)(const char *), const char *region)
{
	pthread_once(&once, set_up);
	if (disabled || setup_result)
		return setup_result;
	return function(region) ? gpmu_papi_error() : PAPI_OK;
}

int PAPI_hl_region_begin(const char *region)
{
	return call(gpmu_region_begin, region);
}

int PAPI_hl_region_end(const char *region)
{
	return call(gpmu_region_end_any, region);
}

int PAPI_hl_read(const char *region)
{
	return call(gpmu_region_lap, region);
}

char *PAPI_strerror(int code)
{
	if (code == PAPI_OK)
		return "no error";
	return setup_result ? setup_message : (char *)gpmu_error_message();
}

int PAPI_hl_stop(void)
{
	return PAPI_OK;
}

int PAPI_library_init(int version)
{
	return version;
}

int PAPI_thread_init(unsigned long (*thread_id)(void))
{
	return PAPI_OK;
}

void PAPI_shutdown(void)
{
}
