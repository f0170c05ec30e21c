/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Which cgroups are containers, and what they are called. A cgroup's path has its container's id.
 * For a pod's container, the name of the kubelet's link to its log has that id and the rest.
 */
#ifndef GPMU_TOOLS_CONTAINER_H
#define GPMU_TOOLS_CONTAINER_H

#include <stdbool.h>
#include <stdint.h>

#include "number.h"

#define CONTAINER_LOGS "/var/log/containers"

/* The kubelet links a log once the container has started, and by default waits this long for it. */
#define CONTAINER_NAME_WAIT_NS (120 * NSEC_PER_SEC)

enum container_field {
	CONTAINER_NAMESPACE,
	CONTAINER_POD,
	CONTAINER_NAME,
	CONTAINER_ID,
	NR_CONTAINER_FIELDS,
};

/* What labels and records call the fields. Ends with NULL. */
extern const char *const container_keys[NR_CONTAINER_FIELDS + 1];

/* Whether a cgroup is a container's. One within another container is only a part of that. */
bool container_is_at(const char *path);

/* Keeps up with the links in @directory, which need not exist. */
struct containers *containers_new(const char *directory);
/* Every container must have been put. */
void containers_free(struct containers *all);

/* Readable when containers_update() has work. May be -1. */
int containers_fd(const struct containers *all);
void containers_update(struct containers *all);

/* The container at @path, until it is put; NULL if there is none. Its names outlive its link. */
struct container *container_get(struct containers *all, const char *path);
void container_put(struct containers *all, struct container *container);

/*
 * As far as it is known now. The namespace and the pod may be NULL. For want of a name there are
 * the first 12 digits of the id.
 */
const char *container_field(const struct container *container, enum container_field field);

/* "namespace/pod/name", or just the name; for free(). */
char *container_title(const struct container *container);

/*
 * Fixes the fields for good, unless a name may still come at the time @now. Returns when they were
 * fixed, or 0. NO_DEADLINE fixes them in any case.
 */
uint64_t container_settle(struct containers *all, struct container *container, uint64_t now);

#endif
