// SPDX-License-Identifier: LGPL-2.1-or-later
/* A machine, and finding its tier through the module or perf_event. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "cpu-list.h"
#include "machine/machine.h"

static const char *const backend_names[] = { "auto", "gpmu", "perf", "perf-first" };
static const char *const tier_names[] = { "off", "architectural", "standard", "enhanced" };

const char *gpmu_backend_name(enum gpmu_backend backend)
{
	return (size_t)backend < ARRAY_SIZE(backend_names) ? backend_names[backend] : "unknown";
}

const char *gpmu_tier_name(enum gpmu_tier tier)
{
	return (size_t)tier < ARRAY_SIZE(tier_names) ? tier_names[tier] : "unknown";
}

const char *gpmu_tier_title(enum gpmu_tier tier)
{
	static const char *const titles[] = { "none", "ARCHITECTURAL", "STANDARD", "ENHANCED" };

	return (size_t)tier < ARRAY_SIZE(titles) ? titles[tier] : "unknown";
}

int gpmu_backend_parse(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(backend_names); i++)
		if (gpmu_same_name(name, backend_names[i]))
			return (int)i;
	return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
			 "there is no back end '%.200s'; choose auto, gpmu or perf", name);
}

int gpmu_tier_parse(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(tier_names); i++)
		if (gpmu_same_name(name, tier_names[i]))
			return (int)i;
	return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
			 "there is no tier '%.200s'; choose architectural, standard or enhanced",
			 name);
}

/* What is known without looking at the PMU. */
static struct gpmu_machine_info blank_info(const struct gpmu_machine *machine)
{
	const struct gpmu_table_platform *platform = machine->platform;
	struct gpmu_machine_info info = {
		.platform = platform ? platform->name : "other",
		.title = platform ? platform->title : "A processor with no event table",
		.arch = machine->arch == GPMU_TABLE_X86 ? "x86" : "arm64",
		.tier_max = GPMU_TIER_ARCHITECTURAL,
		.backend = GPMU_BACKEND_PERF,
		.threads_per_core = machine->threads_per_core,
	};

	for (int tier = GPMU_TIER_STANDARD; platform && tier <= GPMU_TIER_ENHANCED; tier++)
		if (platform->probe[tier])
			info.tier_max = tier;
	return info;
}

static struct gpmu_machine *machine_new(enum gpmu_backend backend)
{
	struct gpmu_machine *machine = gpmu_alloc(1, sizeof(*machine));

	if (!machine)
		return NULL;
	machine->references = 1;
	machine->backend = backend == GPMU_BACKEND_PERF_FIRST ? GPMU_BACKEND_AUTO : backend;
	machine->threads_per_core = gpmu_threads_per_core();
	gpmu_platform_detect(machine);
	return machine;
}

struct gpmu_machine *gpmu_machine_open(enum gpmu_backend backend)
{
	struct gpmu_ioc_info info;

	if ((size_t)backend >= ARRAY_SIZE(backend_names)) {
		gpmu_fail(GPMU_ERROR_INVALID, EINVAL, "there is no back end %d", backend);
		return NULL;
	}
	if (backend == GPMU_BACKEND_GPMU && gpmu_device_info(&info))
		return NULL;
	return machine_new(backend);
}

static int choose_platform(struct gpmu_machine *machine, const char *name)
{
	char known[256] = "";

	for (size_t i = 0; i < gpmu_table_nr_platforms; i++) {
		const struct gpmu_table_platform *platform = &gpmu_table_platforms[i];

		if (gpmu_same_name(name, platform->name)) {
			machine->platform = platform;
			machine->arch = platform->arch;
			return 0;
		}
		gpmu_list_append(known, sizeof(known), platform->name);
	}
	return gpmu_fail(GPMU_ERROR_UNKNOWN, ENOENT,
			 "there is no platform '%.200s'; choose from %s", name, known);
}

static int describe(struct gpmu_machine *machine, const char *platform, enum gpmu_tier tier)
{
	struct gpmu_machine_info *info = &machine->probed;
	bool x86;

	if (platform && choose_platform(machine, platform))
		return gpmu_failure();
	*info = blank_info(machine);
	if ((unsigned int)tier > info->tier_max)
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL, "%s has no %s tier", info->platform,
				 gpmu_tier_name(tier));
	machine->described = true;
	info->tier = info->tier_found = tier;
	info->source = GPMU_TIER_SOURCE_GIVEN;
	info->backend = GPMU_BACKEND_GPMU;
	if (tier == GPMU_TIER_OFF)
		return 0;
	x86 = machine->arch == GPMU_TABLE_X86;
	info->general = x86 ? 0xff : 0x3f;
	info->fixed = x86 ? 0x7 : 1U << GPMU_FIXED_CYCLES;
	info->width = x86 ? 48 : 32;
	info->ref_cycles = x86;
	return 0;
}

