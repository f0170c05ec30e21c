# SPDX-License-Identifier: GPL-2.0-or-later
$(OUTPUT)/host/rule: private CPPFLAGS += -iquote ../user/tools/common
$(OUTPUT)/host/rule: $(patsubst %,$(USER_OUTPUT)/obj/tools/common/%.o, \
			       message number rule text threshold)
