#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# The emulated guests, as the kernel's own PMU drivers see them. Every other test trusts them.
#
# module: unloaded
. ./lib.sh

if is_x86; then
	instructions=rc0 standard=r3f24 filtered=r412e
else
	instructions=r8 standard=r17 filtered=r37
fi

count() { perf stat -x, -e "$1:u" loop 2>&1 | cut -d, -f1; }
tally() { pmu-tally | cut -d' ' -f"$1"; }

test_instructions_are_exact() {
	assert_eq "$(count $instructions)" 2000004
}

test_an_event_counts_its_code_every_65536_instructions() {
	assert_near "$(count $standard)" $((2000004 * 0x${standard#r} / 65536)) 0.2
}

test_an_event_above_the_tier_stays_at_zero() {
	assert_eq "$(count $filtered)" 0
}

test_accesses_and_interrupts_are_tallied() {
	writes=$(tally 2) interrupts=$(tally 3)
	assert_eq "$(tally 2)" "$writes"
	run_ok perf record -o "$TMP/data" -B -N --no-bpf-event -c 190000 -e $instructions:u loop
	assert [ "$(tally 2)" -gt "$writes" ]
	assert_eq $(($(tally 3) - interrupts)) 10
}

test_users() {
	assert_eq "$(as-user user id -Gn | tr ' ' '\n' | sort | xargs)" 'gpmu user'
	assert_eq "$(as-user nobody id -Gn)" nogroup
	assert_eq "$(as-user other printf '%s|' 'a  b' -x)" 'a  b|-x|'
}

run_tests "$@"
