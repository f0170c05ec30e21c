/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef SHIM_LINUX_BITOPS_H
#define SHIM_LINUX_BITOPS_H

#define __ffs(word) __builtin_ctzl(word)
#define __fls(word) (63 - __builtin_clzl(word))

#endif
