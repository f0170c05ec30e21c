// SPDX-License-Identifier: LGPL-2.1-or-later
/* The alerts that the library raises itself, on their way to the set's stream, and their account. */
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "set/perf.h"

/* About what the socket of a module's set holds. */
#define CAPACITY 2048

struct gpmu_alert_queue {
	int epoll_fd; /* readable with @waiting_fd, or with the set's own descriptor */
	int waiting_fd; /* readable while there are alerts */
	int timer_fd;
	uint64_t seq;
	size_t first, count;
	struct gpmu_alert alerts[CAPACITY];
	size_t nr_events;
	struct gpmu_ioc_delivery deliveries[];
};

struct gpmu_alert_queue *gpmu_alert_queue_new(struct gpmu_set *set)
{
	struct gpmu_alert_queue *queue =
		gpmu_alloc(1, sizeof(*queue) + set->events->count * sizeof(*queue->deliveries));
	struct epoll_event readable = { .events = EPOLLIN };

	if (!queue)
		return NULL;
	queue->nr_events = set->events->count;
	queue->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	queue->waiting_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	queue->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	if (queue->epoll_fd >= 0 && queue->waiting_fd >= 0 && queue->timer_fd >= 0 &&
	    !gpmu_set_watch(set, queue->timer_fd) &&
	    !epoll_ctl(queue->epoll_fd, EPOLL_CTL_ADD, queue->waiting_fd, &readable) &&
	    !epoll_ctl(queue->epoll_fd, EPOLL_CTL_ADD, set->epoll_fd, &readable))
		return queue;
	gpmu_fail_perf(errno, "a threshold");
	gpmu_alert_queue_free(queue);
	return NULL;
}

void gpmu_alert_queue_free(struct gpmu_alert_queue *queue)
{
	if (!queue)
		return;
	if (queue->epoll_fd >= 0)
		close(queue->epoll_fd);
	if (queue->waiting_fd >= 0)
		close(queue->waiting_fd);
	if (queue->timer_fd >= 0)
		close(queue->timer_fd);
	free(queue);
}

int gpmu_alert_queue_fd(const struct gpmu_alert_queue *queue)
{
	return queue->epoll_fd;
}

/* An alert that finds no room still takes a number, which is how the reader learns of it. */
void gpmu_alert_queue_push(struct gpmu_alert_queue *queue, struct gpmu_alert *alert)
{
	struct gpmu_ioc_delivery *delivery = &queue->deliveries[alert->index];

	alert->seq = ++queue->seq;
	if (queue->count == CAPACITY) {
		delivery->lost += alert->crossings;
		return;
	}
	delivery->delivered += alert->crossings;
	queue->alerts[(queue->first + queue->count) % CAPACITY] = *alert;
	if (!queue->count++)
		eventfd_write(queue->waiting_fd, 1);
}

bool gpmu_alert_queue_pop(struct gpmu_alert_queue *queue, struct gpmu_alert *alert)
{
	eventfd_t unused;

	if (!queue->count)
		return false;
	*alert = queue->alerts[queue->first];
	queue->first = --queue->count ? (queue->first + 1) % CAPACITY : 0;
	if (!queue->count)
		eventfd_read(queue->waiting_fd, &unused);
	return true;
}

uint64_t gpmu_alert_queue_account(const struct gpmu_alert_queue *queue,
				  struct gpmu_ioc_delivery *deliveries)
{
	if (deliveries)
		memcpy(deliveries, queue->deliveries, queue->nr_events * sizeof(*deliveries));
	return queue->seq;
}

void gpmu_alert_queue_wake_at(struct gpmu_alert_queue *queue, uint64_t time_ns)
{
	const struct itimerspec when = { .it_value = { .tv_sec = (time_t)(time_ns / 1000000000),
						       .tv_nsec = (long)(time_ns % 1000000000) } };

	timerfd_settime(queue->timer_fd, TFD_TIMER_ABSTIME, &when, NULL);
}
