#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# The emulated guests, as the kernel's own PMU drivers see them. Every other test trusts them.
#
# module: unloaded
# suite: routine
. ./lib.sh

if is_x86; then
	instructions=rc0 standard=r3f24 filtered=r412e
else
	instructions=r8 standard=r17 filtered=r37
fi

count() { perf stat -x, -e "$1:u" loop 2>&1 | cut -d, -f1; }

# Samples the loop ten times, and sets $interrupts to how many the model raised.
record() {
	perf_keep_rate
	interrupts=$(vpmu tally interrupts)
	run_ok perf record -o "$TMP/data" -N --no-bpf-event --synth=no -c 190000 "$@" \
		-e $instructions:u loop
	interrupts=$(($(vpmu tally interrupts) - interrupts))
}

test_instructions_are_exact() {
	assert_eq "$(count $instructions)" 2000004
}

test_an_event_counts_its_code_every_65536_instructions() {
	assert_near "$(count $standard)" $((2000004 * 0x${standard#r} / 65536)) 0.2
}

test_an_event_above_the_tier_stays_at_zero() {
	assert_eq "$(count $filtered)" 0
}

test_perf_takes_every_sample() {
	writes=$(vpmu tally writes)
	assert_eq "$(vpmu tally writes)" "$writes"
	record
	assert_contains "$ERR" '(10 samples)'
	assert_eq "$interrupts" 10
	assert [ "$(vpmu tally writes)" -gt "$writes" ]
}

test_interrupts_can_be_missing() {
	vpmu interrupts off
	record -B
	assert_eq "$interrupts" 0
}

test_settings_change_while_the_guest_runs() {
	vpmu rate 50
	assert_near "$(count $instructions)" 1000002 0.001
	vpmu rate 100 tier architectural
	assert_eq "$(count $standard)" 0
	vpmu allow ${filtered#r}
	assert [ "$(count $filtered)" -gt 0 ]
	vpmu room 0 0
	assert_eq "$(count $instructions)" 0
	run_status 2 vpmu rate 101
	run_status 1 vpmu zero 99
}

test_the_next_case_has_the_defaults() {
	assert_eq "$(count $instructions)" 2000004
}

test_x86_perf_sees_a_c4() {
	assert_match "$(dmesg)" 'fixed-purpose (events|counters): +4'
	assert_contains "$(dmesg)" "'cache misses' unavailable"
}

test_arm64_perf_sees_a_c4a() {
	assert_match "$(dmesg)" 'PMU driver, 6 (\(.*\) )?counters available'
}

test_users() {
	assert_eq "$(as-user user id -Gn | tr ' ' '\n' | sort | xargs)" 'gpmu user'
	assert_eq "$(as-user nobody id -Gn)" nogroup
	assert_eq "$(as-user other printf '%s|' 'a  b' -x)" 'a  b|-x|'
}

run_tests "$@"
