// SPDX-License-Identifier: GPL-2.0-or-later
/* Who holds counters: the module's sets, and the processes that have perf events open. */
#include <dirent.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ctl.h"

static const char *const kinds[] = { "none", "cpus", "thread", "process", "cgroup" };
static const char *const triggers[] = { "none", "every", "once", "above" };

#define NAME_IN(names, index) ((index) < ARRAY_SIZE(names) ? (names)[index] : "unknown")

static json_t *describe_event(struct gpmu_machine *machine, const struct gpmu_ioc_event *event)
{
	const char *known = gpmu_catalog_name(machine, event->config);
	char *raw = xasprintf("r%llx", event->config);
	json_t *object = json_pack("{s:s,s:s,s:b,s:b,s:b}", "event", known ? known : raw, "raw",
				   raw, "user", !!(event->flags & GPMU_EVENT_USER), "kernel",
				   !!(event->flags & GPMU_EVENT_KERNEL), "pinned",
				   !!(event->flags & GPMU_EVENT_PINNED));

	if (event->trigger) {
		json_object_set_new(object, "trigger",
				    json_string(NAME_IN(triggers, event->trigger)));
		json_object_set_new(object, "threshold",
				    json_integer((json_int_t)event->threshold));
		json_object_set_new(object, "name", json_text(event->name));
	}
	free(raw);
	return object;
}

static json_t *describe_holder(struct gpmu_machine *machine, const struct gpmu_holder *holder)
{
	const struct passwd *user = getpwuid(holder->uid);
	json_t *events = json_array();

	for (size_t i = 0; i < holder->nr_events; i++)
		json_array_append_new(events, describe_event(machine, &holder->events[i]));
	return json_pack("{s:I,s:i,s:I,s:o,s:o,s:b,s:s,s:i,s:i,s:o,s:o}", "set",
			 (json_int_t)holder->id, "pid", holder->pid, "uid", (json_int_t)holder->uid,
			 "user", json_text(user ? user->pw_name : NULL), "comm",
			 json_text(holder->comm), "running", holder->running, "kind",
			 NAME_IN(kinds, holder->kind), "targets", (int)holder->nr_targets, "tasks",
			 (int)holder->nr_tasks, "cpus", json_text(holder->cpus), "events", events);
}

json_t *module_holders(struct gpmu_machine *machine)
{
	struct gpmu_holders *holders = gpmu_holders_read();
	json_t *list = json_array();

	if (!holders)
		die_gpmu();
	for (size_t i = 0; i < gpmu_holders_count(holders); i++)
		json_array_append_new(list, describe_holder(machine, gpmu_holders_get(holders, i)));
	gpmu_holders_free(holders);
	return list;
}

static void print_event(json_t *event)
{
	const char *name, *trigger = NULL;
	json_int_t threshold = 0;
	int user, kernel;

	json_unpack(event, "{s:s,s:b,s:b,s?:s,s?:I}", "event", &name, "user", &user, "kernel",
		    &kernel, "trigger", &trigger, "threshold", &threshold);
	printf("%s%s", name, user == kernel ? "" : user ? ":u" : ":k");
	if (trigger)
		printf(" %s %lld", trigger, threshold);
}

void print_module_holder(const json_t *holder)
{
	json_t *events, *event, *user, *cpus;
	int pid, running, targets, tasks;
	const char *comm, *kind;
	json_int_t uid;
	size_t i;

	if (json_unpack((json_t *)holder, "{s:i,s:I,s:o,s:s,s:b,s:s,s:i,s:i,s:o,s:o}", "pid", &pid,
			"uid", &uid, "user", &user, "comm", &comm, "running", &running, "kind",
			&kind, "targets", &targets, "tasks", &tasks, "cpus", &cpus, "events",
			&events))
		die("out of memory");
	text_print(stdout, comm, 0);
	printf(" (pid %d, ", pid);
	if (json_is_string(user))
		text_print(stdout, json_string_value(user), 0);
	else
		printf("uid %lld", uid);
	printf("), %s, ", running ? "counting" : "stopped");
	if (!strcmp(kind, "cgroup"))
		printf("%d cgroup%s on ", targets, targets == 1 ? "" : "s");
	if (json_is_string(cpus))
		printf("CPUs %s", json_string_value(cpus));
	else
		printf("%d thread%s", tasks, tasks == 1 ? "" : "s");
	json_array_foreach(events, i, event) {
		fputs(i ? ", " : ": ", stdout);
		print_event(event);
	}
	putchar('\n');
}

static int count_perf_descriptors(long pid)
{
	static const char perf[] = "anon_inode:[perf_event]";
	const ssize_t length = sizeof(perf) - 1;
	char *path = xasprintf("/proc/%ld/fd", pid), target[sizeof(perf)];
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

/* The kernel does not say which of these events are hardware ones. */
json_t *perf_holders(void)
{
	DIR *dir = opendir("/proc");
	json_t *list = json_array();
	const struct dirent *entry;

	if (!dir)
		return list;
	while ((entry = readdir(dir))) {
		const long pid = strtol(entry->d_name, NULL, 10);
		const int count = pid > 0 && pid != getpid() ? count_perf_descriptors(pid) : 0;
		char *path, *comm;

		if (!count)
			continue;
		path = xasprintf("/proc/%ld/comm", pid);
		comm = read_line(path);
		if (comm)
			json_array_append_new(list,
					      json_pack("{s:i,s:o,s:i}", "pid", (int)pid, "comm",
							json_text(comm), "events", count));
		free(comm);
		free(path);
	}
	closedir(dir);
	return list;
}
