# SPDX-License-Identifier: GPL-2.0-or-later

VERSION := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' dkms.conf)
KDIR ?= /lib/modules/$(shell uname -r)/build
O := $(CURDIR)/build/user
PREFIX ?= /usr/local
# DKMS looks here, whatever the prefix is.
DKMSDIR := /usr/src/gpmu-$(VERSION)

MAKEFLAGS += --no-print-directory
USER_MAKE = $(MAKE) -C user O=$(abspath $(O)) PREFIX=$(PREFIX)
KMOD_SOURCES = $(filter-out %.mod.c $(KMOD_GENERATED),$(wildcard kmod/Kbuild kmod/*.sh kmod/*.[ch] \
	       kmod/uapi/linux/*.h tables/*.tsv tables/*.awk))
KMOD_GENERATED = kmod/features.h kmod/tables.h

all: kmod user ## the module and user space, for this machine

kmod: ## kmod/gpmu.ko; takes KDIR, ARCH, CROSS_COMPILE and CC
	@test -e $(KDIR)/Makefile || { echo "make: no kernel headers in $(KDIR);" \
		"install them (docs/install.md), set KDIR, or run 'make user'" >&2; exit 1; }
	$(MAKE) -C $(KDIR) M=$(CURDIR)/kmod modules

user: ## the library and tools, in build/user; takes CC, CFLAGS and LDFLAGS
	+$(USER_MAKE)

install: install-user install-dkms ## tools, library, pages and DKMS source; takes DESTDIR and PREFIX
	@test -n "$(DESTDIR)" || printf '%s\n' 'To build and load the module, as root:' \
		'  ldconfig && systemd-sysusers && dkms install gpmu/$(VERSION) && modprobe gpmu'

install-user:
	+$(USER_MAKE) install

install-dkms:
	for file in dkms.conf $(KMOD_SOURCES); do \
		install -Dm$$([ -x $$file ] && echo 755 || echo 644) $$file '$(DESTDIR)$(DKMSDIR)'/$$file || exit; \
	done

uninstall: ## what install put there, and the modules that DKMS built from it
	@test -n '$(DESTDIR)' || test ! -d /var/lib/dkms/gpmu/$(VERSION) || dkms remove gpmu/$(VERSION) --all
	+$(USER_MAKE) uninstall
	rm -rf '$(DESTDIR)$(DKMSDIR)'

deb: ## Debian packages, in build/deb
	@debian/build

image: user ## an OCI image of the tools for this architecture, in build/image; needs umoci
	@user/dist/image/build $(O) build/image:$(VERSION)

demo: ## count, refuse and alert in an emulated guest
	@selftests/vm/demo

test: ## every routine test, on Linux 6.1 and both architectures
	@selftests/run

test-host: ## the tests that need no guest and no root
	@selftests/run --suite host

test-slow: ## the tests with large real clients, and fuzzing with a fresh seed
	@selftests/run --suite slow

test-kernels: ## the module's tests on Linux 5.10, 6.12 and the latest
	@selftests/run --suite module --kernel 5.10,6.12,latest

test-debug: ## the tests on kernels with sanitizers, and the module's coverage
	@rm -rf build/*/debug/gcov
	@selftests/run --suite debug --kernel debug; status=$$?; selftests/vm/coverage; exit $$status

test-install: ## DKMS, the packages and signature enforcement, in Debian with systemd; needs root
	@selftests/run install/packages

test-kubernetes: ## the manifests, on a real API server; needs micromamba
	@selftests/run install/kubernetes

bench: ## what gpmu costs, beside perf
	@selftests/bench/run $(ROWS)

lint: ## format and static checks; FILES='a.c b.sh' for some only
	@selftests/lint $(FILES)

format: ## rewrite C files in the project's format; takes FILES
	@selftests/lint --format $(FILES)

clean: ## everything built in this checkout; the download cache stays
	rm -rf build $(KMOD_GENERATED)
	find kmod \( -name '*.o' -o -name '*.ko' -o -name '*.mod' -o -name '*.mod.c' -o -name '.*.cmd' \
		-o -name '.*.d' -o -name Module.symvers -o -name modules.order \) -delete

help: ## this list
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 15

.PHONY: all kmod user install install-user install-dkms uninstall deb image demo test test-host \
	test-slow test-kernels test-debug test-install test-kubernetes bench lint format clean help
