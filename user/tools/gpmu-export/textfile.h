/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The file that node_exporter's textfile collector reads. */
#ifndef GPMU_EXPORT_TEXTFILE_H
#define GPMU_EXPORT_TEXTFILE_H

#include <stddef.h>

/* A reader sees the old contents or the new, whole. Returns 0 or an errno. */
int textfile_write(const char *path, const char *text, size_t size);

#endif
