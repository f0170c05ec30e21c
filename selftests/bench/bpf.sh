#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# What gpmu-read adds to a context switch, beside perf stat with and without --bpf-counters, when one
# session or several count the same 4 events. The switching processes have CPU 0, and the tools CPU 1.
# helpers: switch-cost
# made-by: get-bpf-perf
set -e
CGROUPS=/sys/fs/cgroup MILLIONS=40
status=0

# The sessions run this script as their command, so all of them are counting by now.
if [ "$1" = measure ]; then
	echo >ask
	head -n 1 answer >counted
	echo | switch-cost 0 >uncounted
	exit
fi

# sessions N COMMAND: measures under N of them, each of which is the command of the one before.
sessions() {
	local n command=
	rm -f counts.*
	for n in $(seq "$1"); do command="$command $2 -x, -o counts.$n -e $events --"; done
	$command sh "$0" measure 2>log || { cat log; exit 1; }
	# Each side keeps its hooks for a moment after their last user has left.
	sleep 2
}

# accuracy LINES: judges the worst of the sessions' LINES counts of the known instructions. The
# measuring itself adds under 2%.
accuracy() {
	awk -F, -v lines="$1" -v known=${MILLIONS}e6 '
		$3 ~ /^instructions/ {
			error = $1 / ($4 ~ /peer/ ? known / 2 : known) - 1
			if (error * error > worst * worst) worst = error
			if ($1 ~ /^</) starved = 1
			lines--
		}
		$3 && $($4 ~ /own|peer/ ? 6 : 5) < 100 { turns = ", in turns" }
		END {
			if (lines) print "missing"
			else if (starved) print "some not counted" turns
			else if (worst > -0.02 && worst < 0.02) print "right" turns
			else printf "off by %+.0f%%%s\n", 100 * worst, turns
		}' counts.*
}

# row TITLE SIDE FIGURES [ACCURACY]: the figures of that file, less those from before any session.
row() {
	cat "$3.bare" "$3" | xargs | awk -v title="$1" -v side="$2" -v accuracy="${4:+  $4}" '{
		printf "%-34s %-8s", title, side
		for (i = 1; i <= 6; i++) printf i < 6 ? " %6d" : " %12d", $(i + 6) - $i
		print accuracy
	}'
}

# compare TITLE SESSIONS TARGETS OPTIONS
compare() {
	local side tool counts first="$1" second='  an uncounted task meanwhile'
	for side in gpmu 'perf BPF' perf; do
		case $side in
		gpmu) tool='gpmu-read --backend gpmu' ;;
		perf) tool='bpf-perf stat' ;;
		*) tool='bpf-perf stat --bpf-counters' ;;
		esac
		sessions "$2" "$tool $4"
		counts=$(accuracy $(($2 * $3)))
		row "$first" "$side" counted "$counts"
		row "$second" "$side" uncounted >>later
		first='' second=''
		# Only perf's estimates, from sessions that take turns at the counters, may be off.
		case $2:$side:$counts in
		*:right | [!1]*:perf*turns) ;;
		*) cat counts.* && status=1 ;;
		esac
	done
	cat later
	rm later
}

events=instructions:u,cycles:u,rc4:u,rc5:u
[ "$(uname -m)" = x86_64 ] || events=instructions:u,cycles:u,r03:u,r04:u
taskset -p 2 $$ >/dev/null
# The sessions find each other's events there.
mount -t bpf bpf /sys/fs/bpf
mkdir $CGROUPS/own $CGROUPS/peer
mkfifo ask answer
switch-cost $MILLIONS $CGROUPS/own/cgroup.procs $CGROUPS/peer/cgroup.procs <>ask 1<>answer &
task=$!
sleep 2
sh "$0" measure
mv counted counted.bare
mv uncounted uncounted.bare

echo "A switch out and in on $GPMU_PLATFORM, over one with no session; emulated, $(bpf-perf version)"
printf '%-43s %6s %6s %6s %6s %6s %12s  %s\n' '' reads writes exits reprog events instructions counts
compare 'A counted task, 1 session' 1 1 "-p $task"
compare 'A counted task, 4 sessions' 4 1 "-p $task"
compare 'Two counted cgroups, 1 session' 1 2 '-a --for-each-cgroup own,peer'
compare 'Two counted cgroups, 4 sessions' 4 2 '-a --for-each-cgroup own,peer'
exit $status
