// SPDX-License-Identifier: GPL-2.0-or-later
/* gpmu-export: counters for Prometheus, by HTTP or in a file. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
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
	struct http *http;
	int file_error; /* from the last write */
	int file_lock; /* a descriptor of the file, or -1 */
};

static void log_line(int priority, const char *text)
{
	message("%s", text);
}

static char *render(struct exporter *exporter, bool last, uint32_t more_flags, size_t *size)
{
	char *text = NULL;
	FILE *file = allocated(open_memstream(&text, size));

	page_print(file, &exporter->series, last, more_flags);
	if (ferror(file) || fclose(file))
		die("out of memory");
	return text;
}

static char *scrape(void *data, size_t *size)
{
	struct exporter *exporter = data;

	series_collect(&exporter->series);
	series_close_window(&exporter->series, MIN_WINDOW_NS);
	return render(exporter, false, 0, size);
}

/* Locks the file that has the name now, since two exporters would wipe out each other's series. */
static void own_textfile(struct exporter *exporter)
{
	const char *path = exporter->settings.textfile;

	if (exporter->file_lock >= 0)
		close(exporter->file_lock);
	exporter->file_lock = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (exporter->file_lock >= 0 && flock(exporter->file_lock, LOCK_EX | LOCK_NB) &&
	    errno == EWOULDBLOCK)
		die("another process is writing %s; give each exporter its own file", path);
}

static int write_textfile(struct exporter *exporter, const char *text, size_t size)
{
	int error;

	own_textfile(exporter);
	error = replace_file(exporter->settings.textfile, text, size, NULL);
	own_textfile(exporter);
	return error;
}

/* To the file, or else to standard output. Returns false, after one message, if that failed. */
static bool publish(struct exporter *exporter, bool last, uint32_t more_flags)
{
	const char *path = exporter->settings.textfile;
	size_t size;
	char *text = render(exporter, last, more_flags, &size);
	FILE *output = path ? NULL : output_open("-", false);
	const int error = path ? write_textfile(exporter, text, size) : 0;

	if (output)
		fwrite(text, 1, size, output);
	if (error && error != exporter->file_error)
		message("cannot write %s: %s", path, strerror(error));
	/* A file that nobody updates would pass for a machine on which nothing happens. */
	if (error && exporter->series.plan.waits)
		unlink(path);
	exporter->file_error = error;
	free(text);
	return output ? output_close(output) : !error;
}

/* Finds out now, rather than after an interval or a command, whether the file can be written. */
static void check_textfile(struct exporter *exporter)
{
	const char *path = exporter->settings.textfile;
	char *trial = xasprintf("%s.%d", path, getpid());
	const int error = replace_file(trial, "", 0, NULL);

	if (error)
		die("cannot write %s: %s", path, strerror(error));
	unlink(trial);
	free(trial);
	exporter->file_lock = -1;
	own_textfile(exporter);
}

static void start(struct exporter *exporter)
{
	const struct settings *settings = &exporter->settings;
	const struct options *options = &settings->options;
	const struct target *target = &options->target;
	const bool sums = target->kind == TARGET_CGROUPS && settings->by == GPMU_BY_MACHINE;

	exporter->series = (struct series){
		.target = target,
		.child = &exporter->child,
		.by = settings->by,
	};
	exporter->series.plan = (struct monitor_plan){
		.backend = options_backend(options),
		.event_lists = options->event_lists.items,
		.nr_event_lists = options->event_lists.nr,
		.subjects = &settings->subjects,
		.event_flags = options->event_flags,
		.set_flags = sums ? GPMU_SET_SUM_CPUS : 0,
		.interval_ns = settings->interval_ns,
		.skip_refused = settings->skip_refused,
		.waits = !settings->once && !target->command,
		.log = log_line,
	};

	if (settings->textfile)
		check_textfile(exporter);
	child_prepare(&exporter->child, target->command);
	if (settings->listen)
		exporter->http = http_listen(settings->listen, scrape, exporter);
	series_start(&exporter->series);
	if (exporter->series.monitor.state == MONITOR_FAILED)
		exit(EXIT_REFUSED);
	if (exporter->http)
		message("serving %s", http_url(exporter->http));
}

/* What is done each interval, whether or not anyone scrapes. */
static void tick(struct exporter *exporter)
{
	const struct settings *settings = &exporter->settings;
	const bool writes = settings->textfile && !settings->once;
	struct series *series = &exporter->series;

	series_retry(series);
	if (!writes && !settings->samples && series->monitor.state != MONITOR_WAITING &&
	    settings->options.target.kind != TARGET_CGROUPS)
		return;
	series_collect(series);
	monitor_evaluate(&series->monitor);
	if (writes) {
		series_close_window(series, 0);
		publish(exporter, false, 0);
	}
}

/* Returns when the command, the tasks or --once's interval has ended, or on a signal. */
static void run(struct exporter *exporter)
{
	const struct settings *settings = &exporter->settings;
	struct http *http = exporter->http;
	const uint64_t start_ns = now_ns();
	uint64_t tick_ns = start_ns + settings->interval_ns;

	while (exporter->series.monitor.state != MONITOR_FAILED) {
		struct pollfd clients = { .fd = http ? http_fd(http) : -1, .events = POLLIN };
		const uint64_t http_ns = http ? http_deadline(http) : NO_DEADLINE;
		const enum wake wake = follow_wait(&settings->options.target, &exporter->child,
						   &clients, 1, MIN(http_ns, tick_ns));

		if (wake == WAKE_END)
			return;
		/* The last page replaces this one, which it could not on standard output. */
		if (wake == WAKE_GRACE && settings->textfile) {
			series_collect(&exporter->series);
			publish(exporter, true, GPMU_COUNT_CUT_SHORT);
		}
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

	if (exporter->http) {
		http_close(exporter->http);
		return true;
	}
	if (exporter->series.plan.waits) {
		unlink(exporter->settings.textfile);
		return true;
	}
	series_collect(&exporter->series);
	monitor_evaluate(&exporter->series.monitor);
	series_close_window(&exporter->series, 0);
	return publish(exporter, true, cut_short ? GPMU_COUNT_CUT_SHORT : 0);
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
		ok = finish(&exporter) && exporter.series.monitor.state != MONITOR_FAILED;
	}
	series_stop(&exporter.series);
	status = child_finish(&exporter.child, 0);
	settings_free(&exporter.settings);
	return ok || status ? status : EXIT_REFUSED;
}
