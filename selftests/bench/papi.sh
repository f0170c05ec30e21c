#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# What gpmu_counter_read() costs beside PAPI_read(). The helper fails if either's counts are wrong.
# helpers: read-cost
# packages: libpapi7.0
set -e
RDPMC=/sys/bus/event_source/devices/cpu/rdpmc
FORMAT='%-40s %6s %6s %6s %6s %6s %12s\n'

# row TITLE COMMAND...
row() {
	local title="$1" cost
	shift
	cost=$(taskset 1 env "$@")
	# shellcheck disable=SC2059,SC2086
	printf "$FORMAT" "  $title" $cost
}

compare() {
	row gpmu_counter_read GPMU_BACKEND=gpmu read-cost "$events"
	row 'gpmu_counter_read, on perf_event' GPMU_BACKEND=perf read-cost "$events"
	# shellcheck disable=SC2086
	row PAPI_read LIBPFM_FORCE_PMU=$pmu read-cost libpapi.so.7.0 $papi_events
}

# Debian 12's PAPI is older than these processors, and takes Debian's paranoia for a refusal.
echo 2 >/proc/sys/kernel/perf_event_paranoid
if [ "$(uname -m)" = x86_64 ]; then
	pmu=spr events='{rc0,r3c,rc4,rc5}:u'
	papi_events='INSTRUCTION_RETIRED UNHALTED_CORE_CYCLES BR_INST_RETIRED:ALL_BRANCHES
		BR_MISP_RETIRED:ALL_BRANCHES'
else
	pmu=arm_n1 events='{r08,r11,r03,r04}:u'
	papi_events='INST_RETIRED CPU_CYCLES L1D_CACHE_REFILL L1D_CACHE'
fi

echo "A thread reads 4 events of its own on $GPMU_PLATFORM; emulated"
# shellcheck disable=SC2059
printf "$FORMAT" '' reads writes exits reprog events instructions
if [ -e $RDPMC ]; then
	echo "With rdpmc at $(cat $RDPMC), the kernel's default"
	compare
	echo 2 >$RDPMC
	echo 'With rdpmc at 2, which lets gpmu read through its page'
fi
compare
