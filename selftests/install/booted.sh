#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Cases that packages.sh runs in the booted system, on gpmu as it was installed there.
. ./lib.sh

test_loaded_at_boot() {
	assert [ -d /sys/module/gpmu ]
	udevadm settle
	assert_eq "$(stat -c '%U:%G %a' /dev/gpmu)" 'root:gpmu 660'
	run_ok gpmu-ctl status -j
	assert_match "$OUT" '"tier": ?"standard"'
}

test_counts() {
	run_ok gpmu-read --backend gpmu -x, -e instructions:u,L2_RQSTS.MISS -- ./loop
	assert_match "$ERR" '^2000004,'
	assert_match "$ERR" '^[1-9][0-9]*,,L2_RQSTS.MISS'
}

test_refuses() {
	run_status 125 gpmu-read -e LONGEST_LAT_CACHE.MISS -- true
	assert_contains "$ERR" ENHANCED
}

test_alerts() {
	run_ok gpmu-watch -j -e instructions:u --every 1M -- ./loop
	assert_match "$OUT" '"type":"alert"'
	assert_match "$OUT" '"type":"summary".*"crossings":2,'
}

test_group_may_count() {
	useradd -G gpmu member
	run_ok runuser -u member -- gpmu-read --backend gpmu -x, -e instructions -- ./loop
	assert_match "$ERR" '^2000004,'
	run_status 125 runuser -u nobody -- gpmu-read --backend gpmu -e instructions -- ./loop
}

scrape() { curl -sf "http://127.0.0.1:9768/metrics" >"$TMP/metrics"; }

test_exporter() {
	assert_not systemctl -q is-active gpmu-export
	defer 'journalctl -u gpmu-export -o cat; systemctl stop gpmu-export'
	run_ok systemctl start gpmu-export
	wait_for scrape
	assert_match "$(cat "$TMP/metrics")" '^gpmu_events_total.* [1-9]'
}

journal_has() { journalctl -u "$1" -o cat | grep -q "$2"; }

test_watch_service() {
	mkdir -p /etc/gpmu/watch
	echo 'ARGS="-j -e instructions --every 10M"' >/etc/gpmu/watch/busy.conf
	defer 'journalctl -u gpmu-watch@busy -o cat -n 5; systemctl stop gpmu-watch@busy'
	run_ok systemctl start gpmu-watch@busy
	wait_for journal_has gpmu-watch@busy '"type":"alert"'
	run_ok systemctl stop gpmu-watch@busy
	wait_for journal_has gpmu-watch@busy '"type":"summary"'
}

collected() { grep -qsr '^[0-9.]*,[1-9]' "$TMP/csv"; }

test_collectd() {
	cat >"$TMP/conf" <<-EOF
		Hostname "guest"
		Interval 1
		BaseDir "$TMP"
		LoadPlugin csv
		LoadPlugin gpmu
		<Plugin csv>
		DataDir "$TMP/csv"
		</Plugin>
		<Plugin gpmu>
		HardwareEvents "L2_RQSTS.MISS"
		</Plugin>
	EOF
	collectd -f -C "$TMP/conf" &
	defer "kill $!"
	wait_for collected
}

exporter_pid() { systemctl show -P MainPID gpmu-export; }

# The watch keeps the old module in use.
test_upgrade() {
	# This keeps the packages' scripts from touching any service while the system is a chroot.
	rm /usr/sbin/policy-rc.d
	mkdir -p /etc/gpmu/watch
	echo 'ARGS="-e instructions --every 10G"' >/etc/gpmu/watch/quiet.conf
	echo 'ARGS="--backend gpmu"' >/etc/default/gpmu-export
	run_ok systemctl start gpmu-export gpmu-watch@quiet
	wait_for scrape
	old_pid=$(exporter_pid) old_module=$(cat /sys/module/gpmu/srcversion)
	run_ok dpkg -i /debs/gpmu-dkms_*.deb /debs/gpmu-tools_*.deb /debs/libgpmu1_*.deb
	assert_eq "$(cat /sys/module/gpmu/srcversion)" "$(modinfo -F srcversion gpmu)"
	assert [ "$(cat /sys/module/gpmu/srcversion)" != "$old_module" ]
	assert [ "$(exporter_pid)" != "$old_pid" ]
	assert systemctl -q is-active gpmu-watch@quiet
	wait_for scrape
	assert_match "$(cat "$TMP/metrics")" '^gpmu_up 1'
	assert_match "$(cat "$TMP/metrics")" '^gpmu_info.*backend="gpmu"'
}

test_removal() {
	assert systemctl -q is-active gpmu-export
	run_ok dpkg --remove gpmu-dkms gpmu-tools
	assert_not grep -qsxE 'gpmu-(export|watch)' /proc/[0-9]*/comm
	assert_not [ -d /sys/module/gpmu ]
}

test_status_blames_the_signature() {
	assert_not modprobe gpmu
	run gpmu-ctl status
	assert_match "$OUT$ERR" '[Ss]ign(ed|ature)'
}

test_perf_stands_in() {
	run_ok gpmu-read -x, -e instructions:u -- ./loop
	assert_match "$ERR" '^2000004,'
	assert_contains "$ERR" perf_event
}

run_tests "$@"
