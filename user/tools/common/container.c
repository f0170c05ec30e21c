// SPDX-License-Identifier: GPL-2.0-or-later
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <unistd.h>

#include "container.h"
#include "message.h"

#define DIGITS "0123456789abcdef"
#define LOG_SUFFIX ".log"

enum {
	ID_LENGTH = 64,
	SHORT_ID_LENGTH = 12,
	MIN_CUT_ID_LENGTH = 8, /* of an id that the kubelet cut, to fit it in a file's name */
};

/* Lends its names to the containers that have no link, such as the pause container. */
struct pod {
	char *path; /* what its containers' paths start with */
	char *namespace, *name; /* NULL until one of them has a link */
	size_t users;
};

struct container {
	char id[ID_LENGTH + 1], short_id[SHORT_ID_LENGTH + 1];
	char *namespace, *pod_name, *name; /* NULL without a link */
	struct pod *pod; /* NULL outside Kubernetes, and until its cgroup is seen */
	uint64_t seen_ns, settled_ns;
	size_t users;
	bool linked;

	LIST_ENTRY(container) list;
};

struct containers {
	const char *directory;
	int fd, watch; /* inotify's */
	int error; /* why the directory could not be listed, or 0 */
	bool complained;
	void *by_id, *pods; /* tsearch() trees */

	LIST_HEAD(, container) list;
};

const char *const container_keys[] = { "namespace", "pod", "container", "id", NULL };

/*
 * The id in a cgroup's own name, or NULL. The systemd driver names it RUNTIME-ID.scope, and the
 * cgroupfs driver RUNTIME-ID or ID, or SLICE:RUNTIME:ID if the kubelet expects systemd.
 */
static const char *id_in(const char *name, size_t length)
{
	static const char scope[] = ".scope", monitor[] = "conmon-";
	const char *id;

	if (length >= strlen(scope) && !memcmp(name + length - strlen(scope), scope, strlen(scope)))
		length -= strlen(scope);
	if (length < ID_LENGTH)
		return NULL;
	length -= ID_LENGTH;
	id = name + length;
	if (strspn(id, DIGITS) != ID_LENGTH || (length && id[-1] != '-' && id[-1] != ':'))
		return NULL;
	/* CRI-O and Podman keep a process that monitors the container beside it. */
	return memmem(name, length, monitor, strlen(monitor)) ? NULL : id;
}

static const char *id_at(const char *path)
{
	for (;; path++) {
		const size_t length = strcspn(path, "/");
		const char *id = id_in(path, length);

		path += length;
		if (id || !*path)
			return *path ? NULL : id;
	}
}

bool container_is_at(const char *path)
{
	return id_at(path);
}

/* An id that was cut equals the whole one. */
static int compare_ids(const void *left, const void *right)
{
	const struct container *a = left, *b = right;

	return strncmp(a->id, b->id, MIN(strlen(a->id), strlen(b->id)));
}

static int compare_pods(const void *a, const void *b)
{
	return strcmp(((const struct pod *)a)->path, ((const struct pod *)b)->path);
}

static struct container *find_or_add(struct containers *all, const char *id, size_t length)
{
	struct container *fresh = xcalloc(1, sizeof(*fresh)), **found;

	memcpy(fresh->id, id, length);
	found = allocated(tsearch(fresh, &all->by_id, compare_ids));
	if (*found == fresh)
		LIST_INSERT_HEAD(&all->list, fresh, list);
	else
		free(fresh);
	return *found;
}

static struct pod *get_pod(struct containers *all, const char *path, const char *id)
{
	const char *end = id[-1] == ':' ? id : strrchr(path, '/') ?: path;
	struct pod *fresh = xcalloc(1, sizeof(*fresh)), **found;

	fresh->path = allocated(strndup(path, (size_t)(end - path)));
	found = allocated(tsearch(fresh, &all->pods, compare_pods));
	if (*found != fresh) {
		free(fresh->path);
		free(fresh);
	}
	(*found)->users++;
	return *found;
}

static void put_pod(struct containers *all, struct pod *pod)
{
	if (!pod || --pod->users)
		return;
	tdelete(pod, &all->pods, compare_pods);
	free(pod->path);
	free(pod->namespace);
	free(pod->name);
	free(pod);
}

static void drop_if_unused(struct containers *all, struct container *container)
{
	if (container->users || container->linked)
		return;
	tdelete(container, &all->by_id, compare_ids);
	LIST_REMOVE(container, list);
	put_pod(all, container->pod);
	free(container->namespace);
	free(container->pod_name);
	free(container->name);
	free(container);
}

static void name_pod(const struct container *container)
{
	struct pod *pod = container->pod;

	if (!pod || pod->name || !container->name)
		return;
	pod->namespace = xstrdup(container->namespace);
	pod->name = xstrdup(container->pod_name);
}

