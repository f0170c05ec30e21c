// SPDX-License-Identifier: GPL-2.0-or-later
/* Containers' names, from made-up paths and a directory of links like the kubelet's. */
#include <limits.h>
#include <malloc.h>
#include <sys/stat.h>

#include "harness.h"

#include "container.h"
#include "message.h"

const char tool_name[] = "container";

#define REST "456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define A "aaaa" REST
#define B "bbbb" REST
#define SLICE "kubepods-burstable-pod1b2c_3d4e.slice"
#define SYSTEMD "/kubepods.slice/kubepods-burstable.slice/" SLICE "/"
#define CGROUPFS "/kubepods/besteffort/pod1b2c-3d4e/"

FIXTURE(node)
{
	char directory[32];
	struct containers *all;
};

FIXTURE_SETUP(node)
{
	strcpy(self->directory, "links.XXXXXX");
	ASSERT_NE(NULL, mkdtemp(self->directory));
	ASSERT_EQ(0, chdir(self->directory));
	ASSERT_EQ(0, mkdir("logs", 0755));
	self->all = containers_new("logs");
}

FIXTURE_TEARDOWN(node)
{
	containers_free(self->all);
}

#define LINK(name) ASSERT_EQ(0, symlink("/var/log/pods/absent", "logs/" name))

static const char *title_of(const struct container *container)
{
	static char copy[2 * NAME_MAX];
	char *title = container_title(container);

	snprintf(copy, sizeof(copy), "%s", title);
	free(title);
	return copy;
}

TEST(what_is_no_container)
{
	static const char *const paths[] = {
		"/",
		"",
		"/system.slice/docker.service",
		"/system.slice/docker-0123456789ab.scope",
		"/system.slice/run-containerd-" A ".mount",
		"/docker/0" A,
		"/docker/" A "0",
		SYSTEMD "crio-conmon-" A ".scope",
		CGROUPFS "crio-conmon-" A,
		"/machine.slice/libpod-conmon-" A ".scope",
		"/machine.slice/libpod-" A ".scope/container",
		"/docker/" A "/docker/" B,
	};

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		EXPECT_FALSE(container_is_at(paths[i])) TH_LOG("%s", paths[i]);
	}
}

TEST_F(node, each_runtime_and_driver)
{
	static const char *const cases[][2] = {
		{ SYSTEMD "cri-containerd-" A ".scope", "shop/web-7d4.x/side-car" },
		{ CGROUPFS A, "shop/web-7d4.x/side-car" },
		{ "/system.slice/containerd.service/" SLICE ":cri-containerd:" A,
		  "shop/web-7d4.x/side-car" },
		{ SYSTEMD "crio-" A ".scope", "shop/web-7d4.x/side-car" },
		{ CGROUPFS "crio-" A, "shop/web-7d4.x/side-car" },
		{ "/system.slice/docker-" B ".scope", "bbbb456789ab" },
		{ "docker/" B, "bbbb456789ab" },
		{ "/user.slice/user-1000.slice/libpod-" B ".scope", "bbbb456789ab" },
		{ "/libpod_parent/libpod-" B, "bbbb456789ab" },
	};

	LINK("web-7d4.x_shop_side-car-" A ".log");
	/* None of these is the kubelet's. */
	LINK("p_n_c-" B ".log.1");
	LINK("p_n_c-bbbb456789ab.log");
	LINK("p_c-" B ".log");
	LINK("__-" B ".log");
	LINK("notes");
	containers_update(self->all);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct container *container = container_get(self->all, cases[i][0]);

		ASSERT_NE(NULL, container) TH_LOG("%s", cases[i][0]);
		EXPECT_STREQ(cases[i][1], title_of(container));
		EXPECT_STREQ(*cases[i][1] == 's' ? A : B, container_field(container, CONTAINER_ID));
		EXPECT_NE(0, container_settle(self->all, container, now_ns()));
		container_put(self->all, container);
	}
}

