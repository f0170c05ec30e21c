// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * perf's event syntax, and libpfm's. This file knows no names.
 *
 *	list   = item { "," item }
 *	item   = event | "{" event { "," event } "}" [ ":" modifiers ]
 *	event  = name { ":" suffix } | name "/" [ term { "," term } ] "/" [ [ ":" ] modifiers ]
 *	name   = [ word "::" ] word { ":" word }
 *	suffix = modifiers | "e" | "i" | key "=" value
 *	term   = key [ "=" ( value | "'" text "'" ) ]
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "event/events.h"

/* These ask for a way to sample or to schedule, or as with I, for what Linux ignores in a count. */
#define IDLE_MODIFIERS "pPSIebX"
#define MODIFIERS "uUkKdDwWhGHR" IDLE_MODIFIERS GPMU_SPACES

/* Modifiers that only this file knows. They share a word with the GPMU_EVENT_* flags. */
enum {
	NOT_USER = 1 << 24,
	NOT_KERNEL = 1 << 25,
	HYPERVISOR = 1 << 26,
	GUEST = 1 << 27,
	HOST = 1 << 28,
	LATENCY = 1 << 29,
	EVENT_FLAGS = NOT_USER - 1,
};

struct parser {
	const char *text;
	gpmu_syntax_visitor *visit;
	void *context;
};

static int fail_terms(void)
{
	return gpmu_fail(GPMU_ERROR_INVALID, EINVAL, "an event has more than %d terms",
			 GPMU_MAX_TERMS);
}

static bool is_breakpoint(const char *text)
{
	return !strncmp(text + strspn(text, GPMU_SPACES), "mem:0", strlen("mem:0"));
}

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
	/* A breakpoint's length follows a lone slash. */
	text += strcspn(text, is_breakpoint(text) ? ",{}" : ",{}/");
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
			return fail_terms();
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

int gpmu_fail_modifier(const char *text)
{
	return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
			 "'%.200s' has a modifier that perf does not have; use u, k, D or W", text);
}

static int parse_modifiers(const char *text, size_t length, const char *whole, uint32_t *flags)
{
	static const struct {
		const char *letters;
		uint32_t flag;
	} meanings[] = {
		{ "uU", GPMU_EVENT_USER },
		{ "kK", GPMU_EVENT_KERNEL },
		{ "dD", GPMU_EVENT_PINNED },
		{ "wW", GPMU_EVENT_WEAK },
		{ "h", HYPERVISOR },
		{ "G", GUEST },
		{ "H", HOST },
		{ "R", LATENCY },
	};

	if (strspn(text, MODIFIERS ":") < length)
		return gpmu_fail_modifier(whole);
	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++)
		if (strcspn(text, meanings[i].letters) < length)
			*flags |= meanings[i].flag;
	return 0;
}

static int refuse_modifier(const struct gpmu_syntax *syntax, char letter, const char *what)
{
	return gpmu_fail(GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
			 "the modifier %c asks %.200s for %s, which gpmu cannot count; leave it out",
			 letter, syntax->name, what);
}

/* Judges an event's modifiers together with its group's. */
static int settle_modifiers(struct gpmu_syntax *syntax)
{
	const uint32_t flags = syntax->flags;

	if (flags & LATENCY)
		return refuse_modifier(syntax, 'R', "a latency from PEBS");
	if ((flags & GUEST) && !(flags & HOST))
		return refuse_modifier(syntax, 'G', "this machine's own guests alone");
	if (flags & GPMU_EVENT_MODES)
		return 0;
	if (flags & HYPERVISOR)
		return refuse_modifier(syntax, 'h', "the hypervisor alone");
	if ((flags & NOT_USER) && (flags & NOT_KERNEL))
		return fail_syntax(syntax->text, "no mode is left to count");
	if (flags & (NOT_USER | NOT_KERNEL))
		syntax->flags |= flags & NOT_USER ? GPMU_EVENT_KERNEL : GPMU_EVENT_USER;
	return 0;
}

