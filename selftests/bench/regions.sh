#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# What an empty region costs beside PAPI's high-level pair, and what an empty Python block counts.
# helpers: region-cost
# packages: libpapi7.0 python3
# files: user/python
set -e
status=0

# verdict TEXT CONDITION
verdict() {
	if [ $(($2)) = 1 ]; then echo "  $1: yes"; else echo "  $1: NO" && status=1; fi
}

# row TITLE COMMAND...: sets $instructions and $accesses.
row() {
	local title="$1" cost
	shift
	cost=$(taskset 1 env "$@")
	instructions=${cost% *} accesses=${cost#* }
	printf '%-44s %12d %12d\n' "$title" "$instructions" "$accesses"
}

echo "An empty region with instructions and cycles on $GPMU_PLATFORM; emulated, the median of 201"
printf '%-44s %12s %12s\n' '' Instructions 'PMU accesses'
# Debian 12's PAPI is older than these processors, and takes Debian's paranoia for a refusal.
echo 2 >/proc/sys/kernel/perf_event_paranoid
if [ "$(uname -m)" = x86_64 ]; then
	set -- LIBPFM_FORCE_PMU=spr PAPI_EVENTS=INSTRUCTION_RETIRED,UNHALTED_CORE_CYCLES
else
	set -- LIBPFM_FORCE_PMU=arm_n1 PAPI_EVENTS=INST_RETIRED,CPU_CYCLES
fi
row 'PAPI_hl_region_begin and _end' "$@" region-cost libpapi.so.7.0
papi_instructions=$instructions papi_accesses=$accesses

export GPMU_EVENTS=instructions:u,cycles:u
row 'gpmu_region_begin and _end, on perf_event' GPMU_BACKEND=perf region-cost
row '  on the module, of a thread alone' GPMU_BACKEND=gpmu GPMU_THREADS=this region-cost
row '  on the module' GPMU_BACKEND=gpmu region-cost
verdict "At most half of PAPI's instructions" "2 * $instructions <= $papi_instructions"
verdict 'No more PMU accesses' "$accesses <= $papi_accesses"

echo 'What an empty Python block counts; emulated instructions in user mode'
GPMU_REPORT=/dev/null python3 - <<'EOF_PYTHON'
import gpmu

counted = []
for _ in range(21):
    with gpmu.count("instructions:u") as counts:
        pass
    counted.append(counts["instructions:u"])
print(f"{'with gpmu.count(...), the median of 21':44} {sorted(counted)[10]:12}")
for _ in range(200):
    with gpmu.region("empty"):
        pass
print(f"{'with gpmu.region(...), the mean of 200':44} {gpmu.regions()['empty']['instructions:u'] // 200:12}")
EOF_PYTHON
exit $status
