#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# gpmu-profile's names, output and options, on made-up samples.
# shellcheck disable=SC2016
. ./lib.sh
. ./data/profile-lib.sh
. ./data/profile-self.sh

test_functions_lines_and_the_exact_sum() {
	build_self
	library alpha -g
	held alpha.so '-x, --header' hit alpha 600,240 hit to_hidden 10,30 hit self 390,730
	assert_match "$ERR" '^function,object,name,value,low,high,samples,flags$'
	assert_eq "$(cell alpha cycles 2) $(cell alpha cycles 4) $(cell alpha cycles 7)" "$TMP/alpha.so 600000 600"
	assert_eq "$(cell find instructions 2) $(cell find instructions 4)" "$SELF 730000"
	assert_eq "$(cell alpha ipc 4) $(cell hidden instructions 4) [$(cell hidden ipc 4)]" '0.4 30000 []'
	assert_eq "$(total cycles) $(cell '[remainder]' cycles 4)" '1000007 7'
	assert_contains "$ERR" 'alpha has 60% of the cycles, at an IPC of 0.40 ± 0.06.'

	held alpha.so '-j --by LINE' hit alpha 600,240
	assert_match "$ERR" "^\\{\"function\":\"alpha\",\"object\":\"$TMP/alpha.so\",\"file\":\"$TMP/alpha.c\",\"line\":3,\"event\":\"cycles\",\"count\":600000,\"low\":[0-9]+,\"high\":600007,\"samples\":600,\"flags\":\\[\\]\\}$"
	held alpha.so '--rows 1' hit alpha 600,240 hit to_hidden 10,30 hit self 390,730
	assert_match "$ERR" '^ +60.0% ± +3.2 +24.0% ± +2.8 +0.40 ± 0.06 +alpha +alpha.so$'
	assert_match "$ERR" '^ +40.0% ± .* \[2 more\]$'
	held alpha.so '--by object' hit alpha 510 hit to_hidden 10 hit self 480
	assert_contains "$ERR" "$TMP/alpha.so has 52% of the cycles, at an IPC of 0"
	assert_contains "$ERR" "; $SELF may have as much."
}

# The events are cycles, instructions, the back end's slots, all slots, and memory's.
test_the_finding_names_a_bottleneck_only_if_it_is_sure() {
	build_self
	for case in '700,1000,600:, and is memory bound.' '700,1000,100:, and is core bound.' \
		'700,1000,350:, and is back-end bound.' '190,1000,100:[0-9].'; do
		run_ok "$SELF" -M ipc,backend_bound,memory_bound,core_bound -- hit self "100,50,${case%:*}"
		assert_match "$ERR" "^ find has 100% .*${case#*:}\$"
	done
	run_ok "$SELF" -- hit self 19,19
	assert_contains "$ERR" 'No finding: no function has 20 samples'
}

test_stripped_files_and_separate_debug_files() {
	build_self
	library alpha -g
	address=$(nm alpha.so | sed -n 's/^0*\(.*\) t hidden$/\1/p')
	objcopy --only-keep-debug alpha.so alpha.debug
	objcopy --strip-all --add-gnu-debuglink=alpha.debug alpha.so
	held alpha.so '-x, --by line' hit to_hidden 5
	assert_contains "$ERR" "hidden,$TMP/alpha.so,$TMP/alpha.c,1,cycles,5000,"

	# Another build's debug file gives no name, and nor does a server.
	library beta -g
	objcopy --only-keep-debug beta.so alpha.debug
	mkdir -p "server/buildid/$(readelf -n alpha.so | sed -n 's/.*Build ID: //p')"
	DEBUGINFOD_URLS=file://$TMP/server DEBUGINFOD_CACHE_PATH=$TMP/cache held alpha.so -x, hit to_hidden 5 hit alpha 3
	assert_eq "$(cell "alpha.so+0x$address" cycles 4) $(cell alpha cycles 4)" '5000 3000'
	assert_not [ -e cache ]
}

test_cxx_names_and_generated_code() {
	build_self
	echo 'namespace grid { template <class T> T relax(T x) { return x; } template int relax(int); }' >grid.cc
	g++ -shared -fPIC -o grid.so grid.cc
	held grid.so -j hit _ZN4grid5relaxIiEET_S1_ 1 code "$(printf 'py::a "b"\033')" 2 code old,new 3 code - 4
	assert_contains "$ERR" '{"function":"int grid::relax<int>(int)",'
	assert_contains "$ERR" '{"function":"py::a \"b\"\u001B","object":"[generated]","event":"cycles","count":2000,'
	assert_contains "$ERR" '{"function":"[generated]","object":"[generated]","event":"cycles","count":7000,'
	held grid.so '' code "$(printf 'red\033[31m')" 50
	assert_contains "$ERR" ' red\x1b[31m has 100%'
}

# The two libraries are laid out alike, and each is loaded where the other was.
test_no_sample_gets_the_name_of_another_library() {
	build_self
	library alpha
	library omega
	alpha="open $TMP/alpha.so" omega="open $TMP/omega.so"
	for steps in "$alpha hit alpha 5 close $omega look 10" "$omega look 10 close $alpha hit alpha 5 close" \
		"$omega look 1 close $alpha hit alpha 5 close $omega look 1 close $alpha look 1"; do
		# shellcheck disable=SC2086
		run_ok "$SELF" -x, -- $steps
		assert_eq "$(cell '[unknown]' cycles 4)" 5000
	done
	# shellcheck disable=SC2086
	run_ok "$SELF" -x, -- hit self 100 $alpha hit alpha 50 close
	assert_eq "$(cell find cycles 6)" 150007
	# shellcheck disable=SC2086
	run_ok "$SELF" -x, -- $alpha look 1 hit alpha 5 look 9 close $omega look 1 hit omega 3 look 9 close
	assert_eq "$(cell alpha cycles 4) $(cell omega cycles 4)" '5000 3000'

	# A file that is replaced keeps its names, and one that is written over has none.
	held alpha.so -x, hit alpha 5 look 1 close run 'cp omega.so new && mv new alpha.so'
	assert_eq "$(cell alpha cycles 4)" 5000
	library alpha
	held alpha.so -x, hit alpha 5 look 1 close run 'cp omega.so alpha.so'
	assert_match "$ERR" '^alpha.so\+0x[0-9a-f]+,[^,]*,cycles,5000,'
}

test_damaged_files() {
	build_self
	library alpha -g
	run_ok "$SELF" -- damage alpha.so 400
	assert_match "$OUT" '^[1-9][0-9]+ named$'
}

test_bad_options() {
	for case in '--by file:give function, line, object or thread' '-c 0:out of range' '--rerun -p 1:give one after --' \
		'--pprof -:a file of its own' '--save a --pprof a:a file of its own' '-j -x,:cannot be used together' \
		'-e page-faults true:page-faults cannot be sampled'; do
		# shellcheck disable=SC2086
		run_status 125 gpmu-profile ${case%%:*}
		assert_contains "$ERR" "${case#*:}"
	done
	for option in $(gpmu-profile --help | grep -oE -- ' --[a-z][a-z-]+' | grep -vx ' --list'); do
		assert grep -qF -- "$(echo "$option" | sed 's/-/\\-/g')" "$TOP/user/man/gpmu-profile.1"
	done
}

run_tests "$@"
