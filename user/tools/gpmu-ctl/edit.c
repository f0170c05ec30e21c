// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "edit.h"
#include "message.h"

#define BOM "\xef\xbb\xbf"

void edit_text(struct edit *edit)
{
	const char *text = edit->text + (strncmp(edit->text, BOM, strlen(BOM)) ? 0 : strlen(BOM));
	const char *first = text + strspn(text, " \t\r\n"), *end = text + strcspn(text, "\r\n");
	const char *newline = *end != '\r' ? "\n" : end[1] == '\n' ? "\r\n" : "\r";

	if (strlen(edit->text) != edit->length)
		edit->error = xstrdup("it holds a NUL byte, as UTF-16 does; save it as UTF-8");
	else if (!*first)
		edit->error = xstrdup("it is empty; export the instance into it first");
	else if (*first == '{')
		edit_json(edit, text, newline);
	else
		edit_yaml(edit, text, newline);

	if (edit->result && edit->has_properties && !edit->machine_type) {
		free(edit->result);
		edit->result = NULL;
		edit->error = xstrdup(
			"it describes a template, which cannot be changed; make a new one as --template shows");
	}
}

void edit_free(struct edit *edit)
{
	free(edit->result);
	free(edit->error);
	free(edit->machine_type);
}
