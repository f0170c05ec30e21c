#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# gpmu-read --save, gpmu-report and gpmu-compare, on clocks, made-up files and the samples.
#
# host-packages: jq bash-completion
# shellcheck disable=SC2016
. ./lib.sh
. ./data/saved.sh

export LC_ALL=C
save() { gpmu-read -e task-clock --save "$TMP/run" "$@"; }

test_help_pages_and_completion() {
	for tool in gpmu-report gpmu-compare; do
		run_ok $tool --help
		assert_eq "$(echo "$OUT" | awk 'length > 80')" ''
		page=$(tr -d '\134' <"$TOP/user/man/$tool.1")
		for option in $(echo "$OUT" | sed 's/gpmu-read --[a-z]*//' | grep -oE -- '--[a-z][a-z-]+'); do
			assert_contains "$page" "$option"
		done
		run_ok bash -c '. /usr/share/bash-completion/bash_completion; . "$1"
			COMP_WORDS=("$0" --ht) COMP_CWORD=1 COMP_LINE="$0 --ht" COMP_POINT=${#COMP_LINE}
			"_${0/-/_}" "$0" --ht "$0"; echo "${COMPREPLY[@]}"' $tool "$TOP/user/dist/completions/$tool"
		assert_eq "$OUT" --html
	done
}

test_a_run_is_shown_again_as_it_was() {
	for options in '' '-r 3 --table' '-I 20 --summary' '--per-thread' '-M x=task-clock*2 --metric-only'; do
		# shellcheck disable=SC2086
		run_ok save $options -- sleep 0.05
		live=$ERR
		run_ok gpmu-report --strict "$TMP/run"
		assert_eq "$OUT" "$live"
	done
	run_ok save -j -r 2 -M x=task-clock -- true
	live=$ERR
	run_ok gpmu-report -j "$TMP/run"
	assert_eq "$OUT" "$live"
	run_ok save -r 2 -M x=task-clock -- true
	run_ok gpmu-report -x, "$TMP/run"
	assert_match "$OUT" '^[1-9][0-9]+,ns,duration_time,'
}

# A profile's intervals, which are in later columns, are no part of its file.
test_every_release_s_samples_read_the_same() {
	for sample in "$SAMPLES"/*.gpmu; do
		gpmu-report -x, "$sample" | cut -d, -f-16 | diff - "${sample%.gpmu}.csv"
	done
	sample=$SAMPLES/1-arm-sockets.gpmu
	sum() { jq -s "[.[] | select(.type == \"run\").parts[0].rows[$2].values[$1].count] | add" "$sample"; }
	run_ok gpmu-report --total -j -M cpi --metric-only "$sample"
	assert_near "$(jq -r .cpi "$TMP/out")" "$(echo "$(sum 1 '') $(sum 0 '')" | awk '{ print $1 / $2 }')" 1
	run_ok gpmu-report -A -x, "$sample"
	assert_match "$OUT" "^ *summary,CPU3,$(sum 0 3),,instructions,"
	jq -c 'if .type == "cpu" then .cluster = 40 + .cpu % 2 | .l3 = 70 else . end' "$sample" >"$TMP/run"
	assert_contains "$(gpmu-report --per-cluster "$TMP/run")" -CLS41
	assert_contains "$(gpmu-report --per-cache "$TMP/run")" -L3-ID70
}

test_a_metric_needs_its_inputs_in_one_mode() {
	made_up -1 -1 1000:6000:3000 >"$TMP/run"
	run_ok gpmu-report -x, --metric-only -M cpi,twice=2*ipc "$TMP/run"
	assert_match "$OUT" '^0.500,4.00,$'
	run_status 125 gpmu-report -M branch_mpki "$TMP/run"
	assert_contains "$ERR" 'branch_mpki needs branch-misses, which the run did not count'
	# Events that -G paired with different cgroups have no ratio.
	jq -c 'if .parts then .parts = [range(2) as $i | .parts[0] | .events = [$i] | .rows[0].values |= [.[$i]]]
		else . end' "$TMP/run" >"$TMP/paired"
	run_ok gpmu-report -j --per-rank "$TMP/paired"
	assert_eq "$(field cycles:u .value) $(field ipc .value)" '3000 null'
	sed -i 's/\["user"\]/["kernel"]/' "$TMP/run"
	run_status 125 gpmu-report -M ipc "$TMP/run"
}

test_an_old_file_stays_until_there_are_counts() {
	echo precious >"$TMP/run"
	run_status 125 save -e no-such-event -- true
	run_status 127 save -- "$TMP/missing"
	run_status 137 save -- sh -c 'kill -9 $PPID'
	run_status 125 sh -c 'trap "" XFSZ; ulimit -f 1; exec "$@"' - gpmu-read -e task-clock --quiet \
		--save "$TMP/run" -- true
	assert_eq "$(cat "$TMP/run") $(find "$TMP" -name '.gpmu*')" 'precious '
	run_status 125 save -- gpmu-read -e task-clock --save "$TMP/run" -- true
	assert_contains "$ERR" 'another process is saving'
	run_status 125 gpmu-read -e task-clock --save "$TMP/no/run" -- touch "$TMP/ran"
	assert_not test -e "$TMP/ran"
	run_status 125 gpmu-report --html "$TMP/run" "$TMP/run"
	assert_contains "$ERR" 'would overwrite the saved run'
}

test_a_killed_job_gives_what_it_has() {
	run_status 137 save -I 20 -- sh -c \
		'until [ "$(wc -l <"$0")" -ge 4 ]; do sleep 0.02; done; kill -9 $PPID' "$TMP/run"
	sum=$(jq -s '[.[1:][].parts[0].rows[0].values[0].count] | add / 1e6' "$TMP/run")
	printf '{"type":"interval","ru' >>"$TMP/run"
	run_ok gpmu-report --total -j "$TMP/run"
	assert_contains "$ERR" 'is incomplete'
	assert_eq "$(jq -c .flags "$TMP/out")" '["cut-short"]'
	assert_near "$(jq -r '."counter-value"' "$TMP/out")" "$sum" 0.001
	run_status 125 gpmu-report --strict "$TMP/run"
}

refused() {
	sed "$1" "$TMP/good" >"$TMP/bad"
	run_status 125 gpmu-report "$TMP/bad"
	assert_match "$ERR" "/bad:$2"
}

test_bad_files_get_their_line_and_cause() {
	made_up -1 -1 '1:2:3 4:5:6' >"$TMP/good"
	refused '1s/.*/PERFILE2/' '1: this is not a saved run'
	refused 's/"version":1/"version":2/' '1: the file has version 2 .* newer'
	refused 's/"counts"/"trace"/' "1: .*'trace', which is newer"
	refused '3s/"raw":5/"raw":-5/' '3: .*"raw" is not a whole number'
	refused '2s/}$//' '2: the file is damaged'
	refused 2d '2: .*run 2 stands where run 1 should'
	refused 3d '3: .*it has 1 of its 2 runs'
	refused "\$r $TMP/good" '5: .*two files had been joined'
	refused d '1: the file is empty'
	made_up_items regions -1 -1 'a::1:2:3 b::4:5:6' >"$TMP/good"
	refused 3d '3: .*the run has 1 of its 2 items'
	refused '2s/,{"count":3,"flags":\[\]}//' '2: .*an item has 1 values for 2 events'
	refused '1s/regions/counts/' '4: .*no part has event 0'
}

test_ordinary_and_later_variants_are_read() {
	made_up -1 -1 '1:"18446744073709551615":3' >"$TMP/good"
	sed '1s/^/\xef\xbb\xbf/; s/^{"type"/\n{"type":"later"}\n{"new":1,"type"/; s/$/\r/' "$TMP/good" >"$TMP/run"
	run_ok gpmu-report --strict -x, "$TMP/run"
	assert_match "$OUT" '^18446744073709551615,,instructions:u,'
	made_up -1 -1 1:2:3:later-flag >"$TMP/run"
	run_status 125 gpmu-report --strict "$TMP/run"
}

test_only_the_rank_comes_from_the_environment() {
	for name in PMI_RANK OMPI_COMM_WORLD_RANK PMIX_RANK SLURM_PROCID RANK; do
		env $name=5 TOKEN=secret gpmu-read --quiet -e task-clock --save "$TMP/%q{$name}" -- true "$(printf 'a\377')"
		assert_eq "$(jq -ac 'select(.format) | [.rank, .command[1]]' "$TMP/5")" '[5,"a\ufffd"]'
		assert_not grep secret "$TMP/5"
	done
	SLURM_PROCID=1 TORCHELASTIC_RUN_ID=none RANK=9 WORLD_SIZE=16 save --quiet -- true
	assert_eq "$(jq -c 'select(.format) | [.rank, .ranks]' "$TMP/run")" '[9,16]'
}

test_ranks_are_summed_before_ratios() {
	mkdir "$TMP/job"
	made_up 0 3 1000:9000:1000 >"$TMP/job/0"
	made_up 1 3 1000:1000:1000 >"$TMP/job/1"
	made_up 2 3 4000:2000:8000 >"$TMP/job/2"
	run_ok gpmu-report --strict -j "$TMP/job"
	assert_eq "$(field ipc '[.value, .minimum, .maximum, .maximum_rank]')" '[1.2,0.25,9,0]'
	assert_eq "$(field elapsed '[.value, .mean, .imbalance]')" '[4,2,100]'
	assert_eq "$(field instructions:u .value)" 12000
	assert_contains "$OUT" 'The slowest is rank 2 on node1: it took 4 s, 100% above the mean.'

	run_ok gpmu-report -j "$TMP"/job/[01]
	assert_contains "$ERR" 'missing ranks, which the sums lack: 2'
	assert_eq "$(field cycles:u .flags)" '["partial"]'
	assert_contains "$OUT" 'about the same time'
	run_status 125 gpmu-report --strict "$TMP/job" "$TMP/job/1"
	assert_contains "$ERR" 'repeated ranks, which the sums have more than once: 1 '
	sed -i s/T12:/T09:/ "$TMP/job/1"
	run_ok gpmu-report "$TMP/job"
	assert_contains "$ERR" 'may be of an earlier job'
	sed -i s/cycles:u/branches:u/ "$TMP/job/1"
	run_status 125 gpmu-report "$TMP/job"
	assert_contains "$ERR" 'counts other events'
	made_up_items regions 1 3 a::1:2:3 >"$TMP/job/1"
	run_status 125 gpmu-report "$TMP/job"
	assert_contains "$ERR" 'different kinds of saved run'
}

test_ranks_that_wait_for_each_other_differ_in_their_counts() {
	cd "$TMP"
	for rank in 0 1 2 3; do made_up $rank 4 "1000:$((rank == 1 ? 2000 : 6000)):8000" >$rank.gpmu; done
	run_ok gpmu-report -j .
	assert_contains "$OUT" 'rank 1 on node0 stands out most: its instructions:u is 60% below the mean'
}

test_regions_are_summed_over_ranks() {
	cd "$TMP"
	# The files are not in order of rank, and the threads' items add nothing.
	made_up_items regions 0 3 'solve::2000:900:100 solve::9:600:75:71 solve::9:300:25:72 solve/sweep::1000:1:1' >c.gpmu
	made_up_items regions 1 3 'solve::2000:100:100 solve/sweep::1000:1:1 io::50:7:7' >b.gpmu
	made_up_items regions 2 3 'solve::8000:200:800 solve/sweep::7000:1:1' >a.gpmu
	run_ok gpmu-report --strict -j -M 'ipc,rate=instructions/duration_time,cpu=cycles/cpu_time' .
	assert_eq "$(field instructions:u '[.value, .calls, .maximum_rank]' solve)" '[1200,9,0]'
	assert_eq "$(field elapsed '[.value, .mean, .imbalance, .maximum_rank]' solve)" '[8,4,100,2]'
	assert_eq "$(field ipc .value solve) $(field rate .value solve) $(field cpu .value solve)" '1.2 150 null'
	assert_eq "$(field cycles:u .thread_imbalance solve) $(field cycles:u .value io)" '50 7'
	assert_contains "$OUT" 'most uneven region is solve/sweep: rank 2 on node1 spent 7 s there'
	run_ok sh -c 'cat c.gpmu | gpmu-report /dev/stdin'
	assert_match "$OUT" '^ solve +20.0% +3 +2 +900 +100 +9 +50.0%$'

	made_up_items regions 2 3 'solve::8000:0:0:-1:not-counted io::1:1:1:-1:disturbed' >a.gpmu
	run_status 125 gpmu-report --strict -j .
	assert_eq "$(field cycles:u '[.value, .flags]' solve)" '[200,["partial"]]'
	assert_eq "$(field ipc '[.value, .flags]' io)" '[null,["disturbed"]]'
	run_ok gpmu-report -j b.gpmu c.gpmu
	assert_eq "$(field elapsed .flags io)" '["partial"]'
}

# profile OBJECT CYCLES_OF_RELAX [MORE]
profile() {
	made_up_items profile -1 -1 "tiny:$1:0:5000:9000 main:$1:0:5000000:2500000 relax:$1:0:2400000:$2
		init:/lib/libc.so.6:0:90000:90000 init:$1:0:900000:1301000${3:+ $3}"
}

test_a_profile_has_intervals() {
	profile /a/solver 6100000 >"$TMP/run"
	run_ok gpmu-report --strict -j "$TMP/run"
	# By Wilson's formula with the continuity correction, for 6,100 samples in 10,000.
	assert_eq "$(field cycles:u '[.low, .high | . / 1000 | round] + [.samples]' relax)" '[6003,6196,6100]'
	assert_eq "$(field ipc '.low < 0.39 and .high > 0.4' relax) $(field ipc .value tiny)" 'true null'
	assert_contains "$OUT" 'The function relax has 61% of the cycles:u, and its ipc is 0.3934 ('
	run_ok gpmu-report "$TMP/run"
	assert_eq "$(awk '$2 == "solver" { printf "%s ", $1 }' "$TMP/out")" 'relax main init tiny '
}

test_the_function_that_changed_is_named() {
	cd "$TMP"
	profile /a/solver-old 6100000 >old
	profile /b/solver 3000000 fresh:/b/solver:0:50000:90000 >new
	run_ok gpmu-compare -j old new
	assert_contains "$OUT" 'The function that changed most is relax: its cycles:u fell by 50.82%.'
	assert_eq "$(jq -r 'select(.item and .finding != "same" and .p) | .item' out | sort -u | xargs)" 'fresh relax'
	assert_eq "$(field cycles:u .change init | xargs)" '0 0'
	# That is significant by itself, but not as one of twelve.
	profile /a/solver-old 6250000 >new
	run_ok gpmu-compare -j old new
	assert_eq "$(field cycles:u '.change_low > 0' relax)" true
	assert_contains "$OUT" 'No function changed significantly.'
	sed -i '1s/"title"/"view":["thread"],&/' old new
	run_ok gpmu-compare old new
	assert_contains "$OUT" 'only the totals are compared'
}

test_the_region_that_changed_is_named() {
	cd "$TMP"
	mkdir old new
	made_up_items regions 0 2 'solve::4000:900007:1 solve/sweep::3900:800007:1 io::5:2000:1' >model
	for file in 1.0 1.1 2.0 2.1 3.0 3.1 4.0 4.1 5.0 5.1 6.0 6.1; do
		sed "s/\"rank\":0/\"rank\":${file#*.}/; s/00007/0000${file%.*}/" model >old/$file
		sed 's/:90000\(.\),/:50000\1,/; s/:80000\(.\),/:40000\1,/; s/:2000,/:9000,/' old/$file >new/$file
	done
	run_ok gpmu-compare -j --strict --as-runs old new
	assert_eq "$(field instructions:u '[.old, .new, .new_runs, .finding]' solve)" '[1800007,1000007,6,"lower"]'
	assert_contains "$OUT" 'The region that changed most is solve/sweep: its instructions:u fell by 50.00%.'
	run_ok gpmu-compare -j old/1.0 new/1.0
	assert_match "$OUT" 'too few runs to know: 1 and 1. Make at least 6 .* moved most is solve/sweep'
	sed -i '$d' new/3.1
	run_status 125 gpmu-compare --as-runs --fail-above elapsed=1% old new
	assert_contains "$OUT" 'whose job was killed or still runs: new/3.1'
}

runs() { for i in 1 2 3 4 5 6; do echo "$((1000 + i)):$(($1 + i)):$((50000 - i))${2:+:$2}"; done; }

test_comparisons_and_gates() {
	cd "$TMP"
	made_up -1 -1 "$(runs 100000)" >old
	made_up -1 -1 "$(runs 105000)" >new
	run_ok gpmu-compare -j old new
	assert_eq "$(field instructions:u '[.old, .old_low, .old_high, .finding]')" '[100003.5,100001,100006,"higher"]'
	assert_near "$(field instructions:u .p)" 0.0021645 0.01
	assert_match "$OUT" 'elapsed time shows no significant difference. What moved most is .* rose by 5.00%'
	run_ok gpmu-compare old old --fail-above elapsed=0%
	assert_eq "$(tail -n 1 out)" ' There is no significant difference.'
	run_status 1 gpmu-compare --fail-above Instructions=2% old new
	run_ok gpmu-compare --fail-above instructions:u=6% --fail-below ipc=1% old new
	run_status 1 gpmu-compare --fail-below cpi=2% old new
	run_status 125 gpmu-compare --fail-above branches=2% old new
	run_status 125 gpmu-compare --fail-above elapsed=2 old new

	made_up -1 -1 "$(runs 100000 scaled)" >flagged
	run_status 125 gpmu-compare --fail-above ipc=2% old flagged
	assert_contains "$OUT" 'cannot be judged: its counts are flagged as scaled'
	sed '$d' old >killed
	run_status 125 gpmu-compare --fail-above ipc=2% old killed
	PLATFORM=graniterapids TIER=enhanced made_up -1 -1 1:1:1 >few
	run_status 125 gpmu-compare --fail-above ipc=2% old few
	assert_contains "$OUT" 'too few runs to know'
	assert_contains "$OUT" 'the machines differ: emeraldrapids, then graniterapids'
	assert_contains "$OUT" 'the tiers differ: standard, then enhanced'

	mkdir job
	for rank in 0 1; do made_up $rank 2 "$(runs 100000)" >job/$rank.gpmu; done
	run_ok gpmu-compare -j old job
	assert_eq "$(field instructions:u '[.change, .new_runs]')" '[100,6]'
}

verdict() { "$@" -j | jq -r '.verdict // empty'; }

test_no_verdict_is_silent_on_a_flag() {
	cd "$TMP"
	made_up -1 -1 "$(runs 100000)" >old
	# Only the time moves, and only the instructions are flagged.
	made_up -1 -1 "$(runs 100000 disturbed | sed 's/^1/2/')" >new
	assert_match "$(verdict gpmu-compare old new)" 'rose by .* Some counts are flagged as disturbed.$'
	assert_match "$(verdict gpmu-report --per-rank new)" 'Some counts are flagged as disturbed.$'
	sed '$d' old >killed
	assert_contains "$(verdict gpmu-compare old killed)" 'Some runs are not whole'
	made_up_items regions -1 -1 'solve::9:2:3 io::1:1:1:-1:paused' >items
	assert_contains "$(verdict gpmu-compare items items)" 'flagged as paused'
	assert_contains "$(verdict gpmu-report items)" 'flagged as paused'
	assert_lacks "$(verdict gpmu-compare old old && verdict gpmu-report --per-rank old)" Some
}

test_commands_are_interleaved() {
	cd "$TMP"
	run_ok gpmu-compare -j -e task-clock -r 4 --warmup 1 -c 'printf a >>order; echo noise' -c 'printf b >>order'
	assert_eq "$(cat order) $(field elapsed .old_runs)" 'abbaabbaab 4'
	run_status 125 gpmu-compare -e task-clock -c true -c 'exit 3'
	assert_contains "$ERR" "'exit 3' failed with status 3"
	run_status 125 gpmu-compare -e task-clock -r 3 --fail-above elapsed=1% -c 'touch ran' -c true
	run_status 125 gpmu-compare -e task-clock --html no/page -c 'touch ran' -c true
	assert_not test -e ran
}

test_names_stay_text() {
	cd "$TMP"
	run_ok gpmu-compare --markdown --html page -e task-clock -r 1 -c ': "<b>|*@x"' -c true
	assert_contains "$OUT" '\<b\>\|\*@<!-- -->x'
	assert_match "$OUT" '^\| elapsed \(s\) \| '
	assert_not grep '<b>' page
	TITLE='<script>\u001b' made_up -1 -1 1:2:3:paused >run
	run_ok gpmu-report --html page run
	assert grep -qF '&#60;script&#62;\x1b' page
	assert grep -q 'class="flag">paused' page
	made_up_items regions -1 -1 "$(printf '=<i>|\033::1:2:3')" >run
	for output in '' '-x,' '--html -'; do
		# shellcheck disable=SC2086
		gpmu-report $output run && gpmu-compare $output run run
	done >all 2>&1
	assert_not grep "$(printf '\033')" all
	assert_match "$(cat all)" ",'=<i>"
	assert_match "$(cat all)" '<td>=&#60;i&#62;'
	assert_not grep -E '<(td|h1)>[^<]*<i>' all
}

run_tests "$@"
