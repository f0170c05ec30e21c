// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The platform, the tier, and what each tier allows.
 *
 * guest: emeraldrapids
 * guest: axion
 * guest-routine: emeraldrapids tier=enhanced VPMU_SKID=3000 VPMU_FW_WRITE=0 VPMU_FIXED=4 VPMU_WIDTH=36 -- -v enhanced
 * guest-routine: graniterapids tier=enhanced VPMU_WIDTH=36 -- -F host
 * guest-routine: emeraldrapids tier=enhanced cpu-model=model=143 append=EXPECT_PLATFORM=intel -- -F forced -v enhanced
 * guest-debug: axion tier=architectural cpu-model=neoverse-n1 append=EXPECT_PLATFORM=pmuv3 -- -F forced -v architectural
 * guest-routine: grace cpu-model=neoverse-n1,midr=0x410fd4f0 -- -f tier
 */
#include "common/test.h"

#define LAPS 64

/* clang-format off */
/* A fixture that runs each test under each of the emulated hypervisor's filters. */
#define SUITE_FOR_EACH_TIER(name)							\
	FIXTURE_VARIANT(name) { enum gpmu_tier tier; };					\
	FIXTURE(name) { struct worker worker; };					\
	FIXTURE_SETUP(name)								\
	{										\
		machine_prepare();							\
		use_tier(variant->tier);						\
		self->worker = worker_new(WORK_CPU);					\
	}										\
	FIXTURE_TEARDOWN_PARENT(name) { machine_restore(); }				\
	FIXTURE_VARIANT_ADD(name, architectural) { GPMU_TIER_ARCHITECTURAL };		\
	FIXTURE_VARIANT_ADD(name, standard) { GPMU_TIER_STANDARD }
/* clang-format on */

/* A real instance has the one tier that it was made with. */
static void use_tier(enum gpmu_tier tier)
{
	if (!emulated) {
		need(info().tier == tier);
	} else if (info().tier != tier) {
		machine_will_change(true);
		must(vpmu_set_tier(VPMU_TIER_ARCHITECTURAL + tier - GPMU_TIER_ARCHITECTURAL));
		module_reload("");
	}
}

SUITE_FOR_EACH_TIER(tier);
#ifdef __x86_64__
FIXTURE_VARIANT_ADD(tier, enhanced){ GPMU_TIER_ENHANCED };
#endif

/* In the emulator, the count of a run spells the encoding that reached the counter. */
static void count_batch(struct __test_metadata *_metadata, struct worker *worker,
			struct gpmu_ioc_event *events, unsigned int nr)
{
	struct set set;
	struct row row;
	uint64_t ran;

	group(events, nr, 0);
	set = set_run(events, nr, ON_CPU(WORK_CPU));
	ran = worker_run(worker, LAPS);
	row = set_sum(&set);
	set_close(&set);
	for (unsigned int i = 0; i < nr; i++) {
		const int64_t error = row.value[i].count - emulated_count(events[i].config, ran);

		EXPECT_EQ(0, row.value[i].flags);
		EXPECT_ALWAYS_RAN(row, i);
		EXPECT_TRUE(!emulated || llabs(error) <= 1)
		TH_LOG("%#llx counted %llu", events[i].config, row.value[i].count);
	}
}

/*
 * Counts the allowed rows of one wiring. More constrained events take the counters below, so that
 * a row which claims too many counters lands on one that cannot count it.
 */
static unsigned int count_rows(struct __test_metadata *_metadata, struct worker *worker,
			       enum wiring wiring)
{
	const struct gpmu_ioc_info pmu = info();
	const bool block = X86 && pmu.tier > GPMU_TIER_ARCHITECTURAL && nr_general() == 8 &&
			   strcmp(pmu.platform, "intel");
	const unsigned int room = (unsigned int[]){ nr_general(), 4, 1 }[wiring];
	const unsigned int blockers = block ? (unsigned int[]){ 4, 1, 0 }[wiring] : 0;
	struct gpmu_ioc_event events[32];
	unsigned int nr = blockers, rows = 0;

