// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <sys/param.h>

#include "message.h"
#include "run.h"

static int add_followed(struct following *following, struct gpmu_set *set)
{
	const int result = follow_add_targets(following->follower, set);

	following->set = set;
	/* A cgroup that has only just gone is no reason to refuse. */
	if (follow_nr_left_out(following->follower) && gpmu_error_kind() != GPMU_ERROR_TARGET)
		return -1;
	return result;
}

static void add_targets(struct run *run, const struct part *part, struct gpmu_set *set)
{
	const struct target *target = &run->config->options.target;
	int result = 0;

	gpmu_set_time_command(set, run->child.pid);
	if (run->config->style.scope == SCOPE_THREAD)
		threads_add(&run->threads, set, target, &run->child);
	else if (run->following->follower)
		result = add_followed(run->following, set);
	else if (!part->columns)
		result = target_add(target, set, &run->child);
	else if (part->cgroup < 0)
		result = gpmu_set_add_cpus(set, target->cpus);
	else
		result = gpmu_set_add_cgroup(set, target->cgroups.items[part->cgroup].path,
					     target->cpus);
	if (result < 0)
		die_gpmu();
}

static void open_sets(struct run *run)
{
	const struct style *style = &run->config->style;
	const struct plan *plan = run->plan;
	/* Each CPU is best scaled alone, but a cgroup may visit one too briefly for every event. */
	const uint32_t flags = style->scope == SCOPE_ALL && style->cgroups ? GPMU_SET_SUM_CPUS : 0;

	run->samplers = xcalloc(plan->nr_parts, sizeof(*run->samplers));
	for (size_t i = 0; i < plan->nr_parts; i++) {
		run->samplers[i].set = set_new(plan->parts[i].events, flags);
		add_targets(run, &plan->parts[i], run->samplers[i].set);
	}
}

/* The samplers keep their snapshots. */
static void close_sets(struct run *run)
{
	run->threads.set = run->following->set = NULL;
	for (size_t i = 0; i < run->plan->nr_parts; i++) {
		set_free(run->samplers[i].set);
		run->samplers[i].set = NULL;
	}
}

static void set_counting(struct run *run, bool on)
{
	for (size_t i = 0; i < run->plan->nr_parts; i++)
		if (on ? gpmu_set_start(run->samplers[i].set) : gpmu_set_stop(run->samplers[i].set))
			die_gpmu();
}

/* The last row has the highest target. The labels are for free(). */
static struct gpmu_saved_part describe_followed(const struct follower *follower,
						const struct gpmu_snapshot *snapshot)
{
	const size_t nr_rows = gpmu_snapshot_nr_rows(snapshot);
	const size_t nr = nr_rows ? (size_t)gpmu_snapshot_row(snapshot, nr_rows - 1)->target + 1 :
				    1;
	const char **labels = xcalloc(nr, sizeof(*labels));
	int64_t *keys = xcalloc(nr, sizeof(*keys));

	for (size_t i = 0; i < nr_rows; i++) {
		const int target = gpmu_snapshot_row(snapshot, i)->target;
		const struct followed *cgroup = follow_by_target(follower, target);

		labels[target] = labels[target] ?: follow_title(cgroup);
		keys[target] = cgroup->key;
	}
	return (struct gpmu_saved_part){ snapshot, NULL, labels, keys };
}

/* Cgroups keep their names as they were typed. */
static struct gpmu_saved_part describe_part(const struct run *run, size_t index, bool whole)
{
	const struct target *target = &run->config->options.target;
	const struct part *part = &run->plan->parts[index];
	const size_t nr = MAX(MAX(run->threads.nr, target->cgroups.nr), MAX(target->nr_ids, 1));
	const char **labels = xcalloc(nr, sizeof(*labels));
	int64_t *keys = xcalloc(nr, sizeof(*keys));

	for (size_t i = 0; i < nr; i++) {
		const bool is_thread = i < run->threads.nr;

		labels[i] = is_thread		   ? run->threads.names[i] :
			    i < target->cgroups.nr ? target->cgroups.items[i].name :
						     "";
		/* There are either several parts with one target each, or one part. */
		keys[i] = is_thread ? threads_key(&run->threads, (int)i) : (int64_t)(index + i);
	}
	if (part->columns)
		labels[0] = part->cgroup < 0 ? "" : labels[part->cgroup];
	return (struct gpmu_saved_part){ whole ? run->samplers[index].total :
						 run->samplers[index].step,
					 part->columns, labels, keys };
}