struct gpmu_machine *gpmu_machine_describe(const char *platform, enum gpmu_tier tier)
{
	struct gpmu_machine *machine = machine_new(GPMU_BACKEND_GPMU);

	if (machine && describe(machine, platform, tier)) {
		free(machine);
		return NULL;
	}
	return machine;
}

struct gpmu_machine *gpmu_machine_restore(const struct gpmu_machine_info *info, double tsc_hz)
{
	struct gpmu_machine *machine = machine_new(GPMU_BACKEND_GPMU);
	struct gpmu_machine_info names;

	if (!machine)
		return NULL;
	/* A platform that this version does not know counts as "other". */
	if (choose_platform(machine, info->platform)) {
		machine->platform = NULL;
		machine->arch = strcmp(info->arch, "x86") ? GPMU_TABLE_ARM64 : GPMU_TABLE_X86;
	}
	machine->described = machine->restored = true;
	machine->tsc_hz = tsc_hz;
	machine->threads_per_core = info->threads_per_core;
	names = blank_info(machine);
	machine->probed = *info;
	machine->probed.platform = names.platform;
	machine->probed.title = names.title;
	machine->probed.arch = names.arch;
	return machine;
}

double gpmu_machine_get_tsc_hz(struct gpmu_machine *machine)
{
	if (machine && (machine->restored || machine->arch != GPMU_TABLE_X86))
		return machine->tsc_hz;
	return gpmu_measure_tsc_hz();
}

void gpmu_machine_close(struct gpmu_machine *machine)
{
	if (!machine || !gpmu_release(&machine->references))
		return;
	tdestroy(machine->loaded_by_name, free);
	free(machine->loaded);
	free(machine->builtin);
	free(machine);
}

struct gpmu_machine *gpmu_machine_or_shared(struct gpmu_machine *machine)
{
	static struct gpmu_machine *shared;

	if (machine)
		return machine;
	gpmu_lock();
	if (!shared) {
		const char *name = secure_getenv("GPMU_BACKEND");
		int backend = name && *name ? gpmu_backend_parse(name) : GPMU_BACKEND_AUTO;

		if (backend >= 0)
			shared = gpmu_machine_open(backend);
		else
			gpmu_error_prefix("GPMU_BACKEND: ");
	}
	machine = shared;
	gpmu_unlock();
	return machine;
}

static enum gpmu_tier_source tier_source(uint32_t module_flags)
{
	return module_flags & GPMU_INFO_TIER_FORCED ? GPMU_TIER_SOURCE_PARAMETER :
						      GPMU_TIER_SOURCE_MODULE;
}

static int ask_module(const struct gpmu_machine *machine, struct gpmu_facts *facts)
{
	struct gpmu_machine_info *info = &facts->info;
	struct gpmu_ioc_info answer;
	int err = gpmu_device_info(&answer);

	if (err)
		return err;
	facts->module = machine->backend != GPMU_BACKEND_PERF;
	if (answer.tier == GPMU_TIER_OFF) {
		/* INFO does not say why. If CREATE is not refused, the obstacle has just gone. */
		err = gpmu_device_try(machine->platform ? machine->platform->probe[1] : 0);
		if (err || gpmu_device_info(&answer))
			return gpmu_failure();
	}
	info->tier = answer.tier;
	info->tier_found = answer.tier_found;
	info->source = tier_source(answer.flags);
	info->general = answer.general;
	info->fixed = answer.fixed;
	info->width = answer.width;
	info->ref_cycles = answer.flags & GPMU_INFO_REF_CYCLES;
	return 0;
}

static int ask_perf(struct gpmu_machine *machine, struct gpmu_facts *facts)
{
	int err = 0;

	gpmu_lock();
	if (machine->probed.tier == GPMU_TIER_OFF) {
		machine->probed = blank_info(machine);
		err = gpmu_has_core_pmu() ? gpmu_perf_probe(machine, &machine->probed) :
					    gpmu_fail_no_pmu();
	}
	facts->info = machine->probed;
	gpmu_unlock();
	return err;
}

