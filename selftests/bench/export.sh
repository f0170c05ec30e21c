#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2317
# What a collection costs gpmu-export and collectd as CPUs and cgroups are added, how many reads it
# takes, and whether their memory grows.
# cpus: 64
# helpers: scrape-cost
# packages: collectd-core
set -e
CGROUPS=/sys/fs/cgroup
EVENTS=cycles,instructions,branches,branch-misses
PORT=9768
status=0

# So that placement and wake-ups do not vary, and the other CPUs do only what a collection asks.
taskset -p 1 $$ >/dev/null

# launch READY COMMAND...: sets $daemon, and waits until its log has that text.
launch() {
	local ready="$1"
	shift
	: >log
	"$@" >>log 2>&1 &
	daemon=$!
	until grep -q "$ready" log; do
		kill -0 $daemon || { cat log; exit 1; }
		sleep 0.1
	done
}

stop() { kill "$daemon" && wait "$daemon"; }

start_exporter() { launch serving gpmu-export --listen $PORT -I 1h "$@"; }

# start_collectd INTERVAL 'LINES OF THE PLUGIN' ['OTHER LINES']
start_collectd() {
	cat >collectd.conf <<-EOF
		Hostname "h"
		FQDNLookup false
		Interval $1
		BaseDir "$PWD"
		ReadThreads 1
		WriteThreads 1
		LoadPlugin gpmu
		<Plugin gpmu>
		$2
		</Plugin>
		${3:-}
	EOF
	launch 'Initialization complete' collectd -f -C collectd.conf
}

# Each of these starts a daemon on BACKEND for N of something, and sets $collect to what has it
# collect, or waits until it has.
exporter_cpus() {
	start_exporter --backend "$1" -e "$EVENTS" -C 0-$(($2 - 1))
	collect="http $PORT"
}

exporter_cgroups() {
	seq "$2" | sed "s|^|$CGROUPS/job-|" | xargs mkdir -p
	start_exporter --backend "$1" -e "$EVENTS" -C 0-3 --for-each-cgroup '^job'
	collect="http $PORT"
}

collectd_cpus() {
	start_collectd 0.4 "Backend \"$1\"
		HardwareEvents \"$EVENTS\"
		Cores \"[0-$(($2 - 1))]\""
	collect="watch $daemon"
}

# verdict TEXT CONDITION
verdict() {
	if [ $(($2)) = 1 ]; then echo "  $1: yes"; else echo "  $1: NO" && status=1; fi
}

# linear BACKEND N1 COST1 N2 COST2 N3 COST3: one more costs at most a quarter more late than early.
linear() {
	local early=$((($5 - $3) / ($4 - $2))) late=$((($7 - $5) / ($6 - $4)))
	verdict "Linear on $1 ($early instructions for each up to $4, then $late)" \
		"$early > 0 && $late * 4 <= $early * 5"
}

# The module is read by ioctl, and the daemons make no other once they count. perf is there for 10
# collections, and for any that collectd makes while perf starts or ends.
# shellcheck disable=SC2086
count_reads() {
	perf stat -x, -o reads -e syscalls:sys_enter_ioctl -p $daemon -- \
		scrape-cost $collect 10 >/dev/null
	reads=$(sed -n 's/^\([0-9]*\),.*/\1/p' reads)
}

# series TITLE STARTER N1 N2 N3
# shellcheck disable=SC2086
series() {
	local starter="$2" n backend instructions accesses on_gpmu='' on_perf=''
	printf '%-28s %12s %8s %12s %8s\n' "$1" 'module: ins.' accesses 'perf: ins.' accesses
	shift 2
	for n; do
		printf '%28d' "$n"
		for backend in gpmu perf; do
			$starter $backend "$n"
			scrape-cost $collect 8 >cost
			read -r instructions accesses <cost
			printf ' %12d %8d' "$instructions" "$accesses"
			eval "on_$backend=\"\$on_$backend $n $instructions\""
			[ "$backend $n" != "gpmu $3" ] || count_reads
			stop
		done
		echo
	done
	linear 'the module' $on_gpmu
	linear perf_event $on_perf
	verdict "One read of the module for each collection ($reads for 10)" "$reads >= 10 && $reads <= 12"
}

footprint() {
	echo "$(awk '/^RssAnon/ { print $2 }' /proc/$daemon/status)" \
		"$(find /proc/$daemon/fd -type l ! -path '*/csv/*' | wc -l)"
}

# flat KIB DESCRIPTORS KIB DESCRIPTORS: the least that malloc() could lose each time is 312 KiB.
flat() {
	verdict "Flat over 10,000 collections ($1 KiB, then $3; $2 descriptors, then $4)" \
		"$3 <= $1 + 32 && $4 <= $2 + 1"
}

# Now and then its cgroup is made again.
# shellcheck disable=SC2046,SC2086
exporter_memory() {
	local before
	echo "gpmu-export's memory"
	mkdir $CGROUPS/again
	start_exporter --backend gpmu -C 0 -e instructions -M ipc -G again
	scrape-cost http $PORT 100 >/dev/null
	before=$(footprint)
	for _ in $(seq 20); do
		rmdir $CGROUPS/again && mkdir $CGROUPS/again
		scrape-cost http $PORT 500 >/dev/null
	done
	flat $before $(footprint)
	stop
}

await_samples() {
	until [ "$(cat csv/h/gpmu-0/counter-* 2>/dev/null | wc -l)" -gt "$1" ]; do
		kill -0 $daemon
		sleep 0.5
	done
}

# shellcheck disable=SC2046,SC2086
collectd_memory() {
	local before writer
	echo "collectd's memory"
	start_collectd 0.002 'Backend "gpmu"
		HardwareEvents "instructions"
		Metrics "ipc"
		Cores "0"' 'LoadPlugin csv
		<Plugin csv>
		DataDir "csv"
		</Plugin>'
	# Values that wait for a writer would look like a leak.
	writer=$(grep -l ^writer /proc/$daemon/task/*/comm)
	renice -n -20 -p "$(basename "${writer%/comm}")"
	await_samples 100
	before=$(footprint)
	await_samples $(($(cat csv/h/gpmu-0/counter-* | wc -l) + 10000))
	flat $before $(footprint)
	stop
}

echo "One collection of 4 events on $GPMU_PLATFORM; emulated, and summed over the whole guest"
series 'gpmu-export: CPUs' exporter_cpus 4 16 64
series 'gpmu-export: cgroups, 4 CPUs' exporter_cgroups 10 30 100
series 'collectd: CPUs' collectd_cpus 4 16 64
exporter_memory
collectd_memory
exit $status
