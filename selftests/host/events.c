// SPDX-License-Identifier: GPL-2.0-or-later
/* Event syntax, names, refusals and event files, on machines that are only described. */
#include <errno.h>
#include <gpmu.h>
#include <sys/mman.h>

#include "machine/machine.h"

#include "harness.h"

#define U GPMU_EVENT_USER
#define K GPMU_EVENT_KERNEL
#define MEMBER GPMU_EVENT_MEMBER

#define EXPECT_ERROR(kind, words)                                  \
	do {                                                       \
		EXPECT_EQ(kind, gpmu_error_kind());                \
		if (!strstr(gpmu_error_message(), words))          \
			EXPECT_STREQ(words, gpmu_error_message()); \
	} while (0)

static struct gpmu_events *list_for(const char *platform, enum gpmu_tier tier)
{
	return gpmu_events_new(gpmu_machine_describe(platform, tier));
}

static struct gpmu_events *x86(void)
{
	return list_for("EmeraldRapids", GPMU_TIER_STANDARD);
}

TEST(spellings)
{
	static const struct {
		const char *platform, *text, *name;
		uint64_t config;
		uint32_t flags;
	} cases[] = {
		{ "emeraldrapids", "L2_RQSTS.MISS", NULL, 0x3f24, U | K },
		{ "emeraldrapids", " l2_rqsts.miss:u\r\n", "l2_rqsts.miss:u", 0x3f24, U },
		{ "emeraldrapids", "CYCLE_ACTIVITY.STALLS_TOTAL:k", NULL, 0x40004a3, K },
		{ "emeraldrapids", "Cycles:D", NULL, 0x3c, U | K | GPMU_EVENT_PINNED },
		{ "emeraldrapids", "instructions:upp", NULL, 0xc0, U },
		{ "emeraldrapids", "cycles/name=c/u", "c", 0x3c, U },
		{ "emeraldrapids", "ref-cycles", NULL, 0x300, U | K },
		{ "emeraldrapids", "l1-dcache-loads", NULL, 0x81d0, U | K },
		{ "emeraldrapids", "r3f24", NULL, 0x3f24, U | K },
		{ "emeraldrapids", "R0x3F24:uk", NULL, 0x3f24, U | K },
		{ "emeraldrapids", "cpu/event=0x24,umask=0x3f,cmask=1,inv,edge,name=x/", "x",
		  0x1843f24, U | K },
		{ "emeraldrapids", "CPU/ Event = 36, UMASK=63 ,period=9/u", NULL, 0x3f24, U },
		{ "emeraldrapids", "cpu/L2_RQSTS.MISS,cmask=2,name='a,b/c'/:k", "a,b/c", 0x2003f24,
		  K },
		{ "emeraldrapids", "cpu/cmask=2,CYCLE_ACTIVITY.STALLS_TOTAL/", NULL, 0x20004a3,
		  U | K },
		{ "emeraldrapids", "cpu/r3f24/", NULL, 0x3f24, U | K },
		{ "emeraldrapids", "cpu/config=0x3f24/", NULL, 0x3f24, U | K },
		{ "emeraldrapids", "cycles//k", NULL, 0x3c, K },
		{ "emeraldrapids", "instructions/period=1000,metric-id=a,percore=0/u", NULL, 0xc0,
		  U },
		{ "emeraldrapids", "L2_RQSTS.MISS/cmask=2,inv,name=m/", "m", 0x2803f24, U | K },
		{ "emeraldrapids", "rc0/cmask=1/", NULL, 0x10000c0, U | K },
		{ "emeraldrapids", "cpu/event=0x3c,pc=0,any=0,in_tx=0,config1=0/", NULL, 0x3c,
		  U | K },
		{ "emeraldrapids", "default_core/cycles/", NULL, 0x3c, U | K },
		{ "emeraldrapids", "software/page-faults/", NULL, 2, U | K },
		{ "emeraldrapids", "page-faults:ISebXGH", NULL, 2, U | K },
		{ "emeraldrapids", "UOPS_ISSUED.ANY:e", NULL, 0x1ae, U | K },
		{ "emeraldrapids", "cycles:hu", NULL, 0x3c, U },
		{ "emeraldrapids", "slots", NULL, 0x1a4, U | K },
		{ "emeraldrapids", "r0400", NULL, 0x1a4, U | K },
		{ "emeraldrapids", "r5300c0", NULL, 0xc0, U | K },
		{ "emeraldrapids", "cpu/config=0x1533f24/u", NULL, 0x1003f24, U },
		{ "emeraldrapids", "l2_rqsts:miss:u", NULL, 0x3f24, U },
		{ "emeraldrapids", "emr::UOPS_ISSUED:ANY:e:c=3:i", NULL, 0x38401ae, U | K },
		{ "emeraldrapids", "RS:EMPTY:e:c=1:k=0", NULL, 0x10407a5, U },
		{ "emeraldrapids", "UNHALTED_CORE_CYCLES:u=0:k=1", NULL, 0x3c, K },
		{ "emeraldrapids", "perf::PERF_COUNT_HW_CACHE_DTLB:WRITE:MISS", NULL, 0xe13,
		  U | K },
		{ "emeraldrapids", "L1-dcache-load", NULL, 0x81d0, U | K },
		{ "emeraldrapids", "l1d", NULL, 0x81d0, U | K },
		{ "emeraldrapids", "l1-d-write-refs", NULL, 0x82d0, U | K },
		{ "emeraldrapids", "dTLB-misses", NULL, 0xe12, U | K },
		{ "emeraldrapids", "Data-TLB-miss-stores", NULL, 0xe13, U | K },
		{ "emeraldrapids", "cpu/bpu-miss/", NULL, 0xc5, U | K },
		{ "axion", "arm_v2::INST_RETIRED:u", NULL, 0x08, U },
		{ "axion", "r8000011", NULL, 0x11, U | K },
		{ "axion", "cycles/long,rdpmc,threshold=0/", NULL, 0x11, U | K },
		{ "axion", "l2d_cache_refill", NULL, 0x17, U | K },
		{ "axion", "cycles", NULL, 0x11, U | K },
		{ "grace", "armv8_pmuv3_0/event=0x4005/u", NULL, 0x4005, U },
		{ "grace", "armv8_pmuv3/inst_retired/", NULL, 0x08, U | K },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct gpmu_events *events = list_for(cases[i].platform, GPMU_TIER_STANDARD);
		const struct gpmu_event *event;

		ASSERT_EQ(0, gpmu_events_add(events, cases[i].text, 0))
		TH_LOG("%s", gpmu_error_message());
		ASSERT_EQ(1U, gpmu_events_count(events));
		event = gpmu_events_get(events, 0);
		EXPECT_STREQ(cases[i].name ?: cases[i].text, event->name);
		EXPECT_EQ(cases[i].config, event->config);
		EXPECT_EQ(cases[i].flags, event->flags);
	}
}

