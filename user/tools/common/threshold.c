// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "message.h"
#include "number.h"
#include "threshold.h"

bool threshold_evaluate(const struct threshold *threshold, struct threshold_state *state,
			double value, uint64_t span_ns)
{
	/* A sample with no value compares false: it neither raises nor clears. */
	const bool beyond = threshold->option == OPTION_BELOW ? value < threshold->level :
								value > threshold->level;
	const bool back = threshold->clear_level < threshold->level ?
				  value < threshold->clear_level :
				  !beyond && !isnan(value);
	const bool was_raised = state->raised;

	state->beyond_ns = beyond ? state->beyond_ns + span_ns : 0;
	state->raised = was_raised ? !back : beyond && state->beyond_ns >= threshold->for_ns;
	return state->raised != was_raised;
}

static const char *option_name(int option)
{
	static const struct option options[] = { THRESHOLD_OPTIONS(required_argument) };

	return options[option - OPTION_EVERY].name;
}

PRINTF_LIKE(2, 3) static void refuse(struct subjects *subjects, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (!*subjects->problem)
		vsnprintf(subjects->problem, sizeof(subjects->problem), format, args);
	va_end(args);
}

static void take_option(struct subjects *subjects, struct subject *subject, int option,
			const char *text)
{
	const char **kept = option == OPTION_NAME	 ? &subject->threshold.name :
			    option == OPTION_FOR	 ? &subject->duration :
			    option == OPTION_CLEAR_BELOW ? &subject->clear_level :
							   &subject->level;

	if (*kept)
		refuse(subjects, "--%s: '%s' is %s; name the event or metric again before it",
		       option_name(option), text,
		       kept == &subject->level ? "a second threshold" :
						 "the second for one threshold");
	if (option == OPTION_NAME && (!*text || strlen(text) >= GPMU_NAME_SIZE))
		refuse(subjects, "--name: '%s' cannot be a label; give 1 to %d bytes", text,
		       GPMU_NAME_SIZE - 1);
	if (kept == &subject->level)
		subject->threshold.option = option;
	*kept = text;
}

bool subjects_take(struct subjects *subjects, int option, const char *argument)
{
	const bool is_subject = option == 'e' || option == 'M';
	struct subject *items = subjects->items;

	if (!is_subject && (option < OPTION_EVERY || option > OPTION_NAME))
		return false;
	if (!subjects->nr || (is_subject && items[subjects->nr - 1].text)) {
		items = reallocarray(items, subjects->nr + 1, sizeof(*items));
		if (!items) {
			refuse(subjects, "out of memory");
			return true;
		}
		subjects->items = items;
		items[subjects->nr++] = (struct subject){ 0 };
	}
	if (is_subject) {
		items[subjects->nr - 1].text = argument;
		items[subjects->nr - 1].is_metric = option == 'M';
	} else {
		take_option(subjects, &items[subjects->nr - 1], option, argument);
	}
	return true;
}

static uint64_t take_count(struct subjects *subjects, int option, const char *text)
{
	uint64_t count = 0;
	const int err = parse_count(text, &count);

	if (err == -EINVAL)
		refuse(subjects,
		       "--%s: '%s' is not a whole number; write it like 5000, 5k, 2.5M or 1e6",
		       option_name(option), text);
	if (err || !count || count > GPMU_MAX_THRESHOLD)
		refuse(subjects, "--%s: '%s' is out of range; give 1 to 2^62", option_name(option),
		       text);
	return count;
}

static void take_rate(struct subjects *subjects, struct threshold *threshold, const char *text)
{
	const char *slash = strchr(text, '/');
	char number[256];
	int err;

	if (!slash) {
		refuse(subjects, "--above: '%s' has no period; write it like 2M/s or 50k/100ms",
		       text);
		return;
	}
	snprintf(number, sizeof(number), "%.*s", (int)(slash - text), text);
	threshold->count = take_count(subjects, OPTION_ABOVE,
				      slash - text < (int)sizeof(number) ? number : text);
	err = parse_duration(slash + 1, NSEC_PER_SEC, &threshold->window_ns);
	if (err == -EINVAL)
		refuse(subjects, "--above: '%s' is not a period; write it like s, 100ms or 5m",
		       slash + 1);
	if (err || threshold->window_ns < GPMU_MIN_WINDOW_NS ||
	    threshold->window_ns > GPMU_MAX_WINDOW_NS)
		refuse(subjects, "--above: '%s' is out of range; give a period of 10ms to 24h",
		       slash + 1);
}

