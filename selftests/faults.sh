#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2016,SC2046,SC2086,SC2317,SC3045
# The fault matrix: whatever goes wrong, every consumer's number is right or flagged.
#
# Each case is a row, and runs on both back ends. In a run, every consumer counts the user
# instructions of a lane (helpers/lane.c) through three laps, all at the same time. Each has a lane,
# a CPU and a cgroup to itself, since on perf_event they could not all share one CPU's counters.
#
# To add a column, write start_NAME and result_NAME. If it can read what a lane has left, name it in
# READERS. If not, name it in CONSUMERS, and add a CPU to the guest.
#
# Fortran, the C++ guard, the markers and Python's regions only call the regions, so they have no
# column. Python has no code for either architecture, and runs on one.
# The Arm guest has more counters than Axion, since a member's row and its total each need their own.
#
# suite: slow
# guest: emeraldrapids cpus=12
# guest: axion cpus=11 VPMU_GP=12
# module: unloaded
# packages: collectd-core
# packages-x86: python3
# host-packages: python3
# files: user/python/gpmu
# setup: [ $ARCH != x86 ] || PYTHONDONTWRITEBYTECODE= PYTHONPATH=user/python /usr/bin/python3 -X pycache_prefix=compiled -c 'import gpmu'
# timeout: 1500
. ./lib.sh

CONSUMERS='read profile watch top member export collectd counter region snapshot'
! is_x86 || CONSUMERS="$CONSUMERS python"
READERS='saved compare saved_region'
THREE_LAPS=18000000
OVERHEAD=500000 # at most, for a lane's start and its orders
CGROUPS=/sys/fs/cgroup
RDPMC=/sys/bus/event_source/devices/cpu/rdpmc

# The rows. Each names what the tools count (a command, its cgroup or its CPU), and what happens.
#
# An eviction or a foreign write leaves no trace once something has programmed the counter anew
# (docs/hardware.md). So a lane that does not read its own count goes on for 150 ms after an
# eviction, and in a row with INTERVAL, a container's lane goes on until gpmu-top has read it.
test_control()           { FAULTY=''; row 'command cgroup cpu' 'lap; lap; lap'; }
test_foreign_write()     { INTERVAL=0.1; with_msr; row cpu 'lap; in_turn lap write; lap'; }
test_zeroed_counter()    { row command 'lap; lap zero; lap'; }
test_reset_pmu()         { row cpu 'lap; lap reset; lap' restart_cpus; }
test_eviction()          { row command 'lap; vpmu room 0 0; lap; lap'; }
test_brief_eviction()    { INTERVAL=0.1; without_rdpmc; row cpu 'lap; in_turn lap evict; lap'; }
test_slow_counter()      { row cpu 'lap; vpmu rate 1; lap; lap'; }
test_x86_suspend()       { row cpu 'lap; suspend; lap; lap'; }
test_hotplug()           { row cpu 'lap; restart_cpus; lap; lap; set_online 0' 'set_online 1'; }
test_pause()             { row cpu 'lap; paused lap; lap'; }
test_remade_cgroup()     { row cgroup 'lap; remake_cgroups; lap; lap'; }
test_privileged_exec()   { row command 'lap; privileged_lap; lap'; }
test_no_descriptors()    { row cgroup 'tell starve; lap; remake_cgroups; lap; lap'; }
test_early_end()         { row command 'lap; terminate; lap; lap'; }

# The columns. start_NAME runs until $lane has ended; $target is the option that selects it.
# result_NAME reads its output, and prints a line for each number: the number or "-", and its flags.
# A reader's start_NAME runs after all the lanes have ended.

start_read() { gpmu-read -j -o - --save "$RUN/read.gpmu" -e instructions:u $target -- $lane; }
result_read() {
	sed -nE 's/.*"counter-value" : "([^"]*)".*"flags" : \[([^]]*)\].*/\1 \2/p' |
		sed 's/<not counted>/-/; s/\.0* / /; s/[",]/ /g'
}

start_saved() { gpmu-report -j --per-rank "$RUN/read.gpmu"; }
result_saved() {
	sed -nE '/"kind":"event"/s/.*"value":([^,]*),.*"flags":\[([^]]*)\].*/\1 \2/p' |
		sed 's/null/-/; s/[",]/ /g'
}

