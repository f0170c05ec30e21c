# SPDX-License-Identifier: GPL-2.0-or-later
# Sums up the logs of selftests/run, each of which follows a line "@ BATCH".
# Cases are what is counted. A program counts as one only if it has none, or fails outside them.
function failure(what) { failed++; print "# FAILED: " batch ": " what }
/^@ / { batch = substr($0, 3); seen = bad = 0 }
/^# selftests: / { program = $NF; seen = bad = 0 }
/^# ok / { seen++; if (/# SKIP/) skipped++; else passed++ }
/^# not ok / { seen++; bad++; failure(program ":" $5) }
/^ok / && !seen { if (/# SKIP/) skipped++; else failure(program " ran no case") }
/^not ok / && (!bad || $3 == 0) { sub(/.* gpmu: /, ""); failure($0) }
END {
	printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
	exit failed || !(passed + skipped)
}
