#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# gpmu-top on two sockets: at ENHANCED, then with the PMUs and sensors of bare metal. The PMUs are
# top/sim's, through the real perf_event; socket 1 counts twice as fast as socket 0.
# guest: graniterapids tier=enhanced cpus=4,sockets=2,threads=2
# files: selftests/top/cells.sh
# setup: "$TOP/selftests/top/build-sim"
# suite: routine
. ./lib.sh
. ./selftests/top/cells.sh

bare_metal() {
	insmod uncore-sim.ko "$@"
	defer 'rmmod uncore_sim'
}

# cover DIRECTORY: an empty file system over part of sysfs, for made-up files.
cover() {
	mount -t tmpfs none "$1"
	defer "umount $1"
}

# pretend FILE TEXT: another text in one file of sysfs.
pretend() {
	copy="$TMP/$(echo "$1" | tr / _)"
	echo "$2" >"$copy"
	mount --bind "$copy" "$1"
	defer "umount $1"
}

product() { awk "BEGIN { printf \"%.6f\", $1 }"; }

test_enhanced_guest() {
	# shellcheck disable=SC2016
	run_ok gpmu-top --csv -- sh -c 'for _ in $(seq 50); do loop; done'
	# Six of its events need counters 0 to 3, so they take turns.
	assert_match "$OUT" ',total,total,,1,'
	near total l2_load_hit_ratio "$(product "$((0x2d1)) / $((0x2d1 + 0x10d1))")"
	near total l3_load_hit_ratio "$(product "$((0x4d1)) / $((0x4d1 + 0x20d1))")"
	near total afreq 0.6667
	assert_eq "$(keys)" exec,ipc,freq,afreq,l3_load_misses,l2_load_misses,l3_load_hit_ratio,l2_load_hit_ratio,l3clk,l2clk,c0_residency,read_estimate_mb_s,instructions,cycles,slot_use,core_ipc,core_utilization
	# Two threads share a core, which has six slots in a cycle.
	near total core_ipc 0.5
	near socket0 core_utilization "$(product "100 * 2 * $(cell socket0 exec) / 6")" 5
	assert_eq "$(cell cpu0 core_utilization)" ''
	assert_contains "$ERR" 'READ~ is an estimate'
	assert_eq "$(cut -d, -f4,5 "$TMP/out" | xargs)" \
		'name,socket cpu0,0 cpu1,0 cpu2,1 cpu3,1 socket0,0 socket1,1 total,'

	run_ok gpmu-top numa --csv -- loop
	near total numa_locality "$(product "100 * $((0x1d3)) / $((0x1d3 + 0x2d3))")"
	assert_contains "$ERR" 'No socket links'
}

# The kernel's own figure for the time-stamp counter's rate is the reference.
test_nominal_clock() {
	mhz=$(awk '/^cpu MHz/ { print $4; exit }' /proc/cpuinfo)
	run_ok gpmu-read -x, -a -M 'exec,freq,c0_residency,hz=0*cycles+tsc/cpu_time,ticks=0*cycles+tsc' \
		-M 'a=exec*ticks/instructions,b=freq*ticks/cycles,c=c0_residency*ticks/ref-cycles' -- loop
	for case in "hz ${mhz}e6" 'a 1' 'b 1' 'c 100'; do
		assert_near "$(awk -F, -v name="${case% *}" '$NF == name { print $(NF - 1) }' "$TMP/err")" \
			"${case#* }" 2
	done
}

test_memory_channels() {
	bare_metal
	run_ok gpmu-top memory --csv -n 1 0.5
	assert_eq "$(keys)" read_mb_s,write_mb_s,memory_mb_s,partial_writes_s
	assert_eq "$ERR" ''
	near socket0/imc0 read_mb_s 6400 5
	near socket0/imc1 read_mb_s 1600 5
	near socket1/imc1 write_mb_s 1600 5
	near socket1/imc10 memory_mb_s 6000 5
	near socket0 read_mb_s 10000 5
	near total memory_mb_s 45000 5
	near socket0/imc0 partial_writes_s 30000 5
	near total partial_writes_s 180000 5
}

test_channels_in_halves() {
	bare_metal b2cmi=1
	run_ok gpmu-top memory --csv -n 1 0.5
	near socket0/imc0 read_mb_s 9600 5
	near socket0/imc1 write_mb_s 800 5
	near socket0/imc10 memory_mb_s 5240 5
	assert_eq "$(keys)" read_mb_s,write_mb_s,memory_mb_s
	assert_contains "$ERR" 'No PWRITE'
}

