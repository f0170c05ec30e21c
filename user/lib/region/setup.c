// SPDX-License-Identifier: LGPL-2.1-or-later
/* The regions' settings, and their hooks for fork() and exit(). */
#include <stdlib.h>
#include <string.h>

#include "region/region.h"

struct gpmu_region_state gpmu_regions = {
	.lock = PTHREAD_MUTEX_INITIALIZER,
	.last_thread = &gpmu_regions.threads,
};

static pthread_once_t once = PTHREAD_ONCE_INIT;
static int key_error;

static void lock_all(void)
{
	pthread_mutex_lock(&gpmu_region_output_lock);
	pthread_mutex_lock(&gpmu_regions.lock);
}

static void unlock_all(void)
{
	pthread_mutex_unlock(&gpmu_regions.lock);
	pthread_mutex_unlock(&gpmu_region_output_lock);
}

/* A child starts afresh, and reports only its own regions. */
static void forget_parent(void)
{
	gpmu_region_keeper_forget();
	gpmu_region_output_forget();
	gpmu_region_threads_forget();
	gpmu_regions.threads = gpmu_regions.leader = NULL;
	gpmu_regions.last_thread = &gpmu_regions.threads;
	gpmu_regions.names = NULL;
	gpmu_regions.anchor = NULL;
	gpmu_regions.nr_lost = 0;
	gpmu_regions.has_main = false;
	gpmu_regions.forked = true;
	pthread_setspecific(gpmu_regions.key, NULL);
	unlock_all();
}

static void at_exit(void)
{
	gpmu_region_await_death();
	gpmu_region_output(REGION_EXIT);
}

static void initialize(void)
{
	key_error = pthread_key_create(&gpmu_regions.key, gpmu_region_end_thread);
	if (key_error)
		return;
	pthread_atfork(lock_all, unlock_all, forget_parent);
	atexit(at_exit);
	__atomic_store_n(&gpmu_regions.prepared, true, __ATOMIC_RELEASE);
}

int gpmu_region_prepare(void)
{
	pthread_once(&once, initialize);
	return key_error ? gpmu_fail(GPMU_ERROR_SYSTEM, key_error, "cannot keep regions: %m") : 0;
}

static const char *from_environment(const char *name, const char *otherwise)
{
	const char *value = secure_getenv(name);

	if (value && value[strspn(value, GPMU_SPACES)])
		return value;
	return otherwise && *otherwise ? otherwise : NULL;
}

static int set_path(char **setting, const char *path)
{
	char *copy = path ? strdup(path) : NULL;

	if (path && !copy)
		return gpmu_fail_memory();
	free(*setting);
	*setting = copy;
	return 0;
}

static int choose_threads(void)
{
	char choice[64];
	const char *word;

	snprintf(choice, sizeof(choice), "%s", from_environment("GPMU_THREADS", "all"));
	word = gpmu_trim(choice);
	gpmu_regions.whole_job = gpmu_same_name(word, "all");
	if (gpmu_regions.whole_job || gpmu_same_name(word, "this"))
		return 0;
	return gpmu_fail(GPMU_ERROR_INVALID, EINVAL, "GPMU_THREADS is '%s'; use all or this", word);
}

static int choose_counts(const char *event_text, const char *metric_text)
{
	struct gpmu_events *events = gpmu_events_new(NULL);
	struct gpmu_metrics *metrics = events ? gpmu_metrics_new(events) : NULL;
	const bool ok = metrics && (!event_text || gpmu_events_add(events, event_text, 0) >= 0);
	const size_t nr_named = ok ? events->count : 0;

	if (!ok || (metric_text && gpmu_metrics_add(metrics, metric_text, 0) < 0)) {
		gpmu_metrics_free(metrics);
		gpmu_events_free(events);
		return gpmu_failure();
	}
	/* A child may have inherited a table, which points to its parent's. */
	if (!gpmu_regions.forked) {
		gpmu_metrics_free(gpmu_regions.metrics);
		gpmu_events_free(gpmu_regions.events);
	}
	gpmu_regions.events = events;
	gpmu_regions.metrics = metrics;
	gpmu_regions.nr_events = events->count;
	gpmu_regions.nr_named = nr_named ?: events->count;
	return 0;
}

/* The paths are taken even if the events are not, so that the report can say why it is empty. */
static int configure(const char *events, const char *metrics, const char *path, const char *save)
{
	if (set_path(&gpmu_regions.path, from_environment("GPMU_REPORT", path)) ||
	    set_path(&gpmu_regions.save_path, from_environment("GPMU_SAVE", save)) ||
	    choose_threads())
		return gpmu_failure();
	events = from_environment("GPMU_EVENTS", events);
	metrics = from_environment("GPMU_METRICS", metrics);
	return choose_counts(events, events || metrics ? metrics : "ipc");
}

int gpmu_region_configure_default(void)
{
	return configure(NULL, NULL, gpmu_regions.path, gpmu_regions.save_path);
}

int gpmu_region_configure(const char *events, const char *metrics, const char *path,
			  const char *save)
{
	int err = gpmu_region_prepare();

	if (err)
		return err;
	lock_all();
	if (gpmu_regions.threads)
		err = gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
				"the regions' events must be chosen before the first region");
	else
		err = configure(events, metrics, path, save);
	unlock_all();
	return err;
}

int gpmu_region_setup(const char *events, const char *path)
{
	return gpmu_region_configure(events, NULL, path, NULL);
}
