// SPDX-License-Identifier: GPL-2.0-or-later
/* The gpmu side: system calls against system calls, so libgpmu serves only for the page. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <gpmu.h>
#include <linux/genetlink.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bench.h"

#define SOCKET_BYTES (4 * 1024 * 1024)

struct set {
	int fd, socket;
	uint32_t nr_rows;
	size_t size; /* of the rows */
	uint64_t rows[];
};

static int open_socket(void)
{
	const struct sockaddr_nl any = { .nl_family = AF_NETLINK };
	const int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC);
	const int bytes = SOCKET_BYTES;

	if (fd < 0 || bind(fd, (const struct sockaddr *)&any, sizeof(any)) ||
	    setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &bytes, sizeof(bytes)))
		err(1, "netlink socket");
	return fd;
}

static void create(struct set *set, const struct spec *spec)
{
	const int group_size = spec->group_size ? spec->group_size : spec->nr_events;
	struct gpmu_ioc_event events[MAX_EVENTS] = { 0 };
	struct gpmu_ioc_create args = {
		.size = sizeof(args),
		.events = (uintptr_t)events,
		.nr_events = spec->nr_events,
	};

	for (int i = 0; i < spec->nr_events; i++) {
		events[i].config = event_codes[i];
		events[i].flags = GPMU_EVENT_USER | (spec->kernel ? GPMU_EVENT_KERNEL : 0) |
				  (i % group_size ? GPMU_EVENT_MEMBER : 0);
	}
	if (spec->period) {
		events[0].trigger = GPMU_TRIGGER_EVERY;
		events[0].threshold = spec->period;
		set->socket = open_socket();
		args.flags = GPMU_CREATE_ALERT_FD;
		args.alert_fd = set->socket;
	}
	if (ioctl(set->fd, GPMU_IOC_CREATE, &args))
		err(1, "GPMU_IOC_CREATE, reason %u", args.refusal.reason);
}

static void add(const struct set *set, const struct spec *spec, int target)
{
	struct gpmu_ioc_add args = { .size = sizeof(args), .target = target };
	uint64_t cpus = 1ULL << HOME_CPU;

	if (spec->tids) {
		args.kind = GPMU_KIND_THREAD;
		args.object = spec->tids[target];
		args.flags = spec->inherit ? GPMU_ADD_NEW_THREADS | GPMU_ADD_NEW_PROCESSES : 0;
	} else {
		args.kind = spec->cgroups ? GPMU_KIND_CGROUP : GPMU_KIND_CPUS;
		if (spec->cgroups)
			args.object = spec->cgroups[target];
		else
			cpus = (1ULL << spec->nr_targets) - 1;
		args.cpus = (uintptr_t)&cpus;
		args.nr_cpu_words = 1;
	}
	if (ioctl(set->fd, GPMU_IOC_ADD, &args))
		err(1, "GPMU_IOC_ADD, reason %u", args.refusal.reason);
}

static void *set_open(const struct spec *spec)
{
	struct set *set = calloc(1, sizeof(*set) + spec->nr_targets * GPMU_ROW_SIZE(MAX_EVENTS));

	if (!set)
		err(1, "calloc");
	set->fd = open(GPMU_DEVICE, O_RDWR | O_CLOEXEC);
	if (set->fd < 0)
		err(1, GPMU_DEVICE);
	create(set, spec);
	for (int i = 0; i < (spec->tids || spec->cgroups ? spec->nr_targets : 1); i++)
		add(set, spec, i);
	set->nr_rows = spec->nr_targets;
	set->size = spec->nr_targets * GPMU_ROW_SIZE(spec->nr_events);
	return set;
}

static void set_start(void *arg)
{
	const struct set *set = arg;

	if (ioctl(set->fd, GPMU_IOC_START, 0))
		err(1, "GPMU_IOC_START");
}

static void set_stop(void *arg)
{
	const struct set *set = arg;

	if (ioctl(set->fd, GPMU_IOC_STOP, 0))
		err(1, "GPMU_IOC_STOP");
}

static void set_read(void *arg)
{
	struct set *set = arg;

	if (read(set->fd, set->rows, set->size) != (ssize_t)set->size)
		err(1, "read of a set");
}

static void set_read_checked(void *arg)
{
	struct set *set = arg;
	struct gpmu_ioc_read args = {
		.size = sizeof(args),
		.flags = GPMU_READ_VERIFY,
		.rows = (uintptr_t)set->rows,
		.max_rows = set->nr_rows,
	};

	if (ioctl(set->fd, GPMU_IOC_READ, &args) < 0)
		err(1, "GPMU_IOC_READ");
}

static void set_close(void *arg)
{
	struct set *set = arg;

	close(set->fd);
	free(set);
}

static void *open_mapped(void)
{
	struct gpmu_machine *machine = gpmu_machine_open(GPMU_BACKEND_GPMU);
	struct gpmu_events *events = machine ? gpmu_events_new(machine) : NULL;
	struct gpmu_counter *counter = NULL;
	char text[128];

	snprintf(text, sizeof(text), "{r%lx,r%lx,r%lx,r%lx}:u", event_codes[0], event_codes[1],
		 event_codes[2], event_codes[3]);
	if (events && gpmu_events_add(events, text, 0) >= 0)
		counter = gpmu_counter_new(events);
	if (!counter)
		errx(1, "%s", gpmu_error_message());
	return counter;
}

static void read_mapped(void *counter)
{
	static uint64_t counts[4];

	if (gpmu_counter_read(counter, counts, ARRAY_SIZE(counts)))
		errx(1, "a read through the page was not exact");
}

static uint64_t alert_time(const struct nlmsghdr *header)
{
	const char *at = (const char *)NLMSG_DATA(header) + GENL_HDRLEN;
	uint64_t time;

	while (at < (const char *)header + header->nlmsg_len) {
		const struct nlattr *attr = (const struct nlattr *)at;

		if (attr->nla_type == GPMU_A_ALERT_TIME_NS) {
			memcpy(&time, attr + 1, sizeof(time));
			return time;
		}
		at += NLA_ALIGN(attr->nla_len);
	}
	errx(1, "an alert has no time");
}

static void receive(void *arg, struct received *got)
{
	static struct nlmsghdr buffer[4096];
	const struct set *set = arg;
	ssize_t left = recv(set->socket, buffer, sizeof(buffer), 0);

	if (left < 0 && errno != ENOBUFS)
		err(1, "recv of an alert");
	for (const struct nlmsghdr *at = buffer; NLMSG_OK(at, left); at = NLMSG_NEXT(at, left)) {
		got->messages++;
		got->last_ns = alert_time(at);
	}
}

static uint64_t lost(void *arg, const struct received *got)
{
	const struct set *set = arg;
	struct gpmu_ioc_delivery delivery;
	struct gpmu_ioc_flush flush = { .size = sizeof(flush), .deliveries = (uintptr_t)&delivery };

	if (ioctl(set->fd, GPMU_IOC_FLUSH, &flush))
		err(1, "GPMU_IOC_FLUSH");
	return delivery.lost;
}

const struct side gpmu_side = {
	.name = "gpmu",
	.stat_command = (const char *const[]){ "gpmu-read", "--backend", "gpmu", "-e",
					       "instructions", "--", "true", NULL },
	.open = set_open,
	.start = set_start,
	.stop = set_stop,
	.read = set_read,
	.read_as_tool = set_read_checked,
	.close = set_close,
	.open_mapped = open_mapped,
	.read_mapped = read_mapped,
	.receive = receive,
	.lost = lost,
};
