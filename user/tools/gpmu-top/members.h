/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A row for each container or process, with its share of what the machine did. */
#ifndef GPMU_TOP_MEMBERS_H
#define GPMU_TOP_MEMBERS_H

#include "counters.h"
#include "processes.h"

/* Starts out as zeroes. */
struct members {
	enum members_kind kind;
	struct counters counters;
	const char *shares[TABLE_MAX_COLUMNS]; /* by column: column_def's @share_of */
	struct target target; /* a shallow copy */
	struct target machine; /* for the total, which the view's own counters give */
	struct processes processes;
};

/* Returns why the view cannot show @target, or NULL. */
const char *members_choose(struct members *members, struct table *table, enum members_kind kind,
			   const struct target *target);

void members_plan(struct members *members, const struct column_def *def, int column);

/* These return 0, or what the library did. With @early, the interval goes on after the read. */
int members_start(struct members *members, struct gpmu_machine *machine);
int members_read(struct members *members, struct table *table, bool early);

/* Once the table has its total too: works out the shares, sorts, and gives the verdict. */
void members_rank(const struct members *members, struct table *table);

/* After a read that ended an interval: drops the processes that have ended, and adds new ones. */
void members_renew(struct members *members);

void members_free(struct members *members);

#endif
