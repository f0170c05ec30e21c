#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2016,SC2030,SC2031
# What a job with regions leaves when it does not reach its exit, or shares its files' names.
. ./lib.sh

export GPMU_EVENTS=task-clock

start() {
	export GPMU_SAVE="$TMP/saved"
	: >"$TMP/said"
	doomed "$1" >"$TMP/said" 2>"$TMP/report" &
	PID=$!
	defer "kill -KILL $PID 2>/dev/null"
	wait_for grep -q ready "$TMP/said"
}

# finish SIGNAL STATUS
finish() {
	kill -"$1" "$PID"
	STATUS=0 DEFERRED=''
	wait "$PID" || STATUS=$?
	assert_status "$2"
	REPORT=$(cat "$TMP/report")
}

test_sigterm_reports_saves_and_kills() {
	for mode in sleeps churns churns churns; do
		start $mode
		finish TERM 143
		assert_eq "$(cat "$TMP/said")" ready
		assert_match "$REPORT" '^job +0 +[0-9.]+ +[1-9][0-9]* .*\[cut-short\] \[not ended\]$'
		assert_match "$REPORT" '^  step +[1-9].*\[cut-short\]'
		run_ok gpmu-report "$TMP/saved"
		assert_match "$OUT" 'step'
		assert_contains "$OUT$ERR" cut
		assert_lacks "$OUT$ERR" incomplete
	done
}

test_a_program_keeps_its_own_handling() {
	for mode in handles chains sigwaits; do
		start $mode
		finish TERM 7
		assert_match "$REPORT" '^  step +1 +[0-9.]+ +[0-9]+$'
	done
	run_status 7 doomed ignores
	run_status 7 doomed forks
	assert_eq "$(echo "$ERR" | grep -c '^job')" 1
}

test_a_handler_that_quits_leaves_the_last_checkpoint() {
	start quits
	wait_for grep -q '"type":"run"' "$TMP/saved"
	finish TERM 7
	run_ok gpmu-report "$TMP/saved"
	assert_match "$OUT" 'step'
	assert_contains "$OUT$ERR" incomplete
}

test_the_process_ends_with_its_last_thread() {
	for mode in leaves leaves-to-thread; do
		run_ok timeout -s KILL 60 doomed $mode
		assert_match "$ERR" '^ *step +1 '
	done
}

test_processes_that_share_a_name_lose_nothing() {
	export GPMU_REPORT="$TMP/table"
	start sleeps
	run_status 7 doomed ignores
	assert_match "$ERR" "^libgpmu: writing to '$TMP/saved.[0-9]+', since another process uses"
	finish TERM 143
	assert_contains "$REPORT" "writing to '$TMP/table.$PID'"
	assert_eq "$(cat "$TMP"/saved* | grep -c '"type":"end"')" 2
	assert_eq "$(cat "$TMP"/table* | grep -c '^job')" 2
}

# Each rank has started before any goes on, as in MPI. The last has no region until the rest have ended.
test_ranks_that_end_at_different_times_lose_nothing() {
	mkdir "$TMP/job"
	cd "$TMP/job"
	export GPMU_REPORT=table GPMU_SAVE=run.gpmu PMI_SIZE=9
	mkfifo ../early ../late
	exec 3<>../early 4<>../late
	{ read -r _ <&4 && PMI_RANK=8 exec doomed ignores; } 2>/dev/null &
	late=$! early=''
	for rank in 0 1 2 3 4 5 6 7; do
		{ read -r _ <&3 && PMI_RANK=$rank exec doomed ignores; } &
		early="$early $!"
	done 2>/dev/null
	sleep 0.05
	printf '\n\n\n\n\n\n\n\n' >&3
	# shellcheck disable=SC2086
	wait $early || :
	# A process on another host has the same id.
	echo namesake >table.$late
	echo >&4
	wait $late || :
	assert_eq "$(cat table.$late) $(grep -c 'of rank 8' table.$late.2)" 'namesake 1'
	assert_eq "$(sed -n 's/.* of rank //p' table* | sort | xargs)" '0 1 2 3 4 5 6 7 8'
	run_ok gpmu-report --per-rank -x, .
	assert_eq "$(grep -c ^elapsed "$TMP/out")" 9
}

test_each_rank_can_name_its_report() {
	cd "$TMP"
	for rank in 0 1 2 3; do GPMU_REPORT='r.%q{PMI_RANK}' PMI_RANK=$rank doomed ignores & done
	wait
	assert_eq "$(grep 'of rank' r.* | sed 's/:.* /:/' | xargs)" 'r.0:0 r.1:1 r.2:2 r.3:3'
}

test_a_later_run_replaces_the_files() {
	cd "$TMP"
	seq 1000 >table
	for rank in 1 2 3; do
		run_status 7 env GPMU_REPORT=table GPMU_SAVE=saved PMI_RANK=$rank doomed ignores
		assert_eq "$ERR$(echo table* saved*) $(grep -vc '^ *[a-z]' table)" 'table saved 0'
		assert_match "$(cat table)" "of rank $rank"
	done
}

test_processes_can_share_a_stream() {
	cd "$TMP"
	run_status 7 env GPMU_REPORT=/dev/stderr sh -c 'echo before >&2; doomed ignores & doomed ignores; wait $!'
	assert_eq "$(grep -E '^(before|job|libgpmu)' err | cut -d' ' -f1 | xargs)" 'before job job'
	mkfifo fifo
	exec 3<>fifo
	for GPMU_REPORT in /dev/null fifo; do
		export GPMU_REPORT
		run_status 7 sh -c 'doomed ignores & doomed ignores; wait $!'
		assert_eq "$ERR" ''
	done
	echo end >&3
	assert_eq "$(sed '/^end/q' <&3 | grep -c '^job') $(echo fifo*)" '2 fifo'
}

test_a_file_that_cannot_be_saved_is_named_and_the_report_stays() {
	run_status 7 env GPMU_SAVE="$TMP/none/saved" doomed ignores
	assert_match "$ERR" "^libgpmu: cannot save to '$TMP/none/saved': No such"
	assert_match "$ERR" '^  step +1 '
}

run_tests "$@"
