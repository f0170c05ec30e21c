/* SPDX-License-Identifier: GPL-2.0-or-later */
/* gpmu-ctl enable: what the user asked for, and the forms in which it is printed. */
#ifndef GPMU_CTL_ENABLE_H
#define GPMU_CTL_ENABLE_H

#include "ctl.h"

/* gcloud boots an x86 image unless told otherwise, whatever the machine type. This is its Arm twin. */
#define ARM_IMAGE_PROJECT "debian-cloud"
#define ARM_IMAGE_FAMILY "debian-12-arm64"

enum way {
	WAY_EXISTING,
	WAY_NEW,
	WAY_BULK,
	WAY_TEMPLATE,
	NR_WAYS,
};

/* What the user left out is a placeholder in capitals. */
struct plan {
	enum gpmu_tier tier;
	const char *name; /* NULL if left out, as its placeholder depends on the way */
	const char *project; /* NULL if left out: gcloud has a default */
	const char *image; /* likewise */
	const char *cluster; /* likewise */
	bool arm; /* the machine type is known to have Arm processors */
	const char *machine_type, *zone, *name_pattern;
	const char *region; /* NULL for a global template */
	uint64_t count; /* 0 if left out */
};

const char *plan_name(const struct plan *plan, enum way way);
void print_gcloud(const struct plan *plan, enum way way);
void print_rest(const struct plan *plan, enum way way);
/* Takes a plan whose placeholders have not been filled in. */
void print_gke(const struct plan *plan);

/* Sets the tier in an exported instance, or dies and leaves the file as it was. */
void edit_file(const char *path, enum gpmu_tier tier);

#endif
