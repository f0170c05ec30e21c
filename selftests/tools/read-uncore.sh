#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# gpmu-read on two sockets with top/sim's PMUs. Socket 1 has CPUs 2 and 3, and counts twice as fast.
# guest: graniterapids tier=enhanced cpus=4,sockets=2,threads=2
# setup: "$TOP/selftests/top/build-sim"
# suite: routine
. ./lib.sh
. ./data/read-lib.sh

energy=power/energy-pkg/

bare_metal() {
	insmod uncore-sim.ko
	defer 'rmmod uncore_sim'
}

# rate COLUMN PATTERN: that value for each second of its running_ns, in the CSV line that matches.
rate() { field "$1,$(($1 + 3))" "$2" | awk -F, '{ print $1 / $2 * 1e9 }'; }

test_a_socket_is_counted_once_and_in_its_unit() {
	bare_metal
	run_ok gpmu-read -x, --strict -a -A -e $energy,instructions sleep 0.3
	assert_eq "$(field 1,3 ",$energy," | xargs)" 'CPU0,Joules CPU2,Joules'
	assert_eq "$(field 1 ,instructions, | xargs)" 'CPU0 CPU1 CPU2 CPU3'
	assert_near "$(rate 2 "^CPU0,.*$energy")" 100 10
	assert_near "$(rate 2 "^CPU2,.*$energy")" 200 10
}

test_pmus_are_summed_unless_asked() {
	bare_metal
	set -- -x, -C 0 -e uncore_imc/r0xcf05/ sleep 0.3
	run_ok gpmu-read --no-merge "$@"
	assert_eq "$(field 3 . | xargs)" \
		'uncore_imc_0/r0xcf05/ uncore_imc_1/r0xcf05/ uncore_imc_10/r0xcf05/'
	assert_near "$(rate 1 'imc_0[^0-9]')" 100e6 10
	assert_near "$(rate 1 'imc_1[^0-9]')" 10e6 10
	assert_near "$(rate 1 imc_10)" 31.25e6 10
	# The three run side by side, and their times are summed like their counts.
	run_ok gpmu-read "$@"
	assert_eq "$(lines "$ERR")" 1
	assert_near "$(rate 1 .)" 47.08e6 10

	echo '[{"EventName": "READS", "EventCode": "0x05", "UMask": "0xcf", "Unit": "iMC"}]' >"$TMP/list"
	run_ok gpmu-read -j --no-merge --event-list "$TMP/list" -e READS true
	assert_contains "$ERR" '"event" : "READS [uncore_imc_10]"'
}

test_a_command_only_times_events_of_the_whole_machine() {
	bare_metal
	run_ok gpmu-read -x, --per-socket -e $energy,duration_time sleep 0.3
	assert_near "$(rate 3 "^S1,.*$energy")" 200 10
	run_ok gpmu-read -e $energy true
	assert_contains "$ERR" "stats for 'system wide'"
	refused 'count CPUs, with -a' -e $energy,instructions
	refused 'count CPUs, with -a' -e $energy -p 1
}

test_an_event_of_other_cpus_is_not_counted() {
	bare_metal
	run_status 125 gpmu-read -x, --strict -C 1 -e $energy,instructions true
	assert_eq "$(field 1 ",$energy,")" '<not counted>'
}

test_caches_and_clusters() {
	set -- -x, -a -e instructions:u taskset -c 3 burn 1 4
	run_ok gpmu-read --per-cache "$@"
	assert_eq "$(field 1,2 . | xargs)" 'S0-D0-L3-ID0,2 S1-D0-L3-ID2,2'
	assert_between "$(field 3 ID2,)" 4000000 6000000
	run_ok gpmu-read --per-cache=l2 "$@"
	assert_eq "$(field 1 ^S1 | head -n 1)" S1-D0-L2-ID2
	refused 'no such cache' -a --per-cache=L4
	run_ok gpmu-read --per-cluster "$@"
	cluster=$(cat /sys/devices/system/cpu/cpu3/topology/cluster_id)
	assert_between "$(field 3 "^S1-D0-CLS$cluster,")" 4000000 6000000
}

run_tests "$@"
