#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# What gpmu-read does without a PMU, the module or privilege.
#
# host-packages: jq bash-completion bsdutils
# shellcheck disable=SC2016
. ./lib.sh
. ./data/read-lib.sh

clock='-e duration_time'
# shellcheck disable=SC2086
timed() { gpmu-read $clock "$@"; }

test_help_and_version() {
	run_ok gpmu-read --help
	assert_match "$OUT" '^usage: gpmu-read '
	assert_eq "$(echo "$OUT" | awk 'length > 80')" ''
	for option in $(echo "$OUT" | grep -oE -- '--[a-z][a-z-]+'); do
		assert_contains "$(tr -d '\134' <"$TOP/user/man/gpmu-read.1")" "$option"
	done
	run_ok gpmu-read --version
	assert_match "$OUT" '^gpmu-read [0-9]+\.[0-9]+\.[0-9]+$'
}

test_task_clock() {
	run_ok gpmu-read -e task-clock -- burn 1 50
	assert_eq "$OUT" ''
	assert_match "$ERR" "^ Performance counter stats for 'burn 1 50':$"
	assert_match "$ERR" '^ +[0-9.,]+ msec task-clock(:u)? +# +[0-9.]+ CPUs utilized$'
	assert_match "$ERR" ' seconds time elapsed$'
	run_ok gpmu-read -x, -e TASK-CLOCK,duration_time -- burn 1 50
	# No processor retires 10 instructions of that loop in a nanosecond.
	assert_between "$(field 1 msec)" 5 $(($(field 1 duration) / 1000000 + 2))
}

test_bad_options() {
	refused 'unknown option --frobnicate' --frobnicate
	refused 'unknown option -Z' -aZ
	refused '--per could be --per-cache or' --per
	refused '--strict takes no value' --strict=yes
	refused "'soon' is not a duration" -I soon
	refused 'too short' -I 0.5
	refused 'too long' --timeout 999999d
	refused 'not a whole number' -r 1.5
	refused 'out of range' --td-level 3
	refused 'needs an interval' --interval-count 2
	refused 'add --control' -D -1
	refused '-x and -j' -x, -j
	refused 'separator is empty' -x ''
	refused 'is for CSV' --header
	refused '-o and --log-fd' -o "$TMP/file" --log-fd 2
	refused 'not open for writing' -e duration_time --log-fd 99
	refused '-p cannot be used with -a' -a -p 1
	refused '--all-user and --all-kernel' --all-user --all-kernel
	refused 'not counted by cpu' -e task-clock -A
	refused 'both a core and a socket' -a --per-core --per-socket
	refused 'wherever they run' --per-thread -C 0
	refused 'give L1 to L4' -a --per-cache=3
	refused 'give -r' --table
	refused 'go to a terminal' -e duration_time -I 10 --interval-clear
	refused 'of one type' --cputype atom
	refused '-C: ' -C 3-x
	refused 'the list is empty' -p ''
	refused '--backend: ' --backend msr
	refused 'nothing to show' -e duration_time --metric-only
	refused 'write fd:N' --control tcp:1
	refused 'is not a FIFO' --control "fifo:$TMP/err"
	refused task-clock -e task-clok
	run_status 125 gpmu-read -e
	assert_contains "$ERR" '-e needs a value'
}

test_options_of_perf_that_do_nothing_or_are_refused() {
	manual=$(tr -d '\134' <"$TOP/user/man/gpmu-read.1")
	for option in bpf-counters bpf-attr-map=/map cputype=core hybrid-merge metric-no-group \
		metric-no-merge metric-no-threshold percore-show-thread no-affinity cputype=armv8_pmuv3_0; do
		run_ok timed -x, --$option true
		assert_eq "$(field 2 .)" ns
		assert_contains "$manual" "--${option%=*}"
	done
	for option in bpf-prog=1 filter=x iostat pmu-filter=x record-tpebs smi-cost tpebs-mode=min \
		transaction; do
		refused "--${option%=*} is not supported: " --$option
		assert_contains "$manual" "--${option%=*}"
	done
	refused '--transaction is not supported' -T
	run_status 125 timed record true
	assert_contains "$ERR" "perf stat's 'record' is not supported"
	PATH=$TMP:$PATH
	ln -s /bin/true "$TMP/report"
	run_ok timed -- report
}

