# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# For tests that read the last `run` of gpmu-top --csv.

# cell ROW KEY: the figure of the last interval; "none" if there is no such row or column.
cell() {
	awk -F, -v row="$1" -v key="$2" '
		NR == 1 { for (i = 1; i <= NF; i++) if ($i == key) column = i }
		column && $4 == row { value = $column; found = 1 }
		END { print found ? value : "none" }' "$TMP/out"
}

keys() { head -n 1 "$TMP/out" | cut -d, -f8-; }

# near ROW KEY EXPECTED [PERCENT]
near() { (assert_near "$(cell "$1" "$2")" "$3" "${4:-2}") || fail "in $1/$2"; }
