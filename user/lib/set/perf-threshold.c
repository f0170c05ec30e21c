// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Thresholds through perf_event.
 *
 * The kernel stops a sampling event that interrupts too often, so the event that counts does not
 * sample. A second one, the sampler, writes a record at each step of its count. The steps of each
 * CPU or thread add up in a tracker, which raises the alerts. Where the counting event covers only
 * that CPU or thread, each read corrects the tracker, so that no crossing is missing in the end.
 */
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "set/perf.h"

/* Where crossings cannot fall on the steps, a threshold has this many steps. */
#define STEPS 16
/* Events that come at nearly every cycle interrupt no more often than this, and their alerts merge. */
#define MIN_BUSY_STEP 100000

/* One threshold on one CPU or thread. */
struct tracker {
	pid_t tid; /* first, as the key for tsearch(); -1 for a CPU */
	pid_t pid;

	LIST_ENTRY(tracker) link; /* while it is raised */
	struct gpmu_sampler *sampler;
	uint64_t sampled; /* the sum of its steps */
	uint64_t count; /* what it is known to have reached */
	uint64_t crossings;
	uint64_t window, window_count; /* for GPMU_TRIGGER_ABOVE: the present window's number */
	bool raised;
	bool ended; /* its thread has, and the id may be another's by now */
	char comm[16];
};

/* One threshold on one site, and on the tasks that inherit from that. */
struct gpmu_sampler {
	struct gpmu_sampler *next; /* on the site */
	const struct gpmu_target *target;
	struct gpmu_site *site;
	size_t channel;
	const struct gpmu_event *event;
	struct gpmu_writer *writers;
	uint64_t step;
	struct tracker own; /* the site's CPU or thread */
	void *heirs; /* for tsearch(): the trackers of the tasks that inherited the event */
	uint64_t nr_heirs; /* ever */
	uint64_t sampled; /* by all of them, or written off */
	bool was_raised; /* since the last read; its steps may then have been left out on purpose */
	bool throttled; /* the kernel has held its steps back, and it has not been raised since */
	bool muted; /* no sample can change anything before the window ends */
};

struct gpmu_thresholds {
	struct gpmu_rings rings;
	struct gpmu_alert_queue *queue;

	LIST_HEAD(, tracker) raised;
	uint64_t origin_ns; /* where the first window starts */
	uint64_t from_ns, until_ns; /* when the set last ran */
	uint64_t deadline_ns; /* the earliest end of a raised tracker's window, or 0 */
	bool has_cgroups; /* samples tell the cgroup v2 */
};

static bool is_inherited(const struct gpmu_sampler *sampler)
{
	return sampler->target->flags & GPMU_ADD_DESCENDANTS;
}

static struct gpmu_port *port_of(const struct gpmu_sampler *sampler)
{
	return &sampler->site->ports[sampler->channel];
}

/* Without a @sample, a crossing was found by a read. */
static void send_alert(struct gpmu_set *set, struct tracker *tracker, uint64_t crossings,
		       const struct gpmu_record *sample)
{
	const struct gpmu_sampler *sampler = tracker->sampler;
	const bool above = sampler->event->trigger == GPMU_TRIGGER_ABOVE;
	struct gpmu_alert alert = {
		.type = crossings ? GPMU_ALERT_CROSSING : GPMU_ALERT_CLEAR,
		.time_ns = sample ? sample->time_ns : gpmu_now_ns(),
		.target = sampler->target->info.number,
		.index = set->perf->channels[sampler->channel].event,
		.event = gpmu_event_to_ioc(sampler->event),
		.count = above ? tracker->window_count : tracker->count,
		.crossings = crossings,
		.total = crossings ? tracker->crossings + crossings : 0,
		.cpu = sample ? sample->cpu : sampler->site->cpu,
	};

	tracker->crossings += crossings;
	port_of(sampler)->crossings += crossings;
	if (sample || tracker->tid >= 0) {
		alert.flags = GPMU_ALERT_HAS_TASK;
		alert.pid = MAX(sample ? sample->pid : tracker->pid, 0);
		alert.tid = MAX(sample ? sample->tid : tracker->tid, 0);
		if (!*tracker->comm || tracker->tid < 0)
			gpmu_read_text(tracker->comm, sizeof(tracker->comm), "/proc/%d/comm",
				       alert.tid);
		memcpy(alert.comm, tracker->comm, sizeof(tracker->comm));
	}
	if (sample) {
		alert.flags |= GPMU_ALERT_HAS_IP | (sample->cgroup ? GPMU_ALERT_HAS_CGROUP : 0);
		alert.ip = sample->ip;
		alert.cgroup = sample->cgroup;
	}
	gpmu_alert_queue_push(set->perf->thresholds->queue, &alert);
}

