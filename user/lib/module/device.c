// SPDX-License-Identifier: LGPL-2.1-or-later
/* /dev/gpmu apart from its sets: information, pause, registers, and refusals put into words. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "machine/machine.h"
#include "module/netlink.h"

struct gpmu_pause {
	int fd;
	unsigned int generation;
};

int gpmu_fail_module(int code, const char *purpose)
{
	if (code == EACCES || code == EPERM)
		return gpmu_fail(GPMU_ERROR_PERMISSION, EACCES, "no permission to open %s; %s",
				 GPMU_DEVICE,
				 geteuid() ? "run as root, or join the group gpmu" :
					     "let the container or the service use that device");
	if (code != ENOENT && code != ENODEV && code != ENXIO)
		return gpmu_fail(code == EMFILE ? GPMU_ERROR_LIMIT : GPMU_ERROR_SYSTEM, code,
				 "cannot use %s: %m", GPMU_DEVICE);
	if (!access("/sys/module/gpmu/initstate", F_OK))
		return gpmu_fail(
			GPMU_ERROR_NO_MODULE, ENODEV,
			"the gpmu module is loaded, but %s is missing; in a container, pass that device in",
			GPMU_DEVICE);
	return gpmu_fail(
		GPMU_ERROR_NO_MODULE, ENODEV,
		"%s needs the gpmu module, which is not loaded; run `modprobe gpmu` as root",
		purpose);
}

int gpmu_device_open(const char *purpose)
{
	int fd = open(GPMU_DEVICE, O_RDWR | O_CLOEXEC);
	int code = errno;

	if (fd >= 0)
		return fd;
	/* Loading the module would not help. */
	if (code == ENOENT && !gpmu_has_core_pmu())
		return gpmu_fail_no_pmu();
	return gpmu_fail_module(code, purpose);
}

/* Returns what the ioctl does, or a negative errno with no error set. */
static int call_and_close(int fd, unsigned long request, void *argument)
{
	int ret = ioctl(fd, request, argument);

	if (ret < 0)
		ret = -errno;
	close(fd);
	return ret;
}

int gpmu_device_info(struct gpmu_ioc_info *info)
{
	int ret = gpmu_device_open(GPMU_MODULE_BACKEND);

	if (ret < 0)
		return ret;
	*info = (struct gpmu_ioc_info){ .size = sizeof(*info) };
	ret = call_and_close(ret, GPMU_IOC_INFO, info);
	return ret < 0 ? gpmu_fail_module(-ret, GPMU_MODULE_BACKEND) : 0;
}

/* Asks for a set of one event, to learn why the module cannot count. */
int gpmu_device_try(uint64_t config)
{
	struct gpmu_ioc_event event = { .config = config, .flags = GPMU_EVENT_USER };
	struct gpmu_ioc_create create = {
		.size = sizeof(create),
		.events = (uintptr_t)&event,
		.nr_events = 1,
	};
	int ret = gpmu_device_open(GPMU_MODULE_BACKEND);

	if (ret < 0)
		return ret;
	ret = call_and_close(ret, GPMU_IOC_CREATE, &create);
	return ret < 0 ? gpmu_fail_refusal(-ret, &create.refusal, "instructions") : 0;
}

static int fail_quota(const struct gpmu_ioc_refusal *refusal, const char *what, const char *knob)
{
	return gpmu_fail(
		GPMU_ERROR_LIMIT, EDQUOT,
		"a user may have at most %llu %s; count less, or raise the module's %s parameter",
		refusal->limit, what, knob);
}

