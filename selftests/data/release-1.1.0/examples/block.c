// SPDX-License-Identifier: GPL-2.0-or-later
/* Counts a block of code. */
#include <err.h>
#include <gpmu.h>

static void work(void)
{
	for (volatile int i = 0; i < 1000000; i++)
		continue;
}

int main(void)
{
	struct gpmu_counter *counter = gpmu_counter_open("instructions:u,cycles:u");
	uint64_t before[2], after[2];
	int flags;

	if (!counter || gpmu_counter_read(counter, before, 2) < 0)
		errx(1, "%s", gpmu_error_message());
	work();
	flags = gpmu_counter_read(counter, after, 2);
	if (flags < 0)
		errx(1, "%s", gpmu_error_message());

	printf("%ju instructions in %ju cycles%s\n", (uintmax_t)(after[0] - before[0]),
	       (uintmax_t)(after[1] - before[1]), flags ? ", not exact" : "");
	gpmu_counter_close(counter);
	return 0;
}
