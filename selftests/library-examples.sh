#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# The library as a program's user meets it: the examples, and what it says when it cannot count.
# module: unloaded
# suite: routine
. ./lib.sh

examples=/usr/lib/gpmu/examples

without_module() {
	[ -n "$GPMU_EMULATED" ] || skip 'it loads and unloads the module'
}

with_module() {
	without_module
	load-gpmu
	defer rmmod gpmu
}

run_examples() {
	run_ok $examples/block
	assert_match "$OUT" '^[4-7]00[0-2][0-9]{3} instructions in [1-9][0-9]+ cycles$'
	run_ok $examples/sockets
	assert_match "$OUT" '^socket [0-9]+: IPC (0\.4[89]|0\.5[0-2]|0\.9[6-9]|1\.0[0-4])$'
	run_ok env GPMU_EVENTS=instructions:u $examples/regions
	assert_match "$ERR" '^solve +1 '
	assert_match "$ERR" '^  assemble +10 +[0-9.]+ +[4-7][0-9]{5}$'
	assert_match "$ERR" '^  relax +10 +[0-9.]+ +[4-7]0[0-9]{5}$'
}

test_examples_through_perf() {
	without_module
	run_examples
	run_ok count-cxx instructions:u
	assert_match "$OUT" '^200[01][0-9]{3} perf$'
}

test_examples_through_the_module() {
	with_module
	run_examples
	run_ok as-user user count-cxx instructions
	assert_match "$OUT" '^200[01][0-9]{3} gpmu$'
}

test_no_module() {
	without_module
	run_status 1 env GPMU_BACKEND=GPMU count-cxx cycles
	assert_contains "$ERR" 'modprobe gpmu'
	run_status 1 as-user user count-cxx cycles
	assert_match "$ERR" 'not loaded.*perf_event_paranoid'
	run_ok as-user nobody count-cxx task-clock
	run_status 1 env GPMU_BACKEND=pref count-cxx cycles
	assert_contains "$ERR" "GPMU_BACKEND: there is no back end 'pref'"
}

test_no_permission() {
	with_module
	run_status 1 as-user nobody count-cxx cycles
	assert_contains "$ERR" 'join the group gpmu'
	run_status 1 as-user user count-cxx cycles:k
	assert_contains "$ERR" CAP_PERFMON
	run_status 1 as-user user count-cxx page-faults
	assert_contains "$ERR" 'perf_event_paranoid is 3'
	echo 2 >/proc/sys/kernel/perf_event_paranoid
	run_ok as-user nobody count-cxx cycles
	assert_contains "$OUT" perf
}

run_tests "$@"
