// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "message.h"
#include "output.h"
#include "report.h"
#include "text.h"

/* Most reports then go out in one write, and do not mix with those of other MPI ranks. */
enum {
	BUFFER_SIZE = 65536
};

static const struct {
	uint32_t flag;
	const char *meaning;
} doubts[] = {
	{ GPMU_COUNT_DISTURBED,
	  "was disturbed: something else wrote or took its counter; see `gpmu-ctl status`" },
	{ GPMU_COUNT_UNVERIFIED,
	  "is allowed only by the module's tier= parameter, and may read zero; see `gpmu-ctl status`" },
	{ GPMU_COUNT_MISSED,
	  "is too low: a task was not followed, as when it gains privilege or passes a limit" },
	{ GPMU_COUNT_NOT_SUPPORTED, "is not supported" },
	{ GPMU_COUNT_NOT_COUNTED, "was not counted" },
	{ GPMU_COUNT_PARTIAL,
	  "is too low: for some of the time it was not counted, nor estimated" },
	{ GPMU_COUNT_SCALED,
	  "is an estimate: it had a counter for part of the time; count fewer events at once" },
};

void report_init(struct report *report, const struct config *config, const struct plan *plan)
{
	size_t nr_columns;

	*report = (struct report){ .config = config, .plan = plan, .figures = figures_new(plan) };
	report->format = config->json	   ? &format_json :
			 config->separator ? &format_csv :
					     &format_text;
	if (config->json)
		report->tier = gpmu_machine_get_info(plan->machine)->tier;

	figures_columns(report->figures, NULL, &nr_columns);
	if (config->metric_only && !nr_columns)
		die("--metric-only has nothing to show for these events; add -M, as in -M ipc");
}

static FILE *open_descriptor(int fd)
{
	const int mode = fcntl(fd, F_GETFL);
	FILE *file;

	if (mode < 0 || (mode & O_ACCMODE) == O_RDONLY)
		die("descriptor %d is not open for writing; redirect it, as in %d>FILE", fd, fd);
	file = fdopen(fd, "w");
	if (!file)
		die("cannot write to descriptor %d: %m", fd);
	return file;
}

void report_open(struct report *report, enum gpmu_backend backend)
{
	static char buffer[BUFFER_SIZE];
	const struct config *config = report->config;
	struct stat status;

	report->backend = backend;
	if (report->file)
		return;
	if (config->output)
		report->file = output_open(config->output, config->append);
	else if (config->log_fd > 0)
		report->file = open_descriptor(config->log_fd);
	else
		report->file = config->options.target.command ? open_descriptor(STDERR_FILENO) :
								stdout;
	setvbuf(report->file, buffer, _IOFBF, sizeof(buffer));

	report->needs_header = config->header || config->metric_only;
	if (config->header && config->append && !fstat(fileno(report->file), &status) &&
	    status.st_size)
		report->needs_header = false;
	if (config->output && report->file != stdout && !config->json && !config->header) {
		const time_t now = time(NULL);

		fprintf(report->file, "# started on %s\n", ctime(&now));
	}
}

const char *line_excuse(const struct line *line)
{
	return line->flags & GPMU_COUNT_NOT_SUPPORTED ? "<not supported>" : "<not counted>";
}

static void note_flags(struct report *report, uint32_t flags, const char *name)
{
	for (uint32_t fresh = flags & ~report->flags; fresh; fresh &= fresh - 1)
		report->flagged[__builtin_ctz(fresh)] = name;
	report->flags |= flags;
}

/* As in perf, the threads of a whole machine are shown only if they counted something. */
static bool is_idle(const struct report *report, const struct cell *cell)
{
	const struct config *config = report->config;

	return config->scope == SCOPE_THREAD && config->options.target.kind == TARGET_CPUS &&
	       !(cell_value(cell) > 0) && (cell_has_figure(cell) || !cell->enabled_ns);
}

static bool is_idle_row(const struct report *report, const struct row *row)
{
	for (size_t i = 0; i < report->plan->nr_events; i++)
		if (!figures_is_duration(report->figures, i) && !is_idle(report, &row->events[i]))
			return false;
	return report->config->scope == SCOPE_THREAD &&
	       report->config->options.target.kind == TARGET_CPUS;
}

static bool is_shown(const struct report *report, const struct row *row, size_t event)
{
	if (event == report->plan->nr_events)
		return !is_idle_row(report, row);
	if (figures_is_duration(report->figures, event) && row != report->table->rows &&
	    row[-1].cgroup == row->cgroup)
		return false;
	return row->events[event].runs && !is_idle(report, &row->events[event]);
}

