#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016
# gpmu-export with a PMU, on both back ends.
# suite: routine
. ./lib.sh
. ./data/exporter.sh

LOOP=2000004
CGROUPS=/sys/fs/cgroup
CPU1='gpmu_events_total{cpu="1",event="instructions:u"}'

# assert_loops COUNT N: CPU 1 ran N loops, and at most the shells and scrapes around them.
assert_loops() { assert_between "$1" $(($2 * LOOP)) $(($2 * LOOP + LOOP / 2)); }

# Keeps this case, and what it starts from now on, off CPU 1.
stay_on_cpu_0() { taskset -p 1 "$(exec sh -c 'echo $PPID')" >/dev/null; }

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

test_defaults_shut_nobody_out() {
	serve
	assert_match "$(head -1 "$TMP/log")" 'counting with the gpmu module$'
	assert_perf_records
	scrape
	count() { awk -v event="event=\"$1\"}" '/^gpmu_events_total/ && index($1, event) { n += $2 } END { print n }' "$TMP/page"; }
	assert_between "$(count instructions)" 64e6 "$(count cycles)"
	if is_x86; then
		assert_between "$(count branches)" 32e6 $(($(count instructions) / 2))
		assert_between "$(count branch-misses)" 1 $(($(count branches) / 8))
	else # The Arm model counts an event's number for each 65,536 instructions.
		assert_near "$(count branches)" $(($(count instructions) * 0x21 / 65536)) 1
		assert_near "$(count branch-misses)" $(($(count instructions) * 0x10 / 65536)) 1
	fi
	# Ordinary users and thresholds work beside it too.
	run_ok as-user user gpmu-watch -e instructions --every 500k -- loop
	assert_contains "$OUT" "count=$LOOP crossings=4 delivered=4 lost=0"
}

test_pause() {
	stay_on_cpu_0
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
	assert_loops $(($(value "$CPU1") - before)) 1
}

test_a_pause_is_shown_and_not_scaled_over() {
	stay_on_cpu_0
	run_ok gpmu-export --once --textfile "$TMP/page" -C 1 -e instructions:u \
		-e instructions:u --every 1M --name t -M 'n=instructions:u' -- \
		sh -c 'taskset -c 1 loop; gpmu-ctl pause -- sleep 1'
	assert_loops "$(value "$CPU1")" 1
	assert_eq "$(value 'gpmu_event_flag{cpu="1",event="instructions:u",flag="paused"}')" 1
	assert_eq "$(value 'gpmu_metric_flag{cpu="1",metric="n",flag="paused"}')" 1
	assert_eq "$(value 'gpmu_threshold_flag{name="t",event="instructions:u",flag="paused"}')" 1
	assert_eq "$(value 'gpmu_flagged_collections_total{flag="paused"}')" 1
}

test_offline_cpu() {
	stay_on_cpu_0
	online=/sys/devices/system/cpu/cpu1/online
	defer "echo 1 >$online"
	for backend in gpmu perf; do
		for level in cpu socket; do
			serve --backend $backend -e instructions:u --by $level
			spin 5
			scrape
			echo 0 >$online
			scrape
			scrape
			assert_not grep 'cpu="1"' "$TMP/page"
			assert grep -q '^gpmu_events_total' "$TMP/page"
			echo 1 >$online
			if [ $level = cpu ]; then
				wait_for appears "$CPU1"
				before=$(value "$CPU1")
				spin
				scrape
				assert_loops $(($(value "$CPU1") - before)) 1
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
	for backend in gpmu perf; do
		run_ok gpmu-export --backend $backend --once --textfile "$TMP/page" \
			-e instructions:u --every 300k --name often -e instructions:u --once=1G --name never \
			-M ipc --above 0.01 -- loop
		assert_eq "$(value 'gpmu_alerts_total{name="often",event="instructions:u"}')" 6
		assert_eq "$(value 'gpmu_alerts_total{name="never",event="instructions:u"}')" 0
		assert_eq "$(value 'gpmu_alerts_total{name="ipc",event="ipc"}')" 1
	done
	run_ok gpmu-export --once --textfile "$TMP/page" -e instructions:u --once 1M -- loop
	assert_eq "$(value 'gpmu_alerts_total{name="instructions:u",event="instructions:u"}')" 1
	assert_eq "$(value 'gpmu_events_total{event="instructions:u"}')" $LOOP
}

test_thresholds_without_a_counter_leave_the_rest_counting() {
	# shellcheck disable=SC2046
	run_ok gpmu-export --once --textfile "$TMP/page" -e instructions:u \
		-e instructions:u --every 200k --name t1 \
		$(seq 2 10 | sed 's/.*/-e branches:u --once 1G --name t&/') -- loop
	assert_eq "$(value 'gpmu_events_total{event="instructions:u"}')" $LOOP
	assert_eq "$(value 'gpmu_alerts_total{name="t1",event="instructions:u"}')" 10
	assert_eq "$(value 'gpmu_threshold_up{name="t1",event="instructions:u"}')" 1
	assert_eq "$(value 'gpmu_threshold_up{name="t10",event="branches:u"}')" 0
	assert_not has 'gpmu_alerts_total{name="t10",event="branches:u"}'
	assert_contains "$ERR" 'leaving out the threshold t10: '
}

test_x86_an_event_that_only_the_parameter_allows_is_flagged() {
	wait_for rmmod gpmu
	load-gpmu tier=enhanced
	defer 'wait_for rmmod gpmu; load-gpmu'
	run_ok gpmu-export --once --textfile "$TMP/page" -e LONGEST_LAT_CACHE.MISS -- loop
	assert_eq "$(value 'gpmu_event_flag{event="LONGEST_LAT_CACHE.MISS",flag="unverified"}')" 1
	assert_eq "$(value 'gpmu_flagged_collections_total{flag="unverified"}')" 1
	assert_contains "$ERR" 'may read zero'

	# A watch says so before its command starts, since no alert will.
	run_ok gpmu-watch -e LONGEST_LAT_CACHE.MISS --once 1k --name e -M m=LONGEST_LAT_CACHE.MISS \
		--above 1 -- sh -c 'echo started >&2'
	assert_eq "$(cut -d: -f1,2 "$TMP/err" | xargs)" \
		'gpmu-watch: e may read zero gpmu-watch: m may read zero started'
}

test_a_file_that_cannot_be_updated_is_removed() {
	mkdir "$TMP/disk"
	mount -t tmpfs -o size=64k none "$TMP/disk"
	defer "umount $TMP/disk"
	gpmu-export -I 50 -C 0 -e instructions --textfile "$TMP/disk/gpmu.prom" 2>"$TMP/log" &
	defer "kill $! && wait $!"
	wait_for test -e "$TMP/disk/gpmu.prom"
	# shellcheck disable=SC2317
	fill() { ! cat /dev/zero >>"$TMP/disk/fill" 2>/dev/null && [ ! -e "$TMP/disk/gpmu.prom" ]; }
	wait_for fill
	assert logged 'No space left'
	rm "$TMP/disk/fill"
	wait_for test -e "$TMP/disk/gpmu.prom"
}

test_an_address_that_arrives_late() {
	serve --listen 10.9.8.7:0 -C 0 -e instructions
	assert logged 'no interface has the address of 10.9.8.7:0 yet'
	ip address add 10.9.8.7/32 dev lo
	defer 'ip address del 10.9.8.7/32 dev lo'
	scrape
	assert_eq "$(value gpmu_up)" 1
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
