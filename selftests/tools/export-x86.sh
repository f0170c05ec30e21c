#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# gpmu-export where there is a tier to force.
# guest: emeraldrapids
. ./lib.sh
. ./data/exporter.sh

test_a_count_that_cannot_be_trusted_is_flagged() {
	wait_for rmmod gpmu
	load-gpmu tier=enhanced
	defer 'wait_for rmmod gpmu; load-gpmu'
	run_ok gpmu-export --once -I 10 --backend gpmu --textfile "$TMP/page" -e LONGEST_LAT_CACHE.MISS
	assert_eq "$(value 'gpmu_flagged_collections_total{flag="unverified"}')" 1
	assert_contains "$ERR" 'may read as zero'
}

run_tests "$@"
