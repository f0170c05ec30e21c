// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * PAPI's high-level calls as Fortran's compilers for Linux name them. A string's length follows the
 * other arguments, and only its low half is there with every compiler.
 */
#include <stdlib.h>
#include <string.h>

#include "papi.h"

void papif_hl_region_begin_(const char *region, int *check, int length);
void papif_hl_region_end_(const char *region, int *check, int length);
void papif_hl_read_(const char *region, int *check, int length);
void papif_hl_stop_(int *check);

static int call(int (*function)(const char *), const char *region, int length)
{
	char *name;
	int result;

	while (length > 0 && region[length - 1] == ' ')
		length--;
	name = strndup(region, (size_t)length);
	result = name ? function(name) : PAPI_ENOMEM;
	free(name);
	return result;
}

void papif_hl_region_begin_(const char *region, int *check, int length)
{
	*check = call(PAPI_hl_region_begin, region, length);
}

void papif_hl_region_end_(const char *region, int *check, int length)
{
	*check = call(PAPI_hl_region_end, region, length);
}

void papif_hl_read_(const char *region, int *check, int length)
{
	*check = call(PAPI_hl_read, region, length);
}

void papif_hl_stop_(int *check)
{
	*check = PAPI_hl_stop();
}
