# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2034
# For tests in which several tools count the same instructions.

LAP=10000016

# start_lapper DIRECTORY: sets $LAPPER to a process that is alone on CPU 1, since the caller moves
# to CPU 0. It retires $LAP user instructions each time that `lap` is run, and none in between.
start_lapper() {
	local self
	read -r self _ </proc/self/stat
	taskset -p 1 "$self" >/dev/null
	export LAPPER_FIFO="$1/lapper" LAPPER
	mkfifo "$LAPPER_FIFO.go" "$LAPPER_FIFO.done"
	taskset 2 lapper <>"$LAPPER_FIFO.go" 1<>"$LAPPER_FIFO.done" &
	LAPPER=$!
	lap
}
