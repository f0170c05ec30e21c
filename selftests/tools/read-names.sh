#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# The spellings of events and metrics that need a kernel or a PMU to prove.
#
# suite: routine
. ./lib.sh
. ./data/read-lib.sh

LOOP=2000004

test_every_spelling_counts_the_same() {
	if is_x86; then
		others=r5300c0:u,spr::INST_RETIRED:ANY_P:u=1:k=0:c=0
	else
		others=r8000008:u,arm_v2::INST_RETIRED:u=1:k=0
	fi
	for backend in gpmu perf; do
		run_ok gpmu-read --backend $backend -x, -e "{instructions/name=i/u,$others}:SI" -- loop
		assert_eq "$(field 1 . | xargs)" "$LOOP $LOOP $LOOP"
	done
}

test_a_user_gets_a_name_that_can_be_typed() {
	run_ok as-user user gpmu-read -x, --pfm-events perf::PERF_COUNT_HW_INSTRUCTIONS -- loop
	assert_eq "$(field 1,3 .)" $LOOP,perf::PERF_COUNT_HW_INSTRUCTIONS:u
}

test_tracepoints() {
	run_ok gpmu-read -x, -e 'sched:sched_process_[ef][ox][er]?:k,sched:sched_process_fork/name=forks/' \
		-- sh -c 'loop; loop; :'
	assert_eq "$(field 1,3 . | xargs)" \
		'3,sched:sched_process_exec:k 2,sched:sched_process_fork:k 2,forks'
	refused "unknown tracepoint 'sched:nothing'" --skip-refused -e sched:nothing
	refused "unknown tracepoint 'sched:nothing*'" -e 'sched:nothing*'
	run_ok as-user user gpmu-read -x, --skip-refused -e 'sched:*' -- true
	assert_match "$ERR" '^<not supported>,,sched:\*'
}

test_perfs_metrics() {
	run_ok gpmu-read -j --metric-only --all-user -M insn_per_cycle,ipc,CPUs_utilized,cs_per_second \
		-- sh -c 'loop; sleep 0.1'
	assert_between "$(json insn_per_cycle .)" 0.4 1.1
	assert_eq "$(json insn_per_cycle .)" "$(json ipc .)"
	assert_between "$(json CPUs_utilized .)" 0.001 0.99
	assert_between "$(json cs_per_second .)" 1 1e6
}

test_x86_an_event_of_another_pmu_needs_only_its_name() {
	run_ok gpmu-read -x, -e tsc,msr/tsc/ -- burn 1 20
	assert_near "$(field 1 ,tsc,)" "$(field 1 ,msr/)" 10
}

run_tests "$@"
