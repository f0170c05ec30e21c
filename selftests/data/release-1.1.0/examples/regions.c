// SPDX-License-Identifier: GPL-2.0-or-later
/* Marks regions, which are reported at exit. */
#include <err.h>
#include <gpmu.h>

static void step(const char *name, int length)
{
	gpmu_region_begin(name);
	for (volatile int i = 0; i < length; i++)
		continue;
	gpmu_region_end(name);
}

int main(void)
{
	if (gpmu_region_begin("solve"))
		errx(1, "%s", gpmu_error_message());
	for (int i = 0; i < 10; i++) {
		step("assemble", 10000);
		step("relax", 100000);
	}
	return gpmu_region_end("solve") ? 1 : 0;
}
