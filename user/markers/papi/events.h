/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef GPMU_PAPI_EVENTS_H
#define GPMU_PAPI_EVENTS_H

#include <stddef.h>

/*
 * Has the regions count a @list like $PAPI_EVENTS, or else none of it. Returns PAPI_OK, or an error
 * of PAPI's and its @message.
 */
int gpmu_papi_configure(const char *list, char *message, size_t size);

/* PAPI's error for the thread's last failure in libgpmu. */
int gpmu_papi_error(void);

#endif
