// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The library's copy of the cgroup hierarchy.
 *
 * suite: routine
 * guest-routine: emeraldrapids
 */
#include <poll.h>
#include <sys/stat.h>

#include <gpmu.h>
#include <gpmu/cgroup-tree.h>

#include "harness.h"

#define MAX_QUEUED "/proc/sys/fs/inotify/max_queued_events"

static char changes[1024];

static void note(void *data, const char *path, enum gpmu_cgroup_change change)
{
	const size_t length = strlen(changes);

	if (!strncmp(path, "/tree", strlen("/tree")))
		snprintf(changes + length, sizeof(changes) - length, "%c%s ", "+-?"[change], path);
}

/* What an update reports: + for made, - for removed and ? for missed; then ! if it fails. */
static const char *update(struct gpmu_cgroup_tree *tree)
{
	*changes = '\0';
	if (gpmu_cgroup_tree_update(tree))
		strcat(changes, "!");
	return changes;
}

static bool has_work(const struct gpmu_cgroup_tree *tree)
{
	return poll(&(struct pollfd){ gpmu_cgroup_tree_get_fd(tree), POLLIN, 0 }, 1, 0);
}

static uint64_t id_of(const char *path)
{
	struct stat status;

	return stat(path, &status) ? 0 : status.st_ino;
}

static bool set_max_queued(const char *value)
{
	FILE *file = fopen(MAX_QUEUED, "w");

	return file && fputs(value, file) >= 0 && !fclose(file);
}

#define MAKE(path) ASSERT_EQ(0, mkdir(path, 0755))
#define REMOVE(path) ASSERT_EQ(0, rmdir(path))
#define EXPECT_UPDATE(expected)                            \
	do {                                               \
		const char *reported = update(self->tree); \
                                                           \
		EXPECT_STREQ(expected, reported);          \
	} while (0)

FIXTURE(cgroups)
{
	struct gpmu_cgroup_tree *tree;
};

FIXTURE_SETUP(cgroups)
{
	ASSERT_EQ(0, chdir(gpmu_cgroup_root()));
	MAKE("tree");
}

FIXTURE_TEARDOWN(cgroups)
{
	gpmu_cgroup_tree_free(self->tree);
	rmdir("tree/a/b");
	rmdir("tree/a");
	rmdir("tree/c");
	rmdir("tree");
}

TEST_F(cgroups, each_change_is_reported_once_and_parents_come_first)
{
	uint64_t old;

	self->tree = gpmu_cgroup_tree_new(true, note, NULL);
	EXPECT_UPDATE("+/tree ");
	EXPECT_FALSE(has_work(self->tree));
	MAKE("tree/a");
	MAKE("tree/a/b");
	EXPECT_TRUE(has_work(self->tree));
	EXPECT_UPDATE("+/tree/a +/tree/a/b ");
	EXPECT_UPDATE("");

	old = id_of("tree/a/b");
	REMOVE("tree/a/b");
	MAKE("tree/a/b");
	EXPECT_UPDATE("-/tree/a/b +/tree/a/b ");
	ASSERT_NE(old, id_of("tree/a/b"));
	EXPECT_STREQ("/tree/a/b", gpmu_cgroup_tree_find(self->tree, old) ?: "");
	EXPECT_STREQ("/tree/a", gpmu_cgroup_tree_find(self->tree, id_of("tree/a")) ?: "");
	EXPECT_EQ(NULL, gpmu_cgroup_tree_find(self->tree, UINT64_MAX));

	MAKE("tree/c");
	REMOVE("tree/c");
	EXPECT_UPDATE("?/tree/c ");
	REMOVE("tree/a/b");
	REMOVE("tree/a");
	EXPECT_UPDATE("-/tree/a/b -/tree/a ");
}

TEST_F(cgroups, a_pinned_path_is_followed_until_its_last_pin_is_undone)
{
	self->tree = gpmu_cgroup_tree_new(false, note, NULL);
	ASSERT_EQ(0, gpmu_cgroup_tree_pin(self->tree, "/tree/a/b"));
	ASSERT_EQ(0, gpmu_cgroup_tree_pin(self->tree, "/tree/a/b"));
	MAKE("tree/c");
	EXPECT_UPDATE("");
	MAKE("tree/a");
	MAKE("tree/a/b");
	EXPECT_UPDATE("+/tree/a +/tree/a/b ");
	gpmu_cgroup_tree_unpin(self->tree, "/tree/a/b");
	REMOVE("tree/a/b");
	EXPECT_UPDATE("-/tree/a/b ");
	gpmu_cgroup_tree_unpin(self->tree, "/tree/a/b");
	MAKE("tree/a/b");
	EXPECT_UPDATE("");
}

TEST_F(cgroups, after_an_overflow_it_fails_once_and_is_up_to_date)
{
	char usual[32];

	ASSERT_EQ(0, gpmu_read_text(usual, sizeof(usual), MAX_QUEUED));
	ASSERT_TRUE(set_max_queued("1"));
	self->tree = gpmu_cgroup_tree_new(true, note, NULL);
	ASSERT_TRUE(set_max_queued(usual));
	EXPECT_UPDATE("+/tree ");
	MAKE("tree/a");
	MAKE("tree/c");
	REMOVE("tree/c");
	EXPECT_UPDATE("+/tree/a !");
	EXPECT_NE(NULL, strstr(gpmu_error_message(), "max_queued_events"));
	REMOVE("tree/a");
	EXPECT_UPDATE("-/tree/a ");
}

TEST_HARNESS_MAIN
