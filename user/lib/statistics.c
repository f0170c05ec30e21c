// SPDX-License-Identifier: LGPL-2.1-or-later
/* Medians, the Mann-Whitney U test, and the intervals that go with them. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "internal.h"

#define ALPHA 0.05
#define Z_95 1.959964
/* With more samples than this in all, U is taken to be normal. */
#define MAX_EXACT 50
/* Ranks are doubled, so that the mean rank of tied samples is whole. The smaller side is summed. */
#define MAX_SUM (MAX_EXACT * MAX_EXACT)

static int compare_numbers(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

/* The interval leaves out as many samples at each end as the binomial distribution allows. */
static struct gpmu_estimate estimate_median(const double *sorted, size_t count)
{
	double log_chance = -(double)count * M_LN2, tail = 0;
	size_t k = 0;

	if (!count)
		return (struct gpmu_estimate){ NAN, NAN, NAN };
	for (; (tail += exp(log_chance)) <= ALPHA / 2; k++)
		log_chance += log((double)(count - k) / (double)(k + 1));
	return (struct gpmu_estimate){
		.value = sorted[(count - 1) / 2] / 2 + sorted[count / 2] / 2,
		.low = k ? sorted[k - 1] : NAN,
		.high = k ? sorted[count - k] : NAN,
	};
}

/* Stores the chance of each sum of @chosen of the @count @ranks. */
static void distribute(const uint32_t *ranks, size_t count, size_t chosen, double *chances)
{
	double ways[MAX_EXACT / 2 + 1][MAX_SUM + 1], all = 0;
	const size_t most = 2 * count * chosen;

	for (size_t taken = 0; taken <= chosen; taken++)
		for (size_t sum = 0; sum <= most; sum++)
			ways[taken][sum] = !taken && !sum;
	for (size_t i = 0; i < count; i++)
		for (size_t taken = MIN(i + 1, chosen); taken; taken--)
			for (size_t sum = ranks[i]; sum <= taken * ranks[i]; sum++)
				ways[taken][sum] += ways[taken - 1][sum - ranks[i]];
	for (size_t sum = 0; sum <= most; sum++)
		all += ways[chosen][sum];
	for (size_t sum = 0; sum <= most; sum++)
		chances[sum] = ways[chosen][sum] / all;
}

/* The chance of a U that far below its mean. @ties sums t^3 - t over the sets of t equal samples. */
static double normal_tail(double distance, size_t n, size_t m, double ties)
{
	const double count = (double)(n + m);
	const double variance =
		(double)n * (double)m / 12 * (count + 1 - ties / (count * (count - 1)));

	return variance > 0 ? erfc((distance - 0.5) / sqrt(2 * variance)) / 2 : 1;
}

/* The two-sided p of sorted samples, of which @a has no more than @b. @excess is U less its mean. */
static double test(const double *a, size_t n, const double *b, size_t m, double *excess)
{
	double chances[MAX_SUM + 1], ties = 0, below = 0, above = 0;
	uint32_t ranks[MAX_EXACT];
	size_t sum = 0;

	for (size_t i = 0, j = 0; i < n || j < m;) {
		const double value = j == m || (i < n && a[i] < b[j]) ? a[i] : b[j];
		const size_t first = i + j, first_of_a = i;

		while (i < n && a[i] == value)
			i++;
		while (j < m && b[j] == value)
			j++;
		sum += (i - first_of_a) * (first + i + j + 1);
		ties += pow((double)(i + j - first), 3) - (double)(i + j - first);
		for (size_t k = first; k < i + j && k < MAX_EXACT; k++)
			ranks[k] = (uint32_t)(first + i + j + 1);
	}
	*excess = ((double)sum - (double)(n * (n + m + 1))) / 2;
	if (n + m > MAX_EXACT)
		return fmin(2 * normal_tail(fabs(*excess), n, m, ties), 1);
	distribute(ranks, n + m, n, chances);
	for (size_t other = 0; other <= 2 * (n + m) * n; other++) {
		below += other <= sum ? chances[other] : 0;
		above += other >= sum ? chances[other] : 0;
	}
	return fmin(2 * fmin(below, above), 1);
}

/* How many of the lowest values of U are significant at the two-sided level @alpha, without ties. */
static size_t count_significant(size_t n, size_t m, double alpha)
{
	const size_t fewer = MIN(n, m);
	double chances[MAX_SUM + 1], tail = 0;
	size_t low = 0, high = n * m / 2;
	uint32_t ranks[MAX_EXACT];

	if (n + m <= MAX_EXACT) {
		for (size_t i = 0; i < n + m; i++)
			ranks[i] = 2 * ((uint32_t)i + 1);
		distribute(ranks, n + m, fewer, chances);
		while (2 * (tail += chances[fewer * (fewer + 1) + 2 * low]) < alpha)
			low++;
		return low;
	}
	while (low < high) {
		const size_t u = (low + high) / 2;

		if (2 * normal_tail((double)(n * m) / 2 - (double)u, n, m, 0) < alpha)
			low = u + 1;
		else
			high = u;
	}
	return low;
}

/* The @k-th lowest of all the differences b[j] - a[i], from 1, found without listing them. */
static double kth_difference(const double *a, size_t n, const double *b, size_t m, size_t k)
{
	double low = b[0] - a[n - 1], high = b[m - 1] - a[0];

	while (low < high && isfinite(high - low)) {
		const double middle = fmin(low + (high - low) / 2, nextafter(high, low));
		double up_to = low, beyond = high;
		size_t count = 0;

		for (size_t i = 0, j = 0; i < n; i++) {
			while (j < m && b[j] - a[i] <= middle)
				j++;
			count += j;
			up_to = j ? fmax(up_to, b[j - 1] - a[i]) : up_to;
			beyond = j < m ? fmin(beyond, b[j] - a[i]) : beyond;
		}
		if (count >= k)
			high = up_to;
		else
			low = beyond;
	}
	return low;
}

static double percent_of(double difference, double base)
{
	return difference ? 100 * difference / fabs(base) : 0;
}

static enum gpmu_finding finding_of(const struct gpmu_comparison *comparison)
{
	if (comparison->p >= ALPHA)
		return GPMU_FINDING_SAME;
	return comparison->rose ? GPMU_FINDING_HIGHER : GPMU_FINDING_LOWER;
}

void gpmu_compare(double *before, size_t nr_before, double *after, size_t nr_after,
		  struct gpmu_comparison *comparison)
{
	const size_t n = nr_before, m = nr_after;
	double base, excess;
	size_t k;

	qsort(before, n, sizeof(*before), compare_numbers);
	qsort(after, m, sizeof(*after), compare_numbers);
	*comparison = (struct gpmu_comparison){
		.before = estimate_median(before, n),
		.after = estimate_median(after, m),
		.change = { NAN, NAN, NAN },
		.p = NAN,
		.nr_before = n,
		.nr_after = m,
	};
	if (!n || !m)
		return;
	base = comparison->before.value;
	comparison->change.value = percent_of(comparison->after.value - base, base);
	comparison->p = n < m ? test(before, n, after, m, &excess) :
				test(after, m, before, n, &excess);
	comparison->rose = n < m ? excess < 0 : excess > 0;
	k = count_significant(n, m, ALPHA);
	if (!k)
		return;
	comparison->change.low = percent_of(kth_difference(before, n, after, m, k), base);
	comparison->change.high =
		percent_of(kth_difference(before, n, after, m, n * m + 1 - k), base);
	comparison->finding = finding_of(comparison);
}

void gpmu_compare_estimates(const struct gpmu_estimate *before, const struct gpmu_estimate *after,
			    struct gpmu_comparison *comparison)
{
	const struct gpmu_estimate shift = gpmu_estimate_difference(before, after);
	const double reach = shift.value > 0 ? shift.value - shift.low : shift.high - shift.value;
	const double base = before->value;

	*comparison = (struct gpmu_comparison){
		.before = *before,
		.after = *after,
		.change = { percent_of(shift.value, base), percent_of(shift.low, base),
			    percent_of(shift.high, base) },
		.p = shift.value ? erfc(Z_95 * fabs(shift.value) / reach / M_SQRT2) : 1,
		.rose = shift.value > 0,
	};
	/* What cannot be negative cannot fall by more than all of it. */
	if (after->low >= 0 && comparison->change.low < -100)
		comparison->change.low = -100;
	if (!isnan(comparison->p))
		comparison->finding = finding_of(comparison);
}

void gpmu_comparison_discount(struct gpmu_comparison *comparison, size_t count)
{
	const size_t n = comparison->nr_before, m = comparison->nr_after;

	if (comparison->finding == GPMU_FINDING_TOO_FEW)
		return;
	comparison->p = fmin(comparison->p * (double)count, 1);
	comparison->finding = finding_of(comparison);
	if (n && comparison->p >= ALPHA && !count_significant(n, m, ALPHA / (double)count))
		comparison->finding = GPMU_FINDING_TOO_FEW;
}

static size_t min_runs(double alpha)
{
	size_t runs = 1;

	while (!count_significant(runs, runs, alpha))
		runs++;
	return runs;
}

size_t gpmu_comparison_min_runs(size_t count)
{
	return min_runs(ALPHA / (double)MAX(count, 1));
}

/* A gate looks one way, so it takes half of a two-sided level. Bonferroni's rule does the rest. */
static double level_of_gates(size_t nr_gates)
{
	return 2 * ALPHA / (double)MAX(nr_gates, 2);
}

enum gpmu_gate_result gpmu_gate_judge(const struct gpmu_comparison *comparison, bool above,
				      double percent, size_t nr_gates)
{
	const double alpha = level_of_gates(nr_gates);

	if (comparison->finding == GPMU_FINDING_TOO_FEW ||
	    !count_significant(comparison->nr_before, comparison->nr_after, alpha))
		return GPMU_GATE_TOO_FEW;
	if (comparison->p < alpha && comparison->rose == above &&
	    (above ? comparison->change.value : -comparison->change.value) > percent)
		return GPMU_GATE_FAILED;
	return GPMU_GATE_PASSED;
}

size_t gpmu_gate_min_runs(size_t nr_gates)
{
	return min_runs(level_of_gates(nr_gates));
}