/* @subject is the event or the target that was refused. */
int gpmu_fail_refusal(int code, const struct gpmu_ioc_refusal *refusal, const char *subject)
{
	char holder[32] = "another process";

	if (refusal->holder > 0)
		snprintf(holder, sizeof(holder), "process %d", refusal->holder);

	switch (refusal->reason) {
	case GPMU_REASON_EVENT:
		return gpmu_fail(GPMU_ERROR_INVALID, code,
				 "the module does not take the modifiers or the threshold of %s",
				 subject);
	case GPMU_REASON_ENCODING:
		return gpmu_fail(GPMU_ERROR_INVALID, code,
				 "%s sets bits that are not part of an event's encoding", subject);
	case GPMU_REASON_UNLISTED:
		return gpmu_fail(GPMU_ERROR_UNSUPPORTED, code,
				 "no PMU type counts %s on this platform; %s", subject,
				 gpmu_remedy(GPMU_REMEDY_LIST));
	case GPMU_REASON_TIER:
		return gpmu_fail_tier(subject, NULL, refusal->tier_needed, refusal->tier);
	case GPMU_REASON_TOO_BIG:
		return gpmu_fail(
			GPMU_ERROR_NO_ROOM, code,
			"%s can never get a counter beside the rest of its group and the pinned events; split the group, make it weak with :W, or pin fewer",
			subject);
	case GPMU_REASON_NO_ROOM:
		return gpmu_fail(
			GPMU_ERROR_BUSY, code,
			"no counter is left for %s: pinned events or thresholds of %s are in the way; %s",
			subject, holder, gpmu_remedy(GPMU_REMEDY_STATUS));
	case GPMU_REASON_PERF:
		return gpmu_fail(
			GPMU_ERROR_BUSY, EBUSY,
			"perf holds the counters with pinned events; wait for their user to finish");
	case GPMU_REASON_PAUSED:
		if (gpmu_perf_access() == GPMU_ACCESS_NONE)
			return gpmu_fail(GPMU_ERROR_BUSY, code,
					 "the module is paused by %s; wait for it", holder);
		return gpmu_fail(GPMU_ERROR_BUSY, code,
				 "the module is paused by %s; wait for it, or %s", holder,
				 gpmu_remedy(GPMU_REMEDY_USE_PERF));
	case GPMU_REASON_SILENT:
		return gpmu_fail(
			GPMU_ERROR_NO_PMU, ENODEV,
			"the PMU is there but its counters do not move, or miss most events; the host may have none to spare, so try again later");
	case GPMU_REASON_PRIVILEGE:
		return gpmu_fail(
			GPMU_ERROR_PERMISSION, code,
			"no permission to count %s: kernel mode, CPUs and cgroups need CAP_PERFMON; %s, or count your own command in user mode",
			subject, gpmu_remedy_for_privilege());
	case GPMU_REASON_PTRACE:
		return gpmu_fail(
			GPMU_ERROR_PERMISSION, code,
			"no permission to count %s, which you could not ptrace; run as its owner, or %s",
			subject, gpmu_remedy_for_privilege());
	case GPMU_REASON_MAX_EVENTS:
		return gpmu_fail(GPMU_ERROR_LIMIT, code,
				 "a set holds at most %llu hardware events; split the run",
				 refusal->limit);
	case GPMU_REASON_MAX_TASK_EVENTS:
		return gpmu_fail(GPMU_ERROR_LIMIT, code,
				 "at most %llu events may follow one thread, and %s would have more",
				 refusal->limit, subject);
	case GPMU_REASON_MAX_SETS:
		return fail_quota(refusal, "counter sets", "max_sets");
	case GPMU_REASON_MAX_TASKS:
		return fail_quota(refusal, "followed threads", "max_tasks");
	case GPMU_REASON_MAX_MEMORY:
		return fail_quota(refusal, "MiB of counters", "max_memory_mib");
	default:
		return gpmu_fail(GPMU_ERROR_SYSTEM, code, "cannot count %s: %m", subject);
	}
}

static int fail_privileged(int code, const char *action)
{
	if (code == EACCES || code == EPERM)
		return gpmu_fail(GPMU_ERROR_PERMISSION, EACCES,
				 "no permission to %s, which needs CAP_PERFMON; %s", action,
				 gpmu_remedy_for_privilege());
	return gpmu_fail(GPMU_ERROR_SYSTEM, code, "cannot %s: %m", action);
}

struct gpmu_pause *gpmu_pause_begin(void)
{
	struct gpmu_pause *pause = malloc(sizeof(*pause));

	if (!pause) {
		gpmu_fail_memory();
		return NULL;
	}
	pause->generation = gpmu_generation;
	pause->fd = gpmu_device_open("a pause");
	if (pause->fd >= 0) {
		if (!ioctl(pause->fd, GPMU_IOC_PAUSE, 0))
			return pause;
		fail_privileged(errno, "pause the module");
		close(pause->fd);
	}
	free(pause);
	return NULL;
}

void gpmu_pause_end(struct gpmu_pause *pause)
{
	if (!pause)
		return;
	/* Closing is not enough while a child has the file too. */
	if (pause->generation == gpmu_generation)
		ioctl(pause->fd, GPMU_IOC_RESUME, 0);
	close(pause->fd);
	free(pause);
}

int gpmu_regs_read(int cpu, struct gpmu_ioc_reg *regs, size_t max)
{
	struct gpmu_ioc_regs request = {
		.size = sizeof(request),
		.cpu = cpu,
		.regs = (uintptr_t)regs,
		.max_regs = max < UINT32_MAX ? max : UINT32_MAX,
	};
	int ret = gpmu_device_open("reading registers");

	if (ret < 0)
		return ret;
	ret = call_and_close(ret, GPMU_IOC_REGS, &request);
	if (ret == -ENXIO)
		return gpmu_fail(GPMU_ERROR_TARGET, ENXIO, "CPU %d is not online", cpu);
	return ret < 0 ? fail_privileged(-ret, "read the PMU's registers") : ret;
}