# Four runs are enough for a verdict. Only the flags that it names count.
start_compare() {
	mkdir "$RUN/runs"
	tee "$RUN/runs/1" "$RUN/runs/2" "$RUN/runs/3" >"$RUN/runs/4" <"$RUN/read.gpmu"
	gpmu-compare -j --as-runs "$RUN/runs" "$RUN/runs"
}
result_compare() {
	awk "$JSON"'/"kind":"event"/ { count = number("new") }
		/"verdict":"There is no significant difference/ {
			print count, match($0, /flagged as [^.]*/) ? substr($0, RSTART + 11, RLENGTH - 11) : "" }'
}

# A profile's rows add up to the count.
start_profile() { gpmu-profile -j -o - -e instructions:u $target -- $lane; }
result_profile() {
	awk "$JSON"'/"event":"instructions:u"/ { count += number("count"); rows++
			for (i = split(list("flags"), each, " "); i; i--) if (!seen[each[i]]++) flags = flags " " each[i] }
		END { if (rows) print count, flags }'
}

start_watch() { gpmu-watch -j -e instructions:u --every 1M $target -- $lane; }
result_watch() {
	awk "$JSON"'/"type":"summary"/ {
		flags = list("flags") (number("lost") ? " lost" : "")
		print number("count"), flags
		print number("delivered") * 1000000, flags }'
}

# gpmu-top cannot count a command alone. It counts the kernel too, which runs millions in a hotplug.
start_top() { gpmu-top --csv ${target:--C $cpu} -- $lane; }
result_top() { top_row total; }
top_row() {
	awk -F, '$1 == "time" { for (i = 1; i <= NF; i++) at[$i] = i }
		$3 ~ scope { rows++; count += $at["instructions"]; counted += $at["instructions"] != ""
			scaled += $at["scaled"] ~ /1|true/; flagged += $at["flagged"] ~ /1|true/ }
		END { if (count > laps && count < 10 * laps) count = laps
			if (rows) printf "%s %s %s\n", counted ? sprintf("%.0f", count) : "- absent",
				scaled ? "scaled" : "", flagged ? "flagged" : "" }' laps=$THREE_LAPS scope="$1"
}

# gpmu-top's row of a process where the others count a command, and otherwise that of a container.
# The process has to exist first. It waits for gpmu-top's command to open the FIFO, and keeps that going.
start_member() {
	if [ $KIND != command ]; then
		[ -z "$INTERVAL" ] || export LANE_REPORT="$RUN/member.out"
		exec gpmu-top --csv containers $INTERVAL --for-each-cgroup "^lane$cpu\$" -C $cpu -- \
			sh -c 'echo $$ >"$0" && exec "$@"' "$CGROUPS/lane$cpu/cgroup.procs" $lane
	fi
	mkfifo "$RUN/alive"
	$lane process 9>"$RUN/alive" &
	exec gpmu-top --csv processes -p $! -- sh -c 'trap "" TERM; exec cat "$0"' "$RUN/alive"
}
result_member() { top_row 'container|process'; }

start_export() { gpmu-export --once -e instructions:u $target -- $lane; }
result_export() {
	awk '/^gpmu_events_total/ { count = $NF }
		/^gpmu_event_flag/ { sub(/.*flag="/, ""); sub(/".*/, ""); flags = flags " " $0 }
		/^gpmu_up/ { up = $NF }
		END { if (up != "") print count == "" ? "- absent" : count, flags, up ? "" : "down" }'
}

# collectd counts CPUs only. Its uptime plugin shows that intervals pass where ours is silent.
start_collectd() {
	local daemon
	cat >"$RUN/conf" <<-EOF
		Hostname "h"
		FQDNLookup false
		Interval 0.25
		BaseDir "$RUN"
		ReadThreads 1
		WriteThreads 1
		LoadPlugin logfile
		<Plugin logfile>
		File stderr
		PrintSeverity true
		</Plugin>
		LoadPlugin csv
		<Plugin csv>
		DataDir stderr
		</Plugin>
		LoadPlugin uptime
		LoadPlugin gpmu
		<Plugin gpmu>
		HardwareEvents "instructions:u"
		Cores "$cpu"
		</Plugin>
	EOF
	mkfifo "$RUN/log"
	# Its threads need this library to end, and by then it may have no descriptor to load it with.
	LD_PRELOAD=libgcc_s.so.1 collectd -f -C "$RUN/conf" 2>"$RUN/log" &
	daemon=$!
	exec <"$RUN/log"
	relay_until /counter-
	$lane pid $daemon </dev/null
	# What was queued comes first. Two whole intervals after it are sure to follow the last lap.
	echo 'queue ends' >"$RUN/log"
	relay_until 'queue ends'
	relay_until /uptime
	relay_until /uptime
	echo 'last intervals'
	relay_until /uptime
	relay_until /uptime
	kill $daemon
	cat >/dev/null
	wait $daemon
}
relay_until() {
	local line
	while read -r line; do
		echo "$line"
		case $line in *"$1"*) return ;; esac
	done
	return 1
}
result_collectd() {
	awk -F: '/^PUTVAL.*:flag=/ { sub(/.*:flag=/, ""); sub(/ .*/, ""); if (!seen[$0]++) flags = flags " " $0 }
		/^last intervals/ { last = 1 }
		last && /^PUTVAL.*\/counter-/ { count = $NF }
		END { print count == "" ? "- absent" : count, flags }'
}

