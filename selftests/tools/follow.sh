#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2016
# The tools on cgroups that come and go.
# packages: jq
# suite: routine
. ./lib.sh
. ./data/exporter.sh
# shellcheck source=selftests/data/watch.sh
. ./data/watch.sh

CGROUPS=/sys/fs/cgroup

total() { value "gpmu_events_total{cgroup=\"$1\",event=\"instructions:u\"}"; }
flag() { value "gpmu_event_flag{cgroup=\"$1\",event=\"instructions:u\",flag=\"$2\"}"; }

# make_for PID NAME: makes the cgroup, and waits until that process has dealt with it.
make_for() {
	mkdir "$CGROUPS/$2"
	wait_for is_waiting "$1"
}

remove() { wait_for rmdir "$CGROUPS/$1"; }
clean_up() { defer "find $CGROUPS/job* -depth -type d -exec rmdir {} + 2>/dev/null"; }

test_a_series_goes_on_when_its_cgroup_is_made_again() {
	odd=$(printf 'job "a\\b",\377}')
	label='/job \"a\\b\",�ff}'
	clean_up
	for backend in gpmu perf; do
		serve --backend $backend -I 1h -e instructions:u --for-each-cgroup '^job'
		make_for "$EXPORTER" job-idle
		for _ in 1 2; do
			make_for "$EXPORTER" "$odd"
			in_cgroup "$odd" loop
			remove "$odd"
		done
		# It lived twice between two scrapes, and is on one more page.
		scrape
		assert_near "$(total "$label")" $((2 * LOOP)) 5
		assert_eq "$(flag "$label" gone),$(flag "$label" missed)" 1,
		assert_eq "$(total /job-idle)" 0
		scrape
		assert_not grep -a 'job \\"' "$TMP/page"

		make_for "$EXPORTER" "$odd"
		in_cgroup "$odd" loop
		scrape
		assert_near "$(total "$label")" $((3 * LOOP)) 5
		assert_not grep '^gpmu_event_flag' "$TMP/page"
		stop_serving
		remove "$odd"
		remove job-idle
	done
}

test_a_service_that_restarts_is_counted_whole() {
	clean_up
	mkdir $CGROUPS/job
	start_watch watch -j -I 50 -G job -C 1 -e instructions:u --every 1M
	serve -I 1h -G job -C 1 -e instructions:u --every 1M
	in_cgroup job taskset -c 1 loop
	remove job
	wait_for contains 'cgroup job was removed' "$TMP/watch.err"
	make_for "$EXPORTER" job
	wait_for is_waiting "$PID"
	in_cgroup job taskset -c 1 sh -c 'loop; exec loop'
	scrape
	assert_near "$(total /job)" $((3 * LOOP)) 10
	assert_eq "$(value 'gpmu_alerts_total{cgroup="/job",name="instructions:u",event="instructions:u"}')" 6
	assert_not grep '^gpmu_[a-z]*_flag{' "$TMP/page"
	finish "$PID"
	expect "$TMP/watch" 'alerts | each(.target == "job")' \
		'summaries | map([.crossings, .delivered, .flags]) == [[6, 6, null]]'
}

test_what_ran_before_a_cgroup_was_seen_is_flagged() {
	clean_up
	serve -I 1h -e instructions:u -M 'n=instructions:u' --for-each-cgroup '^job'
	kill -STOP "$EXPORTER"
	mkdir $CGROUPS/job $CGROUPS/job-brief $CGROUPS/job-idle
	in_cgroup job loop
	in_cgroup job-brief loop
	remove job-brief
	sleep 0.5
	kill -CONT "$EXPORTER"
	scrape
	assert_eq "$(flag /job missed),$(flag /job-brief missed),$(flag /job-idle missed)" 1,1,
	assert_eq "$(total /job),$(total /job-brief),$(total /job-idle)" ,,0
	assert_eq "$(value 'gpmu_metric_flag{cgroup="/job",metric="n",flag="missed"}')" 1
	in_cgroup job loop
	sleep 0.5
	scrape
	assert_eq "$(flag /job missed)" 0
	assert_near "$(value 'gpmu_metric{cgroup="/job",metric="n"}')" $LOOP 5
	assert_not grep '^gpmu_metric_flag' "$TMP/page"
}

test_a_name_may_be_awaited() {
	clean_up
	serve -I 1h -e instructions:u --for-each-cgroup job/inner/
	mkdir $CGROUPS/job
	make_for "$EXPORTER" job/inner
	in_cgroup job/inner loop
	scrape
	assert_near "$(total /job/inner)" $LOOP 5
	assert_eq "$(grep -c '^gpmu_events_total' "$TMP/page")" 1
}

