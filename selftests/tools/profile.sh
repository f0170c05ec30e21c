#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# gpmu-profile on a command. tools/profile-more has the other targets, and host/profile the names.
# suite: routine
. ./lib.sh
. ./data/profile-lib.sh

test_rows_sum_to_the_exact_count_on_both_back_ends() {
	allow_perf
	sample_fast
	for backend in gpmu perf; do
		run_ok as-user user taskset 1 gpmu-profile --backend $backend --strict -x, -c 50k -e instructions -- loop
		assert_eq "$(total instructions:u)" 2000004
		# So short a program may end before its map is read, but samples must stand for it.
		assert_between "$(cell '[remainder]' instructions:u 4)" 0 200000
		assert_eq "$(cell '[lost]' instructions:u 4)" ''
	done
}

# 135 million instructions are in sparse(), and 45 million in dense().
test_an_ordinary_user_gets_functions_and_a_finding() {
	run_ok as-user user gpmu-profile --save "$TMP/run" -x, -- duet 4500 1500 2500 2
	assert_near "$(cell sparse instructions:u 4)" 135000000 40
	assert_eq "$(cell sparse cycles:u 2)" /gpmu/helpers/duet
	assert_near "$(cell sparse ipc 4)" "$(is_x86 && echo 0.5 || echo 1)" 50
	assert_match "$ERR" '^gpmu-profile: sparse has [5-9][0-9]% of the cycles, at an IPC of [0-9.]+ ± [0-9.]+[.;]'
	run_ok gpmu-report "$TMP/run"
	assert_contains "$OUT" sparse
}

test_too_many_events_are_refused_or_take_more_runs() {
	events=instructions:u,instructions:k,instructions:uk,branches:u,branches:k,branches:uk
	events=$events,branch-misses:u,branch-misses:k,branch-misses:uk,cycles:u,cycles:k,cycles:uk
	run_status 125 gpmu-profile -e $events -- touch "$TMP/ran"
	assert_match "$ERR" 'none is left for .*add --rerun to run the command 2 times$'
	assert_not [ -e "$TMP/ran" ]
	run_ok gpmu-profile -x, --by object --rerun -c 1M -e $events -- sh -c "echo run >>$TMP/ran"
	assert_eq "$(cat "$TMP/ran")" "$(printf 'run\nrun')"
	assert_eq "$(echo "$ERR" | grep -c '^\[remainder\],[^,]*,[0-9]')" 12
}

run_tests "$@"
