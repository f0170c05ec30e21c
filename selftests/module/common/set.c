// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>

#include "set.h"

#define PERFEVTSEL_ENABLE (1ULL << 22)

int device_open(void)
{
	const int fd = open(GPMU_DEVICE, O_RDWR | O_CLOEXEC);

	must(fd >= 0);
	return fd;
}

struct gpmu_ioc_info info(void)
{
	struct gpmu_ioc_info arg = { .size = sizeof(arg) };
	const int fd = device_open();

	must(!ioctl(fd, GPMU_IOC_INFO, &arg));
	close(fd);
	return arg;
}

unsigned int nr_general(void)
{
	return __builtin_popcount(info().general);
}

int pause_counters(void)
{
	const int fd = device_open();

	must(!ioctl(fd, GPMU_IOC_PAUSE, 0));
	return fd;
}

static int read_registers(int cpu, struct gpmu_ioc_reg *regs)
{
	struct gpmu_ioc_regs arg = { sizeof(arg), cpu, (uintptr_t)regs, GPMU_MAX_REGS };
	const int fd = device_open();
	const int nr = ioctl(fd, GPMU_IOC_REGS, &arg);

	must(nr > 0 && nr <= GPMU_MAX_REGS);
	close(fd);
	return nr;
}

uint64_t read_register(int cpu, const char *name)
{
	struct gpmu_ioc_reg regs[GPMU_MAX_REGS];
	const int nr = read_registers(cpu, regs);

	for (int i = 0; i < nr; i++)
		if (!strcmp(regs[i].name, name))
			return regs[i].value;
	fail_at(__FILE__, __LINE__, name);
}

unsigned int enabled_counters(int cpu)
{
	struct gpmu_ioc_reg regs[GPMU_MAX_REGS];
	unsigned int enabled = 0;

	if (!X86)
		return __builtin_popcountll(read_register(cpu, "PMCNTENSET_EL0"));
	for (uint64_t fixed = read_register(cpu, "IA32_FIXED_CTR_CTRL"); fixed; fixed >>= 4)
		enabled += !!(fixed & 0xf);
	for (int i = read_registers(cpu, regs); i--;)
		enabled += strstr(regs[i].name, "PERFEVTSEL") && regs[i].value & PERFEVTSEL_ENABLE;
	return enabled;
}

void await_idle(void)
{
	eventually(info().state == GPMU_STATE_IDLE);
	for (int cpu = 0; cpu < nr_cpus(); cpu++)
		must(enabled_counters(cpu) == 0);
}

struct target target_around(enum gpmu_ioc_kind kind, pid_t pid)
{
	int cgroup;

	if (kind == GPMU_KIND_CPUS)
		return ON_CPU(WORK_CPU);
	if (kind != GPMU_KIND_CGROUP)
		return ON_TASK(kind, pid, 0);
	cgroup = cgroup_make("around");
	cgroup_enter(cgroup, pid);
	return ON_CGROUP(cgroup);
}

int set_try_create(struct set *set, const struct gpmu_ioc_event *events, uint32_t nr, int socket)
{
	struct gpmu_ioc_create arg = {
		.size = sizeof(arg),
		.flags = socket == NO_SOCKET ? 0 : GPMU_CREATE_ALERT_FD,
		.events = (uintptr_t)events,
		.nr_events = nr,
		.alert_fd = socket == NO_SOCKET ? 0 : socket,
	};
	const int fd = device_open();
	const int ret = result(ioctl(fd, GPMU_IOC_CREATE, &arg));

	*set = (struct set){ .fd = fd, .nr_events = nr, .id = arg.id, .refusal = arg.refusal };
	if (ret)
		close(fd);
	for (uint32_t i = 0; !ret && i < nr; i++)
		set->clears |= events[i].trigger == GPMU_TRIGGER_ABOVE;
	return ret;
}

static void accepted(const struct set *set, int ret)
{
	if (ret)
		fprintf(stderr, "# refused: %s, reason %u, event %d\n", strerror(-ret),
			set->refusal.reason, set->refusal.event);
	must(!ret);
}

