/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One column of every CPU at once, a character each. */
#ifndef GPMU_TOP_HEAT_H
#define GPMU_TOP_HEAT_H

#include "table.h"

/* Colour pairs. Without colour, digits and letters carry the same meaning. */
enum shade {
	SHADE_BLUE = 1,
	SHADE_CYAN,
	SHADE_GREEN,
	SHADE_YELLOW,
	SHADE_RED,
};

void heat_init_shades(void);

/* The lines that it takes at the terminal's width; 0 if no CPU has such a figure. */
int heat_height(const struct table *table, size_t column);
void heat_draw(const struct table *table, size_t column, int top);

#endif
