# SPDX-License-Identifier: GPL-2.0-or-later
$(OUTPUT)/host/container: private CPPFLAGS += -iquote ../user/tools/common
$(OUTPUT)/host/container: private LDLIBS := $(LIBGPMU) $(LDLIBS)
$(OUTPUT)/host/container: $(USER_OUTPUT)/obj/common.a
