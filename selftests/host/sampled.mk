# SPDX-License-Identifier: GPL-2.0-or-later
$(OUTPUT)/host/sampled: private CPPFLAGS += -iquote ../user/tools/gpmu-profile
$(OUTPUT)/host/sampled: private LDLIBS := $(LIBGPMU) $(LDLIBS)
$(OUTPUT)/host/sampled: $(patsubst %,$(USER_OUTPUT)/obj/%,tools/gpmu-profile/pace.o common.a)