	if (blockers)
		pick_wired(events, blockers, 0, wiring + 1);
	for (const struct table_row *row = table(); *row->name; row++) {
		if (row->wiring != wiring || row->tier > pmu.tier || row->probed)
			continue;
		/* Emerald Rapids' filter stops it; tools/read-setup.sh tests the refusal. */
		if (getenv("EXPECT_PLATFORM") && row->config == 0x4f2e)
			continue;
		events[nr++] = USER(row->config);
		rows++;
		if (nr == room) {
			count_batch(_metadata, worker, events, nr);
			nr = blockers;
		}
	}
	if (nr > blockers)
		count_batch(_metadata, worker, events, nr);
	return rows;
}

static int try_config(uint64_t config, struct gpmu_ioc_refusal *refusal)
{
	struct set set;
	const int ret = set_try_create(&set, &USER(config), 1, NO_SOCKET);

	if (!ret)
		set_close(&set);
	*refusal = set.refusal;
	return ret;
}

TEST_F(tier, is_found_with_no_parameter)
{
	const struct gpmu_ioc_info pmu = info();

	EXPECT_EQ(0, pmu.flags & GPMU_INFO_TIER_FORCED);
	EXPECT_EQ(pmu.tier_found, pmu.tier);
	EXPECT_EQ(GPMU_STATE_IDLE, pmu.state);
	ASSERT_NE(GPMU_TIER_OFF, pmu.tier);
	await_idle();
	if (!emulated)
		return;
	EXPECT_STREQ(getenv("EXPECT_PLATFORM") ?: getenv("GPMU_PLATFORM"), pmu.platform);
	EXPECT_EQ(variant->tier, pmu.tier);
	EXPECT_EQ((1U << (X86 ? 8 : atoi(getenv("VPMU_GP")))) - 1, pmu.general);
	EXPECT_EQ(0, pmu.fixed & 1 << GPMU_FIXED_SLOTS);
}

TEST_F(tier, every_allowed_row_counts_its_encoding)
{
	unsigned int rows = 0;

	for (enum wiring wiring = ANY_COUNTER; wiring <= FIRST_COUNTER; wiring++)
		rows += count_rows(_metadata, WORKER, wiring);
	TH_LOG("%u rows", rows);
	EXPECT_GE(rows, 5);
}

TEST_F(tier, every_other_row_is_refused_with_the_tier_it_needs)
{
	const enum gpmu_tier tier = info().tier;
	struct gpmu_ioc_event events[2] = { instructions };
	struct set set;

	for (const struct table_row *row = table(); *row->name; row++) {
		if (row->tier <= tier)
			continue;
		events[1] = USER(row->config);
		ASSERT_EQ(-EOPNOTSUPP, set_try_create(&set, events, 2, NO_SOCKET))
		TH_LOG("%s", row->name);
		EXPECT_EQ(GPMU_REASON_TIER, set.refusal.reason);
		EXPECT_EQ(1, set.refusal.event);
		EXPECT_EQ(row->tier, set.refusal.tier_needed);
		EXPECT_EQ(tier, set.refusal.tier);
	}
	EXPECT_EQ(-EOPNOTSUPP, set_try_create(&set, &USER(0x7777), 1, NO_SOCKET));
	EXPECT_EQ(GPMU_REASON_UNLISTED, set.refusal.reason);
}

