/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* For gpmu's own tools, and not part of <gpmu.h>, since it needs Jansson. It may change in any release. */
#ifndef GPMU_JSON_H
#define GPMU_JSON_H

#include <jansson.h>

/* A string from any bytes: each one of broken UTF-8 becomes U+FFFD. NULL gives NULL. */
json_t *gpmu_json_from_text(const char *text);

#endif
