// SPDX-License-Identifier: GPL-2.0-or-later
/* gpmu-watch's actions, when alerts come faster than they end. */
#include <fcntl.h>
#include <sys/mman.h>

#include "harness.h"

#include "action.h"
#include "message.h"

const char tool_name[] = "watch";

TEST(a_stuck_action_bounds_the_queue_and_the_wait)
{
	const int log = memfd_create("log", 0);
	char command[32], said[512] = "";
	json_t *record = json_pack("{s:s}", "type", "alert");
	int gate[2];

	/* The action reads until this process ends. */
	ASSERT_EQ(0, pipe(gate));
	ASSERT_EQ(0, fcntl(gate[1], F_SETFD, FD_CLOEXEC));
	snprintf(command, sizeof(command), "cat <&%d", gate[0]);
	ASSERT_EQ(STDERR_FILENO, dup2(log, STDERR_FILENO));

	actions_init(2);
	for (int i = 0; i < 2000; i++)
		actions_add(command, record);
	actions_finish();

	ASSERT_LT(0, pread(log, said, sizeof(said) - 1, 0));
	EXPECT_STREQ(
		"watch: 1024 actions are waiting, so later ones are skipped; raise the threshold or --exec-max\n"
		"watch: actions: 1998 skipped, 0 failed, 2 left running\n",
		said);
}

TEST_HARNESS_MAIN
