#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# Runs each libFuzzer target in selftests/fuzz under ASan and UBSan, seeded and bounded.
# FUZZ_RUNS=10000000 FUZZ_SEED=0 makes a long, fresh run. A target is linked with the library,
# tools/common, and the tool that has all of its other quoted headers. Its comment lines may say:
#   seed: TEXT         an input to start from; repeats
#   seeds: FILE...     more of them, from the checkout
# host-packages: clang-14 libclang-rt-14-dev
# suite: routine
# timeout: 3600
. ./lib.sh

out=$BUILD/fuzz
flags='-O1 -g -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all'

says() { sed -n "s/^ *\(\/\/\|\*\) $1: //p" "$target"; }

# Prints the directory of the tool whose headers the target includes, or else common.
find_tool() {
	local headers tool header
	headers=$(sed -n 's/^#include "\(.*\)"/\1/p' "$target")
	for tool in common $(cd "$TOP/user/tools" && echo gpmu-*); do
		for header in $headers; do
			ls "$TOP/user/tools/$tool/$header" || ls "$TOP/user/tools/common/$header" ||
				ls "$TOP/user/lib/$header" || continue 2
		done >/dev/null 2>&1
		break
	done
	echo "$tool"
}

# shellcheck disable=SC2046,SC2086
build() {
	local tool archives
	tool=$(find_tool)
	archives="$out/obj/$tool.a $out/obj/common.a $out/lib/libgpmu.a"
	make -s -j2 -C "$TOP/user" O="$out" CC=clang-14 CFLAGS="$flags" $archives
	[ ! -e "$1" ] || [ -n "$(find "$target" $archives -newer "$1")" ] || return 0
	clang-14 $flags -fsanitize=fuzzer -D_GNU_SOURCE -I"$TOP/kmod/uapi" -I"$TOP/user/include" \
		-I"$TOP/user/lib" \
		-iquote "$TOP/user/tools/$tool" -iquote "$TOP/user/tools/common" -o "$1" "$target" \
		$archives -lm $(pkg-config --cflags --libs libnl-genl-3.0 jansson \
			$(sed -n 's/^PACKAGES :=//p' "$TOP/user/tools/$tool/deps.mk" 2>/dev/null))
}

fuzz() {
	local target="$TOP/selftests/fuzz/$1.c" file
	build "$out/$1"
	mkdir "$TMP/corpus"
	says seed | awk -v dir="$TMP/corpus" '{ printf "%s", $0 >(dir "/" NR) }'
	for file in $(says seeds); do cp "$TOP/$file" "$TMP/corpus"; done
	"$out/$1" -seed="${FUZZ_SEED:-1}" -runs="${FUZZ_RUNS:-5000}" -max_len=4096 -verbosity=0 \
		-close_fd_mask=3 -artifact_prefix="$out/$1-" "$TMP/corpus" >"$TMP/log" 2>&1 ||
		fail "$(cat "$TMP/log")"
}

names=$(basename -s .c "$TOP"/selftests/fuzz/*.c)
for name in $names; do alias=$(echo "$name" | tr - _) && eval "test_$alias() { fuzz $name; }"; done
# shellcheck disable=SC2046
[ $# -gt 0 ] || set -- $(echo "$names" | tr - _)
run_tests "$@"
