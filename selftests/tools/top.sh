#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# gpmu-top in a STANDARD guest, against the emulator's known rates.
# files: selftests/top/cells.sh
# suite: routine
. ./lib.sh
. ./data/read-lib.sh
. ./selftests/top/cells.sh

WORK='taskset -c 1 sh -c "loop; loop; loop; loop; loop"'

# The emulator counts an event's encoding for every 65,536 instructions.
rate() { awk "BEGIN { print $1 }"; }

test_core() {
	for backend in gpmu perf; do
		# The kernel's share depends on the host's speed, so gpmu-read gives the upper bound.
		run_ok taskset 1 gpmu-read --backend $backend -x, -C 1 -e instructions -o "$TMP/around" -- \
			gpmu-top --backend $backend --csv -- sh -c "$WORK"
		assert_eq "$(cut -d, -f4 "$TMP/out" | xargs)" 'name cpu0 cpu1 socket0 total'
		assert_between "$(cell cpu1 instructions)" 10000020 "$(field 1 instructions "$(cat "$TMP/around")")"
		near total instructions $(($(cell cpu0 instructions) + $(cell cpu1 instructions))) 0
		assert_between "$(cell total busy)" 0 100
		assert_contains "$ERR" 'No READ or WRITE'
		if is_x86; then
			assert_eq "$(keys)" exec,ipc,freq,l2_load_misses,l2_load_hit_ratio,l23clk,busy,instructions,cycles,slot_use,core_ipc,core_utilization
			assert_contains "$ERR" 'Only with the ENHANCED PMU type: L3MISS L3HIT L3CLK L2CLK READ~.'
			assert_contains "$ERR" 'Not counted on this machine: AFREQ.'
			near cpu1 ipc 0.5
			near cpu1 l2_load_hit_ratio "$(rate "$((0x2d1)) / $((0x2d1 + 0x10d1))")"
			near cpu1 slot_use 8.333
		else
			assert_eq "$(keys)" ipc,ghz,l2_load_misses,l2_load_hit_ratio,l23clk,busy,instructions,cycles
			near cpu1 ipc 1
			near cpu1 l23clk "$(rate "$((0x4005)) / 65536")"
		fi
	done
}

test_topdown() {
	run_ok gpmu-top TopDown -- sh -c "$WORK"
	assert_match "$OUT" '^TOTAL .* [FSBR]{40}$'
	if is_x86; then
		assert_match "$OUT" '^The main bottleneck is work that is thrown away.* Next: gpmu-read '
	else
		assert_match "$OUT" '^No stall stands out: 98% .* Next: gpmu-read '
	fi
	# The advice measures the same thing, whatever bytes the command has.
	run_ok gpmu-top topdown -j -C 1 -- sh -c "$WORK" "$(printf '\377')"
	assert_match "$OUT" '"verdict":".* Next: gpmu-read -M [a-z,]+ -a -C 1 -- sh -c '
}

test_guests_lack_uncore_and_say_so() {
	run_ok gpmu-top memory --csv -- sh -c "$WORK"
	assert_contains "$ERR" 'no uncore_imc PMU'
	assert_match "$(keys)" '^l2_fill_mb_s,l2_miss_bound'
	run_ok gpmu-top power -b -n 1 0.1
	assert_match "$OUT" '^CPU SKT BUSY%$'
	assert_contains "$OUT" 'No energy'
	assert_contains "$OUT" 'No TEMP'
	run_status 125 gpmu-top pcie -- touch "$TMP/ran"
	assert_eq "$OUT" ''
	assert_contains "$ERR" 'No PCIe traffic'
	assert_not test -e "$TMP/ran"
	if is_x86; then
		run_status 125 gpmu-top numa -n 1
		assert_contains "$ERR" 'Only with the ENHANCED PMU type: LOCAL REMOTE'
	fi
}

test_intervals_and_statuses() {
	run_ok gpmu-top -j 100ms -n 3 -C 1 -o "$TMP/json"
	assert_eq "$(grep -c '"backend":"gpmu","view":"core","rows":\[{"scope":"cpu","name":"cpu1"' "$TMP/json")" 3
	run_status 3 gpmu-top -- sh -c 'exit 3'
	assert_match "$OUT" '^TOTAL'
	run_status 127 gpmu-top -- no-such-command
	# shellcheck disable=SC2016
	run_status 143 gpmu-top -- sh -c 'sh -c "kill $PPID"; exec sleep 100'
	assert_match "$OUT" '^TOTAL'
	assert_match "$OUT" '^A count was cut short'
}

