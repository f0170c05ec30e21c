#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2016
# The tools with --containers, on cgroups and links like those of a Kubernetes node.
# suite: routine
# packages: jq
# timeout: 900
. ./lib.sh
. ./data/exporter.sh
# shellcheck source=selftests/data/watch.sh
. ./data/watch.sh
# shellcheck source=selftests/data/containers.sh
. ./data/containers.sh

# create N [PID]: the container's cgroup; then waits until that process has dealt with it.
create() {
	mkdir -p "$CGROUPS/$(path_of "$1")"
	[ $# = 1 ] || wait_for is_waiting "$2"
}

work() { in_cgroup "$(path_of "$1")" taskset -c 1 loop; }
destroy() { wait_for rmdir "$CGROUPS/$(path_of "$1")"; }

# of N: the labels of container N, once it has been named "app" in the pod shop/web-N.
of() { echo "namespace=\"shop\",pod=\"web-$1\",container=\"app\",id=\"$(id_of "$1")\""; }
name() { name_container "$1" shop "web-$1" app; }
total() { value "gpmu_events_total{$1,event=\"instructions:u\"}"; }
nr_series() { grep -c '^gpmu_events_total' "$TMP/page" || :; }

late_names() {
	docker=$(id_of d)
	be_a_node
	serve --backend "$1" -I 1h -e instructions:u --containers
	mkdir -p "$CGROUPS/docker/$docker/inner"
	create 1
	create 2 "$EXPORTER"
	in_cgroup "docker/$docker/inner" loop
	work 1
	work 2
	destroy 2
	scrape
	assert_near "$(total "container=\"dddddddddddd\",id=\"$docker\"")" $LOOP 5
	assert_eq "$(nr_series)" 1

	# The second has gone, and so has its link by the next scrape.
	name 1
	name 2
	rm "$LOGS"/web-2*
	scrape
	assert_near "$(total "$(of 1)")" $LOOP 5
	assert_near "$(total "$(of 2)")" $LOOP 5
	assert_eq "$(grep '^gpmu_event_flag' "$TMP/page")" \
		"gpmu_event_flag{$(of 2),event=\"instructions:u\",flag=\"gone\"} 1"
	scrape
	assert_eq "$(nr_series)" 2
	stop_serving
}

test_a_late_name_splits_no_series() { late_names gpmu; }
test_x86_a_late_name_splits_no_series_on_perf_event() { late_names perf; }

