// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/gpmu.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "machine.h"

#define CGROUP_ROOT "/sys/fs/cgroup"
#define CGROUP_TOP CGROUP_ROOT "/gpmu-test"
#define WAKEALARM "/sys/class/rtc/rtc0/wakealarm"
#define ARENA_SIZE (64 << 20)
#define MAX_KNOBS 32

/* Shared, because a test that dies leaves the undoing to its parent. */
static struct {
	struct {
		char path[96];
		long value;
	} knob[MAX_KNOBS];
	unsigned int nr_knobs;
	bool reloaded;
	size_t used;
	char arena[ARENA_SIZE] __attribute__((aligned(16)));
} * shared;

bool emulated;

/* Keeps the guest's shells off the workers' CPU. Kernel threads have no executable. */
static void herd_processes(void)
{
	cpu_set_t cpus = { 0 };
	glob_t found;
	char target;

	CPU_SET(TEST_CPU, &cpus);
	must(!glob("/proc/[0-9]*/exe", GLOB_NOSORT, NULL, &found));
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *path = found.gl_pathv[i];

		if (readlink(path, &target, 1) > 0)
			sched_setaffinity(atoi(path + strlen("/proc/")), sizeof(cpus), &cpus);
	}
	globfree(&found);
}

/* The harness gives each test a process group, whose leader forks the test and then tidies up. */
static void adopt_orphans(void)
{
	if (getpid() == getpgrp())
		prctl(PR_SET_CHILD_SUBREAPER, 1);
}

static void __attribute__((constructor)) machine_init(void)
{
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	must(shared != MAP_FAILED);
	emulated = *(getenv("GPMU_EMULATED") ?: "");
	pthread_atfork(adopt_orphans, NULL, NULL);
	if (emulated)
		herd_processes();
}

void *shared_alloc(size_t size)
{
	const size_t at = __atomic_fetch_add(&shared->used, (size + 15) & ~15UL, __ATOMIC_RELAXED);

	must(at + size <= ARENA_SIZE);
	return memset(shared->arena + at, 0, size);
}

char *read_text(const char *path, char *text, size_t size)
{
	const int fd = open(path, O_RDONLY);

	memset(text, 0, size);
	must(fd >= 0 && read(fd, text, size - 1) > 0);
	close(fd);
	return text;
}

long read_number(const char *path)
{
	char text[32];

	return strtol(read_text(path, text, sizeof(text)), NULL, 0);
}

int try_write(const char *path, const char *text)
{
	const int fd = open(path, O_WRONLY);
	long ret;

	if (fd < 0)
		return -errno;
	ret = result(write(fd, text, strlen(text)));
	close(fd);
	return ret < 0 ? ret : 0;
}

static int try_write_number(const char *path, long value)
{
	char text[32];

	snprintf(text, sizeof(text), "%ld", value);
	return try_write(path, text);
}

void set_knob(const char *path, long value)
{
	unsigned int i = 0;

	while (i < shared->nr_knobs && strcmp(shared->knob[i].path, path))
		i++;
	if (i == shared->nr_knobs) {
		must(i < MAX_KNOBS);
		snprintf(shared->knob[i].path, sizeof(shared->knob[i].path), "%s", path);
		shared->knob[i].value = read_number(path);
		shared->nr_knobs++;
	}
	must(!try_write_number(path, value));
}

int nr_cpus(void)
{
	return sysconf(_SC_NPROCESSORS_CONF);
}

void pin(pid_t tid, int cpu)
{
	cpu_set_t cpus = { 0 };

	CPU_SET(cpu, &cpus);
	must(!sched_setaffinity(tid, sizeof(cpus), &cpus));
}

void cpu_set_online(int cpu, bool online)
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/online", cpu);
	set_knob(path, online);
}

/* A real instance is suspended from outside, and has nothing to wake it. */
bool can_suspend(void)
{
	return emulated && !access(WAKEALARM, W_OK);
}

void suspend(void)
{
	/* An alarm that rings before the machine is asleep would leave it so. */
	const bool slow = !strcmp(getenv("GPMU_KERNEL") ?: "", "debug");

	must(!try_write(WAKEALARM, "0") && !try_write(WAKEALARM, slow ? "+12" : "+4"));
	must(!try_write("/sys/power/state", "mem"));
}

