#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# The module's calls go down the list in build.c, apart from those that upcall.h names.
. ./lib.sh

# upward_calls DIR: prints "FILE calls NAME in FILE" for each call that goes up.
# A function belongs to the file that defines it. What the headers have inline is not followed.
upward_calls() (
	cd "$1"
	files=$(sed -n 's/^#include "\(.*\.c\)"/\1/p' build.c)
	# shellcheck disable=SC2086
	awk -v upcalls="$(grep -o 'gpmu_[a-z_]*(' upcall.h | xargs)" '
		FNR == 1 && !(FILENAME in layer) { layer[FILENAME] = ++layers }
		/^[ \t]*(\/\*|\*)/ { next }
		{
			line = $0
			while (match(line, /gpmu_[a-z0-9_]*\(/)) {
				name = substr(line, RSTART, RLENGTH)
				if ($0 ~ /^[a-z]/)
					home[name] = home[name] ? home[name] : FILENAME
				else
					calls[FILENAME " " name]
				line = substr(line, RSTART + RLENGTH)
			}
		}
		END {
			for (call in calls) {
				split(call, part, " ")
				if (layer[home[part[2]]] > layer[part[1]] && !index(" " upcalls, " " part[2]))
					print part[1] " calls " part[2] ") in " home[part[2]]
			}
		}' $files
)

test_no_call_goes_up() {
	assert_eq "$(upward_calls "$TOP/kmod")" ''
}

test_one_that_does_is_found() {
	cp "$TOP"/kmod/*.[ch] "$TMP"
	printf 'void f(void)\n{\n\tgpmu_sync(set, false);\n}\n' >>"$TMP/tally.c"
	assert_eq "$(upward_calls "$TMP")" 'tally.c calls gpmu_sync() in sync.c'
}

test_each_file_is_built_and_has_a_header() {
	for file in "$TOP"/kmod/*.c; do
		case ${file##*/} in build.c | *.mod.c) continue ;; esac
		assert grep -qx "#include \"${file##*/}\"" "$TOP/kmod/build.c"
		[ "${file##*/}" = main.c ] || assert [ -e "${file%.c}.h" ]
	done
}

run_tests "$@"
