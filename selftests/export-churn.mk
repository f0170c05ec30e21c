# SPDX-License-Identifier: GPL-2.0-or-later
$(OUTPUT)/export-churn: private CPPFLAGS += $(addprefix -iquote ../user/tools/,common monitor gpmu-export)
$(OUTPUT)/export-churn: private LDLIBS := $(LIBGPMU) $(LDLIBS)
$(OUTPUT)/export-churn: $(patsubst %,$(USER_OUTPUT)/obj/%,tools/gpmu-export/series.o monitor.a common.a)
