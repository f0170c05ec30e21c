# SPDX-License-Identifier: GPL-2.0-or-later
# The library, the tools, the examples and the collectd plugin, built into $(O).
#
# Every C file under lib/ is part of the library. Every tools/gpmu-NAME/ is a tool, linked with
# what it uses of tools/common/, monitor/ and print/. A deps.mk there may set "PACKAGES := ..." to the
# pkg-config packages that it needs, and the tool is left out where one of them is not installed.

O ?= ../build
override O := $(abspath $(O))

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
UNITDIR ?= $(PREFIX)/lib/systemd/system
UDEVDIR ?= $(PREFIX)/lib/udev/rules.d

CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
# Finds the library from the build tree, and under any PREFIX. Packages set it to nothing.
RPATH ?= -Wl,-rpath,'$$ORIGIN/../lib'

VERSION := $(shell sed -n 's/^PACKAGE_VERSION="*\([^"]*\)"*$$/\1/p' ../dkms.conf)
SONAME := libgpmu.so.1
LIB_PACKAGES := libnl-genl-3.0 jansson

# What to install for a pkg-config package.
DEBIAN_libnl-genl-3.0 := libnl-genl-3-dev
DEBIAN_jansson := libjansson-dev
DEBIAN_libdw := libdw-dev
DEBIAN_zlib := zlib1g-dev
DEBIAN_libmicrohttpd := libmicrohttpd-dev
DEBIAN_ncursesw := libncurses-dev
DEBIAN_yaml-0.1 := libyaml-dev
pkg_missing = $(strip $(foreach p,$1,$(shell $(PKG_CONFIG) --exists $p || echo $(or $(DEBIAN_$p),$p))))

# Other projects' headers are system headers, so that their warnings are not ours.
pkg_cflags = $(if $(strip $1),$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $1)))
pkg_libs = $(if $(strip $1),$(shell $(PKG_CONFIG) --libs $1))

WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes -Wstrict-prototypes -Wformat=2 \
	    -Wno-format-nonliteral -Wno-unused-parameter
BASE_CPPFLAGS := -D_GNU_SOURCE -DGPMU_VERSION='"$(VERSION)"' -Iinclude -I../kmod/uapi
COMPILE = $(CC) -std=gnu11 -pthread $(WARNINGS) $(BASE_CPPFLAGS) $(OWN_CFLAGS) $(CPPFLAGS) \
	  $(CFLAGS) -MMD -MP -MT '$$(O)$(@:$(O)%=%)' -c -o $@ $<
LINK = $(CC) -pthread $(CFLAGS) -Wl,--as-needed $(LDFLAGS) -o $@
objects = $(patsubst %.c,$(O)/obj/%.o,$(wildcard $1/*.c))

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all lib tools examples install uninstall clean
all: lib tools examples
	@test -z '$(LEFT_OUT)' || echo 'make: to build more, install $(LEFT_OUT)'

ifeq ($(filter clean uninstall,$(MAKECMDGOALS)),)
MISSING := $(call pkg_missing,$(LIB_PACKAGES))
$(if $(MISSING),$(error the library needs pkg-config and $(MISSING)))
endif

# $(call leave_out,WHAT,PACKAGES)
comma := ,
leave_out = $(eval LEFT_OUT := $(if $(LEFT_OUT),$(LEFT_OUT)$(comma) )$2 for $1)

$(O)/obj/%.o: %.c Makefile ../dkms.conf
	@mkdir -p $(@D)
	$(COMPILE)

# The library

LIB_OBJECTS := $(call objects,lib) $(call objects,lib/*) $(O)/obj/tables.o
LIB_CFLAGS := -iquote lib -fPIC -fno-semantic-interposition $(call pkg_cflags,$(LIB_PACKAGES))
LIB_LIBS := $(call pkg_libs,$(LIB_PACKAGES)) -lm
LIBGPMU := $(O)/lib/libgpmu.so
HEADERS := $(filter-out %/cgroup-tree.h %/json.h,$(wildcard include/gpmu/*.h))

lib: $(LIBGPMU) $(O)/lib/libgpmu.a
$(LIB_OBJECTS): OWN_CFLAGS := $(LIB_CFLAGS)

$(O)/obj/tables.c: ../tables/generate.awk $(wildcard ../tables/*.tsv)
	@mkdir -p $(@D)
	awk -v out=library -v dir=../tables -f $< >$@

$(O)/obj/tables.o: $(O)/obj/tables.c
	$(COMPILE)

# Threads' destructors and the report at exit outlive a dlclose(), hence nodelete.
$(O)/lib/$(SONAME): $(LIB_OBJECTS) lib/libgpmu.map
	@mkdir -p $(@D)
	$(LINK) -shared -Wl,-soname,$(SONAME),--version-script,$(filter %.map,$^) \
		-Wl,-Bsymbolic-functions,-z,nodelete $(LIB_OBJECTS) $(LIB_LIBS)

$(LIBGPMU): $(O)/lib/$(SONAME)
	ln -sf $(SONAME) $@

$(O)/lib/libgpmu.a: $(LIB_OBJECTS)
	@mkdir -p $(@D)
	rm -f $@ && $(AR) rcs $@ $^

# The tools

TOOLS := $(notdir $(patsubst %/,%,$(sort $(dir $(wildcard tools/gpmu-*/*.c)))))
TOOL_CFLAGS := -Itools -Itools/common -Itools/monitor $(call pkg_cflags,jansson)
# The collectd plugin links with these too.
ARCHIVES := $(O)/obj/monitor.a $(O)/obj/common.a
PRINT := $(O)/obj/print.a
$(O)/obj/tools/print/%.o: OWN_CFLAGS := $(TOOL_CFLAGS)
$(O)/obj/tools/common/%.o $(O)/obj/tools/monitor/%.o: OWN_CFLAGS := $(TOOL_CFLAGS) -fPIC -fvisibility=hidden

