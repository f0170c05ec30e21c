# SPDX-License-Identifier: GPL-2.0-or-later
$(OUTPUT)/helpers/read-cost: $(OUTPUT)/objects/bench/measure.o