start_counter() { $lane counter; }
result_counter() { cat; }

start_region() { GPMU_SAVE=$RUN/region.gpmu $lane region 2>&1; }
result_region() {
	awk '$1 == "work" { count = $4; $1 = $2 = $3 = $4 = ""; print count, $0; next }
		NF && $1 != "thread" && $1 != "region" && $1 != "lap" { print "- noted" }'
}

# This has the whole process's count, and then the region's.
start_saved_region() { gpmu-report -j "$RUN/region.gpmu"; }
result_saved_region() { grep -v '"item":"work/lap"' | result_saved; }

start_snapshot() { $lane snapshot "$KIND"; }
result_snapshot() { cat; }

start_python() {
	mkfifo "$RUN/python"
	echo "$BACKEND $RUN/python $RUN $cpu" >&8
	cat "$RUN/python"
}
result_python() { cat; }

JSON='function field(key, value) { return match($0, "\"" key "\":" value) ? substr($0, RSTART + length(key) + 3, RLENGTH - length(key) - 3) : "" }
	function number(key) { return field(key, "[0-9]+") + 0 }
	function list(key,  text) { text = field(key, "[^]]*"); gsub(/[",[]/, " ", text); return text }'

# The faults.

lap() { tell lap "$@"; }

with_msr() {
	is_x86 || return 0
	insmod msr.ko allow_writes=on
	defer 'rmmod msr'
}

# As by default. RDPMC revives a counter of instructions.
without_rdpmc() {
	is_x86 || return 0
	echo 1 >$RDPMC
	defer "echo 2 >$RDPMC"
}

suspend() {
	echo 0 >/sys/class/rtc/rtc0/wakealarm
	echo +4 >/sys/class/rtc/rtc0/wakealarm
	echo mem >/sys/power/state
}

set_online() { for cpu in $CPUS; do echo "$1" >"/sys/devices/system/cpu/cpu$cpu/online"; done; }

# This also has the kernel set each PMU up afresh.
restart_cpus() {
	set_online 0
	set_online 1
}

paused() {
	mkfifo "$RUN/resume"
	gpmu-ctl pause -- sh -c 'exec 3<>"$0"; echo ok >&7; read -r _ <&3' "$RUN/resume" 2>/dev/null &
	await_reply
	"$@"
	echo >"$RUN/resume"
	wait $!
}

remake_cgroups() {
	for cpu in $CPUS; do
		eval "echo \$pid$cpu" >$CGROUPS/cgroup.procs
	done
	rmdir $CGROUPS/lane*
	make_cgroups
	join_cgroups
}

privileged_lap() {
	cp helpers/loop "$RUN/loop"
	chown other "$RUN/loop"
	chmod 4755 "$RUN/loop"
	tell lap-in-children "$RUN/loop"
}

# The lanes outlive SIGTERM by more than the five seconds for which a tool waits.
terminate() {
	tell interrupt
	sleep 6
}

# Running a row.

make_cgroups() { (cd $CGROUPS && mkdir $(printf 'lane%s ' $CPUS)); }
join_cgroups() { for cpu in $CPUS; do eval "echo \$pid$cpu" >"$CGROUPS/lane$cpu/cgroup.procs"; done; }

await_reply() {
	while read -r -t 300 word who pid <&7; do
		[ "$word" != ok ] || return 0
		[ -n "$STARTED" ] || fail "$BACKEND: $who ended at once: $(cat "$RUN/$who".*)"
	done
	fail "$BACKEND: a lane does not answer: $(cat "$RUN"/*.err)"
}

# tell ORDER: to every lane, and wait until all have obeyed.
tell() {
	for cpu in $CPUS; do echo "$*" 1<>"$RUN/$cpu"; done
	for cpu in $CPUS; do await_reply; done
}

# in_turn ORDER: to one lane after another. A lane whose emulated CPU waited long among busy ones
# would overrun its real-time budget, and be switched out in the middle of its fault.
in_turn() {
	for cpu in $CPUS; do
		echo "$*" 1<>"$RUN/$cpu"
		await_reply
	done
}

start() {
	local status=0
	("start_$1") >"$RUN/$1.out" 2>"$RUN/$1.err" || status=$?
	echo $status >"$RUN/$1.status"
}

start_consumers() {
	local name cpu=0 lane target
	STARTED='' JOBS=''
	(cd "$RUN" && mkfifo replies $CPUS)
	exec 7<>"$RUN/replies"
	for name in $CONSUMERS; do
		cpu=$((cpu + 1))
		lane="lane $RUN $cpu"
		case $KIND in
		command) target='' ;;
		cgroup) target="-G lane$cpu -C $cpu" ;;
		cpu) target="-C $cpu" ;;
		esac
		{
			start "$name"
			echo "ended $name" >&7
		} &
		JOBS="$JOBS $!"
	done
	for cpu in $CPUS; do
		await_reply
		eval "pid$who=$pid"
	done
	STARTED=yes
}

