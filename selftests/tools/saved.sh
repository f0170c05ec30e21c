#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Saved runs and comparisons of hardware events. host/saved has the rest.
#
# suite: routine
. ./lib.sh

test_a_run_is_shown_again_and_a_gate_finds_more_work() {
	mkdir /sys/fs/cgroup/saved
	defer 'rmdir /sys/fs/cgroup/saved'
	for options in '--topdown' '-a --per-core -M ipc' '-e cycles,instructions -G saved,/'; do
		# shellcheck disable=SC2086
		run_ok gpmu-read --save "$TMP/run" $options -- loop
		live=$ERR
		run_ok gpmu-report "$TMP/run"
		assert_eq "$OUT" "$(echo "$live" | grep -v '^gpmu-read: ')"
	done
	run_status 1 gpmu-compare -r 4 -e instructions:u --fail-above instructions=50% -c loop -c 'loop; loop'
	assert_contains "$OUT" 'The gate on instructions at +50% FAILED'
}

test_repeated_metrics_have_the_elapsed_time() {
	run_ok gpmu-read -r 3 -M ipc -x, -- loop
	assert_match "$ERR" '^[1-9][0-9]+,ns,duration_time,'
	run_ok gpmu-read -r 3 -M ipc -j -- loop
	assert_match "$ERR" '"counter-value" : "[1-9][0-9.]+", "unit" : "ns", "event" : "duration_time"'
}

test_a_fault_stays_flagged_and_no_gate_passes() {
	run_ok gpmu-read -r 4 -e instructions:u --save "$TMP/old" -- loop
	run_ok gpmu-read -r 4 -e instructions:u --save "$TMP/new" -- sh -c 'loop; gpmu-ctl pause -- loop'
	run_status 125 gpmu-report --strict -j --per-rank "$TMP/new"
	assert_match "$OUT" '"name":"instructions:u".*"paused"'
	run_status 125 gpmu-compare --fail-below instructions=1% "$TMP/old" "$TMP/new"
	assert_match "$OUT" 'cannot be judged: its counts are flagged as .*paused'
}

run_tests "$@"
