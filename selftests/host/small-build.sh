#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# What make builds on a machine that has only libnl and Jansson.
. ./lib.sh

# make_with 'PACKAGE...' ARGUMENT...: pkg-config knows only those, and there is no collectd.
make_with() {
	mkdir -p "$TMP/pc"
	for package in $1; do cp "$(pkg-config --path "$package")" "$TMP/pc"; done
	shift
	PKG_CONFIG_LIBDIR=$TMP/pc make -s -C "$TOP/user" COLLECTD_INCLUDE="$TMP/none" "$@"
}

SMALL='libnl-3.0 libnl-genl-3.0 jansson'

test_it_builds_the_plain_tools_and_names_the_rest() {
	run_ok make_with "$SMALL" -n O="$TMP/build"
	assert_eq "$(sed -n "s|.* -o $TMP/build/bin/\([^ ]*\) .*|\1|p" "$TMP/out" | sort | xargs)" \
		'gpmu-compare gpmu-read gpmu-report gpmu-watch'
	assert_eq "$(grep -oE ' -l[^ ]+' "$TMP/out" | sort -u | xargs)" '-ljansson -lm -lnl-3 -lnl-genl-3'
	assert_not grep -E 'tools/(gpmu-(ctl|export|profile|top)|collectd|symbols)/' "$TMP/out"
	# The other libraries' headers are on this machine, so look at what the compiler is asked for.
	assert_not grep -rE '#include <(microhttpd|yaml|n?curses|ncursesw/.*|collectd)\.h>' "$TOP/user/lib" \
		"$TOP"/user/tools/common "$TOP"/user/tools/monitor "$TOP"/user/tools/gpmu-read \
		"$TOP"/user/tools/gpmu-watch "$TOP"/user/tools/print

	run_ok make_with "$SMALL" O="$BUILD/user"
	assert_eq "$OUT" 'make: to build more, install libyaml-dev for gpmu-ctl, libmicrohttpd-dev for gpmu-export, libdw-dev zlib1g-dev for gpmu-profile, libncurses-dev for gpmu-top, collectd-dev for the collectd plugin'
}

test_it_installs_nothing_of_what_it_left_out() {
	run_ok make_with "$SMALL" O="$BUILD/user" DESTDIR="$TMP/root" PREFIX=/usr install
	cd "$TMP/root/usr"
	assert_eq "$(cd bin && echo ./*)" './gpmu-compare ./gpmu-read ./gpmu-report ./gpmu-watch'
	assert_eq "$(cd share/man/man1 && echo ./*)" './gpmu-compare.1 ./gpmu-read.1 ./gpmu-report.1 ./gpmu-watch.1'
	assert_eq "$(echo lib/systemd/system/*)" lib/systemd/system/gpmu-watch@.service
}

test_without_the_library_s_packages_it_names_them() {
	run_status 2 make_with jansson O="$TMP/build"
	assert_contains "$ERR" 'the library needs pkg-config and libnl-genl-3-dev'
}

run_tests "$@"
