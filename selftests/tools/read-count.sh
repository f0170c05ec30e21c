#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# gpmu-read's counts, on both back ends.
#
# timeout: 600
# shellcheck disable=SC2016
# suite: routine
. ./lib.sh
. ./data/read-lib.sh

LOOP=2000004
if is_x86; then
	named=L2_RQSTS.MISS code=0x3f24 too_high=LONGEST_LAT_CACHE.MISS
	many='3f24 ff24 e124 e424 c124 c424 c224 2124 2424 2224 2724 e724
	      81d0 82d0 83d0 41d0 42d0 21d0 1d1 2d1 8d1 10d1 40d1 2c2'
else
	named=l2d_cache_refill code=0x17 too_high=r37
	many='14 15 16 17 18 19 20 22 25 26 2d 2f 40 41 42 43 50 51 52 53 70 71 73 74'
fi

# on_both FUNCTION: run it on each back end.
on_both() {
	for GPMU_BACKEND in gpmu perf; do
		export GPMU_BACKEND
		"$1"
	done
}

# events N: the first N of those, for -e.
events() { for event in $many; do printf 'r%s:u,' "$event"; done | cut -d, -f"1-$1"; }
has_threads() { [ "$(find "/proc/$1/task" -mindepth 1 -maxdepth 1 | wc -l)" = "$2" ]; }

command_is_exact() {
	run_ok gpmu-read -x, --strict -e "instructions:u,$named:u,page-faults" loop
	assert_eq "$(field 1,5 instructions)" $LOOP,100.00
	assert_near "$(field 1 $named)" $((LOOP * code / 65536)) 0.2
	assert_between "$(field 1 page-faults)" 1 50
	run_ok gpmu-read -j -r 3 --all-user -e instructions loop
	assert_contains "$ERR" "\"counter-value\" : \"$LOOP.000000\""
	assert_contains "$ERR" '"variance" : 0.00,'
	assert_contains "$ERR" "\"tier\" : \"standard\", \"backend\" : \"$GPMU_BACKEND\", \"flags\" : []}"
}
test_command_is_exact() { on_both command_is_exact; }

inheritance() {
	run_ok gpmu-read -x, -e instructions:u sh -c 'loop; burn 2 2; :'
	assert_between "$(field 1 instructions)" 6000000 7000000
	run_ok gpmu-read -x, -i -e instructions:u sh -c 'loop; burn 2 2; :'
	assert_between "$(field 1 instructions)" 1000 1000000
}
test_inheritance() { on_both inheritance; }

test_real_programs_agree_with_perf() {
	# String functions take more or fewer instructions as their data moves, and perf adds to the
	# environment. So both are held still.
	random=/proc/sys/kernel/randomize_va_space
	defer "echo $(cat $random) >$random"
	echo 0 >$random
	seq 10000 >"$TMP/numbers"
	for program in "gzip <$TMP/numbers >/dev/null" "sort -r $TMP/numbers | sha256sum"; do
		set -- -x, -e instructions:u env -i "PATH=$PATH" sh -c "$program"
		run_ok perf stat "$@"
		expected=$(field 1 instructions)
		for backend in gpmu perf; do
			run_ok gpmu-read --backend $backend "$@"
			echo "$backend: $(field 1 instructions), perf stat: $expected"
			assert_near "$(field 1 instructions)" "$expected" 0.1
		done
	done
}

default_events_fit() {
	run_ok gpmu-read --strict loop
	for event in task-clock context-switches page-faults cycles branch-misses; do
		assert_match "$ERR" "[0-9] +(msec )?$event "
	done
	assert_match "$ERR" ' instructions +# +[0-9.]+ insn per cycle'
}
test_default_events_fit() { on_both default_events_fit; }

# quotient EVENT DIVISOR FACTOR: of two counts in $ERR.
quotient() { awk "BEGIN { print $3 * $(field 1 ",$1,") / $(field 1 ",$2,") }"; }

test_ratios_come_from_the_counts_of_the_same_mode() {
	run_ok gpmu-read -x, -e cycles:k,cycles:u,instructions:u,task-clock \
		-e L1-dcache-loads:u,L1-dcache-load-misses:u burn 1 40
	assert_near "$(field 6 ,instructions:u,)" "$(quotient instructions:u cycles:u 1)" 1
	assert_near "$(field 6 ,cycles:u,)" "$(quotient cycles:u task-clock 1e-6)" 5
	assert_near "$(field 6 misses:u,)" "$(quotient L1-dcache-load-misses:u L1-dcache-loads:u 100)" 1
	assert_near "$(field 6,7 ,L1-dcache-loads:u, | sed 's,/sec,,; s/,K/e3/; s/,M/e6/; s/,G/e9/')" \
		"$(quotient L1-dcache-loads:u task-clock 1000)" 1
}

