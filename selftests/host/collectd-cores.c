// SPDX-License-Identifier: GPL-2.0-or-later
/* The collectd plugin's Cores option. */
#include "harness.h"

#include "../../user/tools/collectd/cores.c"

/* The groups of strings that are separated by |, as "name:cpu,cpu name:cpu"; or the error. */
static const char *parse(const char *strings)
{
	static struct cores cores;
	static char result[4096];
	char *rest = strdupa(strings), *end = result;

	cores_clear(&cores);
	while (rest)
		if (!cores_add(&cores, strsep(&rest, "|")))
			return cores.error;
	for (uint32_t group = 0; group < cores.nr_groups; group++) {
		char separator = ':';

		end += sprintf(end, "%s%s", group ? " " : "", cores.groups[group].name);
		for (uint32_t cpu = 0; cpu < CORES_MAX_CPUS; cpu++) {
			if (cores_group_of(&cores, cpu) != (int)group)
				continue;
			end += sprintf(end, "%c%u", separator, cpu);
			separator = ',';
		}
	}
	return result;
}

TEST(a_string_is_one_group_named_as_written)
{
	EXPECT_STREQ("0-3:0,1,2,3", parse("0-3"));
	EXPECT_STREQ("1, 2,,3:1,2,3", parse("1, 2,,3"));
	EXPECT_STREQ("1,1,0-1:0,1", parse("1,1,0-1"));
	EXPECT_STREQ(" 4 - 5 ,:4,5", parse(" 4 - 5 ,"));
	EXPECT_STREQ("0:0 1,35:1,35 12:12 13:13", parse("0|1,35|[12-13]"));
}

TEST(brackets_make_a_group_of_each)
{
	EXPECT_STREQ("0:0 1:1 2:2 3:3", parse("[0-3]"));
	EXPECT_STREQ("1:1 2:2 3:3", parse("[3-1]"));
	EXPECT_STREQ("4:4 16:16", parse(" [ 4, 0x10, 4 ] "));
}

TEST(numbers_are_as_in_c)
{
	EXPECT_STREQ("20-18:18,19,20", parse("20-18"));
	EXPECT_STREQ("0x10-12:12,13,14,15,16", parse("0x10-12"));
	EXPECT_STREQ("010:8", parse("010"));
	EXPECT_STREQ("8191:8191", parse("8191"));
}

TEST(errors_name_the_cause)
{
	static const char *const cases[][2] = {
		{ "0-3|3-5", "CPU 3 is already in group \"0-3\"" },
		{ "[0-3]|2", "CPU 2 is already in group \"2\"" },
		{ "[0-1],5", "enclose a whole string" },
		{ "5,[0-1]", "enclose a whole string" },
		{ "[0-1", "closing bracket" },
		{ "0-1]", "opening bracket" },
		{ "4294967296", "CPU 4294967296 is above the limit" },
		{ "0-8192", "CPU 8192 is above the limit" },
		{ "99999999999999999999999", "above the limit" },
		{ "08", "octal" },
		{ "-1", "CPU number" },
		{ "1-", "missing at the end" },
		{ "all", "\"all\"" },
		{ "1 2", "a comma is missing" },
		{ "1-2-3", "a comma is missing" },
		{ "0|", "no CPU" },
		{ "[]", "no CPU" },
	};
	char name[CORES_NAME_SIZE + 1] = "0";

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		EXPECT_NE(NULL, strstr(parse(cases[i][0]), cases[i][1]))
		TH_LOG("%s gave: %s", cases[i][0], parse(cases[i][0]));
	}
	memset(name + 1, ',', CORES_NAME_SIZE - 1);
	EXPECT_NE(NULL, strstr(parse(name), "127 bytes"));
}

TEST_HARNESS_MAIN
