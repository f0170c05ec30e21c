# SPDX-License-Identifier: GPL-2.0-or-later
# Builds the test programs with the kernel's kselftest framework. vm/build calls this with:
#   KERNEL_SOURCE  a kernel tree, for tools/testing/selftests
#   OUTPUT         where the programs go
#   USER_OUTPUT    where user/ was built
# NAME.mk beside a program can add to its flags and prerequisites.

KSELFTEST := $(KERNEL_SOURCE)/tools/testing/selftests
PKG_CONFIG ?= pkg-config
LIBRARIES := libnl-genl-3.0 jansson

TEST_GEN_PROGS := $(basename $(wildcard *.c module/*.c))
HELPERS := $(addprefix $(OUTPUT)/,$(basename $(wildcard helpers/*.c helpers/*.cc helpers/*.S)))
objects = $(patsubst %.c,$(OUTPUT)/objects/%.o,$(wildcard $1/*.c))
LIBGPMU := $(USER_OUTPUT)/lib/libgpmu.a

OVERRIDE_TARGETS := 1
include $(KSELFTEST)/lib.mk

CPPFLAGS += -MMD -MP -MF $@.d -D_GNU_SOURCE= -I. -I../kmod/uapi -I../user/include -I../user/lib -isystem $(KSELFTEST) \
	    $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES)))
CFLAGS += -O2 -g -Wall -Wextra -Wno-unused-parameter -pthread $(if $(WERROR),-Werror)
CXXFLAGS += -O2 -g -Wall -Wextra -pthread $(if $(WERROR),-Werror)
LDLIBS += -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -lm

# Only the first source is compiled: any other is one that it includes.
inputs = $< $(filter-out $<,$(filter %.o,$^)) $(filter %.a,$^)

helpers: $(HELPERS)

# The module's tests speak to the kernel directly, so that the library cannot hide a fault.
$(OUTPUT)/module/%: module/%.c $(call objects,module/common)
	@mkdir -p $(@D)
	$(LINK.c) $(inputs) $(LDLIBS) -o $@

$(OUTPUT)/%: %.c $(LIBGPMU)
	@mkdir -p $(@D)
	$(LINK.c) $(inputs) $(LDLIBS) -o $@

$(OUTPUT)/%: %.cc $(LIBGPMU)
	@mkdir -p $(@D)
	$(LINK.cc) $(inputs) $(LDLIBS) -o $@

# Assembly workloads have no C library, so that every instruction is accounted for.
$(OUTPUT)/%: %.S
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) -nostdlib -static $< -o $@

$(OUTPUT)/objects/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE.c) $< -o $@

$(OUTPUT)/bench: $(call objects,bench) $(LIBGPMU)
	$(LINK.c) $(inputs) $(LDLIBS) -o $@

include $(wildcard *.mk */*.mk)
-include $(wildcard $(OUTPUT)/*.d $(OUTPUT)/*/*.d $(OUTPUT)/objects/*/*.d \
		    $(OUTPUT)/objects/*/*/*.d)

.SECONDARY:
.PHONY: helpers
