#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# gpmu-watch as a listener, and the example that listens with libnl alone.
#
# packages: jq
# suite: slow
. ./lib.sh
# shellcheck source=selftests/data/watch.sh
. ./data/watch.sh

# How many alerts and clears a file accounts for.
heard() { jq -s 'map(if .seq then 1 else .alerts // 0 end) | add' "$1"; }

test_a_listener_hears_everybody_without_addresses() {
	gpmu-watch -e instructions:u --once 1M -- loop >/dev/null
	start_watch log -j
	as-user user gpmu-watch -j -e instructions --once 1M -- loop >"$TMP/user"
	gpmu-watch -e instructions:u --above 1M/h --name hot -- loop >/dev/null
	finish "$PID"
	assert_eq "$(cat "$TMP/log.err")" ''
	same='{time_ns, cpu, pid, tid, comm, cgroup, event, name, threshold, count, crossings}'
	expect "$TMP/log" 'map(.type) == ["alert", "alert", "clear"]' 'each(has("ip") | not)' \
		"(.[0] | $same) == $(jq -c "$same" "$TMP/user")" \
		'.[1:] | each(.name == "hot" and .event == "instructions:u")' \
		'.[0].set != .[1].set and .[1].set == .[2].set and .[2].seq == .[0].seq + 2'
}

test_a_stopped_listener_counts_its_loss_and_holds_nobody_up() {
	start_watch slow -j
	slow=$PID
	kill -STOP "$slow"
	start_watch deaf -j
	deaf=$PID
	kill -STOP "$deaf"
	start_watch quick -j
	quick=$PID
	rounds=0
	until a_socket_overflowed; do
		assert [ $((rounds += 1)) -lt 200 ]
		gpmu-watch -j -e instructions:u,cycles:u,branches:u --every 100k -- \
			sh -c 'for i in 1 2 3 4 5 6 7 8 9; do loop; done' >>"$TMP/owner"
	done
	# No alert follows the loss, so no gap shows it.
	kill -CONT "$slow"
	wait_for contains lost "$TMP/slow"
	finish "$slow"
	finish "$quick"
	expect "$TMP/owner" 'losses == []' 'summaries | each(.lost == 0)'
	expect "$TMP/quick" 'losses == []'
	expect "$TMP/slow" 'losses | length == 1'
	assert_eq "$(heard "$TMP/quick")" "$(heard "$TMP/owner")"
	assert_eq "$(heard "$TMP/slow")" "$(heard "$TMP/owner")"

	defer load-gpmu
	wait_for rmmod gpmu
	finish "$deaf"
	assert_contains "$(cat "$TMP/deaf.err")" 'an unknown number of its last alerts were lost'
}

test_who_may_not_listen_is_told() {
	run_status 125 as-user user gpmu-watch -- true
	assert_contains "$ERR" CAP_SYS_ADMIN
	run_status 125 unshare -n gpmu-watch -- true
	assert_contains "$ERR" 'initial network namespace'
	run_status 125 as-user user unshare -Urn gpmu-watch -- true
}

test_listeners_outlive_the_module() {
	defer '[ -e /dev/gpmu ] || load-gpmu'
	start_watch awake -j
	awake=$PID
	start_watch asleep -j
	asleep=$PID
	kill -STOP "$asleep"
	gpmu-watch -e instructions:u --once 1M --name old -- loop >/dev/null
	wait_for rmmod gpmu
	wait_for contains 'the gpmu module was unloaded; waiting' "$TMP/awake.err"
	run_status 125 gpmu-watch -- true
	assert_match "$ERR" 'module.* not loaded'

	load-gpmu
	wait_for contains 'loaded again' "$TMP/awake.err"
	gpmu-watch -e instructions:u --once 1M --name new -- loop >/dev/null
	kill -CONT "$asleep"
	wait_for contains 'loaded again' "$TMP/asleep.err"
	finish "$awake"
	finish "$asleep"
	expect "$TMP/awake" 'map(.name) == ["old", "new"]' '.[1].seq == 1'
	expect "$TMP/asleep" '.[0].name == "old" and .[1:] == [{type: "lost", alerts: 1}]'
	assert_eq "$(cat "$TMP/asleep.err")" "$(cat "$TMP/awake.err")"
}

test_the_libnl_example() {
	defer '[ -e /dev/gpmu ] || load-gpmu'
	start log /usr/lib/gpmu/examples/subscribe
	wait_for contains listening "$TMP/log"
	run_ok gpmu-watch -j -e instructions:u --once 1M -- loop
	wait_for rmmod gpmu
	wait "$PID"
	assert_eq "$(tail -n +2 "$TMP/log")" \
		"$(jq -r '"pid \(.pid) on CPU \(.cpu) reached \(.count)"' "$TMP/out")"
}

run_tests "$@"
