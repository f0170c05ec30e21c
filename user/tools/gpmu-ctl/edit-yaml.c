// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * YAML is spliced, so that its comments, quoting and layout stay byte for byte. The result is
 * parsed again, and is used only if it has the new type and is otherwise the same document.
 */
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "edit.h"
#include "message.h"

#define MAX_DEPTH 64

/* A key and its value. Marks count characters. */
struct field {
	bool found;
	yaml_mark_t key, end; /* @end is that of the value's first event */
};

struct scan {
	yaml_parser_t parser;
	yaml_event_t event; /* the one in hand */
	char *error;

	FILE *stream;
	char *others; /* a listing of everything but the type */
	size_t others_size;

	struct field first; /* the instance's first */
	struct field features, first_feature, pmu;
	bool features_mapping, features_flow, has_properties;
	char *kind, *machine_type, *type;
};

static bool fail(struct scan *scan, const char *what)
{
	scan->error = xasprintf("line %zu: %s", scan->event.start_mark.line + 1, what);
	return false;
}

static bool next(struct scan *scan)
{
	const yaml_parser_t *parser = &scan->parser;

	yaml_event_delete(&scan->event);
	if (yaml_parser_parse(&scan->parser, &scan->event))
		return true;
	if (parser->error == YAML_MEMORY_ERROR)
		die("out of memory");
	if (parser->error == YAML_READER_ERROR)
		scan->error = xasprintf("byte %zu: %s; save it as UTF-8 text",
					parser->problem_offset + 1, parser->problem);
	else
		scan->error = xasprintf("line %zu: %s%s%s", parser->problem_mark.line + 1,
					parser->problem, parser->context ? " " : "",
					parser->context ? parser->context : "");
	return false;
}

static const char *scalar(const struct scan *scan)
{
	const yaml_event_t *event = &scan->event;

	return event->type == YAML_SCALAR_EVENT ? (const char *)event->data.scalar.value : NULL;
}

static bool is(const struct scan *scan, const char *text)
{
	return scalar(scan) && scan->event.data.scalar.length == strlen(text) &&
	       !strcmp(scalar(scan), text);
}

static bool is_null(const struct scan *scan)
{
	return (is(scan, "") || is(scan, "~") || is(scan, "null") || is(scan, "Null") ||
		is(scan, "NULL")) &&
	       scan->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
}

static const char *anchor(const struct scan *scan)
{
	switch (scan->event.type) {
	case YAML_ALIAS_EVENT:
		return (const char *)scan->event.data.alias.anchor;
	case YAML_SCALAR_EVENT:
		return (const char *)scan->event.data.scalar.anchor;
	case YAML_MAPPING_START_EVENT:
		return (const char *)scan->event.data.mapping_start.anchor;
	case YAML_SEQUENCE_START_EVENT:
		return (const char *)scan->event.data.sequence_start.anchor;
	default:
		return NULL;
	}
}

/* Lists the node that starts with the event in hand, and ends on its last event. */
static bool list_node(struct scan *scan)
{
	int depth = 0;

	do {
		const yaml_event_type_t type = scan->event.type;

		fprintf(scan->stream, "\n%d &%s ", type, anchor(scan) ? anchor(scan) : "");
		if (scalar(scan))
			fwrite(scalar(scan), 1, scan->event.data.scalar.length, scan->stream);
		depth += type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT;
		depth -= type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT;
		if (depth > MAX_DEPTH)
			return fail(scan, "it is nested more than 64 deep");
		if (!depth)
			return true;
	} while (next(scan));
	return false;
}

static bool list_field(struct scan *scan)
{
	return list_node(scan) && next(scan) && list_node(scan);
}

/* Moves from a key to its value. */
static bool enter(struct scan *scan, struct field *field)
{
	if (field->found)
		return fail(scan, "this key appears twice; keep one");
	field->found = true;
	field->key = scan->event.start_mark;
	if (!next(scan))
		return false;
	field->end = scan->event.end_mark;
	return !anchor(scan) || fail(scan, "an anchor or alias shares this value; write it out");
}

static void note_first(const struct scan *scan, struct field *first)
{
	if (!first->found)
		*first = (struct field){ .found = true, .key = scan->event.start_mark };
}

static bool scan_feature(struct scan *scan)
{
	note_first(scan, &scan->first_feature);
	if (!is(scan, PMU_KEY))
		return list_field(scan);
	if (!enter(scan, &scan->pmu))
		return false;
	if (!scalar(scan))
		return fail(scan, PMU_KEY " is not a single word");
	scan->type = xstrdup(scalar(scan));
	return true;
}

static bool scan_mapping(struct scan *scan, bool (*scan_field)(struct scan *scan))
{
	while (next(scan)) {
		if (scan->event.type == YAML_MAPPING_END_EVENT)
			return true;
		if (!scan_field(scan))
			break;
	}
	return false;
}

static bool scan_features(struct scan *scan)
{
	if (!enter(scan, &scan->features))
		return false;
	if (is_null(scan))
		return true;
	if (scan->event.type != YAML_MAPPING_START_EVENT)
		return fail(scan, FEATURES_KEY " is not a mapping");
	scan->features_mapping = true;
	scan->features_flow = scan->event.data.mapping_start.style == YAML_FLOW_MAPPING_STYLE;
	return scan_mapping(scan, scan_feature);
}

