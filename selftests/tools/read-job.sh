#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# gpmu-read in a batch job: under MPI, in a German locale, and ended by the scheduler.
#
# suite: slow
# packages: mpich
# host-packages: locales
# setup: mkdir -p locales && localedef -i de_DE -f ISO-8859-1 locales/de_DE
# shellcheck disable=SC2016
. ./lib.sh
. ./data/read-lib.sh

test_each_rank_has_its_own_file() {
	# A rank speaks to the launcher over a descriptor that it must inherit.
	run_ok mpiexec.mpich -n 3 gpmu-read -x, -e instructions:u -o "$TMP/rank%q{PMI_RANK}" -- sh -c '
		echo "cmd=init pmi_version=1 pmi_subversion=1" >&"$PMI_FD"; read -r reply <&"$PMI_FD"
		echo "$reply"
		echo cmd=finalize >&"$PMI_FD"; read -r reply <&"$PMI_FD"
		exec burn 1 $((2 + 2 * PMI_RANK))'
	assert_eq "$(echo "$OUT" | grep -c response_to_init)" 3
	for rank in 0 1 2; do
		assert_between "$(field 1 instructions "$(cat "$TMP/rank$rank")")" \
			$((2000000 + 2000000 * rank)) $((3000000 + 2000000 * rank))
	done
}

test_sigterm_leaves_the_counts() {
	for backend in gpmu perf; do
		# First the tool alone, and then its whole process group.
		for whom in '' -; do
			rm -f "$TMP/ready"
			start setsid gpmu-read --backend $backend -x, -e instructions:u -o "$TMP/counts" \
				sh -c "loop; touch $TMP/ready; exec sleep 600"
			wait_for [ -e "$TMP/ready" ]
			kill -TERM "$whom$PID"
			finish 143
			assert_between "$(field 1 instructions "$(cat "$TMP/counts")")" 2000004 3000000
		done
	done
}

test_a_decimal_comma_is_for_people_only() {
	export LOCPATH="$PWD/locales" LC_ALL=de_DE
	set -- -e task-clock,instructions:u -M 'half=instructions * 0.5 / instructions' -r 2
	run_ok gpmu-read "$@" loop
	assert_match "$ERR" '^ +2\.000\.004 +instructions:u( |$)'
	assert_match "$ERR" '[0-9],[0-9]{2} msec task-clock'
	assert_match "$ERR" '# +0,500 half'
	run_ok gpmu-read --no-big-num "$@" loop
	assert_match "$ERR" '^ +2000004 +instructions:u( |$)'

	run_ok gpmu-read -x, -I 600.5s "$@" sh -c 'echo "$LC_ALL"'
	assert_contains "$OUT" de_DE
	assert_eq "$(echo "$ERR" | awk -F, '{ print NF }' | sort -u)" 9
	assert_match "$ERR" '^[0-9]+\.[0-9]{9},[0-9]+\.[0-9]{2},msec,task-clock,0\.00%,[0-9]+,100\.00,'
	assert_match "$ERR" ',0\.500,half$'
	run_ok gpmu-read -j "$@" loop
	assert_contains "$ERR" '"counter-value" : "2000004.000000"'
	assert_not grep '[0-9],[0-9]' "$TMP/err"
}

run_tests "$@"
