// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "message.h"
#include "number.h"
#include "threshold.h"

static const struct {
	const char *name;
	enum gpmu_trigger trigger;
} known[] = {
	{ "--every", GPMU_TRIGGER_EVERY }, { "--once", GPMU_TRIGGER_ONCE },
	{ "--above", GPMU_TRIGGER_ABOVE }, { "--clear-below", GPMU_TRIGGER_NONE },
	{ "--name", GPMU_TRIGGER_NONE },
};

bool is_threshold_option(int option)
{
	return option >= OPTION_EVERY && option <= OPTION_NAME;
}

const char *threshold_option_name(enum threshold_option option)
{
	return known[option - OPTION_EVERY].name;
}

static char *take_count(const char *text, uint64_t *count)
{
	const int err = parse_count(text, count);

	if (err == -EINVAL)
		return xasprintf("'%s' is not a whole number; write it like 5000, 5k, 2.5M or 1e6",
				 text);
	if (err || !*count || *count > GPMU_MAX_THRESHOLD)
		return xasprintf("'%s' is out of range; give 1 to 2^62", text);
	return NULL;
}

static char *take_rate(const char *text, uint64_t *count, uint64_t *window_ns)
{
	char *number, *period, *problem;
	int err;

	if (!strchr(text, '/'))
		return xasprintf("'%s' has no period; write it like 2M/s or 50k/100ms", text);
	period = xstrdup(text);
	number = strsep(&period, "/");
	problem = take_count(number, count);
	err = parse_duration(period, NSEC_PER_SEC, window_ns);
	if (!problem && err == -EINVAL)
		problem = xasprintf("'%s' is not a period; write it like s, 100ms or 5m", period);
	if (!problem && (err || *window_ns < GPMU_MIN_WINDOW_NS || *window_ns > GPMU_MAX_WINDOW_NS))
		problem = xasprintf("'%s' is out of range; give a period of 10ms to 24h", period);
	free(number);
	return problem;
}

char *threshold_parse(struct threshold *threshold, enum threshold_option option, const char *text)
{
	const enum gpmu_trigger trigger = known[option - OPTION_EVERY].trigger;
	struct threshold taken = *threshold;
	char *problem = NULL;

	if (trigger && taken.trigger)
		return xasprintf("'%s' is a second threshold; name the event again before it",
				 text);
	if ((option == OPTION_NAME && *taken.name) ||
	    (option == OPTION_CLEAR_BELOW && taken.clear_below))
		return xasprintf("'%s' is the second for one threshold; put each after its event",
				 text);

	if (option == OPTION_ABOVE)
		problem = take_rate(text, &taken.count, &taken.window_ns);
	else if (trigger)
		problem = take_count(text, &taken.count);
	else if (option == OPTION_CLEAR_BELOW)
		problem = take_count(text, &taken.clear_below);
	else if (!*text || !memccpy(taken.name, text, '\0', sizeof(taken.name)))
		problem = xasprintf("'%s' cannot be a label; give 1 to %zu bytes", text,
				    sizeof(taken.name) - 1);
	if (trigger)
		taken.trigger = trigger;
	if (!problem)
		*threshold = taken;
	return problem;
}

static const char *contradiction(const struct threshold *threshold)
{
	if (threshold->clear_below && threshold->trigger != GPMU_TRIGGER_ABOVE)
		return "only an alert above a rate is cleared; give one, or no level to clear it";
	if (threshold->clear_below > threshold->count)
		return "the level that clears its alert is above the one that raises it; lower it";
	if (*threshold->name && !threshold->trigger)
		return "it has a label but no threshold; give it one";
	return NULL;
}

char *threshold_add_events(const struct threshold *threshold, struct gpmu_events *events,
			   const char *text, uint32_t flags)
{
	const char *problem = contradiction(threshold);
	int first;

	if (problem)
		return xasprintf("%s: %s", text, problem);
	first = gpmu_events_add(events, text, flags);
	if (first < 0)
		return xstrdup(gpmu_error_message());
	for (size_t i = first; threshold->trigger && i < gpmu_events_count(events); i++) {
		if (gpmu_events_set_threshold(events, i, threshold->trigger, threshold->count,
					      threshold->window_ns, threshold->clear_below,
					      *threshold->name ? threshold->name : NULL)) {
			char *refusal = xstrdup(gpmu_error_message());

			gpmu_events_truncate(events, first);
			return refusal;
		}
	}
	return NULL;
}
