# SPDX-License-Identifier: GPL-2.0-or-later
$(OUTPUT)/host/watch-actions: private CPPFLAGS += -iquote ../user/tools/common \
						   -iquote ../user/tools/gpmu-watch
$(OUTPUT)/host/watch-actions: private LDLIBS := $(LIBGPMU) $(LDLIBS)
$(OUTPUT)/host/watch-actions: $(patsubst %,$(USER_OUTPUT)/obj/%,tools/gpmu-watch/action.o common.a)
