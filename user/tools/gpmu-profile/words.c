// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "words.h"

#define MAX_DECIMALS 6

static double error_of(struct gpmu_estimate estimate, int decimals)
{
	const double scale = pow(10, decimals);

	return ceil(fmax(estimate.value - estimate.low, estimate.high - estimate.value) * scale) /
	       scale;
}

struct words words_of_estimate(struct gpmu_estimate estimate)
{
	struct words words = { "" };
	int decimals = 0;

	if (isnan(estimate.value))
		return words;
	/* Enough for the error to show, and no digit that it would swamp. */
	while (decimals < MAX_DECIMALS && estimate.high > estimate.low &&
	       error_of(estimate, decimals) * pow(10, decimals) < 2.5)
		decimals++;
	if (estimate.high > estimate.low)
		snprintf(words.text, sizeof(words.text), "%.*f ± %.*f", decimals, estimate.value,
			 decimals, error_of(estimate, decimals));
	else
		snprintf(words.text, sizeof(words.text), "%.4g", estimate.value);
	return words;
}

struct words words_of_share(struct gpmu_estimate percent)
{
	struct words words = { "" };

	if (percent.high > percent.low)
		snprintf(words.text, sizeof(words.text), "%.1f%% ± %4.1f", percent.value,
			 error_of(percent, 1));
	else if (!isnan(percent.value))
		snprintf(words.text, sizeof(words.text), "%.1f%%%7s", percent.value, "");
	return words;
}
