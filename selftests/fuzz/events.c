// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Event lists: any text is taken whole or refused with a message that a terminal can show.
 *
 * seed: cycles:u,{L2_RQSTS.MISS,r3f24:k}:DW,task-clock
 * seed: cpu/event=0x24,umask=63,cmask=1,inv,edge,name='a,b'/uk, cpu/instructions,period=1/
 * seed: {inst_retired,armv8_pmuv3/event=0x11/},software/config=2,config1=0x1/,m?r/tsc/
 * seed: spr::UOPS_ISSUED:ANY:c=1:e:i:u=1:k=0,{l1-d-read-miss,r5300c0/inv/}:SG,sched:*,mem:0x8/4:w
 */
#include <assert.h>
#include <gpmu.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct gpmu_machine *machine =
		gpmu_machine_describe(size & 1 ? "emeraldrapids" : "axion", GPMU_TIER_STANDARD);
	struct gpmu_events *events = gpmu_events_new(machine);
	char *text = strndup((const char *)data, size);

	if (gpmu_events_add(events, text, size >> 1 & 0xf) < 0) {
		assert(!gpmu_events_count(events) && *gpmu_error_message());
		assert(!strpbrk(gpmu_error_message(), "\033\r\n"));
	} else {
		assert(!(gpmu_events_get(events, 0)->flags & GPMU_EVENT_MEMBER));
	}
	for (size_t i = 0; i < gpmu_events_count(events); i++) {
		const struct gpmu_event *event = gpmu_events_get(events, i);

		assert(*event->name && (event->flags & (GPMU_EVENT_USER | GPMU_EVENT_KERNEL)));
		if (event->source == GPMU_SOURCE_CORE && !event->refusal)
			assert(event->tier && event->tier <= GPMU_TIER_STANDARD);
	}
	free(text);
	gpmu_events_free(events);
	gpmu_machine_close(machine);
	return 0;
}