/* A link is called POD_NAMESPACE_CONTAINER-ID.log. None of the names can hold an underscore. */
static void take_link(struct containers *all, const char *file, bool linked)
{
	char copy[NAME_MAX + 1], *rest = copy, *id;
	const size_t length = (size_t)snprintf(copy, sizeof(copy), "%s", file);
	const char *pod = strsep(&rest, "_"), *namespace = strsep(&rest, "_");
	struct container *container;
	size_t digits;

	id = rest ? strrchr(rest, '-') : NULL;
	if (!id || id == rest || !*pod || !*namespace)
		return;
	*id++ = '\0';
	digits = strspn(id, DIGITS);
	if (strcmp(id + digits, LOG_SUFFIX) != 0 || digits > ID_LENGTH ||
	    digits < (length == NAME_MAX ? MIN_CUT_ID_LENGTH : ID_LENGTH))
		return;

	container = find_or_add(all, id, digits);
	container->linked = linked;
	if (!container->name && !container->settled_ns) {
		container->namespace = xstrdup(namespace);
		container->pod_name = xstrdup(pod);
		container->name = xstrdup(rest);
		name_pod(container);
	}
	drop_if_unused(all, container);
}

static void forget_links(struct containers *all)
{
	for (struct container *container = LIST_FIRST(&all->list), *next; container;
	     container = next) {
		next = LIST_NEXT(container, list);
		container->linked = false;
		drop_if_unused(all, container);
	}
}

/* The watch comes first, so that no link falls between. */
static void list_links(struct containers *all)
{
	const struct dirent *entry;
	DIR *directory;

	all->watch = inotify_add_watch(all->fd, all->directory,
				       IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR);
	directory = opendir(all->directory);
	all->error = directory ? 0 : errno;
	if (!directory)
		return;
	forget_links(all);
	while ((entry = readdir(directory)))
		take_link(all, entry->d_name, true);
	closedir(directory);
}

struct containers *containers_new(const char *directory)
{
	struct containers *all = xcalloc(1, sizeof(*all));

	all->directory = directory;
	all->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	list_links(all);
	return all;
}

void containers_free(struct containers *all)
{
	if (!all)
		return;
	forget_links(all);
	if (all->fd >= 0)
		close(all->fd);
	free(all);
}

int containers_fd(const struct containers *all)
{
	return all->fd;
}

void containers_update(struct containers *all)
{
	char events[16384] __attribute__((aligned(__alignof__(struct inotify_event))));
	const struct inotify_event *event;
	ssize_t size;

	while (all->fd >= 0 && (size = read(all->fd, events, sizeof(events))) > 0) {
		for (ssize_t at = 0; at < size; at += (ssize_t)(sizeof(*event) + event->len)) {
			event = (const struct inotify_event *)&events[at];
			if (event->len)
				take_link(all, event->name,
					  event->mask & (IN_CREATE | IN_MOVED_TO));
			else /* The queue overflowed, or the directory has gone. */
				all->watch = -1;
		}
	}
	if (all->watch < 0 || all->error)
		list_links(all);
	if (all->pods && all->error && !all->complained) {
		message("cannot list %s, so pods' containers go by their ids: %s", all->directory,
			strerror(all->error));
		all->complained = true;
	}
}

struct container *container_get(struct containers *all, const char *path)
{
	const char *id = id_at(path);
	struct container *container = id ? find_or_add(all, id, ID_LENGTH) : NULL;

	if (!container || container->users++)
		return container;
	memcpy(container->id, id, ID_LENGTH);
	memcpy(container->short_id, id, SHORT_ID_LENGTH);
	container->seen_ns = now_ns();
	if (!container->pod && strstr(path, "kubepods"))
		container->pod = get_pod(all, path, id);
	name_pod(container);
	return container;
}

void container_put(struct containers *all, struct container *container)
{
	if (!container)
		return;
	container->users--;
	drop_if_unused(all, container);
}

const char *container_field(const struct container *container, enum container_field field)
{
	const struct pod *lender = container->settled_ns ? NULL : container->pod;

	switch (field) {
	case CONTAINER_NAMESPACE:
		return container->namespace ?: lender ? lender->namespace : NULL;
	case CONTAINER_POD:
		return container->pod_name ?: lender ? lender->name : NULL;
	case CONTAINER_NAME:
		return container->name ?: container->short_id;
	default:
		return container->id;
	}
}

char *container_title(const struct container *container)
{
	char *title = NULL;

	for (enum container_field field = 0; field <= CONTAINER_NAME; field++)
		if (container_field(container, field))
			list_append(&title, "/", "%s", container_field(container, field));
	return title;
}

uint64_t container_settle(struct containers *all, struct container *container, uint64_t now)
{
	const struct pod *pod = container->pod;

	if (container->settled_ns)
		return container->settled_ns;
	if (pod && !container->name && !all->error &&
	    now < container->seen_ns + CONTAINER_NAME_WAIT_NS)
		return 0;
	if (pod && pod->name && !container->name) {
		container->namespace = xstrdup(pod->namespace);
		container->pod_name = xstrdup(pod->name);
	}
	container->settled_ns = now_ns();
	return container->settled_ns;
}
