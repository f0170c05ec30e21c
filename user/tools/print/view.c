// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "message.h"
#include "view.h"

static const struct {
	const char *word;
	size_t offset;
} switches[] = {
	{ "cgroups", offsetof(struct style, cgroups) },
	{ "cgroup-blocks", offsetof(struct style, cgroup_blocks) },
	{ "hide-zeroes", offsetof(struct style, hide_zeroes) },
	{ "metric-only", offsetof(struct style, metric_only) },
	{ "no-merge", offsetof(struct style, no_merge) },
	{ "no-scale", offsetof(struct style, no_scale) },
	{ "summary", offsetof(struct style, summary) },
	{ "table", offsetof(struct style, table) },
	{ "topdown", offsetof(struct style, topdown) },
};

static const char *const levels[GPMU_CACHE_LEVELS] = { "l1", "l2", "l3", "l4" };

const char *const *view_describe(const struct style *style)
{
	static const char *words[ARRAY_SIZE(switches) + 3];
	size_t nr = 0;

	if (style->scope != SCOPE_ALL)
		words[nr++] = scope_name(style->scope);
	if (style->cache_level)
		words[nr++] = levels[style->cache_level - 1];
	for (size_t i = 0; i < ARRAY_SIZE(switches); i++)
		if (*((const bool *)style + switches[i].offset))
			words[nr++] = switches[i].word;
	words[nr] = NULL;
	return words;
}

void view_apply(struct style *style, const char *const *words)
{
	for (; *words; words++) {
		for (enum scope scope = SCOPE_CPU; scope <= SCOPE_THREAD; scope++)
			if (!strcmp(*words, scope_name(scope)))
				style->scope = scope;
		for (int i = 0; i < GPMU_CACHE_LEVELS; i++)
			if (!strcmp(*words, levels[i]))
				style->cache_level = i + 1;
		for (size_t i = 0; i < ARRAY_SIZE(switches); i++)
			if (!strcmp(*words, switches[i].word))
				*((bool *)style + switches[i].offset) = true;
	}
}
