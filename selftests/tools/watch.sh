#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# gpmu-watch with thresholds of its own.
#
# packages: jq
# shellcheck disable=SC2016
# suite: routine
. ./lib.sh
# shellcheck source=selftests/data/watch.sh
. ./data/watch.sh

test_every_names_where_and_when() {
	before=$(date +%s)
	run_ok gpmu-watch -j -e instructions:u --every 500k -- taskset -c 1 sh -c 'echo $$ >&2; exec loop'
	expect "$TMP/out" gapless \
		"alerts | last | .comm == \"loop\" and .cpu == 1 and .pid == $ERR and .tid == $ERR" \
		'alerts | each(.event == "instructions:u" and .threshold == 500000 and .host == "guest"
			and .cgroup == "/" and (.ip | test("^0x[0-9a-f]+$")) and (has("name") | not))' \
		'alerts | last | .ip | test("^0x40[0-9a-f]{4}$")' \
		'alerts | map(.time_ns) | . == sort' \
		"alerts | each(.time | sub(\"[.][0-9]{6}Z$\"; \"Z\") | fromdate |
			. >= $before and . <= $(date +%s) + 1)"
}

test_every_accounts_for_a_known_loop() {
	run_ok gpmu-watch -j -e instructions:u --every 500k -- loop
	assert_eq "$ERR" ''
	assert_eq "$(tail -n 1 "$TMP/out")" '{"type":"summary","event":"instructions:u","threshold":500000,"count":2000004,"crossings":4,"delivered":4,"lost":0}'
	expect "$TMP/out" 'alerts | sum(.crossings) == 4' \
		'alerts[0] | (.count / 500000 | floor) == .crossings'
}

test_the_perf_back_end_gives_the_same_account() {
	run_ok gpmu-watch -j --backend perf -e instructions:u --every 500k -- loop
	assert_eq "$ERR" ''
	expect "$TMP/out" gapless 'alerts | sum(.crossings) == 4 and each(.comm == "loop")' \
		"summaries | map([.count - $LOOP < 3, .crossings, .delivered, .flags]) == [[true, 4, 4, null]]"
}

test_text_output_to_a_file() {
	echo kept >"$TMP/log"
	run_ok gpmu-watch -o "$TMP/log" --append -e instructions:u --every 1.5e6 --name 'a b' -- loop
	assert_eq "$OUT$ERR" ''
	assert_eq "$(sed -n 1p "$TMP/log")" kept
	assert_match "$(sed -n 2p "$TMP/log")" '^[-0-9]{10}T[:.0-9]{15}Z alert name="a b" cpu=[01] pid=[0-9]+ tid=[0-9]+ comm=loop cgroup=/ event=instructions:u trigger=every threshold=1500000 count=[0-9]+ crossings=1 ip=0x[0-9a-f]+$'
	assert_eq "$(sed -n '3,$p' "$TMP/log")" "summary name=\"a b\" event=instructions:u threshold=1500000 count=$LOOP crossings=1 delivered=1 lost=0"
}

test_several_thresholds_and_once_for_each_thread() {
	run_ok gpmu-watch -j --once 1.9M --name first -e instructions:u \
		-M 'x=page-faults / instructions:u' --above 5 \
		-e instructions:u --every 1M --name each -e instructions:u --once 3M --name never \
		-- sh -c 'loop; loop; loop; :'
	expect "$TMP/out" gapless \
		'alerts | map(select(.name == "first") | .tid) | length == 3 and length == (unique | length)' \
		'alerts | map(select(.name == "each")) | sum(.crossings) == 6' \
		'alerts | each(.name == "first" or .name == "each")' \
		'summaries | map([.name, .crossings, .delivered, .lost]) == [["each", 6, 6, 0]]'
}

test_a_cpu_and_a_running_process() {
	mkfifo "$TMP/go"
	start work taskset -c 1 sh -c 'read -r _ <"$0"; exec loop' "$TMP/go"
	worker=$PID
	start_watch cpu -j -C 1 -e instructions:u --every 700k
	cpu=$PID
	start_watch task -j -p "$worker" -e instructions:u --every 900k
	echo >"$TMP/go"
	wait "$PID" # it ends with its process
	finish "$cpu"
	expect "$TMP/task" "alerts | each(.pid == $worker)" \
		'summaries[0] | .crossings == (.count / 900000 | floor) and .crossings >= 2'
	expect "$TMP/cpu" 'alerts | each(.cpu == 1)' "alerts | any(.pid == $worker)" \
		'summaries[0] | .crossings == (.count / 700000 | floor) and .delivered == .crossings'
}

