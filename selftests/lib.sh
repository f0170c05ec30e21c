# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2034
# For shell tests: define functions named test_*, then call run_tests "$@".
# Each runs in a subshell under `set -e`, with an empty directory in $TMP.

# shellcheck disable=SC1091
. ./kselftest/ktap_helpers.sh

# fail MESSAGE: end this case as failed, showing the last `run`.
fail() {
	echo "$*"
	[ -z "${RAN:-}" ] ||
		printf '%s\n' "command: $RAN" "status: $STATUS" "stdout: $OUT" "stderr: $ERR"
	exit "$KSFT_FAIL"
} >&2

# skip REASON: end this case as skipped.
skip() {
	echo "$*" >"$TMP.skip"
	exit 0
}

# defer 'SHELL COMMAND': run it when this case ends, however it ends. Last first.
defer() {
	DEFERRED="$*; ${DEFERRED:-}"
	trap 'set +e; eval "$DEFERRED"' EXIT
}

# run COMMAND...: sets $STATUS, $OUT and $ERR. The exact bytes are in $TMP/out and $TMP/err.
run() {
	RAN=$* STATUS=0
	"$@" >"$TMP/out" 2>"$TMP/err" || STATUS=$?
	OUT=$(cat "$TMP/out")
	ERR=$(cat "$TMP/err")
}

# run_status STATUS COMMAND...: run, and expect that status. run_ok expects 0.
run_status() {
	local want="$1"
	shift
	run "$@"
	assert_status "$want"
}
run_ok() { run_status 0 "$@"; }

# The value under test comes first.
assert() { "$@" || fail "failed: $*"; }
assert_not() { ! "$@" || fail "should have failed: $*"; }
assert_status() { [ "$STATUS" = "$1" ] || fail "expected status $1"; }
assert_eq() { [ "$1" = "$2" ] || fail "got '$1', expected '$2'"; }
assert_contains() { case $1 in *"$2"*) ;; *) fail "no '$2' in '$1'" ;; esac; }
assert_lacks() { case $1 in *"$2"*) fail "unexpected '$2' in '$1'" ;; esac; }
assert_match() { printf '%s\n' "$1" | grep -qE -- "$2" || fail "no line matches /$2/ in '$1'"; }

# assert_between VALUE LOW HIGH: bounds included; fractions are fine.
assert_between() {
	awk -v v="$1" -v low="$2" -v high="$3" \
		'BEGIN { exit !(v ~ /^-?[0-9][0-9.e+-]*$/ && v + 0 >= low && v + 0 <= high) }' ||
		fail "'$1' is not between $2 and $3"
}

# assert_near VALUE EXPECTED PERCENT
assert_near() {
	awk -v v="$1" -v want="$2" -v percent="$3" \
		'BEGIN { d = v > want + 0 ? v - want : want - v
			 exit !(v ~ /^[0-9][0-9.e+-]*$/ && d <= want * percent / 100) }' ||
		fail "'$1' is not within $3% of $2"
}

# The period is fixed: perf starts a frequency with one that a short program may never reach.
assert_perf_records() {
	run_ok perf record -c 1000000 -e cycles:u -o "$TMP/perf.data" -- burn 1 64
	assert_match "$ERR" '\([1-9][0-9]* samples\)'
}

# wait_for COMMAND...: until it succeeds; fails the case after a minute or more.
wait_for() {
	local tries=600
	until "$@"; do
		[ $((tries -= 1)) -gt 0 ] || fail "gave up waiting for: $*"
		sleep 0.1
	done
}

# Until the case ends, slow interrupts do not have perf lower its rate and throttle its samples.
perf_keep_rate() {
	local percent=/proc/sys/kernel/perf_cpu_time_max_percent
	defer "echo $(cat $percent) >$percent"
	echo 100000 >/proc/sys/kernel/perf_event_max_sample_rate
	echo 0 >$percent
}

is_x86() { [ "$(uname -m)" = x86_64 ]; }
is_arm64() { [ "$(uname -m)" = aarch64 ]; }
# Whether a program takes the time of its own instructions: not on the host's clock or a slow kernel.
time_is_steady() { is_arm64 && [ -n "$GPMU_EMULATED" ] && [ "$GPMU_KERNEL" != debug ]; }

# run_tests [CASE...]: every test_CASE function of this script, in order, or those named.
# A CASE that starts with x86_ or arm64_ runs only there. Each gets the emulated PMU as it booted.
run_tests() {
	local name status scratch other=x86
	! is_x86 || other=arm64
	# shellcheck disable=SC2046
	[ $# -gt 0 ] || set -- $(sed -n 's/^test_\([A-Za-z0-9_]*\) *().*/\1/p' "$0")
	# shellcheck disable=SC2046
	set -- $(printf '%s\n' "$@" | grep -v "^${other}_")
	scratch=$(mktemp -d)
	chmod 755 "$scratch"
	ktap_print_header
	ktap_set_plan $#
	set +e
	for name; do
		TMP=$scratch/$name
		mkdir -m 777 "$TMP"
		(
			set -e
			"test_$name"
		) >"$TMP.log" 2>&1
		status=$?
		[ -z "$GPMU_EMULATED" ] || vpmu restore
		sed 's/^/# /' "$TMP.log"
		if [ $status != 0 ]; then
			ktap_print_msg "$name ended with status $status"
			ktap_test_fail "$name"
		elif [ -e "$TMP.skip" ]; then
			ktap_print_msg "$(cat "$TMP.skip")"
			ktap_test_skip "$name"
		else
			ktap_test_pass "$name"
		fi
	done
	rm -rf "$scratch"
	ktap_finished
}
