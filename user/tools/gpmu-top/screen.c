// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The interactive screen. From the top: the views, the heat map or else the chosen column's
 * meaning, the members, devices or CPUs (which scroll), the sockets and total, the notes, and the keys.
 * On a small terminal the notes give way first, then the map, then the sockets.
 */
#include <curses.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include "heat.h"
#include "message.h"
#include "screen.h"
#include "text.h"

#define MIN_COLS 40
#define MIN_LINES 8
/* Lines of the table that the notes and the heat map may not take. */
#define MIN_TABLE 4
#define MAX_NOTE_LINES 4
#define MAX_BAR 200
/* The views, the headings and the keys. */
#define FIXED_LINES 3
#define PATIENCE_SECONDS 2

static struct {
	const char *const *views;
	size_t column; /* the chosen one, which the heat map shows */
	size_t first_column;
	int label_width;
	bool sorted, ascending;
	bool map_toggled; /* from its default: on when the CPUs do not fit */
	bool help;
	int first_row;
	int page;
} ui;

enum {
	FD_KEYS,
	FD_RESIZE
};

static struct termios shell_modes;
static volatile sig_atomic_t closing;

/* curses retries a write for ever, so a terminal that has stalled would keep the tool from ending. */
static void leave_if_ending(int signal)
{
	sigset_t pending;

	sigpending(&pending);
	if (closing || sigismember(&pending, SIGTERM) || sigismember(&pending, SIGHUP) ||
	    sigismember(&pending, SIGINT) || sigismember(&pending, SIGQUIT)) {
		tcsetattr(STDOUT_FILENO, TCSANOW, &shell_modes);
		_exit(EXIT_REFUSED);
	}
	alarm(PATIENCE_SECONDS);
}

static void write_guarded(int (*call)(void))
{
	alarm(PATIENCE_SECONDS);
	call();
	alarm(0);
}

bool screen_open(const char *const *views, struct pollfd fds[SCREEN_NR_FDS])
{
	sigset_t resize;

	tcgetattr(STDOUT_FILENO, &shell_modes);
	signal(SIGALRM, leave_if_ending);
	if (!newterm(NULL, stdout, stdin))
		return false;
	/* A terminal such as "dumb" has no way to move its cursor. */
	if (!tigetstr("cup")) {
		endwin();
		return false;
	}
	sigemptyset(&resize);
	sigaddset(&resize, SIGWINCH);
	sigprocmask(SIG_BLOCK, &resize, NULL);
	fds[FD_KEYS] = (struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN };
	fds[FD_RESIZE] = (struct pollfd){ .fd = signalfd(-1, &resize, SFD_CLOEXEC | SFD_NONBLOCK),
					  .events = POLLIN };
	ui.views = views;
	cbreak();
	noecho();
	nodelay(stdscr, TRUE);
	keypad(stdscr, TRUE);
	curs_set(0);
	heat_init_shades();
	return true;
}

void screen_close(void)
{
	closing = true;
	write_guarded(endwin);
}

/* Breaks text at spaces. Draws the lines above 'bottom', and counts them all. */
static int wrap(const char *text, int top, int bottom)
{
	int lines = 0;

	for (; text && *text; lines++) {
		const int indent = lines ? 2 : 0;
		int length = (int)strlen(text);

		if (length > COLS - indent) {
			const char *space = memrchr(text, ' ', (size_t)(COLS - indent) + 1);

			length = space && space != text ? (int)(space - text) : COLS - indent;
		}
		if (top + lines < bottom)
			mvaddnstr(top + lines, indent, text, length);
		text += length;
		text += strspn(text, " ");
	}
	return lines;
}

static int draw_notes(const struct table *table, int top, int bottom)
{
	char *flags = table_explain(table_flags(table));
	int y = top;

	attron(A_BOLD);
	y += wrap(table->verdict, y, bottom);
	attroff(A_BOLD);
	y += wrap(flags, y, bottom);
	free(flags);
	for (size_t i = 0; i < table->nr_notes; i++)
		y += wrap(table->notes[i], y, bottom);
	return y - top;
}

