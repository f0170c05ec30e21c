// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <stdlib.h>

#include "message.h"
#include "number.h"
#include "rule.h"

bool bound_judge(const struct bound *bound, struct bound_state *state, double value,
		 uint64_t span_ns)
{
	/* A sample with no value compares false: it neither raises nor clears. */
	const bool beyond = bound->below ? value < bound->level : value > bound->level;
	const bool back = bound->clear_level < bound->level ? value < bound->clear_level :
							      !beyond && !isnan(value);
	const bool was_raised = state->raised;

	state->beyond_ns = beyond ? state->beyond_ns + span_ns : 0;
	state->raised = was_raised ? !back : beyond && state->beyond_ns >= bound->for_ns;
	return state->raised != was_raised;
}

static const char *option_name(int option)
{
	if (is_threshold_option(option))
		return threshold_option_name(option);
	return option == OPTION_BELOW ? "--below" : "--for";
}

bool rules_take(struct rules *rules, int option, const char *argument)
{
	const bool is_subject = option == 'e' || option == 'M';
	struct rule *rule;

	if (!is_subject && !is_threshold_option(option) && option != OPTION_BELOW &&
	    option != OPTION_FOR)
		return false;
	if (!rules->nr || (is_subject && rules->items[rules->nr - 1].subject))
		rules->items = xgrow(rules->items, rules->nr++, sizeof(*rules->items));
	rule = &rules->items[rules->nr - 1];
	if (is_subject) {
		rule->subject = argument;
		rule->is_metric = option == 'M';
	} else {
		rule->settings = xgrow(rule->settings, rule->nr_settings, sizeof(*rule->settings));
		rule->settings[rule->nr_settings++] = (struct setting){ option, argument };
	}
	return true;
}

static char *take_level(const char *text, double *level)
{
	if (!isnan(*level))
		return xasprintf("'%s' is a second threshold; name the metric again before it",
				 text);
	if (parse_real(text, level))
		return xasprintf("'%s' is not a number; write it like 0.5, 20 or 1.5G", text);
	return NULL;
}

static char *set_metric(struct rule *rule, int option, const char *text)
{
	struct bound *bound = &rule->bound;

	switch (option) {
	case OPTION_ABOVE:
	case OPTION_BELOW:
		bound->below = option == OPTION_BELOW;
		return take_level(text, &bound->level);
	case OPTION_CLEAR_BELOW:
		return take_level(text, &bound->clear_level);
	case OPTION_FOR:
		if (parse_duration(text, NSEC_PER_SEC, &bound->for_ns))
			return xasprintf("'%s' is not a duration; write it like 30s or 5m", text);
		return NULL;
	case OPTION_NAME:
		return threshold_parse(&rule->threshold, option, text);
	default:
		return xasprintf("%s is a metric; give it --above X or --below X", rule->subject);
	}
}

static char *set_event(struct rule *rule, int option, const char *text)
{
	if (is_threshold_option(option))
		return threshold_parse(&rule->threshold, option, text);
	return xasprintf(
		"%s is an event, and this is for a metric; try -M 'rate=%s / duration_time'",
		rule->subject, rule->subject);
}

static char *check_bound(struct rule *rule)
{
	struct bound *bound = &rule->bound;

	if (isnan(bound->level))
		return xasprintf("-M %s has no threshold; follow it with --above X or --below X",
				 rule->subject);
	if (isnan(bound->clear_level))
		bound->clear_level = bound->level;
	else if (bound->below || bound->clear_level > bound->level)
		return xasprintf("-M %s: --clear-below needs an --above that is at least as high",
				 rule->subject);
	return NULL;
}

static char *resolve(struct rule *rule)
{
	if (!rule->subject)
		return xasprintf("%s needs something to watch; add -e EVENT or -M METRIC",
				 option_name(rule->settings[0].option));

	rule->bound = (struct bound){ .level = NAN, .clear_level = NAN };
	for (size_t i = 0; i < rule->nr_settings; i++) {
		const struct setting *setting = &rule->settings[i];
		char *why = rule->is_metric ? set_metric(rule, setting->option, setting->text) :
					      set_event(rule, setting->option, setting->text);

		if (why) {
			char *problem = xasprintf("%s: %s", option_name(setting->option), why);

			free(why);
			return problem;
		}
	}
	if (rule->is_metric)
		return check_bound(rule);
	if (!rule->threshold.trigger)
		return xasprintf(
			"-e %s has no threshold; follow it with --every N, --once N or --above N/PERIOD",
			rule->subject);
	return NULL;
}

char *rules_resolve(struct rules *rules)
{
	char *problem = NULL;

	for (size_t i = 0; i < rules->nr && !problem; i++)
		if (!rules->optional || rules->items[i].nr_settings)
			problem = resolve(&rules->items[i]);
	return problem;
}

void rules_free(struct rules *rules)
{
	for (size_t i = 0; i < rules->nr; i++)
		free(rules->items[i].settings);
	free(rules->items);
}
