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

# The page is served from a file, and no host name resolves.
show() {
	run_ok chromium --headless --no-sandbox --disable-gpu --disable-background-networking \
		--host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir="$TMP/profile" --dump-dom \
		"file://$TMP/page.html"
}

test_chromium_shows_the_pages() {
	for ranks in 4 1000; do
		TITLE='<img src=x><script>document.write(6*7)</script>' made_up_job "$TMP/$ranks" $ranks 3
		gpmu-report --html "$TMP/page.html" "$TMP/$ranks"
		show
		assert_match "$OUT" '<body><h1>The slowest is rank 3 on node1'
		assert_match "$OUT" '<rect [^>]*class="mark"><title>rank 3 on node1: 2 '
		assert_contains "$OUT" '&lt;script&gt;document.write'
		assert_not grep -E '<(img|script|link)' "$TMP/out"
	done
}

run_tests "$@"
