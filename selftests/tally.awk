# SPDX-License-Identifier: GPL-2.0-or-later
# Sums up the logs of selftests/run, each of which follows a line "@ may-skip|must-run BATCH".
# Cases are what is counted. A program counts as one only if it has none, or fails outside them.
function failure(what) { failed++; print "# FAILED: " batch ": " what }
function skip(what) {
	if (!may_skip)
		return failure(what " was skipped")
	skipped++
	print "# skipped: " batch ": " what
}
/^@ (may-skip|must-run) / { may_skip = $2 == "may-skip"; batch = substr($0, 12); seen = bad = 0 }
/^# selftests: / { program = $NF; seen = bad = 0 }
/^# ok / { seen++; if (/# SKIP/) skip(program ":" ($4 == "#" ? $6 : $4)); else passed++ }
/^# not ok / { seen++; bad++; failure(program ":" $5) }
/^ok / && !seen { if (/# SKIP/) skip(program); else failure(program " ran no case") }
/^not ok / && (!bad || $3 == 0) { sub(/.* gpmu: /, ""); failure($0) }
END {
	printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
	exit failed || !(passed + skipped)
}
