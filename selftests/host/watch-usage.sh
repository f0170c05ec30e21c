#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# What gpmu-watch refuses before it looks at the machine, and its manual, completion and unit.
#
# host-packages: systemd bash-completion
. ./lib.sh

# refused MESSAGE ARGUMENT...
refused() {
	local message="$1"
	shift
	run_status 125 gpmu-watch "$@"
	assert_contains "$ERR" "gpmu-watch: $message"
	assert_eq "$OUT" ''
}

test_bad_numbers() {
	refused "--every: 'many' is not a whole number" -e cycles --every many
	refused "--every: '1.5' is not a whole number" -e cycles --every 1.5
	refused "--every: '0' is out of range" -e cycles --every 0
	refused "--once: '4611686018427387905' is out of range" -e cycles --once 4611686018427387905
	refused "--above: '5M' has no period" -e cycles --above 5M
	refused "--above: 'week' is not a period" -e cycles --above 5M/week
	refused "--above: '9ms' is out of range" -e cycles --above 5M/9ms
	refused "--above: '25h' is out of range" -e cycles --above 5M/25h
	refused "--below: 'nan' is not a number" -M ipc --below nan
	refused "--for: 'ever' is not a duration" -M ipc --below 1 --for ever
	refused "--name: '$(printf %064d 0)' cannot be a label" -e cycles --name "$(printf %064d 0)"
	refused "--exec-max: '0' is out of range" --exec-max 0
}

test_flags_that_do_not_belong_together() {
	refused '-e cycles has no threshold' -e cycles -e instructions --every 1M
	refused '-M ipc has no threshold' -M ipc --for 5s
	refused '--every needs something to watch' --every 1M
	refused "--once: '2M' is a second threshold" -e cycles --every 1M --once 2M
	refused "--below: '1' is a second threshold" -M ipc --above 2 --below 1
	refused '--every: ipc is a metric' -M ipc --every 1M
	refused '--below: cycles is an event' -e cycles --below 1M
	refused 'cycles: only an alert above a rate is cleared' -e cycles --every 5 --clear-below 1
	refused 'cycles: the level that clears' -e cycles --above 5/s --clear-below 6
	refused '-M ipc: --clear-below needs' -M ipc --below 1 --clear-below 0.5
	refused '--exec is given twice' --exec true --exec false
	refused 'a listener gets' -C 0
}

test_every_option_is_in_the_manual_and_completed() {
	run_ok gpmu-watch --help
	options=$(grep -oE -- '--[a-z][-a-z]*' "$TMP/out" | grep -vx -- --list | sort -u)
	assert_contains "$options" --exec-max
	sed 's/\\-/-/g; s/\\f.//g' "$TOP/user/man/gpmu-watch.1" >"$TMP/manual"
	for option in $options; do
		assert grep -qE -- "$option([^-a-z]|\$)" "$TMP/manual"
	done
	# shellcheck disable=SC2016
	run_ok bash -c '. /usr/share/bash-completion/bash_completion; . "$0"
		COMP_WORDS=(gpmu-watch --) COMP_CWORD=1 COMP_LINE="gpmu-watch --" COMP_POINT=13
		_gpmu_watch gpmu-watch -- gpmu-watch
		printf "%s\n" "${COMPREPLY[@]}" | sort' "$TOP/user/dist/completions/gpmu-watch"
	assert_eq "$OUT" "$options"
}

test_systemd_accepts_the_unit() {
	sed "s|^ExecStart=|&$BUILD/user/bin/|" "$TOP/user/dist/gpmu-watch@.service" \
		>"$TMP/gpmu-watch@x.service"
	run_ok systemd-analyze verify --man=no "$TMP/gpmu-watch@x.service"
	assert_lacks "$ERR" gpmu-watch
}

run_tests "$@"