TEST(groups)
{
	const uint32_t weak = GPMU_EVENT_WEAK;
	const uint32_t flags[] = { K, U | weak,	 U | K | weak | MEMBER, U | weak | MEMBER,
				   K, K | MEMBER };
	struct gpmu_events *events = x86();

	ASSERT_EQ(0, gpmu_events_add(events,
				     "cs, { cycles, cpu/event=0xc0,umask=0/k ,r3f24 } :uW,{cs,r3c}",
				     GPMU_EVENTS_ALL_KERNEL));
	ASSERT_EQ(ARRAY_SIZE(flags), gpmu_events_count(events));
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		EXPECT_EQ(flags[i], gpmu_events_get(events, i)->flags);
	EXPECT_EQ(6, gpmu_events_add(events, "task-clock", 0));
	EXPECT_STREQ("msec", gpmu_events_get(events, 6)->unit);
}

TEST(bad_text_adds_nothing_and_names_the_cause)
{
	static const char *const cases[][2] = {
		{ "", "name is missing" },
		{ "cycles,,branches", "name is missing" },
		{ "cycles,{branches", "brace is not closed" },
		{ "{cycles,{branches}}", "inside another" },
		{ "cycles}", "out of place" },
		{ "{cycles}{branches}", "comma is missing" },
		{ "cycles:x", "modifier" },
		{ "{cycles}:Z", "modifier" },
		{ "cycles:i", "modifier" },
		{ "r3c:x", "modifier" },
		{ "cycles:u=0:k=0", "no mode is left" },
		{ "cycles:c=", "lacks its name or value" },
		{ "UOPS_ISSUED:ANY:c=256", "too large" },
		{ "page-faults/cmask=1/", "page-faults has no term 'cmask'" },
		{ "cycles/percore/", "--per-core" },
		{ "cycles/cpu=1/", "as -C does" },
		{ "4:0x3c", "by its number" },
		{ "cpu/event=0x24", "not closed" },
		{ "cpu/name='x/", "not closed" },
		{ "cpu//", "names no event" },
		{ "cpu/event=/", "lacks its name or value" },
		{ "cpu/event=0x124/", "too large" },
		{ "cpu/event=-1/", "not a number" },
		{ "cpu/event=99999999999999999999/", "not a number" },
		{ "cpu/event=0x24,ldlot=3/", "no term 'ldlot'" },
	};
	struct gpmu_events *events = x86();
	char text[1000] = "";

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(-EINVAL, gpmu_events_add(events, cases[i][0], GPMU_EVENTS_SKIP_REFUSED));
		EXPECT_ERROR(GPMU_ERROR_INVALID, cases[i][1]);
	}
	EXPECT_EQ(-EINVAL, gpmu_events_add(events, memset(text, 'a', sizeof(text) - 1), 0));
	EXPECT_ERROR(GPMU_ERROR_INVALID, "longer than 511");
	EXPECT_EQ(-EINVAL, gpmu_events_add(events, "cycles", 1U << 31));
	EXPECT_EQ(0U, gpmu_events_count(events));
}

