// SPDX-License-Identifier: GPL-2.0-or-later
/* Thresholds through the library: both back ends give the same alerts, and the same account. */
#include <errno.h>
#include <poll.h>
#include <sys/prctl.h>

#include "library.h"

#define MS 1000000ULL
#define SAMPLE_RATE "/proc/sys/kernel/perf_event_max_sample_rate"
#define SAMPLE_TIME "/proc/sys/kernel/perf_cpu_time_max_percent"

FIXTURE(alerts)
{
	struct gpmu_events *events;
	struct gpmu_set *set;
};

FIXTURE_VARIANT(alerts)
{
	enum gpmu_backend backend;
};

FIXTURE_VARIANT_ADD(alerts, gpmu){ GPMU_BACKEND_GPMU };
FIXTURE_VARIANT_ADD(alerts, perf){ GPMU_BACKEND_PERF };

/* The emulator's interrupts are so slow that the kernel would go on lowering the rate. */
static bool fix_sample_rate(const char *rate)
{
	return put(SAMPLE_TIME, "25") && put(SAMPLE_RATE, rate) && put(SAMPLE_TIME, "0");
}

FIXTURE_SETUP(alerts)
{
	MUST(fix_sample_rate("100000"));
	self->events = gpmu_events_new(gpmu_machine_open(variant->backend));
	MUST(self->events && !gpmu_events_add(self->events, "task-clock,instructions:u", 0));
	prctl(PR_SET_NAME, "watched");
	move_to(0);
}

FIXTURE_TEARDOWN(alerts)
{
	gpmu_set_free(self->set);
	fix_sample_rate("100000");
	put(SAMPLE_TIME, "25");
}

static struct gpmu_set *watch(struct gpmu_events *events, enum gpmu_trigger trigger,
			      uint64_t threshold, uint64_t window_ns)
{
	if (gpmu_events_set_threshold(events, 1, trigger, threshold, window_ns, 0, "label"))
		return NULL;
	return gpmu_set_new(events, GPMU_SET_SUM_CPUS);
}

/* Waits on the stream's descriptor alone. The alert's type is LOAD if none comes. */
static struct gpmu_alert wait_for_alert(struct gpmu_set *set)
{
	struct pollfd ready = { .fd = gpmu_alerts_fd(gpmu_set_alerts(set)), .events = POLLIN };
	const struct gpmu_alert *alert;

	while (poll(&ready, 1, 10000) == 1)
		if (gpmu_alerts_next(gpmu_set_alerts(set), &alert) > 0)
			return *alert;
	return (struct gpmu_alert){ .type = GPMU_ALERT_LOAD };
}

/* Stops the set, and expects that its rows, its stream and its account all have @expected. */
static void settle(struct __test_metadata *_metadata, struct gpmu_set *set, uint64_t seen,
		   uint64_t expected)
{
	struct gpmu_ioc_delivery deliveries[2];
	const struct gpmu_alert *alert;

	MUST(!gpmu_set_stop(set) && !gpmu_alerts_sync(gpmu_set_alerts(set)));
	while (gpmu_alerts_next(gpmu_set_alerts(set), &alert) > 0)
		seen += alert->crossings;
	MUST(!gpmu_set_flush(set, deliveries, NULL));
	expected = expected ?:
			      value_of(set, 0, 1).raw /
				   gpmu_events_get(gpmu_set_events(set), 1)->threshold;
	EXPECT_EQ(expected, seen);
	EXPECT_EQ(expected, deliveries[1].delivered);
	EXPECT_EQ(0U, deliveries[1].lost + deliveries[0].delivered);
	EXPECT_EQ(expected, value_of(set, 0, 1).crossings);
	EXPECT_EQ(0U, value_of(set, 0, 1).flags);
}

TEST_F(alerts, every_names_the_task)
{
	const uint32_t all = GPMU_ALERT_HAS_TASK | GPMU_ALERT_HAS_CGROUP | GPMU_ALERT_HAS_IP;
	struct gpmu_set *set = self->set = watch(self->events, GPMU_TRIGGER_EVERY, 10 * MILLION, 0);
	struct gpmu_alert alert;

	MUST(set && !gpmu_set_add_thread(set, 0, 0) && !gpmu_set_start(set));
	EXPECT_EQ(variant->backend == GPMU_BACKEND_GPMU, gpmu_set_id(set) > 0);
	retire(15 * MILLION);
	alert = wait_for_alert(set);
	ASSERT_EQ(GPMU_ALERT_CROSSING, alert.type);
	EXPECT_EQ(all, alert.flags);
	EXPECT_TRUE(alert.seq == 1 && alert.crossings == 1 && alert.total == 1 && alert.index == 1);
	EXPECT_TRUE(alert.pid == getpid() && alert.tid == gettid() && alert.cpu == 0);
	EXPECT_BETWEEN(alert.count, 10 * MILLION, 10 * MILLION + 100000);
	EXPECT_STREQ("watched", alert.comm);
	EXPECT_STREQ("label", alert.event.name);
	retire(20 * MILLION);
	settle(_metadata, set, 1, 3);
}