test_one_thread_of_a_process() {
	mkfifo "$TMP/go"
	start work burn 2 2 "$TMP/go"
	worker=$PID
	wait_for grep -q '^Threads:.3' /proc/$worker/status
	tid=$(basename "$(find /proc/$worker/task -mindepth 1 -maxdepth 1 | tail -n 1)")
	start_watch log -j -t "$tid" -e instructions:u --every 900k
	: >"$TMP/go"
	wait "$PID" # it ends with its thread
	expect "$TMP/log" gapless "alerts | each(.pid == $worker and .tid == $tid)" \
		'summaries[0] | .count >= 2e6 and .count < 2.1e6 and .crossings == 2 and .delivered == 2'
}

test_each_cgroup_has_its_thresholds() {
	for name in job job/inner job-2 other; do new_cgroup $name; done
	run_ok gpmu-watch -j -I 1h --for-each-cgroup '^job' -e instructions:u --once 1.9M \
		-M 'work=instructions:u' --above 1 -- taskset -c 1 sh -c '
		for name in job/inner job-2 other; do
			sh -c "echo \$\$ >/sys/fs/cgroup/$name/cgroup.procs; exec loop"
		done'
	expect "$TMP/out" 'map(select(.event) | [.target, .cgroup]) | sort ==
			[["job", "/job/inner"], ["job-2", "/job-2"], ["job/inner", "/job/inner"]]' \
		'map(select(.metric) | .target) == ["job", "job/inner", "job-2"]' \
		"map(select(.metric)) | each(.value >= $LOOP and .value < 1.1 * $LOOP)"
}

test_above_is_raised_once_and_cleared_by_a_quiet_period() {
	new_cgroup job
	start_watch log -j -G job -C 1 -e instructions:u --above 900k/s --clear-below 1k
	in_cgroup job taskset -c 1 sh -c 'loop; exec loop'
	wait_for contains clear "$TMP/log"
	in_cgroup job taskset -c 1 loop
	finish "$PID"
	expect "$TMP/log" gapless 'map(.type)[:3] == ["alert", "clear", "alert"]' \
		'each(.cpu == 1 and .target == "job" and .trigger == "above" and .window_ns == 1e9)' \
		'alerts | each(.count >= 900000 and .cgroup == "/job")' \
		'clears | each(.count < 1000 and (has("crossings") or has("pid") | not))'
}

test_a_rate_that_is_not_reached_raises_nothing() {
	run_ok gpmu-watch -e instructions:u --above 2.1M/h -- loop
	assert_eq "$OUT$ERR" ''
}

test_a_new_cgroup_is_named_and_a_removed_one_is_flagged() {
	new_cgroup job
	start_watch log -j -I 50 -G job -e instructions:u --every 1M
	in_cgroup job taskset -c 0 loop
	wait_for contains alert "$TMP/log"
	new_cgroup job/late
	in_cgroup job/late taskset -c 0 loop
	wait_for contains '"/job/late"' "$TMP/log"
	wait_for rmdir /sys/fs/cgroup/job/late
	wait_for rmdir /sys/fs/cgroup/job
	wait_for contains 'cgroup job was removed' "$TMP/log.err"
	finish "$PID"
	expect "$TMP/log" 'last | .crossings == 4 and .delivered == 4 and .flags == ["gone"]'
}

test_two_users_have_their_own_thresholds() {
	mkfifo -m 666 "$TMP/go"
	start theirs as-user other gpmu-watch -j -e instructions --every 300k -- \
		sh -c 'echo ready >&2; read -r _ <"$0"; exec loop' "$TMP/go"
	wait_for contains ready "$TMP/theirs.err"
	run_ok as-user user gpmu-watch -j -e instructions --every 700k -- loop
	echo >"$TMP/go"
	wait "$PID"
	expect "$TMP/out" gapless 'each(.threshold == 700000 and .event == "instructions:u")' \
		'summaries[0].delivered == 2'
	expect "$TMP/theirs" gapless 'each(.threshold == 300000)' 'summaries[0].delivered >= 6'
}

