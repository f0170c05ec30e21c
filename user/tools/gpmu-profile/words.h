/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An estimate for a person. The figure after ± is the longer side of its interval, rounded up. */
#ifndef GPMU_PROFILE_WORDS_H
#define GPMU_PROFILE_WORDS_H

#include "print/quantity.h"

/* "0.40 ± 0.03", or "" if it has no value. */
struct words words_of_estimate(struct gpmu_estimate estimate);

/* "61.2% ± 1.5", and an exact one without the second figure. */
struct words words_of_share(struct gpmu_estimate percent);

#endif
