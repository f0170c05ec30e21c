// SPDX-License-Identifier: GPL-2.0-or-later
/* The ksysguardd protocol. Each cell of a table is a sensor named ROW/COLUMN. */
#include <math.h>
#include <string.h>
#include <strings.h>

#include <gpmu.h>

#include "print.h"

#define BLANKS " \t\r\n"
#define LINE_SIZE 256

static void list_sensors(FILE *out, const struct table *table)
{
	char name[TABLE_NAME_SIZE];

	for (size_t r = 0; r < table->nr_rows; r++) {
		table_name(&table->rows[r].place, name);
		for (size_t c = 0; c < table->nr_columns; c++)
			if (table->rows[r].cells[c].applies)
				fprintf(out, "%s/%s\tfloat\n", name, table->columns[c].key);
	}
}

static const struct cell *find_sensor(const struct table *table, const char *row_name, int column)
{
	char name[TABLE_NAME_SIZE];

	for (size_t r = 0; column >= 0 && r < table->nr_rows; r++) {
		table_name(&table->rows[r].place, name);
		if (!strcmp(name, row_name) && table->rows[r].cells[column].applies)
			return &table->rows[r].cells[column];
	}
	return NULL;
}

static void answer(FILE *out, const struct table *table, char *request)
{
	char *last = request + strlen(request) - 1, *slash = strrchr(request, '/');
	const bool describe = *last == '?';
	const struct cell *cell = NULL;
	int c = -1;

	if (describe)
		*last = '\0';
	if (slash) {
		*slash = '\0';
		c = table_find_column(table, slash + 1);
		cell = find_sensor(table, request, c);
	}
	if (!cell)
		fputs("UNKNOWN COMMAND\n", out);
	else if (describe) /* Limits of 0 and 0 leave the range to the client. */
		fprintf(out, "%s\t0\t%d\t%s\n", table->columns[c].description,
			table->columns[c].format == FORMAT_PERCENT ? 100 : 0,
			table->columns[c].unit);
	else if (isnan(cell->value) ||
		 cell->flags & GPMU_COUNT_DOUBTFUL) /* The protocol has no flags. */
		fputc('\n', out);
	else
		fprintf(out, "%.6f\n", cell->value);
}

/* The next line without the blanks around it; NULL at the end of input. */
static char *read_request(FILE *in, char line[LINE_SIZE])
{
	size_t length;

	if (!fgets(line, LINE_SIZE, in))
		return NULL;
	length = strlen(line);
	if (length == LINE_SIZE - 1 && line[length - 1] != '\n') {
		for (int c = 0; c != EOF && c != '\n';)
			c = getc(in);
		/* No sensor has so long a name, whatever it begins with. */
		return memcpy(line, "?", sizeof("?"));
	}
	while (length && strchr(BLANKS, line[length - 1]))
		line[--length] = '\0';
	return line + strspn(line, BLANKS);
}

bool sensor_serve(FILE *in, FILE *out, const struct table *table, bool (*refresh)(void *context),
		  void *context)
{
	char line[LINE_SIZE], *request;

	fputs("ksysguardd 1.2.0\n", out);
	for (;;) {
		fputs("ksysguardd> ", out);
		if (fflush(out))
			return true;
		request = read_request(in, line);
		if (!request || !strcasecmp(request, "quit"))
			return true;
		if (!strcasecmp(request, "monitors")) {
			list_sensors(out, table);
		} else if (*request) {
			if (!strchr(request, '?') && !refresh(context))
				return false;
			answer(out, table, request);
		}
	}
}
