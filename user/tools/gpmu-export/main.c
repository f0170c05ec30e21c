// SPDX-License-Identifier: GPL-2.0-or-later
/* gpmu-export: counters for Prometheus, by HTTP or in a file. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "http.h"
#include "output.h"
#include "page.h"
#include "replace.h"
#include "settings.h"

const char tool_name[] = "gpmu-export";

/* A second scraper, just after the first, would otherwise get metrics of a few milliseconds. */
#define MIN_WINDOW_NS (500 * NSEC_PER_MSEC)

struct exporter {
	struct settings settings;
	struct child child;
	struct series series;
	struct monitor_plan plan;
	struct monitor monitor;
	struct http *http;
	int file_error; /* from the last write */
};

static void log_line(int priority, const char *text)
{
	message("%s", text);
}

static int add_targets(struct gpmu_set *set, void *data)
{
	struct exporter *exporter = data;

	if (exporter->series.target->kind == TARGET_CGROUPS)
		return follow_add_targets(exporter->series.follower, set);
	return target_add(exporter->series.target, set, &exporter->child);
}

static int64_t key_of(const struct gpmu_row *row, void *exporter)
{
	return series_key(&((struct exporter *)exporter)->series, row);
}

static bool collect(struct exporter *exporter)
{
	struct monitor *monitor = &exporter->monitor;

	follow_prepare(exporter->series.follower);
	if (!monitor_collect(monitor))
		return false;
	set_remember(monitor->sampler.set);
	follow_prune(exporter->series.follower, monitor->sampler.step);
	series_expire(&exporter->series, monitor->totals);
	return true;
}

static char *render(struct exporter *exporter, bool current, uint32_t more_flags, size_t *size)
{
	char *text = NULL;
	FILE *file = allocated(open_memstream(&text, size));

	page_print(file, &exporter->monitor, &exporter->series, current, more_flags);
	if (ferror(file) || fclose(file))
		die("out of memory");
	return text;
}

static char *scrape(void *data, size_t *size)
{
	struct exporter *exporter = data;
	const bool current = collect(exporter);

	monitor_close_window(&exporter->monitor, MIN_WINDOW_NS);
	return render(exporter, current, 0, size);
}

/* To the file, or else to standard output. Returns false, after one message, if that failed. */
static bool publish(struct exporter *exporter, bool current, uint32_t more_flags)
{
	const char *path = exporter->settings.textfile;
	size_t size;
	char *text = render(exporter, current, more_flags, &size);
	FILE *output = path ? NULL : output_open("-", false);
	const int error = path ? replace_file(path, text, size, NULL) : 0;

	if (output)
		fwrite(text, 1, size, output);
	if (error && error != exporter->file_error)
		message("cannot write %s: %s", path, strerror(error));
	/* A file that nobody updates would pass for a machine on which nothing happens. */
	if (error && exporter->plan.waits)
		unlink(path);
	exporter->file_error = error;
	free(text);
	return output ? output_close(output) : !error;
}

/* Finds out now, rather than after an interval or a command, whether the file can be written. */
static void check_textfile(const char *path)
{
	char *trial = xasprintf("%s.%d", path, getpid());
	const int error = replace_file(trial, "", 0, NULL);

	if (error)
		die("cannot write %s: %s", path, strerror(error));
	unlink(trial);
	free(trial);
}

