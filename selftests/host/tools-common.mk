# SPDX-License-Identifier: GPL-2.0-or-later
$(OUTPUT)/host/tools-common: private CPPFLAGS += -iquote ../user/tools/common
$(OUTPUT)/host/tools-common: private LDLIBS := $(LIBGPMU) $(LDLIBS)
$(OUTPUT)/host/tools-common: $(USER_OUTPUT)/obj/common.a