struct set set_create(const struct gpmu_ioc_event *events, uint32_t nr)
{
	struct set set;

	accepted(&set, set_try_create(&set, events, nr, NO_SOCKET));
	return set;
}

int set_try_add(struct set *set, struct target target)
{
	struct gpmu_ioc_add arg = {
		.size = sizeof(arg),
		.flags = target.flags,
		.target = set->nr_targets,
		.kind = target.kind,
		.object = target.object,
		.nr_cpu_words = !!target.cpus,
		.cpus = target.cpus ? (uintptr_t)&target.cpus : 0,
	};
	const int ret = result(ioctl(set->fd, GPMU_IOC_ADD, &arg));

	set->refusal = arg.refusal;
	set->nr_targets += !ret;
	return ret;
}

void set_add(struct set *set, struct target target)
{
	accepted(set, set_try_add(set, target));
}

void set_start(const struct set *set)
{
	must(!ioctl(set->fd, GPMU_IOC_START, 0));
}

void set_stop(const struct set *set)
{
	must(!ioctl(set->fd, GPMU_IOC_STOP, 0));
}

void set_close(const struct set *set)
{
	must(!close(set->fd));
}

struct set set_watch(const struct gpmu_ioc_event *events, uint32_t nr, struct target target,
		     int socket)
{
	struct set set;

	accepted(&set, set_try_create(&set, events, nr, socket));
	set_add(&set, target);
	set_start(&set);
	return set;
}

struct set set_run(const struct gpmu_ioc_event *events, uint32_t nr, struct target target)
{
	return set_watch(events, nr, target, NO_SOCKET);
}

int set_nr_rows(const struct set *set, uint32_t flags)
{
	struct gpmu_ioc_read arg = { .size = sizeof(arg), .flags = flags };

	return result(ioctl(set->fd, GPMU_IOC_READ, &arg));
}

struct row set_row(const struct set *set, uint32_t flags, unsigned int index)
{
	const size_t size = GPMU_ROW_SIZE(set->nr_events);
	char *rows = malloc((index + 1) * size);
	struct gpmu_ioc_read arg = { sizeof(arg), flags, (uintptr_t)rows, index + 1 };
	struct row row;

	must(rows && ioctl(set->fd, GPMU_IOC_READ, &arg) > (int)index);
	memcpy(&row, rows + index * size, size);
	free(rows);
	return row;
}

struct row set_sum(const struct set *set)
{
	return set_row(set, GPMU_READ_SUM_CPUS, 0);
}

struct row set_verified(const struct set *set)
{
	return set_row(set, GPMU_READ_SUM_CPUS | GPMU_READ_VERIFY, 0);
}

uint64_t set_count(const struct set *set, unsigned int target)
{
	return set_row(set, GPMU_READ_SUM_CPUS, target).value[0].count;
}

uint64_t set_flush(const struct set *set, struct gpmu_ioc_delivery *deliveries)
{
	struct gpmu_ioc_flush arg = { .size = sizeof(arg), .deliveries = (uintptr_t)deliveries };

	must(!ioctl(set->fd, GPMU_IOC_FLUSH, &arg));
	return arg.seq;
}

void must_count(const struct set *set, struct worker *worker)
{
	struct row before, after;
	uint64_t ran;

	eventually(info().state == GPMU_STATE_ACTIVE);
	before = set_sum(set);
	ran = worker_run(worker, 100);
	after = set_sum(set);
	if (emulated)
		must_equal(ran, after.value[0].count - before.value[0].count);
	must(after.value[0].count - before.value[0].count >= ran);
	must_equal(after.head.enabled_ns - before.head.enabled_ns,
		   after.value[0].running_ns - before.value[0].running_ns);
}

uint64_t scaled(const struct row *row, unsigned int event)
{
	const struct gpmu_ioc_value *value = &row->value[event];

	if (value->paced && row->head.pace_ns == row->head.enabled_ns)
		return (double)value->count * row->head.pace / value->paced;
	return value->running_ns ? (double)value->count * row->head.enabled_ns / value->running_ns :
				   0;
}
