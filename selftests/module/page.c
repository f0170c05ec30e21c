// SPDX-License-Identifier: GPL-2.0-or-later
/* Reading one's own counts through the mapped page. */
#include <pthread.h>
#include <sys/socket.h>

#include "common/page.h"
#include "common/test.h"

SUITE(page);

static int try_map(int fd, size_t size, int protection, int flags, off_t offset)
{
	return mmap(NULL, size, protection, flags, fd, offset) == MAP_FAILED ? -errno : 0;
}

TEST_F(page, is_one_page_that_nobody_can_write)
{
	const struct set set = set_run(&instructions, 1, ON_THREAD(0));
	const size_t size = getpagesize();
	void *page = (void *)page_map(&set);

	EXPECT_GT(0, try_map(device_open(), size, PROT_READ, MAP_SHARED, 0));
	EXPECT_GT(0, try_map(set.fd, size, PROT_READ | PROT_WRITE, MAP_SHARED, 0));
	EXPECT_GT(0, try_map(set.fd, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, 0));
	EXPECT_GT(0, try_map(set.fd, 2 * size, PROT_READ, MAP_SHARED, 0));
	EXPECT_GT(0, try_map(set.fd, size, PROT_READ, MAP_SHARED, size));
	EXPECT_EQ(-EACCES, result(mprotect(page, size, PROT_READ | PROT_WRITE)));
	EXPECT_EQ(MAP_FAILED, mremap(page, size, 2 * size, MREMAP_MAYMOVE));
	for (size_t i = sizeof(struct gpmu_page); i < size; i++)
		ASSERT_EQ(0, ((const char *)page)[i]);
}

TEST_F(page, is_not_inherited)
{
	const struct set set = set_run(&instructions, 1, ON_THREAD(0));
	void *page = (void *)page_map(&set);
	const pid_t pid = spawn();

	if (!pid)
		_exit(msync(page, getpagesize(), MS_ASYNC) ? errno : 0);
	EXPECT_EQ(ENOMEM, reap(pid));
}

TEST_F(page, keeps_its_set_until_it_is_unmapped)
{
	const struct set set = set_run(&instructions, 1, ON_THREAD(0));
	const volatile struct gpmu_page *page = page_map(&set);

	set_close(&set);
	sleep_ms(1);
	EXPECT_EQ(0, page->nr);
	EXPECT_EQ(GPMU_STATE_ACTIVE, info().state);
	munmap((void *)page, getpagesize());
	await_idle();
}

TEST_F(page, offers_nothing_where_rdpmc_would_fault)
{
	const struct set set = set_run(&instructions, 1, ON_THREAD(0));
	const volatile struct gpmu_page *page = page_map(&set);

	if (X86)
		set_knob(RDPMC, 1);
	set_sum(&set);
	EXPECT_EQ(0, page->nr);
}

#ifdef __x86_64__
/* Reads the page between two ioctls, as a caller would. Returns whether the page served. */
static bool must_agree(const struct set *set, const volatile struct gpmu_page *page)
{
	uint64_t counts[GPMU_PAGE_COUNTERS];
	const struct row before = set_sum(set);
	const bool served = (spin(10), page_read(page, counts));
	const struct row after = set_sum(set);

	for (unsigned int i = 0; served && i < set->nr_events; i++)
		must(before.value[i].count <= counts[i] && counts[i] <= after.value[i].count);
	must(!served || counts[0] >= before.value[0].count + 10 * LAP);
	return served;
}

TEST_F(page, agrees_with_the_ioctl)
{
	struct gpmu_ioc_event events[4] = { instructions, USER(CYCLES) };
	const volatile struct gpmu_page *page;
	struct set set;

	set_knob(RDPMC, 2);
	pick(events + 2, 2, 0);
	become(USER_UID, 0);
	set = set_run(events, 4, ON_THREAD(0));
	page = page_map(&set);
	EXPECT_EQ(0, page->nr);
	eventually(must_agree(&set, page));
	EXPECT_EQ(4, page->nr);
	EXPECT_EQ(1, __builtin_popcountll(page->limit));

	set_stop(&set);
	set_sum(&set);
	EXPECT_EQ(0, page->nr);
	set_start(&set);
	eventually(must_agree(&set, page));
}

