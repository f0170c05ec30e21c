# SPDX-License-Identifier: GPL-2.0-or-later
# LIKWID's and PAPI's markers. Each has a directory of headers that only its pkg-config file names,
# and a static library with hidden symbols, so that neither ever takes the place of the real one.

MARKERS := likwid papi
MARKER_ARCHIVES := $(MARKERS:%=$(O)/lib/libgpmu-%.a)
MARKER_PC_FLAGS_likwid := -DLIKWID_PERFMON
FORTRAN_PAPI := $(addprefix $(O)/obj/markers/,fpapi.h f77papi.h f90papi.h)

all: $(MARKER_ARCHIVES)
$(O)/obj/markers/%.o: OWN_CFLAGS := -fPIC -fvisibility=hidden
$(foreach name,$(MARKERS),$(eval $(O)/lib/libgpmu-$(name).a: $(call objects,markers/$(name))))

$(MARKER_ARCHIVES):
	@mkdir -p $(@D)
	rm -f $@ && $(AR) rcs $@ $^

# The form of a constant in each of PAPI's headers for Fortran.
fpapi := &
f77papi := \ \ \ \ \ \ INTEGER \1\n      PARAMETER (\1=\2)
f90papi := $(f77papi)

all: $(FORTRAN_PAPI)
$(FORTRAN_PAPI): markers/papi/papi.h markers/build.mk
	@mkdir -p $(@D)
	sed -n 's/^.define \(PAPI_[A-Z_]*\) (\(.*\))$$/$($(basename $(@F)))/p' $< >$@

$(eval $(call installs,$(MARKER_ARCHIVES),$(LIBDIR),644))
$(eval $(call installs,$(wildcard markers/likwid/*.h),$(INCLUDEDIR)/gpmu/likwid,644))
$(eval $(call installs,markers/papi/papi.h $(FORTRAN_PAPI),$(INCLUDEDIR)/gpmu/papi,644))

install::
	install -d '$(DESTDIR)$(LIBDIR)/pkgconfig'
	$(foreach name,$(MARKERS),sed -e 's|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|' \
	    -e 's|@VERSION@|$(VERSION)|; s|@NAME@|$(name)|; s|@FLAGS@|$(MARKER_PC_FLAGS_$(name))|' \
	    markers/gpmu-markers.pc.in >'$(DESTDIR)$(LIBDIR)/pkgconfig/gpmu-$(name).pc' &&) :
uninstall::
	rm -f $(MARKERS:%='$(DESTDIR)$(LIBDIR)/pkgconfig/gpmu-%.pc')
