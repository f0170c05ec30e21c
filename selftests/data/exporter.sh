# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2034
# For tests of gpmu-export, after lib.sh.

# serve OPTION...: starts one on a free port of the loopback. Sets $EXPORTER, $PORT and $URL.
serve() {
	: >"$TMP/log"
	gpmu-export --listen 127.0.0.1:0 "$@" 2>"$TMP/log" &
	EXPORTER=$!
	defer "kill $EXPORTER 2>/dev/null && wait $EXPORTER"
	wait_for is_serving
	URL=$(sed -n 's/^gpmu-export: serving //p' "$TMP/log")
	PORT=${URL##*:} PORT=${PORT%/*}
}

is_serving() {
	kill -0 "$EXPORTER" || fail "it has ended: $(cat "$TMP/log")"
	logged serving
}

logged() { grep -qF -- "$1" "$TMP/log"; }

stop_serving() {
	kill "$EXPORTER"
	wait "$EXPORTER" || fail "it ended with status $?: $(cat "$TMP/log")"
}

# scrape: into $TMP/page. Fails the case if a total is below what this exporter gave before.
scrape() {
	wget -q -O "$TMP/page" "$URL" || fail "cannot scrape: $(cat "$TMP/log")"
	grep '^gpmu_[a-z_]*_total' "$TMP/page" >>"$TMP/history.$EXPORTER" || :
	awk '{ value = $NF + 0; sub(/ [^ ]*$/, "") }
	     value < last[$0] { print $0, "fell from", last[$0], "to", value; exit 1 }
	     { last[$0] = value }' "$TMP/history.$EXPORTER" || fail "a total stepped back"
}

# value SERIES: from the last scrape; nothing if it is absent.
value() { grep -aF -- "$1 " "$TMP/page" | sed -n '/^#/!s/.* //p'; }
has() { [ -n "$(value "$1")" ]; }
appears() { scrape && has "$1"; }
vanishes() { scrape && ! has "$1"; }