test_a_container_gets_its_own_alerts_and_pids() {
	start_watch all -e instructions:u --every 200k
	run_ok as-user user unshare -Urnpf --mount-proc \
		gpmu-watch -j -e instructions --every 1k -- sh -c 'echo $$ >&2; exec loop'
	assert_between "$ERR" 2 9
	expect "$TMP/out" gapless "alerts | each(.pid == $ERR and .tid == $ERR and .threshold == 1000)" \
		'alerts | any(.ip) and all(.ip // "" | length <= 14)' \
		'summaries[0] | .event == "instructions:u" and .crossings == (.count / 1000 | floor)'
	run_status 125 as-user user unshare -Urn gpmu-watch -a -e instructions --every 1M -- true
	assert_contains "$ERR" CAP_PERFMON
}

test_a_hostile_name_stays_text() {
	name=$(printf '"\n\033[2J\377\\$(>x)')
	cp "$(which loop)" "$TMP/$name"
	cd "$TMP"
	run_ok gpmu-watch -j -e instructions:u --once 1M --exec 'printf %s "$GPMU_COMM" >comm' -- "./$name"
	expect out 'map(.comm) == ["\"\n\u001b[2J\ufffd\\$(>x)"]'
	assert_eq "$(cat comm)" "$name"
	assert [ ! -e x ]
	cp out json
	run_ok gpmu-watch -e instructions:u --once 1M --name "$name" -- "./$name"
	assert_eq "$(cat json out | wc -l)" 2
	assert_eq "$(cat json out | tr -d ' -~\n')" ''
}

test_actions_get_the_fields_in_their_environment() {
	GPMU_VALUE=stale run_ok gpmu-watch -j -e instructions:u --above 1M/h --name hot --exec-max 1 \
		--exec 'env | grep GPMU_; cat; ls /proc/$$/fd | xargs; grep SigBlk /proc/self/status' \
		--exec-clear 'echo "then $GPMU_TYPE"; exit 3' -- loop
	expect "$TMP/out" 'map(.type) == ["alert", "clear"]'
	jq -r 'select(.type == "alert") | to_entries[] | "GPMU_\(.key | ascii_upcase)=\(.value)"' \
		"$TMP/out" >"$TMP/wanted"
	assert_eq "$(grep -vxFf "$TMP/err" "$TMP/wanted")" ''
	assert_lacks "$ERR" stale
	assert_match "$ERR" '^SigBlk:.0{16}$'
	assert_contains "$ERR" 'then clear'
	assert_contains "$ERR" 'an action failed with status 3'
}

test_actions_are_bounded_and_wait_their_turn() {
	mkdir "$TMP/started"
	mkfifo "$TMP/go"
	exec 8<>"$TMP/go"
	export TMP
	start_watch log -j -e instructions:u --once 1.9M --exec-max 2 \
		--exec ': >"$TMP/started/$GPMU_SEQ"; read -r _ <"$TMP/go"' -- \
		sh -c 'for i in 1 2 3 4 5; do loop; done; until [ -e "$TMP/started/5" ]; do sleep 0.1; done'
	wait_for contains '"seq":5' "$TMP/log"
	wait_for [ -e "$TMP/started/1" ]
	wait_for [ -e "$TMP/started/2" ]
	sleep 0.3
	assert_eq "$(cd "$TMP/started" && echo *)" '1 2'
	printf '\n\n\n\n\n' >&8
	wait "$PID"
	assert_eq "$(cd "$TMP/started" && echo *)" '1 2 3 4 5'
	assert_eq "$(cat "$TMP/log.err")" ''
}

test_a_pause_is_not_silent() {
	start_watch log -j -I 50 -e instructions:u --every 1G --name big
	watch=$PID
	start pause gpmu-ctl pause
	wait_for contains 'big is too low: the counters were paused.*alerts may be missing' "$TMP/log.err"
	kill "$PID"
	wait_for contains 'big is being counted again' "$TMP/log.err"
	finish "$watch"
	assert_eq "$(wc -l <"$TMP/log.err")" 2
	expect "$TMP/log" 'last | .uncounted_ns > 0 and .flags == ["partial", "paused"]'
}

test_a_summary_is_not_scaled_over_a_pause() {
	run_ok gpmu-watch -j -I 1h -C 1 -e instructions:u --every 100k -- \
		sh -c 'taskset -c 1 loop; gpmu-ctl pause -- sleep 0.5'
	expect "$TMP/out" 'summaries[0] | .uncounted_ns >= 5e8 and .crossings == (.count / 1e5 | floor)'
}

