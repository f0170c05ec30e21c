#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# The library as it is installed: its symbols, headers, pkg-config file, manual and examples.
. ./lib.sh

export LC_ALL=C

install_library() {
	make -s -C "$TOP/user" O="$BUILD/user" PREFIX="$TMP/usr" install
	export PKG_CONFIG_PATH="$TMP/usr/lib/pkgconfig" LD_LIBRARY_PATH="$TMP/usr/lib"
}

exported() {
	nm -D --defined-only "$BUILD/user/lib/libgpmu.so.1" | awk '$2 != "A" { print $3 }' | sort
}

test_symbols_are_pinned() {
	exported >"$TMP/exported"
	diff "$TMP/exported" "$TOP/selftests/data/libgpmu.symbols"
	assert_contains "$(readelf -d "$BUILD/user/lib/libgpmu.so.1")" 'soname: [libgpmu.so.1]'
}

test_headers_declare_what_is_exported() {
	gcc -fsyntax-only -aux-info "$TMP/declared" -I"$TOP/user/include" -I"$TOP/kmod/uapi" \
		-include gpmu.h -include gpmu/cgroup-tree.h -include gpmu/json.h -x c /dev/null
	exported | cut -d@ -f1 | sort >"$TMP/exported"
	sed -n 's/.* extern [^(]*[ *]\(gpmu_[a-z0-9_]*\) (.*/\1/p' "$TMP/declared" | sort |
		diff - "$TMP/exported"
}

# The static library shares a name space with its user.
test_archive_has_only_our_prefix() {
	run_ok nm -g --defined-only "$BUILD/user/lib/libgpmu.a"
	assert_eq "$(echo "$OUT" | awk 'NF == 3 && $3 !~ /^gpmu_/')" ''
}

test_every_function_has_a_page() {
	install_library
	for name in $(exported | grep -v GPMU_PRIVATE | cut -d@ -f1); do
		assert grep -q "$name(" "$TMP/usr/share/man/man3/$name.3"
	done
}

# shellcheck disable=SC2046
test_builds_from_c_and_cxx() {
	local strict='-O2 -Wall -Wextra -Wconversion -pedantic -Werror'
	install_library
	assert_eq "$(pkg-config --modversion libgpmu)" \
		"$(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' "$TOP/dkms.conf")"
	# shellcheck disable=SC2086
	gcc -std=c99 $strict -o "$TMP/regions" "$TOP/user/examples/regions.c" \
		$(pkg-config --cflags --libs libgpmu)
	run_ok env GPMU_EVENTS=task-clock "$TMP/regions"
	assert_match "$ERR" '^  relax +10 '
	# shellcheck disable=SC2086
	g++ -std=c++11 $strict -o "$TMP/cxx" "$TOP/selftests/helpers/count-cxx.cc" \
		$(pkg-config --cflags libgpmu) -Wl,-Bstatic $(pkg-config --libs libgpmu) \
		-Wl,-Bdynamic,--as-needed $(pkg-config --libs --static libgpmu)
	run_ok env -u LD_LIBRARY_PATH "$TMP/cxx" task-clock
	assert_match "$OUT" '^[1-9][0-9]* '
}

test_the_guide_shows_the_examples() {
	for name in block regions sockets; do tail -n +3 "$TOP/user/examples/$name.c"; done >"$TMP/want"
	awk '/^```/ { inside = !inside; next } inside' "$TOP/docs/library.md" | diff - "$TMP/want"
}

run_tests "$@"
