# SPDX-License-Identifier: GPL-2.0-or-later
$(OUTPUT)/helpers/switch-cost: $(OUTPUT)/objects/bench/measure.o $(OUTPUT)/objects/bench/system.o
