// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds and reads /proc/stat, cpuidle and the coretemp sensors of hwmon. */
#include <ctype.h>
#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "sysfs-columns.h"
#include "sysfs.h"

#define IDLE_STATE "/sys/devices/system/cpu/cpu%d/cpuidle/state%d/%s"
#define MAX_IDLE_STATES 10
#define LINE_SIZE 256

/* One figure of one CPU or socket. Those of a column are next to each other. */
struct reading {
	enum origin origin;
	int column;
	struct row_place place;
	char *path;
	double critical; /* for ORIGIN_HEADROOM, in millidegrees */
	/* For a share of the time: the totals at the start of the interval and at the last read. */
	struct times {
		double part, all;
	} start, now;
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

static struct reading *add(struct sysfs_columns *sysfs, enum origin origin, int column,
			   struct row_place place, char *path)
{
	sysfs->items = xgrow(sysfs->items, sysfs->nr, sizeof(*sysfs->items));
	sysfs->items[sysfs->nr] = (struct reading){ origin, column,	  place,	path,
						    NAN,    { NAN, NAN }, { NAN, NAN }, NAN };
	return &sysfs->items[sysfs->nr++];
}

static double read_number(const char *path)
{
	const int64_t number = sysfs_number(INT64_MIN, "%s", path);

	return number == INT64_MIN ? NAN : (double)number;
}

/* The number in a file that holds a text like "Core 12", or -1. */
static int number_in_label(const char *path, const char *prefix)
{
	char *label = sysfs_line("%s", path);
	const int number = number_after(label ?: "", prefix);

	free(label);
	return number;
}

/* What is not known of the CPU is -1. */
static struct gpmu_place locate(int cpu)
{
	struct gpmu_place at;

	gpmu_cpu_place(cpu, &at);
	return at;
}

static struct row_place cpu_place(int cpu)
{
	return place_of_cpu(cpu, locate(cpu).socket);
}

static struct gpmu_cpus *online_cpus(void)
{
	struct gpmu_cpus *online = gpmu_cpus_online();