test_links_and_pcie() {
	bare_metal
	run_ok gpmu-top numa --csv -n 1 0.5
	near socket0/upi0 link_in_mb_s 640 5
	near socket1/upi0 link_out_mb_s 2560 5
	near total link_out_all_mb_s 5184 5
	# In a millisecond link 0 has room for 450,000 slots and link 1 for 1,800,000.
	near socket0/upi0 link_in_use 20 5
	near socket1/upi0 link_out_use 50 5
	near socket1 link_out_use 10.8 5
	near total link_in_use 4.4 5
	near total link_to_memory "$(product '2112 / 45000')" 5
	assert_eq "$(cell socket0/upi0 link_to_memory) $(cell socket0/imc0 link_to_memory)" ' none'
	assert_eq "$(cell cpu0 link_in_mb_s)" ''
	run_ok gpmu-top pcie --csv -n 1 0.5
	near socket0/iio2 pcie_read_mb_s 400 5
	near total pcie_write_mb_s 300 5
}

test_power_states_and_temperature() {
	bare_metal
	run_ok gpmu-top power --csv -n 1 0.5
	assert_eq "$(keys)" package_w,dram_w,package_j,dram_j,temperature_c,headroom_c,c0_residency,core_c1,core_c6,package_c2,package_c6
	near socket0 package_w 100 5
	near total dram_w 60 5
	near socket1 package_j "$(product "200 * $(cut -d, -f2 "$TMP/out" | tail -n 1)")" 30
	near cpu0 core_c6 30 5
	near cpu2 core_c1 20 5
	near total core_c6 45 5
	near socket1 package_c6 40 5
	assert_eq "$(cell cpu1 core_c6)$(cell cpu0 package_w)" ''
	assert_eq "$(cell cpu1 temperature_c) $(cell cpu1 headroom_c) $(cell socket0 temperature_c)" '58 42 58'
	assert_eq "$(cell cpu3 temperature_c)$(cell cpu3 headroom_c)" ''
	assert_eq "$(cell socket1 temperature_c) $(cell total headroom_c)" '71 29'

	run_ok gpmu-top core --csv -n 1 -C 0
	assert_eq "$ERR" ''
	near socket1 read_mb_s 20000 5
	assert_eq "$(cell cpu0 headroom_c) $(cell cpu2 core_c6) $(cell total read_estimate_mb_s)" '42 none none'
}

# What coretemp calls a package is a die.
test_temperature_of_two_dies() {
	bare_metal
	for cpu in 2 3; do
		pretend /sys/devices/system/cpu/cpu$cpu/topology/physical_package_id 0
		pretend /sys/devices/system/cpu/cpu$cpu/topology/die_id 1
	done
	run_ok gpmu-top power --csv -n 1 0.1
	assert_eq "$(cell socket0 temperature_c) $(cell socket1 temperature_c)" '71 none'
	assert_eq "$(cell cpu0 temperature_c),$(cell cpu2 temperature_c)" 58,
}

test_cpuidle() {
	cpu=/sys/devices/system/cpu/cpu0
	cp -R $cpu/topology "$TMP"
	cover $cpu
	cp -R "$TMP/topology" $cpu
	mkdir -p $cpu/cpuidle/state0
	echo 'haltpoll idle' >$cpu/cpuidle/state0/name
	echo 7000000 >$cpu/cpuidle/state0/time
	run_ok gpmu-top power --csv -C 0 -- sh -c "echo 7250000 >$cpu/cpuidle/state0/time; sleep 0.5"
	near cpu0 idle_haltpoll "$(product "25 / $(cut -d, -f2 "$TMP/out" | tail -n 1)")" 0.1

	# An offline CPU's total stands still, though it is not busy.
	pretend /sys/devices/system/cpu/online 1-3
	run_ok gpmu-top power --csv -C 0 -n 1 0.1
	assert_eq "$(cell cpu0 idle_haltpoll)" ''
}

test_sensor_has_every_view() {
	bare_metal
	# It needs more descriptors than this.
	run_ok sh -c 'ulimit -Sn 20; echo socket1/imc0/read_mb_s | gpmu-top --sensor'
	assert_near "$(awk 'NR == 2 { print $2 }' "$TMP/out")" 12800 5
}

test_without_permission() {
	bare_metal
	run_status 125 as-user user gpmu-top pcie -n 1
	assert_contains "$ERR" 'No uncore or power figures'
	run_ok as-user user gpmu-top power --csv -n 1 0.1
	assert_eq "$(keys)" temperature_c,headroom_c,busy
}

run_tests "$@"
