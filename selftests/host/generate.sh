#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# tables/generate.awk: what it accepts, and that each fault gets its file and line.
. ./lib.sh

generate() { awk -v dir="$TMP/t" "$@" -f tables/generate.awk; }

copy() {
	rm -rf "$TMP/t"
	cp -R tables "$TMP/t"
}

# refuses TABLE ROW SUBSTITUTION MESSAGE: spoil the row that begins with ROW.
refuses() {
	copy
	line=$(grep -n "^$2	" "tables/$1.tsv" | cut -d: -f1)
	sed -i "$line$3" "$TMP/t/$1.tsv"
	run_status 1 generate -v out=library
	assert_eq "$OUT" ''
	assert_contains "$ERR" "$1.tsv:$line"
	assert_contains "$ERR" "$4"
}

test_faults_in_events() {
	row=L2_RQSTS.MISS
	refuses emeraldrapids $row 's/\t/ /' 'separated by tabs'
	refuses emeraldrapids $row 's/0x3f24/3f24/' 'a number such as'
	refuses emeraldrapids $row 's/0x3f24/0x433f24/' 'bits that do not select'
	refuses emeraldrapids $row 's/0x3f24/0x100003f24/' 'more than 32 bits'
	refuses emeraldrapids $row 's/standard/gold/' 'expected architectural'
	refuses emeraldrapids $row 's/standard/enhanced/' 'another tier'
	refuses emeraldrapids $row 's/0-3/3-0/' backwards
	refuses emeraldrapids $row 's/0-3/4-7/' 'no counter suits both'
	refuses emeraldrapids $row 's/^[^\t]*/L2_RQSTS.RFO_MISS/' 'is already at'
	refuses emeraldrapids $row 's/\t-\t-/\tnew\t-/' 'notes is "new"'
	refuses emeraldrapids $row 's/\t-\t-/\t-\tNOTHING/' 'NOTHING is not in'
	refuses emeraldrapids $row 's/\t-\t-/\t-\tL2_RQSTS.RFO_HIT/' 'a lower tier'
	refuses emeraldrapids $row 's/[^\t]*$//' 'description is empty'
	refuses emeraldrapids L2_REQUEST.MISS 's/0x3f24/0x3e24/' 'share its code'
	refuses neoverse-v2 INST_SPEC 's/0x001b/0x1001b/' 'bits that do not select'
	refuses neoverse-v2 name 's/tier/level/' 'expected the header'
}

test_faults_elsewhere() {
	refuses platforms grace 's/BR_RETIRED/BR_PRED/' 'cannot show the standard tier'
	refuses platforms grace 's/arm64/x86/' 'comes after the row'
	refuses generic cycles 's/CPU_CYCLES/CYCLES/' 'in no arm64 table'
	refuses metrics ipc 's/instructions . cycles/-/g' 'has no formula'
	refuses sums FP_ARITH_INST_RETIRED.SCALAR 's/_SINGLE/_TRIPLE/' 'SCALAR_TRIPLE is in no table'
	refuses refusals mem-stores 's/x86/mips/' 'x86, arm64 or any'
	refuses counterparts L2_RQSTS.MISS 's/_REFILL/_FILL/' 'in no arm64 table'
	refuses machines c4a 's/axion/axiom/' 'axiom is not in platforms.tsv'
	copy
	rm "$TMP/t/pmuv3.tsv"
	run_status 1 generate -v out=module -v arch=arm64
	assert_contains "$ERR" 'pmuv3.tsv: cannot be read'
	run_status 1 generate -v out=module -v arch=riscv
	assert_contains "$ERR" 'arch=x86|arm64'
}

test_ordinary_variants_change_nothing() {
	copy
	generate -v out=library >"$TMP/clean"
	sed -i 's/\t/ \t /g; s/$/\r/; 1s/^/\xef\xbb\xbf/; $s/$/\n\r/' "$TMP"/t/*.tsv
	generate -v out=library | cmp - "$TMP/clean"
}

test_text_stays_text() {
	copy
	sed -i '/^INST_SPEC/s|$|: "a\\" ??/|' "$TMP/t/pmuv3.tsv"
	generate -v out=library >"$TMP/tables.c"
	cc -std=c11 -Wall -Werror -I"$TOP/user/include" -I"$TOP/user/lib" -c -o "$TMP/tables.o" "$TMP/tables.c"
	assert grep -qaF ': "a\" ??/' "$TMP/tables.o"
}

test_module_gets_its_architectures_rules() {
	copy
	for arch in x86 arm64; do generate -v out=module -v arch=$arch >"$TMP/$arch"; done
	assert_eq "$(grep -o 'name = "[^"]*' "$TMP/x86" | cut -d'"' -f2 | xargs)" \
		'emeraldrapids graniterapids intel'
	assert_eq "$(grep -o 'name = "[^"]*' "$TMP/arm64" | cut -d'"' -f2 | xargs)" \
		'axion grace neoverse-v2 pmuv3'
	# The same rules as the library's, which tables.c checks.
	generate -v out=library | grep '^	{ 0x' >"$TMP/library"
	cat "$TMP/x86" "$TMP/arm64" | grep '^	{ 0x' | cmp - "$TMP/library"
}

run_tests "$@"