	if (!online)
		die_gpmu();
	return online;
}

/* A socket's dies have consecutive numbers, which some kernels do not start at 0. */
static int dies_per_socket(void)
{
	struct gpmu_cpus *online = online_cpus();
	const struct gpmu_place first = locate(gpmu_cpus_next(online, -1));
	int last = first.die;

	for (int cpu = -1; (cpu = gpmu_cpus_next(online, cpu)) >= 0;)
		if (locate(cpu).socket == first.socket && locate(cpu).die > last)
			last = locate(cpu).die;
	gpmu_cpus_free(online);
	return last - first.die + 1;
}

static void plan_busy(struct sysfs_columns *sysfs, struct table *table,
		      const struct column_def *def, const struct gpmu_cpus *cpus)
{
	const int column = table_add_column(table, &def->column);

	for (int cpu = -1; column >= 0 && (cpu = gpmu_cpus_next(cpus, cpu)) >= 0;)
		add(sysfs, ORIGIN_BUSY, column, cpu_place(cpu), NULL);
}

/* A state called "haltpoll idle" has the key idle_haltpoll and the heading HALTPOLL%. */
static int add_state_column(struct table *table, const struct column_def *def, const char *name)
{
	struct column column = def->column;
	int length = 0;

	while (length < 12 && (isalnum((unsigned char)name[length]) || name[length] == '_'))
		length++;
	snprintf(column.key, sizeof(column.key), "idle_%.*s", length, name);
	snprintf(column.heading, sizeof(column.heading), "%.*s%%", length, name);
	for (size_t i = 0; i < TABLE_NAME_SIZE; i++) {
		column.key[i] = (char)tolower((unsigned char)column.key[i]);
		column.heading[i] = (char)toupper((unsigned char)column.heading[i]);
	}
	return !length || table_find_column(table, column.key) >= 0 ?
		       -1 :
		       table_add_column(table, &column);
}

static void plan_idle_states(struct sysfs_columns *sysfs, struct table *table,
			     const struct column_def *def, const struct gpmu_cpus *cpus)
{
	for (int state = 0; state < MAX_IDLE_STATES; state++) {
		char *name = sysfs_line(IDLE_STATE, gpmu_cpus_next(cpus, -1), state, "name");
		const int column = add_state_column(table, def, name ?: "");

		free(name);
		for (int cpu = -1; column >= 0 && (cpu = gpmu_cpus_next(cpus, cpu)) >= 0;)
			add(sysfs, ORIGIN_IDLE_STATES, column, cpu_place(cpu),
			    xasprintf(IDLE_STATE, cpu, state, "time"));
	}
}

/* @label is the path of a file such as temp2_label. */
static void add_sensor(struct sysfs_columns *sysfs, struct table *table,
		       const struct column_def *def, const char *label, struct row_place place)
{
	const int stem = (int)(strlen(label) - strlen("label"));
	char *path = xasprintf("%.*scrit", stem, label);
	const double critical = read_number(path);
	int column;

	free(path);
	if (def->origin == ORIGIN_HEADROOM && isnan(critical))
		return;
	column = table_add_column(table, &def->column);
	if (column >= 0)
		add(sysfs, def->origin, column, place, xasprintf("%.*sinput", stem, label))
			->critical = critical;
}

/*
 * A coretemp device has a sensor labelled "Package id N", and one for each of its cores. Despite
 * the label, N counts dies.
 */
static void plan_package(struct sysfs_columns *sysfs, struct table *table,
			 const struct column_def *def, const struct gpmu_cpus *cpus,
			 const glob_t *labels)
{
	const int dies = dies_per_socket();
	int die = -1;

	for (size_t i = 0; i < labels->gl_pathc && die < 0; i++) {
		die = number_in_label(labels->gl_pathv[i], "Package id ");
		if (die >= 0)
			add_sensor(sysfs, table, def, labels->gl_pathv[i],
				   place_of_socket(die / dies));
	}
	for (size_t i = 0; i < labels->gl_pathc && die >= 0; i++) {
		const int core = number_in_label(labels->gl_pathv[i], "Core ");

		for (int cpu = -1; core >= 0 && (cpu = gpmu_cpus_next(cpus, cpu)) >= 0;) {
			const struct gpmu_place at = locate(cpu);

			if (at.socket == die / dies && at.die % dies == die % dies &&
			    at.core == core)
				add_sensor(sysfs, table, def, labels->gl_pathv[i],
					   place_of_cpu(cpu, at.socket));
		}
	}
}

static void plan_sensors(struct sysfs_columns *sysfs, struct table *table,
			 const struct column_def *def, const struct gpmu_cpus *cpus)
{
	glob_t names = { 0 };

	glob("/sys/class/hwmon/*/name", 0, NULL, &names);
	for (size_t i = 0; i < names.gl_pathc; i++) {
		const char *name = names.gl_pathv[i];
		char *driver = sysfs_line("%s", name), *pattern;
		const bool wanted = driver && !strcmp(driver, "coretemp");
		glob_t labels = { 0 };

		free(driver);
		if (!wanted)
			continue;
		pattern = xasprintf("%.*stemp*_label", (int)(strlen(name) - strlen("name")), name);
		glob(pattern, 0, NULL, &labels);
		plan_package(sysfs, table, def, cpus, &labels);
		globfree(&labels);
		free(pattern);
	}
	globfree(&names);
}

bool sysfs_columns_plan(struct sysfs_columns *sysfs, struct table *table,
			const struct column_def *def, const struct gpmu_cpus *cpus)
{
	const size_t before = sysfs->nr;

	if (def->origin == ORIGIN_BUSY)
		plan_busy(sysfs, table, def, cpus);
	else if (def->origin == ORIGIN_IDLE_STATES)
		plan_idle_states(sysfs, table, def, cpus);
	else
		plan_sensors(sysfs, table, def, cpus);
	return sysfs->nr > before;
}

/* The percentage of the interval's time by which @total grew, if all time adds up to @all. */
static double share(struct reading *reading, double total, double all)
{
	const double part = total - reading->start.part, span = all - reading->start.all;

	reading->now = (struct times){ total, all };
	/* A long sleep is booked when it ends, so one interval can get more than its length. */
	return part >= 0 && span > 0 ? fmin(100, 100 * part / span) : NAN;
}

/* @reading to @end are in the order of their CPUs, like the file. An offline CPU has no line. */
static void read_busy(struct reading *reading, const struct reading *end)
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
	char line[LINE_SIZE];

