# SPDX-License-Identifier: GPL-2.0-or-later
$(OUTPUT)/host/rule: private CPPFLAGS += -iquote ../user/tools/common
$(OUTPUT)/host/rule: private LDLIBS := $(LIBGPMU) $(LDLIBS)
$(OUTPUT)/host/rule: $(USER_OUTPUT)/obj/common.a
