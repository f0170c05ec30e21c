#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# What the collectd plugin takes and refuses, in Debian's collectd.
# host-packages: collectd-core
. ./lib.sh
. ./data/collectd.sh

PLUGINS=$BUILD/user/lib/collectd
PATH=$PATH:/usr/sbin

taken() {
	configure intel_pmu "$@"
	run_ok collectd -T -C "$TMP/conf"
}

refused() {
	local why="$1"
	shift
	configure gpmu "$@"
	run_status 1 collectd -T -C "$TMP/conf"
	assert_contains "$(cat "$TMP/log")" "$why"
}

test_ordinary_variants() {
	taken 'reportsoftwareevents "yes"' 'CORES 0 "1,2"' 'Backend "Perf"'
	taken 'Cores ""'
	taken 'Cores "0-1"' 'Cores "1-2"'
	assert_contains "$(cat "$TMP/log")" 'only the last Cores counts'
	taken '<Threshold>' 'Every 1e9' 'Event "cycles"' '</Threshold>'
	taken '<threshold "slow">' 'metric "ipc"' 'below 0.5' 'for 30' 'severity "FAILURE"' '</threshold>'
	taken '<Threshold>' 'Metric "ipc"' 'Below 0.1' 'For 0.3' '</Threshold>'
	sed -i 's/$/\r/' "$TMP/conf"
	run_ok collectd -T -C "$TMP/conf"
}

test_errors_name_the_cause() {
	refused 'ReportEverything: there is no such option' 'ReportEverything true'
	refused 'belongs in the LoadPlugin block' 'Interval 5'
	refused 'Cores "3-5": CPU 3 is already in group "0-3"' 'Cores "0-3" "3-5"'
	refused 'enclose a whole string' 'Cores "[0-1],5"'
	refused 'CPU 4294967296 is above the limit' 'Cores "4294967296"'
	refused 'choose auto, gpmu or perf' 'Backend "msr"'
	refused 'exactly one value' 'Backend "gpmu" "perf"'
	refused 'needs one Event or Metric' '<Threshold>' 'Every 5' '</Threshold>'
	refused 'one of Every, Once' '<Threshold>' 'Event "cycles"' '</Threshold>'
	refused 'has no period' '<Threshold>' 'Event "cycles"' 'Above 5' '</Threshold>'
	refused 'no such option' '<Threshold>' 'Event "cycles"' 'Max 5' '</Threshold>'
	refused '"warning" or "failure"' '<Threshold>' 'Severity "fatal"' '</Threshold>'
}

test_it_never_stops_collectd() {
	start gpmu 'HardwareEvents "NO_SUCH.EVENT"' 'EventList "/no/such/list.json"' 'Cores "0" "8000"'
	assert logged 'leaving out NO_SUCH.EVENT'
	assert logged 'leaving out an event list.*/no/such/list.json'
	assert logged 'this machine lacks: 8000'
	assert logged 'nothing to count'
	stop
}

test_an_event_that_only_the_set_refuses_is_left_out() {
	start gpmu 'HardwareEvents "user_time,duration_time"' 'Metrics "sys=system_time"' 'Cores "0"'
	assert logged 'leaving out user_time: .*not for whole CPUs'
	assert logged 'leaving out sys: .*not for whole CPUs'
	await gpmu-0/counter-duration_time
	stop
	assert_eq "$(grep -c 'leaving out' "$TMP/log")" 2
}

test_the_newer_options() {
	start intel_pmu 'AggregateUncorePMUs true' 'HardwareEvents "duration_time"' 'Cores "0"' \
		'HardwareEvents "DURATION_TIME"' 'Cores "1,0"'
	await intel_pmu-0/counter-duration_time
	await intel_pmu-1,0/counter-DURATION_TIME
	stop
	assert_eq "$(identifiers)" 'intel_pmu-0/counter-duration_time intel_pmu-1,0/counter-DURATION_TIME'
}

test_intel_pmu_gives_cores_to_the_events_before_it() {
	set -- 'HardwareEvents "duration_time"' 'Cores "0,8000"' 'HardwareEvents "DURATION_TIME"'
	start intel_pmu "$@"
	await intel_pmu-0/counter-DURATION_TIME
	stop
	assert_eq "$(identifiers | xargs -n 1 | grep 8000)" intel_pmu-0,8000/counter-duration_time
	start gpmu "$@"
	await gpmu-0,8000/counter-DURATION_TIME
	stop
}

# With no descriptor left, csv could write nothing, and the C library would abort collectd at its end.
test_it_leaves_collectd_some_descriptors() {
	configure gpmu 'HardwareEvents "page-faults" "minor-faults" "major-faults"' 'Cores "0"'
	least=3
	until prlimit --nofile=$least collectd -t -C "$TMP/conf" >/dev/null 2>&1; do
		assert [ $((least += 1)) -lt 30 ]
	done
	for limit in $(seq $((least + 1)) $((least + 3))) 60; do
		: >"$TMP/log"
		prlimit --nofile="$limit" collectd -f -C "$TMP/conf" >>"$TMP/log" 2>&1 &
		COLLECTD=$!
		defer "kill $COLLECTD 2>/dev/null"
		wait_for logged 'Initialization complete'
		stop
		[ "$limit" = 60 ] || assert_not grep 'counting with' "$TMP/log"
	done
	assert_not grep 'out of file descriptors' "$TMP/log"
}

test_a_collectd_that_has_pmu_counter_gets_it() {
	echo 'pmu_counter scaled:COUNTER:0:U, raw:COUNTER:0:U, enabled:COUNTER:0:U, running:COUNTER:0:U' \
		>"$TMP/types.db"
	GLOBAL="TypesDB \"$TMP/types.db\"" start intel_pmu 'HardwareEvents "duration_time"' 'Cores "0"'
	await intel_pmu-0:cpu/pmu_counter-duration_time
	stop
	assert_match "$(latest intel_pmu-0:cpu/pmu_counter-duration_time)" '^([1-9][0-9]{7,}),\1,\1,\1$'
}

test_a_threshold_that_cannot_be_had_is_told_and_the_series_go_on() {
	start gpmu 'Cores "0"' '<Threshold "t">' 'Event "duration_time"' 'Once 5' '</Threshold>'
	wait_for logged 'severity = WARNING.*message = t: duration_time is not watched: .*cannot have a threshold'
	await gpmu-0/counter-duration_time
	stop
}

# Only regions, which the plugin does not use, pass on a SIGTERM that they have held up.
test_nothing_in_it_can_exit() {
	local fatal='_?exit|_Exit|quick_exit|abort|raise|__assert_fail|v?errx?|error'
	for object in "$PLUGINS/gpmu.so" "$PLUGINS/intel_pmu.so"; do
		run_ok nm -D --undefined-only "$object"
		assert_contains "$OUT" ' free@'
		assert_not grep -E " ($fatal|gpmu_region.*)@" "$TMP/out"
	done
	run_ok find "$BUILD/user/obj/lib" -name '*.o' -exec nm -A --undefined-only {} +
	assert_eq "$(grep -E " ($fatal)\$" "$TMP/out" | sed 's,.*/obj/,,' | xargs)" 'lib/region/keeper.o: U raise'
}

test_exports_only_its_entry_point() {
	for plugin in gpmu intel_pmu; do
		assert_eq "$(nm -D --defined-only "$PLUGINS/$plugin.so" | cut -d' ' -f3)" module_register
	done
}

run_tests "$@"
