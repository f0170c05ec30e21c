# SPDX-License-Identifier: GPL-2.0-or-later
# The lane as a library, for a consumer that counts only its own process.
helpers: $(OUTPUT)/helpers/lane.so
$(OUTPUT)/helpers/lane.so: helpers/lane.c $(LIBGPMU)
	@mkdir -p $(@D)
	$(LINK.c) -shared -fPIC $< -L$(USER_OUTPUT)/lib -lgpmu -o $@
