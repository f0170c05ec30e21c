// SPDX-License-Identifier: GPL-2.0-or-later
#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "load.h"
#include "message.h"
#include "output.h"

bool is_directory(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISDIR(status.st_mode);
}

struct gpmu_metrics *load_metrics(const struct gpmu_saved *saved, const struct arguments *named)
{
	struct gpmu_metrics *metrics = gpmu_saved_new_metrics(saved, !named->nr);
	char *list = arguments_join(named);
	const char *note;

	if (!metrics)
		die_gpmu();
	if (list && gpmu_metrics_add(metrics, list, 0) < 0)
		die("%s: %s", gpmu_saved_get_info(saved)->path, gpmu_error_message());
	for (size_t i = 0; (note = gpmu_metrics_note(metrics, i)); i++)
		message("%s", note);
	free(list);
	return metrics;
}

static void start_job(struct loaded *loaded, struct gpmu_saved *saved,
		      const struct request *request)
{
	loaded->first = saved;
	loaded->info = gpmu_saved_get_info(saved);
	loaded->metrics = load_metrics(saved, request->metrics);
	/* These leave the list as it is if they fail. */
	if (!gpmu_metrics_count(loaded->metrics))
		gpmu_metrics_add(loaded->metrics, "ipc", 0);
	for (size_t i = 0; request->wishes && i < request->wishes->nr; i++)
		gpmu_metrics_add(loaded->metrics, request->wishes->items[i], 0);
	loaded->job = allocated(gpmu_job_new(loaded->info, loaded->metrics, request->flags));
}

static void add_file(struct loaded *loaded, const char *path, const struct request *request)
{
	struct gpmu_saved *saved = request->opened ?: gpmu_saved_open(path);

	if (!saved)
		die_gpmu();
	if (!loaded->job)
		start_job(loaded, saved, request);
	if (gpmu_job_add_file(loaded->job, saved))
		die_gpmu();
	if (saved != loaded->first)
		gpmu_saved_close(saved);
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && entry->d_type != DT_DIR;
}

/* A process adds its id to a name that is in use. */
static int is_named_as_ours(const struct dirent *entry)
{
	return is_visible(entry) &&
	       !fnmatch("*.gpmu*(.+([0-9]))", entry->d_name, FNM_CASEFOLD | FNM_EXTMATCH);
}

static void add_directory(struct loaded *loaded, const char *path, const struct request *request)
{
	struct dirent **entries = NULL;
	int nr = scandir(path, &entries, is_named_as_ours, versionsort);

	if (!nr) {
		free(entries);
		nr = scandir(path, &entries, is_visible, versionsort);
	}
	if (nr < 0)
		die("cannot read '%s': %m", path);
	if (!nr)
		die("the directory '%s' has no files; save each rank's with `gpmu-read --save`",
		    path);
	for (int i = 0; i < nr; i++) {
		char *file = xasprintf("%s%s%s", path, fnmatch("*/", path, 0) ? "/" : "",
				       entries[i]->d_name);

		add_file(loaded, file, request);
		free(file);
		free(entries[i]);
	}
	free(entries);
}

void load_job(struct loaded *loaded, const char *const *paths, size_t nr_paths,
	      const struct request *request)
{
	struct request own = *request;

	*loaded = (struct loaded){ 0 };
	own.flags |= is_directory(paths[0]) ? GPMU_JOB_WHOLE : 0;
	for (size_t i = 0; i < nr_paths; i++) {
		if (is_directory(paths[i]))
			add_directory(loaded, paths[i], &own);
		else
			add_file(loaded, paths[i], &own);
	}
	if (gpmu_job_finish(loaded->job))
		die_gpmu();
}

void loaded_free(struct loaded *loaded)
{
	gpmu_job_free(loaded->job);
	gpmu_metrics_free(loaded->metrics);
	gpmu_saved_close(loaded->first);
}

FILE *load_open_output(const char *option, const char *pattern)
{
	char *path = gpmu_path_expand(pattern ?: "-");
	struct stat status;

	if (!path)
		die("%s: %s", option, gpmu_error_message());
	if (!stat(path, &status) && S_ISREG(status.st_mode) &&
	    (gpmu_saved_open(path) || !fnmatch("*.gpmu", path, FNM_CASEFOLD)))
		die("%s would overwrite the saved run '%s'; give it a name of its own", option,
		    path);
	free(path);
	return output_open(pattern ?: "-", false);
}
