#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# The plugin in Debian's collectd, with a PMU, on both back ends.
# packages: collectd-core
# suite: slow
. ./lib.sh
. ./data/collectd.sh

LOOP=2000004
USER1=gpmu-1/counter-instructions:u
SOFTWARE='alignment-faults context-switches cpu-clock cpu-migrations emulation-faults major-faults
	minor-faults page-faults task-clock'

# What the STANDARD tier leaves of intel_pmu's sets, and three events of the platform's own.
if is_x86; then
	KERNEL='branch-misses branches cpu-cycles instructions'
	CACHE='L1-dcache-load-misses L1-dcache-loads L1-dcache-stores L1-icache-load-misses
		branch-load-misses branch-loads dTLB-load-misses dTLB-loads dTLB-store-misses
		dTLB-stores iTLB-load-misses'
	A=L2_RQSTS.CODE_RD_HIT B=L2_RQSTS.CODE_RD_MISS C=L2_RQSTS.ALL_CODE_RD
else
	KERNEL='branch-misses branches bus-cycles cache-misses cache-references cpu-cycles instructions'
	CACHE='L1-dcache-load-misses L1-dcache-loads L1-icache-load-misses L1-icache-loads
		branch-load-misses branch-loads dTLB-load-misses dTLB-loads iTLB-load-misses iTLB-loads'
	A=L2D_CACHE B=L2D_CACHE_REFILL C=L1I_CACHE
fi

spin() { taskset -c 1 loop; }

# Where events take turns, one may get none in an interval, and is flagged for that.
series() { identifiers | sed -E 's/ [^ ]*:flag=(partial|not-counted)//g'; }
has_series() { [ -d "$TMP/csv/h" ] && [ "$(series)" = "$1" ]; }

# expect 'GROUP...' EVENT...: intel_pmu comes to have exactly these counters. Stops it.
expect() {
	local groups="$1" wanted
	shift
	wanted=$(for group in $groups; do
		for event; do echo "intel_pmu-$group/counter-$event"; done
	done | sort | paste -sd ' ')
	await "${wanted%% *}"
	for _ in $(seq 100); do
		! has_series "$wanted" || break
		sleep 0.1
	done
	stop
	assert_eq "$(series)" "$wanted"
}

# shellcheck disable=SC2086
test_configurations_with_the_older_names() {
	start intel_pmu 'HWCacheEvents true' 'KernelPMUEvents false' 'SWEvents false'
	expect '0 1' $CACHE
	start intel_pmu 'HWCacheEvents false' 'KernelPMUEvents true' 'SWEvents false'
	expect '0 1' $KERNEL
	start intel_pmu 'HWCacheEvents false' 'KernelPMUEvents false' 'SWEvents true'
	expect '0 1' $SOFTWARE
	start intel_pmu 'HWCacheEvents false' 'KernelPMUEvents false' 'SWEvents false' \
		"HWSpecificEvents \"$A,$B\""
	expect '0 1' $A $B
}

# everything LINE...: as on a larger machine, whose event list this one lacks.
everything() {
	start intel_pmu 'ReportHardwareCacheEvents true' 'ReportKernelPMUEvents true' \
		'ReportSoftwareEvents true' 'EventList "/var/cache/pmu/core.json"' \
		"HardwareEvents \"$A,$B\" \"$C\"" 'DispatchMultiPmu false' "$@"
}

# shellcheck disable=SC2086
test_configurations_with_everything() {
	everything 'Cores "0" "1,35" "[12-17]"'
	assert logged 'counting with the gpmu module'
	assert_perf_records
	expect '0 1,35' $CACHE $KERNEL $SOFTWARE $A $B $C
	assert logged 'this machine lacks: 12-17,35'

	everything 'Cores "0-3" "4,6" "[12-15]"' 'Backend "perf"'
	assert logged 'counting with perf_event'
	expect 0-3 $CACHE $KERNEL $SOFTWARE $A $B $C
}

test_counts_are_summed_by_group() {
	for backend in gpmu perf; do
		start gpmu "Backend \"$backend\"" 'HardwareEvents "instructions:u"' 'Cores "1,0"'
		await gpmu-1,0/counter-instructions:u 1
		for _ in 1 2 3 4 5 6 7 8 9 10; do taskset -c 0 loop && spin; done
		await gpmu-1,0/counter-instructions:u
		stop
		# The shell and collectd run too.
		assert_between "$(latest gpmu-1,0/counter-instructions:u)" $((20 * LOOP)) $((35 * LOOP))
	done
}

test_a_refusal_is_logged_once_and_the_rest_goes_on() {
	echo '[{"EventName": "MINE", "EventCode": "'"$(is_x86 && echo 0xc4 || echo 0x21)"'"}]' \
		>"$TMP/list.json"
	start intel_pmu "EventList \"$TMP/list.json\"" 'Metrics "no_such_metric"' 'Cores "0"' \
		"HardwareEvents \"NO_SUCH.EVENT, $A,LONGEST_LAT_CACHE.MISS,$B\" \"MINE\" \"$A\""
	await "intel_pmu-0/counter-$A" 3
	expect 0 "$A" "$B" MINE
	assert_eq "$(grep -c 'leaving out' "$TMP/log")" 3
	is_arm64 || assert logged 'leaving out LONGEST_LAT_CACHE.MISS: .*needs the ENHANCED'
}

