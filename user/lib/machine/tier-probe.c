// SPDX-License-Identifier: LGPL-2.1-or-later
/* What perf_event lets the caller do, and which tier its counters show. */
#include <linux/capability.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "machine/machine.h"

/* The inode number of the initial user namespace, which the kernel fixes. */
#define INITIAL_USER_NS 0xeffffffdU

int gpmu_perf_open(struct perf_event_attr *attr, pid_t pid, int cpu, int leader, uint32_t flags)
{
	long fd;

	attr->size = sizeof(*attr);
	fd = syscall(SYS_perf_event_open, attr, pid, cpu, leader, flags | PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : (int)fd;
}

int gpmu_fail_perf(int code, const char *what)
{
	char level[16];

	switch (code) {
	case EACCES:
	case EPERM:
		if (gpmu_read_text(level, sizeof(level), "/proc/sys/kernel/perf_event_paranoid"))
			return gpmu_fail(GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
					 "cannot count %s: this kernel has no perf_event", what);
		return gpmu_fail(
			GPMU_ERROR_PERMISSION, EACCES,
			"no permission to count %s through perf_event (kernel.perf_event_paranoid is %s); %s, or lower that sysctl",
			what, level, gpmu_remedy_for_privilege());
	case EBUSY:
		return gpmu_fail(GPMU_ERROR_BUSY, EBUSY,
				 "perf_event cannot get the counters, which others have pinned; %s",
				 gpmu_remedy(GPMU_REMEDY_STATUS));
	case EMFILE:
	case ENFILE:
		return gpmu_fail(
			GPMU_ERROR_LIMIT, EMFILE,
			"out of file descriptors: perf_event needs one for each event on each CPU or thread; raise `ulimit -n`");
	case ENOENT:
	case ENODEV:
	case EOPNOTSUPP:
	case EINVAL:
		return gpmu_fail(GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
				 "the kernel cannot count %s on this machine", what);
	default:
		return gpmu_fail(GPMU_ERROR_SYSTEM, code, "cannot count %s: %m", what);
	}
}

int gpmu_perf_try(uint32_t type, uint64_t config, bool kernel)
{
	struct perf_event_attr attr = {
		.type = type,
		.config = config,
		.disabled = 1,
		.exclude_kernel = !kernel,
		.exclude_hv = !kernel,
	};
	int fd = gpmu_perf_open(&attr, 0, -1, -1, 0);

	if (fd < 0)
		return fd;
	close(fd);
	return 0;
}

enum gpmu_access gpmu_perf_access(void)
{
	int err = gpmu_perf_try(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, true);

	/* A lack of descriptors or memory is reported later, when a real event is opened. */
	if (!err || err == -EMFILE || err == -ENFILE || err == -ENOMEM)
		return GPMU_ACCESS_KERNEL;
	return gpmu_perf_try(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, false) ? GPMU_ACCESS_NONE :
									       GPMU_ACCESS_USER;
}

/* Whether the caller has CAP_PERFMON or CAP_SYS_ADMIN in the initial user namespace. */
bool gpmu_privileged(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = {};
	struct stat ns;

	if (syscall(SYS_capget, &header, data))
		return false;
	if (!(data[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective & CAP_TO_MASK(CAP_SYS_ADMIN)) &&
	    !(data[CAP_TO_INDEX(CAP_PERFMON)].effective & CAP_TO_MASK(CAP_PERFMON)))
		return false;
	return stat("/proc/self/ns/user", &ns) || ns.st_ino == INITIAL_USER_NS;
}

/* Retires instructions and branches, and on x86 misses every cache. */
static void exercise(void)
{
	static char lines[64][64];

	for (size_t i = 0; i < 2048; i++) {
		char *line = lines[i * 37 % ARRAY_SIZE(lines)];

#ifdef __x86_64__
		if (i < 2 * ARRAY_SIZE(lines)) {
			__builtin_ia32_clflush(line);
			__builtin_ia32_mfence();
		}
#endif
		__atomic_load_n(line, __ATOMIC_RELAXED);
	}
}

/* 1 if the event counts, 0 if it stays at zero, or a negative errno. */
static int moves(uint32_t type, uint64_t config)
{
	struct perf_event_attr attr = {
		.type = type,
		.config = config,
		.pinned = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	int fd = gpmu_perf_open(&attr, 0, -1, -1, 0);
	uint64_t count;
	ssize_t length;

	if (fd < 0)
		return fd;
	exercise();
	length = read(fd, &count, sizeof(count));
	close(fd);
	/* A pinned event that found no counter reads as the end of the file. */
	return length == sizeof(count) ? count > 0 : -EBUSY;
}

int gpmu_perf_probe(const struct gpmu_machine *machine, struct gpmu_machine_info *info)
{
	const struct gpmu_table_platform *platform = machine->platform;
	enum gpmu_tier tier = GPMU_TIER_ARCHITECTURAL;
	int moved = platform ? moves(PERF_TYPE_RAW, platform->probe[tier]) :
			       moves(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);

	if (moved == -ENOENT || moved == -ENODEV || moved == -EOPNOTSUPP)
		return gpmu_fail_no_pmu();
	if (!moved || (moved > 0 && gpmu_perf_check(machine, 0, false) == GPMU_HEALTH_SLOW))
		return gpmu_fail_refusal(EIO,
					 &(struct gpmu_ioc_refusal){ .reason = GPMU_REASON_SILENT },
					 NULL);
	for (int next = tier + 1; platform && moved > 0 && next <= GPMU_TIER_ENHANCED; next++) {
		if (!platform->probe[next])
			continue;
		moved = moves(PERF_TYPE_RAW, platform->probe[next]);
		if (moved > 0)
			tier = next;
	}
	if (moved < 0)
		return gpmu_fail_perf(-moved, "hardware events");

	info->tier = info->tier_found = tier;
	info->source = platform ? GPMU_TIER_SOURCE_PERF : GPMU_TIER_SOURCE_UNFILTERED;
	info->ref_cycles = platform && platform->arch == GPMU_TABLE_X86 &&
			   moves(PERF_TYPE_RAW, GPMU_X86_REF_CYCLES) > 0;
	gpmu_platform_counters(info);
	if (!info->ref_cycles)
		info->fixed &= ~(1U << GPMU_FIXED_REF_CYCLES);
	return 0;
}
