#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# gpmu-watch with more crossings than it can print.
#
# packages: jq
. ./lib.sh
# shellcheck source=selftests/data/watch.sh
. ./data/watch.sh

test_a_stopped_watch_accounts_for_what_it_lost() {
	rate=/sys/module/gpmu/parameters/alert_rate
	# 3,000 alerts a second would take all the time of an emulated debug kernel.
	if [ "$GPMU_KERNEL" = debug ]; then
		defer "echo $(cat $rate) >$rate"
		echo 100 >$rate
	fi
	start_watch log -j -C 1 -e instructions,cycles,branches --every 1k
	watch=$PID
	kill -STOP "$watch"
	start work taskset -c 1 sh -c 'while :; do :; done'
	wait_for a_socket_overflowed
	kill "$PID"
	finish "$watch"
	expect "$TMP/log" gapless 'losses | sum(.alerts) > 0' 'summaries | sum(.lost) > 0' \
		'summaries | each(.crossings == (.count / 1000 | floor) and .crossings == .delivered + .lost)' \
		'(alerts | sum(.crossings)) == (summaries | sum(.delivered))'
}

test_every_instruction_on_every_cpu_is_no_storm() {
	run_ok gpmu-watch -j -o "$TMP/log" -a -e instructions --every 1 -- sh -c 'loop; echo alive'
	assert_eq "$OUT" alive
	expect "$TMP/log" gapless 'alerts | any(.crossings > 1000)' \
		"summaries[0] | .count > $LOOP and .crossings == .count and .count == .delivered + .lost" \
		'(alerts | sum(.crossings)) == summaries[0].delivered' \
		'alerts | length <= 2 * (100 + (map(.time_ns) | max - min) / 1e6)'
}

run_tests "$@"
