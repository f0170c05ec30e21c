/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The HTTP server. It has no thread: its owner polls http_fd() and calls http_run(). */
#ifndef GPMU_EXPORT_HTTP_H
#define GPMU_EXPORT_HTTP_H

#include <stddef.h>
#include <stdint.h>

#define HTTP_DEFAULT_ADDRESS "127.0.0.1"
#define HTTP_DEFAULT_PORT "9768"

struct http;

/* Listens on [ADDRESS:]PORT, or exits with the reason. @page returns memory from malloc(). */
struct http *http_listen(const char *where, char *(*page)(void *data, size_t *size), void *data);
/* Where the page is, with the port that the kernel chose if 0 was asked for. */
const char *http_url(const struct http *http);
int http_fd(const struct http *http);
/* When to call http_run() even if the descriptor is quiet, by now_ns(); or NO_DEADLINE. */
uint64_t http_deadline(struct http *http);
void http_run(struct http *http);
void http_close(struct http *http);

#endif
