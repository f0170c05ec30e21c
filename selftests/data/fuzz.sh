# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2154
# What the two tests of the targets in selftests/fuzz share. A target is linked with the library,
# the tools' shared code, and the tool that has all of its other quoted headers. Its comment lines
# may say:
#   seed: TEXT         an input to start from; repeats
#   seeds: FILE...     more of them, from the checkout

says() { sed -n "s/^ *\(\/\/\|\*\) $1: //p" "$target"; }

# Prints the directory of the tool whose headers the target includes, or else common.
find_tool() {
	local headers tool header
	headers=$(sed -n 's/^#include "\(.*\)"/\1/p' "$target")
	for tool in common $(cd "$TOP/user/tools" && echo gpmu-*); do
		for header in $headers; do
			ls "$TOP/user/tools/$tool/$header" || ls "$TOP/user/tools/common/$header" ||
				ls "$TOP/user/tools/monitor/$header" || ls "$TOP/user/tools/$header" ||
				ls "$TOP/user/lib/$header" || continue 2
		done >/dev/null 2>&1
		break
	done
	echo "$tool"
}

# build PROGRAM OBJECTS COMPILER...: the target, against the build of user/ in OBJECTS. The caller's
# make_archives ARCHIVE... brings that up to date.
# shellcheck disable=SC2046,SC2086
build() {
	local program="$1" tool archives
	tool=$(find_tool)
	archives="$2/obj/$tool.a $2/obj/monitor.a $2/obj/common.a $2/lib/libgpmu.a"
	shift 2
	make_archives $archives
	[ ! -e "$program" ] || [ -n "$(find "$target" $archives -newer "$program")" ] || return 0
	mkdir -p "${program%/*}"
	"$@" -D_GNU_SOURCE -I"$TOP/kmod/uapi" -I"$TOP/user/include" -I"$TOP/user/lib" \
		-iquote "$TOP/user/tools/$tool" -iquote "$TOP/user/tools/common" \
		-iquote "$TOP/user/tools/monitor" -iquote "$TOP/user/tools" -o "$program" "$target" \
		$archives -lm $(pkg-config --cflags --libs libnl-genl-3.0 jansson \
			$(sed -n 's/^PACKAGES :=//p' "$TOP/user/tools/$tool/deps.mk" 2>/dev/null))
}

# Puts the target's seeds in $TMP/corpus.
sow() {
	local file
	mkdir "$TMP/corpus"
	says seed | awk -v dir="$TMP/corpus" '{ printf "%s", $0 >(dir "/" NR) }'
	for file in $(says seeds); do cp "$TOP/$file" "$TMP/corpus"; done
}

# run_targets [CASE...]: a case for each target, which calls the caller's try NAME.
run_targets() {
	local names name
	names=$(basename -s .c "$TOP"/selftests/fuzz/*.c)
	for name in $names; do
		eval "test_$(echo "$name" | tr - _)() { target=\$TOP/selftests/fuzz/$name.c; try $name; }"
	done
	# shellcheck disable=SC2046
	[ $# -gt 0 ] || set -- $(echo "$names" | tr - _)
	run_tests "$@"
}