test_detail_adds_to_the_events() {
	run_ok gpmu-read -x, -d -e instructions true
	assert_match "$ERR" ',L1-dcache-load-misses,.*,of all L1-dcache accesses$'
	assert_lacks "$ERR" task-clock
}

# many_events_are_within PERCENT BACKEND
many_events_are_within() {
	run_ok gpmu-read --backend "$2" -x, -e "$(events 24)" burn 1 100
	for event in $many; do
		assert_near "$(field 1 ",r$event:u,")" $((100000000 * 0x$event / 65536)) "$1"
	done
	assert_between "$(field 5 ",r${many%% *}:u,")" 1 50
}

test_24_events_are_each_within_2_percent() {
	many_events_are_within 2 gpmu
	# perf_event scales by time.
	! time_is_steady || many_events_are_within 5 perf
}

scaling_shows() {
	run_status 125 gpmu-read -j --strict -e "instructions:uD,$(events 9)" burn 1 24
	assert_match "$ERR" '"instructions:uD".*"pcnt-running" : 100.00.*"flags" : \[\]'
	assert_contains "$ERR" '"flags" : ["scaled"]'
	assert_match "$ERR" '^gpmu-read: --strict: r[0-9a-f]+:u '
	run_ok gpmu-read -x, --no-scale -e "$(events 12)" burn 1 24
	# Whoever had the turns, a fixed number of counters saw all of the work.
	seen=0
	for event in $many; do
		count=$(field 1 "^[0-9]+,,r$event:u,")
		seen=$((seen + ${count:-0} * 65536 / 0x$event))
	done
	counters=$(((seen + 12000000) / 24000000))
	assert_between $counters 2 6
	assert_near $seen $((counters * 24000000)) 5
}
test_scaling_shows() { on_both scaling_shows; }

test_csv_without_percentages_says_what_is_an_estimate() {
	run_ok gpmu-read -x, --metric-only -o "$TMP/csv" -e "$(events 12)" \
		-M "share=$named:u / instructions:u" burn 1 24
	assert_match "$ERR" '^gpmu-read: share is an estimate'
}

running_threads() {
	rm -f "$TMP/go"
	mkfifo "$TMP/go"
	burn 2 2 "$TMP/go" &
	burner=$!
	defer "kill $burner 2>/dev/null"
	wait_for has_threads $burner 3
	tid=$(basename "$(find "/proc/$burner/task" -mindepth 1 -maxdepth 1 | tail -n 1)")
	run_ok gpmu-read -x, -e instructions:u -o "$TMP/process" -p "$(ls "/proc/$burner/task")" -- \
		gpmu-read -x, -e instructions:u -o "$TMP/thread" -t "$tid" -- \
		gpmu-read -x, -e instructions:u --per-thread -p "$burner,$tid" -- \
		sh -c ": >$TMP/go; while grep -qs '^State:.[^Z]' /proc/$burner/status; do sleep 0.05; done"
	assert_near "$(field 1 instructions "$(cat "$TMP/process")")" 4000000 0.5
	assert_near "$(field 1 instructions "$(cat "$TMP/thread")")" 2000000 0.5
	assert_near "$(field 2 "^burn-$tid,")" 2000000 0.5
	assert_eq "$(lines "$ERR")" 3
}
test_running_threads() { on_both running_threads; }

threads_of_a_command() {
	run_ok gpmu-read -x, --strict -r 2 --per-thread -e instructions:u sh -c 'burn 2 3; loop; :'
	assert_eq "$(field 1 . | sed 's/-[0-9]*$//' | xargs)" 'sh burn burn burn loop'
	for count in $(field 2 ^burn- | tail -n 2); do assert_between "$count" 3000000 3002000; done
	assert_between "$(field 2 ^loop-)" $LOOP 2020000
}
test_threads_of_a_command() { on_both threads_of_a_command; }

