#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Programs written for 1.1.0 keep working: its examples, compiled against its headers, run on
# today's library and module. data/release-1.1.0 holds those files as released. Never change them.
# suite: routine
. ./lib.sh

counting_examples() {
	run_ok 1.1.0-block
	assert_match "$OUT" '^[4-7]00[0-9]{4} instructions in [1-9][0-9]+ cycles$'
	run_ok 1.1.0-sockets
	assert_match "$OUT" '^socket 0: IPC (0\.4[89]|0\.5[0-2]|0\.9[6-9]|1\.0[0-4])$'
	run_ok env GPMU_EVENTS=instructions:u 1.1.0-regions
	assert_match "$ERR" '^solve +1 '
	assert_match "$ERR" '^  assemble +10 +[0-9.]+ +[4-7][0-9]{5}$'
	assert_match "$ERR" '^  relax +10 +[0-9.]+ +[4-7]0[0-9]{5}$'
}

test_counting_through_the_module() {
	export GPMU_BACKEND=gpmu
	counting_examples
}

test_counting_through_perf_event() {
	export GPMU_BACKEND=perf
	counting_examples
}

test_x86_counting_by_rdpmc() {
	rdpmc=/sys/bus/event_source/devices/cpu/rdpmc
	defer "echo $(cat $rdpmc) >$rdpmc"
	echo 2 >$rdpmc
	run_ok 1.1.0-block
	assert_match "$OUT" '^[4-7]000[0-9]{3} instructions in [1-9][0-9]+ cycles$'
}

test_alerts() {
	1.1.0-subscribe >"$TMP/heard" &
	defer "kill $!; wait $!"
	wait_for grep -q listening "$TMP/heard"
	run_ok 1.1.0-threshold
	for tens in 1 2 3; do
		assert_match "$OUT" "^${tens}000[0-9]{4} instructions, at 0x[1-9a-f][0-9a-f]+$"
		wait_for grep -qE "^pid [1-9][0-9]* on CPU [01] reached ${tens}000[0-9]{4}$" "$TMP/heard"
	done
}

run_tests "$@"
