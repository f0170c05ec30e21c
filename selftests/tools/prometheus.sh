#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Debian's Prometheus scrapes gpmu-export and evaluates the shipped rules.
# guest-routine: emeraldrapids
# suite: slow
# packages: prometheus
# files: user/dist/prometheus/gpmu.rules.yml
. ./lib.sh
. ./data/exporter.sh

IPC=instance:gpmu_instructions_per_cycle:ratio_rate5m

# A series is in the write-ahead log from its first sample on.
stored() { grep -qas "$1" "$TMP"/data/wal/*; }

# sample PATTERN: the last value of the series that it matches.
sample() { grep -a "$1" "$TMP/out" | tail -1 | awk '{ print $(NF - 1) }'; }

test_scrapes_and_records() {
	cgroup=/sys/fs/cgroup/$(printf 'job"\\\377')
	mkdir "$cgroup"
	defer "rmdir /sys/fs/cgroup/job*"
	serve --for-each-cgroup '^job'
	cat >"$TMP/prometheus.yml" <<-EOF
		global: {scrape_interval: 1s, evaluation_interval: 1s}
		rule_files: [$PWD/user/dist/prometheus/gpmu.rules.yml]
		scrape_configs: [{job_name: gpmu, static_configs: [{targets: ["127.0.0.1:$PORT"]}]}]
	EOF
	prometheus --config.file "$TMP/prometheus.yml" --storage.tsdb.path "$TMP/data" \
		--no-storage.tsdb.wal-compression --web.listen-address 127.0.0.1:0 --log.level warn &
	prometheus=$!
	defer "kill -9 $prometheus 2>/dev/null"

	wait_for stored gpmu_events_total
	# shellcheck disable=SC2016
	sh -c 'echo $$ >"$0/cgroup.procs"; exec loop' "$cgroup"
	wait_for stored $IPC
	kill $prometheus
	assert wait $prometheus

	run_ok promtool tsdb dump "$TMP/data"
	assert_contains "$OUT" 'cgroup="/job\"\\�ff"'
	assert_near "$(sample $IPC)" "$(is_x86 && echo 0.5 || echo 1)" 10
	scrape
	assert_between "$(sample '"gpmu_events_total".*event="instructions"')" 1 \
		"$(value 'event="instructions"}' | head -1)"
}

run_tests "$@"