static void clear(struct gpmu_set *set, struct tracker *tracker)
{
	if (!tracker->raised)
		return;
	tracker->raised = false;
	LIST_REMOVE(tracker, link);
	send_alert(set, tracker, 0, NULL);
}

/* Saves interrupts. A sampler that tasks inherit serves others too, and so is never muted. */
static void mute(const struct gpmu_set *set, struct gpmu_sampler *sampler, bool muted)
{
	if (is_inherited(sampler) || sampler->muted == muted)
		return;
	sampler->muted = muted;
	if (set->running)
		gpmu_writers_enable(sampler->writers, !muted);
}

static void wake_at_end_of_window(struct gpmu_thresholds *thresholds, const struct tracker *tracker)
{
	const uint64_t end_ns =
		thresholds->origin_ns + (tracker->window + 1) * tracker->sampler->event->window_ns;

	if (!thresholds->deadline_ns || end_ns < thresholds->deadline_ns)
		thresholds->deadline_ns = end_ns;
}

/* Moves a tracker to the window that has @time_ns, and judges the ones that have ended. */
static void enter_window(struct gpmu_set *set, struct tracker *tracker, uint64_t time_ns)
{
	struct gpmu_sampler *sampler = tracker->sampler;
	const struct gpmu_event *event = sampler->event;
	const uint64_t window = (time_ns - set->perf->thresholds->origin_ns) / event->window_ns;

	if (window <= tracker->window)
		return;
	/* The part of a window before a muted sampler woke was not seen, so it proves no calm. */
	if (sampler->muted) {
		mute(set, sampler, false);
	} else {
		if (tracker->window_count < (event->clear_below ?: event->threshold))
			clear(set, tracker);
		tracker->window_count = 0;
		if (window > tracker->window + 1)
			clear(set, tracker);
	}
	tracker->window = window;
	tracker->window_count = 0;
}

static void add_to_window(struct gpmu_set *set, struct tracker *tracker,
			  const struct gpmu_record *sample)
{
	struct gpmu_thresholds *thresholds = set->perf->thresholds;
	struct gpmu_sampler *sampler = tracker->sampler;

	enter_window(set, tracker, sample->time_ns);
	tracker->window_count += sampler->step;
	if (tracker->window_count < sampler->event->threshold)
		return;
	if (!tracker->raised) {
		tracker->raised = sampler->was_raised = true;
		sampler->throttled = false;
		LIST_INSERT_HEAD(&thresholds->raised, tracker, link);
		wake_at_end_of_window(thresholds, tracker);
		send_alert(set, tracker, 1, sample);
	}
	/* Only far above the threshold, where the rest of the next window is sure to reach it too. */
	if (tracker->window_count / STEPS >= sampler->event->threshold)
		mute(set, sampler, true);
}

static void reach(struct gpmu_set *set, struct tracker *tracker, uint64_t count,
		  const struct gpmu_record *sample)
{
	const struct gpmu_event *event = tracker->sampler->event;
	uint64_t crossings;

	tracker->count = MAX(tracker->count, count);
	crossings = tracker->count / event->threshold;
	if (event->trigger == GPMU_TRIGGER_ONCE && crossings) {
		crossings = 1;
		mute(set, tracker->sampler, true);
	}
	if (crossings > tracker->crossings)
		send_alert(set, tracker, crossings - tracker->crossings, sample);
}

static struct tracker *find_tracker(struct gpmu_sampler *sampler, const struct gpmu_record *record)
{
	struct tracker **found, *tracker;

	if (!is_inherited(sampler) || record->tid == sampler->own.tid)
		return &sampler->own;
	found = tfind(&record->tid, &sampler->heirs, gpmu_compare_pids);
	if (found)
		return *found;
	tracker = malloc(sizeof(*tracker));
	if (!tracker)
		return NULL;
	*tracker = (struct tracker){ .tid = record->tid, .pid = record->pid, .sampler = sampler };
	sampler->nr_heirs++;
	if (tsearch(tracker, &sampler->heirs, gpmu_compare_pids))
		return tracker;
	free(tracker);
	return NULL;
}

