#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# gpmu-ctl on an instance whose PMU is off.
# guest: emeraldrapids tier=off
# module: unloaded
# suite: routine
. ./lib.sh

test_off() {
	run_ok gpmu-ctl status -j
	assert_match "$OUT" '"tier":"off".*"cause":"no-pmu"'
	run_status 1 gpmu-ctl check
	assert_eq "$(awk '$1 == "fail" { print $2 }' "$TMP/out")" pmu
	assert_match "$OUT" '^Not to be trusted'
	assert_contains "$OUT" 'gpmu-ctl enable'
}

run_tests "$@"