test_a_switch_can_be_taken_back() {
	run_ok timed -x, -j --no-json-output -dd --no-detailed -A --aggr -a --no-all-cpus --quiet \
		--no-quiet --all-user --no-all-user --all-kernel --no-all-kernel -i --inherit \
		--no-smi-cost --no-big-num --no-scale --csv-summary true
	assert_match "$ERR" '^[0-9]+,ns,duration_time,'
	assert_eq "$(lines "$ERR")" 1
	run_ok timed -a --no-all-cpus -p $$ --timeout 1
	run_ok timed -x, --header --no-header true
	assert_eq "$(lines "$ERR")" 1
	refused 'leave out --output' --no-output
	refused 'leave out --event' --no-event
	refused '--no-quiet takes no value' --no-quiet=1
}

test_null_and_table() {
	run_ok gpmu-read -n -r 3 --table sleep 0.01
	assert_lacks "$ERR" duration_time
	assert_match "$ERR" '^ +# Table of individual measurements:$'
	mean=$(echo "$ERR" | awk '/^ +[0-9.]+ \([-+][0-9.]+\) #+$/ { sum += $1 } END { print sum / 3 }')
	assert_near "$(echo "$ERR" | awk '/seconds time elapsed/ { print $1 }')" "$mean" 5
	run_ok gpmu-read -n -x, true
	assert_match "$(field 2,3 .)" '^ns,duration_time'
}

test_verbose_and_quiet() {
	run_ok timed -v true
	assert_match "$ERR" '^duration_time(:u)?: ([0-9]+) \2 \2$'
	run_ok timed -v -j -r 2 -o "$TMP/json" true
	assert_contains "$ERR" 'gpmu-read: run 2'
	assert_eq "$(jq -r .unit "$TMP/json")" ns
	run_status 3 timed --quiet -o "$TMP/json" sh -c 'echo out; exit 3'
	assert_eq "$OUT$ERR $(jq -r .unit "$TMP/json")" 'out ns'
}

