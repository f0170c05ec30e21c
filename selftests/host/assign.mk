# SPDX-License-Identifier: GPL-2.0-or-later
$(OUTPUT)/host/assign $(OUTPUT)/host/wrap: private CPPFLAGS += -isystem host/shim -I../kmod
$(OUTPUT)/host/assign $(OUTPUT)/host/wrap: private CFLAGS += -fsanitize=address,undefined \
							      -fno-sanitize-recover=all -static-libasan
