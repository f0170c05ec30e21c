# SPDX-License-Identifier: GPL-2.0-or-later
$(OUTPUT)/host/tools-common: private CPPFLAGS += -iquote ../user/tools/common
$(OUTPUT)/host/tools-common: $(patsubst %,$(USER_OUTPUT)/obj/tools/common/%.o, \
				       message number output text)