static void draw_views(const struct table *table)
{
	char status[96];
	const char *shown = status;

	move(0, 0);
	for (int i = 0; ui.views[i]; i++) {
		const bool current = !strcmp(ui.views[i], table->view);

		if (!current && COLS < 60)
			continue;
		attrset(current ? A_REVERSE : A_NORMAL);
		printw(current ? "[%s]" : "%s", ui.views[i]);
		attrset(A_NORMAL);
		addch(' ');
	}
	snprintf(status, sizeof(status), "%s %s %.*fs", table->platform, table->tier,
		 table->seconds < 0.095 ? 2 : 1, table->seconds);
	/* Its first words give way. */
	while (shown && (int)strlen(shown) > COLS - getcurx(stdscr))
		shown = strchr(shown + 1, ' ');
	if (shown)
		mvaddstr(0, COLS - (int)strlen(shown), shown);
}

static void draw_keys(const char *keys, const char *position)
{
	const int room = COLS - (int)strlen(position);

	attron(A_REVERSE);
	mvprintw(LINES - 1, 0, "%-*.*s%s", room, room - 1, keys, position);
	attroff(A_REVERSE);
}

/* One past the last column that fits. The terminal's last cell is for a ">". */
static size_t end_column(const struct table *table)
{
	int x = ui.label_width;
	size_t i;

	for (i = ui.first_column; i < table->nr_columns; i++) {
		x += table_column_width(&table->columns[i]);
		if (x >= COLS)
			break;
	}
	return i;
}

static void reveal_column(const struct table *table)
{
	ui.column = MIN(ui.column, table->nr_columns - 1);
	ui.first_column = 0;
	while (ui.first_column < ui.column && end_column(table) <= ui.column)
		ui.first_column++;
}

/* A title that is too long loses its middle, since replicas differ at the end. */
static void draw_label(const char *label, int y)
{
	const size_t size = TEXT_ESCAPED_SIZE(strlen(label));
	char *text = text_escape(xcalloc(size, 1), size, label);
	const int length = (int)strlen(text), head = ui.label_width / 3;

	/* curses is in the C locale. */
	for (char *at = text; *at; at++)
		if (*at & 0x80)
			*at = '?';
	if (length <= ui.label_width)
		mvprintw(y, 0, "%-*s", ui.label_width, text);
	else
		mvprintw(y, 0, "%.*s~%s", head, text, text + length - (ui.label_width - head - 1));
	free(text);
}

static void draw_headings(const struct table *table, int y)
{
	const size_t end = end_column(table);

	attron(A_BOLD);
	draw_label(table_label_heading(table), y);
	for (size_t i = ui.first_column; i < end; i++) {
		const struct column *column = &table->columns[i];

		addch(i && i == ui.first_column ? '<' : ' ');
		if (i == ui.column)
			attron(A_REVERSE);
		printw("%*s", table_column_width(column) - 1, column->heading);
		attroff(A_REVERSE);
	}
	if (end < table->nr_columns)
		mvaddch(y, COLS - 1, '>');
	attroff(A_BOLD);
}

static enum shade bar_shade(char letter)
{
	switch (letter) {
	case 'F':
		return SHADE_CYAN;
	case 'S':
		return SHADE_RED;
	case 'B':
		return SHADE_YELLOW;
	default:
		return SHADE_GREEN;
	}
}

static void draw_row(const struct table *table, const struct row *row, int y)
{
	const size_t end = end_column(table);
	char text[TABLE_NAME_SIZE], bar[MAX_BAR + 1];

	attrset(row->place.scope >= SCOPE_SOCKET ? A_BOLD : A_NORMAL);
	table_label(&row->place, text);
	draw_label(row->title ?: text, y);
	for (size_t i = ui.first_column; i < end; i++) {
		table_format(&table->columns[i], &row->cells[i], text);
		printw(" %*s", table_column_width(&table->columns[i]) - 1, text);
	}
	attrset(A_NORMAL);
	table_bar(table, row, bar, MIN(COLS - getcurx(stdscr) - 1, MAX_BAR));
	if (*bar)
		addch(' ');
	for (const char *letter = bar; *letter; letter++)
		addch((chtype)*letter | COLOR_PAIR(bar_shade(*letter)));
}

