# SPDX-License-Identifier: GPL-2.0-or-later
# The guests have no libgomp.
$(OUTPUT)/helpers/team: private CFLAGS += -fopenmp
$(OUTPUT)/helpers/team: private LDLIBS += -l:libgomp.a
