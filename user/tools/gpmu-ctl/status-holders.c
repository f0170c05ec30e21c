// SPDX-License-Identifier: GPL-2.0-or-later
/* Who holds counters: names for the module's sets, and the processes that have perf events open. */
#include <dirent.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "status.h"
#include "sysfs.h"

const char *holder_user(const struct gpmu_holder *holder)
{
	const struct passwd *user = getpwuid(holder->uid);

	return user ? user->pw_name : NULL;
}

char *holder_event_name(struct gpmu_machine *machine, const struct gpmu_ioc_event *event)
{
	const char *name = gpmu_catalog_name(machine, event->config);

	return name ? xstrdup(name) : xasprintf("r%llx", event->config);
}

const char *trigger_name(enum gpmu_trigger trigger)
{
	static const char *const names[] = { "none", "every", "once", "above" };

	return trigger < ARRAY_SIZE(names) ? names[trigger] : "unknown";
}

static int count_perf_descriptors(pid_t pid)
{
	static const char perf[] = "anon_inode:[perf_event]";
	const ssize_t length = sizeof(perf) - 1;
	char *path = xasprintf("/proc/%d/fd", pid), target[sizeof(perf)];
	DIR *dir = opendir(path);
	const struct dirent *entry;
	int count = 0;

	free(path);
	if (!dir)
		return 0;
	while ((entry = readdir(dir)))
		if (readlinkat(dirfd(dir), entry->d_name, target, sizeof(target)) == length)
			count += !memcmp(target, perf, length);
	closedir(dir);
	return count;
}

void find_perf_users(struct status *status)
{
	DIR *dir = opendir("/proc");
	const struct dirent *entry;

	if (!dir)
		return;
	while ((entry = readdir(dir))) {
		const pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
		const int count = pid > 0 && pid != getpid() ? count_perf_descriptors(pid) : 0;
		char *comm = count ? sysfs_line("/proc/%d/comm", pid) : NULL;

		if (!comm)
			continue;
		status->perf_users = xgrow(status->perf_users, status->nr_perf_users,
					   sizeof(*status->perf_users));
		status->perf_users[status->nr_perf_users++] =
			(struct perf_user){ pid, comm, count };
	}
	closedir(dir);
}