test_each_container_has_its_thresholds() {
	be_a_node
	# Their sum is above the level, and only the first is.
	start_watch watch -j -I 1h --containers -e instructions:u --once 3M -M 'n=instructions:u' --above 3M \
		--exec 'echo "$GPMU_NAMESPACE $GPMU_POD $GPMU_CONTAINER $GPMU_ID"'
	watch=$PID
	start export gpmu-export --once -I 1h --containers -e instructions:u --once 3M \
		-M 'n=instructions:u' --above 3M
	wait_for is_waiting "$PID"
	for n in 1 2 3; do name $n && create $n "$PID"; done
	wait_for is_waiting "$watch"
	for n in 1 1 2 3; do work $n; done
	finish "$watch"
	finish "$PID"
	expect "$TMP/watch" 'map([.event // .metric, .namespace, .pod, .container]) ==
		[["instructions:u", "shop", "web-1", "app"], ["n", "shop", "web-1", "app"]]'
	assert_eq "$(uniq "$TMP/watch.err")" "shop web-1 app $(id_of 1)"
	assert_eq "$(sed -n 's/^gpmu_alerts_total.*pod="\([^"]*\)".*event="\(.\).* /\1\2/p' "$TMP/export" | xargs)" \
		'web-1i1 web-2i0 web-3i0 web-1n1 web-2n0 web-3n0'
}

test_the_alerts_of_a_container_are_cleared_when_it_goes() {
	be_a_node
	start_watch watch -j -I 200 --containers -e instructions:u --above 1M/1h -M 'n=instructions:u' --below 1G
	name 1
	create 1 "$PID"
	work 1
	destroy 1
	wait_for contains '"clear".*"metric"' "$TMP/watch"
	finish "$PID"
	expect "$TMP/watch" 'each(.pod == "web-1")' '[alerts, clears | length] == [2, 2]' \
		'clears | map(select(.metric) | [.value, .flags]) == [[null, ["gone"]]]'
}

test_x86_each_process_has_its_threshold() {
	start idle sleep 600
	run_ok gpmu-watch -j -I 1h -i -p "$PID,$$" -M 'n=instructions:u' --below 1G -- true
	expect "$TMP/out" "map(.pid) == [$PID, $$]"
}

# Arm's clock skips idle time, so these minutes are short.
test_arm64_a_nameless_container_appears_and_an_old_one_is_forgotten() {
	be_a_node
	serve -I 1h -e instructions:u --every 1M --containers
	name 1
	create 1
	pause=kubepods.slice/kubepods-pod1.slice/cri-containerd-$(id_of f).scope
	mkdir "$CGROUPS/$pause"
	wait_for is_waiting "$EXPORTER"
	in_cgroup "$pause" loop
	work 1
	destroy 1
	scrape
	assert_eq "$(nr_series)" 1
	sleep 601
	scrape
	assert_near "$(total "namespace=\"shop\",pod=\"web-1\",container=\"ffffffffffff\",id=\"$(id_of f)\"")" $LOOP 5

	scrape
	create 1 "$EXPORTER"
	rm "$TMP"/history.*
	scrape
	assert_eq "$(total "$(of 1)")" 0
	assert_eq "$(value "gpmu_alerts_total{$(of 1),name=\"instructions:u\",event=\"instructions:u\"}")" 0
}

test_gpmu_read() {
	be_a_node
	run_ok gpmu-read -x, -e instructions:u --containers -- true
	name 1
	create 1
	start read gpmu-read -j -I 100 -e instructions:u --containers
	wait_for is_waiting "$PID"
	name 2
	create 2 "$PID"
	work 2
	destroy 2
	wait_for contains 'web-2.*gone' "$TMP/read"
	sleep 0.5
	finish "$PID"
	expect "$TMP/read" 'last.cgroup == "shop/web-1/app"' \
		"map(select(.cgroup == \"shop/web-2/app\")) | sum(.\"counter-value\" | tonumber) / $LOOP | . >= 1 and . < 1.05"
	assert_eq "$(grep -c 'web-2.*gone' "$TMP/read")" 1
}

test_gpmu_top_names_the_noisy_container() {
	be_a_node
	for n in 1 2 3; do name $n && create $n; done
	run_ok gpmu-top containers -j -- sh -c '
		for path in "$0" "$1" "$1" "$1"; do sh -c "echo 0 >$path/cgroup.procs; exec burn 1 10"; done' \
		"$CGROUPS/$(path_of 1)" "$CGROUPS/$(path_of 3)"
	expect "$TMP/out" '.[0].rows | map(.name) == ["shop/web-3/app", "shop/web-1/app", "shop/web-2/app", "total"]' \
		'.[0].rows | .[0].pod == "web-3" and .[0].instructions > 3e7 and .[2].cycles == 0 and .[2].ipc == null' \
		'.[0].rows | (.[0].cycles_share - 100 * .[0].cycles / .[3].cycles | fabs) < 0.001' \
		'.[0].rows | .[0].cycles_share + .[1].cycles_share < 100 and .[3].cycles_share == 100' \
		"(.[0].rows[0].ipc - $(is_x86 && echo 0.5 || echo 1) | fabs) < 0.02" \
		'.[0].verdict | test("^Most cycles: shop/web-3/app, with .* Most L2 misses: shop/web-3/app")'
	run_ok gpmu-top containers --csv -n 1 0.01
	assert_match "$OUT" '^time,seconds,scope,name,namespace,pod,container,id,socket,scaled,flagged,cycles_share,ipc,'
	assert_match "$OUT" ',total,total,,,,,,[01],0,100,'
}

# The waker never runs for as long as a turn at the counters. Arm has too few to count all twice.
test_gpmu_top_counts_short_runs_on_perf_event() {
	mkfifo "$TMP/wake"
	mkdir "$CGROUPS/waker"
	defer "wait_for rmdir $CGROUPS/waker"
	start sleeper sleep 1000
	sleeper=$PID
	start waker sh -c 'while :; do read -rt 0.02 _ <>"$0"; done' "$TMP/wake"
	echo "$PID" >"$CGROUPS/waker/cgroup.procs"
	wait_for grep -q nanosleep "/proc/$sleeper/wchan"
	counted='.[0].rows[0] | .flags == [] and .instructions > 0 and .ipc > 0 and .cycles_share > 0'
	run_ok gpmu-top processes --backend perf --strict -j -n 1 0.2 -p "$PID,$sleeper"
	expect "$TMP/out" "$counted" \
		'.[0].rows[1] | .comm == "sleep" and .flags == [] and .cycles == 0 and .cycles_share == 0' \
		".[0].rows[2] | .cycles_share == 100 and has(\"ipc\") == $(is_x86 && echo true || echo false)" \
		'(.[0].rows[2] | has("ipc")) != (.[0].notes | any(test("^TOTAL has only the shares")))'
	run_ok gpmu-top containers --backend perf --strict -j -n 1 0.2 -G waker
	expect "$TMP/out" "$counted"
}

# Not on Arm, where a busy second is a billion emulated instructions.
test_x86_gpmu_top_finds_a_new_process() {
	odd=$(printf 'b\033[2Jusy')
	cp "$(command -v burn)" "$TMP/$odd"
	start top gpmu-top processes -b 0.2
	top=$PID
	wait_for contains TOTAL "$TMP/top"
	start busy "$TMP/$odd" 2 1000000
	wait_for contains "^Most cycles: $PID b\\\\x1b" "$TMP/top"
	kill "$PID"
	finish "$top"
	assert_match "$(grep -A1 '^    PID COMMAND  *CYC%  IPC' "$TMP/top")" "^ *$PID b.x1b.2Jusy  *[0-9]"
	run_status 125 gpmu-top processes -n 1 0.01 -C 0
	assert_contains "$ERR" 'give no target, or -p'
}

run_tests "$@"
