#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016
# The test runner must never take a failure for a pass.
. ./lib.sh

# verdict BODY [SECONDS]: run a test with that body as selftests/run does, and tally it.
verdict() {
	cp -R lib.sh kselftest batch "$TMP"
	printf '#!/bin/sh\n. ./lib.sh\n%s\n' "$1" >"$TMP/sample"
	chmod +x "$TMP/sample"
	echo "sample ${2:-100} unloaded" >"$TMP/list"
	(cd "$TMP" && sh batch) 2>&1 | cat >"$TMP/log"
	run awk -f "$TOP/selftests/tally.awk" "$TMP/log"
}

test_cases_are_counted() {
	verdict "$(printf '%s\n' 'test_a() { true; }' 'test_b() { skip why; }' run_tests)"
	assert_status 0
	assert_eq "$OUT" '1 passed, 0 failed, 1 skipped'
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
