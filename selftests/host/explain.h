/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef GPMU_EXPLAIN_H
#define GPMU_EXPLAIN_H

#include "harness.h"

/* An EXPECT_* or ASSERT_* as one statement, with a message for when it fails. */
#define EXPLAIN(check, ...) ({ check { TH_LOG(__VA_ARGS__); \
	}                                                   \
	})

#endif