TEST(near_matches)
{
	struct gpmu_events *events = x86();

	EXPECT_EQ(-ENOENT, gpmu_events_add(events, "l2_rqsts_mis", GPMU_EVENTS_SKIP_REFUSED));
	EXPECT_ERROR(GPMU_ERROR_UNKNOWN, "did you mean L2_RQSTS.MISS");
	gpmu_events_add(events, "stalls_total", 0);
	EXPECT_ERROR(GPMU_ERROR_UNKNOWN, "CYCLE_ACTIVITY.STALLS_TOTAL");
	gpmu_events_add(events, "l2d_cache_refill", 0);
	EXPECT_ERROR(GPMU_ERROR_UNKNOWN, "has it, but this processor does not");
	gpmu_events_add(events, "\033[2Jzzzzzz", 0);
	EXPECT_STREQ("unknown event '?[2Jzzzzzz'", gpmu_error_get_cause());
}

TEST(refusals)
{
	struct gpmu_events *events = x86();

	EXPECT_EQ(-EOPNOTSUPP, gpmu_events_add(events, "cycles,LONGEST_LAT_CACHE.MISS", 0));
	EXPECT_STREQ(
		"LONGEST_LAT_CACHE.MISS needs the ENHANCED PMU type, and this instance has STANDARD; try L2_RQSTS.MISS, or give the instance the ENHANCED PMU type; see gpmu-ctl(1)",
		gpmu_error_message());
	gpmu_events_add(events, "cpu/event=0x2e,umask=0x41,cmask=1/", 0);
	EXPECT_ERROR(GPMU_ERROR_TIER, "needs the ENHANCED");
	gpmu_events_add(events, "r01fe", 0);
	EXPECT_ERROR(GPMU_ERROR_UNSUPPORTED, "no PMU type counts r01fe");
	gpmu_events_add(events, "nosuchpmu/event=1/", 0);
	EXPECT_ERROR(GPMU_ERROR_UNSUPPORTED, "no PMU 'nosuchpmu'");
	gpmu_events_add(list_for("axion", GPMU_TIER_OFF), "cycles", 0);
	EXPECT_ERROR(GPMU_ERROR_NO_PMU, "give the instance the STANDARD PMU type");

	ASSERT_EQ(0, gpmu_events_add(events, "cache-misses,cycles", GPMU_EVENTS_SKIP_REFUSED));
	EXPECT_NE(NULL, strstr(gpmu_events_get(events, 0)->refusal, "ENHANCED"));
	EXPECT_EQ(NULL, gpmu_events_get(events, 1)->refusal);
}

