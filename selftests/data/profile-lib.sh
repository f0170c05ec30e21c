# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# For the tests of gpmu-profile. These read its CSV by function, from $ERR.

# cell ROW NAME COLUMN: of an event or a metric. Columns 4 to 7 are value, low, high and samples.
cell() {
	printf '%s\n' "$ERR" | awk -F, -v row="$1" -v name="$2" -v n="$3" '$1 == row && $3 == name { print $n }'
}

# total NAME [COLUMN]: over every row.
total() {
	printf '%s\n' "$ERR" | awk -F, -v name="$1" -v n="${2:-4}" '$3 == name { sum += $n } END { printf "%.0f", sum }'
}

# holds ROW NAME TRUTH: whether the interval does. The truth may be a sum for awk.
holds() {
	awk -v low="$(cell "$1" "$2" 5)" -v high="$(cell "$1" "$2" 6)" \
		"BEGIN { exit !(low != \"\" && low <= $3 && $3 <= high) }"
}

# allow_perf: lets ordinary users have the perf back end, until the case ends.
allow_perf() {
	defer "echo $(cat /proc/sys/kernel/perf_event_paranoid) >/proc/sys/kernel/perf_event_paranoid"
	echo 2 >/proc/sys/kernel/perf_event_paranoid
}

# sample_fast: until the case ends, neither back end limits its rate. The alerts' thread shares CPU 0
# with what is run under `taskset 1`, as an emulated CPU may wait long for its turn.
sample_fast() {
	local rate=/sys/module/gpmu/parameters/alert_rate
	defer "echo $(cat $rate) >$rate; taskset -p 3 $(pidof gpmu-alerts) >/dev/null"
	echo 100000 >$rate
	perf_keep_rate
	taskset -p 1 "$(pidof gpmu-alerts)" >/dev/null
}