TEST_F(alerts, once_is_for_each_task)
{
	struct gpmu_set *set = self->set = watch(self->events, GPMU_TRIGGER_ONCE, 4 * MILLION, 0);

	MUST(set && !gpmu_set_add_process(set, 0, GPMU_ADD_DESCENDANTS) && !gpmu_set_start(set));
	for (int i = 0; i < 3; i++) {
		if (!fork()) {
			retire(i ? 10 * MILLION : 3 * MILLION);
			_exit(0);
		}
		wait(NULL);
	}
	settle(_metadata, set, 0, 2);
}

TEST_F(alerts, a_low_threshold_loses_no_crossing)
{
	struct gpmu_set *set = self->set = watch(self->events, GPMU_TRIGGER_EVERY, 1000, 0);

	MUST(set && !gpmu_set_add_cpus(set, gpmu_cpus_parse("0")) && !gpmu_set_start(set));
	retire(5 * MILLION);
	settle(_metadata, set, 0, 0);
}

TEST_F(alerts, above_is_raised_and_cleared)
{
	struct gpmu_set *set = self->set =
		watch(self->events, GPMU_TRIGGER_ABOVE, MILLION, 500 * MS);

	MUST(set && !gpmu_set_add_thread(set, 0, 0) && !gpmu_set_start(set));
	retire(4 * MILLION);
	EXPECT_EQ(GPMU_ALERT_CROSSING, wait_for_alert(set).type);
	EXPECT_EQ(GPMU_ALERT_CLEAR, wait_for_alert(set).type);
	/* Far above it, where the perf back end stops sampling for the rest of the window. */
	retire(40 * MILLION);
	EXPECT_EQ(GPMU_ALERT_CROSSING, wait_for_alert(set).type);
	EXPECT_EQ(GPMU_ALERT_CLEAR, wait_for_alert(set).type);
	retire(4 * MILLION);
	EXPECT_EQ(GPMU_ALERT_CROSSING, wait_for_alert(set).type);
	EXPECT_EQ(0U, value_of(set, 0, 1).flags);
	MUST(!gpmu_set_remove(set, 0));
	EXPECT_EQ(GPMU_ALERT_CLEAR, wait_for_alert(set).type);
}

/* At one sample a tick, the second burst is over before the perf back end has seen it. */
TEST_F(alerts, above_is_raised_or_flagged_when_the_kernel_throttles)
{
	struct gpmu_set *set = self->set =
		watch(self->events, GPMU_TRIGGER_ABOVE, MILLION, 500 * MS);
	struct gpmu_value value;

	MUST(set && !gpmu_set_add_thread(set, 0, 0) && !gpmu_set_start(set));
	retire(4 * MILLION);
	ASSERT_EQ(GPMU_ALERT_CROSSING, wait_for_alert(set).type);
	ASSERT_EQ(GPMU_ALERT_CLEAR, wait_for_alert(set).type);
	MUST(fix_sample_rate("1"));
	retire(3 * MILLION);
	value = value_of(set, 0, 1);
	EXPECT_TRUE(value.crossings == 2 || value.flags & GPMU_COUNT_DISTURBED);
}

TEST_F(alerts, a_threshold_without_a_counter_is_blamed)
{
	MUST(gpmu_events_add(self->events, MANY_EVENTS "," MANY_EVENTS, 0) > 0);
	for (size_t i = 2; i < gpmu_events_count(self->events); i++)
		MUST(!gpmu_events_set_threshold(self->events, i, GPMU_TRIGGER_EVERY, MILLION, 0, 0,
						NULL));
	EXPECT_EQ(NULL, gpmu_set_new(self->events, 0));
	EXPECT_GT(gpmu_error_event(), 2);
}

TEST(a_listener_hears_a_set_that_the_module_lists)
{
	struct gpmu_alerts *listener = gpmu_alerts_listen();
	struct gpmu_events *events = gpmu_events_new(NULL);
	struct gpmu_ioc_reg regs[GPMU_MAX_REGS];
	const struct gpmu_alert *alert;
	struct gpmu_holders *holders;
	struct gpmu_status *status;
	struct gpmu_set *set;

	MUST(listener && !gpmu_events_add(events, "task-clock,instructions:u", 0));
	set = watch(events, GPMU_TRIGGER_ONCE, MILLION, 0);
	MUST(set && !gpmu_set_add_thread(set, 0, 0) && !gpmu_set_start(set));
	retire(2 * MILLION);
	MUST(!gpmu_set_flush(set, NULL, NULL) && !gpmu_alerts_sync(listener));
	ASSERT_EQ(1, gpmu_alerts_next(listener, &alert));
	EXPECT_EQ(gpmu_set_id(set), alert->set);
	EXPECT_FALSE(alert->flags & GPMU_ALERT_HAS_IP);
	gpmu_alerts_close(listener);

	status = gpmu_status_read();
	holders = gpmu_holders_read();
	MUST(status && holders);
	EXPECT_STREQ(gpmu_version(), status->version);
	ASSERT_EQ(status->nr_sets, gpmu_holders_count(holders));
	EXPECT_EQ(getpid(), gpmu_holders_get(holders, status->nr_sets - 1)->pid);
	gpmu_holders_free(holders);
	gpmu_status_free(status);
	EXPECT_BETWEEN(gpmu_regs_read(0, regs, GPMU_MAX_REGS), 8, GPMU_MAX_REGS);
}

TEST_HARNESS_MAIN