/* By name and by encoding, every name is taken from its own tier up, and at no other. */
TEST(every_name_at_every_tier)
{
	static const char *const platforms[] = { "emeraldrapids", "graniterapids", "axion",
						 "grace" };
	size_t refused = 0;

	for (size_t i = 0; i < ARRAY_SIZE(platforms) * 3; i++) {
		const enum gpmu_tier tier = GPMU_TIER_ARCHITECTURAL + i % 3;
		struct gpmu_machine *machine = gpmu_machine_describe(platforms[i / 3], tier);
		const struct gpmu_catalog_entry *entry;
		char raw[32];

		ASSERT_EQ(i / 3 >= 2 && tier == GPMU_TIER_ENHANCED, !machine);
		for (size_t j = 0; machine && (entry = gpmu_catalog_get(machine, j)); j++) {
			bool allowed = entry->tier <= tier &&
				       !(entry->flags & GPMU_CATALOG_UNSUPPORTED);

			refused += !allowed;
			EXPECT_EQ(allowed, !gpmu_events_check(machine, entry->name))
			TH_LOG("%s on %s", entry->name, platforms[i / 3]);
			if (entry->kind != GPMU_CATALOG_TABLE)
				continue;
			snprintf(raw, sizeof(raw), "r%llx", (unsigned long long)entry->config);
			EXPECT_EQ(allowed, !gpmu_events_check(machine, raw));
			EXPECT_NE(NULL, gpmu_catalog_name(machine, entry->config));
		}
		gpmu_machine_close(machine);
	}
	EXPECT_GT(refused, 600U);
}

static const char *names_of(const struct gpmu_events *events)
{
	static char names[1024];
	char *end = names;

	for (size_t i = 0; i < gpmu_events_count(events); i++)
		end += sprintf(end, "%s ", gpmu_events_get(events, i)->name);
	return names;
}

TEST(defaults_follow_the_tier)
{
	struct gpmu_events *events = list_for("axion", GPMU_TIER_ARCHITECTURAL);

	ASSERT_EQ(0, gpmu_events_add_default(events, 0, GPMU_EVENTS_ALL_USER));
	EXPECT_STREQ(
		"task-clock page-faults cycles stalled-cycles-frontend stalled-cycles-backend instructions branch-misses ",
		names_of(events));
	events = x86();
	ASSERT_EQ(0, gpmu_events_add_default(events, 1, 0));
	EXPECT_STREQ(
		"task-clock context-switches cpu-migrations page-faults cycles instructions branches branch-misses L1-dcache-loads L1-dcache-load-misses ",
		names_of(events));
	EXPECT_EQ(-ENODEV, gpmu_events_add_default(list_for("grace", GPMU_TIER_OFF), 0, 0));
}

TEST(thresholds_and_limits)
{
	struct gpmu_events *events = x86();
	int ret;

	ASSERT_EQ(0, gpmu_events_add(events, "cycles,cs", 0));
	EXPECT_EQ(0, gpmu_events_set_threshold(events, 0, GPMU_TRIGGER_EVERY, 5, 0, 0, "busy"));
	EXPECT_EQ(-EINVAL, gpmu_events_set_threshold(events, 0, GPMU_TRIGGER_ONCE, 0, 0, 0, NULL));
	EXPECT_EQ(-EINVAL, gpmu_events_set_threshold(events, 0, GPMU_TRIGGER_ABOVE, 9, 1, 0, NULL));
	EXPECT_EQ(-EINVAL, gpmu_events_set_threshold(events, 2, GPMU_TRIGGER_ONCE, 9, 0, 0, NULL));
	EXPECT_EQ(-EOPNOTSUPP,
		  gpmu_events_set_threshold(events, 1, GPMU_TRIGGER_ONCE, 9, 0, 0, NULL));
	EXPECT_EQ(5U, gpmu_events_get(events, 0)->threshold);
	EXPECT_STREQ("busy", gpmu_events_get(events, 0)->label);
	EXPECT_EQ(NULL, gpmu_set_new(events, 0));

	do {
		ret = gpmu_events_add(events, "cycles", 0);
	} while (ret >= 0);
	EXPECT_ERROR(GPMU_ERROR_LIMIT, "at most 4096");
}

