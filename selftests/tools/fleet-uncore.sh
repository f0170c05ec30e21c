#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# The plugin and the exporter on two sockets with top/sim's PMUs. Socket 1 counts twice as fast.
# guest: graniterapids tier=enhanced cpus=4,sockets=2,threads=2
# packages: collectd-core
# setup: "$TOP/selftests/top/build-sim"
# suite: routine
. ./lib.sh
. ./data/collectd.sh

READS=UNC_M_CAS_COUNT.RD

bare_metal() {
	insmod uncore-sim.ko
	defer 'rmmod uncore_sim'
	echo '[{"EventName": "'$READS'", "EventCode": "0x05", "UMask": "0xcf", "Unit": "iMC"}]' \
		>"$TMP/list.json"
}

# rate GROUP SUFFIX: counts for each microsecond, from the third sample of both series.
rate() {
	await "intel_pmu-$1/counter-$READS$2" 3
	await "intel_pmu-$1/counter-duration_time" 3
	echo "$(values "intel_pmu-$1/counter-$READS$2" | sed -n 3p)" \
		"$(values "intel_pmu-$1/counter-duration_time" | sed -n 3p)" |
		awk '{ print $1 / $2 * 1000 }'
}

test_collectd_sums_the_pmus() {
	bare_metal
	start intel_pmu "EventList \"$TMP/list.json\"" "HardwareEvents \"$READS\" \"duration_time\"" \
		'Cores "0,2" "1"'
	# Three PMUs count 100, 10 and 31.25 on socket 0.
	assert_near "$(rate 0,2)" 423.75 25
	stop
	assert_lacks "$(identifiers)" "intel_pmu-1/counter-$READS"
}

test_collectd_splits_the_pmus() {
	bare_metal
	start intel_pmu "EventList \"$TMP/list.json\"" "HardwareEvents \"$READS\" \"duration_time\"" \
		'Cores "2"' 'DispatchMultiPmu true'
	type=$(cat /sys/bus/event_source/devices/uncore_imc_1/type)
	assert_near "$(rate 2 ":type=$type")" 20 25
	stop
	assert_eq "$(identifiers | grep -o "$READS:type=" | wc -l)" 3
	assert_eq "$(identifiers | wc -w)" 4
}

test_exporter_by_socket() {
	bare_metal
	run_ok gpmu-export --once -I 200 --by socket -e power/energy-pkg/,cpu-clock,instructions
	for socket in 0 1; do
		assert_near "$(awk -v series="{socket=\"$socket\",event=\"power/energy-pkg/\"}" '
			$1 == "gpmu_events_total" series { joules = $2 }
			$1 == "gpmu_enabled_seconds_total" series { print joules / $2 }' "$TMP/out")" \
			$((100 + 100 * socket)) 10
	done
	assert_eq "$(grep -c '^gpmu_events_total' "$TMP/out")" 6
	run_ok gpmu-export --once -I 10 -e power/energy-pkg/
	assert_eq "$(grep '^gpmu_events_total' "$TMP/out" | cut -d'"' -f2 | xargs)" '0 2'
}

# Of these, a kernel that does not know Granite Rapids would put one on a counter that lacks it.
test_exporter_goes_on_without_what_the_set_refuses() {
	run_ok gpmu-export --once -I 100 --backend perf --skip-refused --by machine \
		-e instructions,L1-dcache-loads,L1-dcache-stores,dTLB-load-misses,iTLB-load-misses \
		-e L2_RQSTS.MISS,power/energy-pkg/
	assert_match "$OUT" '^gpmu_events_total\{event="instructions"\} [1-9]'
	[ "$GPMU_KERNEL" != 6.1 ] || assert_match "$ERR" 'leaving out .*does not know which counters'
}

run_tests "$@"
