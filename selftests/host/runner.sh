#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016
# The test runner must never take a failure for a pass.
. ./lib.sh

# verdict BODY [SECONDS [may-skip]]: run a test with that body as selftests/run does, and tally it.
verdict() {
	cp -R lib.sh kselftest batch "$TMP"
	printf '#!/bin/sh\n. ./lib.sh\n%s\n' "$1" >"$TMP/sample"
	chmod +x "$TMP/sample"
	echo "sample ${2:-100} unloaded" >"$TMP/list"
	(cd "$TMP" && echo "@ ${3:-must-run} here" && sh batch) 2>&1 | cat >"$TMP/log"
	run awk -f "$TOP/selftests/tally.awk" "$TMP/log"
}

test_a_skip_fails_unless_the_batch_may_skip() {
	body=$(printf '%s\n' 'test_a() { true; }' 'test_b() { skip why; }' run_tests)
	verdict "$body" 100 may-skip
	assert_status 0
	assert_eq "$OUT" "$(printf '%s\n' '# skipped: here: sample:b' '1 passed, 0 failed, 1 skipped')"
	verdict "$body"
	assert_status 1
	assert_contains "$OUT" '1 passed, 1 failed, 0 skipped'
	verdict 'exit 4'
	assert_contains "$OUT" '0 passed, 1 failed, 0 skipped'
}

test_a_case_for_the_other_architecture_is_left_out() {
	verdict "$(printf '%s\n' 'test_x86_a() { is_x86; }' 'test_arm64_a() { is_arm64; }' run_tests)"
	assert_eq "$OUT" '1 passed, 0 failed, 0 skipped'
}

test_a_long_batch_is_split_and_the_longest_runs_first() {
	printf '%s\t%s\n' 'x86 6.1 big|a.c' 300 'x86 6.1 big|b.c' 200 'x86 6.1 big|c.sh' 90 \
		'x86 6.1 big|d.c' 20 'x86 6.1 small|a.c' 250 >"$TMP/times"
	run_ok env CACHE="$TMP" JOBS=1 bash -ec '. "$TOP/selftests/vm/balance.sh"
		keys=("x86 6.1 small" "x86 6.1 big")
		declare -A batches=([${keys[0]}]="a.c " [${keys[1]}]="d.c c.sh b.c a.c ") weights=()
		load_times; split_batches; longest_first
		for key in "${keys[@]}"; do echo "$key:" ${batches[$key]}; done'
	assert_eq "$OUT" "$(printf 'x86 6.1 %s\n' 'big part=1: a.c' 'small: a.c' 'big part=2: b.c' \
		'big part=3: c.sh d.c')"
}

test_every_assertion_can_fail() {
	for check in 'false; true' 'assert false' 'assert_not true' 'assert_eq 1 2' 'run_ok false' \
		'assert_contains abc x' 'assert_lacks abc b' 'assert_match abc ^b' \
		'assert_between 10 2 9' 'assert_between "" 0 9' 'assert_near 103 100 2' \
		'assert_near nan 0 2' 'defer true; false'; do
		verdict "$(printf '%s\n' "test_a() { $check; }" run_tests)"
		assert_status 1
		assert_contains "$OUT" '0 passed, 1 failed'
	done
}

test_a_crash_after_a_pass_fails() {
	verdict 'echo ok 1 first; kill -SEGV $$'
	assert_contains "$OUT" '1 passed, 1 failed'
}

test_a_test_that_runs_nothing_fails() {
	verdict true
	assert_contains "$OUT" '0 passed, 1 failed'
}

test_a_test_that_hangs_fails() {
	verdict 'exec sleep 60' 1
	assert_contains "$OUT" TIMEOUT
	assert_status 1
}

run_tests "$@"