TEST(cause_and_advice_stay_apart)
{
	struct gpmu_events *events = x86();

	gpmu_remedy_set_text(GPMU_REMEDY_LIST, "ask; or look");
	gpmu_events_add(events, "zz; zzzz", 0);
	EXPECT_STREQ("unknown event 'zz; zzzz'", gpmu_error_get_cause());
	EXPECT_STREQ("ask; or look", gpmu_error_get_advice());
	gpmu_metrics_add(gpmu_metrics_new(events), "m=zzzzzzzz", 0);
	EXPECT_STREQ("metric m: unknown event 'zzzzzzzz'", gpmu_error_get_cause());
	EXPECT_STREQ("ask; or look", gpmu_error_get_advice());
	gpmu_events_remove(events, 3);
	EXPECT_STREQ(gpmu_error_message(), gpmu_error_get_cause());
	EXPECT_STREQ("", gpmu_error_get_advice());
}

/* Each event's name, after "+" if it is a group's member and "!" if it is refused. */
static const char *outline(const struct gpmu_events *events)
{
	static char text[256];
	const struct gpmu_event *event;
	int used = 0;

	for (size_t i = 0; (event = gpmu_events_get(events, i)); i++)
		used += sprintf(text + used, " %s%s%s", event->flags & MEMBER ? "+" : "",
				event->refusal ? "!" : "", event->name);
	return used ? text + 1 : "";
}

TEST(one_parser_skips_what_is_unknown)
{
	static const char text[] =
		"cpu/event=0xc0,name='a/b,c'/,,{cylces,cycles:Z,branches},r412e,";
	struct gpmu_events *events = x86();
	struct gpmu_metrics *metrics = gpmu_metrics_new(events);

	EXPECT_EQ(-EINVAL, gpmu_events_add(events, text, GPMU_EVENTS_SKIP_REFUSED));
	EXPECT_EQ(-EOPNOTSUPP, gpmu_events_add(events, text, GPMU_EVENTS_SKIP_UNKNOWN));
	EXPECT_EQ(-EINVAL, gpmu_events_add(events, "{cycles", GPMU_EVENTS_SKIP_UNKNOWN));
	ASSERT_EQ(0, gpmu_events_add(events, text,
				     GPMU_EVENTS_SKIP_UNKNOWN | GPMU_EVENTS_SKIP_REFUSED));
	EXPECT_STREQ("a/b,c !cylces +!cycles:Z +branches !r412e", outline(events));
	EXPECT_EQ(GPMU_ERROR_UNKNOWN, gpmu_events_get(events, 1)->refusal_kind);
	EXPECT_EQ(GPMU_ERROR_TIER, gpmu_events_get(events, 4)->refusal_kind);

	ASSERT_EQ(0, gpmu_metrics_add(metrics, "icp,,m=1+,ipc", GPMU_EVENTS_SKIP_UNKNOWN));
	ASSERT_EQ(3U, gpmu_metrics_count(metrics));
	EXPECT_EQ(GPMU_ERROR_UNKNOWN, gpmu_metrics_get(metrics, 0)->refusal_kind);
	EXPECT_EQ(GPMU_ERROR_INVALID, gpmu_metrics_get(metrics, 1)->refusal_kind);
	EXPECT_EQ(2U, gpmu_metrics_get(metrics, 2)->nr_events);
}

