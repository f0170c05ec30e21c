# SPDX-License-Identifier: GPL-2.0-or-later
# The collectd plugin, where collectd's headers are installed. collectd follows no symbolic link and
# tells a plugin no name, so each name is a file of its own, and they differ in name.c alone.

COLLECTD_INCLUDE ?= $(SYSROOT)/usr/include/collectd
# collectd looks in one directory, whatever PREFIX is.
COLLECTD_PLUGINDIR ?= /usr/lib/collectd

ifneq ($(wildcard $(COLLECTD_INCLUDE)/core/daemon/plugin.h),)

PLUGIN_NAMES := gpmu intel_pmu
PLUGINS := $(PLUGIN_NAMES:%=$(O)/lib/collectd/%.so)
PLUGIN_OBJECTS := $(filter-out %/name.o,$(call objects,tools/collectd))
PLUGIN_CFLAGS := -fPIC -fvisibility=hidden -DHAVE_CONFIG_H $(TOOL_CFLAGS) \
		 $(addprefix -isystem $(COLLECTD_INCLUDE),/ /core /core/daemon)

all: $(PLUGINS)
$(O)/obj/tools/collectd/%.o: OWN_CFLAGS = $(PLUGIN_CFLAGS)

$(PLUGIN_NAMES:%=$(O)/obj/tools/collectd/name-%.o): $(O)/obj/tools/collectd/name-%.o: tools/collectd/name.c \
		Makefile tools/collectd/build.mk
	@mkdir -p $(@D)
	$(COMPILE) -DPLUGIN_NAME='"$*"'

$(O)/lib/collectd/%.so: $(O)/obj/tools/collectd/name-%.o $(PLUGIN_OBJECTS) $(ARCHIVES) $(LIBGPMU)
	@mkdir -p $(@D)
	$(LINK) -shared $^ $(if $(RPATH),-Xlinker -rpath='$$ORIGIN/..:$(LIBDIR)') -lm

$(eval $(call installs,$(PLUGINS),$(COLLECTD_PLUGINDIR),644))

else
$(call leave_out,the collectd plugin,collectd-dev)
endif
