#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# What gpmu-report needs to sum a job, at one and ten times the size. perf has nothing to set beside it.
# packages: time
set -e
SMALL=1000 LARGE=10000
status=0

# verdict TEXT CONDITION
verdict() {
	if [ $(($2)) = 1 ]; then echo "  $1: yes"; else echo "  $1: NO" && status=1; fi
}

# Sets $cost to the instructions and $memory to the KiB that N copies of one real rank take.
sum_ranks() {
	awk -v ranks="$1" '{ text = text $0 "\n" } END {
		split(text, half, /"rank":0/)
		for (rank = 0; rank < ranks; rank++) {
			printf "%s\"rank\":%d%s", half[1], rank, half[2] >(file = "job/" rank ".gpmu")
			close(file)
		}
	}' model
	gpmu-read -x, -o cost -e instructions -- /usr/bin/time -f %M -o memory gpmu-report -o report job
	grep -q "$1 ranks" report
	cost=$(awk -F, '$3 == "instructions" { print $1 }' cost)
	memory=$(cat memory)
	printf '%8d %14d %12d\n' "$1" $((cost / 1000000)) "$memory"
}

mkdir job
RANK=0 gpmu-read --quiet --save model -e task-clock,instructions,cycles,branches -M ipc -- true
echo "gpmu-report on $GPMU_PLATFORM, over files of $(wc -c <model) bytes; emulated, with the kernel's part"
printf '%8s %14s %12s\n' Ranks 'M instructions' 'Peak KiB'
sum_ranks $SMALL
small_cost=$cost small_memory=$memory
sum_ranks $LARGE
verdict Linear "$cost <= $small_cost * 11"
verdict 'Under 1 KiB for each rank' "$memory - $small_memory < $LARGE - $SMALL"
exit $status
