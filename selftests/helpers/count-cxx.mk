# SPDX-License-Identifier: GPL-2.0-or-later
# The C++ compiler defines this itself, with another value than the tests' flags give it.
$(OUTPUT)/helpers/count-cxx: private CXXFLAGS += -U_GNU_SOURCE
