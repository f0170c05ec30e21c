#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2016,SC2086
# One input gives one answer, in every tool and in the library. The input is a lap in the cgroup
# job/step, counted as job, as job/step, and beside a cgroup whose only task sleeps.
#
# packages: collectd-core
# suite: slow
. ./lib.sh
. ./data/lapper.sh
. ./data/collectd.sh

CGROUPS=/sys/fs/cgroup
ALL='--for-each-cgroup ^job$,^job/step$,^sleeper$'
HALF=$((LAP / 2))

prepare() {
	mkdir -p $CGROUPS/job/step $CGROUPS/sleeper
	defer "rmdir $CGROUPS/job/step $CGROUPS/job $CGROUPS/sleeper"
	start_lapper "$TMP"
	defer "kill $LAPPER; wait $LAPPER"
	echo "$LAPPER" >$CGROUPS/job/step/cgroup.procs
	sleep 1000 &
	defer "kill $!; wait $!"
	wait_for grep -q nanosleep /proc/$!/wchan
	echo $! >$CGROUPS/sleeper/cgroup.procs
}

# Each of these prints a metric for job, job/step and sleeper, with "none" where it is undefined.

by_library() { measure "$1" lap job job/step sleeper | head -n 3 | xargs; }

by_read() {
	gpmu-read -j -o - --all-user -M "$1" $ALL -- lap | awk -F'"' '/"metric-unit" : "[^"]*\<m"/ {
		for (i = 1; i < NF; i++) if ($i == "metric-value") printf "%s\n", $(i + 2) == "" ? "none" : sprintf("%.15g", $(i + 2)) }' | xargs
}

by_exporter() {
	gpmu-export --once --all-user -M "$1" $ALL -- lap >"$TMP/page"
	for cgroup in /job /job/step /sleeper; do
		awk -v series="gpmu_metric{cgroup=\"$cgroup\",metric=\"m\"}" \
			'$1 == series { value = sprintf("%.15g", $2) } END { print value == "" ? "none" : value }' "$TMP/page"
	done | xargs
}

each_cgroup_agrees() {
	prepare
	for tool in library read exporter; do
		assert_eq "$tool: $("by_$tool" 'm=instructions / 2')" "$tool: $HALF $HALF 0"
		assert_eq "$tool: $("by_$tool" 'm=instructions / instructions')" "$tool: 1 1 none"
	done
}

# The lap counts once, although two of the cgroups hold it. Each of them has its own threshold.
the_whole_agrees() {
	prepare
	metric='m=instructions / 2'
	assert_eq "$(measure "$metric" lap job job/step sleeper | tail -n 1)" $HALF

	run_ok gpmu-watch -j -I 1h --all-user -M "$metric" --above 1 $ALL -- lap
	assert_eq "$(sed -n "s/.*\"target\":\"\([^\"]*\)\".*\"value\":${HALF}[,}].*/\1/p" "$TMP/out" | xargs)" \
		'job job/step'

	run_ok gpmu-export --once -I 1h --all-user -M "$metric" --above $((HALF - 1)) --name low \
		-M "$metric" --above $((HALF + 1)) --name high $ALL -- lap
	assert_match "$OUT" '^gpmu_alerts_total\{cgroup="/job",name="low".* 1$'
	assert_match "$OUT" '^gpmu_alerts_total\{cgroup="/job",name="high".* 0$'

	# gpmu-top counts the kernel too. On perf_event its events, twice over, would take turns.
	[ "$GPMU_BACKEND" = gpmu ] || return 0
	run_ok gpmu-top -j $ALL -- lap
	assert_between "$(sed 's/.*"scope":"total".*"instructions":\([0-9]*\).*/\1/' "$TMP/out")" \
		$LAP $((2 * LAP - 1))
}

test_each_cgroup_through_the_module() { export GPMU_BACKEND=gpmu && each_cgroup_agrees; }
test_each_cgroup_through_perf_event() { export GPMU_BACKEND=perf && each_cgroup_agrees; }
test_the_whole_through_the_module() { export GPMU_BACKEND=gpmu && the_whole_agrees; }
test_the_whole_through_perf_event() { export GPMU_BACKEND=perf && the_whole_agrees; }

test_a_sleeping_target_has_a_rate_of_zero() {
	prepare
	rate='m=instructions / duration_time'
	for tool in library read exporter; do assert_match "$tool: $("by_$tool" "$rate")" ' 0$'; done
	run_ok gpmu-watch -j -I 1h --all-user -M "$rate" --below 1 -G sleeper -- lap
	assert_match "$OUT" '"type":"alert".*"value":0[,}]'
	run_ok gpmu-top -j -G sleeper -- lap
	assert_match "$OUT" '"scope":"total".*"instructions":0[,}]'
}

# collectd counts CPUs only, and the lapper has CPU 1 to itself. An interval may end in mid-lap.
test_collectd() {
	prepare
	start gpmu 'Metrics "m=instructions:u / 2"' 'Cores "1"'
	await gpmu-1/gauge-m
	lap
	await gpmu-1/gauge-m
	stop
	assert_eq "$(values gpmu-1/gauge-m | awk '{ sum += $1 } END { printf "%.0f", sum }')" $HALF
}

run_tests "$@"
