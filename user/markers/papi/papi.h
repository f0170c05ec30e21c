/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* gpmu's regions for code that has PAPI's high-level calls. `pkg-config gpmu-papi` selects this file. */
#ifndef GPMU_PAPI_H
#define GPMU_PAPI_H

/* The numbers are PAPI's. The build makes Fortran's headers from these lines. */
#define PAPI_OK (0)
#define PAPI_EINVAL (-1)
#define PAPI_ENOMEM (-2)
#define PAPI_ESYS (-3)
#define PAPI_ENOEVNT (-7)
#define PAPI_ECNFLCT (-8)
#define PAPI_ENOTRUN (-9)
#define PAPI_ENOCNTR (-13)
#define PAPI_EMISC (-14)
#define PAPI_EPERM (-15)
#define PAPI_VER_CURRENT (117440512)

#ifdef __cplusplus
extern "C" {
#endif

/* The first begin takes the events from $PAPI_EVENTS. */
int PAPI_hl_region_begin(const char *region);
int PAPI_hl_region_end(const char *region);
int PAPI_hl_read(const char *region);

/* After a failure of the calling thread, this is gpmu's message for it. */
char *PAPI_strerror(int code);

/* gpmu needs none of these, and they succeed. */
int PAPI_hl_stop(void);
int PAPI_library_init(int version);
int PAPI_thread_init(unsigned long (*thread_id)(void));
void PAPI_shutdown(void);

#ifdef __cplusplus
}
#endif

#endif