/* Equal rows keep their order. */
static int compare_rows(const void *left, const void *right)
{
	const struct row *a = *(const struct row *const *)left;
	const struct row *b = *(const struct row *const *)right;

	return table_compare(a, b, ui.column, ui.ascending) ?: (a > b) - (a < b);
}

static void draw_details(const struct table *table, int count, int top)
{
	const struct row **order = xcalloc((size_t)count + 1, sizeof(const struct row *));

	for (int i = 0; i < count; i++)
		order[i] = &table->rows[i];
	if (ui.sorted)
		qsort(order, (size_t)count, sizeof(const struct row *), compare_rows);
	for (int i = 0; i < ui.page; i++)
		draw_row(table, order[ui.first_row + i], top + i);
	free(order);
}

static void draw_position(const struct table *table, int nr_details)
{
	char position[96] = "";
	int length = 0;

	if (ui.sorted)
		length = snprintf(position, sizeof(position), "%s %s ",
				  ui.ascending ? "lowest" : "highest",
				  table->columns[ui.column].heading);
	if (ui.page < nr_details)
		snprintf(position + length, sizeof(position) - (size_t)length, "%d-%d/%d",
			 ui.first_row + 1, ui.first_row + ui.page, nr_details);
	draw_keys("q quit  ? help  Tab view  arrows move  s sort  m map", position);
}

static void draw_caption(const struct column *column, int y)
{
	mvprintw(y, 0, "%s: ", column->heading);
	addnstr(column->description, COLS - getcurx(stdscr));
}

static void draw_table(const struct table *table)
{
	const int nr_details = (int)table_first_summary(table);
	const int min_table = MIN(nr_details, MIN_TABLE);
	int nr_summaries = (int)table->nr_rows - nr_details;
	int room = LINES - FIXED_LINES, map, caption, notes, y = 1;

	ui.label_width = MIN(table_label_width(table), COLS * 2 / 5);
	reveal_column(table);
	map = heat_height(table, ui.column);
	if (nr_summaries > room - min_table)
		nr_summaries = 1;
	room -= nr_summaries;
	notes = draw_notes(table, 0, 0);
	if ((nr_details > room - MIN(notes, MAX_NOTE_LINES)) == ui.map_toggled ||
	    map > room - min_table)
		map = 0;
	caption = !map && room > min_table;
	room -= map + caption;
	notes = MIN(notes, MIN(room - min_table, MAX(room - nr_details, MAX_NOTE_LINES)));
	ui.page = MIN(nr_details, room - notes);
	ui.first_row = MAX(0, MIN(ui.first_row, nr_details - ui.page));

	if (map)
		heat_draw(table, ui.column, y);
	if (caption)
		draw_caption(&table->columns[ui.column], y);
	y += map + caption;
	draw_headings(table, y++);
	draw_details(table, nr_details, y);
	y += ui.page;
	for (size_t i = table->nr_rows - (size_t)nr_summaries; i < table->nr_rows; i++)
		draw_row(table, &table->rows[i], y++);
	if (draw_notes(table, y, y + notes) > notes && notes)
		mvaddstr(y + notes - 1, COLS - 15, " ... ? for more");
	draw_position(table, nr_details);
}

static int help_text(const struct table *table, int top, int bottom)
{
	static const char *const keys[] = {
		"Tab, 1 to 8   choose a view",
		"Left, Right   choose a column to sort by and to map",
		"s, r          sort by it, or stop; reverse the order",
		"m             show or hide the heat map",
		"Up, Down      scroll; also PgUp, PgDn, Home and End",
	};
	char line[TABLE_NOTE_SIZE];
	int y = top;

	y += draw_notes(table, y, bottom);
	y += y > top;
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		y += wrap(keys[i], y, bottom);
	y++;
	for (size_t i = 0; i < table->nr_columns; i++) {
		snprintf(line, sizeof(line), "%-13s %s", table->columns[i].heading,
			 table->columns[i].description);
		y += wrap(line, y, bottom);
	}
	return y - top;
}

