// SPDX-License-Identifier: LGPL-2.1-or-later
/* From PAPI's names to gpmu's events and metrics. Like PAPI, they count user mode. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <gpmu.h>

#include "events.h"
#include "papi.h"

#define DP_OPS                                              \
	"FP_ARITH_INST_RETIRED.SCALAR_DOUBLE:u + "          \
	"2 * FP_ARITH_INST_RETIRED.128B_PACKED_DOUBLE:u + " \
	"4 * FP_ARITH_INST_RETIRED.256B_PACKED_DOUBLE:u + " \
	"8 * FP_ARITH_INST_RETIRED.512B_PACKED_DOUBLE:u"
#define SP_OPS                                              \
	"FP_ARITH_INST_RETIRED.SCALAR_SINGLE:u + "          \
	"4 * FP_ARITH_INST_RETIRED.128B_PACKED_SINGLE:u + " \
	"8 * FP_ARITH_INST_RETIRED.256B_PACKED_SINGLE:u + " \
	"16 * FP_ARITH_INST_RETIRED.512B_PACKED_SINGLE:u"

/* What a preset is on each architecture: an event, a formula if it has a space, or nothing. */
static const struct preset {
	const char *name, *x86, *arm64;
} presets[] = {
	{ "PAPI_TOT_INS", "instructions", "instructions" },
	{ "PAPI_TOT_CYC", "cycles", "cycles" },
	{ "PAPI_REF_CYC", "ref-cycles", NULL },
	{ "PAPI_RES_STL", NULL, "STALL_BACKEND" },
	{ "PAPI_BR_INS", "branches", "BR_RETIRED" },
	{ "PAPI_BR_MSP", "branch-misses", "BR_MIS_PRED_RETIRED" },
	{ "PAPI_BR_CN", "BR_INST_RETIRED.COND", NULL },
	{ "PAPI_BR_TKN", "BR_INST_RETIRED.COND_TAKEN", NULL },
	{ "PAPI_BR_NTK", "BR_INST_RETIRED.COND_NTAKEN", NULL },
	{ "PAPI_LD_INS", "MEM_INST_RETIRED.ALL_LOADS", "LD_SPEC" },
	{ "PAPI_SR_INS", "MEM_INST_RETIRED.ALL_STORES", "ST_SPEC" },
	{ "PAPI_LST_INS", "MEM_INST_RETIRED.ALL_LOADS:u + MEM_INST_RETIRED.ALL_STORES:u",
	  "LD_SPEC:u + ST_SPEC:u" },
	{ "PAPI_L1_DCA", NULL, "L1D_CACHE" },
	{ "PAPI_L1_DCM", "L1D.REPLACEMENT", "L1D_CACHE_REFILL" },
	{ "PAPI_L1_ICM", "L2_RQSTS.ALL_CODE_RD", "L1I_CACHE_REFILL" },
	{ "PAPI_L1_TCM", "L1D.REPLACEMENT:u + L2_RQSTS.ALL_CODE_RD:u",
	  "L1D_CACHE_REFILL:u + L1I_CACHE_REFILL:u" },
	{ "PAPI_L2_TCA", "L2_RQSTS.REFERENCES", "L2D_CACHE" },
	{ "PAPI_L2_TCM", "L2_RQSTS.MISS", "L2D_CACHE_REFILL" },
	{ "PAPI_L2_DCM", "L2_RQSTS.MISS:u - L2_RQSTS.CODE_RD_MISS:u", "L2D_CACHE_REFILL" },
	{ "PAPI_L2_ICM", "L2_RQSTS.CODE_RD_MISS", NULL },
	{ "PAPI_L3_TCA", "cache-references", NULL },
	{ "PAPI_L3_TCM", "LONGEST_LAT_CACHE.MISS", NULL },
	{ "PAPI_L3_LDM", "MEM_LOAD_RETIRED.L3_MISS", NULL },
	{ "PAPI_TLB_DM", "DTLB_LOAD_MISSES.WALK_COMPLETED:u + DTLB_STORE_MISSES.WALK_COMPLETED:u",
	  "DTLB_WALK" },
	{ "PAPI_TLB_IM", "ITLB_MISSES.WALK_COMPLETED", "ITLB_WALK" },
	{ "PAPI_DP_OPS", DP_OPS, NULL },
	{ "PAPI_SP_OPS", SP_OPS, NULL },
	{ "PAPI_FP_OPS", DP_OPS " + " SP_OPS, "FP_SCALE_OPS_SPEC:u + FP_FIXED_OPS_SPEC:u" },
	{ "PAPI_VEC_INS", NULL, "ASE_INST_SPEC:u + SVE_INST_SPEC:u" },
	/* PAPI's native names for Intel's architectural events. */
	{ "INSTRUCTION_RETIRED", "instructions", NULL },
	{ "UNHALTED_CORE_CYCLES", "cycles", NULL },
	{ "UNHALTED_REFERENCE_CYCLES", "ref-cycles", NULL },
	{ "BRANCH_INSTRUCTIONS_RETIRED", "branches", NULL },
	{ "MISPREDICTED_BRANCH_RETIRED", "branch-misses", NULL },
};

