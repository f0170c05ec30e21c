#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# What a scrape of gpmu-export costs as CPUs and cgroups are added, and whether its memory grows.
# cpus: 64
# helpers: scrape-cost
set -e
PATH=$PATH:$PWD
CGROUPS=/sys/fs/cgroup
status=0

serve() {
	: >export.log
	gpmu-export --listen 9768 -I 1h "$@" 2>export.log &
	exporter=$!
	until grep -q serving export.log; do
		kill -0 $exporter || { cat export.log; exit 1; }
		sleep 0.1
	done
}

stop() { kill $exporter && wait $exporter; }

# measure BACKEND OPTION...: sets $instructions and $accesses.
measure() {
	serve --backend "$@"
	scrape-cost 9768 10 >export.cost
	read -r instructions accesses _ <export.cost
	stop
}

# row LABEL OPTION...: leaves the module's figure in $instructions.
row() {
	local label="$1" perf
	shift
	measure perf "$@"
	perf=$(printf '%12d %8d' "$instructions" "$accesses")
	measure gpmu "$@"
	printf '%-24s %12d %8d %s\n' "$label" "$instructions" "$accesses" "$perf"
}

# verdict TEXT CONDITION
verdict() {
	if [ $(($2)) = 1 ]; then echo "$1: yes"; else echo "$1: NO" && status=1; fi
}

# linear WHAT N1 COST1 N2 COST2 N3 COST3: one more costs at most a quarter more late than early.
linear() {
	local early=$((($5 - $3) / ($4 - $2))) late=$((($7 - $5) / ($6 - $4)))
	verdict "Linear in $1 ($early instructions for each up to $4, then $late)" \
		"$late * 4 <= $early * 5"
}

anonymous_kib() { awk '/^RssAnon/ { print $2 }' /proc/$exporter/status; }

echo 'One scrape of gpmu-export, 4 events; emulated, all CPUs, with the client'
printf '%-24s %12s %8s %12s %8s\n' '' 'module: ins.' accesses 'perf: ins.' accesses
most=$(nproc) cpus=''
for n in 4 $((most / 2)) "$most"; do
	row "$n CPUs" -C 0-$((n - 1))
	cpus="$cpus $n $instructions"
done

echo +pids >$CGROUPS/cgroup.subtree_control
cgroups=''
for n in 10 50 100; do
	seq $n | sed "s|^|$CGROUPS/scraped-|" | xargs mkdir -p
	row "$n cgroups on 4 CPUs" -C 0-3 --for-each-cgroup '^scraped'
	cgroups="$cgroups $n $instructions"
done
rmdir $CGROUPS/scraped-*
# shellcheck disable=SC2086
linear CPUs $cpus && linear cgroups $cgroups

mkdir $CGROUPS/scraped
serve --backend gpmu -C 0-1 -e instructions -M ipc -G scraped
scrape-cost 9768 100 >/dev/null
before=$(anonymous_kib)
scrape-cost 9768 10000 >/dev/null
after=$(anonymous_kib)
stop
rmdir $CGROUPS/scraped
verdict "Memory flat over 10,000 scrapes ($before KiB, then $after)" "$after <= $before + 64"
exit $status