TEST_F(page, is_withdrawn_by_a_stop_while_its_thread_is_away)
{
	const struct set set = set_run(&instructions, 1, ON_THREAD(0));
	const volatile struct gpmu_page *page = page_map(&set);
	pid_t pid;

	set_knob(RDPMC, 2);
	eventually(must_agree(&set, page));
	/* The child shares this CPU. */
	pid = spawn();
	if (!pid) {
		set_stop(&set);
		_exit(0);
	}
	ASSERT_EQ(0, reap(pid));
	EXPECT_EQ(0, page->nr);
}

TEST_F(page, stays_right_across_switches_with_no_ioctl)
{
	const volatile struct gpmu_page *page;
	uint64_t last = 0, count;
	struct set set;

	/* First, because this has the kernel zero the counters that perf last used. */
	set_knob(RDPMC, 2);
	set = set_run(&instructions, 1, ON_THREAD(0));
	page = page_map(&set);
	set_sum(&set);
	worker_begin_spinning(WORKER);
	for (int i = 0; i < 20; i++) {
		pin(0, i % 2);
		spin(100);
		sleep_ms(1);
		eventually(page_read(page, &count));
		if (i)
			EXPECT_NEAR(101 * LAP, count - last, emulated ? LAP : 10 * LAP);
		last = count;
	}
	EXPECT_NEAR(count + LAP, set_count(&set, 0), emulated ? LAP : 10 * LAP);
}

TEST_F(page, a_gap_sends_the_reader_to_the_ioctl)
{
	const struct set set = set_run(&instructions, 1, ON_THREAD(0));
	const volatile struct gpmu_page *page = page_map(&set);
	int pause;

	set_knob(RDPMC, 2);
	eventually(must_agree(&set, page));
	pause = pause_counters();
	EXPECT_FALSE(must_agree(&set, page));
	close(pause);
	eventually(info().state == GPMU_STATE_ACTIVE);
	sleep_ms(1);
	EXPECT_EQ(0, page->nr);
	eventually(must_agree(&set, page));
}

TEST_F(page, is_never_wrong_while_its_events_rotate)
{
	struct gpmu_ioc_event events[32] = { instructions };
	const unsigned int nr = nr_general();
	const volatile struct gpmu_page *page;
	unsigned int served[2] = { 0 };
	struct set set;

	set_knob(RDPMC, 2);
	pick(events + 1, nr + 3, 0);
	group(events, 4, 0);
	group(events + 4, nr, 0);
	set = set_run(events, 4, ON_THREAD(0));
	page = page_map(&set);
	set_run(events + 4, nr, ON_CPU(TEST_CPU));
	for (const uint64_t end = now_ns() + 60 * SEC; served[false] < 200 || served[true] < 200;) {
		must(now_ns() < end);
		served[must_agree(&set, page)]++;
	}
}

/* Another CPU has perf move the counter under a thread that makes no system call. */
TEST_F(page, follows_a_counter_that_perf_moves)
{
	volatile bool *done = shared_alloc(sizeof(*done));
	struct gpmu_ioc_event low[4];
	const volatile struct gpmu_page *page;
	uint64_t count, last = 0, served = 0;
	uint32_t indices = 0;
	struct set set;

	set_knob(RDPMC, 2);
	pick_wired(low, 4, 0, LOW_COUNTERS);
	set = set_run(&USER(X86_BRANCHES), 1, ON_THREAD(0));
	page = page_map(&set);
	if (!spawn()) {
		pin(0, WORK_CPU);
		for (int i = 0; i < 5; i++) {
			int fds[4];

			for (int j = 0; j < 4; j++)
				fds[j] = perf_open(perf_attr(low[j].config), -1, TEST_CPU);
			sleep_ms(20);
			for (int j = 0; j < 4; j++)
				close(fds[j]);
			perf_reschedule(TEST_CPU);
			sleep_ms(20);
		}
		*done = true;
		_exit(0);
	}
	set_sum(&set);
	while (!*done) {
		spin(1);
		if (!page_read(page, &count)) {
			set_sum(&set);
			last = 0;
			continue;
		}
		/* Half of a lap's instructions are branches. */
		if (last && emulated)
			must(count - last - LAP / 2 < 100);
		indices |= 1U << page->counter[0].index;
		last = count;
		served++;
	}
	EXPECT_GT(served, 100);
	if (!(info().flags & GPMU_INFO_PERF_UNCONSTRAINED))
		EXPECT_GT(__builtin_popcount(indices), 1);
}

