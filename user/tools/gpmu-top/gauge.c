// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds and reads /proc/stat, cpuidle and the coretemp sensors of hwmon. */
#include <ctype.h>
#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "gauge.h"
#include "host.h"
#include "message.h"

#define IDLE_STATE "/sys/devices/system/cpu/cpu%d/cpuidle/state%d/%s"
#define MAX_IDLE_STATES 10

/* One figure of one CPU or socket. Those of a column are next to each other. */
struct gauge {
	enum origin origin;
	int column;
	struct place place;
	char *path;
	double critical; /* for ORIGIN_HEADROOM, in millidegrees */
	double last, last_whole; /* the totals when it was last read, or NAN */
	double value;
};

/* The number in a text like "Core 12", or -1 if it has another prefix. */
static int number_after(const char *text, const char *prefix)
{
	const size_t length = strlen(prefix);

	if (strncmp(text, prefix, length) != 0 || !isdigit((unsigned char)text[length]))
		return -1;
	return (int)strtol(text + length, NULL, 10);
}

static struct gauge *add(struct gauges *gauges, enum origin origin, int column, struct place place,
			 char *path)
{
	gauges->items = xgrow(gauges->items, gauges->nr, sizeof(*gauges->items));
	gauges->items[gauges->nr] =
		(struct gauge){ origin, column, place, path, NAN, NAN, NAN, NAN };
	return &gauges->items[gauges->nr++];
}

static struct place cpu_place(int cpu)
{
	return place_of_cpu(cpu, host_locate(cpu).socket);
}

static void plan_busy(struct gauges *gauges, struct sheet *sheet, const struct recipe *recipe,
		      const struct gpmu_cpus *cpus)
{
	const int column = sheet_add_column(sheet, &recipe->column);

	for (int cpu = -1; column >= 0 && (cpu = gpmu_cpus_next(cpus, cpu)) >= 0;)
		add(gauges, ORIGIN_BUSY, column, cpu_place(cpu), NULL);
}

/* A state called "haltpoll idle" has the key idle_haltpoll and the heading HALTPOLL%. */
static int add_state_column(struct sheet *sheet, const struct recipe *recipe, const char *name)
{
	struct column column = recipe->column;
	int length = 0;

	while (length < 12 && (isalnum((unsigned char)name[length]) || name[length] == '_'))
		length++;
	snprintf(column.key, sizeof(column.key), "idle_%.*s", length, name);
	snprintf(column.heading, sizeof(column.heading), "%.*s%%", length, name);
	for (size_t i = 0; i < SHEET_NAME_SIZE; i++) {
		column.key[i] = (char)tolower((unsigned char)column.key[i]);
		column.heading[i] = (char)toupper((unsigned char)column.heading[i]);
	}
	return !length || sheet_find_column(sheet, column.key) >= 0 ?
		       -1 :
		       sheet_add_column(sheet, &column);
}

static void plan_idle_states(struct gauges *gauges, struct sheet *sheet,
			     const struct recipe *recipe, const struct gpmu_cpus *cpus)
{
	for (int state = 0; state < MAX_IDLE_STATES; state++) {
		char *path = xasprintf(IDLE_STATE, gpmu_cpus_next(cpus, -1), state, "name");
		char line[HOST_LINE_SIZE];
		const int column = add_state_column(sheet, recipe, host_line(path, line));

		free(path);
		for (int cpu = -1; column >= 0 && (cpu = gpmu_cpus_next(cpus, cpu)) >= 0;)
			add(gauges, ORIGIN_IDLE_STATES, column, cpu_place(cpu),
			    xasprintf(IDLE_STATE, cpu, state, "time"));
	}
}

