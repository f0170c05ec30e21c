#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# What gpmu-read says when the PMU is off, the module is not loaded or permission is lacking.
#
# guest: emeraldrapids -- no_module no_permission perf_drops_a_child lowest_tier
# guest: axion -- no_module no_permission lowest_tier
# guest: emeraldrapids tier=off -- pmu_off
# guest: axion tier=off -- pmu_off
# guest: emeraldrapids tier=enhanced cpu-model=model=143 append=EXPECT_PLATFORM=intel -- another_processor
# module: unloaded
# suite: routine
. ./lib.sh
. ./data/read-lib.sh

load() {
	load-gpmu
	defer 'rmmod gpmu'
}

test_pmu_off() {
	for backend in auto gpmu perf; do
		refused 'gpmu-ctl enable' --backend $backend -e instructions
	done
	refused 'gpmu-ctl enable'
	run_ok gpmu-read -x, -e task-clock loop
	assert_match "$ERR" '^[0-9.]+,msec,task-clock,'
	assert_eq "$(lines "$ERR")" 1
	run_ok gpmu-read -x, --skip-refused loop
	assert_eq "$(echo "$ERR" | grep -c 'gpmu-ctl enable')" 1
	assert_between "$(field 1 page-faults)" 1 50
}

test_no_module() {
	refused 'not loaded' --backend gpmu -e instructions
	assert_contains "$ERR" 'modprobe gpmu'
	run_ok gpmu-read -x, -r 2 -e instructions:u loop
	assert_match "$ERR" '^gpmu-read: .*perf'
	assert_eq "$(field 1 ,instructions) $(lines "$ERR")" '2000004 2'
	run_status 125 as-user user gpmu-read -e instructions echo ran
	assert_contains "$ERR" perf_event_paranoid
	assert_eq "$OUT$(lines "$ERR")" 1
}

test_no_permission() {
	load
	run_status 125 as-user nobody gpmu-read -e instructions echo ran
	assert_match "$ERR" 'group .?gpmu'
	assert_eq "$OUT$(lines "$ERR")" 1
	run_status 125 as-user user gpmu-read -e instructions
	assert_contains "$ERR" CAP_PERFMON
}

test_perf_drops_a_child() {
	echo 2 >/proc/sys/kernel/perf_event_paranoid
	defer 'echo 3 >/proc/sys/kernel/perf_event_paranoid'
	cp "$(command -v burn)" /run/burn
	defer 'rm /run/burn'
	set -- as-user user gpmu-read --backend perf -j -e instructions,task-clock,user_time -M ipc
	script='/run/burn 1 2; true'
	run_ok "$@" --strict sh -c "$script"
	assert_lacks "$ERR" missed

	chmod u+s /run/burn
	run_status 125 "$@" --strict sh -c "$script"
	assert_contains "$ERR" 'was not followed'
	for name in instructions task-clock ipc; do
		assert_match "$ERR" "$name.*\"missed\""
	done
	assert_match "$ERR" 'user_time.*"flags" : \[\]'
	run_ok "$@" -I 1h sh -c "$script"
	assert_match "$ERR" 'instructions.*"missed"'
	# Here the children were not meant to be counted.
	run_ok "$@" -i sh -c "$script"
	assert_lacks "$ERR" missed
}

test_lowest_tier() {
	vpmu tier architectural
	load
	for GPMU_BACKEND in gpmu perf; do
		export GPMU_BACKEND
		run_ok gpmu-read --strict -x, loop
		assert_eq "$(field 1 ',(cycles|instructions),' | grep -c '^[1-9]')" 2
		refused 'needs the STANDARD PMU type, and this instance has ARCHITECTURAL' -M l2_cache_mpki
	done
	run_ok gpmu-read -x, --skip-refused -M l2_cache_mpki loop
	assert_match "$ERR" '^,+MPKI  l2_cache_mpki$'
	run_ok gpmu-read --topdown burn 1 5
	assert_contains "$ERR" STANDARD
	assert_match "$ERR" '^ +[0-9.]+ +ipc '
}

# Its table has both events of the last-level cache, and this guest's filter passes only the misses.
test_another_processor() {
	load
	run_ok gpmu-read --backend gpmu --strict -e cache-misses loop
	run_status 125 gpmu-read --backend gpmu -e cache-references loop
	assert_contains "$ERR" cache-references
	run_ok gpmu-read --backend perf -j -e cache-references loop
	assert_contains "$ERR" '"unverified"'
}

run_tests "$@"
