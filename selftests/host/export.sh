#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# gpmu-export's server, file, rules and command line. It counts only the time of a process of ours.
# suite: routine
# host-packages: cpio curl wget
# files: user/dist/prometheus
# setup: cpio -id --quiet '*usr/bin/promtool' <"$("$TOP/selftests/vm/get-userland" x86 packages prometheus)"
. ./lib.sh
. ./data/exporter.sh

PATH=$PWD/usr/bin:$PATH
CLOCK="-p $$ -e duration_time"

status_of() { curl -s --noproxy '*' -m 30 -o /dev/null -w '%{http_code}' "$@"; }

# clients N TEXT: N connections that send TEXT, and then neither write nor read.
clients() {
	rm -f "$TMP/ready"
	# shellcheck disable=SC2016
	bash -c 'trap "" PIPE
		for ((i = 0; i < $1; i++)); do exec {fd}<>"/dev/tcp/127.0.0.1/$0"; printf "$2" >&$fd; done
		: >"$3"; exec sleep 600' "$PORT" "$1" "$2" "$TMP/ready" &
	defer "kill $!"
	wait_for test -e "$TMP/ready"
}

test_rules() {
	cp user/dist/prometheus/gpmu.rules.yml data/gpmu.rules.test.yml "$TMP"
	run_ok promtool check rules "$TMP/gpmu.rules.yml"
	run_ok promtool test rules "$TMP/gpmu.rules.test.yml"
}

test_ops_agent_scrapes_the_default_address() {
	sed -n '/scrape_configs:/,/^  service:/s/^        //p' user/dist/prometheus/ops-agent.yaml \
		>"$TMP/prometheus.yml"
	run_ok promtool check config "$TMP/prometheus.yml"
	run_ok gpmu-export --help
	assert_contains "$OUT" "(default: $(sed -n 's/.*targets: \["\(.*\)"\]/\1/p' "$TMP/prometheus.yml"))"
}

test_promtool_takes_the_page() {
	# shellcheck disable=SC2086
	serve $CLOCK -e task-clock -M 'half=0.5 + 0 * task-clock' --below 1 \
		--name "$(printf 'a"b\\c\nd\377\033')" -I 20ms
	wait_for appears "gpmu_metric{pid=\"$$\",metric=\"half\"}"
	assert_eq "$(value "gpmu_metric{pid=\"$$\",metric=\"half\"}")" 0.5
	assert_eq "$(value 'gpmu_alerts_total{pid="'$$'",name="a\"b\\c\nd�ff�1b",event="half"}')" 1
	run_ok promtool check metrics <"$TMP/page"
}

test_paths_and_methods() {
	# shellcheck disable=SC2086
	serve $CLOCK
	run_ok curl -sI --noproxy '*' "$URL"
	assert_contains "$OUT" 'Content-Type: text/plain; version=0.0.4'
	assert_eq "$(status_of "$URL?x=1")" 200
	assert_eq "$(status_of "${URL%metrics}")" 200
	assert_eq "$(status_of "$URL/more")" 404
	assert_eq "$(status_of -d x "$URL")" 405
	# One connection serves both.
	run_ok curl -s --noproxy '*' -w '%{num_connects}' -o /dev/null "$URL" -o /dev/null "$URL"
	assert_eq "$OUT" 10
	stop_serving
}

test_slow_clients_hold_nobody_up() {
	# shellcheck disable=SC2086
	serve $CLOCK
	clients 300 ''
	assert_eq "$(status_of "$URL")" 200
	clients 300 'GET /metrics HTTP/1.1\r\nHost: x\r\nX-Slow: '
	assert_eq "$(status_of "$URL")" 200
	clients 3 'GET /metrics HTTP/1.1\r\nHost: x\r\nContent-Length: 1000000\r\n\r\nbody'
	assert_eq "$(status_of "$URL")" 200
	clients 2 "$(yes 'GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n' | head -2000 | tr -d '\n')"
	assert_eq "$(status_of "$URL")" 200
	assert_between "$(find "/proc/$EXPORTER/fd" -lname 'socket:*' | wc -l)" 2 70
	stop_serving
}

test_malformed_clients_hold_nobody_up() {
	# shellcheck disable=SC2086
	serve $CLOCK
	for text in '\026\003\001\002\000\001\000\r\n\r\n' 'GET\r\n\r\n' 'GET /metrics HTTP/9.9\r\n\r\n' \
		'GET /%%zz%%00 HTTP/1.0\r\nNo colon\r\n\r\n' 'GET /%0100000d' \
		'GET /metrics HTTP/1.1\r\nHost: x\r\nContent-Length: -5\r\n\r\n' \
		'GET /metrics HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n'; do
		clients 2 "$text"
		assert_eq "$(status_of "$URL")" 200
	done
	stop_serving
}

test_listens_on_the_loopback_unless_told() {
	for where in 0 :0 ' 127.0.0.1:0 '; do
		# shellcheck disable=SC2086
		run_ok gpmu-export -e duration_time --listen "$where" -- true
		assert_match "$ERR" 'serving http://127\.0\.0\.1:[1-9][0-9]*/metrics$'
	done
	# shellcheck disable=SC2086
	serve $CLOCK
	run_status 125 gpmu-export -e duration_time --listen "$PORT" -- touch "$TMP/ran"
	assert_contains "$ERR" 'Address already in use'
	assert_not test -e "$TMP/ran"
}

