#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2046
# Fortran, C++ and the markers as they are installed, with the examples of docs/languages.md.
#
# suite: routine
# host-packages: gfortran libmpich-dev mpich libpapi-dev
. ./lib.sh
. ./data/examples.sh

PREFIX=$PWD/prefix
make -s -C "$TOP/user" O="$BUILD/user" PREFIX="$PREFIX" install || exit
# Debian's default MPI may be another.
for name in mpif90 mpiexec; do
	printf '#!/bin/sh\nexec %s.mpich "$@"\n' $name >"$PREFIX/bin/$name"
	chmod +x "$PREFIX/bin/$name"
done
export PATH="$PREFIX/bin:$PATH" PKG_CONFIG_PATH="$PREFIX/lib/pkgconfig"
export GPMU_EVENTS=task-clock OMP_NUM_THREADS=3 OMP_WAIT_POLICY=passive UCX_TLS=self,sm

test_fortran_under_openmp_and_mpi() {
	cd "$TMP"
	extract_examples "$TOP/docs/languages.md"
	run_ok sh -e heat.sh
	for rank in 0 1; do assert_eq "$(grep -c "^thread [0-9]* of rank $rank\$" "$TMP/err")" 3; done
	assert_eq "$(grep -cE '^  sweep +30 ' "$TMP/err")" 2
	assert_match "$ERR" '^solve/sweep +3 +[0-9.]+% +[0-9.]+%'
	assert_match "$OUT" 'solve/sweep +[0-9.]+% +60 '
}

test_fortran_strings_and_errors() {
	cd "$TMP"
	cat >names.f90 <<-'EOF'
		use gpmu
		character(len=20) :: padded = "padded"
		call gpmu_region_configure(events="task-clok", stat=i)
		print "(i0, 1x, a)", i, gpmu_error_message()
		call gpmu_region_configure(events="task-clock  ", metrics="two=2*task-clock/task-clock", report="r.txt")
		call gpmu_region_begin(padded)
		call gpmu_region_end("other", i)
		print "(i0, 1x, a)", i, gpmu_error_message()
		call gpmu_region_end("padded")
		call gpmu_region_flush()
		call execute_command_line("cat r.txt")
		end
	EOF
	gfortran -fcheck=all $(pkg-config --variable=fortran libgpmu) names.f90 $(pkg-config --libs libgpmu)
	run_ok env -u GPMU_EVENTS ./a.out
	assert_match "$OUT" "^-2 .*'task-clok'.*task-clock"
	assert_match "$OUT" "^-22 .*the innermost is 'padded'\$"
	assert_match "$OUT" '^padded +1 +[0-9.]+ +[0-9]+ +2.000$'
}

test_the_guard() {
	cd "$TMP"
	extract_examples "$TOP/docs/languages.md"
	run_ok sh -e scale.sh
	assert_match "$ERR" '^scale +1 +[0-9.]+ +[1-9][0-9]*$'
	cat >throws.cc <<-'EOF'
		extern "C" {
		#include <gpmu.h>
		}
		#include <string>
		int main() {
			try {
				gpmu_region_guard region(std::string(20, 'x') + "!");
				throw region.has_begun();
			} catch (bool begun) {
				gpmu_region_guard region("caught");
				return !begun;
			}
		}
	EOF
	g++ -std=c++98 -Wall -Wextra -Werror throws.cc $(pkg-config --cflags --libs libgpmu)
	run_ok ./a.out
	assert_match "$ERR" '^x{20}! +1 +[0-9.]+ +[0-9]+$'
	assert_match "$ERR" '^caught +1 '
}

test_likwid_markers() {
	cp data/likwid-marked.c "$TMP"
	cd "$TMP"
	gcc -fopenmp -Wall -Werror likwid-marked.c $(pkg-config --cflags --libs gpmu-likwid)
	run_ok ./a.out
	assert_eq "$OUT" '1 events, 4 calls, counted'
	assert_eq "$(grep -c '^all threads' "$TMP/err")" 1
	for report in "$ERR" "$(cat markers.txt)"; do
		assert_match "$report" '^team +12 '
		assert_match "$report" '^  second +1 '
		assert_lacks "$report" 'not ended'
	done
	gcc -fopenmp likwid-marked.c $(pkg-config --cflags gpmu-likwid) -ULIKWID_PERFMON
	run_ok ./a.out
	assert_eq "$OUT$ERR" '4 events, 0 calls, not counted'
}

test_papi_from_fortran() {
	cd "$TMP"
	unset GPMU_EVENTS
	cat >marked.F90 <<-'EOF'
		#include "fpapi.h"
		call PAPIf_hl_region_begin("solve  ", i)
		if (i /= PAPI_OK) stop 1
		call inner
		call PAPIf_hl_region_end("solve", i)
		call PAPIf_hl_stop(i)
		end
		subroutine inner
		call PAPIf_hl_read("solve", i)
		end
	EOF
	gfortran marked.F90 $(pkg-config --cflags --libs gpmu-papi)
	run_ok env PAPI_EVENTS=perf::TASK-CLOCK ./a.out
	assert_match "$ERR" '^region .* perf::TASK-CLOCK$'
	assert_match "$ERR" '^  read_1 +1 '
	assert_match "$ERR" '^solve +1 +[0-9.]+ +[0-9]+$'
	run_ok env PAPI_EVENTS=NONE ./a.out
	assert_eq "$ERR" ''
	for bad in PAPI_TOT_INZ perf::TASK-CLOCK=instant NO:SUCH; do
		run_status 1 env PAPI_EVENTS=$bad ./a.out
		assert_contains "$ERR" "libgpmu: $bad cannot be counted"
	done
	for header in f77papi.h f90papi.h; do
		printf '      %s\n' 'implicit none' "include '$header'" 'print *, PAPI_ENOEVNT' end >h.f
		gfortran -fsyntax-only h.f $(pkg-config --cflags gpmu-papi)
	done
}

test_the_real_ones_are_not_shadowed() {
	cd "$TMP"
	assert_eq "$(find "$PREFIX/include" -maxdepth 1 -name '*papi*' -o -maxdepth 1 -name 'likwid*')" ''
	gcc -rdynamic "$TOP/selftests/helpers/papi-marked.c" $(pkg-config --cflags --libs gpmu-papi)
	assert_lacks "$(nm -D a.out "$PREFIX/lib/libgpmu.so")" PAPI_
	# The numbers are those of the real header.
	sed -n 's/^#define \(PAPI_[A-Z_]*\) \(.*\)/_Static_assert(\1 == \2, "\1");/p' \
		"$PREFIX/include/gpmu/papi/papi.h" >same.c
	assert grep -q PAPI_ENOEVNT same.c
	gcc -fsyntax-only -include papi.h $(pkg-config --cflags libgpmu) same.c
}

run_tests "$@"