static void handle_record(struct gpmu_set *set, void *owner, const struct gpmu_record *record)
{
	struct gpmu_sampler *sampler = owner;
	struct tracker *tracker;

	if (record->type == PERF_RECORD_FORK && !is_inherited(sampler))
		return;
	if (record->type == PERF_RECORD_THROTTLE)
		sampler->throttled |= is_inherited(sampler) || !sampler->own.raised;
	if (record->type == PERF_RECORD_THROTTLE || record->type == PERF_RECORD_UNTHROTTLE)
		return;
	tracker = find_tracker(sampler, record);
	if (!tracker)
		return;
	if (record->type == PERF_RECORD_COMM) {
		memcpy(tracker->comm, record->comm, sizeof(tracker->comm));
	} else if (record->type == PERF_RECORD_EXIT) {
		clear(set, tracker);
		tracker->ended = true;
		if (tracker != &sampler->own) {
			tdelete(tracker, &sampler->heirs, gpmu_compare_pids);
			free(tracker);
		}
	} else if (record->type == PERF_RECORD_SAMPLE &&
		   record->time_ns >= set->perf->thresholds->from_ns &&
		   record->time_ns <= set->perf->thresholds->until_ns) {
		tracker->sampled += sampler->step;
		sampler->sampled += sampler->step;
		if (sampler->event->trigger == GPMU_TRIGGER_ABOVE)
			add_to_window(set, tracker, record);
		else
			reach(set, tracker, tracker->sampled, record);
	}
}

void gpmu_thresholds_follow(struct gpmu_set *set)
{
	struct gpmu_thresholds *thresholds = set->perf->thresholds;
	uint64_t deadline_ns, now_ns;

	if (!thresholds)
		return;
	deadline_ns = thresholds->deadline_ns;
	now_ns = gpmu_rings_drain(set, &thresholds->rings, handle_record);
	if (thresholds->deadline_ns && thresholds->deadline_ns <= now_ns) {
		thresholds->deadline_ns = 0;
		for (struct tracker *tracker = LIST_FIRST(&thresholds->raised), *next; tracker;
		     tracker = next) {
			next = LIST_NEXT(tracker, link);
			enter_window(set, tracker, now_ns);
			if (tracker->raised)
				wake_at_end_of_window(thresholds, tracker);
		}
	}
	/* Records that wait for the next call have had their wake-up already. */
	if (thresholds->rings.nr_records)
		thresholds->deadline_ns = now_ns;
	if (thresholds->deadline_ns != deadline_ns)
		gpmu_alert_queue_wake_at(thresholds->queue, thresholds->deadline_ns);
}

/* Compares the samples with the count, which was read before the rings were last drained. */
static void correct(struct gpmu_set *set, struct gpmu_sampler *sampler)
{
	struct gpmu_port *port = port_of(sampler);
	const uint64_t count = port->total.count;
	const uint64_t missing =
		count > sampler->sampled ? (count - sampler->sampled) / sampler->step : 0;
	uint64_t remainders = 1;

	/* A spaced alert is a sample, and nothing stands in for one that was not taken. */
	if (set->perf->channels[sampler->channel].spacing)
		return;
	if (!sampler->nr_heirs && sampler->event->trigger != GPMU_TRIGGER_ABOVE) {
		/* The last step's record may still be on its way. */
		if (missing > 1) {
			sampler->own.sampled += (missing - 1) * sampler->step;
			sampler->sampled += (missing - 1) * sampler->step;
		}
		reach(set, &sampler->own, count, NULL);
		return;
	}
	/* Each task may have begun a step on each CPU. Beyond that, alerts may have been missed. */
	for (const struct gpmu_writer *writer = sampler->writers; writer; writer = writer->next)
		remainders += sampler->nr_heirs + 1;
	if (missing > remainders) {
		sampler->sampled += missing * sampler->step;
		port->disturbances += !sampler->was_raised || sampler->throttled;
	}
	sampler->throttled = false;
	sampler->was_raised = !LIST_EMPTY(&set->perf->thresholds->raised);
}

void gpmu_thresholds_correct(struct gpmu_set *set)
{
	for (size_t i = 0; set->perf->thresholds && i < set->nr_targets; i++)
		for_each_site(site, set->targets[i])
			for (struct gpmu_sampler *each = site->samplers; each; each = each->next)
				correct(set, each);
}

static uint64_t choose_step(const struct gpmu_set *set, const struct gpmu_sampler *sampler)
{
	const struct gpmu_event *event = sampler->event;
	const uint64_t fine = (event->threshold + STEPS - 1) / STEPS;
	const uint64_t step = is_inherited(sampler) ? fine : event->threshold;

	if (set->perf->channels[sampler->channel].spacing)
		return set->perf->channels[sampler->channel].spacing;
	if (event->trigger == GPMU_TRIGGER_ABOVE)
		return fine;
	if (step >= MIN_BUSY_STEP || !gpmu_event_always_advances(set->events->machine, event))
		return step;
	return roundup(MIN_BUSY_STEP, step);
}

