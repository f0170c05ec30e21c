// SPDX-License-Identifier: GPL-2.0-or-later
/* Counting beside perf_event, which these checks use directly, past the library and its tier. */
#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"
#include "number.h"

#define VISITS 10 /* times that a perf event comes and goes */
#define WRAP_LENGTH (UINT64_C(9) << 29) /* a little over 2^32 */
#define WRAP_SECONDS 3

int perf_open(uint32_t type, uint64_t config, int leader)
{
	const struct perf_event_attr attr = {
		.type = type,
		.size = sizeof(attr),
		.config = config,
		.read_format = PERF_FORMAT_GROUP,
		.disabled = leader < 0,
		.pinned = leader < 0,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	const long fd = syscall(SYS_perf_event_open, &attr, 0, -1, leader, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : (int)fd;
}

int perf_read(int leader, uint64_t *count)
{
	uint64_t group[1 + MAX_PERF_GROUP]; /* the number of counts comes first */

	/* A pinned event that found no counter reads as the end of a file. */
	if (read(leader, group, sizeof(group)) <= 0)
		return -ENOSPC;
	*count = group[1];
	return 0;
}

int perf_count(uint32_t type, uint64_t config, void (*work)(void), uint64_t *count)
{
	const int fd = perf_open(type, config, -1);
	int error;

	if (fd < 0)
		return fd;
	ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	work();
	error = perf_read(fd, count);
	close(fd);
	return error;
}

const char *perf_trouble(int error)
{
	if (error == -EACCES || error == -EPERM)
		return "kernel.perf_event_paranoid keeps this user from perf_event; run as root";
	if (error == -ENOSPC)
		return "others leave perf_event no counter; see `gpmu-ctl status`";
	if (error == -EBUSY)
		return "perf_event is refused the PMU while something else has reserved it";
	return strerror(-error);
}

/* The perf event that counts this thread's instructions beside gpmu, for the workloads below. */
static struct {
	int fd, error;
	uint64_t count;
} neighbour;

static bool open_neighbour(struct checker *checker)
{
	neighbour.fd = perf_open(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, -1);
	return neighbour.fd >= 0 ||
	       report(checker, neighbour.fd == -EBUSY ? RESULT_FAIL : RESULT_SKIP, "%s",
		      perf_trouble(neighbour.fd));
}

static void mixed_work(void)
{
	ioctl(neighbour.fd, PERF_EVENT_IOC_RESET, 0);
	exercise();
	known_loop();
	neighbour.error = perf_read(neighbour.fd, &neighbour.count);
}

/* perf_event comes first, and both count the same run. */
void check_perf(struct checker *checker)
{
	uint64_t ours;

	/* On some processors a page fault counts as an instruction, so take them first. */
	exercise();
	if (!open_neighbour(checker))
		return;
	ioctl(neighbour.fd, PERF_EVENT_IOC_ENABLE, 0);
	if (count_one(checker, "instructions", mixed_work, &ours) && neighbour.error)
		report(checker, RESULT_SKIP, "%s", perf_trouble(neighbour.error));
	if (!checker->detail)
		report(checker, ours && is_near(ours, neighbour.count) ? RESULT_PASS : RESULT_FAIL,
		       "in one run gpmu counts %" PRIu64 " instructions, and perf_event %" PRIu64,
		       ours, neighbour.count);
	close(neighbour.fd);
}

/* At each coming and going, the kernel's driver stops the PMU and may move or reload any counter. */
static void loop_with_visits(void)
{
	for (int i = 0; i < 2 * VISITS; i++) {
		ioctl(neighbour.fd, i % 2 ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
		spin(LOOP_LENGTH / VISITS / 2);
	}
	neighbour.error = perf_read(neighbour.fd, &neighbour.count);
}

static bool has_leases(struct checker *checker)
{
	return checker->module || report(checker, RESULT_SKIP, "only the module leases counters");
}

static bool perf_is_unconstrained(void)
{
	struct gpmu_status *status = gpmu_status_read();
	const bool unconstrained = status && status->flags & GPMU_INFO_PERF_UNCONSTRAINED;

	gpmu_status_free(status);
	return unconstrained;
}

static void judge_visits(struct checker *checker, const uint64_t ours[2])
{
	const uint64_t worst = is_near(ours[0], LOOP_LENGTH) ? ours[1] : ours[0];
	const bool right = is_near(worst, LOOP_LENGTH) && is_near(neighbour.count, LOOP_LENGTH / 2);

	if (neighbour.error)
		report(checker, RESULT_SKIP, "%s", perf_trouble(neighbour.error));
	else if (right && perf_is_unconstrained())
		report(checker, RESULT_WARN, "both count right, but " UNCONSTRAINED_TEXT);
	else
		report(checker, right ? RESULT_PASS : RESULT_FAIL,
		       "while perf came and went %d times, gpmu counted %" PRIu64 " of %" PRIu64
		       " instructions, and perf %" PRIu64 " of %" PRIu64,
		       VISITS, worst, LOOP_LENGTH, neighbour.count, LOOP_LENGTH / 2);
}

/* The module comes first, with one counter that has a threshold and one that runs free. */
void check_lease(struct checker *checker)
{
	struct gpmu_set *set;
	uint64_t ours[2];

	if (!has_leases(checker))
		return;
	set = open_set(checker, "instructions", 2, 1, NEVER, 0);
	if (!set) {
		report_error(checker);
	} else if (open_neighbour(checker)) {
		if (count(checker, set, loop_with_visits, ours))
			judge_visits(checker, ours);
		close(neighbour.fd);
	}
	gpmu_set_free(set);
}

static void long_loop(void)
{
	spin(WRAP_LENGTH);
}

void check_lease_wrap(struct checker *checker)
{
	uint64_t value, start = now_ns();
	double seconds;

	if (!has_leases(checker))
		return;
	known_loop();
	seconds = (double)(now_ns() - start) / NSEC_PER_SEC * WRAP_LENGTH / LOOP_LENGTH;
	if (seconds > WRAP_SECONDS && !checker->asked)
		report(checker, RESULT_SKIP,
		       "it would take %.0f seconds; run `gpmu-ctl check lease-wrap`", seconds);
	else if (count_one(checker, "instructions", long_loop, &value))
		report(checker, is_near(value, WRAP_LENGTH) ? RESULT_PASS : RESULT_FAIL,
		       "%" PRIu64 " of %" PRIu64 " instructions on a 32-bit counter", value,
		       WRAP_LENGTH);
}
