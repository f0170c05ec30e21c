#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# gpmu-profile's intervals over many runs, its other targets, its faults, and the guide's commands.
# suite: slow
# files: docs/slow-program.md
# shellcheck shell=dash disable=SC2016
. ./lib.sh
. ./data/profile-lib.sh

SEEDS=48

# Each round is a whole part of the period, which a fixed period would lock onto. Arm's model has no
# true count of branches, so there the ratio is that of instructions to cycles.
test_intervals_hold_the_truth() {
	local held=0 judged=0 unplaced=0 rounds length sparse dense ratio
	sample_fast
	ratio='ratio=instructions:u / cycles:u'
	is_arm64 || ratio='ratio=instructions:u / branches:u'
	for seed in $(seq $SEEDS); do
		length=$((15000 / (1 << seed % 4)))
		sparse=$((length / 14 + seed % 16))
		dense=$(((length - 10 * sparse - 10) / 2)) rounds=$((8000000 / length))
		run_ok taskset 1 gpmu-profile -x, -c 15000 -e instructions:u,cycles:u -M "$ratio" -- duet $rounds $sparse $dense
		# At this rate KVM swallows some overflows (docs/hardware.md), and then there is no ratio.
		! is_x86 || case $ERR in *disturbed*) continue ;; esac
		# A run that says it placed no sample has no interval to judge. One such run is allowed.
		case $ERR in *'100% of the count could not be placed'*)
			assert_eq $((unplaced += 1)) 1
			continue
			;;
		esac
		judged=$((judged + 4))
		! holds sparse instructions:u "$rounds * (10 * $sparse + 1)" || held=$((held + 1))
		! holds dense instructions:u "$rounds * (2 * $dense + 1)" || held=$((held + 1))
		! holds sparse ratio "$(is_x86 && echo "(10 * $sparse + 1) / ($sparse + 1)" || echo 1)" || held=$((held + 1))
		! holds dense ratio "$(is_x86 && echo "(2 * $dense + 1) / ($dense + 1)" || echo 1)" || held=$((held + 1))
		# No interval holds by being wide.
		assert_near "$(cell sparse instructions:u 6)" "$(cell sparse instructions:u 5)" 60
	done
	echo "$held of $judged intervals held the truth"
	assert_between $judged $((2 * SEEDS)) $((4 * SEEDS))
	assert_between $((10 * held)) $((9 * judged)) $((10 * judged))
}

# Each thread has 50,000 events, half of perf's first period, and exists before that changes.
test_arm64_a_new_period_reaches_threads_that_exist() {
	run_ok taskset 1 gpmu-profile --backend perf -x, -e branches:u -- duet 3300 2000 5000 2
	assert_between "$(total branches:u 7)" 3 12
}

test_a_period_finds_the_rate_of_its_event() {
	run_ok gpmu-profile -x, -e branches:u -- duet 2000 2000 5000
	assert_between "$(total branches:u 7)" 15 10000
	assert_between "$(cell '[lost]' branches:u 4 | grep . || echo 0)" 0 $(($(total branches:u) / 4))
}

test_threads() {
	sample_fast
	run_ok taskset 1 gpmu-profile -j --by thread -c 100k -e instructions:u -- duet 100 2000 5000 3
	assert_eq "$(echo "$ERR" | grep -cE '^\{"thread":"duet","pid":[0-9]+,"tid":[0-9]+,"event":"instructions:u","count":[23][0-9]{6},')" 3
}

# On one CPU, or an emulated one might run for long between the start of a count and of its samples.
test_running_processes_cgroups_and_cpus() {
	sample_fast
	mkdir -p /sys/fs/cgroup/profile/inner
	sh -c 'echo 0 >/sys/fs/cgroup/profile/inner/cgroup.procs && exec taskset 1 duet 1000000000 1500 2500' &
	pid=$!
	defer "kill $pid; wait $pid; rmdir /sys/fs/cgroup/profile/inner /sys/fs/cgroup/profile"
	renice 19 $pid
	wait_for grep -q duet /proc/$pid/comm
	for target in "-p $pid" '-G profile' '--for-each-cgroup profile,profile/inner' -a "--backend perf -p $pid" '--backend perf -a'; do
		# shellcheck disable=SC2086
		run_ok taskset 1 gpmu-profile -x, -c 200k -e instructions:u --timeout "$(is_x86 && echo 500ms || echo 20ms)" $target
		ERR=$OUT
		assert_between "$(cell sparse instructions:u 7)" 2 2000
		assert_between "$(cell '[remainder]' instructions:u 4)" 0 20000000
		# No sample comes twice.
		assert_between "$(total instructions:u 7)" 2 $(($(total instructions:u) / 150000 + 5))
	done
}

