# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# For tests that drive a program in a terminal of their own.

terminal() { LC_ALL=C.UTF-8 tmux -S "$TMP/tmux" -f /dev/null "$@"; }
screen() { terminal capture-pane -p; }
press() { terminal send-keys "$@"; }

# open_screen COLUMNS LINES COMMAND...
open_screen() {
	local columns="$1" lines="$2"
	shift 2
	terminal new-session -d -x "$columns" -y "$lines" "trap : INT; $*; echo status \$?; sleep 600"
	defer 'terminal kill-server'
}

# shows REGEX: waits until a line matches.
shows() {
	local tries=600
	until screen | grep -qE -- "$1"; do
		[ $((tries -= 1)) -gt 0 ] || fail "no line matches /$1/ on: $(screen)"
		sleep 0.1
	done
}
