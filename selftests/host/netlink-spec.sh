#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# The netlink spec is valid by the kernel's schema, and says what the header does.
#
# host-packages: python3-yaml python3-jsonschema
. ./lib.sh

header=$TOP/kmod/uapi/linux/gpmu.h

spec_to_c() {
	run_ok /usr/bin/python3 -B data/spec-to-c.py "$("$TOP/selftests/vm/get-source")" \
		"$TOP/kmod/uapi/gpmu.yaml"
	cp "$TMP/out" "$TMP/spec.c"
}

test_every_number_is_the_headers() {
	spec_to_c
	run_ok cc -fsyntax-only -include "$header" \
		'-DSAME(name, value)=_Static_assert(name == value, #name);' "$TMP/spec.c"
}

test_nothing_of_the_header_is_missing() {
	spec_to_c
	grep -owE 'GPMU_(A|CMD|TIER|STATE|FIXED|INFO|EVENT|TRIGGER|KIND)_[A-Z_]*[A-Z]' "$header" |
		LC_ALL=C sort -u >"$TMP/header"
	assert_eq "$(grep -o 'GPMU_[A-Z_]*' "$TMP/spec.c" | LC_ALL=C sort | diff - "$TMP/header")" ''
}

run_tests "$@"
