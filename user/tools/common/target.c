// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <search.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "message.h"
#include "number.h"
#include "target.h"
#include "text.h"

/* Nothing tells of the end of a thread that is not ours, so we look. */
#define LOOK_EVERY_NS (100 * NSEC_PER_MSEC)

static int compare_ids(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

static void resolve_ids(struct target *target, const char *option, const char *list)
{
	char *copy = xstrdup(list), *rest = copy;
	const char *item;
	void *seen = NULL;

	/* Blanks and newlines separate too, for -p "$(pidof NAME)" and -p "$(pgrep NAME)". */
	while ((item = strsep(&rest, ", \t\r\n"))) {
		pid_t id, *key;

		if (!*item)
			continue;
		id = (pid_t)count_argument(option, item, 1, INT32_MAX);
		if (tfind(&id, &seen, compare_ids))
			continue;
		key = xcalloc(1, sizeof(*key));
		*key = id;
		allocated(tsearch(key, &seen, compare_ids));
		target->ids = xgrow(target->ids, target->nr_ids, sizeof(*target->ids));
		target->ids[target->nr_ids++] = id;
	}
	tdestroy(seen, free);
	free(copy);
	if (!target->nr_ids)
		die("%s: the list is empty; give ids such as 1234,1240", option);
}

static void resolve_cgroup_list(struct target *target)
{
	const bool paired = strchr(target->cgroup_list, ',');
	char *copy = xstrdup(target->cgroup_list), *rest = copy;
	const char *name;

	while ((name = text_next_item(&rest))) {
		const int index = *name ? cgroups_add(&target->cgroups, name) : -1;

		if (*name && index < 0)
			die_no_cgroup(name);
		if (!paired)
			break;
		target->pairs = xgrow(target->pairs, target->nr_pairs, sizeof(*target->pairs));
		target->pairs[target->nr_pairs++] = index;
	}
	free(copy);
	if (!target->cgroups.nr)
		die("-G: no cgroup is named; give one such as system.slice, or / for the root");
}

static void check_conflicts(const struct target *target)
{
	const char *tasks = target->pid_list ? "-p" : target->tid_list ? "-t" : NULL;
	const char *other = NULL;

	if (target->pid_list && target->tid_list)
		die_usage("-p and -t cannot be used together");
	if (target->cgroup_list && target->cgroup_patterns)
		die_usage("-G and --for-each-cgroup cannot be used together");

	if (target->cgroup_list || target->cgroup_patterns)
		other = "cgroups";
	else if (target->cpu_list || target->all_cpus)
		other = target->cpu_list ? "-C" : "-a";
	if (tasks && other)
		die("%s cannot be used with %s; a task is counted wherever it runs", tasks, other);
}

void target_resolve(struct target *target, char **command)
{
	check_conflicts(target);
	target->command = command && command[0] ? command : NULL;
	if (target->cpu_list) {
		target->cpus = gpmu_cpus_parse(target->cpu_list);
		if (!target->cpus)
			die("-C: %s", gpmu_error_message());
		if (!gpmu_cpus_count(target->cpus))
			die("-C: the list is empty; give CPUs such as 0-3,8");
	}

	if (target->pid_list) {
		target->kind = TARGET_PROCESSES;
		resolve_ids(target, "-p", target->pid_list);
	} else if (target->tid_list) {
		target->kind = TARGET_THREADS;
		resolve_ids(target, "-t", target->tid_list);
	} else if (target->cgroup_list) {
		target->kind = TARGET_CGROUPS;
		resolve_cgroup_list(target);
	} else if (target->cgroup_patterns) {
		target->kind = TARGET_CGROUPS;
		cgroups_match(&target->cgroups, target->cgroup_patterns,
			      !target->cgroups_may_appear);
	} else if (target->all_cpus || target->cpu_list) {
		target->kind = TARGET_CPUS;
	} else {
		target->kind = target->command ? TARGET_COMMAND : TARGET_CPUS;
		target->by_default = !target->command;
	}
	cgroups_mark_nested(&target->cgroups);
}

uint32_t target_task_flags(const struct target *target)
{
	return (target->no_inherit ? 0 : GPMU_ADD_DESCENDANTS) |
	       (target->kind == TARGET_COMMAND ? GPMU_ADD_ON_EXEC : 0);
}

int target_add(const struct target *target, struct gpmu_set *set, const struct child *child)
{
	const uint32_t flags = target_task_flags(target);
	int result = 0;

	switch (target->kind) {
	case TARGET_CPUS:
		result = gpmu_set_add_cpus(set, target->cpus);
		break;
	case TARGET_COMMAND:
		/* It has one thread, which spares the search for others. */
		result = gpmu_set_add_thread(set, child->pid, flags);
		break;
	case TARGET_PROCESSES:
		for (size_t i = 0; i < target->nr_ids && result >= 0; i++)
			result = gpmu_set_add_process(set, target->ids[i], flags);
		break;
	case TARGET_THREADS:
		for (size_t i = 0; i < target->nr_ids && result >= 0; i++)
			result = gpmu_set_add_thread(set, target->ids[i], flags);
		break;
	case TARGET_CGROUPS:
		for (size_t i = 0; i < target->cgroups.nr && result >= 0; i++)
			result = gpmu_set_add_cgroup(set, target->cgroups.items[i].path,
						     target->cpus);
		break;
	}
	return result < 0 ? result : 0;
}

struct gpmu_set *set_new(const struct gpmu_events *events, uint32_t flags)
{
	static bool noted;
	struct gpmu_set *set = gpmu_set_new(events, flags);

	if (!set)
		die_gpmu();
	if (!noted && gpmu_set_note(set)) {
		message("%s", gpmu_set_note(set));
		noted = true;
	}
	return set;
}

struct gpmu_set *target_open(const struct target *target, const struct gpmu_events *events,
			     uint32_t set_flags, const struct child *child)
{
	struct gpmu_set *set = set_new(events, set_flags);

	if (target_add(target, set, child) || gpmu_set_start(set))
		die_gpmu();
	return set;
}

/* A process whose first thread has ended shows as a zombie while the others go on. */
static bool is_alive(pid_t id, bool whole_process)
{
	char path[32], line[128];
	bool zombie = false, alone = true;
	FILE *status;

	snprintf(path, sizeof(path), "/proc/%d/status", id);
	status = fopen(path, "re");
	/* We may have no descriptor left, or /proc may hide other people's tasks. */
	if (!status)
		return !kill(id, 0) || errno == EPERM;
	while (fgets(line, sizeof(line), status)) {
		if (!strncmp(line, "State:\t", 7))
			zombie = line[7] == 'Z' || line[7] == 'X';
		else if (!strncmp(line, "Threads:\t", 9))
			alone = !strcmp(line + 9, "1\n");
	}
	fclose(status);
	return !zombie || (whole_process && !alone);
}

static bool any_alive(const struct target *target)
{
	/* The dead are not looked at again, since their ids may be reused. */
	static size_t nr_dead;

	while (nr_dead < target->nr_ids &&
	       !is_alive(target->ids[nr_dead], target->kind == TARGET_PROCESSES))
		nr_dead++;
	return nr_dead < target->nr_ids;
}

enum wake target_wait(const struct target *target, struct child *child, struct pollfd *fds,
		      size_t nr_fds, uint64_t deadline_ns)
{
	/* Kept between calls, since a busy descriptor brings the caller back often. */
	static uint64_t look_ns;

	if (child->pid || !target->nr_ids)
		return child_wait(child, fds, nr_fds, deadline_ns);

	for (;;) {
		enum wake wake;

		if (now_ns() >= look_ns) {
			if (!any_alive(target))
				return WAKE_END;
			look_ns = now_ns() + LOOK_EVERY_NS;
		}
		if (deadline_ns <= look_ns)
			return child_wait(child, fds, nr_fds, deadline_ns);
		wake = child_wait(child, fds, nr_fds, look_ns);
		if (wake != WAKE_DEADLINE)
			return wake;
	}
}

static void print_option(FILE *file, const char *option, const char *argument)
{
	if (!argument)
		return;
	fprintf(file, " %s ", option);
	text_print_shell(file, argument);
}

char *target_retype(const struct target *target)
{
	char *text;
	size_t size;
	FILE *file = open_memstream(&text, &size);

	if (!file)
		die("out of memory");
	if (target->all_cpus || target->by_default)
		fputs(" -a", file);
	print_option(file, "-C", target->cpu_list);
	print_option(file, "-p", target->pid_list);
	print_option(file, "-t", target->tid_list);
	print_option(file, "-G", target->cgroup_list);
	print_option(file, "--for-each-cgroup", target->cgroup_patterns);
	fputs(target->command ? " --" : " --timeout 10s", file);
	for (char **word = target->command; word && *word; word++) {
		fputc(' ', file);
		text_print_shell(file, *word);
	}
	if (fclose(file))
		die("out of memory");
	/* Each part came after a space. */
	return memmove(text, text + 1, size);
}

void target_free(struct target *target)
{
	free(target->cpu_list);
	free(target->pid_list);
	free(target->tid_list);
	free(target->cgroup_list);
	free(target->cgroup_patterns);
	gpmu_cpus_free(target->cpus);
	free(target->ids);
	cgroups_free(&target->cgroups);
	free(target->pairs);
}