/* Adds to @list the writers for thread @tid, or for the site's CPU. */
static int open_writers(struct gpmu_set *set, struct gpmu_sampler *sampler, pid_t tid,
			struct gpmu_writer **list)
{
	struct gpmu_thresholds *thresholds = set->perf->thresholds;
	const struct gpmu_target *target = sampler->target;
	const struct gpmu_site *site = sampler->site;
	struct perf_event_attr attr =
		gpmu_channel_attr(&set->perf->channels[sampler->channel], target);
	int err;

	attr.pinned = 1;
	attr.sample_period = sampler->step;
	attr.sample_type = thresholds->has_cgroups ? PERF_SAMPLE_CGROUP : 0;
	attr.wakeup_events = 1;
	attr.comm = attr.task = site->cpu < 0;
	err = gpmu_writers_open(set, &thresholds->rings, &attr, target, tid, site->cpu, sampler,
				list);
	/* Samples have had the cgroup since Linux 5.7. */
	if (err != -EINVAL || !thresholds->has_cgroups)
		return err;
	thresholds->has_cgroups = false;
	return open_writers(set, sampler, tid, list);
}

/* Opens a channel's sampler on a site, or reopens it after hotplug. Returns 0 or a negative errno. */
int gpmu_sampler_open(struct gpmu_set *set, const struct gpmu_target *target,
		      struct gpmu_site *site, size_t channel)
{
	struct gpmu_sampler *sampler = site->samplers;

	while (sampler && sampler->channel != channel)
		sampler = sampler->next;
	if (!sampler) {
		sampler = malloc(sizeof(*sampler));
		if (!sampler)
			return -ENOMEM;
		*sampler = (struct gpmu_sampler){
			.next = site->samplers,
			.target = target,
			.site = site,
			.channel = channel,
			.event = &set->perf->channels[channel].item->event,
			.own = { .tid = site->tid, .pid = target->process, .sampler = sampler },
		};
		sampler->step = choose_step(set, sampler);
		site->samplers = sampler;
	}
	return open_writers(set, sampler, site->tid, &sampler->writers);
}

struct renewal {
	struct gpmu_set *set;
	struct gpmu_writer *writers;
	int err;
};

static void renew_tracker(struct renewal *renewal, const struct tracker *tracker)
{
	if (!tracker->ended && (!renewal->err || renewal->err == -ESRCH))
		renewal->err = open_writers(renewal->set, tracker->sampler, tracker->tid,
					    &renewal->writers);
}

static void renew_heir(const void *node, VISIT visit, void *renewal)
{
	if (visit == postorder || visit == leaf)
		renew_tracker(renewal, *(struct tracker *const *)node);
}

/*
 * No request changes the period of the copies that tasks have inherited, so each task that is
 * alive gets new writers. If that fails, the old ones stay.
 */
static void renew(struct gpmu_set *set, struct gpmu_sampler *sampler, uint64_t step)
{
	struct gpmu_rings *rings = &set->perf->thresholds->rings;
	struct renewal renewal = { .set = set };
	const uint64_t old_step = sampler->step;

	gpmu_thresholds_follow(set);
	sampler->step = step;
	renew_tracker(&renewal, &sampler->own);
	twalk_r(sampler->heirs, renew_heir, &renewal);
	sampler->step = old_step;
	if (renewal.err && renewal.err != -ESRCH) {
		gpmu_writers_close(set, rings, &renewal.writers);
		return;
	}
	gpmu_thresholds_follow(set);
	gpmu_writers_close(set, rings, &sampler->writers);
	sampler->writers = renewal.writers;
	sampler->step = step;
	gpmu_writers_enable(sampler->writers, set->running);
}

/* perf_event's period is fixed, so it is a prime that differs from run to run. */
static uint64_t draw_prime_near(uint64_t spacing)
{
	uint64_t prime = (spacing - spacing / 8 + gpmu_now_ns() % (spacing / 4 + 1)) | 1;

	for (uint64_t factor = 3; factor * factor <= prime; factor += 2)
		if (prime % factor == 0) {
			prime += 2;
			factor = 1;
		}
	return prime;
}

