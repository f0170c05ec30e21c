// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Users' own metrics: the language, its limits, and what a mistake says.
 *
 * host-packages: locales
 * setup: localedef -i de_DE -f ISO-8859-1 ./de_DE
 */
#include <locale.h>
#include <math.h>

#include "machine/machine.h"

#include "explain.h"

FIXTURE(formula)
{
	struct gpmu_machine *machine;
	struct gpmu_events *events;
	struct gpmu_metrics *metrics;
};

FIXTURE_SETUP(formula)
{
	self->machine = gpmu_machine_describe("emeraldrapids", GPMU_TIER_STANDARD);
	self->events = gpmu_events_new(self->machine);
	self->metrics = gpmu_metrics_new(self->events);
	ASSERT_NE(NULL, self->metrics);
}

FIXTURE_TEARDOWN(formula)
{
	gpmu_metrics_free(self->metrics);
	gpmu_events_free(self->events);
	gpmu_machine_close(self->machine);
}

/*
 * The last metric of a text, if each event counts its own encoding in 2 seconds: cycles is 60,
 * instructions 192, branches 196 and branch-misses 197. An error gives INFINITY.
 */
static double value_of(struct gpmu_machine *machine, const char *text)
{
	struct gpmu_events *events = gpmu_events_new(machine);
	struct gpmu_metrics *metrics = gpmu_metrics_new(events);
	double counts[GPMU_MAX_EVENTS], value = INFINITY;

	if (gpmu_metrics_add(metrics, text, 0) >= 0) {
		for (size_t i = 0; i < gpmu_events_count(events); i++)
			counts[i] = (double)gpmu_events_get(events, i)->config;
		value = gpmu_metrics_compute(metrics, gpmu_metrics_count(metrics) - 1, counts, 2,
					     6);
	}
	gpmu_metrics_free(metrics);
	gpmu_events_free(events);
	return value;
}

TEST_F(formula, values)
{
	static const struct {
		const char *text;
		double value;
	} cases[] = {
		{ "x=cycles+2*3", 66 },
		{ " x = ( CYCLES + 2 ) * 3 \r\n", 186 },
		{ "x=cycles-10-5", 45 },
		{ "x=cycles/10/2", 3 },
		{ "x=-cycles*-.5+1e2", 130 },
		{ "x=cycles-instructions", -132 },
		{ "x=branch-misses-branches", 1 },
		{ "x=branch\\-misses - 7", 190 },
		{ "x=cycles:u-instructions:k", -132 },
		{ "x=min(cycles,instructions)+MAX (1, 2)", 62 },
		{ "x=l2_rqsts.miss-r3f24", 0 },
		{ "x=cpu@event=0x24,umask=0x3f@/2", 0x3f24 / 2 },
		{ "x=cycles/duration_time+cpu_time", 36 },
		{ "x=10*ipc", 32 },
		{ "x=cycles+1,y=2*x", 122 },
		{ "ipc=cycles,y=ipc+1", 61 },
		{ "cycles=cycles/2,y=cycles", 30 },
		{ "cycles=1+branches,y=10*ipc", 32 },
		{ "x=cycles,x=cycles", 60 },
		{ "x=cycles/0", NAN },
		{ "x=max(0,cycles/(branches-196))", NAN },
		{ "x=0*(cycles/0)", NAN },
		{ "x=1/(cycles*1e308)", NAN },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const double value = value_of(self->machine, cases[i].text);

		EXPLAIN(EXPECT_TRUE(isnan(cases[i].value) ? isnan(value) : value == cases[i].value),
			"%s is %g; %s", cases[i].text, value, gpmu_error_message());
	}
	EXPECT_FALSE(signbit(value_of(self->machine, "x=-cycles*0")));
}

