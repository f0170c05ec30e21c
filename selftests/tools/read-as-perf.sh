#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# perf's own tests of `perf stat`, from Linux 6.12, with gpmu-read in its place. They are slow, so
# the two architectures share out those that would be the same on both.
#
# suite: slow
# timeout: 900
# packages: bash
# packages-x86: python3
# setup: cp -R "$("$TOP/selftests/vm/get-source")/tools/perf/tests/shell" perf-tests
. ./lib.sh

# The scripts that are not run, and why.
LEFT_OUT='
stat_metrics_values.sh    checks sums over the whole top-down tree; gpmu has two levels
test_stat_intel_tpebs.sh  needs the modifier R and --record-tpebs, which the manual lists as refused'

# perf_test SCRIPT: like run.
perf_test() {
	export TMP PATH="$PWD/data/as-perf:$PATH"
	run "perf-tests/$1"
}

# passes SCRIPT PATTERN LEAST: it succeeds and skips nothing, with that many lines that match.
passes() {
	perf_test "$1"
	assert_status 0
	assert_not grep -i skip "$TMP/out"
	[ $# = 1 ] || assert_between "$(grep -c "$2" "$TMP/out")" "$3" 1000
}

test_every_script_is_run_or_left_out() {
	for script in perf-tests/*stat*.sh; do
		grep -qE "^	.*(passes|perf_test) '?$(basename "$script" | sed 's/+/[+]/')" "$0" ||
			assert_contains "$LEFT_OUT" "${script##*/}"
	done
}

# The manual lists record and report as refused. A guest has no register for the topdown-* events,
# so perf skips those two cases as well.
test_stat() {
	perf_test stat.sh
	assert_eq "$(grep -F [ "$TMP/out" | grep -vF '[Success]')" \
		'stat record and report test [Failed]
stat record and script test [Failed]
Topdown event group test [Skipped event parsing failed]
Topdown weak groups test [Skipped event parsing failed]'
	assert_between "$(grep -c Success "$TMP/out")" 4 1000
}

test_arm64_csv_output() {
	passes stat+csv_output.sh Success 12
}

test_arm64_std_output() {
	passes stat+std_output.sh Success 11
}

test_x86_json_output() {
	mkdir "$TMP/lint"
	export PYTHON=lint-later
	passes stat+json_output.sh Success 12
	assert_eq "$(grep -l counter-value "$TMP"/lint/* | wc -l)" 12
	assert python3 -B -c '
import os, runpy, sys
for path in sys.argv[1:]:
    sys.argv = ["lint", "--" + os.path.basename(path), "--file", path]
    runpy.run_path("perf-tests/lib/perf_json_output_lint.py")' "$TMP"/lint/*
}

test_arm64_csv_summary() {
	passes stat+csv_summary.sh
}

test_arm64_shadow_stat() {
	passes stat+shadow_stat.sh
}

test_x86_bpf_counters() {
	passes stat_bpf_counters.sh Success 2
	passes stat_bpf_counters_cgrp.sh
}

test_x86_all_metric_groups() {
	passes stat_all_metricgroups.sh Testing 10
}

test_arm64_all_metrics() {
	passes stat_all_metrics.sh Testing 15
}

# These take <not supported> for a pass, and so need --skip-refused.
test_x86_all_events() {
	export STAT_OPTIONS=--skip-refused
	passes stat_all_pmu.sh Testing 5
	passes stat_all_pfm.sh Testing 2
}

run_tests "$@"
