// SPDX-License-Identifier: GPL-2.0-or-later
#include "notify.h"

#include <poll.h>
#include <stdarg.h>
#include <sys/eventfd.h>

#include "text.h"

/* A notification may send mail. An Every threshold gives each group one in this time, at most. */
#define QUIET_MS 1000

/* What one threshold has not yet said about one group. */
struct backlog {
	struct gpmu_alert latest; /* with the crossings of all */
	uint64_t quiet_until_ns;
};

/* The thread reads only what stays the same while the monitor has its set. */
struct notifier {
	const struct cores *cores;
	const struct monitor *monitor;
	struct gpmu_alerts *alerts;
	size_t nr_waiting; /* backlogs with crossings */
	int stop_fd;
	pthread_t thread;
	struct backlog backlogs[]; /* by threshold, then group */
};

void set_instance(char instance[DATA_MAX_NAME_LEN], const char *name)
{
	text_escape(instance, DATA_MAX_NAME_LEN, name);
	for (char *slash = instance; (slash = strchr(slash, '/'));)
		*slash = '_';
}

static void begin(notification_t *note, const struct monitor_threshold *threshold, bool raised)
{
	*note = (notification_t){
		.severity = raised ? threshold->subject->severity : NOTIF_OKAY,
		.time = cdtime(),
	};
	snprintf(note->host, sizeof(note->host), "%s", hostname_g);
	snprintf(note->plugin, sizeof(note->plugin), "%s", tool_name);
	snprintf(note->type, sizeof(note->type), "%s",
		 threshold->subject->is_metric ? "gauge" : "counter");
	set_instance(note->type_instance, threshold->watched);
}

static void add_text(notification_t *note, const char *key, const char *text)
{
	char safe[TEXT_ESCAPED_SIZE(GPMU_NAME_SIZE)];

	plugin_notification_meta_add_string(note, key, text_escape(safe, sizeof(safe), text));
}

/* The message is the threshold's name, what it watches, and then the rest. */
PRINTF_LIKE(3, 4)
static void dispatch(notification_t *note, const struct monitor_threshold *threshold,
		     const char *format, ...)
{
	char rest[sizeof(note->message)], text[2 * sizeof(rest)];
	va_list args;

	va_start(args, format);
	vsnprintf(rest, sizeof(rest), format, args);
	va_end(args);
	snprintf(text, sizeof(text), "%s: %s %s", threshold->name, threshold->watched, rest);
	add_text(note, "name", threshold->name);
	text_escape(note->message, sizeof(note->message), text);
	plugin_dispatch_notification(note);
	plugin_notification_meta_free(note->meta);
}

void notify_metrics(const struct monitor *monitor)
{
	/* The plugin's CPUs are its one target. */
	for (size_t i = 0; monitor->nr_targets && i < monitor->nr_thresholds; i++) {
		const struct monitor_threshold *threshold = &monitor->thresholds[i];
		const struct standing *standing = &monitor->targets->standings[i];
		const struct threshold *given = &threshold->subject->threshold;
		char flags[160] = "", *end = flags;
		notification_t note;

		if (!standing->changed)
			continue;
		for (uint32_t flag = 1; flag <= standing->flags; flag <<= 1)
			if (standing->flags & flag)
				end = stpcpy(stpcpy(end, *flags ? "," : ""),
					     gpmu_count_flag_name(flag));
		begin(&note, threshold, standing->state.raised);
		plugin_notification_meta_add_double(&note, "value", standing->value);
		plugin_notification_meta_add_double(&note, "threshold", given->level);
		if (*flags)
			add_text(&note, "flags", flags);
		dispatch(&note, threshold, "is %g, %s%s %g%s%s", standing->value,
			 standing->state.raised ? "" : "no longer ",
			 given->option == OPTION_BELOW ? "below" : "above", given->level,
			 *flags ? "; flagged as " : "", flags);
	}
}

static void notify(const struct cores *cores, const struct monitor_threshold *threshold,
		   const struct gpmu_alert *alert)
{
	const struct threshold *given = &threshold->subject->threshold;
	notification_t note;

	begin(&note, threshold, alert->type == GPMU_ALERT_CROSSING);
	set_instance(note.plugin_instance, cores->groups[cores_group_of(cores, alert->cpu)].name);
	plugin_notification_meta_add_signed_int(&note, "cpu", alert->cpu);
	plugin_notification_meta_add_unsigned_int(&note, "threshold", alert->event.threshold);
	plugin_notification_meta_add_unsigned_int(&note, "count", alert->count);
	plugin_notification_meta_add_unsigned_int(&note, "crossings", alert->crossings);
	if (alert->flags & GPMU_ALERT_HAS_TASK) {
		plugin_notification_meta_add_signed_int(&note, "pid", alert->pid);
		add_text(&note, "comm", alert->comm);
	}
	if (alert->type == GPMU_ALERT_CLEAR)
		dispatch(&note, threshold, "on CPU %d is back to normal", alert->cpu);
	else if (given->trigger == GPMU_TRIGGER_EVERY)
		dispatch(&note, threshold,
			 "passed %" PRIu64 " more multiples of %" PRIu64 ", last on CPU %d",
			 alert->crossings, given->count, alert->cpu);
	else if (given->trigger == GPMU_TRIGGER_ABOVE)
		dispatch(&note, threshold, "on CPU %d reached %" PRIu64 " within %g s", alert->cpu,
			 given->count, (double)given->window_ns / NSEC_PER_SEC);
	else
		dispatch(&note, threshold, "on CPU %d reached %" PRIu64, alert->cpu, given->count);
}

