// SPDX-License-Identifier: GPL-2.0-or-later
#include "notify.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "message.h"
#include "number.h"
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
	const struct settings *settings;
	const struct monitor *monitor;
	struct gpmu_alerts *alerts;
	struct backlog *backlogs; /* by alarm, then group */
	size_t nr_waiting; /* those with crossings */
	int stop_fd;
	pthread_t thread;
};

void set_instance(char instance[DATA_MAX_NAME_LEN], const char *name)
{
	text_escape(instance, DATA_MAX_NAME_LEN, name);
	for (char *slash = instance; (slash = strchr(slash, '/'));)
		*slash = '_';
}

static void begin(notification_t *note, const struct settings *settings, const struct alarm *alarm,
		  bool raised)
{
	*note = (notification_t){
		.severity = raised ? settings->severities[alarm->rule - settings->rules.items] :
				     NOTIF_OKAY,
		.time = cdtime(),
	};
	snprintf(note->host, sizeof(note->host), "%s", hostname_g);
	snprintf(note->plugin, sizeof(note->plugin), "%s", tool_name);
	snprintf(note->type, sizeof(note->type), "%s",
		 alarm->rule->is_metric ? "gauge" : "counter");
	set_instance(note->type_instance, alarm->subject);
}

static void add_text(notification_t *note, const char *key, const char *text)
{
	char safe[TEXT_ESCAPED_SIZE(GPMU_NAME_SIZE)];

	plugin_notification_meta_add_string(note, key, text_escape(safe, sizeof(safe), text));
}

/* Takes over @text. */
static void dispatch(notification_t *note, const struct alarm *alarm, char *text)
{
	add_text(note, "name", alarm->name);
	text_escape(note->message, sizeof(note->message), text);
	plugin_dispatch_notification(note);
	plugin_notification_meta_free(note->meta);
	free(text);
}

void notify_metrics(const struct settings *settings, const struct monitor *monitor)
{
	for (size_t i = 0; i < monitor->nr_alarms; i++) {
		const struct alarm *alarm = &monitor->alarms[i];
		const struct bound *bound = &alarm->rule->bound;
		notification_t note;
		double value;

		if (!alarm->changed)
			continue;
		value = monitor->whole->metrics[alarm->index];
		begin(&note, settings, alarm, alarm->state.raised);
		plugin_notification_meta_add_double(&note, "value", value);
		plugin_notification_meta_add_double(&note, "threshold", bound->level);
		dispatch(&note, alarm,
			 xasprintf("%s: %s is %g, %s%s %g", alarm->name, alarm->subject, value,
				   alarm->state.raised ? "" : "no longer ",
				   bound->below ? "below" : "above", bound->level));
	}
}

static char *describe(const struct alarm *alarm, const struct gpmu_alert *alert)
{
	const struct threshold *threshold = &alarm->rule->threshold;

	if (alert->type == GPMU_ALERT_CLEAR)
		return xasprintf("%s: %s on CPU %d is back to normal", alarm->name, alarm->subject,
				 alert->cpu);
	if (threshold->trigger == GPMU_TRIGGER_EVERY)
		return xasprintf("%s: %s passed %" PRIu64 " more multiples of %" PRIu64
				 ", last on CPU %d",
				 alarm->name, alarm->subject, alert->crossings, threshold->count,
				 alert->cpu);
	if (threshold->trigger == GPMU_TRIGGER_ABOVE)
		return xasprintf("%s: %s on CPU %d reached %" PRIu64 " within %g s", alarm->name,
				 alarm->subject, alert->cpu, threshold->count,
				 (double)threshold->window_ns / NSEC_PER_SEC);
	return xasprintf("%s: %s on CPU %d reached %" PRIu64, alarm->name, alarm->subject,
			 alert->cpu, threshold->count);
}

static void notify(const struct notifier *notifier, const struct alarm *alarm,
		   const struct gpmu_alert *alert)
{
	const struct cores *cores = &notifier->settings->cores;
	notification_t note;

	begin(&note, notifier->settings, alarm, alert->type == GPMU_ALERT_CROSSING);
	set_instance(note.plugin_instance, cores->groups[cores_group_of(cores, alert->cpu)].name);
	plugin_notification_meta_add_signed_int(&note, "cpu", alert->cpu);
	plugin_notification_meta_add_unsigned_int(&note, "threshold", alert->event.threshold);
	plugin_notification_meta_add_unsigned_int(&note, "count", alert->count);
	plugin_notification_meta_add_unsigned_int(&note, "crossings", alert->crossings);
	if (alert->flags & GPMU_ALERT_HAS_TASK) {
		plugin_notification_meta_add_signed_int(&note, "pid", alert->pid);
		add_text(&note, "comm", alert->comm);
	}
	dispatch(&note, alarm, describe(alarm, alert));
}

static void take(struct notifier *notifier, const struct gpmu_alert *alert)
{
	const struct monitor *monitor = notifier->monitor;
	const struct cores *cores = &notifier->settings->cores;
	const int group = cores_group_of(cores, alert->cpu);
	struct backlog *backlog;
	uint64_t earlier;
	size_t i = 0;

	if (alert->type == GPMU_ALERT_LOST)
		WARNING("%s plugin: %" PRIu64 " alerts came too fast and were lost", tool_name,
			alert->lost);
	if ((alert->type != GPMU_ALERT_CROSSING && alert->type != GPMU_ALERT_CLEAR) || group < 0)
		return;
	while (i < monitor->nr_alarms &&
	       (monitor->alarms[i].rule->is_metric || monitor->alarms[i].index != alert->index))
		i++;
	if (i == monitor->nr_alarms)
		return;
	if (alert->event.trigger != GPMU_TRIGGER_EVERY) {
		notify(notifier, &monitor->alarms[i], alert);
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
	const size_t nr_groups = notifier->settings->cores.nr_groups;
	const size_t nr = notifier->monitor->nr_alarms * nr_groups;
	const uint64_t now = now_ns();

	for (size_t i = 0; notifier->nr_waiting && i < nr; i++) {
		struct backlog *backlog = &notifier->backlogs[i];

		if (!backlog->latest.crossings || now < backlog->quiet_until_ns)
			continue;
		notify(notifier, &notifier->monitor->alarms[i / nr_groups], &backlog->latest);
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
	free(notifier->backlogs);
	free(notifier);
}

struct notifier *notifier_start(const struct settings *settings, const struct monitor *monitor)
{
	struct gpmu_alerts *alerts = gpmu_set_alerts(monitor->set);
	struct notifier *notifier;
	int error;

	if (!alerts)
		return NULL;
	notifier = xcalloc(1, sizeof(*notifier));
	*notifier = (struct notifier){ .settings = settings, .monitor = monitor, .alerts = alerts };
	notifier->backlogs =
		xcalloc(monitor->nr_alarms * settings->cores.nr_groups, sizeof(struct backlog));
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
