#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# The netlink family, through two clients that share no code with ours: libnl's genl-ctrl-list,
# and the kernel's ynl reading our spec.
#
# packages: jq libnl-utils python3-yaml
# files: kmod/uapi/gpmu.yaml
# setup: cp -R "$("$TOP/selftests/vm/get-source")/tools/net/ynl" .
# suite: slow
. ./lib.sh
# shellcheck source=selftests/data/watch.sh
. ./data/watch.sh

python=$(echo /usr/bin/python3.*[0-9])

test_genl_ctrl_list() {
	run_ok genl-ctrl-list -d
	family=$(awk '/^0x/ { ours = $2 == "gpmu" } ours' "$TMP/out")
	assert_match "$family" '^0x[0-9a-f]+ gpmu version 1$'
	assert_match "$family" 'op .*\(0x01\) <.*has_doit'
	assert_match "$family" 'op .*\(0x02\) <.*has_doit,has_dump,has_policy'
	assert_match "$family" 'grp alerts '
}

# Python takes seconds to start in the emulator, so one process asks everything.
test_ynl() {
	start_watch log -C 1 -e instructions:u --above 1T/5s --clear-below 7 --name hot
	run_ok "$python" -B data/ynl-client.py kmod/uapi/gpmu.yaml \
		gpmu-watch -e instructions:u --above 1M/h -- loop
	expect "$TMP/out" \
		".[0].status | .tier == \"$GPMU_TIER\" and .state == \"active\" and .sets == 1" \
		".[0].dump | length == 1 and (.[0] | .pid == $PID and .comm == \"gpmu-watch\" and
			.uid == 0 and .running and .kind == \"cpus\" and .cpus == \"1\")" \
		'.[0].dump[0].event | length == 1 and (.[0] | .trigger == "above" and .name == "hot" and
			.threshold == 1e12 and ."window-ns" == 5e9 and ."clear-below" == 7 and
			(.flags | index("user")) and (.flags | index("kernel") | not))' \
		'.[0] | .by_id == .dump[0]' \
		'.[0].heard | map(.name) == ["alert", "clear"] and each(.msg | has("ip") | not)' \
		'.[0].heard[0].msg | .comm == "loop" and .crossings == 1 and .event.threshold == 1e6' \
		'.[0].unknown_id | .error == "ENOENT" and (.extack.msg | length > 0)' \
		'.[0].no_id | .error == "EINVAL" and (.extack | length > 0)' \
		'.[0].stray | each(.error == "EINVAL" and (.extack.msg | length > 0))' \
		'.[0].unprivileged | .dump == [] and .by_id.error == "ENOENT" and .join == "EPERM"'
}

run_tests "$@"