TEST_F(node, a_late_name_is_awaited_and_outlives_its_link)
{
	struct container *container = container_get(self->all, CGROUPFS A);

	EXPECT_STREQ("aaaa456789ab", title_of(container));
	EXPECT_EQ(0, container_settle(self->all, container, now_ns() + 100 * NSEC_PER_SEC));
	LINK("job_batch_main-" A ".log");
	ASSERT_EQ(0, unlink("logs/job_batch_main-" A ".log"));
	containers_update(self->all);
	EXPECT_NE(0, container_settle(self->all, container, now_ns()));
	EXPECT_STREQ("batch/job/main", title_of(container));
	container_put(self->all, container);
}

TEST_F(node, a_container_without_a_link_takes_its_pod_and_then_never_changes)
{
	struct container *pause = container_get(self->all, CGROUPFS A);
	struct container *app = container_get(self->all, CGROUPFS B);
	struct container *early = container_get(self->all, CGROUPFS "cccc" REST);
	struct container *other = container_get(self->all, "/kubepods/pod9/dddd" REST);

	EXPECT_NE(0, container_settle(self->all, early, NO_DEADLINE));
	LINK("web_shop_app-" B ".log");
	containers_update(self->all);
	EXPECT_NE(0, container_settle(self->all, pause, now_ns() + CONTAINER_NAME_WAIT_NS));
	LINK("web_shop_late-" A ".log");
	containers_update(self->all);
	EXPECT_STREQ("shop/web/aaaa456789ab", title_of(pause));
	EXPECT_STREQ("shop/web/app", title_of(app));
	EXPECT_STREQ("cccc456789ab", title_of(early));
	EXPECT_STREQ("dddd456789ab", title_of(other));
	container_put(self->all, pause);
	container_put(self->all, app);
	container_put(self->all, early);
	container_put(self->all, other);
}

TEST_F(node, the_kubelet_cuts_a_long_name_in_the_id)
{
	struct container *container;
	char path[2 * NAME_MAX];

	snprintf(path, sizeof(path), "logs/%0230d_n_c-" A, 0);
	strcpy(path + strlen("logs/") + NAME_MAX - strlen(".log"), ".log");
	ASSERT_EQ(0, symlink("absent", path));
	containers_update(self->all);
	container = container_get(self->all, CGROUPFS A);
	EXPECT_STREQ("c", container_field(container, CONTAINER_NAME));
	EXPECT_STREQ(A, container_field(container, CONTAINER_ID));
	container_put(self->all, container);
}

TEST_F(node, no_name_is_awaited_without_the_directory_and_a_new_one_is_read)
{
	struct container *first = container_get(self->all, CGROUPFS A), *second;

	ASSERT_EQ(0, rmdir("logs"));
	containers_update(self->all);
	EXPECT_NE(0, container_settle(self->all, first, now_ns()));
	ASSERT_EQ(0, mkdir("logs", 0755));
	LINK("web_shop_app-" B ".log");
	second = container_get(self->all, CGROUPFS B);
	containers_update(self->all);
	EXPECT_STREQ("shop/web/app", title_of(second));
	container_put(self->all, first);
	container_put(self->all, second);
}

TEST_F(node, memory_is_flat_under_churn)
{
	char link[128], path[128];
	size_t before = 0;

	for (int i = 0; i < 1100; i++) {
		struct container *container;

		if (i == 100)
			before = mallinfo2().uordblks;
		snprintf(link, sizeof(link), "logs/p%d_n_c-%064d.log", i, i);
		snprintf(path, sizeof(path), "/kubepods/pod%d/%064d", i, i);
		container = container_get(self->all, path);
		ASSERT_EQ(0, symlink("absent", link));
		containers_update(self->all);
		container_put(self->all, container);
		ASSERT_EQ(0, unlink(link));
		containers_update(self->all);
	}
	EXPECT_LT(mallinfo2().uordblks, before + 4096);
}

TEST_HARNESS_MAIN