static bool scan_property(struct scan *scan)
{
	const bool kind = is(scan, KIND_KEY), machine = is(scan, MACHINE_KEY);

	note_first(scan, &scan->first);
	if (is(scan, FEATURES_KEY))
		return scan_features(scan);
	if (is(scan, "<<"))
		return fail(scan, "a merge key could hide " FEATURES_KEY "; write its fields out");
	if (is(scan, PMU_KEY))
		return fail(scan, PMU_KEY " belongs under " FEATURES_KEY "; indent or delete it");
	scan->has_properties |= is(scan, TEMPLATE_KEY);
	if (!list_field(scan))
		return false;
	if (kind && scalar(scan) && !scan->kind)
		scan->kind = xstrdup(scalar(scan));
	if (machine && scalar(scan) && !scan->machine_type)
		scan->machine_type = xstrdup(scalar(scan));
	return true;
}

static bool scan_stream(struct scan *scan)
{
	/* Past the starts of the stream and of its document. */
	for (int i = 0; i < 3; i++)
		if (!next(scan))
			return false;
	if (scan->event.type != YAML_MAPPING_START_EVENT ||
	    scan->event.data.mapping_start.style == YAML_FLOW_MAPPING_STYLE)
		return fail(scan,
			    "this is not an exported instance, which has a field on each line");
	if (!scan_mapping(scan, scan_property) || !next(scan) || !next(scan))
		return false;
	return scan->event.type == YAML_STREAM_END_EVENT ||
	       fail(scan, "a second document starts here; keep one instance in a file");
}

static bool scan_text(struct scan *scan, const char *text)
{
	bool done;

	scan->stream = open_memstream(&scan->others, &scan->others_size);
	if (!scan->stream || !yaml_parser_initialize(&scan->parser))
		die("out of memory");
	yaml_parser_set_encoding(&scan->parser, YAML_UTF8_ENCODING);
	yaml_parser_set_input_string(&scan->parser, (const unsigned char *)text, strlen(text));
	done = scan_stream(scan);
	yaml_event_delete(&scan->event);
	yaml_parser_delete(&scan->parser);
	if (ferror(scan->stream) || fclose(scan->stream))
		die("out of memory");
	return done;
}

static void scan_free(struct scan *scan)
{
	free(scan->error);
	free(scan->others);
	free(scan->kind);
	free(scan->machine_type);
	free(scan->type);
}

static const char *locate(const char *text, yaml_mark_t mark)
{
	for (size_t i = 0; *text && i < mark.index; i++)
		do
			text++;
		while ((*text & 0xc0) == 0x80);
	return text;
}

/* Takes over @middle. */
static char *replace(const char *text, yaml_mark_t from, yaml_mark_t to, char *middle)
{
	char *result = xasprintf("%.*s%s%s", (int)(locate(text, from) - text), text, middle,
				 locate(text, to));

	free(middle);
	return result;
}

static char *set_type(const struct scan *scan, const char *text, const char *type,
		      const char *newline)
{
	const yaml_mark_t top = scan->first.key, feature = scan->first_feature.key;
	const int indent = (int)top.column;

	if (scan->pmu.found)
		return replace(text, scan->pmu.key, scan->pmu.end, xasprintf(PMU_KEY ": %s", type));
	if (scan->features_flow)
		return replace(text, scan->features.end, scan->features.end,
			       xasprintf(PMU_KEY ": %s%s", type,
					 scan->first_feature.found ? ", " : ""));
	if (scan->features_mapping)
		return replace(text, feature, feature,
			       xasprintf(PMU_KEY ": %s%s%*s", type, newline, (int)feature.column,
					 ""));
	if (scan->features.found)
		return replace(text, scan->features.key, scan->features.end,
			       xasprintf(FEATURES_KEY ":%s%*s  " PMU_KEY ": %s", newline, indent,
					 "", type));
	return replace(text, top, top,
		       xasprintf(FEATURES_KEY ":%s%*s  " PMU_KEY ": %s%s%*s", newline, indent, "",
				 type, newline, indent, ""));
}

static bool only_type_differs(const struct scan *before, const char *text, const char *type)
{
	struct scan after = { 0 };
	const bool same = scan_text(&after, text) && after.type && !strcmp(after.type, type) &&
			  after.others_size == before->others_size &&
			  !memcmp(after.others, before->others, after.others_size);

	scan_free(&after);
	return same;
}

void edit_yaml(struct edit *edit, const char *text, const char *newline)
{
	struct scan scan = { 0 };
	char *result = scan_text(&scan, text) ? set_type(&scan, text, edit->type, newline) : NULL;

	if (!result) {
		edit->error = xstrdup(scan.error);
	} else if (only_type_differs(&scan, result, edit->type)) {
		edit->result = result;
		edit->kind = scan.kind ? xstrdup(scan.kind) : NULL;
		edit->machine_type = scan.machine_type ? xstrdup(scan.machine_type) : NULL;
		edit->has_properties = scan.has_properties;
	} else {
		edit->error =
			xstrdup("its layout is too unusual to change safely; set " FEATURES_KEY
				"." PMU_KEY " in an editor");
		free(result);
	}
	scan_free(&scan);
}
