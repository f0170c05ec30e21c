# SPDX-License-Identifier: GPL-2.0-or-later
$(OUTPUT)/host/assign: private CPPFLAGS += -isystem host/shim -I../kmod
$(OUTPUT)/host/assign: private CFLAGS += -fsanitize=address,undefined \
					  -fno-sanitize-recover=all -static-libasan
