# SPDX-License-Identifier: GPL-2.0-or-later
# The examples of 1.1.0, compiled with its headers alone and linked with today's shared library.
RELEASE := data/release-1.1.0

helpers: $(patsubst $(RELEASE)/examples/%.c,$(OUTPUT)/helpers/1.1.0-%,$(wildcard $(RELEASE)/examples/*.c))

$(OUTPUT)/helpers/1.1.0-%: $(RELEASE)/examples/%.c | $(USER_OUTPUT)/lib/libgpmu.so
	@mkdir -p $(@D)
	$(CC) -O2 -I$(RELEASE)/include $(shell $(PKG_CONFIG) --cflags libnl-genl-3.0) $< $| $(LDLIBS) -o $@
