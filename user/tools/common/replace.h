/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Replacing a file so that a reader sees the old contents or the new, whole. */
#ifndef GPMU_TOOLS_REPLACE_H
#define GPMU_TOOLS_REPLACE_H

#include <stddef.h>
#include <sys/stat.h>

/*
 * Returns 0, or an errno with @path unchanged and nothing left beside it. With @like the file is
 * somebody's only copy: it gets that owner and mode, and reaches the disk before it takes the name.
 * A symbolic link at @path is replaced, not followed.
 */
int replace_file(const char *path, const char *data, size_t size, const struct stat *like);

#endif
