#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Where it cannot count rightly, the module declines to load.
#
# guest-routine: emeraldrapids tier=off -- no_pmu
# guest-routine: axion tier=off -- no_pmu
# guest-routine: emeraldrapids cpu-model=vendor=AuthenticAMD -- another_vendor
# guest-routine: emeraldrapids VPMU_FIXED=3 VPMU_CPUID_FIXED=4 -- cpuid_overstates
# module: unloaded
. ./lib.sh

# refused MESSAGE
refused() {
	[ -n "$GPMU_EMULATED" ] || skip 'it needs an unfit PMU'
	for parameter in '' tier=standard; do
		run insmod gpmu.ko $parameter
		assert_contains "$ERR" 'No such device'
	done
	assert [ ! -e /dev/gpmu ]
	assert [ ! -e /sys/module/gpmu ]
	assert_match "$(dmesg)" "gpmu: $1"
}

refused_untouched() {
	[ -z "$GPMU_EMULATED" ] || before=$(pmu-tally | cut -d' ' -f1,2)
	refused "$1"
	assert_eq "$(pmu-tally | cut -d' ' -f1,2)" "$before"
}

test_no_pmu() { refused_untouched 'this machine has no PMU'; }
test_another_vendor() { refused_untouched 'only Intel processors'; }
test_cpuid_overstates() { refused 'the hypervisor provides fewer counters'; }

run_tests "$@"