#ifdef __x86_64__
TEST_F(tier, reference_cycles_and_slots_count_or_are_refused)
{
	const struct gpmu_ioc_info pmu = info();
	const uint64_t configs[] = { X86_REF_CYCLES, 0x013c, X86_SLOTS };
	struct gpmu_ioc_refusal refusal;

	if (emulated && !strcmp(pmu.platform, "graniterapids"))
		EXPECT_TRUE(pmu.flags & GPMU_INFO_REF_CYCLES);
	EXPECT_EQ(pmu.flags & GPMU_INFO_REF_CYCLES ? 0 : -EOPNOTSUPP,
		  try_config(X86_REF_CYCLES, &refusal));
	if (strcmp(pmu.platform, "intel"))
		EXPECT_EQ(0, try_config(X86_SLOTS, &refusal));
	for (size_t i = 0; i < ARRAY_SIZE(configs); i++)
		if (try_config(configs[i], &refusal) != -EOPNOTSUPP)
			count_batch(_metadata, WORKER, &USER(configs[i]), 1);
}

TEST_F(tier, cmask_inv_and_edge_reach_a_general_counter)
{
	struct gpmu_ioc_event events[] = {
		USER(INSTRUCTIONS | 1 << 24),
		USER(INSTRUCTIONS | 1 << 23),
		USER(CYCLES | 1 << 18),
	};

	need(emulated);
	count_batch(_metadata, WORKER, events, ARRAY_SIZE(events));
}
#endif

SUITE(host);

static void load_with_room(unsigned int general, unsigned int fixed)
{
	machine_will_change(true);
	must(vpmu_set_mediated(false) && vpmu_set_room(general, fixed));
	module_reload("");
}

/* On x86, instructions would go to one of the host's fixed counters, and count when frozen too. */
TEST_F(host, that_keeps_a_counter_leaves_one_fewer)
{
	const unsigned int nr = nr_general() - 1;
	struct gpmu_ioc_event events[32];

	load_with_room(nr, VPMU_ALL);
	ASSERT_EQ((1U << nr) - 1, info().general);
	pick(events, nr, 0);
	count_batch(_metadata, WORKER, events, nr);
}

TEST_F(host, with_no_room_at_load_is_tried_again)
{
	struct set set;

	load_with_room(0, 0);
	EXPECT_EQ(-EIO, set_try_create(&set, &instructions, 1, NO_SOCKET));
	EXPECT_EQ(GPMU_REASON_SILENT, set.refusal.reason);
	must(vpmu_set_room(VPMU_ALL, VPMU_ALL));
	count_batch(_metadata, WORKER, &USER(INSTRUCTIONS), 1);
}

TEST_F(host, whose_counters_crawl_is_refused_at_load)
{
	const unsigned int percents[] = { 1, 90, 97 };

	machine_will_change(true);
	eventually(!module_try_unload());
	for (size_t i = 0; i < ARRAY_SIZE(percents); i++) {
		must(vpmu_set_rate(percents[i]));
		EXPECT_EQ(-ENODEV, module_try_load("")) TH_LOG("%u%%", percents[i]);
	}
}

#ifdef __x86_64__
TEST_F(host, that_filters_a_fixed_counter_gets_a_general_one_used)
{
	machine_will_change(true);
	must(vpmu_allow_fixed(1 << GPMU_FIXED_CYCLES));
	module_reload("");
	EXPECT_EQ(1 << GPMU_FIXED_CYCLES, info().fixed);
	count_batch(_metadata, WORKER, &USER(INSTRUCTIONS), 1);
}
#endif

SUITE(raw);

TEST_F(raw, no_other_bit_is_the_callers)
{
	const uint64_t callers = X86 ? 0xff84ffff : 0xffff;
	struct gpmu_ioc_refusal refusal;

	for (int bit = 0; bit < 64; bit++) {
		if (callers >> bit & 1)
			continue;
		EXPECT_EQ(-EINVAL, try_config(INSTRUCTIONS | 1ULL << bit, &refusal));
		EXPECT_EQ(GPMU_REASON_ENCODING, refusal.reason);
	}
}