/* @label is the path of a file such as temp2_label. */
static void add_sensor(struct gauges *gauges, struct sheet *sheet, const struct recipe *recipe,
		       const char *label, struct place place)
{
	const int stem = (int)(strlen(label) - strlen("label"));
	char *path = xasprintf("%.*scrit", stem, label);
	const double critical = host_number(path);
	int column;

	free(path);
	if (recipe->origin == ORIGIN_HEADROOM && isnan(critical))
		return;
	column = sheet_add_column(sheet, &recipe->column);
	if (column >= 0)
		add(gauges, recipe->origin, column, place, xasprintf("%.*sinput", stem, label))
			->critical = critical;
}

/*
 * A coretemp device has a sensor labelled "Package id N", and one for each of its cores. Despite
 * the label, N counts dies.
 */
static void plan_package(struct gauges *gauges, struct sheet *sheet, const struct recipe *recipe,
			 const struct gpmu_cpus *cpus, const glob_t *labels)
{
	const int dies = host_dies_per_socket();
	char line[HOST_LINE_SIZE];
	int die = -1;

	for (size_t i = 0; i < labels->gl_pathc && die < 0; i++) {
		die = number_after(host_line(labels->gl_pathv[i], line), "Package id ");
		if (die >= 0)
			add_sensor(gauges, sheet, recipe, labels->gl_pathv[i],
				   place_of_socket(die / dies));
	}
	for (size_t i = 0; i < labels->gl_pathc && die >= 0; i++) {
		const int core = number_after(host_line(labels->gl_pathv[i], line), "Core ");

		for (int cpu = -1; core >= 0 && (cpu = gpmu_cpus_next(cpus, cpu)) >= 0;) {
			const struct gpmu_place at = host_locate(cpu);

			if (at.socket == die / dies && at.die % dies == die % dies &&
			    at.core == core)
				add_sensor(gauges, sheet, recipe, labels->gl_pathv[i],
					   place_of_cpu(cpu, at.socket));
		}
	}
}

static void plan_sensors(struct gauges *gauges, struct sheet *sheet, const struct recipe *recipe,
			 const struct gpmu_cpus *cpus)
{
	glob_t names = { 0 };

	glob("/sys/class/hwmon/*/name", 0, NULL, &names);
	for (size_t i = 0; i < names.gl_pathc; i++) {
		const char *name = names.gl_pathv[i];
		char line[HOST_LINE_SIZE], *pattern;
		glob_t labels = { 0 };

		if (strcmp(host_line(name, line), "coretemp") != 0)
			continue;
		pattern = xasprintf("%.*stemp*_label", (int)(strlen(name) - strlen("name")), name);
		glob(pattern, 0, NULL, &labels);
		plan_package(gauges, sheet, recipe, cpus, &labels);
		globfree(&labels);
		free(pattern);
	}
	globfree(&names);
}

bool gauges_plan(struct gauges *gauges, struct sheet *sheet, const struct recipe *recipe,
		 const struct gpmu_cpus *cpus)
{
	const size_t before = gauges->nr;

	if (recipe->origin == ORIGIN_BUSY)
		plan_busy(gauges, sheet, recipe, cpus);
	else if (recipe->origin == ORIGIN_IDLE_STATES)
		plan_idle_states(gauges, sheet, recipe, cpus);
	else
		plan_sensors(gauges, sheet, recipe, cpus);
	return gauges->nr > before;
}

/* The percentage that a total grew by, of what a whole did. */
static double share(struct gauge *gauge, double total, double whole)
{
	const double part = total - gauge->last, span = whole - gauge->last_whole;

	gauge->last = total;
	gauge->last_whole = whole;
	/* A long sleep is booked when it ends, so one interval can get more than its length. */
	return part >= 0 && span > 0 ? fmin(100, 100 * part / span) : NAN;
}

