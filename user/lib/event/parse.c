// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * perf's event syntax. This file knows no names.
 *
 *	list  = item { "," item }
 *	item  = event | "{" event { "," event } "}" [ ":" modifiers ]
 *	event = name [ ":" modifiers ] | pmu "/" [ term { "," term } ] "/" [ [ ":" ] modifiers ]
 *	name  = word | subsystem ":" tracepoint
 *	term  = key [ "=" ( value | "'" text "'" ) ]
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "event/events.h"

struct parser {
	const char *text;
	int (*visit)(void *context, const struct gpmu_syntax *syntax);
	void *context;
};

static int fail_syntax(const char *text, const char *problem)
{
	return gpmu_fail(GPMU_ERROR_INVALID, EINVAL, "%s in '%.200s'", problem, text);
}

/* The first of @stops outside quotes, or the end. An open quote gives NULL. */
static const char *find_unquoted(const char *text, const char *stops)
{
	for (; *text && !strchr(stops, *text); text++) {
		if (*text == '\'')
			text = strchr(text + 1, '\'');
		if (!text)
			break;
	}
	return text;
}

/* The comma or brace after an event, or the end. An open quote or slash gives NULL. */
static const char *find_end(const char *text)
{
	text += strcspn(text, ",{}/");
	if (*text != '/')
		return text;
	text = find_unquoted(text + 1, "/");
	return text && *text ? text + strcspn(text, ",{}") : NULL;
}

int gpmu_parse_terms(char *text, struct gpmu_term *terms)
{
	int count = 0;

	for (text = gpmu_trim(text); *text; count++) {
		char *end = (char *)find_unquoted(text, ","), *value;
		size_t length;

		if (!end)
			return fail_syntax(text, "a quote is not closed");
		if (count == GPMU_MAX_TERMS)
			return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
					 "an event has more than %d terms", GPMU_MAX_TERMS);
		if (*end)
			*end++ = '\0';
		value = strchr(text, '=');
		if (value) {
			*value++ = '\0';
			value = gpmu_trim(value);
			length = strlen(value);
			if (length >= 2 && value[0] == '\'' && value[length - 1] == '\'') {
				value[length - 1] = '\0';
				value++;
			}
		}
		terms[count] = (struct gpmu_term){ gpmu_trim(text), value };
		if (!*terms[count].key || (value && !*value))
			return gpmu_fail(
				GPMU_ERROR_INVALID, EINVAL,
				"a term lacks its name or value; write one like event=0x24");
		text = end;
	}
	return count;
}

int gpmu_term_number(const struct gpmu_term *term, uint64_t *value)
{
	*value = 1;
	if (!term->value || gpmu_parse_number(term->value, value))
		return 0;
	return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
			 "%s=%s is not a number; write it in decimal, or in hexadecimal after 0x",
			 term->key, term->value);
}

bool gpmu_parse_raw(const char *name, uint64_t *config)
{
	size_t digits;

	if (*name != 'r' && *name != 'R')
		return false;
	name++;
	if (name[0] == '0' && (name[1] == 'x' || name[1] == 'X'))
		name += 2;
	digits = strspn(name, "0123456789abcdefABCDEF");
	if (!digits || digits > 16 || name[digits])
		return false;
	*config = strtoull(name, NULL, 16);
	return true;
}

static int parse_modifiers(const char *text, size_t length, const char *whole, uint32_t *flags)
{
	for (size_t i = 0; i < length; i++) {
		if (strchr("uU", text[i]))
			*flags |= GPMU_EVENT_USER;
		else if (strchr("kK", text[i]))
			*flags |= GPMU_EVENT_KERNEL;
		else if (strchr("dD", text[i]))
			*flags |= GPMU_EVENT_PINNED;
		else if (strchr("wW", text[i]))
			*flags |= GPMU_EVENT_WEAK;
		/* Precision means nothing to a count, and a guest is its own host. */
		else if (!strchr(":pPH" GPMU_SPACES, text[i]) &&
			 !(text[i] == 'h' && strcspn(text, "uk") < length))
			return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
					 "'%.200s' has a modifier that is not u, k, D or W", whole);
	}
	return 0;
}