test_every_thread_of_the_machine() {
	run_ok gpmu-read -x, -a --per-thread -e instructions:u loop
	assert_near "$(field 2 '^loop-[0-9]+,')" $LOOP 1
	assert_lacks "$ERR" '<not counted>'
	# A line that is left out keeps its flags.
	run_status 125 gpmu-read --strict --skip-refused -a --per-thread -e $too_high,instructions:u true
	assert_contains "$ERR" "--strict: $too_high is not supported"
}

test_a_user_cannot_keep_root_from_a_thread() {
	mkfifo -m 666 "$TMP/hold"
	list=$(yes instructions | head -n 256 | paste -sd,)
	# Each level adds 256 events to the innermost shell, up to the limit of 4,096.
	set -- sh -c ": >$TMP/full; read -r _ <$TMP/hold"
	for _ in $(seq 16); do set -- gpmu-read --backend gpmu -o /dev/null -e "$list" "$@"; done
	as-user user "$@" 2>/dev/null &
	defer "echo 1<>$TMP/hold; wait $!"
	wait_for [ -e "$TMP/full" ]
	run_ok gpmu-read --backend gpmu -x, -a --per-thread -e instructions:u loop
	assert_near "$(field 2 '^loop-[0-9]+,')" $LOOP 1
}

cpus() {
	run_ok taskset 1 gpmu-read -x, -a -A -e instructions:u taskset 2 burn 1 4
	assert_between "$(field 2 ^CPU0,)" 1 2000000
	assert_between "$(field 2 ^CPU1,)" 4000000 6000000
	run_ok taskset 1 gpmu-read -x, -C 0 -e instructions:u taskset 2 burn 1 4
	assert_between "$(field 1 instructions)" 1 2000000
}
test_cpus() { on_both cpus; }

test_a_command_has_its_own_times_beside_cpus() {
	run_ok gpmu-read -x, --strict -a -A -e user_time,system_time,duration_time burn 1 40
	assert_eq "$(field 1,4 . | xargs)" 'CPU0,user_time CPU0,system_time CPU0,duration_time'
	# No processor, and no emulator, retires 10 instructions of that loop in a nanosecond.
	assert_between $(($(field 2 user_time) + $(field 2 system_time))) 4000000 \
		$(($(field 2 duration_time) * 11 / 10))
}

test_no_target_is_every_cpu_for_a_second() {
	begun=$(uptime_ns)
	run_ok gpmu-read -x, -e $named,duration_time
	assert_eq "$ERR" ''
	assert_between "$(field 1 duration_time "$OUT")" 1000000000 "$(since "$begun")"
	assert_near "$(field 4 $named "$OUT")" $((2 * $(field 1 duration_time "$OUT"))) 25
}

cgroups() {
	work='echo $$ >$0/a/inner/cgroup.procs; loop; echo $$ >$0/b/cgroup.procs; exec burn 1 4'
	run_ok gpmu-read -x, -e instructions:u --for-each-cgroup '^read/[ab]$' sh -c "$work" "$root"
	assert_eq "$(field 4 . | xargs)" 'read/a read/b'
	assert_between "$(field 1 ,read/a,)" $LOOP 2100000
	assert_between "$(field 1 ,read/b,)" 4000000 4500000
	run_ok gpmu-read -x, -e 'instructions:u,{cycles,instructions}:u,instructions:u' \
		-G "read/a/inner,$root/b,read/b" sh -c "$work" "$root"
	assert_eq "$(field 4 . | tr '\n' ' ')" "read/a/inner $root/b $root/b  "
	assert_between "$(field 1 ,read/a/inner,)" $LOOP 2100000
	assert_between "$(field 1 'instructions.*/b,')" 4000000 4500000
	assert_between "$(field 1 'instructions:u,,')" 6000000 8000000
	run_ok gpmu-read -x, -e instructions:u -G read/b -a -e instructions:u loop
	assert_eq "$(field 1 ,read/b,)" 0
	assert_between "$(field 1 'instructions:u,,')" 2000000 3000000
}

test_cgroups() {
	root=/sys/fs/cgroup/read
	mkdir -p $root/a/inner $root/b
	defer "rmdir $root/a/inner $root/a $root/b $root"
	on_both cgroups
	refused "no cgroup 'read/c'" -e cycles -G read/c
	refused "matches '^none'" -e cycles --for-each-cgroup 'read.*,^none'
	refused 'not a regular expression' -e cycles --for-each-cgroup '[a'
	refused 'more cgroups than there are events' -e cycles -G read/a,read/b
	refused 'give them one cgroup' -e '{cycles,instructions}' -G read/a,read/b
}