define tool
PACKAGES :=
-include tools/$1/deps.mk
$1_PACKAGES := $$(PACKAGES)
$1_MISSING := $$(call pkg_missing,$$(PACKAGES))
$(O)/obj/tools/$1/%.o: OWN_CFLAGS = $(TOOL_CFLAGS) $$(call pkg_cflags,$$($1_PACKAGES))
$(O)/bin/$1: $(call objects,tools/$1)
ifeq ($$($1_MISSING),)
tools: $(O)/bin/$1
else
$$(call leave_out,$1,$$($1_MISSING))
NOT_INSTALLED += $(O)/bin/$1 man/$1.1 dist/completions/$1 dist/$1.service
endif
endef
$(foreach name,$(TOOLS),$(eval $(call tool,$(name))))
$(foreach dir,common monitor print $(TOOLS),$(eval $(O)/obj/$(dir).a: $(call objects,tools/$(dir))))

$(O)/obj/%.a:
	@mkdir -p $(@D)
	rm -f $@ && $(AR) rcs $@ $^

$(O)/bin/%: $(PRINT) $(ARCHIVES) $(LIBGPMU)
	@mkdir -p $(@D)
	$(LINK) $(filter %.o,$^) $(PRINT) $(ARCHIVES) $(LIBGPMU) $(RPATH) $(call pkg_libs,$($*_PACKAGES)) $(LIB_LIBS)

# The examples

examples: $(patsubst %.c,$(O)/%,$(wildcard examples/*.c))
$(O)/obj/examples/%.o: OWN_CFLAGS := $(call pkg_cflags,libnl-genl-3.0)

$(O)/examples/%: $(O)/obj/examples/%.o $(LIBGPMU)
	@mkdir -p $(@D)
	$(LINK) $^ $(RPATH) $(LIB_LIBS)

# Installation. $(call installs,FILES,DIRECTORY,MODE) serves install and uninstall.

define installs
ifneq ($(strip $1),)
install:: $(filter-out $(NOT_INSTALLED),$1)
	install -D -m $3 -t '$$(DESTDIR)$2' $$^
uninstall::
	rm -f $(foreach file,$(notdir $1),'$$(DESTDIR)$2/$(file)')
endif
endef

$(eval $(call installs,$(TOOLS:%=$(O)/bin/%),$(BINDIR),755))
$(eval $(call installs,$(O)/lib/$(SONAME) $(O)/lib/libgpmu.a,$(LIBDIR),644))
$(eval $(call installs,include/gpmu.h fortran/gpmu.f90,$(INCLUDEDIR),644))
$(eval $(call installs,$(HEADERS),$(INCLUDEDIR)/gpmu,644))
$(eval $(call installs,../kmod/uapi/linux/gpmu.h,$(INCLUDEDIR)/linux,644))
$(foreach n,1 3 5 7,$(eval $(call installs,$(wildcard man/*.$n),$(MANDIR)/man$n,644)))
$(eval $(call installs,$(wildcard dist/completions/*),$(DATADIR)/bash-completion/completions,644))
$(eval $(call installs,$(wildcard dist/*.service),$(UNITDIR),644))
$(eval $(call installs,$(wildcard dist/*.rules),$(UDEVDIR),644))
$(eval $(call installs,$(wildcard dist/sysusers.d/*),$(PREFIX)/lib/sysusers.d,644))
$(eval $(call installs,$(wildcard dist/modules-load.d/*),$(PREFIX)/lib/modules-load.d,644))
$(eval $(call installs,$(wildcard dist/prometheus/*),$(DATADIR)/gpmu/prometheus,644))
$(eval $(call installs,$(wildcard dist/kubernetes/*),$(DATADIR)/gpmu/kubernetes,644))

include markers/build.mk python/build.mk

# Each function in a page's NAME section gets a link to that page.
MAN_LINKS = awk '/^\.SH/ { on = $$2 == "NAME"; next } on { on = !sub(/\\-.*/, ""); gsub(/,/, " "); \
	for (i = 1; i <= NF; i++) if ("man/" $$i ".3" != FILENAME) print substr(FILENAME, 5), $$i ".3" }' \
	man/*.3

install::
	$(MAN_LINKS) | while read -r page link; do ln -sf $$page '$(DESTDIR)$(MANDIR)/man3/'$$link; done
	ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libgpmu.so'
	install -d '$(DESTDIR)$(LIBDIR)/pkgconfig'
	sed -e 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|' \
	    -e 's|@VERSION@|$(VERSION)|; s|@PACKAGES@|$(LIB_PACKAGES)|' \
	    lib/libgpmu.pc.in >'$(DESTDIR)$(LIBDIR)/pkgconfig/libgpmu.pc'
uninstall::
	$(MAN_LINKS) | while read -r page link; do rm -f '$(DESTDIR)$(MANDIR)/man3/'$$link; done
	rm -f '$(DESTDIR)$(LIBDIR)/libgpmu.so' '$(DESTDIR)$(LIBDIR)/pkgconfig/libgpmu.pc'
	for dir in '$(DESTDIR)$(INCLUDEDIR)/gpmu' '$(DESTDIR)$(DATADIR)/gpmu'; do \
		[ ! -d "$$dir" ] || find "$$dir" -type d -empty -delete; \
	done

clean:
	rm -rf $(addprefix $(O)/,obj bin lib examples)

-include tools/collectd/build.mk
-include $(wildcard $(addprefix $(O)/obj/,*.d */*.d */*/*.d))
