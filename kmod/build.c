// SPDX-License-Identifier: GPL-2.0-only
/*
 * The module is one compilation unit, as the scheduler is. The kernel's headers take far longer to
 * compile than any of these files, and the context switch is spared the calls between them.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#ifdef CONFIG_X86_64
#include "x86.c"
#else
#include "arm64.c"
#include "arm64-lease.c"
#endif

#include "access.c"
#include "alert.c"
#include "assign.c"
#include "cpu.c"
#include "device.c"
#include "event.c"
#include "hooks.c"
#include "main.c"
#include "netlink.c"
#include "owner.c"
#include "page.c"
#include "probes.c"
#include "read.c"
#include "room.c"
#include "schedule.c"
#include "set.c"
#include "tally.c"
#include "target.c"
#include "task.c"
#include "tier.c"
#include "watch.c"
#include "window.c"
