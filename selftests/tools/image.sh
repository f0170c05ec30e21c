#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2016
# The image under runc, with the DaemonSet's command, mounts and privileges, beside other containers.
# suite: slow
# guest-routine: emeraldrapids
# packages: runc
# host-packages: umoci python3-yaml
# setup: "$TOP/user/dist/image/build" "$BUILD/user" layout:test >/dev/null
# setup: umoci raw unpack --rootless --image layout:test root && tar -C root -cf image.tar . && rm -r layout root
# setup: set -- "$TOP/user/dist/kubernetes/gpmu.yaml" "$TOP/user/dist/kubernetes/unprivileged.yaml"
# setup: /usr/bin/python3 data/bundle.py "$1" >daemonset.json
# setup: /usr/bin/python3 data/bundle.py "$1" "$2" >unprivileged.json
. ./lib.sh
. ./data/exporter.sh
# shellcheck source=selftests/data/watch.sh
. ./data/watch.sh
# shellcheck source=selftests/data/containers.sh
. ./data/containers.sh

PERFMON=0000004000000000 SYS_ADMIN=0000000000200000

mkdir /tmp/image && tar -C /tmp/image -xf image.tar && cp helpers/loop /tmp/image/usr/bin || exit

# bundle N CONFIG [SED-ARGUMENT...]. It is given /dev/gpmu, if there is one.
bundle() {
	local n="$1" config="$2" devices=''
	shift 2
	[ ! -c /dev/gpmu ] || devices=$(tr : ' ' </sys/class/misc/gpmu/dev | xargs printf \
		'{"path": "/dev/gpmu", "type": "c", "major": %s, "minor": %s, "fileMode": 384}')
	mkdir "$TMP/$n"
	sed -e "s|@CGROUP@|/$(path_of "$n")|; s|\"@DEVICES@\"|[$devices]|" "$@" "$config" >"$TMP/$n/config.json"
}

# The guest's root is an initramfs, which cannot be pivoted away from.
deploy() {
	be_a_node
	bundle 1 "$1"
	runc run --no-pivot --detach --pid-file "$TMP/pid" --bundle "$TMP/1" exporter >"$TMP/log" 2>&1 ||
		fail "$(cat "$TMP/log")"
	EXPORTER=$(cat "$TMP/pid")
	defer "kill $EXPORTER; wait_for [ ! -e /proc/$EXPORTER ]; runc delete exporter"
	name_container 1 gpmu gpmu-export-x gpmu-export
	wait_for is_serving
}

# status FIELD...: from /proc, of the exporter.
status() { for field; do awk -v key="$field:" '$1 == key { print $2 }' "/proc/$EXPORTER/status"; done | xargs; }

# A container runs from start to end between two scrapes, and gets its link only then.
counts_a_job_with() {
	bundle 2 unprivileged.json -e 's|"args": \[[^]]*\]|"args": ["sh", "-c", "loop; loop; loop"]|'
	run_ok runc run --no-pivot --bundle "$TMP/2" job
	name_container 2 batch job-1 main
	nsenter -t "$EXPORTER" -n wget -qO "$TMP/page" http://127.0.0.1:9768/metrics
	job="namespace=\"batch\",pod=\"job-1\",container=\"main\",id=\"$(id_of 2)\""
	assert_eq "$(value "gpmu_info{platform=\"emeraldrapids\",tier=\"standard\",backend=\"$1\"}")" 1
	assert_between "$(value "gpmu_events_total{$job,event=\"instructions\"}")" $((3 * LOOP)) 1e10
	assert_eq "$(value "gpmu_event_flag{$job,event=\"instructions\",flag=\"gone\"}")" 1
	assert grep -q '^gpmu_events_total{namespace="gpmu",pod="gpmu-export-x"' "$TMP/page"
}

set_paranoia() {
	local knob=/proc/sys/kernel/perf_event_paranoid
	defer "echo $(cat $knob) >$knob"
	echo "$1" >$knob
}

unload() {
	wait_for rmmod gpmu
	defer load-gpmu
}

test_with_the_module() {
	set_paranoia 3
	deploy daemonset.json
	assert_eq "$(status Uid CapEff CapBnd NoNewPrivs) $(stat -c %u /dev/gpmu)" "65534 $PERFMON $PERFMON 1 0"
	counts_a_job_with gpmu
	run_ok runc exec exporter gpmu-top containers -n 1 0.1
	assert_match "$OUT" '^gpmu/gpmu-export-x/gpmu-export '
}

test_without_the_module() {
	unload
	set_paranoia 2
	deploy daemonset.json
	assert_eq "$(status Uid CapEff CapBnd)" "65534 $PERFMON $PERFMON"
	counts_a_job_with perf
}

test_without_the_module_at_debian_s_paranoia() {
	unload
	set_paranoia 3
	deploy daemonset.json
	assert_eq "$(status Uid CapEff CapBnd)" "65534 $SYS_ADMIN $SYS_ADMIN"
	assert logged 'counting with perf_event'
}

# It has the device, and may not open it. That is why the DaemonSet is privileged.
test_unprivileged() {
	set_paranoia 2
	deploy unprivileged.json
	assert_eq "$(status CapEff CapBnd)" "$PERFMON $PERFMON"
	assert logged 'no permission to open /dev/gpmu'
	counts_a_job_with perf
}

run_tests "$@"