TEST(lists_are_edited_as_objects)
{
	struct gpmu_events *from = x86(), *events = gpmu_events_new(gpmu_events_machine(from));

	ASSERT_EQ(0, gpmu_events_add(from, "{r3c,CPU-Cycles,rc4},user_time", 0));
	EXPECT_STREQ("cycles", gpmu_events_get(from, 1)->generic);
	EXPECT_EQ(GPMU_EVENT_KIND_USER_TIME, gpmu_events_get(from, 3)->kind);
	EXPECT_EQ(-EINVAL, gpmu_events_append(events, from, 2, 3));
	EXPECT_EQ(-EINVAL, gpmu_events_append(x86(), from, 0, 1));
	EXPECT_EQ(0, gpmu_events_append(events, from, 0, 1));
	EXPECT_EQ(1, gpmu_events_append(events, from, 1, 3));
	EXPECT_STREQ("r3c CPU-Cycles +rc4 user_time", outline(events));
	EXPECT_EQ(0, gpmu_events_group(events, 0, 2, GPMU_EVENT_WEAK));
	EXPECT_STREQ("r3c +CPU-Cycles rc4 user_time", outline(events));
	EXPECT_EQ(U | K | MEMBER | GPMU_EVENT_WEAK, gpmu_events_get(events, 1)->flags);
	EXPECT_EQ(0, gpmu_events_remove(from, 0));
	EXPECT_EQ(-EINVAL, gpmu_events_remove(from, 3));
	EXPECT_EQ(0, gpmu_events_refuse(from, 1));
	EXPECT_EQ(3, gpmu_events_restore(from, gpmu_events_get(events, 0)));
	EXPECT_STREQ("CPU-Cycles +!rc4 user_time r3c", outline(from));

	gpmu_events_truncate(from, 0);
	ASSERT_EQ(0, gpmu_events_add_default(from, 1, GPMU_EVENTS_DETAIL_ONLY));
	EXPECT_STREQ("L1-dcache-loads L1-dcache-load-misses", outline(from));
}

static int load_text(struct gpmu_machine *machine, const char *text)
{
	int fd = memfd_create("events", 0);
	char path[32];

	dprintf(fd, "%s", text);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return gpmu_machine_load_events(machine, path);
}

TEST(event_file)
{
	struct gpmu_events *events = x86();
	struct gpmu_machine *machine = gpmu_events_machine(events);

	ASSERT_EQ(7, gpmu_machine_load_events(machine, "data/event-list.json"));
	EXPECT_EQ(0, gpmu_machine_load_events(machine, "data/event-list.json"));
	ASSERT_EQ(0, gpmu_events_add(events, "made.l2_busy,MADE.FIXED,L2_RQSTS.MISS", 0));
	EXPECT_EQ(0xa843f24U, gpmu_events_get(events, 0)->config);
	EXPECT_EQ(0xfU, gpmu_events_get(events, 0)->counters);
	EXPECT_EQ(0xc0U, gpmu_events_get(events, 1)->config);
	EXPECT_EQ(0x3f24U, gpmu_events_get(events, 2)->config);
	EXPECT_TRUE(gpmu_catalog_find(machine, "L2_RQSTS.MISS")->flags & GPMU_CATALOG_LOADED);
	EXPECT_FALSE(gpmu_catalog_find(machine, "cycles")->flags & GPMU_CATALOG_LOADED);
	gpmu_events_add(events, "MADE.LLC", 0);
	EXPECT_ERROR(GPMU_ERROR_TIER, "try L2_RQSTS.MISS");
	gpmu_events_add(events, "MADE.FILTERED", 0);
	EXPECT_ERROR(GPMU_ERROR_UNSUPPORTED, "no PMU type");
	gpmu_events_add(events, "MADE.OFFCORE", 0);
	EXPECT_ERROR(GPMU_ERROR_UNSUPPORTED, "filter register");
	gpmu_events_add(events, "MADE.UNCORE", 0);
	EXPECT_ERROR(GPMU_ERROR_UNSUPPORTED, "no PMU 'nosuchunit'");

	machine = gpmu_machine_describe("axion", GPMU_TIER_STANDARD);
	gpmu_machine_load_events(machine, "data/event-list.json");
	EXPECT_ERROR(GPMU_ERROR_INVALID, "x86 processor");
	ASSERT_EQ(1, load_text(machine, "\xef\xbb\xbf[\r\n{\"ArchStdEvent\": \"CPU_CYCLES\"},\r\n"
					"{\"EventName\": \"L2\", \"EventCode\": \"0x17\"}]\r\n"));
	EXPECT_EQ(0x17U, gpmu_catalog_find(machine, "l2")->config);
}

