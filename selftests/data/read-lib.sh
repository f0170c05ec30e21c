# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2034
# What the tests of gpmu-read and gpmu-top share.

# field N PATTERN [TEXT]: that column of each CSV line that matches, from $ERR by default.
field() { printf '%s\n' "${3-$ERR}" | grep -E -- "$2" | cut -d, -f"$1"; }

# json KEY PATTERN [TEXT]: that key's value in each JSON line that matches, without its quotes.
json() {
	printf '%s\n' "${3-$ERR}" | grep -E -- "$2" |
		sed -nE "s/.*\"$1\" : (\"([^\"]*)\"|(\[[^]]*\]|[0-9.]+)).*/\2\3/p" | tr -d '"'
}

# uptime_ns: a clock to bound durations with. It moves in steps of 10 ms.
uptime_ns() { awk '{ printf "%.0f", $1 * 1e9 }' /proc/uptime; }

# since START: the most that can have passed since that uptime_ns.
since() { echo $(($(uptime_ns) - $1 + 10000000)); }

# lines TEXT
lines() { printf '%s' "$1" | grep -c '' || true; }

# refused WORDS ARGUMENT...: gpmu-read says so in one line, and does not run the command.
refused() {
	local words="$1"
	shift
	run_status 125 gpmu-read "$@" -- touch "$TMP/ran"
	assert_contains "$ERR" "$words"
	assert_match "$ERR" '^gpmu-read: '
	assert_eq "$(lines "$OUT$ERR")" 1
	assert_not [ -e "$TMP/ran" ]
}

# start COMMAND...: in the background, as $PID. finish STATUS waits for it, and is then like run.
start() {
	RAN=$*
	"$@" >"$TMP/out" 2>"$TMP/err" &
	PID=$!
	defer "kill $PID 2>/dev/null"
}

finish() {
	STATUS=0
	wait "$PID" || STATUS=$?
	OUT=$(cat "$TMP/out")
	ERR=$(cat "$TMP/err")
	assert_status "$1"
}

# stalled_pipe: $TMP/stalled is a full pipe that nobody reads.
stalled_pipe() {
	mkfifo "$TMP/stalled"
	exec 6<>"$TMP/stalled"
	dd if=/dev/zero of="$TMP/stalled" bs=4096 count=1000 oflag=nonblock 2>/dev/null || true
}

# start_counting ARGUMENT...: start gpmu-read, and return once it counts. tell WORD controls it.
start_counting() {
	rm -f "$TMP/control" "$TMP/ack"
	mkfifo "$TMP/control" "$TMP/ack"
	exec 7<>"$TMP/control" 8<>"$TMP/ack"
	start gpmu-read --control "fifo:$TMP/control,$TMP/ack" "$@"
	tell ping
}

tell() {
	echo "$1" >&7
	assert_eq "$(timeout 60 head -c 5 <&8 | tr '\n\0' NZ)" ackNZ
}