/* perf allows RDPMC to a process only for as long as that has one of its events mapped. */
TEST_F(page, does_not_lean_on_perfs_leave_to_read)
{
	const struct set set = set_run(&instructions, 1, ON_THREAD(0));
	const volatile struct gpmu_page *page = page_map(&set);

	set_knob(RDPMC, 1);
	ASSERT_NE(MAP_FAILED, mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED,
				   perf_open(perf_attr(CYCLES), 0, -1), 0));
	set_sum(&set);
	EXPECT_EQ(0, page->nr);
}

/* The other thread spins once for each byte that it is sent, and answers. */
static void *spin_on_demand(void *socket)
{
	char byte;

	pin(0, WORK_CPU);
	while (read(*(int *)socket, &byte, 1) == 1) {
		spin(1000);
		must(write(*(int *)socket, &byte, 1) == 1);
	}
	return NULL;
}

TEST_F(page, of_a_process_has_all_its_threads_or_nothing)
{
	const struct set set =
		set_run(&instructions, 1, ON_TASK(GPMU_KIND_PROCESS, 0, GPMU_ADD_NEW_THREADS));
	const volatile struct gpmu_page *page = page_map(&set);
	uint64_t count;
	pthread_t thread;
	int sockets[2];
	char byte = 0;

	set_knob(RDPMC, 2);
	must(!socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
	must(!pthread_create(&thread, NULL, spin_on_demand, &sockets[1]));
	for (uint64_t i = 1; i <= 5; i++) {
		eventually(must_agree(&set, page));
		must(write(sockets[0], &byte, 1) == 1 && read(sockets[0], &byte, 1) == 1);
		EXPECT_FALSE(page_read(page, &count));
		eventually(must_agree(&set, page) && page_read(page, &count));
		EXPECT_GT(count, i * 1000 * LAP);
	}
	close(sockets[0]);
	pthread_join(thread, NULL);
	eventually(must_agree(&set, page));
}

static const volatile struct gpmu_page *page_map_held(const struct set *set)
{
	const void *page =
		mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, set->fd, GPMU_PAGE_RDPMC_HELD);

	must(page != MAP_FAILED);
	return page;
}

TEST_F(page, serves_whoever_says_that_it_holds_perfs_leave_and_has_it)
{
	const struct set set = set_run(&instructions, 1, ON_THREAD(0));
	const struct set other = set_run(&instructions, 1, ON_THREAD(0));
	const volatile struct gpmu_page *page = page_map_held(&set);
	uint64_t count;

	set_knob(RDPMC, 1);
	EXPECT_FALSE(must_agree(&set, page));
	must(mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, perf_open(perf_attr(CYCLES), 0, -1),
		  0) != MAP_FAILED);
	eventually(must_agree(&set, page));
	EXPECT_FALSE(must_agree(&other, page_map(&other)));

	/* The task before it on the CPU has no such leave. */
	worker_begin_dozing(WORKER);
	pin(0, WORK_CPU);
	sleep_ms(1);
	eventually(page_read(page, &count));
	set_knob(RDPMC, 0);
	EXPECT_EQ(0, page->nr);
}

TEST_F(page, serves_no_other_kind_of_set)
{
	const struct set sets[] = {
		set_run(&instructions, 1, ON_FAMILY(WORKER->pid)),
		set_run(&instructions, 1, ON_THREAD(WORKER->pid)),
		set_run(&instructions, 1, ON_CPU(TEST_CPU)),
		set_run(&EVERY(1ULL << 40), 1, ON_THREAD(0)),
	};
	struct set grows = set_run(&instructions, 1, ON_THREAD(0));
	const volatile struct gpmu_page *page;

	set_knob(RDPMC, 2);
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++) {
		EXPECT_FALSE(must_agree(&sets[i], page_map(&sets[i]))) TH_LOG("set %zu", i);
	}
	page = page_map(&grows);
	eventually(must_agree(&grows, page));
	set_add(&grows, ON_THREAD(WORKER->pid));
	must_agree(&grows, page);
	ASSERT_EQ(0, ioctl(grows.fd, GPMU_IOC_REMOVE, 0));
	EXPECT_FALSE(must_agree(&grows, page));
}
#endif

TEST_HARNESS_MAIN