test_gpmu_read_and_gpmu_top_take_new_matches() {
	clean_up
	mkdir $CGROUPS/job
	# The command's parent is the tool.
	work='mkdir "$0/job-new"; until grep -q poll /proc/$PPID/wchan; do sleep 0.1; done
		sh -c "echo 0 >$0/job-new/cgroup.procs; exec loop"; until rmdir "$0/job-new"; do :; done'
	run_ok gpmu-read -r 2 -x, -e instructions:u --for-each-cgroup '^job' -- sh -c "$work" $CGROUPS
	assert_near "$(awk -F, '$4 == "job-new" { print $1 }' "$TMP/err")" $LOOP 5
	assert_eq "$(awk -F, '$3 ~ /^instructions/ { print $4 }' "$TMP/err" | xargs)" 'job job-new'
	run_ok gpmu-top -j --for-each-cgroup '^job' -- sh -c "$work" $CGROUPS
	expect "$TMP/out" ".[0].rows[-1] | .instructions > $LOOP and (.flags - [\"scaled\"]) == [\"gone\"]"
}

test_a_threshold_that_was_crowded_out_is_tried_again() {
	# shellcheck disable=SC2046
	start_watch holder -C 1 $(seq "$(is_x86 && echo 6 || echo 3)" | sed 's/.*/-e branch-misses --once 1e15/')
	serve -I 100 -C 1 --by machine -e branch-misses -e branches:u --once 100 --name first \
		-e branches:u --every "$(is_x86 && echo 400k || echo 400)" --name t
	# One counter is free for the threshold, but the events without one need that.
	sleep 0.5
	scrape
	assert_eq "$(value 'gpmu_threshold_up{name="t",event="branches:u"}')" 0
	taskset -c 1 loop
	finish "$PID"
	wait_for logged 'the threshold t has a counter now'
	taskset -c 1 loop
	scrape
	assert_eq "$(value 'gpmu_threshold_up{name="t",event="branches:u"}')" 1
	assert_between "$(value 'gpmu_alerts_total{name="t",event="branches:u"}')" 2 3
	assert_eq "$(value 'gpmu_threshold_flag{name="t",event="branches:u",flag="partial"}')" 0
	assert_eq "$(value 'gpmu_alerts_total{name="first",event="branches:u"}')" 1
	stop_serving
}

test_a_watch_takes_new_matches_and_names_removed_cgroups() {
	clean_up
	mkdir $CGROUPS/job
	start_watch watch -j -I 50 --for-each-cgroup '^job[^/]*$' -e instructions:u --once 1.9M
	remove job
	for n in 1 2 3; do
		make_for "$PID" job-$n
		make_for "$PID" job-$n/inner
		# The alert is read only after its cgroup has gone.
		kill -STOP "$PID"
		in_cgroup job-$n/inner taskset -c 1 loop
		remove job-$n/inner
		remove job-$n
		kill -CONT "$PID"
	done
	wait_for contains '"seq":3' "$TMP/watch"
	assert_eq "$(cat /proc/"$PID"/fdinfo/* | grep -c '^inotify')" 2
	finish "$PID"
	expect "$TMP/watch" 'map([.target, .cgroup]) == [range(1; 4) | ["job-\(.)", "/job-\(.)/inner"]]'
	assert_eq "$(cat "$TMP/watch.err")" ''
}

test_without_inotify_watches_a_new_cgroup_is_still_found() {
	limit=/proc/sys/fs/inotify/max_user_watches
	defer "echo $(cat $limit) >$limit"
	clean_up
	echo 0 >$limit
	serve -I 1h -e instructions:u --for-each-cgroup '^job'
	assert logged 'raise fs.inotify.max_user_watches'
	mkdir $CGROUPS/job
	in_cgroup job loop
	wait_for appears 'gpmu_enabled_seconds_total{cgroup="/job",event="instructions:u"}'
	assert_eq "$(flag /job missed)" 1
}

test_the_page_shows_cgroups_that_have_no_descriptors() {
	clean_up
	mkdir $CGROUPS/job
	seq 20 | sed "s|^|$CGROUPS/job/|" | xargs mkdir
	ulimit -n 64
	serve -I 1h -e instructions:u,branches:u --for-each-cgroup '^job/'
	scrape
	assert_eq "$(value gpmu_cgroups_left_out),$(grep -c '^gpmu_events_total' "$TMP/page")" 0,40
	stop_serving

	serve --backend perf -I 1h -e instructions:u,branches:u --for-each-cgroup '^job/'
	scrape
	counted=$(grep -c '^gpmu_events_total.*instructions' "$TMP/page")
	assert_between "$counted" 3 12
	assert_eq "$(value gpmu_cgroups_left_out)" $((20 - counted))
	# One that was left out is counted as soon as there is room, with what it missed flagged.
	late=$(sed -n 's/.*leaving out the cgroup \/\(.*\) for now.*/\1/p' "$TMP/log" | head -1)
	in_cgroup "$late" loop
	sed -n 's/^gpmu_events_total{cgroup="\([^"]*\)".*instructions.*/\1/p' "$TMP/page" |
		while read -r name; do remove "$name"; done
	scrape
	scrape
	assert_eq "$(flag "/$late" missed)" 1
}

run_tests "$@"
