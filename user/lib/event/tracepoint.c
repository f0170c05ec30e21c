// SPDX-License-Identifier: LGPL-2.1-or-later
/* Tracepoints, written as "subsystem:name" with or without wildcards. */
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "event/events.h"

#define TRACEFS "/sys/kernel/tracing"
#define WILDCARDS "*?[]!"
#define SMALL "abcdefghijklmnopqrstuvwxyz0123456789_" WILDCARDS
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

bool gpmu_is_tracepoint(struct gpmu_machine *machine, const char *text)
{
	const size_t length = strspn(text, SMALL "-");
	char subsystem[GPMU_MAX_TEXT];
	uint64_t config;

	if (!length || text[length] != ':' || !text[length + 1] ||
	    text[length + 1 + strspn(text + length + 1, SMALL CAPITALS)])
		return false;
	/* An event with a unit mask, or with a bad modifier, looks the same. */
	snprintf(subsystem, sizeof(subsystem), "%.*s", (int)length, text);
	return !gpmu_spelling_lookup(machine, subsystem) && !gpmu_parse_raw(subsystem, &config) &&
	       !gpmu_is_event_family(subsystem);
}

/* The directory of the subsystems, or NULL if the caller cannot read it. */
static const char *find_events(const struct gpmu_machine *machine)
{
	static const char *const places[] = { TRACEFS "/events",
					      "/sys/kernel/debug/tracing/events" };

	for (size_t i = 0; !machine->described && i < ARRAY_SIZE(places); i++)
		if (!faccessat(AT_FDCWD, places[i], R_OK | X_OK, AT_EACCESS))
			return places[i];
	return NULL;
}

static int read_id(const char *events, const char *text, uint64_t *id)
{
	const char *colon = strchr(text, ':');
	char digits[32];
	const int err = gpmu_read_text(digits, sizeof(digits), "%s/%.*s/%s/id", events,
				       (int)(colon - text), text, colon + 1);

	return err ?: gpmu_parse_number(digits, id) ? 0 : -EIO;
}

int gpmu_tracepoint_resolve(struct gpmu_events *events, const char *text, struct gpmu_item *item)
{
	const char *directory = find_events(events->machine);
	struct gpmu_part part = { .type = PERF_TYPE_TRACEPOINT };
	const int err = directory ? read_id(directory, text, &part.config[0]) : -EACCES;

	item->event.source = GPMU_SOURCE_SOFTWARE;
	if (err == -ENOENT || err == -ENOTDIR)
		return gpmu_fail(GPMU_ERROR_UNKNOWN, ENOENT, "unknown tracepoint '%.200s'; see %s",
				 text, directory);
	/* Most fire only in the kernel. */
	if (gpmu_events_perf_access(events) != GPMU_ACCESS_KERNEL)
		return gpmu_fail_perf(EACCES, "a tracepoint");
	if (err == -EACCES)
		return gpmu_fail(GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
				 "cannot look up the tracepoint %.200s; mount tracefs on " TRACEFS
				 ", and run as a user who may read it",
				 text);
	if (err)
		return gpmu_fail(GPMU_ERROR_SYSTEM, -err,
				 "cannot look up the tracepoint %.200s: %m", text);
	item->event.config = part.config[0];
	return gpmu_item_add_part(item, &part);
}

struct expansion {
	const struct gpmu_syntax *syntax;
	gpmu_syntax_visitor *visit;
	void *context;
	const char *events;
	const char *subsystem; /* the one that is being walked */
	size_t nr_found;
};

/* Calls @take for each entry of a directory that matches @pattern, in order. */
static int for_each_match(struct expansion *expansion, const char *directory, const char *pattern,
			  int (*take)(struct expansion *expansion, const char *name))
{
	struct dirent **entries = NULL;
	const int count = scandir(directory, &entries, NULL, versionsort);
	int err = 0;

	if (count < 0 && errno != ENOTDIR && errno != ENOENT && errno != EACCES)
		return gpmu_fail(GPMU_ERROR_SYSTEM, errno, "cannot read %s: %m", directory);
	for (int i = 0; i < count; i++) {
		if (!err && !fnmatch(pattern, entries[i]->d_name, FNM_PERIOD))
			err = take(expansion, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return err;
}

static int take_tracepoint(struct expansion *expansion, const char *name)
{
	const struct gpmu_syntax *pattern = expansion->syntax;
	struct gpmu_syntax one = *pattern;
	uint64_t id;
	int err;

	one.name = one.storage;
	if (snprintf(one.storage, sizeof(one.storage), "%s:%s", expansion->subsystem, name) >=
		    (int)sizeof(one.storage) ||
	    snprintf(one.text, sizeof(one.text), "%s%s", one.storage,
		     pattern->text + strlen(pattern->name)) >= (int)sizeof(one.text))
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL, "'%.40s...' is longer than %d bytes",
				 one.storage, GPMU_MAX_TEXT - 1);
	/* A subsystem also holds plain files, and events that are for ftrace alone. */
	err = read_id(expansion->events, one.name, &id);
	if (err == -ENOENT || err == -ENOTDIR)
		return 0;
	expansion->nr_found++;
	return expansion->visit(expansion->context, &one);
}

static int take_subsystem(struct expansion *expansion, const char *name)
{
	char directory[PATH_MAX];

	snprintf(directory, sizeof(directory), "%s/%s", expansion->events, name);
	expansion->subsystem = name;
	return for_each_match(expansion, directory, strchr(expansion->syntax->name, ':') + 1,
			      take_tracepoint);
}

int gpmu_tracepoints_expand(struct gpmu_machine *machine, const struct gpmu_syntax *syntax,
			    gpmu_syntax_visitor *visit, void *context)
{
	struct expansion expansion = { .syntax = syntax, .visit = visit, .context = context };
	char subsystems[GPMU_MAX_TEXT];

	if (!syntax->malformed && strpbrk(syntax->name, WILDCARDS) &&
	    gpmu_is_tracepoint(machine, syntax->name))
		expansion.events = find_events(machine);
	if (expansion.events) {
		snprintf(subsystems, sizeof(subsystems), "%.*s", (int)strcspn(syntax->name, ":"),
			 syntax->name);
		if (for_each_match(&expansion, expansion.events, subsystems, take_subsystem))
			return gpmu_failure();
	}
	return expansion.nr_found ? 0 : visit(context, syntax);
}
