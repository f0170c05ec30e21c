# SPDX-License-Identifier: GPL-2.0-or-later
$(OUTPUT)/host/tools-common: private CPPFLAGS += -iquote ../user/tools/common
$(OUTPUT)/host/tools-common: $(addprefix $(USER_OUTPUT)/obj/tools/common/,message.o number.o text.o)
