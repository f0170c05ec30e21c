/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Choices that follow from srandom()'s seed. */
#ifndef COMMON_RANDOM_H
#define COMMON_RANDOM_H

#include <stdbool.h>
#include <stdlib.h>

static inline unsigned int below(unsigned int n)
{
	return random() % n;
}

static inline bool one_in(unsigned int n)
{
	return below(n) == 0;
}

#endif
