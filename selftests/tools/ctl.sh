#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# gpmu-ctl status, pause, regs and check, on a sound PMU.
# files: dkms.conf
# suite: routine
. ./lib.sh

status_has() { gpmu-ctl status | grep -qE -- "$1"; }

# background COMMAND...: sets $pid, and ends it with the case.
background() {
	"$@" >>"$TMP/background" 2>&1 &
	pid=$!
	defer "kill $pid 2>/dev/null; wait $pid"
}

count_cpus() {
	background gpmu-read --backend gpmu -x, -a -I 100 -e instructions
	wait_for status_has "pid $pid.*counting"
}

test_status() {
	run_ok gpmu-ctl status
	assert_match "$OUT" "^platform +$GPMU_PLATFORM "
	assert_match "$OUT" '^tier +STANDARD: found by counting, in the module'
	assert_match "$OUT" "^counters +$(is_x86 && echo 8 || echo 5) general"
	assert_match "$OUT" '^held +0 general and 0 fixed'
	assert_match "$OUT" '^watchdog +off'
	assert_match "$OUT" '^holders +none'
	run_ok as-user nobody gpmu-ctl status -j
	assert_contains "$OUT" "\"platform\":\"$GPMU_PLATFORM\""
	assert_contains "$OUT" '"tier":"standard"'
	assert_contains "$OUT" '"loaded":true'
}

test_status_without_the_module() {
	rmmod gpmu
	defer 'rm -rf /lib/modules; rmmod gpmu; load-gpmu'
	run_ok gpmu-ctl status
	assert_match "$OUT" '^tier +STANDARD: found by counting, through perf_event'
	assert_contains "$OUT" "not installed for kernel $(uname -r)"
	mkdir -p "/lib/modules/$(uname -r)"
	echo 'updates/dkms/gpmu.ko.xz:' >"/lib/modules/$(uname -r)/modules.dep"
	run_ok gpmu-ctl status -j
	assert_match "$OUT" '"loaded":false,"causes":\[\{"cause":"not-loaded".*modprobe gpmu'
	run_status 3 gpmu-ctl pause -- sh -c 'exit 3'
	run_status 125 gpmu-ctl pause
	run_status 125 gpmu-ctl regs
	assert_contains "$ERR" module

	run_ok gpmu-ctl check
	assert_match "$OUT" '^pass +counters '
	assert_match "$OUT" '^skip +interrupt .*need the module'
	assert_match "$OUT" '^Not checked: .*interrupt'
	run_status 1 gpmu-ctl check interrupt

	load-gpmu tier=architectural
	assert status_has '^tier +ARCHITECTURAL: set by .*counting finds STANDARD'
}

test_status_says_that_dkms_skipped_the_kernel() {
	source=/usr/src/gpmu-$(gpmu-ctl --version | awk '{ print $NF; exit }')
	rmmod gpmu
	defer "rm -rf $source /etc/dkms; load-gpmu"
	mkdir -p "$source"
	cp dkms.conf "$source"
	assert status_has 'not installed for kernel'
	# As if this kernel's series had not been tested.
	sed -i '/^BUILD_EXCLUSIVE_KERNEL=/s/|6\\\.\[0-9\]+//' "$source/dkms.conf"
	run_ok gpmu-ctl status -j
	assert_contains "$OUT" "\"cause\":\"skipped\",\"message\":\"DKMS skips kernel $(uname -r)"
	mkdir /etc/dkms
	echo BUILD_EXCLUSIVE_KERNEL=. >/etc/dkms/gpmu.conf
	assert status_has 'not installed for kernel'
}

test_status_names_every_holder() {
	count_cpus
	first=$pid
	name=$(printf 'a\033[2J"\377')
	ln -s "$(command -v gpmu-read)" "$TMP/$name"
	background as-user user "$TMP/$name" -e cycles -- sleep 600
	wait_for status_has ', user\), counting'
	run_ok gpmu-ctl status
	assert_match "$OUT" "gpmu-read \(pid $first, root\), counting, CPUs 0-1: instructions$"
	assert_contains "$OUT" 'a\x1b[2J"\xff (pid'
	assert_match "$OUT" 'user\), counting, 1 thread: cycles:u$'
	run_ok gpmu-ctl status -j
	assert_contains "$OUT" '"comm":"a\u001B[2J\"\uFFFD"'
	run_ok as-user user gpmu-ctl status
	assert_lacks "$OUT" "pid $first,"
	assert_contains "$OUT" 'sets of other users: 1'
}

test_status_shows_what_is_left_for_perf() {
	general=$(is_x86 && echo 8 || echo 5)
	background gpmu-read -a -I 1h -e branches:uD,cycles
	wait_for status_has "pid $pid.*counting"
	background gpmu-watch -C 1 -e branch-misses --above 5G/100ms
	wait_for status_has "pid $pid.*counting"
	run_ok gpmu-ctl status
	assert_match "$OUT" '^held +2 general and 1 fixed \(cycles\)'
	assert_match "$OUT" "^for perf +$((general - 2)) general and "
	assert_match "$OUT" 'gpmu-read .*: (branches|BR_[A-Z_.]+):u pinned, cycles$'
	assert_match "$OUT" 'gpmu-watch .*CPUs 1: (branch-misses|BR_MIS[A-Z_.]+) above 5000000000/0.1s$'
	run_ok as-user nobody gpmu-ctl status -j
	assert_contains "$OUT" "\"held\":{\"general\":2,\"fixed\":[\"cycles\"]},\"left_for_perf\":{\"general\":$((general - 2)),"
}