static void start(struct exporter *exporter)
{
	const struct settings *settings = &exporter->settings;
	const struct options *options = &settings->options;
	const struct target *target = &options->target;
	const bool sums = target->kind == TARGET_CGROUPS && settings->by == GPMU_BY_MACHINE;

	exporter->plan = (struct monitor_plan){
		.backend = options_backend(options),
		.event_lists = options->event_lists.items,
		.nr_event_lists = options->event_lists.nr,
		.subjects = &settings->subjects,
		.event_flags = options->event_flags,
		.set_flags = sums ? GPMU_SET_SUM_CPUS : 0,
		.interval_ns = settings->interval_ns,
		.skip_refused = settings->skip_refused,
		.waits = !settings->once && !target->command,
		.data = exporter,
		.log = log_line,
		.add_targets = add_targets,
		.key_of = key_of,
	};

	if (settings->textfile)
		check_textfile(settings->textfile);
	child_prepare(&exporter->child, target->command);
	if (settings->listen)
		exporter->http = http_listen(settings->listen, scrape, exporter);
	exporter->series = (struct series){
		.target = target,
		.by = settings->by,
		.follower = follow_new(target, &exporter->monitor.sampler.set, false),
	};
	monitor_start(&exporter->monitor, &exporter->plan);
	if (exporter->monitor.state == MONITOR_FAILED)
		exit(EXIT_REFUSED);
	set_remember(exporter->monitor.sampler.set);
	if (exporter->http)
		message("serving %s", http_url(exporter->http));
}

/* What is done each interval, whether or not anyone scrapes. */
static void tick(struct exporter *exporter)
{
	const struct settings *settings = &exporter->settings;
	const bool writes = settings->textfile && !settings->once;
	bool current;

	if (!writes && !settings->samples && exporter->monitor.state != MONITOR_WAITING &&
	    settings->options.target.kind != TARGET_CGROUPS)
		return;
	current = collect(exporter);
	monitor_evaluate(&exporter->monitor);
	if (writes) {
		monitor_close_window(&exporter->monitor, 0);
		publish(exporter, current, 0);
	}
}

/* Returns when the command, the tasks or --once's interval has ended, or on a signal. */
static void run(struct exporter *exporter)
{
	const struct settings *settings = &exporter->settings;
	struct http *http = exporter->http;
	const uint64_t start_ns = now_ns();
	uint64_t tick_ns = start_ns + settings->interval_ns;

	while (exporter->monitor.state != MONITOR_FAILED) {
		struct pollfd fds[] = {
			{ .fd = follow_fd(exporter->series.follower), .events = POLLIN },
			{ .fd = http ? http_fd(http) : -1, .events = POLLIN },
		};
		const uint64_t http_ns = http ? http_deadline(http) : NO_DEADLINE;
		const enum wake wake = target_wait(&settings->options.target, &exporter->child, fds,
						   ARRAY_SIZE(fds), MIN(http_ns, tick_ns));

		if (wake == WAKE_END)
			return;
		/* The last page replaces this one, which it could not on standard output. */
		if (wake == WAKE_GRACE && settings->textfile)
			publish(exporter, collect(exporter), GPMU_COUNT_CUT_SHORT);
		if (fds[0].revents)
			follow_update(exporter->series.follower);
		if (http)
			http_run(http);
		if (now_ns() < tick_ns)
			continue;
		if (settings->once && !exporter->child.pid)
			return;
		tick_ns = sampler_deadline(start_ns, settings->interval_ns, now_ns());
		tick(exporter);
	}
}

static bool finish(struct exporter *exporter)
{
	const struct child *child = &exporter->child;
	const bool cut_short = child->pid ? child_was_cut_short(child) : child->stop_signal;
	bool current;

	if (exporter->http) {
		http_close(exporter->http);
		return true;
	}
	if (exporter->plan.waits) {
		unlink(exporter->settings.textfile);
		return true;
	}
	current = collect(exporter);
	monitor_evaluate(&exporter->monitor);
	monitor_close_window(&exporter->monitor, 0);
	return publish(exporter, current, cut_short ? GPMU_COUNT_CUT_SHORT : 0);
}

int main(int argc, char **argv)
{
	static struct exporter exporter;
	bool ok = true;
	int status;

	settings_parse(&exporter.settings, argc, argv);
	start(&exporter);
	if (child_start(&exporter.child)) {
		run(&exporter);
		ok = finish(&exporter) && exporter.monitor.state != MONITOR_FAILED;
	}
	set_forget(exporter.monitor.sampler.set);
	monitor_stop(&exporter.monitor);
	status = child_finish(&exporter.child, 0);
	follow_free(exporter.series.follower);
	settings_free(&exporter.settings);
	return ok || status ? status : EXIT_REFUSED;
}