TEST(another_processors_file_is_refused)
{
	struct gpmu_machine *machine = gpmu_events_machine(x86());
	char text[2048] = "[";

	load_text(
		machine,
		"{\"Header\": {\"Info\": \"Events for Older Lake\"}, \"Events\": [{\"EventName\": \"OLD\", \"EventCode\": \"0xae\", \"UMask\": \"1\"}]}");
	EXPECT_ERROR(GPMU_ERROR_INVALID, "is for Older Lake, and this is Intel Emerald Rapids");
	EXPECT_EQ(NULL, gpmu_catalog_find(machine, "OLD"));

	/* Linux's files have no header. */
	for (int i = 0; i < 20; i++)
		sprintf(text + strlen(text), "{\"EventName\": \"E%d\", \"EventCode\": 254},", i);
	strcat(text, "{\"EventName\": \"L2_RQSTS.MISS\", \"EventCode\": 36, \"UMask\": 62}]");
	load_text(machine, text);
	EXPECT_ERROR(GPMU_ERROR_INVALID, "is for another processor");
	strrchr(text, '2')[0] = '3';
	EXPECT_EQ(20, load_text(machine, text));
}

TEST(what_perf_would_not_support_can_be_skipped)
{
	static const char *const cases[][2] = {
		{ "cpu/event=0x2a,offcore_rsp=1,name=ocr/", "offcore_rsp needs a filter register" },
		{ "OCR.DEMAND_DATA_RD.L3_MISS/name=ocr/",
		  "the nearest here is LONGEST_LAT_CACHE.MISS" },
		{ "ocr:demand_rfo", "needs a filter register" },
		{ "cpu/mem-loads,ldlat=30/P", "needs PEBS" },
		{ "topdown-retiring", "the nearest here is UOPS_RETIRED.SLOTS" },
		{ "LONGEST_LAT_CACHE.REFERENCE", "no PMU type counts LONGEST_LAT_CACHE.REFERENCE" },
		{ "LLC-load-misses", "try MEM_LOAD_RETIRED.L2_MISS" },
		{ "L2-loads", "no PMU type counts LLC-loads" },
		{ "cycles/any/", "AnyThread" },
		{ "r2000c0", "sets bits" },
		{ "cpu/config=0x10000003c/", "sets bits" },
		{ "cycles:G", "the modifier G" },
		{ "{cycles}:h", "the modifier h" },
		{ "cycles:R", "the modifier R" },
		{ "mem:0x1000/8:rw", "breakpoint" },
		{ "num_cpus", "a constant" },
		{ "sched:sched_switch:k", "tracepoint sched:sched_switch;" },
		{ "xhci-hcd:*", "tracepoint xhci-hcd:*;" },
	};
	struct gpmu_events *events = x86();

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(-EOPNOTSUPP, gpmu_events_add(events, cases[i][0], 0));
		EXPECT_ERROR(GPMU_ERROR_UNSUPPORTED, cases[i][1]);
		EXPECT_EQ((int)i, gpmu_events_add(events, cases[i][0], GPMU_EVENTS_SKIP_REFUSED));
	}
	gpmu_events_add(list_for("emeraldrapids", GPMU_TIER_ENHANCED), "LLC-load-misses", 0);
	EXPECT_ERROR(GPMU_ERROR_UNSUPPORTED, "try MEM_LOAD_RETIRED.L3_MISS");
}

