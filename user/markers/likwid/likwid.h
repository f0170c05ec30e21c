/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Code for LIKWID 4 takes the markers from this header. gpmu has nothing else of LIKWID's. */
#include "likwid-marker.h"