test_textfile_is_always_whole() {
	mkdir "$TMP/dir"
	umask 022
	# shellcheck disable=SC2086
	gpmu-export $CLOCK --textfile "$TMP/dir/gpmu.prom" -I 1ms &
	pid=$!
	defer "kill $pid 2>/dev/null"
	wait_for test -e "$TMP/dir/gpmu.prom"
	assert_eq "$(stat -c %a "$TMP/dir/gpmu.prom")" 644

	# A reader who has it open keeps the old contents.
	exec 3<"$TMP/dir/gpmu.prom"
	cp /dev/fd/3 "$TMP/old"
	wait_for eval "! cmp -s $TMP/old $TMP/dir/gpmu.prom"
	assert cmp "$TMP/old" /dev/fd/3
	for _ in $(seq 100); do
		assert_contains "$(cat "$TMP/dir/gpmu.prom")" 'flag="missed"} 0'
	done
	run_ok promtool check metrics <"$TMP/dir/gpmu.prom"

	kill $pid
	assert wait $pid
	assert_eq "$(ls "$TMP/dir")" ''
}

test_two_exporters_cannot_share_a_textfile() {
	: >"$TMP/page"
	# shellcheck disable=SC2086
	gpmu-export $CLOCK --textfile "$TMP/page" -I 1h &
	defer "kill $!"
	wait_for grep -q "FLOCK.* $! " /proc/locks
	run_status 125 gpmu-export --once -e task-clock --textfile "$TMP/page" -- true
	assert_contains "$ERR" 'another process is writing'
}

test_once() {
	started=$(date +%s%N)
	run_status 7 gpmu-export --once -e duration_time --textfile "$TMP/page" -- sh -c 'sleep 0.1; exit 7'
	assert_between "$(value 'gpmu_events_total{event="duration_time"}')" 1e8 $(($(date +%s%N) - started))
	assert_between "$(value gpmu_page_timestamp_seconds)" $((started / 1000000000 - 1)) "$(date +%s)"
	# shellcheck disable=SC2086
	run_ok gpmu-export --once -I 10ms $CLOCK -e duration_time
	assert_eq "$(grep -c '^gpmu_events_total' "$TMP/out")" 1
	run_status 125 sh -c 'gpmu-export --once -e duration_time -- true >/dev/full'
}

test_skipping_takes_quoted_names() {
	run_ok gpmu-export --once --skip-refused -e "no-such,software/config=2,name='a/b,c'/" -- true
	assert_match "$OUT" '^gpmu_events_total\{event="a/b,c(:u)?"\} [1-9]'
	assert_eq "$(grep -c 'leaving out' "$TMP/err")" 1
}

# The command goes on after SIGTERM until it is told to end.
test_an_early_page_is_flagged_and_the_last_is_whole() {
	cut='gpmu_event_flag{event="duration_time",flag="cut-short"}'
	# shellcheck disable=SC2016
	gpmu-export --once -e duration_time --textfile "$TMP/page" -- \
		sh -c 'trap "" TERM; : >"$0/ready"; until [ -e "$0/end" ]; do sleep 0.1; done' "$TMP" &
	defer ": >$TMP/end"
	wait_for test -e "$TMP/ready"
	kill $!
	wait_for test -e "$TMP/page"
	assert_eq "$(value "$cut")" 1
	early=$(value 'gpmu_events_total{event="duration_time"}')
	sleep 0.2
	: >"$TMP/end"
	assert wait $!
	assert_not has "$cut"
	assert [ "$(value 'gpmu_events_total{event="duration_time"}')" -ge $((early + 200000000)) ]

	run_status 137 gpmu-export --once -e duration_time --textfile "$TMP/page" -- sh -c 'kill -9 $$'
	assert_eq "$(value "$cut")" 1
}

refused() {
	local why="$1"
	shift
	run_status 125 gpmu-export "$@"
	assert_contains "$ERR" "$why"
}

test_bad_command_lines() {
	refused 'choose cpu, socket or machine' --by rack
	refused 'a task is counted wherever it runs' --by cpu -p $$
	refused 'cannot be used with --textfile' --listen 0 --textfile "$TMP/x"
	refused 'cannot be used with --once' --listen 0 --once
	refused 'port from 0 to 65535' --listen 127.0.0.1:65536
	refused 'port from 0 to 65535' --listen 127.0.0.1
	refused 'needs brackets' --listen ::1:80
	refused 'not a regular file' --textfile "$TMP"
	refused 'name is empty' --once -I 1 -e duration_time --textfile ''
	refused 'not for whole CPUs' --listen 0 -e user_time,duration_time
	refused 'No such file' --textfile "$TMP/missing/x.prom"
	refused 'instructions' --listen 0 -e instructoins
	refused 'needs something to watch' --every 5
	refused 'cannot have a threshold' --listen 0 -e task-clock --once 5M
	refused 'give each its own name' --listen 0 -M x=task-clock --above 1 -M x=task-clock --above 2
}

run_tests "$@"
