#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# With no PMU the module declines to load, and touches no register.
#
# guest-routine: emeraldrapids tier=off
# guest-routine: axion tier=off
# module: unloaded
. ./lib.sh

test_is_refused_with_no_device() {
	[ "$GPMU_TIER" = off ] || skip "this machine has a PMU"
	before=$(pmu-tally | cut -d' ' -f1,2)
	for parameter in '' tier=standard; do
		run insmod gpmu.ko $parameter
		assert_contains "$ERR" 'No such device'
	done
	assert_eq "$(pmu-tally | cut -d' ' -f1,2)" "$before"
	assert [ ! -e /dev/gpmu ]
	assert [ ! -e /sys/module/gpmu ]
	assert_match "$(dmesg)" 'gpmu: .*PMU'
}

run_tests "$@"
