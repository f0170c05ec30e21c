// SPDX-License-Identifier: GPL-2.0-or-later
/* The name of the plugin's block, and of its series. */
#include "message.h"

#ifndef PLUGIN_NAME
#define PLUGIN_NAME "gpmu"
#endif

const char tool_name[] = PLUGIN_NAME;
