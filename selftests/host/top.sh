#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# gpmu-top's screen and formats with 288 made-up CPUs, and its command line.
# host-packages: tmux jq
# setup: "$TOP/selftests/top/build-made-up"
. ./lib.sh
. ./data/read-lib.sh
. "$TOP/selftests/top/screen.sh"

show_made_up() {
	open_screen "$1" "$2" ./made-up screen
	shows 'TOTAL'
}

test_288_cpus_fit_80x24() {
	show_made_up 80 24
	shows '^CPU SKT EXEC  IPC FREQ AFREQ L3MISS L2MISS L3HIT L2HIT L3CLK L2CLK  C0% READ~  >$'
	shows '^SKT   1 '
	shows '^READ~ is an estimate'
	shows ' 1-9/288$'
	# The heat map has every CPU: one not counted, 64 warm and one hot.
	map=$(screen | sed -n '3,7s/^....//p' | tr -d ' \n')
	assert_eq ${#map} 288
	assert_match "$map" '^1{7}-1{92}5{64}1{36}91{87}$'
	assert_contains "$(terminal capture-pane -ep)" "$(printf '\033[41m9')"
	press m
	shows ' 1-14/288$'
	shows '^EXEC: Instructions for each cycle of the nominal clock$'
}

test_sorting() {
	show_made_up 80 24
	press Right s
	shows 'highest IPC 1-9/288$'
	shows '^IPC by CPU, 0 to 4.00: 0123456789  Instructions for each cycle$'
	assert_eq "$(screen | awk 'NR == 9 || NR == 10 { print $1 }' | xargs)" '200 100'
	press r End
	shows 'lowest IPC 280-288/288$'
	# What was not counted is not the lowest.
	assert_eq "$(screen | awk 'NR == 16 || NR == 17 { print $1 }' | xargs)" '200 7'
}

test_scrolling() {
	show_made_up 80 24
	press Up Down NPage
	shows ' 11-19/288$'
	press End Down Up
	shows '^286   1 '
	shows ' 279-287/288$'
	press Home
	shows '^0     0 '
	# shellcheck disable=SC2046
	press $(yes Right | head -n 30)
	shows '^CPU SKT<.* SLOT% COREIPC UTIL%$'
	shows '^UTIL% by CPU'
}

test_resizing() {
	show_made_up 80 24
	terminal resize-window -x 160 -y 50
	shows ' INST CYCLES SLOT% COREIPC UTIL%$'
	shows ' 1-37/288$'
	terminal resize-window -x 40 -y 8
	shows ' 1-4/288$'
	shows '^TOTAL '
	terminal resize-window -x 10 -y 2
	shows '^Needs'
	press Right End s '?' '?' Home
	terminal resize-window -x 80 -y 24
	shows ' 1-9/288$'
}

test_views_and_help() {
	show_made_up 80 24
	press Tab
	shows '\[topdown\]'
	shows '^0     0   10.0  10.0  72.5     7.5 .* F{3}S{3}B{21}R{2}$'
	press '?'
	shows '^RETIRE% +Slots .*; R in the bar$'
	press '?' 5
	shows '^No PCIe traffic'
	press q
	shows '^status 0'
}

test_names_fit_and_stay_text() {
	show_made_up 80 24
	press 7
	shows '\[containers\] processes made-up enhanced 1.0s$'
	shows '^CONTAINER {24}CYC%  IPC '
	shows '^a-long-nam~d4f9c6b5-x2x9q/server 12.5 0.50 '
	press Right s
	shows 'highest IPC'
	assert_match "$(screen | sed -n 4p)" '^odd/\\x1b\[2J\\xff\?\? +100 4.00 '
	terminal resize-window -x 76 -y 24
	shows 'processes +enhanced 1.0s$'
}

# The power view has /proc/stat's column on any machine, so this is gpmu-top itself.
test_live_screen() {
	open_screen 80 24 gpmu-top power 0.1
	shows '^TOTAL .*[0-9]'
	press BTab
	shows '\[pcie\]'
	press Tab
	terminal resize-window -x 50 -y 10
	shows '^\[power\] '
	shows '^TOTAL .*[0-9]'
	press C-c
	shows '^status 0'
}

test_a_stopped_terminal_does_not_keep_it_from_ending() {
	open_screen 80 24 "sh -c 'echo \$\$ >$TMP/pid; exec gpmu-top power 0.01'"
	shows '^TOTAL .*[0-9]'
	press C-s Tab
	sleep 0.2
	kill "$(cat "$TMP/pid")"
	wait_for [ ! -e "/proc/$(cat "$TMP/pid")" ]
}

test_unusable_terminal() {
	open_screen 100 24 TERM=dumb gpmu-top power
	shows "terminal of type 'dumb'; set TERM, or use -b"
	shows '^status 125'
}

test_formats_agree() {
	run_ok ./made-up plain
	assert_match "$OUT" '^200   1 4\.00 4\.00 0\.25  0\.25   5\.0G '
	assert_match "$OUT" '^7     0( +-){17}$'
	assert_match "$OUT" '^In MB/s: READ~\.$'
	run_ok ./made-up csv
	assert_match "$OUT" '^time,seconds,scope,name,socket,scaled,flagged,exec,ipc,'
	assert_match "$OUT" ',1,cpu,cpu200,1,0,0,4,4,0\.25,0\.25,5037498624,'
	assert_match "$OUT" ',cpu7,0,0,0,{17}$'
	assert_eq "$(awk -F, '{ print NF }' "$TMP/out" | uniq -c | xargs)" '292 24'
	run_ok ./made-up json
	assert_eq "$(jq -c '[.view, (.rows | length, .[200].cpu, .[200].ipc, .[7].ipc, .[-1].name)]' "$TMP/out")" \
		'["core",291,200,4,null,"total"]'
}

test_sensor_protocol() {
	printf '%s\r\n' cpu200/ipc 'total/c0_residency?' cpu7/ipc '' cpu999/ipc ipc '?' \
		"cpu0/ipc$(printf '%999s' x)" ' quit ' cpu0/ipc | ./made-up sensor >"$TMP/got"
	{
		echo 'ksysguardd 1.2.0'
		printf 'ksysguardd> %s\n' 4.000000 "$(printf 'Share of the time not halted\t0\t100\t%%')" \
			'' 'ksysguardd> UNKNOWN COMMAND' 'UNKNOWN COMMAND' 'UNKNOWN COMMAND' 'UNKNOWN COMMAND'
		printf 'ksysguardd> '
	} | diff - "$TMP/got"
	assert_eq "$(echo monitors | ./made-up sensor | grep -c '	float$')" $((291 * 17))
}

test_a_flagged_figure_is_never_shown_as_sound() {
	run_ok ./made-up csv
	assert_eq "$(field 4,7 ',1,[01],1,' "$OUT")" cpu250,1
	run_ok ./made-up json
	assert_eq "$(jq -c '.rows[250] | [.flagged, .flags]' "$TMP/out")" '[true,["missed"]]'
	run_ok ./made-up plain
	assert_match "$OUT" '^A count may be too low'
	assert_eq "$(echo cpu250/ipc | ./made-up sensor | sed -n 2p)" 'ksysguardd> '
}

test_lost_output_is_a_failure() {
	for redirection in '-o /dev/full' '>/dev/full' '>&-'; do
		run_status 125 sh -c "gpmu-top power --csv -n 1 0.01 $redirection"
	done
	stalled_pipe
	run_status 125 timeout --preserve-status -k 60 1 sh -c 'exec gpmu-top power 0.01 >&6'
	assert_contains "$ERR" 'its reader has stalled'
}

test_bad_command_lines() {
	for case in 'cores|unexpected' 'core memory|one view' '1 2|one delay' '0|DELAY' '-n 0|-n' \
		'sleep 1|put -- before' '--csv -j|only one of' '--sensor -- true|takes no command' \
		'--sensor processes|rows that stay' '--containers -p 1|cannot be used' '--containers -G /|together'; do
		# shellcheck disable=SC2086
		run_status 125 gpmu-top ${case%|*}
		assert_contains "$ERR" "${case#*|}"
	done
}

run_tests "$@"
