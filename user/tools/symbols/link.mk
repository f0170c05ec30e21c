# SPDX-License-Identifier: GPL-2.0-or-later
# For a tool's deps.mk: $(call link_symbols,TOOL). The C++ runtime decodes names.
$(O)/obj/tools/symbols/%.o: OWN_CFLAGS = $(TOOL_CFLAGS) $(call pkg_cflags,libdw)
link_symbols = $(eval $(O)/bin/$1: $(call objects,tools/symbols)) \
	       $(eval $(O)/bin/$1: private LIB_LIBS += -l:libstdc++.so.6)