/* The lists for gpmu_region_configure(), and those on which each entry is tried first. */
struct choice {
	FILE *event_text, *metric_text;
	struct gpmu_events *events;
	struct gpmu_metrics *metrics;
	const char *problem; /* with the last entry, or NULL if libgpmu has the reason */
};

int gpmu_papi_error(void)
{
	switch (gpmu_error_kind()) {
	case GPMU_ERROR_INVALID:
		return PAPI_EINVAL;
	case GPMU_ERROR_UNKNOWN:
	case GPMU_ERROR_TIER:
	case GPMU_ERROR_UNSUPPORTED:
		return PAPI_ENOEVNT;
	case GPMU_ERROR_NO_PMU:
	case GPMU_ERROR_NO_MODULE:
		return PAPI_ENOCNTR;
	case GPMU_ERROR_PERMISSION:
		return PAPI_EPERM;
	case GPMU_ERROR_BUSY:
	case GPMU_ERROR_NO_ROOM:
		return PAPI_ECNFLCT;
	default:
		return PAPI_ESYS;
	}
}

static bool add(struct choice *choice, const char *name, const char *meaning)
{
	const bool is_formula = strchr(meaning, ' ');
	FILE *list = is_formula ? choice->metric_text : choice->event_text;
	char text[1024];

	if (is_formula)
		snprintf(text, sizeof(text), "%s=%s", name, meaning);
	else
		snprintf(text, sizeof(text), "%.200s/name='%.200s'/u", meaning, name);
	if ((is_formula ? gpmu_metrics_add(choice->metrics, text, 0) :
			  gpmu_events_add(choice->events, text, 0)) < 0)
		return false;
	fprintf(list, "%s%s", ftell(list) ? "," : "", text);
	return true;
}

/* PAPI writes native events as in "perf::PAGE-FAULTS" and "spr::L2_RQSTS:MISS". */
static bool add_native(struct choice *choice, const char *name)
{
	const char *prefix_end = strstr(name, "::");
	char meaning[256], *colon;

	snprintf(meaning, sizeof(meaning), "%s", prefix_end ? prefix_end + 2 : name);
	colon = strchr(meaning, ':');
	if (colon)
		*colon = '.';
	choice->problem = NULL;
	return add(choice, name, meaning);
}

static bool add_entry(struct choice *choice, const char *name)
{
	const struct gpmu_machine_info *info =
		gpmu_machine_get_info(gpmu_events_machine(choice->events));

	for (size_t i = 0; i < sizeof(presets) / sizeof(*presets); i++) {
		const char *meaning = strcmp(info->arch, "x86") ? presets[i].arm64 : presets[i].x86;

		if (strcasecmp(presets[i].name, name) != 0)
			continue;
		choice->problem = meaning ? NULL : "this processor has no event for it";
		return meaning && add(choice, presets[i].name, meaning);
	}
	choice->problem = "gpmu has no such preset; see gpmu-markers(7)";
	return strncasecmp(name, "PAPI_", 5) && add_native(choice, name);
}

/* Returns the first entry that cannot be counted, or NULL. */
static const char *add_all(struct choice *choice, char *list)
{
	const char *const separators = ", \t\r\n";
	char *rest;

	for (char *name = strtok_r(list, separators, &rest); name;
	     name = strtok_r(NULL, separators, &rest)) {
		char *mode = strrchr(name, '=');

		if (mode && !strcasecmp(mode, "=delta"))
			*mode = '\0';
		if (mode && !strcasecmp(mode, "=instant")) {
			choice->problem = "gpmu's regions count only differences";
			return name;
		}
		if (!add_entry(choice, name))
			return name;
	}
	return NULL;
}

int gpmu_papi_configure(const char *list, char *message, size_t size)
{
	char *copy = strdup(list), *events = NULL, *metrics = NULL;
	size_t events_size, metrics_size;
	struct choice choice = {
		.event_text = open_memstream(&events, &events_size),
		.metric_text = open_memstream(&metrics, &metrics_size),
		.events = gpmu_events_new(NULL),
	};
	const char *refused;
	int result = PAPI_OK;

	choice.metrics = choice.events ? gpmu_metrics_new(choice.events) : NULL;
	if (!copy || !choice.event_text || !choice.metric_text) {
		snprintf(message, size, "out of memory");
		result = PAPI_ENOMEM;
		goto out;
	}
	refused = choice.metrics ? add_all(&choice, copy) : NULL;
	if (refused) {
		snprintf(message, size, "%.200s cannot be counted: %s", refused,
			 choice.problem ?: gpmu_error_message());
		result = choice.problem ? PAPI_ENOEVNT : gpmu_papi_error();
	} else if (!choice.metrics || fflush(choice.event_text) || fflush(choice.metric_text) ||
		   gpmu_region_configure(events, metrics, NULL, NULL)) {
		snprintf(message, size, "%s", gpmu_error_message());
		result = gpmu_papi_error();
	}
out:
	if (choice.event_text)
		fclose(choice.event_text);
	if (choice.metric_text)
		fclose(choice.metric_text);
	gpmu_metrics_free(choice.metrics);
	gpmu_events_free(choice.events);
	free(events);
	free(metrics);
	free(copy);
	return result;
}