test_the_kernel_and_a_container() {
	sample_fast
	run_ok taskset 1 gpmu-profile -x, -c 50k -e instructions:k -- dd if=/dev/zero of=/dev/null bs=1 count=20000
	assert_match "$ERR" '^(vfs_read|vfs_write|read_zero),\[kernel\],'

	mkdir "$TMP/root"
	run_ok taskset 1 gpmu-profile -x, -c 100k -e instructions:u -- unshare -mpf sh -c "mount -t tmpfs none $TMP/root &&
		cp /gpmu/helpers/duet $TMP/root/inside && exec $TMP/root/inside 5000 1500 2500"
	assert_eq "$(cell sparse instructions:u 2)" "$TMP/root/inside"
}

test_faults_are_flagged_and_nothing_is_made_up() {
	vpmu interrupts off
	run_ok gpmu-profile -x, -c 10k -e instructions:u -- loop
	assert_eq "$(total instructions:u)" 2000004
	assert_match "$ERR" 'No finding: .*; (9[0-9]|100)% of the count could not be placed'
	vpmu restore

	run_status 125 gpmu-profile --strict -x, -c 100k -- sh -c 'duet 2000 1500 2500; vpmu zero all; duet 2000 1500 2500'
	assert_match "$ERR" '^sparse,[^,]*,cycles,[0-9]+,.*disturbed'
	assert_match "$ERR" '^sparse,[^,]*,ipc,,,,,.*disturbed'

	run_status 137 gpmu-profile -j -- sh -c 'kill -9 $$'
	assert_match "$ERR" '^\{"function":"\[remainder\]".*"flags":\["cut-short"\]'
}

test_gpmu_watch_names_the_function() {
	run_ok as-user user gpmu-watch -e instructions --every 50M -- duet 20000 3000 1
	assert_match "$OUT" ' ip=0x[0-9a-f]+ symbol=sparse\+0x[0-9a-f]{1,2}$'
}

test_topdown_fits_one_run() {
	sample_fast
	run_ok as-user user taskset 1 gpmu-profile --strict --topdown -c 200k -- duet 400 1500 2500
	assert_match "$ERR" ' ipc +backend_bound \(%\) +(memory|l2_miss)_bound .* frontend_bound '
}

# Each command of the guide runs, and each metric that it names for this processor is shown.
test_the_guide() {
	local guide="$PWD/docs/slow-program.md" column=3 options
	is_x86 || column=4
	cd "$TMP"
	printf '#!/bin/sh\nexec duet ${ROUNDS:-20} %d 2500\n' 15000 >solver-old
	printf '#!/bin/sh\nexec duet ${ROUNDS:-20} %d 2500\n' 1500 >solver
	chmod +x solver solver-old
	sed -n 's/^    \(gpmu-.*\)/\1/p' "$guide" >commands
	assert_between "$(wc -l <commands)" 6 20
	while read -r line; do
		case $line in *--save*) export ROUNDS=400 ;; esac
		run_ok as-user user sh -c "$line </dev/null"
		case $line in 'gpmu-compare old'*) assert_contains "$OUT" sparse ;; esac
	done <commands
	options=$(grep '^|' "$guide" | cut -d'|' -f$column | grep -oE '`[a-z0-9_]+`' | tr -d '`' | sort -u | xargs)
	assert_between "$(echo "$options" | wc -w)" 5 30
	run_ok as-user user gpmu-profile --rerun -x, -c 1M -M "$(echo "$options" | tr ' ' ,)" -- duet 200 1500 2500
	for name in $options; do assert_match "$ERR" ",$name,"; done
}

run_tests "$@"
