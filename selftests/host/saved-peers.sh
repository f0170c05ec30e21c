#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Saved runs beside the real things: mpiexec, SciPy and Chromium; and a job of 10,000 ranks.
#
# host-packages: jq mpich python3-scipy chromium time
# suite: slow
# timeout: 900
# shellcheck disable=SC2016
. ./lib.sh
. ./data/saved.sh

test_mpiexec_with_one_slow_rank() {
	cd "$TMP"
	mpiexec.mpich -launcher fork -n 4 gpmu-read --quiet -e task-clock --save '%q{PMI_RANK}.gpmu' -- \
		sh -c '[ "$PMI_RANK" != 2 ] || sleep 3' </dev/null
	run_ok gpmu-report --strict .
	assert_contains "$OUT" "The slowest is rank 2 on $(uname -n)"
	rm 3.gpmu
	run_status 125 gpmu-report --strict .
	assert_contains "$ERR" 'missing ranks, which the sums lack: 3'
}

test_whole_mpi_jobs_are_compared() {
	cd "$TMP"
	mkdir 0 0.5
	for run in 1 2 3 4; do
		for side in 0 0.5; do
			mpiexec.mpich -launcher fork -n 2 gpmu-read --quiet -e task-clock \
				--save "$side/$run.%q{PMI_RANK}.gpmu" -- sleep $side </dev/null
		done
	done
	run_status 1 gpmu-compare --as-runs --fail-above elapsed=10% 0 0.5
	assert_contains "$OUT" 'New: 0.5 (4 runs of 2 ranks)'
}

test_the_statistics_agree_with_scipy() {
	cd "$TMP"
	made_up -1 -1 1:1:1 >model
	/usr/bin/python3 "$TOP/selftests/data/check-statistics.py" model
}

test_ten_thousand_ranks_take_little_memory() {
	made_up_job "$TMP/job" 10000 7321
	run_ok /usr/bin/time -o "$TMP/cost" -f '%M KiB, %U s user, %S s system' gpmu-report --strict -j "$TMP/job"
	cat "$TMP/cost"
	assert_eq "$(field instructions:u .value) $(field elapsed .maximum_rank)" '40000000000 7321'
	assert_between "$(cut -d' ' -f1 "$TMP/cost")" 1 16000
}

# The pages come from files, and no host name resolves.
test_chromium_shows_the_pages() {
	cd "$TMP"
	markup='<img src=x><script>document.write(6*7)</script>'
	for ranks in 4 1000; do
		TITLE=$markup made_up_job $ranks $ranks 3
		gpmu-report --html $ranks.html $ranks
	done
	gpmu-report --html topdown.html "$SAMPLES/1-x86-topdown.gpmu"
	for side in old new; do
		made_up_items regions -1 -1 "<img>::1000:2:3:-1:paused $(printf %0300d 0)::500:2:3" >$side
	done
	gpmu-report --html regions.html old
	gpmu-compare --html changes.html old new >/dev/null

	cp "$TOP/selftests/data/measure-pages.html" .
	[ "$(id -u)" != 0 ] || set -- --no-sandbox
	run_ok chromium "$@" --headless --disable-gpu --disable-quic --no-first-run --disable-sync \
		--disable-background-networking --disable-component-update --user-data-dir="$TMP/profile" \
		--host-resolver-rules='MAP * ~NOTFOUND' --allow-file-access-from-files --dump-dom \
		"file://$TMP/measure-pages.html#4,1000,topdown,regions,changes"
	echo "$OUT" | sed -n 's|^<output>\(.*\)</output>$|\1|p' | base64 -d >out
	for page in 4 1000 topdown regions changes; do
		assert_eq "$(field $page '[.first[:4], .foreign, .overflow]')" '["<h1>",0,0]'
	done
	for ranks in 4 1000; do
		assert_contains "$(field $ranks .first)" 'The slowest is rank 3 on node1'
		assert_contains "$(field $ranks .text)" "$markup"
		assert_eq "$(field $ranks .marked)" '["rank 3 on node1: 2",true]'
	done
	assert_eq "$(field 4 .bars) $(field 1000 .bars)" '4 250'
	assert_near "$(field topdown '.shares[:4] | add')" 100 2
	assert_contains "$(field topdown .text)" 'Over time'
	assert_eq "$(field regions '[.drawings, .flags]')" '[2,["paused"]]'
	assert_eq "$(field changes '[.drawings, .flags]')" '[9,["paused"]]'
	assert_contains "$(field changes .text)" '<img>'
}

run_tests "$@"
