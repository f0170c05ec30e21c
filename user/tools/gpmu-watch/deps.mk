# SPDX-License-Identifier: GPL-2.0-or-later
# Without libdw it is built all the same, and names no function.
ifeq ($(call pkg_missing,libdw),)
PACKAGES := libdw
include tools/symbols/link.mk
$(call link_symbols,gpmu-watch)
endif