static void print_event(struct report *report, const struct row *row, size_t event)
{
	struct line line = { .row = row };
	const struct figure *figures;
	size_t nr, i = 0;

	if (!is_shown(report, row, event)) {
		/* A zero that is left out may still be in doubt. */
		if (event < report->plan->nr_events)
			note_flags(report, row->events[event].flags & ~GPMU_COUNT_NOT_COUNTED,
				   report->plan->names[event]);
		return;
	}
	figures = figures_beside(report->figures, report->table, row, event, &nr);
	if (event < report->plan->nr_events) {
		line.event = gpmu_events_get(report->plan->events, event);
		line.name = report->plan->names[event];
		line.cell = &row->events[event];
		line.flags = line.cell->flags;
		if (cell_has_figure(line.cell))
			line.count = report->config->no_scale ? &line.cell->raw :
								&line.cell->scaled;
		if (report->config->no_scale && line.flags & GPMU_COUNT_SCALED)
			line.flags = (line.flags & ~GPMU_COUNT_SCALED) | GPMU_COUNT_PARTIAL;
		if (nr)
			line.figure = &figures[i++];
		note_flags(report, line.flags, line.name);
		report->format->line(report, &line);
	}
	for (; i < nr; i++) {
		line = (struct line){
			.row = row, .name = "", .figure = &figures[i], .flags = figures[i].flags
		};
		note_flags(report, line.flags, figures[i].label);
		report->format->line(report, &line);
	}
}

static void print_columns(struct report *report, const struct row *row)
{
	size_t nr;
	const struct figure *figures = figures_columns(report->figures, row, &nr);
	const bool idle = is_idle_row(report, row);
	uint32_t flags = 0;

	for (size_t i = 0; i < nr; i++) {
		note_flags(report, figures[i].flags & ~(idle ? GPMU_COUNT_NOT_COUNTED : 0),
			   figures[i].label);
		flags |= figures[i].flags;
	}
	if (!idle)
		report->format->columns(report, row, figures, nr, flags);
}

/* Where the block of rows that begins at @first ends: --for-each-cgroup makes one for each. */
static size_t block_end(const struct report *report, size_t first)
{
	const struct table *table = report->table;
	size_t end = first;

	if (!report->config->options.target.cgroup_patterns)
		return table->nr_rows;
	while (end < table->nr_rows && table->rows[end].cgroup == table->rows[first].cgroup)
		end++;
	return end;
}

static void print_block(struct report *report, const struct row *rows, size_t nr_rows)
{
	const size_t nr_events = report->plan->nr_events + 1;
	const bool by_row = scope_sums_cpus(report->config->scope);

	for (size_t i = 0; i < nr_rows * nr_events; i++) {
		if (by_row)
			print_event(report, &rows[i / nr_events], i % nr_events);
		else
			print_event(report, &rows[i % nr_rows], i / nr_rows);
	}
}

static void explain(const struct report *report, uint32_t flags, const char *prefix)
{
	for (size_t i = 0; i < ARRAY_SIZE(doubts); i++)
		if (flags & doubts[i].flag)
			message("%s%s %s", prefix, report->flagged[__builtin_ctz(doubts[i].flag)],
				doubts[i].meaning);
}

/* The flags that CSV has no column for, which are therefore explained as soon as they are met. */
static uint32_t hidden_flags(const struct config *config)
{
	uint32_t flags = GPMU_COUNT_DISTURBED | GPMU_COUNT_UNVERIFIED | GPMU_COUNT_MISSED;

	/* Whoever asks for raw counts knows that they are partial. */
	if (!config->no_scale)
		flags |= GPMU_COUNT_PARTIAL;
	if (config->separator && config->metric_only)
		flags |= GPMU_COUNT_SCALED;
	return flags;
}

static bool print_table(struct report *report, const struct table *table)
{
	const struct config *config = report->config;
	const uint32_t known = report->flags;
	bool written;

	report->table = table;
	if (report->format->begin)
		report->format->begin(report);
	for (size_t first = 0, end; first < table->nr_rows; first = end) {
		end = config->metric_only ? first + 1 : block_end(report, first);
		if (config->metric_only)
			print_columns(report, &table->rows[first]);
		else
			print_block(report, &table->rows[first], end - first);
	}
	if (report->format->end)
		report->format->end(report);
	written = output_flush(report->file);
	/* --strict explains them all at the end. */
	if (!config->strict)
		explain(report, report->flags & hidden_flags(config) & ~known, "");
	return written;
}

bool report_interval(struct report *report, const struct table *table, uint64_t time_ns)
{
	bool written;

	report->timing = NULL;
	report->time_ns = time_ns;
	written = print_table(report, table);
	report->nr_intervals++;
	return written;
}

bool report_totals(struct report *report, const struct table *table, const struct timing *timing)
{
	report->timing = timing;
	return print_table(report, table);
}

bool report_verdict(struct report *report, const struct mean *metrics)
{
	const struct plan *plan = report->plan;
	char *target = target_retype(&report->config->options.target), *sentence, *next;
	double *values = xcalloc(plan->nr_metrics, sizeof(*values));

	for (size_t i = 0; i < plan->nr_metrics; i++)
		values[i] = metrics[i].nr ? (double)metrics[i].value : NAN;
	if (gpmu_metrics_verdict(plan->metrics, values, target, &sentence, &next) < 0) {
		message("%s", gpmu_error_message());
	} else {
		report->format->verdict(report, sentence, next);
		free(sentence);
		free(next);
	}
	free(values);
	free(target);
	return output_flush(report->file);
}

bool report_close(struct report *report)
{
	const uint32_t faults = report->config->strict ? report->flags : 0;
	const bool written = !report->file || !report->config->output || output_close(report->file);

	/* The one implies the other. */
	explain(report,
		faults & GPMU_COUNT_NOT_SUPPORTED ? faults & ~GPMU_COUNT_NOT_COUNTED : faults,
		"--strict: ");
	figures_free(report->figures);
	return written && !faults;
}
