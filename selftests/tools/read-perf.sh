#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# gpmu-read's CSV and JSON have the lines, columns and keys of perf stat's, in the same guest.
#
# suite: slow
# timeout: 900
# shellcheck disable=SC2016
. ./lib.sh

events=task-clock,cycles,instructions
root=/sys/fs/cgroup/same
backend=gpmu

# Runs in each cgroup on each CPU.
work='for cpu in 1 2; do taskset -p $cpu $$ >/dev/null; for group in a b; do
	echo $$ >/sys/fs/cgroup/same/$group/cgroup.procs; done; done'

# Each number becomes N, but keeps its decimals. The figure is a string since perf 6.2, and the
# time is no longer padded.
shape() {
	sed -E 's/^ +//; s/("metric-value" : )([0-9.]+)/\1"\2"/; s/, "host" : .*/}/
		s/(^|[," ])[0-9]+/\1N/g; :digit; s/(N\.d*)[0-9]/\1d/; t digit' "$1"
}

compare() {
	set -- -a -e $events "$@" -- sh -c "$work"
	run_ok perf stat "$@"
	mv "$TMP/err" "$TMP/err.perf"
	shape "$TMP/err.perf" >"$TMP/perf"
	run_ok gpmu-read --backend $backend "$@"
	shape "$TMP/err" >"$TMP/ours"
	# Under -I, perf prints nothing more once a run has ended; we print each run.
	case $* in *' -I '*' -r '*) shape "$TMP/err.perf" >>"$TMP/perf" ;; esac
	# perf 6.1 does not yet keep the cores of one cgroup together.
	case $* in *--per-core*--for-each*)
		sort -o "$TMP/perf" "$TMP/perf"
		sort -o "$TMP/ours" "$TMP/ours"
		;;
	esac
	assert [ "$(grep -c 'instructions.*insn per cycle' "$TMP/perf")" -gt 0 ]
	assert diff "$TMP/perf" "$TMP/ours"
	[ $backend = gpmu ] && backend=perf || backend=gpmu
}

# every_mix FORMAT FIRST. perf is slow to start and the formats are the same everywhere, so the two
# architectures take the 36 mixes in turns, as do the two back ends.
every_mix() {
	turn=$2
	is_x86 || turn=$((1 - turn))
	mkdir -p $root/a $root/b
	defer "rmdir $root/a $root/b $root"
	# perf finds the hierarchy by this controller's name.
	echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
	for interval in '' '-I 600000'; do
		for repeat in '' '-r 2'; do
			for cgroups in '' '-G same/a' '--for-each-cgroup same/a,same/b'; do
				for scope in '' -A --per-core; do
					[ $((turn = 1 - turn)) = 1 ] || continue
					# shellcheck disable=SC2086
					compare "$1" $interval $repeat $scope $cgroups
				done
			done
		done
	done
}

test_csv() { every_mix -x, 0; }
test_json() { backend=perf && every_mix -j 1; }

test_sockets_nodes_and_summary() {
	work=loop
	compare -x, --per-socket
	compare -j --per-node
	compare -x, --per-die -I 600000 --summary
}

run_tests "$@"