# As under systemd, a service that restarts has its cgroup removed and made again.
cgroup_restarts() {
	mkdir -p "$root"
	run_ok gpmu-read -j -e instructions:u -G restarts sh -c "$job; rmdir \$0; mkdir \$0; $job" "$root"
	# The tool may learn of the new cgroup only after its first instructions.
	[ "$(json flags instructions)" = '[missed]' ] ||
		assert_between "$(json counter-value '"flags" : \[\]')" $((2 * LOOP)) 4400000
	run_status 125 gpmu-read -j --strict -e instructions:u -G restarts sh -c "$job; rmdir \$0" "$root"
	assert_eq "$(json flags counter-value)" '[gone]'
	assert_between "$(json counter-value instructions)" $LOOP 2200000
}

test_cgroup_restarts() {
	root=/sys/fs/cgroup/restarts
	job='sh -c "echo 0 >$0/cgroup.procs; exec loop"'
	defer "rmdir $root 2>/dev/null"
	on_both cgroup_restarts
}

test_a_run_in_which_the_target_slept_counts_as_zero() {
	root=/sys/fs/cgroup/once
	mkdir $root
	defer "rmdir $root"
	run_ok gpmu-read -x, --strict -r 2 -M 'work=instructions:u' -G once sh -c \
		'[ -e $1 ] && exit; : >$1; echo $$ >$0/cgroup.procs; exec burn 1 4' $root "$TMP/ran"
	assert_between "$(field 1 ,work$)" 2000000 2250000
	assert_eq "$(field 5 ,work$)" 100.00%
	assert_eq "$(field 1 ,work$)" "$(field 8 ,work$ | awk '{ printf "%.0f", $1 }')"
}

test_sync_comes_before_each_run() {
	run_ok perf stat -x, -e syscalls:sys_enter_sync sh -c \
		'gpmu-read -e task-clock -r 2 true; gpmu-read -e task-clock -r 3 --sync true'
	assert_eq "$(field 1 sys_enter_sync)" 3
}

control_and_delay() {
	rm -f "$TMP/control" "$TMP/ack"
	mkfifo "$TMP/control" "$TMP/ack"
	run_ok gpmu-read -x, -e instructions:u -D -1 --control fd:7,8 sh -c '
		say() { echo "$1" >&7; head -c 5 <&8 >/dev/null; }
		loop; say enable; loop; say disable; loop' 7<>"$TMP/control" 8<>"$TMP/ack"
	assert_between "$(field 1 instructions)" $LOOP 3000000
	run_ok gpmu-read -x, -e instructions:u -D 10m loop
	assert_eq "$(field 1 instructions)" '<not counted>'
	# The first interval shows that the delay is over, and only then does the command work.
	gpmu-read -x, -e instructions:u -D 1 -I 100 --summary -o - sh -c 'read -r _ <&7; exec loop' \
		7<>"$TMP/control" | { read -r _ && echo >"$TMP/control" && cat; } >"$TMP/late"
	assert_between "$(field 2 ^summary "$(cat "$TMP/late")")" $LOOP 2200000
	time_is_steady || return 0
	run_ok gpmu-read -x, -e instructions:u -D 10 burn 1 30
	assert_between "$(field 1 instructions)" 18000000 25000000
}
test_control_and_delay() { on_both control_and_delay; }

test_a_command_that_checkpoints_after_sigterm_is_counted_to_its_end() {
	mkfifo "$TMP/go"
	start gpmu-read -j --strict -e instructions:u sh -c \
		"trap '' TERM; loop; : >$TMP/ready; read -r _ <$TMP/go; exec burn 1 20"
	wait_for [ -e "$TMP/ready" ]
	kill "$PID"
	wait_for grep -q 'has not ended' "$TMP/err"
	echo >"$TMP/go"
	finish 0
	assert_between "$(json counter-value '"cut-short"')" 2000004 2500000
	assert_between "$(json counter-value '"flags" : \[\]')" 22000004 22800000
}

