// SPDX-License-Identifier: GPL-2.0-or-later
/* The module's assignment of events to counters, against brute force, on seeded random cases. */
#include "../../kmod/assign.c"
#include "harness.h"
#include "module/common/random.h"

#define NR_CASES 4000
#define NR_KEYS 12
#define MAX_GROUP 4
#define MAX_GROUPS 8

struct problem {
	u32 usable;
	struct gpmu_need kinds[NR_KEYS];
	struct gpmu_need needs[MAX_GROUPS][MAX_GROUP];
	/* What the plan should hold: the slots that each entry could take. */
	const struct gpmu_need *want[GPMU_SLOTS + MAX_GROUP];
	u32 nr;
};

static u32 random_slots(void)
{
	const u32 real[] = { 0x01, 0x0f, 0xfe, 0xff };

	return (one_in(2) ? real[below(4)] : below(256) & below(256)) |
	       (one_in(5) ? GPMU_FIXED_SLOT(below(4)) : 0);
}

static void make_problem(struct problem *problem)
{
	*problem = (struct problem){ .usable = one_in(2) ? 0xf00000ff : random() & 0x700000ff };
	for (u32 i = 0; i < NR_KEYS; i++) {
		problem->kinds[i].key = (i + 1) | (one_in(5) ? GPMU_KEY_ALERT : 0);
		problem->kinds[i].slots = random_slots();
	}
}

static bool fits(const struct gpmu_need *const *needs, u32 nr, u32 free)
{
	if (!nr)
		return true;
	for (u32 slot = 0; slot < GPMU_SLOTS; slot++)
		if ((needs[0]->slots & free) >> slot & 1 &&
		    fits(needs + 1, nr - 1, free & ~(1U << slot)))
			return true;
	return false;
}

/* Adds a group to the problem if every need in it can have a counter. */
static bool add_by_brute_force(struct problem *problem, const struct gpmu_need *needs, u32 size)
{
	u32 nr = problem->nr;

	for (u32 i = 0; i < size; i++) {
		u32 at = needs[i].key & GPMU_KEY_ALERT ? nr : 0;

		while (at < nr && problem->want[at]->key != needs[i].key)
			at++;
		if (at == nr)
			problem->want[nr++] = &needs[i];
	}
	if (nr > (u32)__builtin_popcount(problem->usable) ||
	    !fits(problem->want, nr, problem->usable))
		return false;
	problem->nr = nr;
	return true;
}

static bool is_matching(const struct gpmu_plan *plan, const struct problem *problem)
{
	u32 free = problem->usable;

	for (u32 entry = 0; entry < plan->nr; entry++) {
		const u32 slot = plan->slot[entry];

		if (slot >= GPMU_SLOTS || !((free & plan->need[entry]->slots) >> slot & 1) ||
		    plan->entry[slot] != entry || plan->need[entry] != problem->want[entry])
			return false;
		free &= ~(1U << slot);
	}
	return plan->nr == problem->nr && plan->free == free;
}

static void solve(struct __test_metadata *_metadata, struct problem *problem,
		  struct gpmu_plan *plan, unsigned int outcomes[2])
{
	make_problem(problem);
	gpmu_plan_init(plan, problem->usable);
	for (u32 group = 0; group < MAX_GROUPS; group++) {
		struct gpmu_need *needs = problem->needs[group];
		const u32 size = 1 + below(MAX_GROUP);
		u8 entries[MAX_GROUP];
		bool added;

		for (u32 i = 0; i < size; i++)
			needs[i] = problem->kinds[below(NR_KEYS)];
		added = gpmu_plan_add(plan, needs, size, entries);
		outcomes[added]++;
		ASSERT_EQ(add_by_brute_force(problem, needs, size), added);
		ASSERT_TRUE(is_matching(plan, problem));
		for (u32 i = 0; i < size; i++) {
			ASSERT_EQ(added, entries[i] != GPMU_NONE);
			ASSERT_TRUE(!added || plan->need[entries[i]]->key == needs[i].key);
		}
	}
}

TEST(a_group_is_added_exactly_if_it_can_fit)
{
	unsigned int outcomes[2] = { 0 };
	struct problem problem;
	struct gpmu_plan plan;

	for (int seed = 1; seed <= NR_CASES; seed++) {
		srandom(seed);
		solve(_metadata, &problem, &plan, outcomes);
	}
	EXPECT_GT(outcomes[false], NR_CASES);
	EXPECT_GT(outcomes[true], NR_CASES);
}

TEST(settling_and_truncating_keep_a_matching)
{
	unsigned int outcomes[2] = { 0 };
	struct problem problem;
	struct gpmu_plan plan;
	u64 keys[GPMU_SLOTS];

	for (int seed = 1; seed <= NR_CASES / 4; seed++) {
		srandom(seed);
		solve(_metadata, &problem, &plan, outcomes);
		for (u32 slot = 0; slot < GPMU_SLOTS; slot++)
			keys[slot] = one_in(3) ? 0 : problem.kinds[below(NR_KEYS)].key;
		gpmu_plan_settle(&plan, keys);
		ASSERT_TRUE(is_matching(&plan, &problem));

		/* Counters that hold the plan's events already need no write. */
		memset(keys, 0, sizeof(keys));
		for (u32 entry = 0; entry < plan.nr; entry++)
			keys[plan.slot[entry]] = plan.need[entry]->key;
		gpmu_plan_settle(&plan, keys);
		ASSERT_TRUE(is_matching(&plan, &problem));
		for (u32 entry = 0; entry < plan.nr; entry++)
			ASSERT_EQ(plan.need[entry]->key, keys[plan.slot[entry]]);

		problem.nr = below(problem.nr + 1);
		gpmu_plan_truncate(&plan, problem.nr);
		ASSERT_TRUE(is_matching(&plan, &problem));
	}
}

TEST(a_chain_through_every_slot)
{
	struct gpmu_need needs[GPMU_SLOTS + 1];
	struct gpmu_plan plan;

	/* Each takes the higher of two slots, until the last moves them all down. */
	for (u32 i = 0; i <= GPMU_SLOTS; i++)
		needs[i] = (struct gpmu_need){ i + 1, i < GPMU_SLOTS ? 3U << i : UINT32_MAX };
	gpmu_plan_init(&plan, -1);
	ASSERT_TRUE(gpmu_plan_add(&plan, needs, GPMU_SLOTS, NULL));
	for (u32 i = 0; i < GPMU_SLOTS; i++)
		EXPECT_EQ(i, plan.slot[i]);
	EXPECT_FALSE(gpmu_plan_add(&plan, needs + GPMU_SLOTS, 1, NULL));
}

TEST_HARNESS_MAIN