test_a_task_that_gains_privilege_is_not_silent() {
	cp "$(which loop)" "$TMP/raised"
	chmod 4755 "$TMP/raised"
	run_ok as-user user gpmu-watch -j -e instructions --every 1M -- sh -c "exec $TMP/raised"
	assert_contains "$ERR" 'a task gained privilege'
	expect "$TMP/out" 'alerts == []' 'summaries[0].flags == ["missed"]'
}

test_an_offline_cpu_is_not_silent() {
	defer 'echo 1 >/sys/devices/system/cpu/cpu1/online'
	run_ok gpmu-watch -C 1 -e instructions --once 1T -- \
		sh -c 'echo 0 >/sys/devices/system/cpu/cpu1/online'
	assert_contains "$ERR" 'a CPU that -C names is offline'
}

test_a_metric_is_judged_on_either_back_end() {
	if is_x86; then ipc=0.5; else ipc=1; fi
	for backend in gpmu perf; do
		run_ok gpmu-watch -j --backend $backend --all-user -I 1h -M ipc --below 1.5 --name slow \
			-M ipc --below 0.4 -M ipc --above 1.1 -- loop
		expect "$TMP/out" "length == 1 and (.[0] | .type == \"alert\" and .metric == \"ipc\" and
			.name == \"slow\" and .trigger == \"below\" and .threshold == 1.5 and
			(.value - $ipc | fabs) < 0.001)"
	done
}

test_a_metric_must_last_and_is_cleared() {
	new_cgroup job
	start_watch log -j -I 100 -G job -M 'work=instructions:u' --above 1000 --for 300ms --name soon \
		-M 'work=instructions:u' --above 1000 --for 1h --name late \
		-M 'work=instructions:u' --above 1000 --name now
	watch=$PID
	start work sh -c 'echo $$ >/sys/fs/cgroup/job/cgroup.procs; while :; do :; done'
	wait_for contains soon "$TMP/log"
	kill "$PID"
	wait_for contains 'clear.*soon' "$TMP/log"
	finish "$watch"
	expect "$TMP/log" 'all(.name != "late")' 'alerts | each(.value > 1000)' \
		'map(select(.name == "soon") | .type) == ["alert", "clear"]' \
		'alerts | map(.name)[0] == "now"'
}

test_refusals_come_before_the_command() {
	echo kept >"$TMP/log"
	run_status 125 gpmu-watch -o "$TMP/log" -e page-faults --every 10 -- touch "$TMP/ran"
	assert_match "$ERR" '^gpmu-watch: .*page-faults'
	run_status 125 gpmu-watch -e "$(yes branches | head -n 9 | xargs | tr ' ' ,)" --every 1M -- \
		touch "$TMP/ran"
	assert_match "$ERR" '^gpmu-watch: .*counter'
	assert [ ! -e "$TMP/ran" ]
	assert_eq "$(cat "$TMP/log")" kept
}

test_a_command_that_outlives_sigterm_gets_an_early_summary_and_a_whole_one() {
	mkfifo "$TMP/go"
	start log gpmu-watch -j -e instructions:u --every 1.9M -- \
		sh -c 'trap "" TERM; loop; read -r _ <"$0"; exec loop' "$TMP/go"
	wait_for contains alert "$TMP/log"
	kill "$PID"
	wait_for contains summary "$TMP/log"
	echo >"$TMP/go"
	wait "$PID"
	expect "$TMP/log" 'summaries | map([.crossings, .flags]) == [[1, ["cut-short"]], [2, null]]'
}

test_exit_status() {
	set -- gpmu-watch -e instructions:u --every 1M
	run_status 7 "$@" -- sh -c 'exit 7'
	assert_match "$OUT" '^summary '
	run_status 137 "$@" -- sh -c 'kill -9 $$'
	run_status 127 "$@" -- no-such-command
	run_status 125 "$@" -o /dev/full -- loop
	assert_contains "$ERR" 'cannot write the output'
}

test_the_library_example_polls_its_own_set() {
	run_ok as-user user /usr/lib/gpmu/examples/threshold
	assert_match "$OUT" '^30[0-9]{6} instructions, at 0x[0-9a-f]{6,12}$'
}

run_tests "$@"
