// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "edit.h"
#include "message.h"

#define BOM "\xef\xbb\xbf"
#define INSTANCE_KIND "compute#instance"

/* Why the parsed text is not an instance, for free(); NULL if it is one. */
static char *why_not_an_instance(const struct edit *edit)
{
	if (edit->has_properties && !edit->machine_type)
		return xstrdup(
			"it describes a template, which cannot be changed; make a new one as --template shows");
	if (edit->kind && strcmp(edit->kind, INSTANCE_KIND) != 0)
		return xasprintf("its " KIND_KEY
				 " is '%.64s', not an instance; export one as --existing shows",
				 edit->kind);
	if (!edit->machine_type)
		return xstrdup("it has no " MACHINE_KEY
			       ", so it is not an instance; export one as --existing shows");
	return NULL;
}

void edit_text(struct edit *edit)
{
	const char *text = edit->text + (strncmp(edit->text, BOM, strlen(BOM)) ? 0 : strlen(BOM));
	const char *first = text + strspn(text, " \t\r\n"), *end = text + strcspn(text, "\r\n");
	const char *newline = *end != '\r' ? "\n" : end[1] == '\n' ? "\r\n" : "\r";

	if (strlen(edit->text) != edit->length)
		edit->error = xstrdup("it holds a NUL byte; save it as UTF-8 text");
	else if (!*first)
		edit->error = xstrdup("it is empty; export the instance into it first");
	else if (*first == '{')
		edit_json(edit, text, newline);
	else
		edit_yaml(edit, text, newline);

	if (!edit->error)
		edit->error = why_not_an_instance(edit);
	if (edit->error) {
		free(edit->result);
		edit->result = NULL;
	}
}

void edit_free(struct edit *edit)
{
	free(edit->result);
	free(edit->error);
	free(edit->machine_type);
	free(edit->kind);
}