test_x86_check_passes_beside_the_watchdog() {
	defer 'echo 0 >/proc/sys/kernel/nmi_watchdog'
	echo 1 >/proc/sys/kernel/nmi_watchdog
	assert status_has "^watchdog +on, with one of perf's counters$"
	run_ok gpmu-ctl check instructions counters fixed lease
}

test_pause_lends_the_counters() {
	count_cpus
	run_ok gpmu-ctl pause -- sh -c 'gpmu-ctl status; perf stat -x, -e instructions:u loop'
	assert_match "$OUT" '^module .*paused by process [1-9]'
	assert_match "$ERR" '^2000004,'
	wait_for status_has '^module .*active'
	run_status 7 gpmu-ctl pause -- sh -c 'exit 7'
	run_status 127 gpmu-ctl pause -- no-such-program
	run_status 125 as-user user gpmu-ctl pause -- touch "$TMP/ran"
	assert_contains "$ERR" CAP_PERFMON
	assert_not test -e "$TMP/ran"
}

last_interval_is() { tail -n 1 "$TMP/background" | grep -qE -- "$1"; }

test_counting_resumes_when_the_tool_is_killed() {
	count_cpus
	background gpmu-ctl pause
	pause=$pid
	wait_for last_interval_is '<not counted>'
	background perf stat -o /dev/null -a -e instructions
	wait_for status_has "perf \(pid $pid\), perf_event descriptors: 2"
	kill -9 $pause
	wait_for last_interval_is ',[1-9][0-9]*,,instructions,[0-9]+,100.00'
}

test_regs() {
	event=$(is_x86 && echo CYCLE_ACTIVITY.STALLS_TOTAL || echo L2D_CACHE)
	run_ok gpmu-read -C 1 -e "$event:u" -- gpmu-ctl regs
	if is_x86; then
		assert_match "$OUT" "^CPU1 +IA32_PERFEVTSEL. +0x00000000045104a3  $event, cmask=4, user, interrupt$"
		assert_match "$OUT" '^CPU1 +IA32_PERF_GLOBAL_CTRL .*general 0-7, fixed 0'
	else
		assert_match "$OUT" "^CPU1 +PMEVTYPER._EL0 +0x0000000080000016  $event, user$"
		assert_match "$OUT" '^CPU1 +PMCR_EL0 .*on, 5 event counters'
	fi
	assert_lacks "$(grep ^CPU0 "$TMP/out")" "$event"
	writes=$(pmu-tally | cut -d' ' -f2)
	run_ok gpmu-ctl regs -j -C 1
	assert_eq "$(pmu-tally | cut -d' ' -f2)" "$writes"
	assert_eq "$(grep -vc '^{"cpu":1,"name":"[A-Z0-9_]*","value":"0x' "$TMP/out")" 0
	run_status 125 gpmu-ctl regs -C 99
	run_status 125 as-user user gpmu-ctl regs
	assert_contains "$ERR" CAP_PERFMON
}

test_check_passes() {
	run_ok gpmu-ctl check --tier standard
	for name in pmu instructions counters fixed tier-architectural tier-standard wrap interrupt \
		rearm sleep rare perf lease access $(is_arm64 || echo tier-enhanced); do
		assert_match "$OUT" "^pass +$name "
	done
	assert_match "$OUT" "^pass +counters +$(is_x86 && echo 8 || echo 5) at once"
	assert_match "$OUT" '^pass +read-time .* [1-9][0-9]* ns with gpmu, and [1-9][0-9]* ns with perf_event$'
	assert_match "$OUT" '^pass +switch-time .* [1-9][0-9]* ns uncounted.* [1-9][0-9]* ns with perf_event$'
}

test_check_as_a_user() {
	run_ok as-user user gpmu-ctl check -j instructions rearm
	assert_match "$OUT" '"name":"rearm","result":"pass".*"trusted":true'
	run_status 1 as-user nobody gpmu-ctl check
	assert_match "$OUT" '^fail +pmu '
}

test_check_claims_no_more_than_it_tried() {
	run_ok taskset -c 1 gpmu-ctl check instructions
	assert_lacks "$OUT" 'Every check'
	assert_contains "$OUT" 'Only 1 of the 2 CPUs'
}

# On Arm, time is counted in instructions, and an access is one of them.
test_check_does_not_take_a_system_call_for_a_trap() {
	verdict='passed through'
	time_is_steady || verdict='(trapped|passed through)'
	for backend in gpmu perf; do
		run_ok gpmu-ctl check --backend $backend access
		assert_match "$OUT" "^pass +access .* it is $verdict"
	done
}

test_check_expects_a_tier() {
	run_status 1 gpmu-ctl check --tier enhanced
	assert_match "$OUT" '^fail +pmu +the tier is STANDARD, not ENHANCED'
}

test_check_beside_a_reader() {
	count_cpus
	run_ok gpmu-ctl check
	for name in instructions perf lease; do assert_match "$OUT" "^pass +$name "; done
}

run_tests "$@"
