#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# Regions under real OpenMP, and PAPI's markers beside the real PAPI.
#
# suite: routine
# host-packages: libpapi-dev
# packages-x86: libpapi7.0
# setup: [ "$ARCH" != x86 ] || gcc -O2 -o helpers/papi-real "$TOP/selftests/helpers/papi-marked.c" -lpapi
# setup: grep -E '^PAPI_' "$TOP/user/man/gpmu-markers.7" | cut -f1 >presets
. ./lib.sh

# A thread that spins at a barrier does retire instructions.
export OMP_WAIT_POLICY=passive

# cell REGION COLUMN [TABLE]: from the last table whose title starts so, or the last with calls.
cell() {
	awk -v name="$1" -v column="$2" -v title="^${3:-(all )?thread}" '
		/^(thread|all threads|imbalance)/ { on = $0 ~ title }
		on && $1 == name { value = $column } END { print value }' "$TMP/err"
}

test_the_totals_are_the_same_for_one_thread_and_four() {
	for backend in gpmu perf; do
		for threads in 1 4; do
			run_ok env GPMU_BACKEND=$backend GPMU_EVENTS=instructions:u OMP_NUM_THREADS=$threads team
			for region in before after elsewhere; do assert_near "$(cell $region 4)" 8000000 1; done
			assert_near "$(cell solve 4)" 28000000 1
			assert_near "$(cell sweep 4)" 20000000 1
			assert_near "$(cell '(outside)' 4)" 8000000 5
			assert_lacks "$ERR" '['
		done
		# Each thread has its own part of the sweeps, and the outermost rows add up to the job.
		assert_eq "$(awk '/^all/ { exit } $1 == "sweep" { printf "%.0f\n", $4 / 1e6 }' "$TMP/err" |
			sort | xargs)" '2 4 6 8'
		assert_near "$(awk '/^all/ { exit } /^[a-z]+ +[0-9]+ +[0-9]/ { sum += $4 } END { print sum }' \
			"$TMP/err")" 52000000 1
		assert_eq "$(cell solve/sweep 2 imbalance)" 4
		assert_between "$(cell solve/sweep 4 imbalance | tr -d %)" 58 61
	done
}

test_each_thread_can_count_only_itself() {
	run_ok env GPMU_THREADS=this GPMU_EVENTS=instructions:u OMP_NUM_THREADS=4 team
	assert_near "$(cell after 4)" 2000000 1
}

test_metrics_rank_and_saved_runs() {
	ipc=1
	! is_x86 || ipc=0.5
	export GPMU_SAVE="$TMP/%q{OMP_NUM_THREADS}.gpmu" SLURM_PROCID=0
	run_ok as-user user env OMP_NUM_THREADS=1 team
	assert_match "$ERR" '^region +calls +seconds +instructions:u +cycles:u +ipc$'
	run_ok as-user user env OMP_NUM_THREADS=4 SLURM_PROCID=0 team
	assert_match "$ERR" '^all threads of rank 0$'
	assert_near "$(cell solve 6)" $ipc 1
	count=$(cell solve 4)

	run_ok gpmu-report -j -M cpi "$TMP/4.gpmu"
	assert_match "$OUT" "\"instructions:u\".*\"value\":$count,.*\"item\":\"solve\""
	assert_match "$OUT" '"cpi".*"value":(1|2|0\.99|1\.99).*"item":"solve/sweep"'
	assert_match "$OUT" '"instructions:u".*"item":"solve",.*"thread_imbalance":null'
	assert_match "$OUT" '"instructions:u".*"item":"solve/sweep",.*"thread_imbalance":(59|60)'
	run_ok gpmu-compare "$TMP/1.gpmu" "$TMP/4.gpmu"
	assert_contains "$OUT" sweep
}

test_papi_presets() {
	run_ok env PAPI_EVENTS=' papi_tot_ins, PAPI_BR_INS=delta,PAPI_L1_TCM,' papi-marked
	assert_match "$ERR" '^region +calls +seconds +PAPI_TOT_INS +PAPI_BR_INS +PAPI_L1_TCM$'
	assert_near "$(cell outer 4)" 10000000 0.5
	assert_near "$(cell read_1 4)" 4000000 0.5
	# The emulated Arm PMU counts an event's number for each 65,536 instructions.
	branches=3000000
	is_x86 || branches=$((6000000 * 0x21 / 65536))
	assert_near "$(cell inner 5)" $branches 0.5
	assert_match "$(cell inner 6)" '^[1-9][0-9.]*$'

	# Each preset in the manual either counts, or is refused by name.
	counted=0
	while read -r preset; do
		run env PAPI_EVENTS="$preset" papi-marked
		if [ "$STATUS" = 0 ]; then
			assert_match "$ERR" "^region .* $preset\$"
			counted=$((counted + 1))
		else
			assert_match "$ERR" "error -7: $preset cannot be counted: (this processor|no PMU type|.* (needs the ENHANCED|does not count))"
		fi
	done <presets
	assert_between $counted 18 29
}

test_x86_a_preset_above_the_tier_is_refused() {
	run_status 1 env PAPI_EVENTS=PAPI_TOT_INS,PAPI_L3_TCM papi-marked
	assert_match "$ERR" '^libgpmu: PAPI_L3_TCM cannot be counted: .* needs the ENHANCED PMU type'
}

# Debian 12's PAPI has no presets for this processor, and takes Debian's paranoia for a refusal.
test_x86_papi_counts_the_same() {
	echo 2 >/proc/sys/kernel/perf_event_paranoid
	export PAPI_EVENTS=INSTRUCTION_RETIRED,BR_INST_RETIRED:ALL_BRANCHES
	run_ok env LIBPFM_FORCE_PMU=spr PAPI_OUTPUT_DIRECTORY="$TMP" papi-real
	run_ok papi-marked
	theirs() {
		sed 's/[", ]//g; s/:ALL_BRANCHES//' "$TMP"/papi_hl_output/rank* | awk -F: -v name="$1" -v event="$2" '
			$1 == "name" { region = $2 }
			region == name && $1 == event { wanted = $2 !~ /^[0-9]/; if (!wanted) print $2 }
			wanted && $1 == "region_value" { print $2; wanted = 0 }'
	}
	for region in outer inner; do
		echo "$region: gpmu $(cell $region 4), PAPI $(theirs $region INSTRUCTION_RETIRED) instructions"
		assert_near "$(cell $region 4)" "$(theirs $region INSTRUCTION_RETIRED)" 0.5
		assert_near "$(cell $region 5)" "$(theirs $region BR_INST_RETIRED)" 0.5
	done
}

run_tests "$@"
