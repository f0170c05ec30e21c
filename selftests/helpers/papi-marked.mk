# SPDX-License-Identifier: GPL-2.0-or-later
$(OUTPUT)/helpers/papi-marked: $(USER_OUTPUT)/lib/libgpmu-papi.a
$(OUTPUT)/helpers/papi-marked: private CPPFLAGS += -I../user/markers/papi
# The markers' archive comes after libgpmu.a, and needs it.
$(OUTPUT)/helpers/papi-marked: private LDLIBS := $(LIBGPMU) $(LDLIBS)
