#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# gpmu-ctl on machines that have something wrong.
# module: unloaded
# suite: routine
. ./lib.sh

load() {
	load-gpmu
	defer 'rmmod gpmu'
}

test_slow() {
	vpmu rate 90
	run_status 1 gpmu-ctl check instructions
	assert_match "$OUT" '^fail +instructions '
	assert_match "$OUT" '^Not to be trusted'
	vpmu restore
	load
	vpmu rate 90
	run_status 1 gpmu-ctl check -j instructions
	assert_match "$OUT" '"instructions","result":"fail".*"trusted":false'
}

test_module_declined() {
	vpmu rate 1
	assert_not load-gpmu
	run_ok gpmu-ctl status -j
	assert_match "$OUT" '"cause":"failed","message":"the kernel.s log says ."gpmu: '
}

test_no_interrupt() {
	load
	vpmu interrupts off
	run_status 1 gpmu-ctl check instructions interrupt rearm
	assert_match "$OUT" '^pass +instructions '
	assert_match "$OUT" '^fail +interrupt +no overflow interrupted CPU'
	assert_match "$OUT" '^fail +rearm .* [0-2] interrupted in time'
}

test_x86_probe_filtered() {
	vpmu deny 1ae
	load
	run_status 1 gpmu-ctl check tier-architectural tier-standard
	assert_match "$OUT" '^pass +tier-architectural '
	assert_match "$OUT" '^fail +tier-standard +the tier reads as ARCHITECTURAL.*filtered: UOPS_ISSUED.ANY$'
}

test_arm64_event_filtered() {
	vpmu deny 16
	load
	run_status 1 gpmu-ctl check tier-architectural tier-standard
	assert_match "$OUT" '^pass +tier-architectural '
	assert_match "$OUT" '^fail +tier-standard +L2D_CACHE should count'
}

test_x86_host_keeps_one_counter() {
	vpmu room 7 all
	load
	run_ok gpmu-ctl check counters
	assert_match "$OUT" '^warn +counters +only 7 of the 8'
}

# Neither back end knows of this shortage beforehand.
test_host_takes_counters_later() {
	load
	vpmu room 3 all
	for backend in gpmu perf; do
		run_status 1 gpmu-ctl check --backend $backend counters
		assert_match "$OUT" '^fail +counters '
	done
}

run_tests "$@"