void machine_will_change(bool reload)
{
	need(emulated);
	shared->reloaded |= reload;
}

int module_try_load(const char *parameters)
{
	const struct group *group = getgrnam("gpmu");
	const int fd = open("gpmu.ko", O_RDONLY);
	int ret;

	need(fd >= 0);
	ret = result(syscall(SYS_finit_module, fd, parameters, 0));
	close(fd);
	if (!ret)
		must(!chown(GPMU_DEVICE, 0, group ? group->gr_gid : 0) &&
		     !chmod(GPMU_DEVICE, 0660));
	shared->reloaded |= *parameters != '\0';
	return ret;
}

int module_try_unload(void)
{
	need(!access("gpmu.ko", R_OK));
	return result(syscall(SYS_delete_module, "gpmu", O_NONBLOCK));
}

void module_reload(const char *parameters)
{
	eventually(!module_try_unload() || errno == ENOENT);
	must(!module_try_load(parameters));
}

int cgroup_make(const char *name)
{
	char path[256];
	int fd;

	need(!mkdir(CGROUP_TOP, 0755) || errno == EEXIST);
	snprintf(path, sizeof(path), CGROUP_TOP "/%s", name);
	must(!mkdir(path, 0755) || errno == EEXIST);
	fd = open(path, O_RDONLY | O_DIRECTORY);
	must(fd >= 0);
	return fd;
}

int cgroup_try_remove(const char *name)
{
	char path[256];

	snprintf(path, sizeof(path), CGROUP_TOP "/%s", name);
	return result(rmdir(path));
}

int cgroup_procs(int cgroup)
{
	const int fd = openat(cgroup, "cgroup.procs", O_WRONLY);

	must(fd >= 0);
	return fd;
}

void cgroup_enter(int cgroup, pid_t pid)
{
	const int fd = cgroup_procs(cgroup);

	must(dprintf(fd, "%d", pid) > 0);
	close(fd);
}

int cgroup_root(void)
{
	const int fd = open(CGROUP_ROOT, O_RDONLY | O_DIRECTORY);

	must(fd >= 0);
	return fd;
}

void become(uid_t uid, uint64_t mask)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct caps[2] = { { mask, mask }, { mask >> 32, mask >> 32 } };
	struct stat device;

	must(!stat(GPMU_DEVICE, &device));
	need(device.st_mode & 0020);
	must(!prctl(PR_SET_KEEPCAPS, 1) && !setgroups(1, &device.st_gid));
	must(!setresgid(uid, uid, uid) && !setresuid(uid, uid, uid));
	must(!syscall(SYS_capset, &header, caps));
	/* A change of user resets both. */
	must(!prctl(PR_SET_DUMPABLE, 1) && !prctl(PR_SET_PDEATHSIG, SIGKILL));
}

pid_t spawn(void)
{
	const pid_t pid = fork();

	must(pid >= 0);
	if (!pid)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	return pid;
}

int reap(pid_t pid)
{
	int status;

	must(waitpid(pid, &status, 0) == pid);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void machine_prepare(void)
{
	need(geteuid() == 0);
	shared->used = 0;
	pin(0, TEST_CPU);
	if (access(GPMU_DEVICE, F_OK))
		must(!module_try_load(""));
}

static int remove_cgroup(const char *path, const struct stat *stat, int type, struct FTW *at)
{
	if (type == FTW_DP)
		eventually(!rmdir(path));
	return 0;
}

void machine_restore(void)
{
	signal(SIGTERM, SIG_IGN);
	kill(0, SIGTERM);
	kill(0, SIGCONT);
	while (wait(NULL) > 0)
		;

	if (emulated)
		vpmu_restore();
	while (shared->nr_knobs) {
		shared->nr_knobs--;
		try_write_number(shared->knob[shared->nr_knobs].path,
				 shared->knob[shared->nr_knobs].value);
	}
	nftw(CGROUP_TOP, remove_cgroup, 8, FTW_DEPTH | FTW_PHYS);
	if (shared->reloaded) {
		shared->reloaded = false;
		module_reload("");
	}
}
