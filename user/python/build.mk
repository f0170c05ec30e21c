# SPDX-License-Identifier: GPL-2.0-or-later
# The Python package, which needs no compiler. Without Python it is not installed.

PYTHON ?= python3
# The directory under PREFIX that this Python looks in, or else the usual one for a prefix.
PYTHONDIR ?= $(shell $(PYTHON) 2>/dev/null -c 'import site, sys, sysconfig; base = sys.argv[1]; \
	print(next((path for path in site.getsitepackages() if path.startswith(base + "/lib/")), \
	sysconfig.get_path("purelib", "posix_prefix", {"base": base})))' '$(PREFIX)')

ifneq ($(filter install uninstall,$(MAKECMDGOALS)),)
PYTHON_SITE := $(PYTHONDIR)
endif

ifneq ($(PYTHON_SITE),)
# pytest finds the fixture through this.
DIST_INFO := $(DESTDIR)$(PYTHON_SITE)/gpmu-$(VERSION).dist-info

install::
	rm -rf '$(DESTDIR)$(PYTHON_SITE)'/gpmu-*.dist-info
	install -D -m 644 -t '$(DESTDIR)$(PYTHON_SITE)/gpmu' python/gpmu/*.py python/gpmu/py.typed
	install -d '$(DIST_INFO)'
	printf 'Metadata-Version: 2.1\nName: gpmu\nVersion: $(VERSION)\n' >'$(DIST_INFO)/METADATA'
	printf '[pytest11]\ngpmu = gpmu.pytest_plugin\n' >'$(DIST_INFO)/entry_points.txt'
uninstall::
	rm -rf '$(DESTDIR)$(PYTHON_SITE)/gpmu' '$(DIST_INFO)'
endif
