// SPDX-License-Identifier: GPL-2.0-or-later
/* Prints the emulated PMU's reads, writes and interrupts so far, over all vCPUs. */
#include <inttypes.h>
#include <stdio.h>

#include "vm/model/stats.h"

int main(void)
{
	printf("%" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
	       vpmu_tally(ST_RDMSR).all + vpmu_tally(ST_RDPMC).all, vpmu_tally(ST_WRMSR).all,
	       vpmu_tally(ST_PMI).all);
	return 0;
}
