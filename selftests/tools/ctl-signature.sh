#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# gpmu-ctl where the kernel refuses the module's signature. The debug kernels check none.
# suite: routine
# guest: graniterapids tier=enhanced append=module.sig_enforce=1
# module: unloaded
. ./lib.sh

test_unsigned() {
	assert_not load-gpmu
	run_ok gpmu-ctl status
	assert_contains "$OUT" 'enforces module signatures (module.sig_enforce)'
	assert_match "$OUT" '^back end +perf'
	run_ok as-user nobody gpmu-ctl status -j
	assert_contains "$OUT" '"cause":"signature"'
	run_ok gpmu-ctl check --tier enhanced
	assert_match "$OUT" '^pass +tier-enhanced +all 3 events tried count'
}

run_tests "$@"
