// SPDX-License-Identifier: GPL-2.0-or-later
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "message.h"
#include "options.h"
#include "target.h"
#include "text.h"

/* Nothing tells of the end of a thread that is not ours, so we look. */
#define LOOK_EVERY_NS (100 * NSEC_PER_MSEC)
#define SPARE_DESCRIPTORS 96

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
		/* `ps -L` and `pgrep -w` give the id of each of a process's threads. */
		if (target->kind == TARGET_PROCESSES)
			id = gpmu_process_of(id);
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
			die_gpmu();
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
	if (target->containers && (target->cgroup_list || target->cgroup_patterns))
		die_usage("%s and --containers cannot be used together",
			  target->cgroup_list ? "-G" : "--for-each-cgroup");

	if (target->containers)
		other = "--containers";
	else if (target->cgroup_list || target->cgroup_patterns)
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
		target->open_ended = cgroup_text_has_patterns(target->cgroup_patterns);
	} else if (target->containers) {
		target->kind = TARGET_CGROUPS;
		cgroups_match_containers(&target->cgroups);
		target->open_ended = true;
	} else if (target->all_cpus || target->cpu_list) {
		target->kind = TARGET_CPUS;
	} else {
		target->kind = target->command ? TARGET_COMMAND : TARGET_CPUS;
		target->by_default = !target->command;
	}
}

struct rlimit spare_descriptors(void)
{
	struct rlimit files, fewer;

	getrlimit(RLIMIT_NOFILE, &files);
	fewer = files;
	fewer.rlim_cur -= MIN(SPARE_DESCRIPTORS, files.rlim_cur / 4);
	setrlimit(RLIMIT_NOFILE, &fewer);
	return files;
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

static struct gpmu_set **sets;
static size_t nr_sets;

void set_forget(const struct gpmu_set *set)
{
	for (size_t i = nr_sets; i--;)
		if (sets[i] == set)
			sets[i] = sets[--nr_sets];
}

void set_remember(struct gpmu_set *set)
{
	if (!set)
		return;
	set_forget(set);
	sets = xgrow(sets, nr_sets, sizeof(struct gpmu_set *));
	sets[nr_sets++] = set;
}

void set_free(struct gpmu_set *set)
{
	set_forget(set);
	gpmu_set_free(set);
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
	set_remember(set);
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

static bool any_alive(const struct target *target)
{
	/* The dead are not looked at again, since their ids may be reused. */
	static size_t nr_dead;
	const enum gpmu_ioc_kind kind = target->kind == TARGET_PROCESSES ? GPMU_KIND_PROCESS :
									   GPMU_KIND_THREAD;

	while (nr_dead < target->nr_ids && gpmu_task_has_ended(kind, target->ids[nr_dead]))
		nr_dead++;
	return nr_dead < target->nr_ids;
}

/* child_wait() on @fds and on the sets. WAKE_FD may come with none of @fds ready. */
static enum wake wait_and_follow(struct child *child, struct pollfd *fds, size_t nr_fds,
				 uint64_t deadline_ns)
{
	struct pollfd *all = xcalloc(nr_fds + nr_sets, sizeof(*all));
	enum wake wake;

	for (size_t i = 0; i < nr_fds; i++)
		all[i] = (struct pollfd){ .fd = fds[i].fd, .events = fds[i].events };
	for (size_t i = 0; i < nr_sets; i++)
		all[nr_fds + i] =
			(struct pollfd){ .fd = gpmu_set_get_fd(sets[i]), .events = POLLIN };
	wake = child_wait(child, all, nr_fds + nr_sets, deadline_ns);
	for (size_t i = 0; i < nr_fds; i++)
		fds[i].revents = all[i].revents;
	/* What this fails to follow, the next read flags. */
	for (size_t i = 0; i < nr_sets; i++)
		if (all[nr_fds + i].revents)
			gpmu_set_follow(sets[i]);
	free(all);
	return wake;
}

enum wake target_wait(const struct target *target, struct child *child, struct pollfd *fds,
		      size_t nr_fds, uint64_t deadline_ns)
{
	/* Kept between calls, since a busy descriptor brings the caller back often. */
	static uint64_t look_ns;
	const bool looks = target->nr_ids && !child->pid;

	for (;;) {
		enum wake wake;

		if (looks && now_ns() >= look_ns) {
			if (!any_alive(target))
				return WAKE_END;
			look_ns = now_ns() + LOOK_EVERY_NS;
		}
		wake = wait_and_follow(child, fds, nr_fds,
				       looks ? MIN(look_ns, deadline_ns) : deadline_ns);
		if (wake == WAKE_END || wake == WAKE_GRACE)
			return wake;
		if (now_ns() >= deadline_ns)
			return WAKE_DEADLINE;
		for (size_t i = 0; i < nr_fds; i++)
			if (fds[i].revents)
				return WAKE_FD;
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
	if (target->containers)
		fputs(" --containers", file);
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

char *target_title(const struct target *target)
{
	char *words = NULL, *title;

	for (size_t i = 0; i < target->nr_ids; i++)
		list_append(&words, ",", "%d", target->ids[i]);
	for (size_t i = 0; target->kind == TARGET_COMMAND && target->command[i]; i++)
		list_append(&words, " ", "%s", target->command[i]);
	if (!words && target->cpus)
		words = xasprintf("CPU(s) %s", target->cpu_list);
	title = xasprintf("%s'%s'",
			  target->kind == TARGET_THREADS   ? "thread id " :
			  target->kind == TARGET_PROCESSES ? "process id " :
							     "",
			  words ?: "system wide");
	free(words);
	return title;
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
