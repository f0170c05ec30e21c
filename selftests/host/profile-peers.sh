#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# gpmu-profile beside the real things: go tool pprof, and GNU Fortran's names.
#
# host-packages: golang-1.19-go gfortran
# suite: slow
. ./lib.sh
. ./data/profile-lib.sh
. ./data/profile-self.sh

pprof() { run_ok env HOME="$TMP" /usr/lib/go-1.19/bin/go tool pprof "$@" profile.pb.gz; }

test_pprof_has_a_value_for_each_event() {
	build_self
	library alpha -g
	held alpha.so '--pprof profile.pb.gz' hit alpha 600,240 hit self 400,760 code "$(printf 'bad\377')" 1
	pprof -top -nodefraction=0
	assert_eq "$ERR" ''
	assert_match "$OUT" '^Type: cycles$'
	assert_match "$OUT" ' of 1001007 total$'
	assert_match "$OUT" '^ +600000 .* alpha$'
	assert_match "$OUT" '^ +7 .* \[remainder\]$'
	pprof -top -sample_index=instructions
	assert_match "$OUT" '^ +760000 .* find$'
	pprof -list '^alpha$'
	assert_match "$OUT" '^ +600000 +600000 +3:int alpha'
}

test_fortran_names() {
	build_self
	printf '%s\n' 'module grid' contains 'subroutine relax' 'end subroutine' 'end module' 'subroutine sweep' end >grid.f90
	echo 'void trailing_(void) {}' >other.c
	gfortran -g -shared -fPIC -o grid.so grid.f90 other.c
	held grid.so -x, hit __grid_MOD_relax 3 hit sweep_ 2 hit trailing_ 1
	assert_eq "$(cell grid::relax cycles 4) $(cell sweep cycles 4) $(cell trailing_ cycles 4)" '3000 2000 1000'
}

run_tests "$@"
