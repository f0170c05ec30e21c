/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's own integer types, for the pure parts of the module. */
#ifndef SHIM_LINUX_TYPES_H
#define SHIM_LINUX_TYPES_H

#include_next <linux/types.h>
#include <stdbool.h>

typedef __u8 u8;
typedef __u32 u32;
typedef __u64 u64;

#endif