test_interval_clear() {
	run_ok script -qec "gpmu-read -e duration_time -p $$ -I 10 --interval-count 3 --interval-clear" /dev/null
	assert_eq "$(grep -c "^$(printf '\033')\\[H.\\[2J# *time" "$TMP/out")" 3
}

test_zeroes_can_be_hidden() {
	sleep 600 &
	defer "kill $!"
	wait_for grep -q '(sleep) S' /proc/$!/stat
	run_ok gpmu-read -x, --hide-zero-events -e task-clock,duration_time -p $! --timeout 1
	assert_eq "$(field 2 . "$OUT")" ns
}

test_a_traced_command_behaves_as_it_would_alone() {
	run_status 9 gpmu-read -x, --per-thread -e task-clock sh -c '
		trap "exit 9" USR1
		sleep 600 & kill -STOP $!
		until grep -q ") [Tt]" /proc/$!/stat; do :; done
		sleep 0.2; grep -q ") [Tt]" /proc/$!/stat || exit 1
		kill $!; kill -CONT $!; wait $!; [ $? = 143 ] && kill -USR1 $$'
	assert_match "$ERR" '^sh-[0-9]+,'
	assert_match "$ERR" '^grep-[0-9]+,'
	run_status 127 gpmu-read --per-thread -e task-clock no-such-command
}

test_exit_status() {
	run_status 7 timed sh -c 'exit 7'
	assert_contains "$ERR" duration_time
	run_status 7 timed -I 10 sh -c 'exit 7'
	run_status 137 timed sh -c 'kill -KILL $$'
	assert_contains "$ERR" 'gpmu-read: sh: Killed'
	assert_contains "$ERR" duration_time
	run_status 127 timed no-such-command
	assert_eq "$ERR" "gpmu-read: cannot run 'no-such-command': command not found"
	run_status 126 timed "$TMP"
	run_status 7 env --ignore-signal=CHLD gpmu-read -e duration_time sh -c 'exit 7'
}

test_the_command_inherits_only_what_the_caller_had() {
	show='ls /proc/$$/fd; ulimit -Sn; env | grep -v ^_= | sort; cat'
	signals='grep ^Sig[BI] /proc/self/status'
	mkfifo "$TMP/fifo"
	exec 9</dev/null
	trap '' HUP
	# shellcheck disable=SC3045
	ulimit -Sn 100
	assert_eq "$(echo in | timed -o "$TMP/counts" --control "fifo:$TMP/fifo" sh -c "$show")" \
		"$(echo in | sh -c "$show")"
	# shellcheck disable=SC2086
	assert_eq "$(timed $signals 2>/dev/null)" "$($signals)"
}

test_signals_reach_the_command() {
	for signal in TERM HUP USR1 PROF; do
		rm -f "$TMP/ready"
		start gpmu-read -x, -e duration_time sh -c \
			"trap 'exit 9' $signal; touch $TMP/ready; while [ -e $TMP/ready ]; do sleep 0.05; done"
		wait_for [ -e "$TMP/ready" ]
		kill -$signal "$PID"
		finish 9
		assert_match "$ERR" '^[0-9]+,ns,duration_time'
	done
}

test_early_counts_are_flagged_and_then_replaced() {
	start gpmu-read -j --strict -e duration_time -o "$TMP/counts" sh -c \
		"trap '' TERM; touch $TMP/ready; while [ -e $TMP/ready ]; do sleep 0.1; done"
	defer "rm -f $TMP/ready"
	wait_for [ -e "$TMP/ready" ]
	kill "$PID"
	wait_for grep -q 'has not ended on SIGTERM' "$TMP/err"
	assert_eq "$(jq -c .flags "$TMP/counts")" '["cut-short"]'
	early=$(jq -r '."counter-value"' "$TMP/counts")
	rm "$TMP/ready"
	finish 0
	assert_eq "$(jq -c "[.flags, (.\"counter-value\" | tonumber > $early)]" "$TMP/counts")" '[[],true]'
}

test_a_run_that_was_cut_short_says_so() {
	run_status 137 timed -j sh -c 'kill -KILL $$'
	assert_eq "$(json flags duration_time)" '[cut-short]'
	run_status 143 timed -x, -I 1h sh -c 'sh -c "kill $PPID"; exec sleep 600'
	assert_contains "$ERR" 'duration_time was cut short'
	run_status 3 timed -j sh -c 'exit 3'
	assert_eq "$(json flags duration_time)" '[]'

	# A signal is the usual end only of a run that has no set length.
	start_counting -j --strict -e duration_time -p $$
	kill "$PID"
	finish 0
	start_counting -j --strict -e duration_time -p $$ --timeout 1h
	kill "$PID"
	finish 125
	assert_eq "$(json flags duration_time "$OUT")" '[cut-short]'
}

test_an_interrupted_run_is_not_one_of_the_repeats() {
	stop_in_run='echo >>$0; [ $(wc -l <$0) -lt $1 ] && exit
		trap "exit 0" TERM; sh -c "kill $PPID"; while :; do sleep 0.05; done'
	run_ok timed -j -r 0 sh -c "$stop_in_run" "$TMP/third" 3
	assert_eq "$(json flags duration_time | xargs)" '[] []'
	assert_contains "$ERR" 'run 3 was interrupted, and is left out'
	run_status 125 timed -j --strict -r 0 sh -c "$stop_in_run" "$TMP/first" 1
	assert_eq "$(json flags counter-value)" '[cut-short]'
}

test_a_stalled_reader_does_not_keep_it_from_ending() {
	stalled_pipe
	run_status 143 timeout -s KILL 60 gpmu-read -e duration_time -I 1 --log-fd 6 --timeout 50 sleep 600
	assert_contains "$ERR" 'its reader has stalled'
	start_counting -e duration_time -p $$ --log-fd 6
	kill -HUP "$PID"
	finish 125
}

test_lost_output_is_a_failure() {
	for redirection in '2>/dev/full' '2>&-' '-o - >/dev/full' '-o - >&-'; do
		run_status 125 sh -c "gpmu-read -e duration_time $redirection true"
	done
	run_status 125 timeout -s KILL 60 gpmu-read -e duration_time -p $$ -I 1 -o /dev/full
	assert_contains "$ERR" 'No space left'
	run_status 125 gpmu-read --list -o /dev/full
}

test_repeated_metrics_come_with_the_elapsed_time() {
	set -- -r 3 -M 'one=task-clock/task-clock'
	begun=$(uptime_ns)
	run_ok gpmu-read -x, "$@" sleep 0.02
	assert_between "$(field 1 ,ns,duration_time)" 20000000 $(($(since "$begun") / 3))
	assert_match "$ERR" ',duration_time(:u)?,[0-9]+\.[0-9]{2}%,'
	run_ok gpmu-read -j "$@" -e duration_time true
	assert_eq "$(json unit duration_time)" ns
	begun=$(uptime_ns)
	run_ok gpmu-read -j --metric-only "$@" sleep 0.02
	assert_between "$(json 'seconds time elapsed' one)" 0.02 "$(($(since "$begun") / 3))e-9"
}

test_timeout() {
	begun=$(uptime_ns)
	run_status 143 timed -x, --timeout 0.1s sleep 600
	assert_between "$(field 1 duration)" 100000000 "$(since "$begun")"
	assert_eq "$(lines "$ERR")" 1
	run_status 143 timed -r 2 --timeout 20 sleep 600
	assert_contains "$ERR" '(2 runs)'
	# The last interval does not call it off.
	run_status 143 timeout 30 gpmu-read -e duration_time -I 10 --interval-count 1 --timeout 200 sleep 600
}

test_a_command_can_still_fail_at_its_timeout() {
	fail_once='[ -e "$0" ] || { trap "$1" TERM; : >"$0"; }; while :; do sleep 0.05; done'
	run_status 3 timed --timeout 1s sh -c "$fail_once" "$TMP/exit" 'exit 3'
	run_status 137 timed --timeout 1s sh -c "$fail_once" "$TMP/kill" 'kill -KILL $$'
	assert_contains "$ERR" 'gpmu-read: sh: Killed'
}

test_intervals_add_up_to_the_summary() {
	run_ok timed -x, -I 20 --summary --header sleep 0.1
	assert_eq "$(echo "$ERR" | head -n 1)" time,value,unit,event,running_ns,percent,metric,metric_unit
	assert_eq "$(field 2 '^[0-9]' | awk '{ n += $1 } END { printf "%.0f", n }')" \
		"$(field 2 ^summary)"
	run_ok timed -x, -I 10 --interval-count 3 -p $$
	assert_eq "$(lines "$OUT")" 3
}

test_repeat() {
	run_ok timed -x, -r 3 --pre "echo pre >>$TMP/log" --post "echo post >>$TMP/log" \
		sh -c "echo run >>$TMP/log"
	assert_eq "$(xargs <"$TMP/log")" 'pre run post pre run post pre run post'
	assert_match "$ERR" '^[0-9]+,ns,duration_time(:u)?,[0-9]+\.[0-9]{2}%,[0-9]+,100.00,,$'
	assert_near "$(field 5 duration)" "$(field 1 duration)" 0.01

	run_status 5 timed -p $$ --timeout 1 --post 'exit 5'
	assert_contains "$ERR" 'the --post command failed'

	third_fails="echo >>$TMP/runs; [ \$(wc -l <$TMP/runs) -lt 3 ] || exit 4"
	run_status 4 timed -r 5 sh -c "$third_fails"
	assert_contains "$ERR" 'run 3 of 5 failed'
	assert_contains "$ERR" '(2 runs)'
	rm "$TMP/runs"
	run_status 4 timed -x, -r 0 sh -c "$third_fails"
	assert_eq "$(field 2 duration | xargs)" 'ns ns'
	assert_contains "$ERR" 'run 3 failed, and is left out'
}

test_it_ends_with_the_process_that_it_counts() {
	sleep 600 &
	sleeper=$!
	defer "kill $sleeper 2>/dev/null"
	start_counting -x, -e duration_time -p " $sleeper, $sleeper"
	kill $sleeper
	finish 0
	assert_match "$OUT" '^[0-9]+,ns,duration_time'
}

test_a_process_is_not_taken_for_dead_when_descriptors_run_out() {
	counted=0
	for limit in 4 5 6 7 8; do
		begun=$(uptime_ns)
		run prlimit --nofile=$limit gpmu-read -x, -e duration_time -p $$ --timeout 100 -o "$TMP/csv"
		[ "$STATUS" = 0 ] || continue
		assert_between "$(field 1 duration "$(cat "$TMP/csv")")" 100000000 "$(since "$begun")"
		counted=$((counted + 1))
	done
	assert [ $counted -gt 0 ]
}

test_output_files() {
	RANK=3 run_ok timed -x, -o "$TMP/%h.%q{RANK}.%%.5%z" true
	assert_eq "$OUT$ERR" ''
	assert_match "$(head -n 1 "$TMP/$(uname -n).3.%.5%z")" '^# started on '
	run_ok timed -j -o "$TMP/%p" sh -c 'echo $PPID'
	assert_eq "$(jq -r .unit "$TMP/$OUT")" ns
	refused 'NO_SUCH_VARIABLE is not set' -e duration_time -o "$TMP/%q{NO_SUCH_VARIABLE}"
	refused 'needs a variable' -e duration_time -o "$TMP/%q{RANK"
	refused 'cannot write to' -e duration_time -o "$TMP/no/file"

	for _ in 1 2; do
		timed -x, --header --append -o "$TMP/both" true
	done
	refused no-such-event -e no-such-event -o "$TMP/both"
	assert_eq "$(cut -d, -f2 "$TMP/both" | xargs)" 'unit ns ns'

	timed -x '\t' --log-fd 5 true 5>"$TMP/five"
	assert_eq "$(cut -f2 "$TMP/five")" ns
}

test_tools_that_share_a_name_lose_nothing() {
	run_ok timed -x, -o "$TMP/file" sh -c 'echo $$; exec gpmu-read -x, -e task-clock -o "$0" true' "$TMP/file"
	assert_contains "$ERR" "writing to '$TMP/file.$OUT', since another process uses"
	assert_contains "$(cat "$TMP/file")" duration_time
	assert_contains "$(cat "$TMP/file.$OUT")" task-clock
	run_ok timed -j -o /dev/stderr sh -c 'echo before >&2; gpmu-read -j -e task-clock -o /dev/stderr true'
	assert_eq "$(cut -c1 "$TMP/err" | xargs)" 'b { {'
}

test_json() {
	run_ok gpmu-read -j -e task-clock -r 2 true
	assert_eq "$(echo "$ERR" | jq -r 'to_entries[] | "\(.key):\(.value | type)"' | xargs)" \
		"counter-value:string unit:string event:string variance:number event-runtime:number \
pcnt-running:number metric-value:string metric-unit:string host:string tier:string backend:string \
flags:array"
}

test_a_name_stays_text() {
	name=$(printf '=a,"b\n\033[m\377')
	ln -s "$(command -v sleep)" "$TMP/$name"
	"$TMP/$name" 600 &
	sleeper=$!
	defer "kill $sleeper"
	wait_for grep -q '^=a' /proc/$sleeper/comm
	set -- -e task-clock --strict --per-thread -p $sleeper --timeout 1
	run_ok gpmu-read -x, "$@"
	assert_contains "$OUT" "\"'=a,\"\"b\\x0a\\x1b[m\\xff-$sleeper\","
	assert_match "$OUT" '",[0-9.]+,msec,task-clock,'
	run_ok gpmu-read -j "$@"
	assert_eq "$(jq -ac .thread "$TMP/out")" "\"=a,\\\"b\\n\\u001b[m\\ufffd-$sleeper\""
	run_ok gpmu-read "$@"
	assert_contains "$OUT" "=a,\"b\\x0a\\x1b[m\\xff-$sleeper"
	refused '\x1b[2J' -r "$(printf '\033[2J')"
}

test_an_undefined_metric_is_empty() {
	set -- -M 'half=task-clock/task-clock/2' -M 'none=task-clock/0'
	run_ok gpmu-read -x, "$@" true
	assert_eq "$(field 6,7 ^, | xargs)" '0.500,half ,none'
	run_ok gpmu-read -x, --metric-only "$@" true
	assert_eq "$(echo "$ERR" | xargs)" 'half,none, 0.500,,'
	run_ok gpmu-read -j --metric-only "$@" true
	assert_eq "$(echo "$ERR" | jq -c '[.half, .none]')" '["0.500",""]'
}

test_list() {
	run_ok gpmu-read --list software
	assert_match "$OUT" '^  page-faults$'
	run_ok gpmu-read --list 'TASK-*' -j
	assert_eq "$(echo "$OUT" | jq -c '[.name, .kind, .available]')" '["task-clock","software",true]'
	run_status 125 gpmu-read --list task-clok
	assert_contains "$ERR" 'did you mean task-clock?'
}

# complete_last WORD...: what Tab offers at the end of that line.
complete_last() {
	bash -c '. /usr/share/bash-completion/bash_completion; . "$0"
		COMP_WORDS=(gpmu-read "$@") COMP_CWORD=$# COMP_LINE="gpmu-read $*"
		COMP_POINT=${#COMP_LINE}
		_gpmu_read gpmu-read 2>/dev/null; echo "${COMPREPLY[*]}"' \
		"$TOP/user/dist/completions/gpmu-read" "$@"
}

test_completion() {
	assert_eq "$(complete_last --per-co)" --per-core
	assert_eq "$(complete_last -I 100 -e cs,TASK-c)" cs,task-clock
	assert_eq "$(complete_last --backend g)" gpmu
	assert_contains "$(complete_last -e cs -- gpmu-rea)" gpmu-read
}

run_tests "$@"