static int ask_either(struct gpmu_machine *machine, struct gpmu_facts *facts)
{
	struct gpmu_saved_error *first = &facts->problem;

	if (machine->backend == GPMU_BACKEND_PERF) {
		if (!ask_perf(machine, facts))
			return 0;
		/* With every counter pinned, the module may still know the tier. */
		gpmu_error_save(first);
		if (first->kind == GPMU_ERROR_BUSY && !ask_module(machine, facts))
			return 0;
		return gpmu_error_restore(first);
	}

	if (!ask_module(machine, facts))
		return 0;
	gpmu_error_save(first);
	if (machine->backend == GPMU_BACKEND_GPMU)
		return gpmu_failure();
	if (!ask_perf(machine, facts))
		return 0;
	if (first->kind != GPMU_ERROR_NO_MODULE)
		return gpmu_error_restore(first);
	if (gpmu_error_kind() != GPMU_ERROR_PERMISSION || !machine->platform)
		return gpmu_failure();
	return gpmu_fail(
		GPMU_ERROR_NO_MODULE, ENODEV,
		"the gpmu module is not loaded, and kernel.perf_event_paranoid shuts you out of perf_event; have root run `modprobe gpmu` and add you to the group gpmu, or lower that sysctl");
}

void gpmu_machine_examine(struct gpmu_machine *machine, struct gpmu_facts *facts)
{
	struct gpmu_saved_error earlier;
	int err;

	gpmu_error_save(&earlier);
	facts->module = false;
	if (machine->described) {
		facts->info = machine->probed;
		facts->module = true;
		err = facts->info.tier == GPMU_TIER_OFF ? gpmu_fail_no_pmu() : 0;
	} else {
		facts->info = blank_info(machine);
		err = ask_either(machine, facts);
		if (err == -ENODEV && gpmu_error_kind() == GPMU_ERROR_NO_PMU &&
		    !gpmu_has_core_pmu())
			facts->info.source = GPMU_TIER_SOURCE_NO_PMU;
	}
	if (!machine->restored && (machine->backend == GPMU_BACKEND_GPMU || facts->module))
		facts->info.backend = GPMU_BACKEND_GPMU;
	if (err)
		gpmu_error_save(&facts->problem);
	else
		facts->problem.kind = GPMU_ERROR_NONE;
	gpmu_error_restore(&earlier);
}

/* Other threads may be reading the information, so what has not changed is not written. */
static void publish(struct gpmu_machine_info *to, const struct gpmu_machine_info *from)
{
	if (!to->platform || to->tier != from->tier || to->tier_found != from->tier_found ||
	    to->source != from->source || to->backend != from->backend ||
	    to->general != from->general || to->fixed != from->fixed)
		*to = *from;
}

/* A user who may not open the device can still learn the tier and the counters by netlink. */
static void ask_netlink(struct gpmu_machine_info *info)
{
	struct gpmu_status *status = gpmu_status_read();

	if (status && status->tier) {
		info->tier = status->tier;
		info->tier_found = status->tier_found;
		info->source = tier_source(status->flags);
		info->general = status->general;
		info->fixed = status->fixed;
		info->width = status->width;
		info->ref_cycles = status->flags & GPMU_INFO_REF_CYCLES;
	}
	gpmu_status_free(status);
}

const struct gpmu_machine_info *gpmu_machine_get_info(struct gpmu_machine *machine)
{
	struct gpmu_facts facts;

	machine = gpmu_machine_or_shared(machine);
	if (!machine)
		return NULL;
	gpmu_machine_examine(machine, &facts);
	if (facts.problem.kind && facts.info.source == GPMU_TIER_SOURCE_UNKNOWN) {
		struct gpmu_saved_error earlier;

		gpmu_error_save(&earlier);
		ask_netlink(&facts.info);
		gpmu_error_restore(&earlier);
	}
	gpmu_lock();
	publish(&machine->info, &facts.info);
	gpmu_unlock();
	return &machine->info;
}

int gpmu_machine_check(struct gpmu_machine *machine)
{
	struct gpmu_facts facts;

	machine = gpmu_machine_or_shared(machine);
	if (!machine)
		return gpmu_failure();
	gpmu_machine_examine(machine, &facts);
	return facts.problem.kind ? gpmu_error_restore(&facts.problem) : 0;
}
