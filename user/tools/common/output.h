/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where results go: -o FILE. */
#ifndef GPMU_TOOLS_OUTPUT_H
#define GPMU_TOOLS_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>

/*
 * Opens what gpmu_path_expand() makes of @pattern, hidden from the command, or dies. "-" is standard
 * output. If another process is writing that file, the name gains this one's id.
 */
FILE *output_open(const char *pattern, bool append);

/*
 * A stream on a descriptor. Like output_open()'s it is buffered until output_flush(), and cannot
 * keep the tool from ending if its reader stalls (stall.h). It may have no fileno().
 */
FILE *output_open_fd(int fd);

/* Returns false, after one message, if anything written to @file so far was lost. */
bool output_flush(FILE *file);

/* The same at the end, for what either call opened. NFS may tell of a full disk only now. */
bool output_close(FILE *file);

const char *host_name(void);

#endif
