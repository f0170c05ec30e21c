/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From the address in an alert to the object that was there at the time. */
#ifndef GPMU_SYMBOLS_PLACER_H
#define GPMU_SYMBOLS_PLACER_H

#include <gpmu.h>

#include "maps.h"

/* What is kept of an alert. */
struct hit {
	uint64_t ip, time_ns, crossings;
	uint32_t index;
	pid_t pid, tid;
	char comm[COMM_SIZE];
};

/* @object is NULL if the hit cannot be placed for certain. Hold it to keep it. */
typedef void placed_function(void *context, const struct hit *hit, struct object *object,
			     uint64_t place);

/* Each hit that is added goes to @placed once: during one of the calls below, in any order. */
struct placer *placer_new(placed_function *placed, void *context);
void placer_add(struct placer *placer, const struct hit *hit);

/* Looks at the processes that have hits waiting, as far as that is cheap. Call it often. */
void placer_update(struct placer *placer);

/* Places the hits that still wait. */
void placer_free(struct placer *placer);

struct hit hit_of_alert(const struct gpmu_alert *alert);

/* For a caller that cannot wait: "function+0x1c" for free(), or NULL if that is not certain now. */
char *placer_name(const struct gpmu_alert *alert);

#endif