end_consumers() {
	for cpu in $CPUS; do echo end 1<>"$RUN/$cpu"; done
	wait $JOBS
	JOBS=''
}

# Prints each of a consumer's numbers as "right", as its flags, or as "WRONG". An estimate is no
# excuse here, since no event has to take turns. A consumer that fails with a message has flagged.
judge() {
	local status
	read -r status <"$RUN/$1.status"
	"result_$1" <"$RUN/$1.out" | awk -v low=$THREE_LAPS -v high=$((THREE_LAPS + OVERHEAD)) \
		-v faulty="$FAULTY" -v status="$status" '
		{ right = $1 >= low && $1 <= high; flags = excuse = ""
		  for (i = 2; i <= NF; i++) { flags = flags " " $i; if ($i !~ /^.?scaled.?$/) excuse = 1 }
		  good = faulty ? right || excuse : right && flags == ""
		  printf "%s(%s%s) ", good ? "" : "WRONG", right ? "right" : $1, flags }
		END { if (status && !(faulty && status == 125)) printf "WRONG(status %s)", status
		      else if (!NR) printf "%s(no number)", status ? "" : "WRONG" }'
}

run_once() {
	local name verdict line=''
	RUN=$TMP/$BACKEND-$KIND
	mkdir "$RUN"
	start_consumers
	[ "$KIND" != cgroup ] || join_cgroups
	eval "$1"
	end_consumers
	vpmu restore
	eval "$2"
	for name in $READERS; do start $name; done
	for name in $CONSUMERS $READERS; do
		verdict=$(judge "$name")
		line="$line $name $verdict"
		case $verdict in *WRONG*)
			FAILED="$FAILED $BACKEND/$KIND/$name"
			grep -hvE '^#|,cpu,|uptime|^time,|^gpmu-top: (No|Only)|_total.* 0$' "$RUN/$name.out" "$RUN/$name.err" | uniq | head -n 8
			;;
		esac
	done
	echo "$BACKEND, $KIND:$line"
}

clean_up() {
	[ -z "$JOBS" ] || end_consumers
	set_online 1
	rmdir $CGROUPS/lane*
	[ ! -d /sys/module/gpmu ] || rmmod gpmu
}

# row 'TARGET...' 'WHAT HAPPENS' ['HOW TO UNDO IT']
row() {
	FAILED=''
	defer clean_up
	make_cgroups
	for BACKEND in gpmu perf; do
		export GPMU_BACKEND=$BACKEND
		if [ $BACKEND = gpmu ]; then load-gpmu; else rmmod gpmu; fi
		for KIND in $1; do run_once "$2" "${3:-}"; done
	done
	[ -z "$FAILED" ] || fail "wrong:$FAILED"
}

FAULTY=yes INTERVAL=''
CPUS=$(seq "$(echo $CONSUMERS | wc -w)")
# Only the lanes may run on their CPUs. On x86, counters are read without a system call.
taskset -p 1 $$ >/dev/null
! is_x86 || echo 2 >$RDPMC
# This ends with its input, and so with the test.
if is_x86; then
	mkfifo python-orders
	PYTHONPATH=user/python PYTHONPYCACHEPREFIX=compiled python3 data/python-lanes.py <python-orders &
	exec 8>python-orders
fi

run_tests "$@"
