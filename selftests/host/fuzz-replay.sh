#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# Feeds each target in selftests/fuzz its seeds and damaged copies of them, on the ordinary build.
# An input that fuzz.sh finds becomes a seed, and is then replayed here.
# suite: routine
. ./lib.sh
. ./data/fuzz.sh

# The objects are built already, and only the tools' archives are missing.
make_archives() { flock "$BUILD/user.lock" make -s -C "$TOP/user" O="$BUILD/user" "$@"; }

try() {
	build "$BUILD/replay/$1" "$BUILD/user" gcc -g -fsanitize=address -static-libasan \
		"$TOP/selftests/fuzz/replay/main.c"
	sow
	find "$TMP/corpus" -type f | sort | xargs "$BUILD/replay/$1" >/dev/null 2>"$TMP/log" ||
		fail "$(tail -n 60 "$TMP/log")"
}

run_targets "$@"