static void notify_refusals(const struct monitor *monitor)
{
	for (size_t i = 0; i < monitor->nr_thresholds; i++) {
		const struct monitor_threshold *threshold = &monitor->thresholds[i];
		notification_t note;

		if (!threshold->refusal)
			continue;
		begin(&note, threshold, true);
		note.severity = NOTIF_WARNING;
		dispatch(&note, threshold, "is not watched: %s", threshold->refusal);
	}
}

static void take(struct notifier *notifier, const struct gpmu_alert *alert)
{
	const struct monitor *monitor = notifier->monitor;
	const struct cores *cores = notifier->cores;
	const int group = cores_group_of(cores, alert->cpu);
	struct backlog *backlog;
	uint64_t earlier;
	size_t i = 0;

	if (alert->type == GPMU_ALERT_LOST)
		WARNING("%s plugin: %" PRIu64 " alerts came too fast and were lost", tool_name,
			alert->lost);
	if ((alert->type != GPMU_ALERT_CROSSING && alert->type != GPMU_ALERT_CLEAR) || group < 0)
		return;
	while (i < monitor->nr_thresholds && (monitor->thresholds[i].subject->is_metric ||
					      monitor->thresholds[i].index != alert->index))
		i++;
	if (i == monitor->nr_thresholds)
		return;
	if (alert->event.trigger != GPMU_TRIGGER_EVERY) {
		notify(cores, &monitor->thresholds[i], alert);
		return;
	}
	backlog = &notifier->backlogs[i * cores->nr_groups + group];
	earlier = backlog->latest.crossings;
	backlog->latest = *alert;
	backlog->latest.crossings += earlier;
	notifier->nr_waiting += !earlier;
}

static void send_backlogs(struct notifier *notifier)
{
	const size_t nr_groups = notifier->cores->nr_groups;
	const size_t nr = notifier->monitor->nr_thresholds * nr_groups;
	const uint64_t now = now_ns();

	for (size_t i = 0; notifier->nr_waiting && i < nr; i++) {
		struct backlog *backlog = &notifier->backlogs[i];

		if (!backlog->latest.crossings || now < backlog->quiet_until_ns)
			continue;
		notify(notifier->cores, &notifier->monitor->thresholds[i / nr_groups],
		       &backlog->latest);
		backlog->latest.crossings = 0;
		backlog->quiet_until_ns = now + QUIET_MS * NSEC_PER_MSEC;
		notifier->nr_waiting--;
	}
}

static void *relay(void *data)
{
	enum {
		BATCH = 256
	};
	struct notifier *notifier = data;
	struct pollfd fds[] = {
		{ .fd = notifier->stop_fd, .events = POLLIN },
		{ .fd = gpmu_alerts_fd(notifier->alerts), .events = POLLIN },
	};

	while (!fds[0].revents) {
		const struct gpmu_alert *alert;
		int more = 1;

		/* In batches, so that a storm holds up neither the backlogs nor a shutdown. */
		for (int i = 0; i < BATCH && more > 0; i++) {
			more = gpmu_alerts_next(notifier->alerts, &alert);
			if (more > 0)
				take(notifier, alert);
		}
		if (more < 0) {
			ERROR("%s plugin: no more notifications: %s", tool_name,
			      gpmu_error_message());
			break;
		}
		send_backlogs(notifier);
		poll(fds, ARRAY_SIZE(fds), more ? 0 : notifier->nr_waiting ? QUIET_MS / 4 : -1);
	}
	return NULL;
}

static void notifier_free(struct notifier *notifier)
{
	if (notifier->stop_fd >= 0)
		close(notifier->stop_fd);
	free(notifier);
}

struct notifier *notifier_start(const struct cores *cores, const struct monitor *monitor)
{
	struct gpmu_alerts *alerts = gpmu_set_alerts(monitor->sampler.set);
	const size_t nr_backlogs = monitor->nr_thresholds * cores->nr_groups;
	struct notifier *notifier;
	int error;

	notify_refusals(monitor);
	if (!alerts)
		return NULL;
	notifier = calloc(1, sizeof(*notifier) + nr_backlogs * sizeof(*notifier->backlogs));
	if (!notifier) {
		ERROR("%s plugin: cannot start to pass on alerts: out of memory", tool_name);
		return NULL;
	}
	*notifier = (struct notifier){ .cores = cores, .monitor = monitor, .alerts = alerts };
	notifier->stop_fd = eventfd(0, EFD_CLOEXEC);
	error = notifier->stop_fd < 0 ?
			errno :
			plugin_thread_create(&notifier->thread, relay, notifier, "gpmu alerts");
	if (!error)
		return notifier;
	ERROR("%s plugin: cannot start to pass on alerts: %s", tool_name, strerror(error));
	notifier_free(notifier);
	return NULL;
}

void notifier_stop(struct notifier *notifier)
{
	if (!notifier)
		return;
	eventfd_write(notifier->stop_fd, 1);
	pthread_join(notifier->thread, NULL);
	notifier_free(notifier);
}
