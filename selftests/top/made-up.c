// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * gpmu-top's screen and formats over made-up figures for 288 CPUs, more than the emulator holds.
 *
 *	made-up screen|plain|csv|json|sensor [VIEW]
 *
 * IPC is 0.50 but for CPUs 100 to 163, where it is 2.00, and CPU 200, where it is 4.00. CPU 7 was
 * not counted.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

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

static void add_row(struct sheet *sheet, struct place place, int like_cpu)
{
	for (size_t i = 0; i < sheet->nr_columns; i++)
		sheet_add(sheet, &place, (int)i, figure(&sheet->columns[i], like_cpu));
}

/* What an ENHANCED guest has: the metrics, less those that only stand in for others. */
static void make_sheet(struct sheet *sheet, const struct layout *layout)
{
	sheet_free(sheet);
	*sheet = (struct sheet){
		.view = layout->name, .platform = "made-up", .tier = "enhanced", .seconds = 1
	};
	for (const struct recipe *const *r = layout->recipes; *r; r++) {
		const char *note = (*r)->origin == ORIGIN_METRIC ? (*r)->if_present :
								   (*r)->if_absent;

		if ((*r)->unless && sheet_find_column(sheet, (*r)->unless) >= 0)
			continue;
		if ((*r)->origin == ORIGIN_METRIC)
			sheet_add_column(sheet, &(*r)->column);
		if (note)
			sheet_note(sheet, "%s", note);
	}
	for (int cpu = 0; cpu < CPUS; cpu++)
		add_row(sheet, place_of_cpu(cpu, cpu / (CPUS / 2)), cpu);
	add_row(sheet, place_of_socket(0), 0);
	add_row(sheet, place_of_socket(1), 0);
	add_row(sheet, place_of_total(), 0);
}

static int show_screen(struct sheet *sheet)
{
	const char *names[10] = { 0 };
	struct pollfd fds[SCREEN_NR_FDS];
	int request = SCREEN_NOTHING;

	for (int i = 0; layouts[i].name; i++)
		names[i] = layouts[i].name;
	if (!screen_open(names, fds))
		return 1;
	while (request != SCREEN_QUIT) {
		screen_draw(sheet);
		poll(fds, SCREEN_NR_FDS, -1);
		while ((request = screen_react(sheet, fds)) >= SCREEN_VIEW)
			make_sheet(sheet, &layouts[request - SCREEN_VIEW]);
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
	const struct layout *layout = layouts;
	static struct sheet sheet;

	while (argc > 2 && strcmp(layout->name, argv[2]) != 0)
		layout++;
	make_sheet(&sheet, layout);
	if (!strcmp(argv[1], "plain"))
		return !print_plain(stdout, &sheet, true);
	if (!strcmp(argv[1], "csv"))
		return !print_csv(stdout, &sheet, true);
	if (!strcmp(argv[1], "json"))
		return !print_json(stdout, &sheet, true);
	if (!strcmp(argv[1], "sensor"))
		return !sensor_serve(stdin, stdout, &sheet, no_refresh, NULL);
	return show_screen(&sheet);
}