static void draw_help(const struct table *table)
{
	ui.page = LINES - 2;
	ui.first_row = MAX(0, MIN(ui.first_row, help_text(table, 0, 0) - ui.page));
	help_text(table, 1 - ui.first_row, LINES - 1);
	move(0, 0);
	clrtoeol();
	draw_keys("q quit  ? back  arrows scroll", "");
}

void screen_draw(const struct table *table)
{
	erase();
	if (COLS < MIN_COLS || LINES < MIN_LINES) {
		mvprintw(0, 0, "Needs %dx%d", MIN_COLS, MIN_LINES);
		write_guarded(refresh);
		return;
	}
	if (ui.help) {
		draw_help(table);
	} else if (table->nr_columns && table->nr_rows) {
		draw_table(table);
	} else {
		draw_notes(table, 2, LINES - 1);
		draw_keys("q quit  Tab view", "");
	}
	draw_views(table);
	write_guarded(refresh);
}

static int choose_view(const struct table *table, int key)
{
	int current = 0, count, view;

	for (count = 0; ui.views[count]; count++)
		if (!strcmp(ui.views[count], table->view))
			current = count;
	if (key == '\t')
		view = current + 1 < count ? current + 1 : 0;
	else if (key == KEY_BTAB)
		view = (current ? current : count) - 1;
	else
		view = key - '1';
	if (view < 0 || view >= count || view == current)
		return SCREEN_NOTHING;
	ui.column = 0;
	ui.first_row = 0;
	ui.sorted = false;
	return SCREEN_VIEW + view;
}

/* Drawing brings the row and the column back within bounds. */
static int take_key(const struct table *table, int key)
{
	switch (key) {
	case 'q':
		return SCREEN_QUIT;
	case '?':
	case 'h':
		ui.help = !ui.help;
		ui.first_row = 0;
		break;
	case 'm':
		ui.map_toggled = !ui.map_toggled;
		break;
	case 's':
	case 'r':
		ui.ascending = key == 'r' && !(ui.sorted && ui.ascending);
		ui.sorted = key == 'r' || !ui.sorted;
		ui.first_row = 0;
		break;
	case KEY_LEFT:
		ui.column -= ui.column > 0;
		break;
	case KEY_RIGHT:
		ui.column++;
		break;
	case KEY_UP:
	case KEY_DOWN:
		ui.first_row += key == KEY_UP ? -1 : 1;
		break;
	case KEY_PPAGE:
	case KEY_NPAGE:
		ui.first_row += key == KEY_PPAGE ? -ui.page : ui.page;
		break;
	case KEY_HOME:
	case KEY_END:
		ui.first_row = key == KEY_HOME ? 0 : INT16_MAX;
		break;
	default:
		return choose_view(table, key);
	}
	return SCREEN_NOTHING;
}

static void resize(int fd)
{
	struct signalfd_siginfo signal;
	struct winsize size;

	if (read(fd, &signal, sizeof(signal)) > 0 && !ioctl(STDOUT_FILENO, TIOCGWINSZ, &size))
		resizeterm(size.ws_row, size.ws_col);
	clearok(curscr, TRUE);
}

int screen_react(const struct table *table, const struct pollfd fds[SCREEN_NR_FDS])
{
	int key, request = SCREEN_NOTHING;

	if (fds[FD_KEYS].revents & ~POLLIN)
		return SCREEN_QUIT;
	if (fds[FD_RESIZE].revents) {
		resize(fds[FD_RESIZE].fd);
		screen_draw(table);
	}
	while (request == SCREEN_NOTHING && (key = getch()) != ERR) {
		request = take_key(table, key);
		screen_draw(table);
	}
	return request;
}
