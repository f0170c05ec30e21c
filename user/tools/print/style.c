// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "message.h"
#include "style.h"

bool style_take(struct style *style, const char **output, int option, const char *argument)
{
	if (option == 'x')
		style->separator = argument;
	else if (option == OPTION_HEADER)
		style->header = true;
	else if (option == 'j')
		style->json = true;
	else if (option == 'o')
		*output = argument;
	else if (option == OPTION_STRICT)
		style->strict = true;
	else
		return false;
	return true;
}

void style_check_format(struct style *style)
{
	if (style->separator && !strcmp(style->separator, "\\t"))
		style->separator = "\t";
	if (style->separator && style->json)
		die_usage("-x and -j cannot be used together");
	if (style->separator && !*style->separator)
		die("-x: the separator is empty; give one, as in -x,");
	if (style->header && !style->separator)
		die("--header is for CSV; add -x,");
}

json_t *quantity_record(const struct gpmu_quantity *quantity)
{
	static const char *const kinds[] = { "time", "event", "metric" };
	json_t *record = allocated(json_object());

	record_set(record, "name", record_text(quantity->name));
	record_set(record, "kind", record_text(kinds[quantity->kind]));
	record_set(record, "unit", record_text(quantity->unit));
	return record;
}

void style_print_record(FILE *file, const struct style *style, bool first, json_t *record)
{
	if (first && style->header)
		record_print_csv_keys(file, record, style->separator);
	if (style->json)
		record_print_json(file, record);
	else
		record_print_csv(file, record, style->separator);
	json_decref(record);
}

void style_print_verdict(FILE *file, const struct style *style, const char *verdict,
			 char *const *notes, size_t nr_notes)
{
	json_t *texts;

	if (!style->json) {
		message("%s", verdict);
		return;
	}
	texts = allocated(json_array());
	for (size_t i = 0; i < nr_notes; i++)
		if (json_array_append_new(texts, record_text(notes[i])))
			die("out of memory");
	style_print_record(file, style, false,
			   allocated(json_pack("{so so}", "verdict", record_text(verdict), "notes",
					       texts)));
}
