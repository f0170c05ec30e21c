#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# What a sample of gpmu-profile costs beside one of perf record, and what a default profile adds to
# the measured program. That has CPU 1 to itself, and the tools have CPU 0.
# helpers: sample-cost
set -e
MILLIONS=120
status=0

taskset -p 1 $$ >/dev/null
taskset -p 1 "$(pidof gpmu-alerts)" >/dev/null

# row TITLE COMMAND...: sets $samples, $cost and $exits.
row() {
	local title="$1" others
	shift
	"$@" taskset 2 sample-cost $MILLIONS >figures 2>log || { cat log; exit 1; }
	read -r samples cost exits others <figures
	printf '%-44s %8d %13d %6d %12d\n' "$title" "$samples" "$cost" "$exits" $(((others - bare) / samples))
}

# verdict TEXT CONDITION
verdict() {
	if [ $(($2)) = 1 ]; then echo "  $1: yes"; else echo "  $1: NO" && status=1; fi
}

taskset 2 sample-cost $MILLIONS >figures
bare=$(cut -d' ' -f4 figures)
echo "Profiles on $GPMU_PLATFORM; the emulated cost of each sample, on the measured CPU and on the tool's"
printf '%-44s %8s %13s %6s %12s\n' '' Samples Instructions Exits "The tool's"

row 'perf record -e instructions:u -c 1200000' perf record -e instructions:u -c 1200000 -o perf.data --
perf_cost=$cost perf_exits=$exits
row 'gpmu-profile -e instructions:u -c 1200000' gpmu-profile -e instructions:u -c 1200000 --
verdict "No more instructions or exits than perf on the measured CPU" "$cost <= $perf_cost && $exits <= $perf_exits"

row gpmu-profile gpmu-profile --all-user --
added=$((samples * cost / MILLIONS))
verdict "Under 1% more instructions ($added in a million)" "$added < 10000"
exit $status
