#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# What a job with regions leaves when it does not reach its exit, and that it ends as it would have.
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
	start sleeps
	run_status 7 doomed ignores
	assert_match "$ERR" "^libgpmu: process [0-9]+ adds its id to the file's name"
	finish TERM 143
	assert_eq "$(cat "$TMP"/saved* | grep -c '"type":"end"')" 2
}

test_a_file_that_cannot_be_saved_is_named_and_the_report_stays() {
	run_status 7 env GPMU_SAVE="$TMP/none/saved" doomed ignores
	assert_match "$ERR" "^libgpmu: cannot save to '$TMP/none/saved': No such"
	assert_match "$ERR" '^  step +1 '
}

run_tests "$@"