/* One of libpfm's, such as "c=1" or "k=0". Most are perf's terms under other names. */
static int parse_attribute(char *text, struct gpmu_syntax *syntax)
{
	static const char *const renamed[][2] = {
		{ "c", "cmask" }, { "e", "edge" },     { "i", "inv" },
		{ "t", "any" },	  { "intx", "in_tx" }, { "intxcp", "in_tx_cp" },
	};
	struct gpmu_term parsed[GPMU_MAX_TERMS] = { { .key = "" } }, *term = parsed;
	uint64_t value;

	if (gpmu_parse_terms(text, parsed) < 0)
		return gpmu_failure();
	if (gpmu_list_has("u,k", term->key)) {
		if (gpmu_term_number(term, &value))
			return gpmu_failure();
		if (gpmu_same_name(term->key, "u"))
			syntax->flags |= value ? GPMU_EVENT_USER : NOT_USER;
		else
			syntax->flags |= value ? GPMU_EVENT_KERNEL : NOT_KERNEL;
		return 0;
	}
	if (syntax->nr_terms == GPMU_MAX_TERMS)
		return fail_terms();
	for (size_t i = 0; i < ARRAY_SIZE(renamed); i++)
		if (gpmu_same_name(term->key, renamed[i][0]))
			term->key = renamed[i][1];
	syntax->terms[syntax->nr_terms++] = *term;
	return 0;
}

/* Whether what follows a colon is more of the name: a unit mask, or a tracepoint. */
static bool is_word(const char *text)
{
	const size_t length = strcspn(text, ":");

	return strspn(text, MODIFIERS) < length && !memchr(text, '=', length) &&
	       !(length == 1 && *text == 'i');
}

/* Ends @name where its modifiers and attributes begin, and takes those. */
static int parse_suffixes(char *name, struct gpmu_syntax *syntax)
{
	char *prefix_end = strstr(name, "::");
	char *rest = strchr(prefix_end ? prefix_end + 2 : name, ':');
	bool libpfm = prefix_end || strchr(name, '=');
	int err = 0;

	for (; rest && is_word(rest + 1); rest = strchr(rest + 1, ':'))
		libpfm = true;
	if (rest)
		*rest++ = '\0';
	while (!err && rest) {
		char *part = strsep(&rest, ":");
		/* To perf, e is not an edge. */
		const bool attribute = strchr(part, '=') ||
				       (libpfm && (!strcmp(part, "e") || !strcmp(part, "i")));

		syntax->ends_in_modifiers = !attribute;
		err = attribute ? parse_attribute(part, syntax) :
				  parse_modifiers(part, strlen(part), syntax->text, &syntax->flags);
	}
	return err;
}

/* Takes the terms and the modifiers that follow an event's first slash. */
static int parse_slashes(char *terms, struct gpmu_syntax *syntax)
{
	/* Modifiers hold no slash, so the last one closes the terms. */
	char *rest = strrchr(terms, '/');
	int count;

	if (!rest)
		return fail_syntax(syntax->text, "a slash is not closed");
	*rest++ = '\0';
	count = gpmu_parse_terms(terms, syntax->terms);
	if (count < 0)
		return count;
	syntax->nr_terms = count;
	syntax->has_slashes = syntax->ends_in_modifiers = true;
	return parse_modifiers(rest, strlen(rest), syntax->text, &syntax->flags);
}

static int parse_event(const struct parser *parser, const char *start, const char *end,
		       struct gpmu_syntax *syntax)
{
	char *name, *terms;

	start += strspn(start, GPMU_SPACES);
	while (end > start && strchr(GPMU_SPACES, end[-1]))
		end--;
	memcpy(syntax->text, start, MIN(end - start, GPMU_MAX_TEXT - 1));
	if (end - start >= GPMU_MAX_TEXT)
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL, "'%.40s...' is longer than %d bytes",
				 start, GPMU_MAX_TEXT - 1);
	name = memcpy(syntax->storage, start, end - start);
	if (is_breakpoint(name))
		return gpmu_fail(GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
				 "%.200s is a breakpoint, which gpmu does not count; use perf stat",
				 name);

	terms = name;
	strsep(&terms, "/");
	if (terms ? parse_slashes(terms, syntax) : parse_suffixes(name, syntax))
		return gpmu_failure();
	syntax->name = gpmu_trim(name);
	if (!*syntax->name)
		return fail_syntax(parser->text, "an event's name is missing");
	return settle_modifiers(syntax);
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
		syntax.flags &= EVENT_FLAGS;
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

int gpmu_parse_events(const char *text, gpmu_syntax_visitor *visit, void *context)
{
	const struct parser parser = { text, visit, context };
	int err;

	do {
		err = parse_item(&parser, &text);
	} while (!err && *text++);
	return err;
}
