// SPDX-License-Identifier: GPL-2.0-or-later
/* JSON is written afresh, with its keys in their order and laid out as the API does it. */
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "edit.h"
#include "message.h"

static char *dump(const json_t *root, const char *newline)
{
	char *plain = json_dumps(root, JSON_INDENT(2)), *rest = plain, *text;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	if (!plain || !stream)
		die("out of memory");
	while (rest)
		fprintf(stream, "%s%s", strsep(&rest, "\n"), newline);
	if (ferror(stream) || fclose(stream))
		die("out of memory");
	free(plain);
	return text;
}

static void set_type(struct edit *edit, json_t *root, const char *newline)
{
	const char *machine_type = json_string_value(json_object_get(root, MACHINE_KEY));
	const char *kind = json_string_value(json_object_get(root, KIND_KEY));
	json_t *features = json_object_get(root, FEATURES_KEY);

	edit->machine_type = machine_type ? xstrdup(machine_type) : NULL;
	edit->kind = kind ? xstrdup(kind) : NULL;
	edit->has_properties = json_object_get(root, TEMPLATE_KEY);
	if (!machine_type && json_object_get(root, "error")) {
		edit->error = xstrdup("it is an error from the API, not an instance");
		return;
	}
	if (!features || json_is_null(features)) {
		features = json_object();
		json_object_set_new(root, FEATURES_KEY, features);
	}
	if (!json_is_object(features)) {
		edit->error = xstrdup(FEATURES_KEY " is not an object");
		return;
	}
	if (json_object_set_new(features, PMU_KEY, json_string(edit->type)))
		die("out of memory");
	edit->result = dump(root, newline);
}

void edit_json(struct edit *edit, const char *text, const char *newline)
{
	json_error_t error;
	json_t *root = json_loads(text, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);

	if (root)
		set_type(edit, root, newline);
	else
		edit->error = xasprintf("line %d: %s", error.line, error.text);
	json_decref(root);
}