/* @gauge to @end are in the order of their CPUs, like the file. An offline CPU has no line. */
static void read_busy(struct gauge *gauge, const struct gauge *end)
{
	enum {
		USER,
		NICE,
		SYSTEM,
		IDLE,
		IOWAIT,
		IRQ,
		SOFTIRQ,
		STEAL,
		NR_FIELDS
	};
	FILE *file = fopen("/proc/stat", "re");
	char line[HOST_LINE_SIZE];

	while (file && fgets(line, sizeof(line), file) && !strncmp(line, "cpu", 3)) {
		const int cpu = number_after(line, "cpu");
		char *at = line + strcspn(line, " ");
		double ticks[NR_FIELDS], whole = 0;

		for (; gauge < end && gauge->place.number < cpu; gauge++)
			gauge->value = share(gauge, NAN, NAN);
		if (gauge == end || gauge->place.number != cpu)
			continue;
		for (int i = 0; i < NR_FIELDS; i++)
			whole += ticks[i] = (double)strtoull(at, &at, 10);
		gauge->value =
			share(gauge, whole - ticks[IDLE] - ticks[IOWAIT] - ticks[STEAL], whole);
		gauge++;
	}
	for (; gauge < end; gauge++)
		gauge->value = share(gauge, NAN, NAN);
	if (file)
		fclose(file);
}

/* An offline CPU may keep its files, in which time stands still. */
static void read_file(struct gauge *gauge, double seconds, const struct gpmu_cpus *online)
{
	const bool gone = gauge->place.scope == SCOPE_CPU &&
			  !gpmu_cpus_has(online, gauge->place.number);
	const double number = gone ? NAN : host_number(gauge->path);

	if (gauge->origin == ORIGIN_IDLE_STATES) {
		gauge->last_whole = 0;
		gauge->value = share(gauge, number, seconds * 1e6);
	} else if (gauge->origin == ORIGIN_HEADROOM) {
		gauge->value = number > gauge->critical ? 0 : (gauge->critical - number) / 1000;
	} else {
		gauge->value = number / 1000;
	}
}

/* Over a socket, or all if that is negative: the mean of shares, or the worst temperature. */
static double fold(const struct gauge *gauge, const struct gauge *end, int socket)
{
	const enum origin origin = gauge->origin;
	double sum = 0, count = 0, low = NAN, high = NAN;

	for (; gauge < end; gauge++) {
		if (isnan(gauge->value) || (socket >= 0 && gauge->place.socket != socket))
			continue;
		sum += gauge->value;
		count++;
		low = fmin(low, gauge->value);
		high = fmax(high, gauge->value);
	}
	if (origin == ORIGIN_TEMPERATURE || origin == ORIGIN_HEADROOM)
		return origin == ORIGIN_TEMPERATURE ? high : low;
	return count ? sum / count : NAN;
}

static void put_column(struct sheet *sheet, const struct gauge *first, const struct gauge *end)
{
	const struct place total = place_of_total();

	for (const struct gauge *gauge = first; gauge < end; gauge++) {
		const struct place socket = place_of_socket(gauge->place.socket);

		if (gauge->place.scope == SCOPE_CPU)
			sheet_add(sheet, &gauge->place, first->column, gauge->value);
		if (socket.socket >= 0 &&
		    !sheet_add_row(sheet, &socket)->cells[first->column].applies)
			sheet_add(sheet, &socket, first->column, fold(first, end, socket.socket));
	}
	sheet_add(sheet, &total, first->column, fold(first, end, -1));
}

void gauges_read(struct gauges *gauges, struct sheet *sheet)
{
	struct gpmu_cpus *online = host_online();

	for (size_t i = 0, end; i < gauges->nr; i = end) {
		struct gauge *items = gauges->items;

		for (end = i; end < gauges->nr && items[end].column == items[i].column; end++)
			if (items[end].path)
				read_file(&items[end], sheet->seconds, online);
		if (items[i].origin == ORIGIN_BUSY)
			read_busy(&items[i], &items[end]);
		put_column(sheet, &items[i], &items[end]);
	}
	gpmu_cpus_free(online);
}

void gauges_free(struct gauges *gauges)
{
	for (size_t i = 0; i < gauges->nr; i++)
		free(gauges->items[i].path);
	free(gauges->items);
	memset(gauges, 0, sizeof(*gauges));
}
