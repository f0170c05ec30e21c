// SPDX-License-Identifier: GPL-2.0-or-later
/* Why the module is not loaded, from what any process may read, and the kernel's log if it can. */
#include <errno.h>
#include <fcntl.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <syslog.h>
#include <unistd.h>

#include "status.h"
#include "sysfs.h"

#define LOG_PREFIX "gpmu: "
#define LOG_RECORD_SIZE 8192
#define OLDEST_KERNEL "5.10"
#define DKMS_CONF "/usr/src/gpmu-" GPMU_VERSION "/dkms.conf"
#define DKMS_OVERRIDES "/etc/dkms/gpmu.conf"
#define DKMS_KERNELS "BUILD_EXCLUSIVE_KERNEL="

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

/* The first line of a file that holds @word and is no comment, for free(); or NULL. */
static char *find_line(const char *path, const char *word)
{
	FILE *file = fopen(path, "re");
	char *line = NULL;
	bool found = false;
	size_t size;

	while (file && !found && getline(&line, &size, file) > 0)
		found = *line != '#' && strstr(line, word);
	if (file)
		fclose(file);
	if (found)
		return line;
	free(line);
	return NULL;
}

static bool is_installed(const char *release)
{
	char *path = xasprintf("/lib/modules/%s/modules.dep", release);
	char *line = find_line(path, "/gpmu.ko");
	const bool found = line;

	free(line);
	free(path);
	return found;
}

/* Whether DKMS has the module's source, and a pattern of kernels that leaves this one out. */
static bool dkms_skips(const char *release)
{
	char *line = find_line(DKMS_OVERRIDES, DKMS_KERNELS) ?: find_line(DKMS_CONF, DKMS_KERNELS);
	char *pattern = line ? strstr(line, DKMS_KERNELS) + strlen(DKMS_KERNELS) : NULL;
	bool skips = false;
	regex_t kernels;

	if (!line)
		return false;
	pattern += strspn(pattern, "\"'");
	pattern[strcspn(pattern, "\"' \t\r\n")] = '\0';
	if (!regcomp(&kernels, pattern, REG_EXTENDED | REG_NOSUB)) {
		skips = regexec(&kernels, release, 0, NULL, 0) == REG_NOMATCH;
		regfree(&kernels);
	}
	free(line);
	return skips;
}

static void explain_not_installed(struct status *status, const struct utsname *system)
{
	if (strverscmp(system->release, OLDEST_KERNEL) < 0 || strstr(system->version, "PREEMPT_RT"))
		add(status, "kernel",
		    xasprintf("it needs Linux " OLDEST_KERNEL
			      " or later without PREEMPT_RT, so it is not built for kernel %s",
			      system->release));
	else if (dkms_skips(system->release))
		add(status, "skipped",
		    xasprintf(
			    "DKMS skips kernel %s, on which this gpmu was not tested; upgrade gpmu, or put `" DKMS_KERNELS
			    ".` in " DKMS_OVERRIDES " and run `dkms autoinstall`",
			    system->release));
	else
		add(status, "not-installed",
		    xasprintf(
			    "it is not installed for kernel %s; install that kernel's headers and run `dkms autoinstall`, or `insmod` a gpmu.ko built for it",
			    system->release));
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
		explain_not_installed(status, &system);
	else if (!status->nr_causes)
		add(status, "not-loaded", xstrdup("it is installed; run `modprobe gpmu` as root"));
}
