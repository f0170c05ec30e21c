# SPDX-License-Identifier: GPL-2.0-or-later
"""Checks gpmu-compare's figures against SciPy's, on seeded samples. Takes a file with one run."""
import json
import math
import subprocess
import sys

import numpy as np
from scipy import stats

header, run = [json.loads(line) for line in open(sys.argv[1])][:2]


def write(path, counts):
    with open(path, "w") as file:
        print(json.dumps(header), file=file)
        for number, count in enumerate(counts, 1):
            run["run"] = number
            run["parts"][0]["rows"][0]["values"][0].update(count=int(count), raw=int(count))
            print(json.dumps(run), file=file)
        print(json.dumps({"type": "end", "runs": len(counts)}), file=file)


def p_value(old, new):
    both = np.concatenate([old, new])
    if len(both) > 50:
        return stats.mannwhitneyu(old, new, method="asymptotic").pvalue
    if len(set(both)) == len(both):
        return stats.mannwhitneyu(old, new, method="exact").pvalue
    ranks = stats.rankdata(both)
    return stats.permutation_test((ranks[:len(old)], ranks[len(old):]),
                                  lambda a, b, axis: a.sum(axis), vectorized=True,
                                  n_resamples=np.inf).pvalue


def check(old, new):
    write("old", old)
    write("new", new)
    lines = subprocess.check_output(["gpmu-compare", "-j", "old", "new"]).splitlines()
    got = json.loads(lines[1])
    want = {"old": np.median(old), "new": np.median(new), "p": p_value(old, new)}
    want["change"] = 100 * (want["new"] / want["old"] - 1)
    k = int(stats.binom.ppf(0.025, len(old), 0.5))
    want["old_low"], want["old_high"] = np.sort(old)[[k - 1, -k]] if k else (None, None)
    for key, value in want.items():
        assert got[key] == value or math.isclose(got[key], value, rel_tol=1e-9), (key, got, want)
    if got["change_low"] is None or len({*old, *new}) < len(old) + len(new):
        return
    # The interval holds just the shifts that the test does not reject.
    for key, outward in ("change_low", -0.25), ("change_high", 0.25):
        shift = got[key] * want["old"] / 100
        inside, outside = p_value(old, new - shift + outward), p_value(old, new - shift - outward)
        assert inside >= 0.05 > outside, (key, got)


random = np.random.default_rng(1)
for sizes in (1, 1), (3, 3), (4, 4), (5, 9), (10, 6), (10, 10), (25, 25), (26, 25), (200, 150):
    for shift in 0, 4e7:
        check(random.normal(1e9, 3e7, sizes[0]).round(),
              random.normal(1e9 + shift, 3e7, sizes[1]).round())
for sizes in (4, 4), (7, 5), (6, 8), (40, 40):
    check(random.integers(10, 14, sizes[0]), random.integers(11, 15, sizes[1]))