static void resolve_event(struct subjects *subjects, struct subject *subject)
{
	struct threshold *threshold = &subject->threshold;

	if (threshold->option == OPTION_BELOW || subject->duration)
		refuse(subjects,
		       "--%s: %s is an event, and this is for a metric; try -M 'rate=%s / duration_time'",
		       subject->duration ? "for" : "below", subject->text, subject->text);
	if (!subject->level) {
		refuse(subjects,
		       "-e %s has no threshold; follow it with --every N, --once N or --above N/PERIOD",
		       subject->text);
		return;
	}
	threshold->trigger = threshold->option == OPTION_EVERY ? GPMU_TRIGGER_EVERY :
			     threshold->option == OPTION_ONCE  ? GPMU_TRIGGER_ONCE :
								 GPMU_TRIGGER_ABOVE;
	if (threshold->option == OPTION_ABOVE)
		take_rate(subjects, threshold, subject->level);
	else
		threshold->count = take_count(subjects, threshold->option, subject->level);
	if (!subject->clear_level)
		return;
	threshold->clear_below = take_count(subjects, OPTION_CLEAR_BELOW, subject->clear_level);
	if (threshold->option != OPTION_ABOVE)
		refuse(subjects,
		       "%s: only an alert above a rate is cleared; give one, or no level to clear it",
		       subject->text);
	if (threshold->clear_below > threshold->count)
		refuse(subjects,
		       "%s: the level that clears its alert is above the one that raises it; lower it",
		       subject->text);
}

static double take_level(struct subjects *subjects, int option, const char *text)
{
	double level = 0;

	if (parse_real(text, &level))
		refuse(subjects, "--%s: '%s' is not a number; write it like 0.5, 20 or 1.5G",
		       option_name(option), text);
	return level;
}

static void resolve_metric(struct subjects *subjects, struct subject *subject)
{
	struct threshold *threshold = &subject->threshold;

	if (!subject->level) {
		refuse(subjects, "-M %s has no threshold; follow it with --above X or --below X",
		       subject->text);
		return;
	}
	if (threshold->option == OPTION_EVERY || threshold->option == OPTION_ONCE)
		refuse(subjects, "--%s: %s is a metric; give it --above X or --below X",
		       option_name(threshold->option), subject->text);
	threshold->level = take_level(subjects, threshold->option, subject->level);
	threshold->clear_level =
		take_level(subjects, OPTION_CLEAR_BELOW, subject->clear_level ?: subject->level);
	if (subject->clear_level &&
	    (threshold->option == OPTION_BELOW || threshold->clear_level > threshold->level))
		refuse(subjects, "-M %s: --clear-below needs an --above that is at least as high",
		       subject->text);
	if (subject->duration &&
	    parse_duration(subject->duration, NSEC_PER_SEC, &threshold->for_ns))
		refuse(subjects, "--for: '%s' is not a duration; write it like 30s or 5m",
		       subject->duration);
}

bool subjects_resolve(struct subjects *subjects, bool required)
{
	for (size_t i = 0; i < subjects->nr; i++) {
		struct subject *subject = &subjects->items[i];

		if (!subject->text)
			refuse(subjects, "--%s needs something to watch; add -e EVENT or -M METRIC",
			       subject->level	    ? option_name(subject->threshold.option) :
			       subject->clear_level ? "clear-below" :
			       subject->duration    ? "for" :
						      "name");
		else if (required || subject->level || subject->clear_level || subject->duration ||
			 subject->threshold.name)
			(subject->is_metric ? resolve_metric : resolve_event)(subjects, subject);
	}
	return !*subjects->problem;
}

void subjects_free(struct subjects *subjects)
{
	free(subjects->items);
}
