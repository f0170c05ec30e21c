#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2317
# What cgroups that come and go cost gpmu-export and gpmu-watch, at one and ten times the size.
# A figure is the whole guest's instructions, less those of the same churn with no tool running.
# helpers: vpmu loop
set -e
TREE=/sys/fs/cgroup/churn
SMALL=300 LARGE=3000 JOBS=10
status=0

cgroups() { seq "$2" "$3" | sed "s|^|$TREE/c|" | xargs "$1"; }

# The pause lets the kernel finish with what has been removed, and the tool catch up.
measure() {
	local before
	sleep 1
	before=$(vpmu tally instructions)
	"$@"
	sleep 1
	cost=$(($(vpmu tally instructions) - before))
}

# verdict TEXT CONDITION
verdict() {
	if [ $(($2)) = 1 ]; then echo "  $1: yes"; else echo "  $1: NO" && status=1; fi
}

# until_it_does COMMAND...: for as long as the tool lives.
until_it_does() {
	until "$@"; do
		kill -0 "$tool" || { cat log; exit 1; }
		sleep 0.1
	done
}

stop() { kill "$tool" && { wait "$tool" || :; }; }

scrape() { wget -qO page http://127.0.0.1:9768/metrics; }
remove_most() { cgroups rmdir $(($1 / 10 + 1)) "$1"; }
remove_most_and_scrape() { remove_most "$1" && scrape; }

# Sets $cost to that of losing nine in ten of N cgroups.
exporter() {
	local bare
	cgroups mkdir 1 "$1"
	measure remove_most "$1"
	bare=$cost
	cgroups mkdir $(($1 / 10 + 1)) "$1"
	: >log
	gpmu-export --backend gpmu --listen 9768 -I 1h -e instructions,cycles -C 0 \
		--for-each-cgroup '^churn/' >>log 2>&1 &
	tool=$!
	until_it_does grep -q serving log
	measure remove_most_and_scrape "$1"
	cost=$((cost - bare))
	stop
	cgroups rmdir 1 $(($1 / 10))
}

run_jobs() {
	local job
	for job in $(seq "$JOBS"); do
		mkdir "$TREE/job$job"
		sh -c "echo 0 >$TREE/job$job/cgroup.procs && exec loop"
		sleep 0.05
		rmdir "$TREE/job$job"
	done
}

alerting() { loop && grep -q comm=loop log; }

# Sets $cost to that of jobs in new cgroups among N, and $unnamed to their alerts without a cgroup.
watcher() {
	local bare
	cgroups mkdir 1 "$1"
	measure run_jobs
	bare=$cost
	: >log
	gpmu-watch -a -e instructions:u --every 1M >>log 2>&1 &
	tool=$!
	until_it_does alerting
	sleep 1
	: >log
	measure run_jobs
	cost=$((cost - bare))
	stop
	alerts=$(grep -c comm=loop log || :)
	unnamed=$((alerts - $(grep comm=loop log | grep -c cgroup=/churn/job || :)))
	cgroups rmdir 1 "$1"
}

mkdir $TREE
echo "Churn of cgroups on $GPMU_PLATFORM; millions of emulated instructions over the whole guest"
printf '%-56s %8d %8d\n' Cgroups $SMALL $LARGE
row() { printf '%-56s %8d %8d\n' "$1" $((small / 1000000)) $((cost / 1000000)); }

exporter $SMALL
small=$cost
exporter $LARGE
row 'gpmu-export -C 0: nine in ten go, and then a scrape'
verdict Linear "$cost * 2 <= $small * 25"

watcher $SMALL
small=$cost
watcher $LARGE
row "gpmu-watch -a: $JOBS jobs, each in a new cgroup"
verdict "Flat, within the noise of the difference" "$cost <= $small + 50000000"
verdict "Each alert names its cgroup ($unnamed of $alerts do not)" "$alerts > 0 && $unnamed == 0"
exit $status