TEST_F(raw, no_code_outside_the_table_is_accepted)
{
	/* With sanitizers each call takes milliseconds, so there a sample has to do. */
	const unsigned int step = strcmp(getenv("GPMU_KERNEL") ?: "", "debug") ? 1 : 61;
	static bool listed[0x10000];
	struct gpmu_ioc_event event = instructions;
	struct gpmu_ioc_create arg = { sizeof(arg), .events = (uintptr_t)&event, .nr_events = 1 };
	const int fd = device_open();

	for (const struct table_row *row = table(); *row->name; row++)
		listed[row->config & 0xffff] = true;
	listed[X86_SLOTS] |= X86;
	listed[0x013c] |= X86;
	for (event.config = 0; event.config < ARRAY_SIZE(listed); event.config += step) {
		if (listed[event.config])
			continue;
		ASSERT_EQ(-EOPNOTSUPP, result(ioctl(fd, GPMU_IOC_CREATE, &arg)))
		TH_LOG("%#llx", event.config);
		ASSERT_EQ(GPMU_REASON_UNLISTED, arg.refusal.reason);
		memset(&arg.refusal, 0, sizeof(arg.refusal));
	}
}

SUITE_FOR_EACH_TIER(forced);

TEST_F(forced, a_lower_tier_is_enforced)
{
	const enum gpmu_tier found = info().tier;
	struct gpmu_ioc_refusal refusal;

	module_reload("tier=architectural");
	EXPECT_EQ(GPMU_TIER_ARCHITECTURAL, info().tier);
	EXPECT_EQ(found, info().tier_found);
	EXPECT_TRUE(info().flags & GPMU_INFO_TIER_FORCED);
	for (const struct table_row *row = table(); *row->name; row++)
		if (row->tier > GPMU_TIER_ARCHITECTURAL)
			EXPECT_EQ(-EOPNOTSUPP, try_config(row->config, &refusal));
	count_batch(_metadata, WORKER, &USER(INSTRUCTIONS), 1);
}

/* It also shows that no row is placed in too high a tier: the hypervisor does filter them. */
TEST_F(forced, what_only_a_higher_tier_allows_is_flagged)
{
	const enum gpmu_tier found = info().tier;
	struct gpmu_ioc_event events[GPMU_MAX_EVENTS] = { instructions };
	unsigned int nr = 1;
	struct set set;
	struct row row;

	module_reload(X86 ? "tier=enhanced" : "tier=standard");
	EXPECT_EQ(X86 ? GPMU_TIER_ENHANCED : GPMU_TIER_STANDARD, info().tier);
	EXPECT_EQ(found, info().tier_found);
	for (const struct table_row *at = table(); *at->name && nr < GPMU_MAX_EVENTS; at++)
		if (at->tier == found + 1)
			events[nr++] = USER(at->config);
	set = set_run(events, nr, ON_THREAD(WORKER->pid));
	worker_begin_spinning(WORKER);
	for (unsigned int i = 0; i < nr; i++)
		eventually(set_sum(&set).value[i].running_ns > MSEC);
	worker_halt(WORKER);
	row = set_sum(&set);
	EXPECT_EQ(0, row.value[0].flags);
	for (unsigned int i = 1; i < nr; i++) {
		EXPECT_EQ(GPMU_VALUE_UNVERIFIED, row.value[i].flags);
		EXPECT_EQ(0, row.value[i].count) TH_LOG("%#llx", events[i].config);
	}
}

TEST_F(forced, the_parameter_takes_a_tier_in_any_case)
{
	char shown[32];

	module_reload("tier=Architectural");
	EXPECT_EQ(GPMU_TIER_ARCHITECTURAL, info().tier);
	EXPECT_STREQ("architectural\n", read_text(PARAMETER("tier"), shown, sizeof(shown)));
	module_reload("tier=auto");
	EXPECT_EQ(0, info().flags & GPMU_INFO_TIER_FORCED);
	ASSERT_EQ(0, module_try_unload());
	EXPECT_EQ(-EINVAL, module_try_load("tier=premium"));
	if (!X86)
		EXPECT_EQ(-EINVAL, module_try_load("tier=enhanced"));
	EXPECT_EQ(-ENOENT, result(access(GPMU_DEVICE, F_OK)));
}

TEST_HARNESS_MAIN
