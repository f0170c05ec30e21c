#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Saved runs and comparisons of hardware events. host/saved has the rest.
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

run_tests "$@"
