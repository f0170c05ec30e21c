# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# For tests of the collectd plugin, after lib.sh.

PLUGINS=/usr/lib/collectd

# configure PLUGIN LINE...: writes $TMP/conf with that block. Each series gets a file in $TMP/csv/h.
configure() {
	local plugin="$1"
	shift
	cat >"$TMP/conf" <<-EOF
		Hostname "h"
		FQDNLookup false
		Interval ${INTERVAL:-0.3}
		BaseDir "$TMP"
		PIDFile "$TMP/pid"
		${GLOBAL:-}
		ReadThreads 1
		WriteThreads 1
		LoadPlugin logfile
		<Plugin logfile>
		File "$TMP/log"
		Timestamp false
		PrintSeverity true
		</Plugin>
		LoadPlugin csv
		<Plugin csv>
		DataDir "$TMP/csv"
		</Plugin>
		PluginDir "$PLUGINS"
		LoadPlugin $plugin
		<Plugin $plugin>
		$(printf '%s\n' "$@")
		</Plugin>
	EOF
	: >"$TMP/log"
}

# start PLUGIN LINE...: sets $COLLECTD.
start() {
	configure "$@"
	rm -rf "$TMP/csv"
	collectd -f -C "$TMP/conf" >>"$TMP/log" 2>&1 &
	COLLECTD=$!
	defer "kill $COLLECTD 2>/dev/null && wait $COLLECTD"
	wait_for logged 'Initialization complete'
}

logged() {
	grep -q -- "$1" "$TMP/log" && return
	kill -0 "$COLLECTD" || fail "collectd has ended: $(cat "$TMP/log")"
	return 1
}

# stop: fails the case unless collectd ends well, and no counter has stepped back.
stop() {
	kill "$COLLECTD"
	wait "$COLLECTD" || fail "collectd ended with status $?: $(cat "$TMP/log")"
	[ ! -d "$TMP/csv" ] || find "$TMP/csv" -name 'counter-*' -exec awk -F, '
		FNR > 2 && $2 < last { print FILENAME, "fell from", last; exit 1 }
		{ last = $2 }' {} + || fail "a total stepped back"
}

# The series so far, as PLUGIN-INSTANCE/TYPE-INSTANCE, sorted on one line.
identifiers() {
	find "$TMP/csv/h" -type f | sed "s|^$TMP/csv/h/||; s/-[0-9]*-[0-9]*-[0-9]*$//" | sort -u |
		paste -sd ' '
}

values() { cat "$TMP/csv/h/$1"-[0-9]*-[0-9]*-[0-9]* 2>/dev/null | sed -n 's/^[0-9.]*,//p'; }
latest() { values "$1" | tail -1; }
samples() { values "$1" | wc -l; }
has_samples() { [ "$(samples "$1")" -ge "$2" ]; }

# await SERIES [N]: that many more samples, or two, of which the second was read after this call.
await() { wait_for has_samples "$1" $(($(samples "$1") + ${2:-2})); }
