#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# What a new container costs gpmu-export --containers among few and among many: its cgroup, its
# link, and the start of its counting. A figure is the exporter's own instructions, kernel included.
set -e
PODS=/sys/fs/cgroup/kubepods LOGS=/var/log/containers
SMALL=100 LARGE=3000 BIRTHS=20

ids() { seq "$1" "$2" | xargs printf '%064d\n'; }

# create FIRST LAST. The links are plain files, which one command can make.
create() {
	ids "$1" "$2" | sed "s|^|$PODS/pod/|" | xargs mkdir -p
	ids "$1" "$2" | sed "s|.*|$LOGS/p_n_c-&.log|" | xargs touch
}

rest() { until grep -q poll "/proc/$tool/wchan"; do sleep 0.1; done; }

# births N: sets $cost to that of one more than N.
births() {
	local n meter
	: >log
	gpmu-export --backend gpmu --listen 9768 -I 1h -e instructions,cycles --containers >>log 2>&1 &
	tool=$!
	until grep -q serving log; do
		kill -0 "$tool" || { cat log; exit 1; }
		sleep 0.5
	done
	rest
	gpmu-read -x, -o count -e instructions -p "$tool" &
	meter=$!
	until grep -q poll /proc/$meter/wchan; do sleep 0.1; done
	for n in $(seq $(($1 + 1)) $(($1 + BIRTHS))); do
		create "$n" "$n"
		rest
	done
	kill $meter
	wait $meter
	cost=$(awk -F, -v n=$BIRTHS '$3 == "instructions" { printf "%d", $1 / n }' count)
	seen=$(wget -qO- http://127.0.0.1:9768/metrics | grep -c '^gpmu_events_total.*pod="p".*cycles')
	[ "$seen" = $(($1 + BIRTHS)) ] || { echo "only $seen containers were counted"; exit 1; }
	kill "$tool"
	wait "$tool"
}

mkdir -p $LOGS
create 1 $SMALL
births $SMALL
small=$cost
create $((SMALL + BIRTHS + 1)) $LARGE
births $LARGE

echo "A container's birth on $GPMU_PLATFORM; emulated instructions"
printf '%-56s %8d %8d\n' Containers $SMALL $LARGE 'gpmu-export --containers' "$small" "$cost"
[ $((cost * 4)) -le $((small * 5)) ] || { echo '  The same, within a quarter: NO'; exit 1; }
echo '  The same, within a quarter: yes'