test_tasks_without_privilege() {
	run_status 125 as-user user gpmu-top -n 1
	assert_contains "$ERR" CAP_PERFMON
	# shellcheck disable=SC2016
	run_ok as-user user sh -c 'while loop; do :; done & trap "kill $!" EXIT; gpmu-top --csv -n 1 0.5 -p $!'
	assert_eq "$(cut -d, -f4 "$TMP/out" | xargs)" 'name total'
	near total ipc "$(is_x86 && echo 0.5 || echo 1)"
}

test_nested_cgroups_count_once() {
	mkdir -p /sys/fs/cgroup/top/inner
	defer 'rmdir /sys/fs/cgroup/top/inner /sys/fs/cgroup/top'
	for target in '-G top' '--for-each-cgroup top/inner,top'; do
		# shellcheck disable=SC2086
		run_ok gpmu-top --csv $target -- sh -c "echo 0 >/sys/fs/cgroup/top/inner/cgroup.procs; $WORK"
		near total instructions "${once:=$(cell total instructions)}" 40
		assert_between "$(cell cpu1 instructions)" 10000020 "$(cell total instructions)"
	done
}

test_a_cgroup_that_goes_away_is_flagged() {
	mkdir /sys/fs/cgroup/goes
	run_status 125 gpmu-top --csv --strict -G goes -- \
		sh -c "sh -c 'echo 0 >/sys/fs/cgroup/goes/cgroup.procs; exec loop'; rmdir /sys/fs/cgroup/goes"
	assert_eq "$(cell total flagged)" 1
	assert_contains "$ERR" 'the cgroup was removed'
}

test_a_command_that_checkpoints_after_sigterm_is_counted_to_its_end() {
	mkfifo "$TMP/go"
	start taskset 1 gpmu-top --csv -C 1 -- taskset 2 sh -c \
		"trap '' TERM; burn 1 40; : >$TMP/ready; read -r _ <$TMP/go; exec loop"
	wait_for [ -e "$TMP/ready" ]
	kill "$PID"
	wait_for grep -q ,total, "$TMP/out"
	assert_eq "$(cell total flagged)" 1
	early=$(cell total instructions)
	echo >"$TMP/go"
	finish 0
	assert_eq "$(cell total flagged)" 0
	assert [ "$(cell total instructions)" -ge $((early + 2000004)) ]
}

test_offline_cpu_is_not_zero() {
	echo 0 >/sys/devices/system/cpu/cpu1/online
	defer 'echo 1 >/sys/devices/system/cpu/cpu1/online'
	run_ok gpmu-read -x, -C 0 -e instructions -o "$TMP/around" -- gpmu-top --csv -- loop
	assert_eq "$(cell cpu1 instructions)$(cell cpu1 ipc)$(cell cpu1 busy)" ''
	assert_between "$(cell total instructions)" 2000004 "$(field 1 instructions "$(cat "$TMP/around")")"
}

test_sensor() {
	run_ok sh -c "printf 'monitors\ntotal/ipc?\ntotal/ipc\nquit\n' | gpmu-top --sensor 0.2"
	assert_match "$OUT" '^ksysguardd 1\.2\.0$'
	assert_match "$OUT" '^cpu1/l2_fill_mb_s	float$'
	assert_match "$OUT" '^ksysguardd> Instructions for each cycle	0	0	$'
	assert_near "$(tail -n 2 "$TMP/out" | awk '{ print $2; exit }')" "$(is_x86 && echo 0.5 || echo 1)" 5
}

test_architectural() {
	rmmod gpmu
	load-gpmu tier=architectural
	defer 'rmmod gpmu; load-gpmu'
	run_ok gpmu-top topdown -- sh -c "$WORK"
	assert_match "$OUT" "^CPU SKT  IPC $(is_x86 && echo 'SLOT% BRMPKI' || echo 'FSTALL% BSTALL%')$"
	assert_contains "$OUT" 'Only with the STANDARD PMU type: FRONT% SPEC% BACK% RETIRE%.'
	assert_match "$OUT" 'Next: '
}

run_tests "$@"
