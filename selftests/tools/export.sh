#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# gpmu-export with a PMU, on both back ends.
. ./lib.sh
. ./data/exporter.sh

LOOP=2000004
CGROUPS=/sys/fs/cgroup
CPU1='gpmu_events_total{cpu="1",event="instructions:u"}'

# spin [N]: that many loops on CPU 1.
spin() { for _ in $(seq "${1:-1}"); do taskset -c 1 loop; done; }

test_a_command_is_counted_exactly() {
	for backend in gpmu perf; do
		run_ok gpmu-export --backend $backend --once --textfile "$TMP/page" \
			-e instructions:u -- loop
		assert_between "$(value 'gpmu_events_total{event="instructions:u"}')" $LOOP $((LOOP + 2))
		assert has "gpmu_info{platform=\"$GPMU_PLATFORM\",tier=\"standard\",backend=\"$backend\"}"
	done
}

test_levels_and_metrics() {
	for backend in gpmu perf; do
		for level in 'cpu cpu="1",' 'socket socket="0",' 'machine '; do
			run_ok gpmu-export --backend $backend --once --textfile "$TMP/page" -a \
				--by "${level% *}" -e instructions:u -M ipc -- taskset -c 1 loop
			place=${level#* }
			assert_between "$(value "gpmu_events_total{${place}event=\"instructions:u\"}")" \
				$LOOP $((LOOP * 2))
			# The models take two cycles for each instruction on x86, and one on Arm.
			is_arm64 || assert_near "$(value "gpmu_metric{${place}metric=\"ipc\"}")" 0.5 5
			assert has "gpmu_metric{${place}metric=\"ipc\"}"
			assert_not grep 'event="cycles"' "$TMP/page"
		done
	done
}

test_defaults_leave_room_for_perf_record() {
	serve
	assert_match "$(head -1 "$TMP/log")" 'counting with the gpmu module$'
	assert_perf_records
	scrape
	for event in cycles instructions branches branch-misses; do
		assert_between "$(value "gpmu_events_total{cpu=\"0\",event=\"$event\"}")" 1 1e15
	done
}

test_pause() {
	serve --backend gpmu -e instructions:u -M ipc
	spin
	assert appears "$CPU1"
	gpmu-ctl pause &
	pause=$!
	defer "kill $pause 2>/dev/null"
	wait_for vanishes "$CPU1"
	wait_for vanishes 'gpmu_metric{cpu="1",metric="ipc"}'
	running=$(value 'gpmu_running_seconds_total{cpu="1",event="instructions:u"}')
	scrape
	assert_eq "$(value 'gpmu_running_seconds_total{cpu="1",event="instructions:u"}')" "$running"
	kill $pause
	wait_for appears "$CPU1"
	before=$(value "$CPU1")
	spin
	scrape
	assert_between "$(value "$CPU1")" $((before + LOOP)) 1e15
}

test_offline_cpu() {
	online=/sys/devices/system/cpu/cpu1/online
	defer "echo 1 >$online"
	for backend in gpmu perf; do
		for level in cpu socket; do
			serve --backend $backend -e instructions:u --by $level
			spin 5
			scrape
			echo 0 >$online
			scrape
			assert_not grep 'cpu="1"' "$TMP/page"
			assert grep -q '^gpmu_events_total' "$TMP/page"
			echo 1 >$online
			if [ $level = cpu ]; then
				wait_for appears "$CPU1"
				before=$(value "$CPU1")
				spin
				scrape
				assert_between "$(value "$CPU1")" $((before + LOOP)) 1e15
			fi
			stop_serving
		done
	done
}

test_starts_before_the_module() {
	wait_for rmmod gpmu
	defer '[ -e /dev/gpmu ] || load-gpmu'
	serve --backend gpmu -e instructions:u
	scrape
	scrape
	assert_eq "$(value gpmu_up)" 0
	assert_not grep _total "$TMP/page"
	assert_eq "$(grep -c 'waiting to count.*module' "$TMP/log")" 1
	load-gpmu
	wait_for appears "$CPU1"
	assert_eq "$(value gpmu_up)" 1
}

# in_cgroup NAME: one loop there.
in_cgroup() {
	# shellcheck disable=SC2016
	sh -c 'echo $$ >"$0/cgroup.procs"; exec loop' "$CGROUPS/$1"
}

test_follows_cgroups() {
	odd=$(printf 'job "a\\b",\377}')
	series='gpmu_events_total{cgroup="/job \"a\\b\",�ff}",event="instructions:u"}'
	idle='gpmu_events_total{cgroup="/job-idle",event="instructions:u"}'
	defer "rmdir $CGROUPS/job* 2>/dev/null"
	echo +pids >$CGROUPS/cgroup.subtree_control
	for backend in gpmu perf; do
		serve --backend $backend -e instructions:u --for-each-cgroup '^job'
		mkdir "$CGROUPS/$odd" $CGROUPS/job-idle
		scrape
		in_cgroup "$odd"
		scrape
		assert_near "$(value "$series")" $LOOP 5
		assert_eq "$(value "$idle")" 0

		# Made again, whether or not a scrape saw it gone, it goes on from where it was.
		rmdir "$CGROUPS/$odd"
		assert vanishes "$series"
		mkdir "$CGROUPS/$odd"
		scrape
		in_cgroup "$odd"
		rmdir "$CGROUPS/$odd"
		mkdir "$CGROUPS/$odd"
		scrape
		in_cgroup "$odd"
		scrape
		assert_near "$(value "$series")" $((3 * LOOP)) 5
		stop_serving
		rmdir "$CGROUPS/$odd" $CGROUPS/job-idle
	done
}

# A rate over the whole interval would take the time before the cgroup was found for idle time.
test_a_new_cgroup_has_no_metric_yet() {
	rate='gpmu_metric{cgroup="/job",metric="rate"}'
	defer "rmdir $CGROUPS/job 2>/dev/null"
	serve -I 1h -M 'rate=instructions:u / duration_time' --for-each-cgroup '^job'
	for _ in 'new' 'made again'; do
		mkdir $CGROUPS/job
		in_cgroup job
		sleep 0.5
		assert vanishes "$rate"
		in_cgroup job
		sleep 0.5
		scrape
		assert_between "$(value "$rate")" 1e-9 1e15
		rmdir $CGROUPS/job
	done
}

test_a_cgroup_by_cpu() {
	mkdir $CGROUPS/job
	defer "rmdir $CGROUPS/job"
	# shellcheck disable=SC2016
	run_ok gpmu-export --once --textfile "$TMP/page" -e instructions:u -G job/ --by cpu -- \
		taskset -c 1 sh -c 'echo $$ >"$0/job/cgroup.procs"; exec loop' $CGROUPS
	assert_near "$(value 'gpmu_events_total{cgroup="/job",cpu="1",event="instructions:u"}')" $LOOP 5
	assert_eq "$(value 'gpmu_events_total{cgroup="/job",cpu="0",event="instructions:u"}')" 0
}

# Twice as many different events as counters.
many_events() {
	if is_x86; then
		seq 16 | sed 's|.*|cpu/event=0x24,umask=0x3f,cmask=&/|' | xargs | tr ' ' ,
	else
		echo r1,r2,r3,r4,r5,r10,r12,r13,r14,r15,r16,r17
	fi
}

test_multiplexed_totals_only_grow() {
	for backend in gpmu perf; do
		serve --backend $backend -C 1 -e "$(many_events)"
		for _ in 1 2 3 4 5 6; do
			spin
			scrape
		done
		# shellcheck disable=SC2016
		assert awk '/^gpmu_enabled/ { enabled += $NF } /^gpmu_running/ { running += $NF }
			    END { exit !(running > 0 && running < 0.8 * enabled) }' "$TMP/page"
		stop_serving
	done
}

# Most collections fall between an event's turns. The models count an event's code for each 65,536
# instructions, and the instructions have a counter throughout.
# shellcheck disable=SC2016
test_collections_faster_than_the_rotation() {
	run_ok gpmu-export --backend gpmu --textfile "$TMP/page" -I 1ms -C 1 \
		-e "instructions:D,$(many_events)" -- \
		taskset -c 1 sh -c 'for _ in $(seq 40); do loop; done'
	codes=$(is_x86 && echo $((136 * 0x1000000 + 16 * 0x3f24)) || echo 152)
	assert_near "$(awk -v codes="$codes" '/^gpmu_events_total/ { if (/instr/) n = $NF; else sum += $NF }
		END { print sum / codes / n * 65536 }' "$TMP/page")" 1 25
}

test_without_privilege() {
	run_status 125 as-user user gpmu-export --listen 0
	assert_match "$ERR" 'CAP_PERFMON|paranoid'
	run_ok as-user user gpmu-export --once -e instructions -- loop
	assert_contains "$OUT" "gpmu_events_total{event=\"instructions:u\"} $LOOP"
}

test_many_events_leave_room_for_perf_record() {
	serve -e "$(many_events)"
	assert logged 'counting with the gpmu module'
	assert_perf_records
}

test_thresholds() {
	run_ok gpmu-export --once --textfile "$TMP/page" -e instructions:u --every 300k --name often \
		-e instructions:u --once 1M -e instructions:u --once=1G --name never \
		-M ipc --above 0.01 -- loop
	assert_eq "$(value 'gpmu_alerts_total{name="often",event="instructions:u"}')" 6
	assert_eq "$(value 'gpmu_alerts_total{name="instructions:u",event="instructions:u"}')" 1
	assert_eq "$(value 'gpmu_alerts_total{name="never",event="instructions:u"}')" 0
	assert_eq "$(value 'gpmu_alerts_total{name="ipc",event="ipc"}')" 1
	assert_eq "$(value 'gpmu_events_total{event="instructions:u"}')" $LOOP
}

test_one_configuration_for_every_machine() {
	events=L2_RQSTS.MISS,l2d_cache_refill,LONGEST_LAT_CACHE.MISS
	run_status 125 gpmu-export --listen 0 -e $events
	run_ok gpmu-export --once --skip-refused -e $events -- loop
	assert_eq "$(grep -c '^gpmu_events_total' "$TMP/out")" 1
	assert_eq "$(grep -c 'leaving out' "$TMP/err")" 2
	is_arm64 || assert_contains "$ERR" 'needs the ENHANCED PMU type'
}

test_two_events_with_one_name() {
	code=$(is_x86 && echo 0xc0 || echo 0x08)
	run_ok gpmu-export --once -e "cpu/event=$code,name=x/u,cpu/event=$code,name=x/k" -- loop
	assert_contains "$ERR" 'two events are called x'
	assert_eq "$(grep -c '^gpmu_events_total' "$TMP/out")" 1
}

test_a_collection_is_one_read() {
	[ -e /sys/kernel/tracing/events ] || mount -t tracefs none /sys/kernel/tracing
	serve --backend gpmu -M ipc -e cycles,branches
	run_ok perf stat -x, -e syscalls:sys_enter_ioctl -p "$EXPORTER" -- \
		sh -c "for i in 1 2 3; do wget -q -O /dev/null $URL; done"
	assert_match "$ERR" '^3,'
}

run_tests "$@"
