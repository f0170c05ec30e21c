// SPDX-License-Identifier: LGPL-2.1-or-later
/* Which processor this is. */
#include <dirent.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cpu-list.h"
#include "machine/machine.h"

#ifdef __x86_64__
#include <cpuid.h>

#define HOST_ARCH GPMU_TABLE_X86

static bool read_cpu_id(uint32_t *id)
{
	uint32_t eax, ebx, ecx, edx, family;

	__cpuid(0, eax, ebx, ecx, edx);
	if (ebx != signature_INTEL_ebx || ecx != signature_INTEL_ecx || edx != signature_INTEL_edx)
		return false;
	__cpuid(1, eax, ebx, ecx, edx);
	family = eax >> 8 & 0xf;
	if (family == 0xf)
		family += eax >> 20 & 0xff;
	*id = family << 8 | (eax >> 12 & 0xf0) | (eax >> 4 & 0xf);
	return true;
}

void gpmu_platform_counters(struct gpmu_machine_info *info)
{
	uint32_t eax, ebx, ecx, edx;

	if (!__get_cpuid(0xa, &eax, &ebx, &ecx, &edx) || !(eax & 0xff))
		return;
	info->general = (1ULL << (eax >> 8 & 0x1f)) - 1;
	info->fixed = (1ULL << (edx & 0x1f)) - 1;
	info->width = eax >> 16 & 0xff;
}

#define CALIBRATION_NS 2000000
#define CALIBRATION_TRIES 8

static double tsc_hz;

/* Reads both clocks at one moment: that of the try which was interrupted least. */
static void read_clocks(uint64_t *ticks, struct timespec *time)
{
	uint64_t shortest = UINT64_MAX;

	for (int i = 0; i < CALIBRATION_TRIES; i++) {
		const uint64_t start = __builtin_ia32_rdtsc();
		struct timespec now;
		uint64_t span;

		clock_gettime(CLOCK_MONOTONIC_RAW, &now);
		span = __builtin_ia32_rdtsc() - start;
		if (span < shortest) {
			shortest = span;
			*ticks = start + span / 2;
			*time = now;
		}
	}
}

/* A guest's CPUID need not give the rate, and the kernel does not export it. */
static void calibrate(void)
{
	struct timespec rest = { .tv_nsec = CALIBRATION_NS }, start = { 0 }, end = { 0 };
	uint64_t first = 0, last = 0;

	read_clocks(&first, &start);
	while (nanosleep(&rest, &rest) && errno == EINTR)
		;
	read_clocks(&last, &end);
	tsc_hz = (double)(last - first) / ((double)(end.tv_sec - start.tv_sec) +
					   (double)(end.tv_nsec - start.tv_nsec) / 1e9);
}

double gpmu_measure_tsc_hz(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, calibrate);
	return tsc_hz;
}
#else
#define HOST_ARCH GPMU_TABLE_ARM64

static bool read_cpu_id(uint32_t *id)
{
	uint64_t midr;
	char text[32];

	for (int cpu = 0; cpu < GPMU_MAX_CPUS; cpu++) {
		/* An offline CPU has no such file. */
		if (gpmu_read_text(text, sizeof(text),
				   GPMU_SYSFS_CPU "/cpu%d/regs/identification/midr_el1", cpu))
			continue;
		if (!gpmu_parse_number(text, &midr))
			break;
		*id = (uint32_t)midr;
		return true;
	}
	return false;
}

/* Only the kernel may read PMCR_EL0, which has the number of general counters. */
void gpmu_platform_counters(struct gpmu_machine_info *info)
{
	info->fixed = 1U << GPMU_FIXED_CYCLES;
}

double gpmu_measure_tsc_hz(void)
{
	return 0;
}
#endif

uint64_t gpmu_basic_config(enum gpmu_table_arch arch, enum gpmu_fixed what)
{
	static const uint16_t configs[][GPMU_FIXED_REF_CYCLES + 1] = {
		[GPMU_TABLE_X86] = { 0x00c0, 0x003c, GPMU_X86_REF_CYCLES },
		[GPMU_TABLE_ARM64] = { 0x08, 0x11 },
	};

	return configs[arch][what];
}

int gpmu_fixed_counter(enum gpmu_table_arch arch, uint64_t config)
{
	for (int what = GPMU_FIXED_INSTRUCTIONS; what <= GPMU_FIXED_REF_CYCLES; what++)
		if (config == gpmu_basic_config(arch, what) &&
		    (arch == GPMU_TABLE_X86 || what == GPMU_FIXED_CYCLES))
			return what;
	return -1;
}

void gpmu_platform_detect(struct gpmu_machine *machine)
{
	uint32_t id;

	machine->arch = HOST_ARCH;
	if (!read_cpu_id(&id))
		return;
	for (size_t i = 0; i < gpmu_table_nr_platforms && !machine->platform; i++) {
		const struct gpmu_table_platform *platform = &gpmu_table_platforms[i];

		if (platform->arch == HOST_ARCH && (id & platform->cpu_mask) == platform->cpu_id)
			machine->platform = platform;
	}
}

static int compare_rule(const void *code, const void *rule)
{
	return *(const uint16_t *)code - ((const struct gpmu_table_rule *)rule)->code;
}

const struct gpmu_table_rule *gpmu_platform_rule(const struct gpmu_table_platform *platform,
						 uint64_t config)
{
	uint16_t code = config & GPMU_TABLE_CODE_MASK;

	/* The filter knows top-down slots by their general event. */
	if (platform->arch == GPMU_TABLE_X86 && config == GPMU_X86_SLOTS)
		code = 0x01a4;
	return bsearch(&code, platform->rules, platform->nr_rules, sizeof(*platform->rules),
		       compare_rule);
}

bool gpmu_is_core_pmu(const char *name)
{
	return !strcmp(name, "cpu") || !strcmp(name, "cpu_core") || !strncmp(name, "armv8_", 6) ||
	       !strncmp(name, "armv9_", 6);
}

bool gpmu_has_core_pmu(void)
{
	DIR *dir = opendir(GPMU_SYSFS_PMUS);
	const struct dirent *entry;
	bool found = false;

	/* Without sysfs, only perf_event itself can tell. */
	if (!dir)
		return true;
	while (!found && (entry = readdir(dir)))
		found = gpmu_is_core_pmu(entry->d_name);
	closedir(dir);
	return found;
}

int gpmu_fail_no_pmu(void)
{
	return gpmu_fail(GPMU_ERROR_NO_PMU, ENODEV,
			 "the PMU is off on this machine, so only software events count; %s",
			 gpmu_remedy(GPMU_REMEDY_TIER_STANDARD));
}
