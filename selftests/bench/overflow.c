// SPDX-License-Identifier: GPL-2.0-or-later
/* Overflows: instructions of HOME_CPU cross a threshold, and a listener hears of each crossing. */
#include <err.h>
#include <sched.h>
#include <unistd.h>

#include "bench.h"

enum {
	PERIOD = 50 * 1000,
	RUNS = 101,
	RATE_NS = 200 * 1000 * 1000,
};

struct listener {
	const struct side *side;
	void *set;
	struct received got;
	int nr_delays;
	double delay_ns[RUNS];
};

static void *listen_for_ever(void *arg)
{
	struct listener *listener = arg;

	pin(AWAY_CPU);
	for (;;) {
		listener->side->receive(listener->set, &listener->got);
		if (listener->nr_delays < RUNS && listener->got.messages)
			listener->delay_ns[listener->nr_delays++] =
				(double)(now_ns() - listener->got.last_ns);
	}
	return NULL;
}

static void arm(struct listener *listener, uint64_t period)
{
	listener->set =
		listener->side->open(&(struct spec){ 1, .nr_targets = 1, .period = period });
	listener->side->start(listener->set);
}

/* The yield lets work that the overflow left on this CPU run inside the measurement. */
static void cross(void *arg)
{
	spin(PERIOD);
	sched_yield();
}

/* Otherwise the listener would still be awake, and waking it would cost nothing. */
static void let_listener_sleep(void *arg)
{
	usleep(2000);
}

static struct cost cross_and_wake(struct listener *listener, const struct job *job)
{
	const struct cost unarmed = measure(job);
	struct cost armed;

	arm(listener, PERIOD);
	start_thread(listen_for_ever, listener);
	armed = measure(job);
	listener->side->stop(listener->set);
	usleep(100 * 1000);
	if (listener->got.messages < RUNS)
		errx(1, "%lu messages for %d overflows", listener->got.messages, RUNS);
	return cost_less(armed, unarmed);
}

struct cost op_overflow(const struct side *side, int n)
{
	const struct job job = { .run = cross, .between = let_listener_sleep, .runs = RUNS };
	static struct listener listener;

	listener.side = side;
	return cross_and_wake(&listener, &job);
}

static void cross_and_rest(void *arg)
{
	spin(PERIOD);
	let_listener_sleep(arg);
}

/*
 * Emulated CPUs take turns, so their clock says little. There the figure is all that the CPUs run
 * for one overflow, until the listener has had the message and sleeps again.
 */
struct cost op_latency(const struct side *side, int n)
{
	const struct job job = { .run = cross_and_rest, .scope = ALL_CPUS, .runs = RUNS };
	static struct listener listener;
	struct cost cost;

	listener.side = side;
	cost = cross_and_wake(&listener, &job);
	if (emulated)
		return cost;
	return (struct cost){ .of[WORK] = median(listener.delay_ns, listener.nr_delays) };
}

/* Messages a second at one period, or 0 if any was lost. */
struct cost op_rate(const struct side *side, int period)
{
	static struct listener listener;
	uint64_t start, elapsed, messages;

	listener.side = side;
	arm(&listener, period);
	start_thread(listen_for_ever, &listener);
	usleep(10 * 1000);
	start = now_ns();
	messages = listener.got.messages;
	do {
		spin(period);
		elapsed = now_ns() - start;
	} while (elapsed < RATE_NS);
	side->stop(listener.set);
	usleep(300 * 1000);
	messages = listener.got.messages - messages;
	if (side->lost(listener.set, &listener.got))
		return (struct cost){ 0 };
	return (struct cost){ .of[WORK] = (double)messages * NSEC_PER_SEC / (double)elapsed };
}
