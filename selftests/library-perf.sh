#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# The perf back end, where perf_event by itself would give a wrong number.
# guest: graniterapids tier=enhanced VPMU_WIDTH=36
# module: unloaded
. ./lib.sh

four=r3f24,r2124,r2224,r2424

need_model() { [ -n "$GPMU_EMULATED" ] || skip 'it needs the emulated rates'; }

test_the_probe_misses_the_cache() {
	need_model
	run_ok count-cxx LONGEST_LAT_CACHE.MISS:u
	assert_near "${OUT% perf}" $((2000000 * 0x412e / 65536)) 1
}

test_no_event_lands_on_a_wrong_counter() {
	need_model
	grep -q generic /sys/bus/event_source/devices/cpu/caps/pmu_name ||
		skip 'this kernel knows the processor'
	run_ok gpmu-read --strict --all-user -x, -e cycles,instructions,$four -- loop
	assert_near "$(echo "$ERR" | grep r2424 | cut -d, -f1)" $((2000000 * 0x2424 / 65536)) 1
	run_status 125 gpmu-read -e branches,$four -- loop
	assert_contains "$ERR" 'does not know which counters can count r3f24'
}

run_tests "$@"
