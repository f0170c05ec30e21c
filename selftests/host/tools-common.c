// SPDX-License-Identifier: GPL-2.0-or-later
/* The parsers and the escaping that all the tools share. */
#include <math.h>

#include "harness.h"

#include "message.h"
#include "number.h"
#include "output.h"
#include "record.h"
#include "sampler.h"
#include "text.h"

const char tool_name[] = "tools-common";

struct example {
	const char *text;
	int error;
	uint64_t value;
};

TEST(counts)
{
	static const struct example examples[] = {
		{ "0", 0, 0 },
		{ " 12 \r\n", 0, 12 },
		{ "010", 0, 10 },
		{ "1_500_000", 0, 1500000 },
		{ "1.5M", 0, 1500000 },
		{ "2 K", 0, 2000 },
		{ "1E6", 0, 1000000 },
		{ "2.5e+3k", 0, 2500000 },
		{ "9007199254740993", 0, 9007199254740993 },
		{ "18446744073709551615", 0, UINT64_MAX },
		{ "18446744073709551616", -ERANGE, 0 },
		{ "2e19", -ERANGE, 0 },
		{ "1e99999999999999999999", -ERANGE, 0 },
		{ "", -EINVAL, 0 },
		{ ".", -EINVAL, 0 },
		{ "-1", -EINVAL, 0 },
		{ "1.5", -EINVAL, 0 },
		{ "1,000", -EINVAL, 0 },
		{ "1 000", -EINVAL, 0 },
		{ "1e", -EINVAL, 0 },
		{ "5k x", -EINVAL, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		uint64_t value = 0;

		EXPECT_EQ(examples[i].error, parse_count(examples[i].text, &value))
		TH_LOG("'%s'", examples[i].text);
		EXPECT_EQ(examples[i].value, value);
	}
}

TEST(durations)
{
	static const struct example examples[] = {
		{ "100", 0, 100000000 },    { "0.5", 0, 500000 },      { "1.5s", 0, 1500000000 },
		{ "20 US", 0, 20000 },	    { "s", 0, 1000000000 },    { "2m", 0, 120000000000 },
		{ "1e3ms", 0, 1000000000 }, { "", -EINVAL, 0 },	       { "0.5ns", -EINVAL, 0 },
		{ "1,5s", -EINVAL, 0 },	    { "120000d", -ERANGE, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		uint64_t ns;
		const int error = parse_duration(examples[i].text, NSEC_PER_MSEC, &ns);

		EXPECT_EQ(examples[i].error, error)
		TH_LOG("'%s'", examples[i].text);
		EXPECT_EQ(examples[i].value, error ? 0 : ns);
	}
}

TEST(reals)
{
	double value;

	EXPECT_TRUE(!parse_real("0.1", &value) && value == 0.1);
	EXPECT_TRUE(!parse_real(" -.25e1 ", &value) && value == -2.5);
	EXPECT_TRUE(!parse_real("1.5G", &value) && value == 1.5e9);
	EXPECT_EQ(-EINVAL, parse_real("nan", &value));
	EXPECT_EQ(-EINVAL, parse_real("0,5", &value));
	EXPECT_EQ(-ERANGE, parse_real("1e400", &value));
}

#define EXPECT_PRINTS(expected, function, ...)                        \
	do {                                                          \
		char printed[128] = "";                               \
		FILE *file = fmemopen(printed, sizeof(printed), "w"); \
		function(file, __VA_ARGS__);                          \
		fclose(file);                                         \
		EXPECT_STREQ(expected, printed);                      \
	} while (0)

TEST(terminal)
{
	char small[6];

	EXPECT_PRINTS("  na\xc3\xafve", text_print, "na\xc3\xafve", 7);
	EXPECT_PRINTS("\\x1b[H  ", text_print, "\033[H", -8);
	EXPECT_EQ(4, text_width("\xe6\x97\xa5\xe6\x9c\xac"));
	EXPECT_EQ(0, text_char_length("\xf4\x90\x80\x80"));
	/* CSI as a C1 control, a change of direction, an overlong slash and a surrogate. */
	EXPECT_PRINTS("\\xc2\\x9b", text_print, "\xc2\x9b", 0);
	EXPECT_PRINTS("\\xe2\\x80\\xae\\xe2\\x80\\xac", text_print, "\xe2\x80\xae\xe2\x80\xac", 0);
	EXPECT_PRINTS("\\xc0\\xaf\\xed\\xa0\\x80", text_print, "\xc0\xaf\xed\xa0\x80", 0);
	EXPECT_STREQ("ab", text_escape(small, sizeof(small), "ab\ncd"));
	EXPECT_PRINTS(" one two\n three\n", text_print_wrapped, "one two  three", 1, 8);
}

TEST(json_csv_and_shell)
{
	EXPECT_PRINTS("\"\\\"\\\\\\n\\u007F\\uFFFD\\uFFFD\"", text_print_json,
		      "\"\\\n\177\xe2\x82");
	EXPECT_PRINTS("a,b", text_print_csv, "a,b", ";");
	EXPECT_PRINTS("\"a,b\"", text_print_csv, "a,b", ",");
	EXPECT_PRINTS("\"'=\"\"x\"\"\"", text_print_csv, "=\"x\"", ",");
	EXPECT_PRINTS("./a.out", text_print_shell, "./a.out");
	EXPECT_PRINTS("''", text_print_shell, "");
	EXPECT_PRINTS("'it'\\''s $x'", text_print_shell, "it's $x");
}

TEST(records)
{
	json_t *record = json_object();

	record_set(record, "name", record_text("=a,b"));
	record_set(record, "whole", record_number(-3));
	record_set(record, "real", record_number(0.1));
	record_set(record, "none", record_number(NAN));
	record_set(record, "flags", record_flags(GPMU_COUNT_SCALED | GPMU_COUNT_MISSED));
	EXPECT_PRINTS(
		"{\"name\":\"=a,b\",\"whole\":-3,\"real\":0.1,\"none\":null,\"flags\":[\"scaled\",\"missed\"]}\n",
		record_print_json, record);
	EXPECT_PRINTS("name=\"=a,b\" whole=-3 real=0.1 none=null flags=scaled,missed\n",
		      record_print_text, record);
	EXPECT_PRINTS("name;whole;real;none;flags\n", record_print_csv_keys, record, ";");
	EXPECT_PRINTS("\"'=a,b\",-3,0.1,,\"scaled,missed\"\n", record_print_csv, record, ",");
	json_decref(record);
}

TEST(samples_keep_to_a_grid_and_cover_half_an_interval)
{
	EXPECT_EQ(1107, sampler_deadline(1007, 100, 1007));
	EXPECT_EQ(1207, sampler_deadline(1007, 100, 1156));
	EXPECT_EQ(1307, sampler_deadline(1007, 100, 1158));
	EXPECT_EQ(2007, sampler_deadline(1007, 100, 1910));
	EXPECT_EQ(NO_DEADLINE, sampler_deadline(1007, 0, 1910));
}

static ssize_t take_all(void *cookie, const char *data, size_t size)
{
	return (ssize_t)size;
}

static int find_disk_full(void *cookie)
{
	errno = EDQUOT;
	return -1;
}

TEST(a_loss_that_only_closing_shows)
{
	const cookie_io_functions_t nfs = { .write = take_all, .close = find_disk_full };
	FILE *file = fopencookie(NULL, "w", nfs);

	fputs("counts\n", file);
	EXPECT_TRUE(output_flush(file));
	EXPECT_FALSE(output_close(file));
	EXPECT_TRUE(output_close(output_open("/dev/null", false)));
}

TEST_HARNESS_MAIN