/* Whether @text, which follows a colon, is a word and not a run of perf's modifiers. */
static bool is_tracepoint_name(const char *text)
{
	const size_t length = strcspn(text, ":");

	return length > 3 && strspn(text, "ukhpPGHSDIWebRUKdw" GPMU_SPACES) < length &&
	       strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_") == length;
}

static int parse_event(const struct parser *parser, const char *start, const char *end,
		       struct gpmu_syntax *syntax)
{
	char *name, *rest;
	int ret;

	start += strspn(start, GPMU_SPACES);
	while (end > start && strchr(GPMU_SPACES, end[-1]))
		end--;
	memcpy(syntax->text, start, MIN(end - start, GPMU_MAX_TEXT - 1));
	if (end - start >= GPMU_MAX_TEXT)
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL, "'%.40s...' is longer than %d bytes",
				 start, GPMU_MAX_TEXT - 1);
	name = memcpy(syntax->storage, start, end - start);

	rest = strchr(name, '/');
	syntax->has_terms = rest;
	if (rest) {
		char *terms = rest + 1;

		*rest = '\0';
		/* Modifiers hold no slash, so the last one closes the terms. */
		rest = strrchr(terms, '/');
		if (!rest)
			return fail_syntax(syntax->text, "a slash is not closed");
		*rest++ = '\0';
		ret = gpmu_parse_terms(terms, syntax->terms);
		if (ret < 0)
			return ret;
		syntax->nr_terms = ret;
	} else {
		rest = strchrnul(name, ':');
		if (*rest && is_tracepoint_name(rest + 1))
			rest = strchrnul(rest + 1, ':');
		if (*rest)
			*rest++ = '\0';
	}
	syntax->name = gpmu_trim(name);
	if (!*syntax->name)
		return fail_syntax(parser->text, "an event's name is missing");
	return parse_modifiers(rest, strlen(rest), syntax->text, &syntax->flags);
}

/* Parses the events from @start to @end, which are known to be delimited properly. */
static int parse_members(const struct parser *parser, const char *start, const char *end,
			 uint32_t flags)
{
	int err = 0;

	while (!err && start <= end) {
		struct gpmu_syntax syntax = { .flags = flags };
		const char *stop = find_end(start);

		syntax.malformed = parse_event(parser, start, stop, &syntax);
		err = parser->visit(parser->context, &syntax);
		if (*syntax.text)
			flags |= GPMU_EVENT_MEMBER;
		start = stop + 1;
	}
	return err;
}

/* Parses an event or a group, and moves @cursor past it. */
static int parse_item(const struct parser *parser, const char **cursor)
{
	const char *start = *cursor + strspn(*cursor, GPMU_SPACES), *end;
	bool group = *start == '{';
	uint32_t flags = 0;

	start += group;
	end = find_end(start);
	while (group && end && *end == ',')
		end = find_end(end + 1);
	if (!end)
		return fail_syntax(parser->text, "a slash or a quote is not closed");
	*cursor = end;
	if (group) {
		if (*end != '}')
			return fail_syntax(parser->text, *end ? "one group is inside another" :
								"a brace is not closed");
		*cursor += 1 + strspn(end + 1, GPMU_SPACES);
		if (**cursor == ':') {
			size_t length = strcspn(*cursor, ",");

			if (parse_modifiers(*cursor, length, parser->text, &flags))
				return gpmu_failure();
			*cursor += length;
		}
	}
	if (**cursor && **cursor != ',')
		return fail_syntax(parser->text, "a brace is out of place, or a comma is missing");
	return parse_members(parser, start, end, flags);
}

int gpmu_parse_events(const char *text, int (*visit)(void *, const struct gpmu_syntax *),
		      void *context)
{
	const struct parser parser = { text, visit, context };
	int err;

	do {
		err = parse_item(&parser, &text);
	} while (!err && *text++);
	return err;
}
