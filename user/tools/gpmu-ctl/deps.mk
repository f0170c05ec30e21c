# SPDX-License-Identifier: GPL-2.0-or-later
PACKAGES := jansson yaml-0.1