TEST_F(formula, mistakes)
{
	static const char *const cases[][2] = {
		{ "", "name is missing" },
		{ "ipc,,cpi", "name is missing" },
		{ "x=", "at the end of its formula" },
		{ "x=cycles+", "expected a number, a name or (" },
		{ "x=(cycles", "expected )" },
		{ "x=cycles)", "expected + - * or / at ')'" },
		{ "x=cycles instructions", "at 'instructions'" },
		{ "x=cycles%2", "at '%2'" },
		{ "x=min(cycles)", "expected a comma" },
		{ "x=1e999*cycles", "finite number" },
		{ "x=cpu@event=1", "no closing @" },
		{ "x=1+1", "names no event" },
		{ "x=x+cycles", "'x'" },
		{ "x=cycels/2", "cycles" },
		{ "x=branch-mises/2", "branch-misses" },
		{ "2x=cycles", "cannot name a metric" },
		{ "a\"b=cycles", "cannot name a metric" },
		{ "x=cycles,X=branches", "two different metrics are called X" },
		{ "x=LONGEST_LAT_CACHE.MISS/cycles", "x needs the ENHANCED PMU type" },
		{ "x=sve_all_percentage", "not available on this processor" },
		{ "x=r1234", "x cannot be measured" },
		{ "x=cycles\\,instructions/branches",
		  "'cycles,instructions' is more than one event" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_GT(0, gpmu_metrics_add(self->metrics, cases[i][0], 0));
		EXPLAIN(EXPECT_NE(NULL, strstr(gpmu_error_message(), cases[i][1])), "%s: %s",
			cases[i][0], gpmu_error_message());
		ASSERT_EQ(0, gpmu_metrics_count(self->metrics) + gpmu_events_count(self->events));
	}
}

TEST_F(formula, software_events_stay_out_of_groups)
{
	ASSERT_EQ(0, gpmu_metrics_add(self->metrics, "x=page-faults/(cycles+instructions)", 0));
	ASSERT_EQ(3, gpmu_events_count(self->events));
	EXPECT_TRUE(gpmu_events_get(self->events, 1)->flags & GPMU_EVENT_MEMBER);
	EXPECT_STREQ("page-faults", gpmu_events_get(self->events, 2)->name);
	EXPECT_FALSE(gpmu_events_get(self->events, 2)->flags & GPMU_EVENT_MEMBER);
}

/* With no table, as on AMD, perf's names have no encoding to be told apart by. */
TEST_F(formula, unknown_processor)
{
	const struct gpmu_metric *ipc;

	self->machine->platform = NULL;
	ASSERT_EQ(0, gpmu_metrics_add(self->metrics, "ipc,cpi", 0));
	ASSERT_EQ(2, gpmu_events_count(self->events));
	ipc = gpmu_metrics_get(self->metrics, 0);
	EXPECT_STREQ("instructions", gpmu_events_get(self->events, ipc->events[0])->name);
	EXPECT_STREQ("cycles", gpmu_events_get(self->events, ipc->events[1])->name);
	EXPECT_TRUE(gpmu_events_get(self->events, 1)->flags & GPMU_EVENT_MEMBER);
}

/* @start, then @format with the numbers from 1 to @count, then @end that many times. */
static const char *repeat(const char *start, const char *format, int count, const char *middle,
			  const char *end)
{
	static char text[1 << 20];
	char *at = stpcpy(text, start);

	for (int i = 1; i <= count; i++)
		at += sprintf(at, format, i, i - 1, i - 1);
	at = stpcpy(at, middle);
	for (int i = 1; i <= count; i++)
		at = stpcpy(at, end);
	return text;
}

#define EXPECT_LIMIT(text)                                                   \
	({                                                                   \
		EXPECT_EQ(-E2BIG, gpmu_metrics_add(self->metrics, text, 0)); \
		EXPECT_EQ(GPMU_ERROR_LIMIT, gpmu_error_kind());              \
	})

TEST_F(formula, limits)
{
	/* The deepest stack that a formula can make. */
	EXPECT_TRUE(value_of(self->machine, repeat("x=0+1*", "max(0,0+1*", 31, "cycles", ")")) ==
		    60);
	EXPECT_LIMIT(repeat("x=", "(", 32, "cycles", ")"));
	EXPECT_LIMIT(repeat("x=", "-", 100000, "cycles", ""));
	EXPECT_LIMIT(repeat("x=", "1+", 512, "cycles", ""));
	EXPECT_LIMIT(repeat("x=", "a", 256, "", ""));
	EXPECT_TRUE(value_of(self->machine, repeat("x=", "r%x003f24+", 64, "0", "")) > 0);
	EXPECT_LIMIT(repeat("x=", "r%x003f24+", 65, "0", ""));
	EXPECT_LIMIT(repeat("", "m%d=cycles,", 256, "ipc", ""));
	EXPECT_LIMIT(repeat("", "m%1$d=r%1$x003f24+r%1$x00ff24,", 200, "ipc", ""));
	/* Each of these is twice as long as the last. */
	EXPECT_LIMIT(repeat("m0=cycles,", "m%d=m%d+m%d,", 60, "ipc", ""));
}

TEST_F(formula, ignores_the_locale)
{
	setenv("LOCPATH", ".", 1);
	ASSERT_NE(NULL, setlocale(LC_ALL, "de_DE"));
	ASSERT_STREQ(",", localeconv()->decimal_point);
	EXPECT_TRUE(value_of(self->machine, "x=max(1,5)*0.5*cycles") == 150);
}

TEST_HARNESS_MAIN
