/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Setting the PMU type in the text of an exported instance. This part touches no file. */
#ifndef GPMU_CTL_EDIT_H
#define GPMU_CTL_EDIT_H

#include <stdbool.h>
#include <stddef.h>

#define FEATURES_KEY "advancedMachineFeatures"
#define PMU_KEY "performanceMonitoringUnit"
#define KIND_KEY "kind"
#define MACHINE_KEY "machineType"
#define TEMPLATE_KEY "properties"

struct edit {
	/* Input: a string, and its length in case it holds a NUL. */
	const char *text;
	size_t length;
	const char *type; /* "STANDARD" */

	/* Output, for edit_free(). Either @result or @error is set. */
	char *result;
	char *error;
	char *machine_type; /* set whenever @result is */
	char *kind; /* the API's name for this sort of resource; NULL if the text has none */
	bool has_properties; /* as a template has */
};

void edit_text(struct edit *edit);
void edit_free(struct edit *edit);

/* For edit_text(). */
void edit_json(struct edit *edit, const char *text, const char *newline);
void edit_yaml(struct edit *edit, const char *text, const char *newline);

#endif
