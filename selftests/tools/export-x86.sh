#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# gpmu-export where the module and perf cannot count at once, and where there is a tier to force.
# guest: emeraldrapids
. ./lib.sh
. ./data/exporter.sh

LOOP=2000004
CPU1='gpmu_events_total{cpu="1",event="instructions:u"}'

test_it_leaves_the_module_once_it_is_alone_there() {
	gpmu-export --backend gpmu --textfile "$TMP/other.prom" -I 50 &
	other=$!
	defer "kill $other 2>/dev/null"
	wait_for test -e "$TMP/other.prom"
	# Counters that are only lent out are not for keeps.
	gpmu-ctl pause &
	pause=$!
	defer "kill $pause 2>/dev/null"
	wait_for eval 'gpmu-ctl status | grep -qi paused'
	serve -e instructions:u -I 100
	assert logged 'waiting to count'
	kill $pause
	wait_for logged 'perf is shut out'
	taskset -c 1 loop
	scrape
	before=$(value "$CPU1")
	kill $other
	wait_for logged 'counting with perf_event'
	taskset -c 1 loop
	scrape
	assert_between "$(value "$CPU1")" $((before + LOOP)) 1e15
}

test_two_that_joined_the_module_leave_it_together() {
	gpmu-read --backend gpmu -a -e cycles -I 100 -o "$TMP/other" &
	other=$!
	defer "kill $other 2>/dev/null"
	wait_for test -s "$TMP/other"
	gpmu-export --textfile "$TMP/twin.prom" -I 100 2>"$TMP/twin" &
	defer "kill $!"
	wait_for grep -q 'perf is shut out' "$TMP/twin"
	serve -e instructions:u
	assert logged 'perf is shut out'
	taskset -c 1 loop
	kill $other
	# One moves before the other has even been scraped.
	wait_for grep -q 'counting with perf_event' "$TMP/twin"
	run_ok perf stat -x, -e instructions:u loop
	assert_match "$ERR" "^$LOOP,"
	scrape
	before=$(value "$CPU1")
	assert_between "$before" $LOOP 1e15
	assert logged 'counting with perf_event'
	taskset -c 1 loop
	scrape
	assert_between "$(value "$CPU1")" $((before + LOOP)) 1e15
}

test_a_count_that_cannot_be_trusted_is_flagged() {
	wait_for rmmod gpmu
	load-gpmu tier=enhanced
	defer 'wait_for rmmod gpmu; load-gpmu'
	run_ok gpmu-export --once -I 10 --backend gpmu --textfile "$TMP/page" -e LONGEST_LAT_CACHE.MISS
	assert_eq "$(value 'gpmu_flagged_collections_total{flag="unverified"}')" 1
	assert_contains "$ERR" 'may read as zero'
}

run_tests "$@"
