# SPDX-License-Identifier: GPL-2.0-or-later
PACKAGES := libdw zlib
include tools/symbols/link.mk
$(call link_symbols,gpmu-profile)
