#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# gpmu-read on a large machine.
#
# Its CPUs take turns on one thread of the host, so a turn can be longer in coming than RCU likes.
# suite: slow
# guest-routine: emeraldrapids cpus=64,sockets=2,threads=2 nodes=2 append=rcupdate.rcu_cpu_stall_timeout=300
. ./lib.sh
. ./data/read-lib.sh

events=cycles,instructions,branches,branch-misses,r3f24,r81d0,r82d0,r2c2

test_one_descriptor_serves_64_cpus() {
	# shellcheck disable=SC3045
	ulimit -n 32
	run_ok gpmu-read -x, --strict -a -A -e $events --timeout 100
	assert_eq "$(echo "$OUT" | grep -cE '^CPU[0-9]+,[0-9]+,.*,100\.00,')" 512
	assert_eq "$ERR" ''
	refused 'ulimit -n' --backend perf -a -e $events
}

test_cores_sockets_and_nodes() {
	set -- -x, -a -e instructions:u taskset -c 63 burn 1 4
	run_ok gpmu-read --per-core "$@"
	assert_eq "$(field 2 . | uniq -c | xargs)" '32 2'
	assert_between "$(field 3 ^S1-D0-C15,)" 4000000 6000000
	run_ok gpmu-read --per-socket "$@"
	assert_eq "$(field 1,2 . | xargs)" 'S0,32 S1,32'
	run_ok gpmu-read --per-node "$@"
	assert_eq "$(field 1,2 . | xargs)" 'N0,32 N1,32'
	assert_between "$(field 3 ^N1,)" 4000000 6000000
}

run_tests "$@"