test_all_is_every_event_of_the_list() {
	code=$(is_x86 && echo 0xc4 || echo 0x21)
	known=$(is_x86 && echo INST_RETIRED.ANY_P || echo INST_RETIRED)
	printf '[{"EventName": "%s", "EventCode": "%s"}, {"EventName": "MINE", "EventCode": "%s"}]' \
		"$known" "$(is_x86 && echo 0xc0 || echo 0x08)" "$code" >"$TMP/list.json"
	start intel_pmu "EventList \"$TMP/list.json\"" 'HardwareEvents "All"' 'Cores "0"'
	expect 0 "$known" MINE
}

# Emerald Rapids has more events at ENHANCED than one set holds.
test_x86_all_outgrows_a_set() {
	wait_for rmmod gpmu
	vpmu tier enhanced
	load-gpmu
	defer 'wait_for rmmod gpmu; vpmu restore; load-gpmu'
	wanted=$(gpmu-read -x, --list processor | awk -F, '$4 == "true"' | wc -l)
	assert [ "$wanted" -gt 256 ]
	INTERVAL=2 start intel_pmu 'HardwareEvents "All" "'$A'"' 'Metrics "ipc"' 'Cores "0"'
	wait_for has_counters "$wanted"
	stop
	assert_not grep -E 'at most|too old' "$TMP/log"
	assert_eq "$(cut -d, -f1 "$TMP/csv/h/intel_pmu-0/counter-$A"-* | wc -l)" \
		"$(cut -d. -f1 "$TMP/csv/h/intel_pmu-0/counter-$A"-* | uniq | wc -l)"
}

has_counters() { [ "$(find "$TMP/csv" -name 'counter-*' 2>/dev/null | wc -l)" = "$1" ]; }

test_a_name_stays_one_identifier() {
	code=$(is_x86 && echo 0xc4 || echo 0x21)
	start intel_pmu 'Cores "0"' \
		"HardwareEvents \"cpu/event=$code/\" \"cpu/event=$code,name=../\""
	expect 0 "cpu_event=${code}_" ..
}

test_pause_and_hotplug() {
	online=/sys/devices/system/cpu/cpu1/online
	defer "echo 1 >$online"
	start gpmu 'Backend "gpmu"' 'HardwareEvents "instructions:u" "cpu-clock"'
	await $USER1
	gpmu-ctl pause &
	pause=$!
	defer "kill $pause 2>/dev/null"
	wait_for eval 'gpmu-ctl status | grep -qi paused'
	await gpmu-1/counter-cpu-clock 4
	before=$(samples $USER1)
	await gpmu-1/counter-cpu-clock
	assert_eq "$(samples $USER1)" "$before"
	assert_eq "$(latest gpmu-1/gauge-instructions:u:flag=paused)" 1.000000
	kill $pause
	await $USER1 4
	assert_eq "$(latest gpmu-1/gauge-instructions:u:flag=paused)" 0.000000

	echo 0 >$online
	await gpmu-0/counter-cpu-clock
	before=$(samples $USER1)
	await gpmu-0/counter-cpu-clock
	assert_eq "$(samples $USER1)" "$before"
	echo 1 >$online
	await $USER1 1
	before=$(latest $USER1)
	spin
	await $USER1
	assert_between "$(latest $USER1)" $((before + LOOP)) $((before + 10 * LOOP))
	stop
}

test_starts_before_the_module() {
	wait_for rmmod gpmu
	defer '[ -e /dev/gpmu ] || load-gpmu'
	start gpmu 'Backend "gpmu"' 'HardwareEvents "instructions:u"' \
		'<Threshold "first">' 'Event "instructions:u"' 'Once "1M"' '</Threshold>'
	sleep 1
	load-gpmu
	await $USER1 1
	spin
	wait_for logged 'Notification.*first: instructions:u on CPU 1 reached 1000000'
	stop
	# Each cause is logged once. A read while the module loads may meet a second.
	assert_eq "$(grep 'waiting to count' "$TMP/log" | sort | uniq -c | awk '{ print $1 }' | uniq)" 1
}

test_thresholds_become_notifications() {
	start gpmu 'Cores "1"' 'Metrics "ipc"' \
		'<Threshold "hot">' 'Event "instructions:u"' 'Above "1500k/s"' 'Severity "failure"' \
		'</Threshold>' \
		'<Threshold "often">' 'Event "instructions:u"' 'Every "100k"' '</Threshold>' \
		'<Threshold "alive">' 'Metric "ipc"' 'Above 0.01' '</Threshold>'
	# From here on, only the loops run on CPU 1.
	taskset -p 1 $$ >/dev/null
	defer "taskset -p 3 $$ >/dev/null"
	taskset -ap 1 "$COLLECTD" >/dev/null
	taskset -p 1 "$(exec sh -c 'echo $PPID')" >/dev/null
	await $USER1 1
	spin && spin
	wait_for logged 'severity = FAILURE, host = h, plugin = gpmu, plugin_instance = 1, type = counter, type_instance = instructions:u, message = hot: '
	wait_for logged 'severity = OKAY.*hot: instructions:u on CPU 1 is back to normal'
	wait_for logged 'severity = WARNING.*type = gauge, type_instance = ipc, message = alive: ipc is'
	await $USER1
	wait_for all_crossings_told
	stop
	assert_between "$(grep -c 'often: ' "$TMP/log")" 1 20
	assert_between "$(latest gpmu-1/gauge-ipc)" 0.3 1.1
}

# Alerts that come close together share a notification, and none is dropped.
all_crossings_told() {
	[ "$(sed -n 's/.*often: .* passed \([0-9]*\) more.*/\1/p' "$TMP/log" |
		awk '{ sum += $1 } END { print sum }')" = $(($(latest $USER1) / 100000)) ]
}

run_tests "$@"
