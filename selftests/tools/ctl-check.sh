#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# gpmu-ctl on machines that have something wrong. Each guest runs the cases for its faults.
# guest: emeraldrapids VPMU_RATE=90 -- slow
# guest: axion VPMU_RATE=90 -- slow
# guest-debug: axion VPMU_RATE=40 -- module_declined
# guest: emeraldrapids VPMU_PMI=0 VPMU_DENY=1ae VPMU_ROOM=5 -- no_interrupt probe_filtered short_of_counters
# guest: axion VPMU_PMI=0 VPMU_DENY=16 -- no_interrupt event_filtered
# guest: emeraldrapids tier=off -- off
# module: unloaded
. ./lib.sh

# check_fails NAME...: exactly these checks fail.
check_fails() {
	run_status 1 gpmu-ctl check
	assert_eq "$(awk '$1 == "fail" { print $2 }' "$TMP/out" | xargs)" "$*"
	assert_match "$OUT" '^Not to be trusted'
}

load() {
	load-gpmu
	defer 'rmmod gpmu'
}

test_slow() {
	run_status 1 gpmu-ctl check
	assert_match "$OUT" '^fail +instructions .* saw 3[56][0-9]{5} of 4000000'
	if is_arm64; then
		# There the module proves its leases with a known count, and so does not load.
		# A debug kernel's own instructions make up the missing tenth.
		[ "$GPMU_KERNEL" = debug ] || test_module_declined
		return
	fi
	load
	run_status 1 gpmu-ctl check -j
	assert_match "$OUT" '"instructions","result":"fail".*"counters","result":"fail".*"trusted":false'
}

test_module_declined() {
	assert_not load-gpmu
	run_ok gpmu-ctl status -j
	assert_match "$OUT" '"cause":"failed","message":"the kernel.s log says ."gpmu: '
}

test_no_interrupt() {
	load
	run_status 1 gpmu-ctl check instructions interrupt rearm
	assert_match "$OUT" '^pass +instructions '
	assert_match "$OUT" '^fail +interrupt +no overflow interrupted CPU'
	assert_match "$OUT" '^fail +rearm .* [0-2] interrupted in time'
}

test_probe_filtered() {
	load
	run_status 1 gpmu-ctl check tier-architectural tier-standard
	assert_match "$OUT" '^pass +tier-architectural '
	assert_match "$OUT" '^fail +tier-standard +the tier reads as ARCHITECTURAL.*filtered: UOPS_ISSUED.ANY$'
}

test_event_filtered() {
	load
	run_status 1 gpmu-ctl check tier-architectural tier-standard
	assert_match "$OUT" '^pass +tier-architectural '
	assert_match "$OUT" '^fail +tier-standard +L2D_CACHE should count'
}

test_short_of_counters() {
	run_status 1 gpmu-ctl check counters
	assert_match "$OUT" '^fail +counters .* saw [0-9]{1,4} of'
	load
	run_ok gpmu-ctl check counters
	assert_match "$OUT" '^warn +counters +only [1-5] of the 8'
}

test_off() {
	run_ok gpmu-ctl status -j
	assert_match "$OUT" '"tier":"off".*"cause":"no-pmu"'
	check_fails pmu
	assert_contains "$OUT" 'gpmu-ctl enable'
}

run_tests "$@"
