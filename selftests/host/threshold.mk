# SPDX-License-Identifier: GPL-2.0-or-later
$(OUTPUT)/host/threshold: private CPPFLAGS += -iquote ../user/tools/common
$(OUTPUT)/host/threshold: private LDLIBS := $(LIBGPMU) $(LDLIBS)
$(OUTPUT)/host/threshold: $(USER_OUTPUT)/obj/common.a
