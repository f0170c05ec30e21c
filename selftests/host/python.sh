#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# The Python package as make installs it. $PYTHON may name another interpreter that has pytest.
#
# suite: routine
# host-packages: python3-pytest
. ./lib.sh

PYTHON=${PYTHON:-/usr/bin/python3}

make_user() { make -s -C "$TOP/user" O="$BUILD/user" PYTHON="$PYTHON" "$@"; }

test_the_package() {
	make_user PREFIX="$TMP/usr" install
	PYTHONPATH=$(echo "$TMP"/usr/lib/python3*/site-packages) "$PYTHON" -m pytest -q --tb=short \
		-p no:cacheprovider --basetemp "$TMP/pytest" "$TOP/selftests/python/test_host.py"
	make_user PREFIX="$TMP/usr" uninstall
	assert_eq "$(find "$TMP/usr" -name '*gpmu*')" ''
}

test_the_default_prefix_is_on_the_path_of_debian_s_python() {
	make_user PYTHON=/usr/bin/python3 DESTDIR="$TMP" install
	package=$(find "$TMP" -name py.typed)
	package=${package#"$TMP"}
	assert_contains "$(/usr/bin/python3 -m site)" "'${package%/gpmu/py.typed}'"
}

run_tests "$@"
