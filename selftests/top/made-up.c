// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * gpmu-top's screen and formats over made-up figures for 288 CPUs, more than the emulator holds.
 *
 *	made-up screen|plain|csv|json|sensor [VIEW]
 *
 * IPC is 0.50 but for CPUs 100 to 163, where it is 2.00, and CPU 200, where it is 4.00. CPU 7 was
 * not counted. In the text formats, the IPC of CPU 250 is flagged.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <gpmu.h>

#include "gpmu-top/columns.h"
#include "gpmu-top/print.h"
#include "gpmu-top/screen.h"

#define CPUS 288

const char tool_name[] = "made-up";

static double figure(const struct column *column, int cpu)
{
	const double ipc = cpu == 200 ? 4 : cpu >= 100 && cpu < 164 ? 2 : 0.5;

	if (cpu == 7)
		return NAN;
	if (!strcmp(column->key, "ipc") || !strcmp(column->key, "exec"))
		return ipc;
	if (column->bar)
		return column->bar == 'R' ? 15 * ipc : column->bar == 'B' ? 80 - 15 * ipc : 10;
	if (column->format == FORMAT_AMOUNT)
		return 123456.0 * (cpu + 2) * (cpu + 2);
	return column->format == FORMAT_PERCENT ? 25 * ipc : 0.25;
}

static void add_row(struct table *table, struct row_place place, int like_cpu)
{
	for (size_t i = 0; i < table->nr_columns; i++)
		table_add(table, &place, (int)i, figure(&table->columns[i], like_cpu));
}

static void add_members(struct table *table)
{
	static const char *const titles[] = {
		"a-long-namespace/a-long-deployment-7d4f9c6b5-x2x9q/server",
		"odd/\033[2J\xff\xc3\xa9",
	};

	table->title_heading = "CONTAINER";
	for (int i = 0; i < 2; i++) {
		add_row(table, (struct row_place){ SCOPE_CONTAINER, NULL, i, -1 }, 200 * i);
		table->rows[i].title = strdup(titles[i]);
	}
	add_row(table, place_of_total(), 0);
}

/* What an ENHANCED guest has: the metrics, less those that only stand in for others. */
static void make_table(struct table *table, const struct view_def *view_def)
{
	table_free(table);
	*table = (struct table){
		.view = view_def->name, .platform = "made-up", .tier = "enhanced", .seconds = 1
	};
	for (const struct column_def *const *r = view_def->columns; *r; r++) {
		const char *note = (*r)->origin == ORIGIN_METRIC ? (*r)->if_present :
								   (*r)->if_absent;

		if ((*r)->unless && table_find_column(table, (*r)->unless) >= 0)
			continue;
		if ((*r)->origin == ORIGIN_METRIC)
			table_add_column(table, &(*r)->column);
		if (note)
			table_note(table, "%s", note);
	}
	if (view_def->members) {
		add_members(table);
		return;
	}
	for (int cpu = 0; cpu < CPUS; cpu++)
		add_row(table, place_of_cpu(cpu, cpu / (CPUS / 2)), cpu);
	add_row(table, place_of_socket(0), 0);
	add_row(table, place_of_socket(1), 0);
	add_row(table, place_of_total(), 0);
}

static int show_screen(struct table *table)
{
	const char *names[10] = { 0 };
	struct pollfd fds[SCREEN_NR_FDS];
	int request = SCREEN_NOTHING;

	for (int i = 0; view_defs[i].name; i++)
		names[i] = view_defs[i].name;
	if (!screen_open(names, fds))
		return 1;
	while (request != SCREEN_QUIT) {
		screen_draw(table);
		poll(fds, SCREEN_NR_FDS, -1);
		while ((request = screen_react(table, fds)) >= SCREEN_VIEW)
			make_table(table, &view_defs[request - SCREEN_VIEW]);
	}
	screen_close();
	return 0;
}

static bool no_refresh(void *context)
{
	return true;
}

int main(int argc, char **argv)
{
	const struct view_def *view_def = view_defs;
	static struct table table;

	while (argc > 2 && strcmp(view_def->name, argv[2]) != 0)
		view_def++;
	make_table(&table, view_def);
	if (!strcmp(argv[1], "screen"))
		return show_screen(&table);
	table.rows[250].flags = table.rows[250].cells[1].flags = GPMU_COUNT_MISSED;
	if (!strcmp(argv[1], "plain"))
		print_plain(stdout, &table, true);
	else if (!strcmp(argv[1], "csv"))
		print_csv(stdout, &table, true);
	else if (!strcmp(argv[1], "json"))
		print_json(stdout, &table, true);
	else
		return !sensor_serve(stdin, stdout, &table, no_refresh, NULL);
	return 0;
}