int gpmu_thresholds_space(struct gpmu_set *set, size_t event, uint64_t spacing)
{
	struct gpmu_channel *channel = set->perf->channels;

	while (channel->event != event)
		channel++;
	channel->spacing = draw_prime_near(spacing);
	for (size_t i = 0; i < set->nr_targets; i++)
		for_each_site(site, set->targets[i])
			for (struct gpmu_sampler *each = site->samplers; each; each = each->next)
				if (&set->perf->channels[each->channel] == channel && each->writers)
					renew(set, each, channel->spacing);
	return 0;
}

void gpmu_samplers_enable(const struct gpmu_site *site, bool on)
{
	for (const struct gpmu_sampler *sampler = site->samplers; sampler; sampler = sampler->next)
		gpmu_writers_enable(sampler->writers, on && !sampler->muted);
}

void gpmu_samplers_close(const struct gpmu_set *set, const struct gpmu_site *site)
{
	for (struct gpmu_sampler *sampler = site->samplers; sampler; sampler = sampler->next)
		gpmu_writers_close(set, &set->perf->thresholds->rings, &sampler->writers);
}

/* Before a target goes: sends its last alerts, and clears those that are raised. */
void gpmu_thresholds_remove(struct gpmu_set *set, struct gpmu_target *target)
{
	gpmu_thresholds_follow(set);
	if (!set->perf->thresholds)
		return;
	for (struct tracker *tracker = LIST_FIRST(&set->perf->thresholds->raised), *next; tracker;
	     tracker = next) {
		next = LIST_NEXT(tracker, link);
		if (tracker->sampler->target == target)
			clear(set, tracker);
	}
}

void gpmu_samplers_free(const struct gpmu_set *set, struct gpmu_site *site)
{
	gpmu_samplers_close(set, site);
	while (site->samplers) {
		struct gpmu_sampler *sampler = site->samplers;

		site->samplers = sampler->next;
		tdestroy(sampler->heirs, free);
		free(sampler);
	}
}

/* An exec enables some samplers, which therefore run on while the set is stopped. */
void gpmu_thresholds_enable(struct gpmu_set *set, bool on)
{
	struct gpmu_thresholds *thresholds = set->perf->thresholds;
	const uint64_t now_ns = gpmu_now_ns();

	if (!thresholds)
		return;
	if (on) {
		gpmu_thresholds_follow(set);
		thresholds->origin_ns = thresholds->origin_ns ?: now_ns;
		set->perf->thresholds->from_ns = now_ns;
	}
	set->perf->thresholds->until_ns = on ? UINT64_MAX : now_ns;
}

int gpmu_thresholds_flush(struct gpmu_set *set, struct gpmu_ioc_delivery *deliveries, uint64_t *seq)
{
	if (!set->perf->thresholds)
		return 0;
	if (gpmu_set_collect(set, false))
		return gpmu_failure();
	*seq = gpmu_alert_queue_account(set->perf->thresholds->queue, deliveries);
	return 0;
}

int gpmu_set_next_alert(struct gpmu_set *set, struct gpmu_alert *alert, uint64_t *sent)
{
	struct gpmu_alert_queue *queue = set->perf->thresholds->queue;
	bool found = false;

	/* Look for more only once the queue is empty. */
	for (int round = 0; round < 2 && !found; round++) {
		if ((round && gpmu_set_follow(set)) || gpmu_set_lock(set))
			return gpmu_failure();
		found = gpmu_alert_queue_pop(queue, alert);
		*sent = gpmu_alert_queue_account(queue, NULL);
		pthread_mutex_unlock(&set->lock);
	}
	return found;
}

int gpmu_thresholds_open(struct gpmu_set *set)
{
	struct gpmu_thresholds *thresholds = gpmu_alloc(1, sizeof(*thresholds));
	char cgroups[4096];

	set->perf->thresholds = thresholds;
	if (!thresholds)
		return gpmu_failure();
	/* Only a controller that belongs to cgroup v1 is named here. */
	gpmu_read_text(cgroups, sizeof(cgroups), "/proc/self/cgroup");
	thresholds->has_cgroups = !strstr(cgroups, "perf_event");
	thresholds->queue = gpmu_alert_queue_new(set);
	if (thresholds->queue)
		set->alerts = gpmu_alerts_open_local(set, gpmu_alert_queue_fd(thresholds->queue));
	return set->alerts ? 0 : gpmu_failure();
}

void gpmu_thresholds_close(struct gpmu_set *set)
{
	struct gpmu_thresholds *thresholds = set->perf->thresholds;

	if (!thresholds)
		return;
	gpmu_rings_free(set, &thresholds->rings);
	gpmu_alert_queue_free(thresholds->queue);
	free(thresholds);
}
