// SPDX-License-Identifier: GPL-2.0-or-later
/* gpmu-profile: counts and metrics for each function, from a threshold on each event. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "message.h"
#include "output.h"
#include "run.h"

const char tool_name[] = "gpmu-profile";

struct files {
	FILE *table, *pprof;
	struct gpmu_save *save;
};

/* As with gpmu-read, a command keeps its standard output to itself. */
static void open_files(struct files *files, const struct settings *settings,
		       const struct plan *plan)
{
	files->save = settings->save ? save_open(plan, settings) : NULL;
	files->pprof = settings->pprof ? output_open(settings->pprof, false) : NULL;
	if (settings->options.target.command && !settings->output)
		files->table = output_open_fd(STDERR_FILENO);
	else
		files->table = output_open(settings->output ?: "-", false);
}

/* Returns false if --strict is not met. */
static bool explain_flags(const struct profile *profile, bool strict)
{
	uint32_t told = 0;

	for (size_t i = 0; i < profile->plan->nr_events; i++) {
		for (uint32_t flags = profile->totals[i].flags & ~told; flags; flags &= flags - 1)
			message("%s%s %s", strict ? "--strict: " : "",
				gpmu_events_get(profile->plan->events, i)->name,
				gpmu_count_flag_text(flags & -flags));
		told |= profile->totals[i].flags;
	}
	return !strict || !told;
}

static bool write_files(const struct files *files, struct profile *profile,
			const struct settings *settings)
{
	bool good = true;

	profile_settle(profile);
	if (files->save)
		good = save_profile(files->save, profile);
	if (files->pprof) {
		profile_write_pprof(profile, files->pprof);
		good &= output_close(files->pprof);
	}
	good &= explain_flags(profile, settings->style.strict);
	profile_show(profile, settings, files->table);
	return output_close(files->table) && good;
}

/* Returns whether the command may run again. */
static bool sample(struct run *run)
{
	const struct child *child = &run->child;

	run_sample(run);
	/* Like a shell, this keeps quiet about the signals that were meant. */
	if (child->killed_by && child->killed_by != SIGPIPE &&
	    child->killed_by != (child->stop_signal	?:
					 run->timed_out ? SIGTERM :
							  0))
		message("%s: %s", child->name, strsignal(child->killed_by));
	run->profile->status = run->timed_out ? 0 : child->status;
	return !child->running && !child->stop_signal && !run->profile->status;
}

int main(int argc, char **argv)
{
	static struct settings settings;
	static struct profile profile;
	static struct files files;
	static struct plan plan;
	static struct run run;
	size_t done = 0;
	int status;
	bool good;

	settings_parse(&settings, argc, argv);
	plan_make(&plan, &settings);
	profile_init(&profile, &plan, settings.by);
	do {
		run = (struct run){ .settings = &settings,
				    .pass = &plan.passes[done],
				    .profile = &profile };
		run_open(&run);
		/* Last, so that a refusal leaves old files as they were. */
		if (!done)
			open_files(&files, &settings, &plan);
		if (!child_start(&run.child))
			return run.child.status;
		done++;
	} while (sample(&run) && done < plan.nr_passes);
	if (done < plan.nr_passes)
		message("run %zu of %zu did not end well, so the rest are left out", done,
			plan.nr_passes);

	good = write_files(&files, &profile, &settings);
	status = child_finish(&run.child, 0);
	profile_free(&profile);
	plan_free(&plan);
	options_free(&settings.options);
	return status || good ? status : EXIT_REFUSED;
}
