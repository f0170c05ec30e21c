// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A kexec in mid-count hands the next kernel a clean PMU. That kernel runs this program again.
 *
 * guest-routine: emeraldrapids kexec=yes
 * guest-routine: axion kexec=yes
 */
#include <sys/klog.h>
#include <sys/reboot.h>

#include "common/test.h"

#define SYSLOG_ACTION_READ_ALL 3

/* Without its checksum, which takes the emulator a minute. */
#define LOAD \
	"kexec -i -c -l /boot/image --initrd=/boot/initrd --append=\"$(cat /proc/cmdline) AFTER_KEXEC=1\""

SUITE(kexec);

static _Noreturn void kexec_while_counting(struct worker *worker)
{
	struct gpmu_ioc_event events[] = { EVERY(1000), USER(CYCLES), instructions, instructions };

	must(!system(LOAD));
	pick(events + 3, 1, 0);
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		events[i].flags |= GPMU_EVENT_KERNEL;
	set_watch(events, ARRAY_SIZE(events), ON_ALL_CPUS, listener());
	worker_begin_spinning(worker);
	worker_await(worker, 100);
	reboot(RB_KEXEC);
	fail_at(__FILE__, __LINE__, "kexec");
}

TEST_F(kexec, leaves_no_counter_enabled)
{
	static char log[1 << 18];
	struct set set;

	need(emulated && (getenv("AFTER_KEXEC") || !access("/boot/initrd", R_OK)));
	if (!getenv("AFTER_KEXEC"))
		kexec_while_counting(WORKER);

	/* x86 looks for enabled counters as it boots, and blames the firmware. */
	ASSERT_LT(0, klogctl(SYSLOG_ACTION_READ_ALL, log, sizeof(log) - 1));
	EXPECT_FALSE(strstr(log, "corrupted hw-PMU"));
	await_idle();
	perf_must_count(WORKER);
	set = set_run(&EVERY(100003), 1, ON_THREAD(WORKER->pid));
	must_count(&set, WORKER);
}

TEST_HARNESS_MAIN
