// SPDX-License-Identifier: GPL-2.0-or-later
/* Why the module is not loaded, from what any process may read, and the kernel's log if it can. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <syslog.h>
#include <unistd.h>

#include "status.h"
#include "sysfs.h"

#define LOG_PREFIX "gpmu: "
#define LOG_RECORD_SIZE 8192

/* Takes over @message. */
static void add(struct status *status, const char *name, char *message)
{
	status->causes = xgrow(status->causes, status->nr_causes, sizeof(*status->causes));
	status->causes[status->nr_causes++] = (struct cause){ name, message };
}

/* What makes the kernel insist on signatures, or NULL. */
static const char *signature_rule(void)
{
	char *enforce = sysfs_line("/sys/module/module/parameters/sig_enforce");
	char *lockdown = sysfs_line("/sys/kernel/security/lockdown");
	const char *rule = NULL;

	if (lockdown && strchr(lockdown, '[') && !strstr(lockdown, "[none]"))
		rule = "lockdown, as under Secure Boot";
	else if (enforce && *enforce == 'Y')
		rule = "module.sig_enforce";
	free(enforce);
	free(lockdown);
	return rule;
}

/* The module's last message, for free(), if it was an error. */
static char *logged_error(void)
{
	const int fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char record[LOG_RECORD_SIZE], *error = NULL;
	ssize_t length;

	if (fd < 0)
		return NULL;
	while ((length = read(fd, record, sizeof(record) - 1)) > 0 ||
	       (length < 0 && errno == EPIPE)) {
		const char *text;

		record[length > 0 ? length : 0] = '\0';
		record[strcspn(record, "\n")] = '\0';
		text = strchr(record, ';');
		if (!text || strncmp(text + 1, LOG_PREFIX, strlen(LOG_PREFIX)) != 0)
			continue;
		free(error);
		error = strtol(record, NULL, 10) <= LOG_ERR ? xstrdup(text + 1) : NULL;
	}
	close(fd);
	return error;
}

static bool is_installed(const char *release)
{
	char *path = xasprintf("/lib/modules/%s/modules.dep", release), *line = NULL;
	FILE *file = fopen(path, "re");
	bool found = false;
	size_t size;

	while (file && !found && getline(&line, &size, file) > 0)
		found = strstr(line, "/gpmu.ko");
	if (file)
		fclose(file);
	free(line);
	free(path);
	return found;
}

void find_causes(struct status *status)
{
	const struct gpmu_machine_info *info = &status->info;
	const char *rule = signature_rule();
	struct utsname system;
	char *error;

	if (info->source == GPMU_TIER_SOURCE_NO_PMU) {
		add(status, "no-pmu",
		    xstrdup("it does not load without a PMU; see `gpmu-ctl enable --tier standard`"));
		return;
	}
	if (!strcmp(info->platform, "other")) {
		add(status, "processor",
		    xstrdup("it drives only Intel's PMU and Arm's PMUv3; the tools use perf_event here"));
		return;
	}
	if (sysfs_number(0, "/proc/sys/kernel/modules_disabled") > 0)
		add(status, "modules-disabled",
		    xstrdup("this kernel loads no more modules (kernel.modules_disabled)"));
	if (rule)
		add(status, "signature",
		    xasprintf(
			    "this kernel enforces module signatures (%s), and refuses gpmu.ko unless a key that it trusts has signed it; see SIGNING in gpmu-ctl(1)",
			    rule));
	error = logged_error();
	if (error)
		add(status, "failed", xasprintf("the kernel's log says \"%s\"", error));
	free(error);

	uname(&system);
	if (!is_installed(system.release))
		add(status, "not-installed",
		    xasprintf(
			    "it is not installed for kernel %s; install that kernel's headers and run `dkms autoinstall`, or `insmod` a gpmu.ko built for it",
			    system.release));
	else if (!status->nr_causes)
		add(status, "not-loaded", xstrdup("it is installed; run `modprobe gpmu` as root"));
}
