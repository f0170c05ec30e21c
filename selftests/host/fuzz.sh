#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# Runs each target in selftests/fuzz under libFuzzer, ASan and UBSan, from a fresh random seed.
# A failure shows that seed, which FUZZ_SEED=N repeats. FUZZ_RUNS=10000000 makes a long run.
# host-packages: clang-14 libclang-rt-14-dev
# suite: slow
# timeout: 3600
. ./lib.sh
. ./data/fuzz.sh

out=$BUILD/fuzz
flags='-O1 -g -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all'

make_archives() { make -s -j2 -C "$TOP/user" O="$out" CC=clang-14 CFLAGS="$flags" "$@"; }

try() {
	local seed="${FUZZ_SEED:-$(shuf -i 1-2000000000 -n 1)}"
	# shellcheck disable=SC2086
	build "$out/$1" "$out" clang-14 $flags -fsanitize=fuzzer
	sow
	"$out/$1" -seed="$seed" -runs="${FUZZ_RUNS:-10000}" -max_len=4096 -verbosity=0 \
		-close_fd_mask=3 -artifact_prefix="$out/$1-" "$TMP/corpus" >"$TMP/log" 2>&1 ||
		fail "FUZZ_SEED=$seed: $(cat "$TMP/log")"
}

run_targets "$@"
