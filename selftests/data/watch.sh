# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2016,SC2034
# What the tests of gpmu-watch share.

LOOP=2000004

# expect FILE CONDITION...: each is in jq, on the array of the file's records. alerts, clears,
# losses and summaries are arrays too.
expect() {
	local file="$1" all='true' condition
	shift
	for condition; do
		all="$all and (($condition) or error($(printf '"%s"' "$(echo "$condition" | tr '"\\\n' "'/ ")")))"
	done
	jq -es 'def of($type): map(select(.type == $type));
		def alerts: of("alert");
		def clears: of("clear");
		def losses: of("lost");
		def summaries: of("summary");
		def sum(f): map(f) | add // 0;
		def each(f): length > 0 and all(f);
		def gapless: reduce (.[] | select(.seq or .alerts)) as $r (0;
			if $r.alerts then . + $r.alerts elif $r.seq == . + 1 then . + 1 else -infinite end) > 0;
		'"$all" "$file" >/dev/null || fail "in $(head -n 12 "$file") ... $(tail -n 6 "$file")"
}

# start NAME COMMAND...: in the background until the case ends, with its output in $TMP/NAME and
# $TMP/NAME.err. Sets $PID.
start() {
	local name="$1"
	shift
	"$@" >"$TMP/$name" 2>"$TMP/$name.err" &
	PID=$!
	defer "kill -9 $PID 2>/dev/null; wait $PID 2>/dev/null"
}

# finish PID: end it as a service manager would, and expect success.
finish() {
	kill "$1"
	kill -CONT "$1" 2>/dev/null || :
	wait "$1"
}

contains() { grep -q -- "$1" "$2"; }

# A watch or a listener is set up by the time that it first waits.
is_waiting() { grep -q poll "/proc/$1/wchan"; }

start_watch() {
	local name="$1"
	shift
	start "$name" gpmu-watch "$@"
	wait_for is_waiting "$PID"
}

a_socket_overflowed() { awk '$2 == 16 && $9 > 0 { found = 1 } END { exit !found }' /proc/net/netlink; }

new_cgroup() {
	mkdir "/sys/fs/cgroup/$1"
	defer "rmdir /sys/fs/cgroup/$1 2>/dev/null"
}

in_cgroup() { sh -c 'echo $$ >"/sys/fs/cgroup/$0/cgroup.procs" && exec "$@"' "$@"; }