static uint64_t ns_of(const struct timeval *time)
{
	return (uint64_t)time->tv_sec * NSEC_PER_SEC + (uint64_t)time->tv_usec * NSEC_PER_USEC;
}

/* The last read, as the @whole run so far or as an interval. It is for free_reading(). */
static struct gpmu_saved_reading make_reading(const struct run *run, bool whole)
{
	struct gpmu_saved_part *parts = xcalloc(run->plan->nr_parts, sizeof(*parts));
	const struct follower *follower = run->following->follower;

	for (size_t i = 0; i < run->plan->nr_parts; i++)
		parts[i] = follower ? describe_followed(follower, whole ? run->samplers->total :
									  run->samplers->step) :
				      describe_part(run, i, whole);
	return (struct gpmu_saved_reading){
		.is_run = whole,
		.elapsed_ns = run->elapsed_ns,
		.parts = parts,
		.nr_parts = run->plan->nr_parts,
		.status = run->timed_out ? 0 : run->child.status,
		.has_usage = run->config->options.target.kind == TARGET_COMMAND &&
			     !run->child.running,
		.user_ns = ns_of(&run->child.usage.ru_utime),
		.system_ns = ns_of(&run->child.usage.ru_stime),
	};
}

static void free_reading(const struct run *run, const struct gpmu_saved_reading *reading)
{
	const char **titles = run->following->follower ? (const char **)reading->parts->labels :
							 NULL;
	const struct gpmu_row *row;

	for (size_t i = 0; titles && (row = gpmu_snapshot_row(reading->parts->snapshot, i)); i++) {
		free((void *)titles[row->target]);
		titles[row->target] = NULL;
	}
	for (size_t i = 0; i < reading->nr_parts; i++) {
		free((void *)reading->parts[i].labels);
		free((void *)reading->parts[i].keys);
	}
	free((void *)reading->parts);
}

/* The command and the report go on if the file cannot. */
static void keep(struct sink *sink, const struct gpmu_saved_reading *reading)
{
	if (!sink->save || sink->save_failed || !gpmu_save_add(sink->save, reading))
		return;
	message("--save: %s", gpmu_error_message());
	sink->save_failed = true;
}

void run_summarize(const struct run *run)
{
	const struct gpmu_saved_reading reading = make_reading(run, true);

	results_add_run(&run->sink->results, &reading);
	free_reading(run, &reading);
}

void run_record(const struct run *run, bool omitted)
{
	struct gpmu_saved_reading reading = make_reading(run, true);

	reading.omitted = omitted;
	keep(run->sink, &reading);
	if (!omitted)
		results_add_run(&run->sink->results, &reading);
	free_reading(run, &reading);
}

/* Reads every set, and with -I prints and saves what is new. If it is @urgent, it always saves. */
static void sample(struct run *run, bool urgent)
{
	struct following *following = run->following;
	struct gpmu_saved_reading interval;

	if (following->follower) {
		follow_prepare(following->follower);
		following->missed |= follow_nr_left_out(following->follower);
	}
	run->elapsed_ns = run->delayed ? 0 : now_ns() - run->start_ns;
	for (size_t i = 0; i < run->plan->nr_parts; i++) {
		struct sampler *sampler = &run->samplers[i];

		if (!sampler_read(sampler))
			die_gpmu();
		if (child_was_cut_short(&run->child) || run->cut_short)
			gpmu_snapshot_mark_cut_short(sampler->total);
		/* An interval is exact for its span, unless the run ended with it. */
		if (run->cut_short)
			gpmu_snapshot_mark_cut_short(sampler->step);
	}
	if (!run->config->interval_ns && !urgent)
		return;
	interval = make_reading(run, false);
	keep(run->sink, &interval);
	if (run->config->interval_ns)
		results_print_interval(&run->sink->results, &interval);
	free_reading(run, &interval);
	/* Totals need every cgroup that there has been. Intervals alone can go on for ever. */
	if (following->follower && run->config->interval_ns && !run->config->style.summary &&
	    !run->sink->save && run->config->repeat == 1)
		follow_prune(following->follower, run->samplers->step);
}

