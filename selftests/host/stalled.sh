#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2016
# Output that is closed or whose reader has stalled, in gpmu-watch and gpmu-export.
. ./lib.sh

# Raises an alert at its first sample.
WATCH="gpmu-watch -I 10 -M t=task-clock --above -1"

# full_pipe: $TMP/pipe has a reader that never reads, and no room.
full_pipe() {
	mkfifo "$TMP/pipe"
	exec 8<>"$TMP/pipe"
	head -c 65536 /dev/zero >&8
}

has_ended() { ! grep -qs '^State:.[^Z]' "/proc/$1/status"; }

is_blocked() {
	! has_ended "$1" || fail "it has ended"
	grep -qE "$2" "/proc/$1/wchan"
}

# signal_when_blocked SIGNAL WCHAN: to the last job, which must then end. Sets $STATUS.
signal_when_blocked() {
	defer "kill -9 $! 2>/dev/null"
	wait_for is_blocked $! "$2"
	kill -s "$1" $!
	wait_for has_ended $!
	STATUS=0
	wait $! || STATUS=$?
}

test_a_signal_ends_a_tool_whose_reader_has_stalled() {
	full_pipe
	$WATCH -p $$ >"$TMP/pipe" 2>"$TMP/log" &
	signal_when_blocked HUP pipe_write
	assert_status 125
	assert_eq "$(cat "$TMP/log")" 'gpmu-watch: cannot write the output: its reader has stalled'

	# Here it is a message that blocks.
	gpmu-export --once -I 1 -e duration_time -p $$ >/dev/null 2>"$TMP/pipe" &
	signal_when_blocked TERM pipe_write
}

test_a_signal_reaches_the_command_while_the_output_stalls() {
	full_pipe
	$WATCH -- sleep 600 >"$TMP/pipe" &
	signal_when_blocked TERM pipe_write
	assert_status 143
}

test_a_fifo_that_nobody_opens() {
	mkfifo "$TMP/pipe"
	$WATCH -p $$ -o "$TMP/pipe" &
	signal_when_blocked TERM 'wait_for_partner|fifo_open'
	assert_status 125
}

test_a_slow_reader_loses_nothing() {
	full_pipe
	gpmu-export --once -e duration_time -- true >"$TMP/pipe" &
	wait_for is_blocked $! pipe_write
	sleep 2.5
	assert timeout 60 grep -aq '^gpmu_events_total' <&8
	assert wait $!
}

test_closed_output_is_an_error_and_stays_closed_for_the_command() {
	run_status 125 sh -c 'gpmu-export --once -e duration_time -- sh -c "! [ -e /proc/self/fd/1 ]" >&-'
	assert_contains "$ERR" 'cannot write the output: Bad file descriptor'
}

run_tests "$@"
