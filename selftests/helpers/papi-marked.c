// SPDX-License-Identifier: GPL-2.0-or-later
/* A program with PAPI's high-level calls, which builds against PAPI and against gpmu. */
#include <err.h>
#include <papi.h>

static void retire(unsigned long instructions)
{
#ifdef __x86_64__
	__asm__ volatile("1: sub $2, %0; jnz 1b" : "+r"(instructions) : : "cc", "memory");
#else
	__asm__ volatile("1: subs %0, %0, #2; b.ne 1b" : "+r"(instructions) : : "cc", "memory");
#endif
}

static void check(int result)
{
	if (result != PAPI_OK)
		errx(1, "error %d: %s", result, PAPI_strerror(result));
}

int main(void)
{
	check(PAPI_hl_region_begin("outer"));
	retire(4000000);
	check(PAPI_hl_read("outer"));
	check(PAPI_hl_region_begin("inner"));
	retire(6000000);
	check(PAPI_hl_region_end("inner"));
	check(PAPI_hl_region_end("outer"));
	check(PAPI_hl_stop());
	return 0;
}