static void obey(struct run *run)
{
	const enum request request = control_next(run->control);

	if (request == REQUEST_NONE)
		return;
	if (request != REQUEST_PING)
		set_counting(run, request == REQUEST_ENABLE);
	control_ack(run->control);
	/* As in perf, no interval spans a change. */
	if (request != REQUEST_PING && run->config->interval_ns && !run->delayed)
		sample(run, false);
}

static uint64_t time_limit(const struct run *run)
{
	return run->config->timeout_ns ? run->start_ns + run->config->timeout_ns : NO_DEADLINE;
}

static void start_counting(struct run *run)
{
	set_counting(run, !run->config->start_disabled);
	run->delayed = false;
	run->start_ns = run->tick_ns = now_ns();
	child_set_deadline(time_limit(run));
}

bool run_start(struct run *run)
{
	const struct config *config = run->config;

	child_prepare(&run->child, config->options.target.command);
	open_sets(run);
	/* Nothing more can be refused, so a refusal has left an old file as it was. */
	if (!run->sink->results.report->file) {
		run->sink->save = config_open_save(config, &run->sink->results);
		config_open_report(config, run->sink->results.report);
	}
	run->delayed = config->delay_ns;
	if (!run->delayed)
		start_counting(run);
	if (!child_start(&run->child))
		return false;
	if (run->delayed)
		run->start_ns = now_ns() + config->delay_ns;
	return true;
}

/* Returns false if the run is over. Its last interval is read once the sets have stopped. */
static bool take_deadline(struct run *run, uint64_t deadline_ns)
{
	if (run->delayed) {
		start_counting(run);
		return true;
	}
	run->timed_out = deadline_ns == time_limit(run);
	if (run->timed_out || ++run->nr_intervals == run->config->interval_count)
		return false;
	run->tick_ns = now_ns();
	sample(run, false);
	return true;
}

bool run_wait(struct run *run)
{
	const struct config *config = run->config;

	while (!run->sink->results.report->lost) {
		struct pollfd control = { .fd = run->control->fd, .events = POLLIN };
		const uint64_t tick_ns =
			run->delayed ?
				run->start_ns :
				sampler_deadline(run->start_ns, config->interval_ns, run->tick_ns);
		const uint64_t deadline_ns = MIN(tick_ns, time_limit(run));
		const enum wake wake = follow_wait(&config->options.target, &run->child, &control,
						   control.fd >= 0, deadline_ns);

		if (wake == WAKE_END)
			break;
		if (control.revents)
			obey(run);
		if (wake == WAKE_DEADLINE && !take_deadline(run, deadline_ns))
			break;
		if (wake == WAKE_GRACE) {
			sample(run, true);
			return true;
		}
	}
	return false;
}

/* A signal is the usual end of a run that has no command and no set length. */
static bool was_cut_short(const struct run *run)
{
	const struct config *config = run->config;

	if (child_was_cut_short(&run->child))
		return true;
	if (!run->child.stop_signal)
		return false;
	return config->repeat != 1 ||
	       (!run->child.pid && (config->timeout_ns || config->interval_count));
}

void run_stop(struct run *run)
{
	set_counting(run, false);
	run->cut_short = was_cut_short(run);
	sample(run, false);
	close_sets(run);
	if (run->timed_out)
		child_terminate(&run->child);
}

int run_finish(struct run *run)
{
	enum wake wake = WAKE_GRACE;

	close_sets(run);
	for (size_t i = 0; i < run->plan->nr_parts; i++)
		sampler_close(&run->samplers[i]);
	free(run->samplers);

	/* Counting may have stopped before the time was up. */
	while (run->child.running && !run->timed_out && wake == WAKE_GRACE)
		wake = child_wait(&run->child, NULL, 0, time_limit(run));
	if (wake == WAKE_DEADLINE) {
		run->timed_out = true;
		child_terminate(&run->child);
	}
	child_finish(&run->child, 0);
	threads_free(&run->threads);
	return run->child.status;
}