refusals() {
	refused "$too_high" -e "cycles,$too_high"
	is_arm64 || assert_contains "$ERR" 'needs the ENHANCED PMU type, and this instance has STANDARD'
	refused "$(echo $named | tr '[:lower:]' '[:upper:]')" -e "${named%?}"
	run_ok gpmu-read -x, --skip-refused -e "$too_high,instructions:u" loop
	assert_match "$ERR" "^gpmu-read: .*$too_high "
	assert_eq "$(field 1 ",$too_high,")" '<not supported>'
	assert_eq "$(field 1 ,instructions)" $LOOP
	run_status 125 gpmu-read --strict --skip-refused -e "$too_high" true
}
test_refusals() { on_both refusals; }

test_a_user_counts_only_their_own() {
	run_ok as-user user gpmu-read -x, -e instructions loop
	assert_eq "$(field 1,3 .)" $LOOP,instructions:u
	run_ok as-user user gpmu-read -x, loop
	assert_eq "$(field 1 ,instructions:u,)" $LOOP
	for more in -a '-p 1' '-G /' '-e cycles:k'; do
		# shellcheck disable=SC2086
		run_status 125 as-user user gpmu-read -e instructions $more echo ran
		assert_eq "$OUT$(lines "$ERR")" 1
	done
}

offline_cpu() {
	online=/sys/devices/system/cpu/cpu1/online
	defer "echo 1 >$online"
	start_counting -x, -C 1 -I 1h -e instructions:u
	echo 0 >$online
	tell enable
	tell enable
	echo 1 >$online
	tell enable
	taskset 2 burn 1 4
	kill "$PID"
	finish 0
	assert_eq "$(field 2 . "$OUT" | sed -n 2p)" '<not counted>'
	assert_between "$(field 2 . "$OUT" | sed -n 3p | sed 's/<not counted>/0/')" 0 2000000
	assert_between "$(field 2 . "$OUT" | sed -n 4p)" 4000000 7000000
}
test_offline_cpu() { on_both offline_cpu; }

metrics() {
	run_ok gpmu-read -x, --all-user -M ipc -M "share=$named / instructions" loop
	assert_near "$(field 6 ',ipc$')" "$(is_x86 && echo 0.5 || echo 1)" 1
	assert_near "$(field 6 ',share$')" "$((code * 1000000 / 65536))e-6" 1
	run_ok gpmu-read -x, -a -A --metric-only -M ipc loop
	assert_eq "$(field 1 . | xargs) $(field 2 ^cpu)" 'cpu CPU0 CPU1 ipc'
}
test_metrics() { on_both metrics; }

test_topdown() {
	run_ok gpmu-read --topdown sh -c 'burn 1 12'
	for name in frontend_bound bad_speculation backend_bound retiring; do
		assert_match "$ERR" "^ +[0-9.]+ % $name "
	done
	assert_lacks "$ERR" 'memory_bound  '
	assert_match "$(echo "$ERR" | tail -n 1)" "^ Next: gpmu-.* -- sh -c 'burn 1 12'$"
	run_ok gpmu-read -j --topdown --td-level 2 burn 1 12
	is_arm64 || assert_match "$ERR" '"%  memory_bound" : "[0-9.]+"'
	assert_match "$(echo "$ERR" | tail -n 1)" '^\{"verdict" : ".+", "next" : '
}

test_list() {
	run_ok gpmu-read --list $named
	assert_match "$OUT" 'PMU type STANDARD$'
	assert_match "$OUT" "^  $(echo $named | tr '[:lower:]' '[:upper:]') +STANDARD$"
	assert_match "$OUT" "^ +To sample it: perf record -e r${code#0x}$"
	run_ok gpmu-read -x, --list ipc
	assert_match "$OUT" '^ipc,metric,architectural,true,'
	is_arm64 && return
	run_ok gpmu-read --list $too_high
	assert_match "$OUT" "^  $too_high +needs ENHANCED$"
}

test_event_list() {
	if is_x86; then
		encoding='"EventCode": "0x24", "UMask": "0x3f"'
	else
		encoding='"EventCode": "0x17"'
	fi
	printf '\357\273\277[\r\n{"EventName": "MY.EVENT", %s}\r\n]\r\n' "$encoding" >"$TMP/list"
	run_ok gpmu-read -x, --event-list "$TMP/list" -e my.event:u loop
	assert_near "$(field 1 my.event)" $((LOOP * code / 65536)) 0.2
	printf '[\n{"EventName": }\n]\n' >"$TMP/list"
	refused "$TMP/list" --event-list "$TMP/list"
	assert_match "$ERR" '(list:|line )2.*unexpected token'
}

run_tests "$@"