	while (file && fgets(line, sizeof(line), file) && !strncmp(line, "cpu", 3)) {
		const int cpu = number_after(line, "cpu");
		char *at = line + strcspn(line, " ");
		double ticks[NR_FIELDS], all = 0;

		for (; reading < end && reading->place.number < cpu; reading++)
			reading->value = share(reading, NAN, NAN);
		if (reading == end || reading->place.number != cpu)
			continue;
		for (int i = 0; i < NR_FIELDS; i++)
			all += ticks[i] = (double)strtoull(at, &at, 10);
		reading->value =
			share(reading, all - ticks[IDLE] - ticks[IOWAIT] - ticks[STEAL], all);
		reading++;
	}
	for (; reading < end; reading++)
		reading->value = share(reading, NAN, NAN);
	if (file)
		fclose(file);
}

/* An offline CPU may keep its files, in which time stands still. */
static void read_file(struct reading *reading, double seconds, const struct gpmu_cpus *online)
{
	const bool gone = reading->place.scope == SCOPE_CPU &&
			  !gpmu_cpus_has(online, reading->place.number);
	const double number = gone ? NAN : read_number(reading->path);

	if (reading->origin == ORIGIN_IDLE_STATES) {
		reading->start.all = 0;
		reading->value = share(reading, number, seconds * 1e6);
	} else if (reading->origin == ORIGIN_HEADROOM) {
		reading->value = number > reading->critical ? 0 :
							      (reading->critical - number) / 1000;
	} else {
		reading->value = number / 1000;
	}
}

/* Over a socket, or all if that is negative: the mean of shares, or the worst temperature. */
static double fold(const struct reading *reading, const struct reading *end, int socket)
{
	const enum origin origin = reading->origin;
	double sum = 0, count = 0, low = NAN, high = NAN;

	for (; reading < end; reading++) {
		if (isnan(reading->value) || (socket >= 0 && reading->place.socket != socket))
			continue;
		sum += reading->value;
		count++;
		low = fmin(low, reading->value);
		high = fmax(high, reading->value);
	}
	if (origin == ORIGIN_TEMPERATURE || origin == ORIGIN_HEADROOM)
		return origin == ORIGIN_TEMPERATURE ? high : low;
	return count ? sum / count : NAN;
}

static void put_column(struct table *table, const struct reading *first, const struct reading *end)
{
	const struct row_place total = place_of_total();

	for (const struct reading *reading = first; reading < end; reading++) {
		const struct row_place socket = place_of_socket(reading->place.socket);

		if (reading->place.scope == SCOPE_CPU)
			table_add(table, &reading->place, first->column, reading->value);
		if (socket.socket >= 0 &&
		    !table_add_row(table, &socket)->cells[first->column].applies)
			table_add(table, &socket, first->column, fold(first, end, socket.socket));
	}
	table_add(table, &total, first->column, fold(first, end, -1));
}

void sysfs_columns_read(struct sysfs_columns *sysfs, struct table *table, bool early)
{
	struct gpmu_cpus *online = online_cpus();

	for (size_t i = 0, end; i < sysfs->nr; i = end) {
		struct reading *items = sysfs->items;

		for (end = i; end < sysfs->nr && items[end].column == items[i].column; end++)
			if (items[end].path)
				read_file(&items[end], table->seconds, online);
		if (items[i].origin == ORIGIN_BUSY)
			read_busy(&items[i], &items[end]);
		put_column(table, &items[i], &items[end]);
	}
	for (size_t i = 0; !early && i < sysfs->nr; i++)
		sysfs->items[i].start = sysfs->items[i].now;
	gpmu_cpus_free(online);
}

void sysfs_columns_free(struct sysfs_columns *sysfs)
{
	for (size_t i = 0; i < sysfs->nr; i++)
		free(sysfs->items[i].path);
	free(sysfs->items);
	memset(sysfs, 0, sizeof(*sysfs));
}
