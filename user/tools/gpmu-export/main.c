// SPDX-License-Identifier: GPL-2.0-or-later
/* gpmu-export: counters for Prometheus, by HTTP or in a file. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "http.h"
#include "message.h"
#include "number.h"
#include "output.h"
#include "page.h"
#include "settings.h"
#include "textfile.h"

const char tool_name[] = "gpmu-export";

/* A second scraper, just after the first, would otherwise get metrics of a few milliseconds. */
#define MIN_WINDOW_NS (500 * NSEC_PER_MSEC)

struct exporter {
	struct settings settings;
	struct child child;
	struct sources sources;
	struct monitor_plan plan;
	struct monitor monitor;
	struct http *http;
	int file_error; /* from the last write */
};

static void say(enum monitor_level level, const char *text)
{
	message("%s", text);
}

static bool collect(struct exporter *exporter)
{
	struct monitor *monitor = &exporter->monitor;
	bool current;

	sources_follow(&exporter->sources, monitor->set);
	current = monitor_collect(monitor);
	if (current)
		sources_drop_partial_metrics(&exporter->sources, monitor->metrics);
	sources_prune(&exporter->sources, monitor->set);
	return current;
}

static char *render(const struct exporter *exporter, bool current, size_t *size)
{
	char *text = NULL;
	FILE *file = open_memstream(&text, size);

	if (file)
		page_print(file, &exporter->monitor, &exporter->sources, current,
			   exporter->http ? MIN_WINDOW_NS : 0);
	if (!file || ferror(file) || fclose(file))
		die("out of memory");
	return text;
}

static char *scrape(void *exporter, size_t *size)
{
	return render(exporter, collect(exporter), size);
}

/* To the file, or else to standard output. Returns false, after one message, if that failed. */
static bool publish(struct exporter *exporter, bool current)
{
	const char *path = exporter->settings.textfile;
	size_t size;
	char *text = render(exporter, current, &size);
	const int error = path ? textfile_write(path, text, size) : 0;

	if (!path)
		fwrite(text, 1, size, stdout);
	else if (error && error != exporter->file_error)
		message("cannot write %s: %s", path, strerror(error));
	exporter->file_error = error;
	free(text);
	return !error && output_flush(stdout);
}

/* Finds out now, rather than after an interval or a command, whether the file can be written. */
static void check_textfile(const char *path)
{
	char *trial = xasprintf("%s.%d", path, getpid());
	const int error = textfile_write(trial, "", 0);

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
	const bool cgroups = target->kind == TARGET_CGROUPS;

	exporter->sources.target = target;
	exporter->sources.child = &exporter->child;
	exporter->sources.by = settings->by;
	exporter->plan = (struct monitor_plan){
		.backend = options_backend(options),
		.event_lists = options->event_lists.items,
		.nr_event_lists = options->event_lists.nr,
		.rules = &settings->rules,
		.event_flags = options->event_flags,
		.set_flags = cgroups && settings->by == GPMU_BY_MACHINE ? GPMU_SET_SUM_CPUS : 0,
		.lenient = settings->lenient,
		.patient = !settings->once && !target->command,
		.data = &exporter->sources,
		.say = say,
		.add_targets = sources_add_targets,
		.tally_of = sources_tally_of,
	};

	if (settings->textfile)
		check_textfile(settings->textfile);
	child_prepare(&exporter->child, target->command);
	if (settings->listen)
		exporter->http = http_listen(settings->listen, scrape, exporter);
	monitor_start(&exporter->monitor, &exporter->plan);
	if (exporter->monitor.state == MONITOR_FAILED)
		exit(EXIT_REFUSED);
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
	if (current)
		monitor_judge(&exporter->monitor);
	if (writes)
		publish(exporter, current);
}

/* Returns when the command, the tasks or --once's interval has ended, or on a signal. */
static void run(struct exporter *exporter)
{
	const struct settings *settings = &exporter->settings;
	struct pollfd server = { exporter->http ? http_fd(exporter->http) : -1, POLLIN, 0 };
	uint64_t tick_ns = now_ns() + settings->interval_ns;

	while (exporter->monitor.state != MONITOR_FAILED) {
		const uint64_t http_ns = exporter->http ? http_deadline(exporter->http) : tick_ns;

		if (target_wait(&settings->options.target, &exporter->child, &server, 1,
				http_ns < tick_ns ? http_ns : tick_ns) == WAKE_END)
			return;
		if (exporter->http)
			http_run(exporter->http);
		if (now_ns() < tick_ns)
			continue;
		if (settings->once && !exporter->child.pid)
			return;
		tick(exporter);
		tick_ns = now_ns() + settings->interval_ns;
	}
}

static bool finish(struct exporter *exporter)
{
	const struct settings *settings = &exporter->settings;
	bool current;

	if (exporter->http) {
		http_close(exporter->http);
		return true;
	}
	/* A file that nobody updates would pass for a machine on which nothing happens. */
	if (exporter->plan.patient) {
		unlink(settings->textfile);
		return true;
	}
	current = collect(exporter);
	if (current)
		monitor_judge(&exporter->monitor);
	return publish(exporter, current);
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
	monitor_stop(&exporter.monitor);
	status = child_finish(&exporter.child, 0);
	sources_free(&exporter.sources);
	settings_free(&exporter.settings);
	return ok || status ? status : EXIT_REFUSED;
}
