/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* gpmu's regions for code that has LIKWID's markers. `pkg-config gpmu-likwid` selects this file. */
#ifndef GPMU_LIKWID_MARKER_H
#define GPMU_LIKWID_MARKER_H

#ifdef __cplusplus
extern "C" {
#endif

/* These give 0 or a negative errno. Regions may overlap. */
int likwid_markerStartRegion(const char *name);
int likwid_markerStopRegion(const char *name);
int likwid_markerResetRegion(const char *name);

/* The calling thread's totals. @nr_events has the room in @events, and gets the number stored. */
void likwid_markerGetRegion(const char *name, int *nr_events, double *events, double *seconds,
			    int *calls);

/* Both write gpmu's report. */
void likwid_markerClose(void);
int likwid_markerWriteFile(const char *path);

/* gpmu needs none of these: a thread's first region sets it up, and events take turns unasked. */
void likwid_markerInit(void);
void likwid_markerThreadInit(void);
void likwid_markerNextGroup(void);
int likwid_markerRegisterRegion(const char *name);

#ifdef __cplusplus
}
#endif

#ifdef LIKWID_PERFMON
#define GPMU_LIKWID(call) call
#else
#define GPMU_LIKWID(...)
#endif

#define LIKWID_MARKER_INIT GPMU_LIKWID(likwid_markerInit())
#define LIKWID_MARKER_THREADINIT GPMU_LIKWID(likwid_markerThreadInit())
#define LIKWID_MARKER_REGISTER(name) GPMU_LIKWID(likwid_markerRegisterRegion(name))
#define LIKWID_MARKER_START(name) GPMU_LIKWID(likwid_markerStartRegion(name))
#define LIKWID_MARKER_STOP(name) GPMU_LIKWID(likwid_markerStopRegion(name))
#define LIKWID_MARKER_RESET(name) GPMU_LIKWID(likwid_markerResetRegion(name))
#define LIKWID_MARKER_GET(name, nr_events, events, seconds, calls) \
	GPMU_LIKWID(likwid_markerGetRegion(name, nr_events, events, seconds, calls))
#define LIKWID_MARKER_SWITCH GPMU_LIKWID(likwid_markerNextGroup())
#define LIKWID_MARKER_WRITE_FILE(path) GPMU_LIKWID(likwid_markerWriteFile(path))
#define LIKWID_MARKER_CLOSE GPMU_LIKWID(likwid_markerClose())

#endif
