#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2086,SC2016
# The module counts at the same time as the real perf, PAPI and the NMI watchdog.
#
# suite: kernels
# guest: emeraldrapids
# guest-routine: axion
# host-packages: libpapi-dev
# packages-x86: libpapi7.0
# setup: [ "$ARCH" != x86 ] || gcc -O2 -o helpers/papi-count data/papi-count.c -lpapi
. ./lib.sh
. ./data/lapper.sh

WATCHDOG=/proc/sys/kernel/nmi_watchdog

# Sets a command line for each party. Each counts the lapper while the command after it runs.
prepare_parties() {
	start_lapper "$TMP"
	defer "kill $LAPPER; echo 0 >$WATCHDOG"
	# PAPI takes Debian's 3 for a refusal, even as root.
	echo 2 >/proc/sys/kernel/perf_event_paranoid
	gpmu="gpmu-read --backend gpmu --strict -x, -o $TMP/gpmu -p $LAPPER
		-e instructions:u,cycles:u,branches:u,L2_RQSTS.MISS:u --"
	stat="perf stat -x, -o $TMP/stat -p $LAPPER -e instructions:u,branches:u --"
	record="perf record -q -N -B --synth=no -c 1000000 -e instructions:u -o $TMP/data -p $LAPPER --"
	# Debian 12's PAPI is older than Emerald Rapids, which has the PMU of Sapphire Rapids.
	papi="env LIBPFM_FORCE_PMU=spr papi-count $LAPPER $TMP/papi"
}

# counted FILE EVENT: its count in that CSV, if it had a counter all the time.
counted() { awk -F, -v event="$2" '$3 == event && $5 == "100.00" { print $1 }' "$TMP/$1"; }

# The registers are read while all count. Only the watchdog counts cycles in kernel mode.
all_are_exact() {
	assert_eq "$(counted gpmu instructions:u)" $LAP
	assert_eq "$(counted gpmu cycles:u)" $((2 * LAP))
	assert_eq "$(counted gpmu branches:u)" 5000004
	assert_near "$(counted gpmu L2_RQSTS.MISS:u)" $((LAP * 0x3f24 / 65536)) 0.001
	assert_eq "$(counted stat instructions:u)" $LAP
	assert_eq "$(counted stat branches:u)" 5000004
	assert_eq "$(cat "$TMP/papi")" $LAP
	assert_eq "$(perf script -i "$TMP/data" -F ip | wc -l)" 10
	assert_match "$OUT" '[ ,]cycles \(user kernel interrupt\)|(cycles|THREAD.*), user, kernel, interrupt'
}

test_x86_gpmu_first() {
	prepare_parties
	run_ok $gpmu $stat $record $papi sh -c "echo 1 >$WATCHDOG; lap; gpmu-ctl regs -C 1"
	all_are_exact
}

test_x86_gpmu_last() {
	prepare_parties
	echo 1 >$WATCHDOG
	run_ok $papi $record $stat $gpmu sh -c 'lap; gpmu-ctl regs -C 1'
	all_are_exact
}

# service COMMAND...: runs until the case ends, and is counting on return.
service() {
	"$@" >>"$TMP/services" 2>&1 &
	defer "kill $!; wait $!"
	wait_for status_has "\(pid $!, root\), counting"
}

status_has() { gpmu-ctl status | grep -qE -- "$1"; }

test_answers_beside_the_exporter_and_three_watches() {
	service gpmu-export --listen 127.0.0.1:0
	for event in instructions branches branch-misses; do
		service gpmu-watch -a -e $event --every 100G
	done
	run_ok gpmu-ctl status
	assert_eq "$(grep -c 'gpmu-watch (pid .* every 100000000000$' "$TMP/out")" 3
	assert_match "$OUT" '^for perf +[1-9] general'
	assert_perf_records

	run gpmu-read -j --topdown -- burn 1 200
	if [ "$STATUS" = 0 ]; then
		assert_match "$ERR" '"verdict" *: *"[^"]*[0-9]%'
	else
		# Arm's top-down formulas need more counters at once than the watches leave.
		assert is_arm64
		assert_status 125
		assert_match "$ERR" 'process [1-9].*`gpmu-ctl status`'
	fi
}

run_tests "$@"
