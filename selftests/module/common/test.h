/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What every test program of the module includes. */
#ifndef COMMON_TEST_H
#define COMMON_TEST_H

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>

#include "harness.h"

#include "events.h"
#include "genl.h"
#include "perf.h"
#include "set.h"
#include "worker.h"

/* clang-format off */
/* A fixture: the module is loaded, self->worker waits on WORK_CPU, and all is undone afterwards. */
#define SUITE(name)					\
	FIXTURE(name) { struct worker worker; };	\
	FIXTURE_SETUP(name)				\
	{						\
		machine_prepare();			\
		self->worker = worker_new(WORK_CPU);	\
	}						\
	FIXTURE_TEARDOWN_PARENT(name) { machine_restore(); }

/* The same, with each test run for each kind of target. */
#define SUITE_FOR_EACH_KIND(name)					\
	FIXTURE_VARIANT(name) { enum gpmu_ioc_kind kind; };		\
	SUITE(name)							\
	FIXTURE_VARIANT_ADD(name, cpu) { GPMU_KIND_CPUS };		\
	FIXTURE_VARIANT_ADD(name, thread) { GPMU_KIND_THREAD };		\
	FIXTURE_VARIANT_ADD(name, cgroup) { GPMU_KIND_CGROUP }
/* clang-format on */

#define WORKER (&self->worker)
#define AROUND_WORKER target_around(variant->kind, self->worker.pid)

#define EXPECT_NEAR(want, seen, slack) \
	expect_near(_metadata, __FILE__, __LINE__, #seen, want, seen, slack)

/*
 * A count of user instructions. Real processors add one or two for each interrupt and page fault,
 * and a real machine has other work on its CPUs.
 */
#define EXPECT_COUNT(want, seen) expect_count(_metadata, __FILE__, __LINE__, #seen, want, seen)

/* The count of any event while a worker ran @ran instructions. Only the emulator's is known. */
#define EXPECT_EVENT(config, ran, seen)                                                       \
	do {                                                                                  \
		if (emulated)                                                                 \
			EXPECT_NEAR(emulated_count(config, ran), seen, 16 + (ran) / 1000000); \
	} while (0)

#define EXPECT_ALWAYS_RAN(row, event) \
	EXPECT_EQ((row).head.enabled_ns, (row).value[event].running_ns)

static inline void expect_near(struct __test_metadata *test, const char *file, int line,
			       const char *what, uint64_t want, uint64_t seen, uint64_t slack)
{
	if ((want > seen ? want - seen : seen - want) <= slack)
		return;
	fprintf(stderr, "# %s:%d:%s:%s is %" PRIu64 ", not %" PRIu64 " give or take %" PRIu64 "\n",
		file, line, test->name, what, seen, want, slack);
	test->exit_code = KSFT_FAIL;
}

static inline void expect_count(struct __test_metadata *test, const char *file, int line,
				const char *what, uint64_t want, uint64_t seen)
{
	expect_near(test, file, line, what, want, seen, emulated ? 0 : want / 100 + 1000);
}

#endif