TEST(the_other_architectures_name_gets_its_counterpart)
{
	static const char *const cases[][3] = {
		{ "axion", "L2_RQSTS.MISS", "does not; the nearest here is L2D_CACHE_REFILL" },
		{ "axion", "l2_rqsts:miss:u", "the nearest here is L2D_CACHE_REFILL" },
		{ "axion", "L2_RQSTS.MISS/cmask=1/", "the nearest here is L2D_CACHE_REFILL" },
		{ "grace", "BR_MISP_RETIRED.COND", "the nearest here is BR_MIS_PRED_RETIRED" },
		{ "grace", "UNHALTED_CORE_CYCLES", "the nearest here is CPU_CYCLES" },
		{ "graniterapids", "l2d_cache_refill", "the nearest here is L2_RQSTS.MISS" },
		{ "graniterapids", "L2_RQSTS.MIS", "did you mean L2_RQSTS.MISS" },
		{ "graniterapids", "l2_rqsts:mis", "did you mean L2_RQSTS.MISS" },
		{ "graniterapids", "cylces/name=c/", "did you mean cycles" },
		{ "graniterapids", "L1D", "did you mean" },
		{ "graniterapids", "iTLB-stores", "did you mean" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(-ENOENT, gpmu_events_add(list_for(cases[i][0], GPMU_TIER_STANDARD),
						   cases[i][1], GPMU_EVENTS_SKIP_REFUSED));
		EXPECT_ERROR(GPMU_ERROR_UNKNOWN, cases[i][2]);
	}
}

TEST(only_intel_has_fixed_counters_at_code_zero)
{
	struct gpmu_machine *machine = gpmu_events_machine(x86());

	machine->platform = NULL;
	ASSERT_EQ(
		1,
		load_text(
			machine,
			"[{\"EventName\": \"FPU\", \"EventCode\": \"0x00\", \"UMask\": \"0x01\"}]"));
	EXPECT_EQ(0x0100U, gpmu_catalog_find(machine, "fpu")->config);
}

TEST(broken_event_file_adds_nothing)
{
	struct gpmu_machine *machine = gpmu_events_machine(x86());

	load_text(machine, "[\r\n{\"EventName\": \"A\"},\r\n{\"EventName\" \"B\"}]");
	EXPECT_ERROR(GPMU_ERROR_INVALID, "line 3: ':' expected");
	load_text(
		machine,
		"[{\"EventName\": \"A\", \"EventCode\": \"0xc0\", \"Unit\": \"B\"},\r\n{\"EventName\": \"B\", \"EventCode\": \"c0\"}]");
	EXPECT_ERROR(GPMU_ERROR_INVALID, "the EventCode of B is not a number");
	EXPECT_EQ(NULL, gpmu_catalog_find(machine, "A"));
	load_text(machine, "{\"Metrics\": []}");
	EXPECT_ERROR(GPMU_ERROR_INVALID, "no entry with an EventName");
	EXPECT_EQ(-ENOENT, gpmu_machine_load_events(machine, "missing.json"));
	EXPECT_EQ(-EINVAL, gpmu_machine_load_events(machine, "/dev/zero"));
	gpmu_machine_load_events(machine, "tables");
	EXPECT_ERROR(GPMU_ERROR_INVALID, "tables has no entry with an EventName");
}

TEST(cpu_lists)
{
	static const char *const bad[] = { "",	"1,",  "-1",   "3-1",	    "1-",
					   "a", "1 2", "8192", "4294967296" };
	struct gpmu_cpus *cpus = gpmu_cpus_parse(" 8191, 62-65,0 - 1,1\n");

	ASSERT_NE(NULL, cpus);
	EXPECT_EQ(7U, gpmu_cpus_count(cpus));
	EXPECT_STREQ("0-1,62-65,8191", gpmu_cpus_format(cpus));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		EXPECT_EQ(NULL, gpmu_cpus_parse(bad[i]));
}

TEST_HARNESS_MAIN
