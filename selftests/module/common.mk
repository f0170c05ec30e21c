# SPDX-License-Identifier: GPL-2.0-or-later
MODULE_OPS := $(OUTPUT)/objects/module/common/ops.o

$(addprefix $(OUTPUT)/,$(basename $(wildcard module/*.c))): $(MODULE_OPS) $(call objects,module/common)

$(MODULE_OPS): module/common/ops.S
	@mkdir -p $(@D)
	$(CC) -c $< -o $@

# An ioctl's argument is given in order as far as it matters, and the rest is zero.
$(OUTPUT)/module/% $(OUTPUT)/objects/module/%: private CFLAGS += -O1 -Wno-missing-field-initializers
