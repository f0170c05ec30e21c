/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One interval's figures, as rows and columns. Views fill a table in; the
 * screen, the text formats and the sensor protocol only read it.
 */
#ifndef GPMU_TOP_TABLE_H
#define GPMU_TOP_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <jansson.h>

#define TABLE_MAX_COLUMNS 64
#define TABLE_MAX_NOTES 12
#define TABLE_NAME_SIZE 32
#define TABLE_NOTE_SIZE 512
/* The width of table_label(), and the least of a column of titles. */
#define TABLE_LABEL_WIDTH 7

enum format {
	FORMAT_RATIO, /* 1.23 */
	FORMAT_PERCENT, /* 45.6 */
	FORMAT_AMOUNT, /* 12.3M */
};

struct column {
	char key[TABLE_NAME_SIZE]; /* in CSV, JSON and sensor names */
	char heading[TABLE_NAME_SIZE]; /* an estimate's ends in "~" */
	const char *unit;
	const char *description;
	enum format format;
	char bar; /* its letter in a stacked bar of percentages, or 0 */
};

struct cell {
	bool applies; /* false: a CPU has no memory channel's figure */
	double value; /* NAN: not counted, or undefined */
	double divisor; /* of the value, while a ratio's parts are being added up */
	uint32_t flags; /* GPMU_COUNT_* */
};

/* In the order in which they are shown. */
enum scope {
	SCOPE_CONTAINER,
	SCOPE_PROCESS,
	SCOPE_DEVICE,
	SCOPE_CPU,
	SCOPE_SOCKET,
	SCOPE_TOTAL,
};

/* Unused numbers are -1, and only a device has a kind, such as "imc". */
struct row_place {
	enum scope scope;
	const char *kind;
	int32_t number;
	int32_t socket;
};

struct row {
	struct row_place place;
	/* A container or a process is a member of the machine. Other rows have NULL in these. */
	char *title; /* any bytes */
	json_t *fields; /* an object: what else tells it from the others */
	uint32_t flags; /* those of all its cells */
	struct cell cells[TABLE_MAX_COLUMNS];
};

struct table {
	const char *view;
	const char *platform, *tier, *backend;
	uint64_t time_ns; /* CLOCK_MONOTONIC at the end of the interval */
	double seconds; /* 0 until the first interval ends */
	struct column columns[TABLE_MAX_COLUMNS];
	size_t nr_columns;
	/* With members: the heading of their titles, and their fields' keys, which end with NULL. */
	const char *title_heading;
	const char *const *field_keys;
	struct row *rows; /* sorted by place; members by their first column, highest first */
	size_t nr_rows;
	/* What is missing or estimated, and why. */
	char notes[TABLE_MAX_NOTES][TABLE_NOTE_SIZE];
	size_t nr_notes;
	char *verdict; /* or NULL */
};

void table_clear_rows(struct table *table);
void table_free(struct table *table);

/* -1 if there is none. */
int table_find_column(const struct table *table, const char *key);

/* These find it or add it. Adding a row moves the others; a column is -1 if there is no room. */
struct row *table_add_row(struct table *table, const struct row_place *place);
int table_add_column(struct table *table, const struct column *column);

/* Adds to a cell, which then applies, and returns its row. */
struct row *table_add(struct table *table, const struct row_place *place, int column, double value);

struct row_place place_of_cpu(int cpu, int socket);
struct row_place place_of_socket(int socket);
struct row_place place_of_total(void);

void table_note(struct table *table, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The rows before this one are members, devices and CPUs; the rest sum them up. */
size_t table_first_summary(const struct table *table);

const char *table_scope_name(enum scope scope);
/* "cpu3", "socket0/imc2", "socket0", "total" */
void table_name(const struct row_place *place, char name[TABLE_NAME_SIZE]);

/* To six decimals, for programs. */
double table_rounded(double value);

/* Text for people, which the screen and the plain format share. */
void table_label(const struct row_place *place, char text[TABLE_NAME_SIZE]);
const char *table_label_heading(const struct table *table);
/* Room for that heading, and for each row's title or else its label. */
int table_label_width(const struct table *table);
int table_column_width(const struct column *column);
void table_format(const struct column *column, const struct cell *cell, char text[TABLE_NAME_SIZE]);
/* Writes width letters and a NUL; just the NUL if a part is undefined. */
void table_bar(const struct table *table, const struct row *row, char *bar, int width);

/* Orders two rows by a column. Those with no figure go last either way. */
int table_compare(const struct row *a, const struct row *b, size_t column, bool ascending);

/* The flags of all the rows that are worth a word: a figure that was not counted shows by itself. */
uint32_t table_flags(const struct table *table);
/* A sentence for each of those @flags, or NULL if there is none; for free(). */
char *table_explain(uint32_t flags);

#endif
