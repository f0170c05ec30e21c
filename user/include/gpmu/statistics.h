/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Whether two sets of runs differ. Nothing here assumes a distribution. Part of <gpmu.h>, for gpmu's
 * own tools: it may change in any release. gpmu-compare(1) describes the methods.
 */
#ifndef GPMU_STATISTICS_H
#define GPMU_STATISTICS_H

/* A figure and its 95% interval, whose ends are NAN if there are too few samples. */
struct gpmu_estimate {
	double value, low, high;
};

enum gpmu_finding {
	GPMU_FINDING_TOO_FEW, /* no outcome of so few runs would be significant */
	GPMU_FINDING_SAME, /* no significant difference */
	GPMU_FINDING_HIGHER,
	GPMU_FINDING_LOWER,
};

struct gpmu_comparison {
	struct gpmu_estimate before, after; /* the medians */
	struct gpmu_estimate change; /* in percent of the first median; infinite if that is 0 */
	double p; /* two-sided, by the Mann-Whitney U test */
	bool rose; /* the later samples tend to be the higher ones */
	size_t nr_before, nr_after;
	enum gpmu_finding finding; /* at the 5% level */
};

/* Sorts both arrays, which hold no NAN. Either may be empty. */
void gpmu_compare(double *before, size_t nr_before, double *after, size_t nr_after,
		  struct gpmu_comparison *comparison);

/* The same from two independent estimates, in place of runs. Its @p comes from their intervals. */
void gpmu_compare_estimates(const struct gpmu_estimate *before, const struct gpmu_estimate *after,
			    struct gpmu_comparison *comparison);

/* Raises @p, so that chance gives any of @count comparisons a finding at most 5% of the time. */
void gpmu_comparison_discount(struct gpmu_comparison *comparison, size_t count);

/* The fewest runs of each side with which one of that many comparisons can have a finding. */
size_t gpmu_comparison_min_runs(size_t count);

enum gpmu_gate_result {
	GPMU_GATE_PASSED,
	GPMU_GATE_FAILED,
	GPMU_GATE_TOO_FEW,
};

/*
 * A gate fails on a significant rise of more than @percent, or unless @above on such a fall. If
 * nothing has changed, the chance that any of @nr_gates fails is at most 5%.
 */
enum gpmu_gate_result gpmu_gate_judge(const struct gpmu_comparison *comparison, bool above,
				      double percent, size_t nr_gates);

/* The fewest runs of each side with which that many gates can be judged. */
size_t gpmu_gate_min_runs(size_t nr_gates);

#endif
