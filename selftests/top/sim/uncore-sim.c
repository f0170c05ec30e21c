// SPDX-License-Identifier: GPL-2.0-only
/*
 * For tests only: the PMUs that Linux has on a bare-metal Xeon, with the same names, formats,
 * aliases and scales. Each event counts at a fixed rate, times one more than its socket's number.
 * Also coretemp's sensors, in a class of our own, as Debian's cloud kernels have no hwmon.
 */
#include <linux/device.h>
#include <linux/ktime.h>
#include <linux/math64.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/topology.h>
#include <asm/tsc.h>

#define MAX_RATES 5
#define MAX_FILES 12

static bool b2cmi;
module_param(b2cmi, bool, 0);
MODULE_PARM_DESC(b2cmi, "Add the PMU that marks Granite Rapids");

struct sim_file {
	const char *name, *text;
};

struct sim_rate {
	u64 config;
	u64 rate; /* for each millisecond; with 'ticks', for each 100 of the time-stamp counter */
};

struct sim_kind {
	const char *name;
	const struct sim_file *formats, *events;
	struct sim_rate rates[MAX_RATES];
	bool ticks, per_core;
};

struct sim_group {
	struct attribute_group group;
	struct attribute *list[MAX_FILES + 1];
	struct perf_pmu_events_attr files[MAX_FILES];
};

struct sim_pmu {
	struct pmu pmu;
	const struct sim_kind *kind;
	struct sim_group formats, events;
	const struct attribute_group *groups[4];
};

/* clang-format off */
static const struct sim_file box_formats[] = {
	{ "event", "config:0-7" }, { "umask", "config:8-15" }, {}
};
static const struct sim_file link_formats[] = {
	{ "event", "config:0-7" }, { "umask", "config:8-15,32-55" }, {}
};
static const struct sim_file stack_formats[] = {
	{ "event", "config:0-7" }, { "umask", "config:8-15" },
	{ "ch_mask", "config:36-47" }, { "fc_mask", "config:48-50" }, {}
};
static const struct sim_file plain_formats[] = { { "event", "config:0-63" }, {} };

#define SCALED(name, terms, scale, unit) \
	{ name, terms }, { name ".scale", scale }, { name ".unit", unit }
#define LINES(name, terms) SCALED(name, terms, "6.103515625e-5", "MiB")
#define JOULES(name, terms) SCALED(name, terms, "2.3283064365386962890625e-10", "Joules")

/* Before Granite Rapids; and on it with many kernels, where they leave half out. */
static const struct sim_file whole_channel[] = {
	LINES("cas_count_read", "event=0x05,umask=0xcf"),
	LINES("cas_count_write", "event=0x05,umask=0xf0"), {}
};
/* On Granite Rapids, with recent kernels. */
static const struct sim_file half_channels[] = {
	LINES("cas_count_read_sch0", "event=0x05,umask=0xcf"),
	LINES("cas_count_read_sch1", "event=0x06,umask=0xcf"),
	LINES("cas_count_write_sch0", "event=0x05,umask=0xf0"),
	LINES("cas_count_write_sch1", "event=0x06,umask=0xf0"), {}
};
static const struct sim_file energy[] = {
	JOULES("energy-pkg", "event=0x02"), JOULES("energy-ram", "event=0x03"), {}
};
static const struct sim_file core_states[] = {
	{ "c1-residency", "event=0x00" }, { "c6-residency", "event=0x02" }, {}
};
static const struct sim_file package_states[] = {
	{ "c2-residency", "event=0x00" }, { "c6-residency", "event=0x02" }, {}
};
static const struct sim_file no_events[] = { {} };

#define BYTES(mb_s, each) ((mb_s) * 1000ULL / (each))
#define FLITS(mb_s) (BYTES(mb_s, 64) * 9)
#define WATTS(watts) (((u64)(watts) << 32) / 1000)

static const struct sim_kind kinds[] = {
	{ "uncore_imc_0", box_formats, whole_channel,
	  { { 0xcf05, BYTES(6400, 64) }, { 0xf005, BYTES(3200, 64) }, { 0xc405, 30 },
	    { 0xcf06, BYTES(3200, 64) }, { 0xf006, BYTES(1600, 64) } } },
	{ "uncore_imc_1", box_formats, half_channels,
	  { { 0xcf05, BYTES(640, 64) }, { 0xcf06, BYTES(960, 64) },
	    { 0xf005, BYTES(320, 64) }, { 0xf006, BYTES(480, 64) }, { 0xc405, 20 } } },
	/* Its name begins with another's. */
	{ "uncore_imc_10", box_formats, whole_channel,
	  { { 0xcf05, BYTES(2000, 64) }, { 0xf005, BYTES(1000, 64) }, { 0xc405, 10 },
	    { 0xcf06, BYTES(1600, 64) }, { 0xf006, BYTES(640, 64) } } },
	{ "uncore_b2cmi_0", box_formats, no_events },
	{ "uncore_upi_0", link_formats, no_events,
	  { { 0x0f03, FLITS(640) }, { 0x0f02, FLITS(1280) }, { 0x9702, FLITS(320) },
	    { 0x01, 180000 } } },
	/* With a faster clock, so that a socket's utilisation is not the mean of its links'. */
	{ "uncore_upi_1", link_formats, no_events,
	  { { 0x0f03, FLITS(64) }, { 0x0f02, FLITS(64) }, { 0x9702, FLITS(64) },
	    { 0x01, 720000 } } },
	{ "uncore_iio_2", stack_formats, no_events,
	  { { 0x70ff000000483, BYTES(400, 4) }, { 0x70ff000000183, BYTES(100, 4) } } },
	{ "power", plain_formats, energy, { { 2, WATTS(100) }, { 3, WATTS(20) } } },
	{ "cstate_core", plain_formats, core_states, { { 0, 10 }, { 2, 30 } }, true, true },
	{ "cstate_pkg", plain_formats, package_states, { { 0, 5 }, { 2, 20 } }, true },
};

#define SENSOR(n, label, millidegrees) \
	{ "temp" #n "_label", label }, { "temp" #n "_input", millidegrees }, \
	{ "temp" #n "_crit", "100000" }

/* The devices are not in the order of their packages. A file with no text fails to be read. */
static const struct sim_file sensors[][MAX_FILES] = {
	{ { "name", "nvme" }, SENSOR(1, "Package id 0", "99000") },
	{ { "name", "coretemp" }, SENSOR(1, "Package id 1", "71000"), SENSOR(2, "Core 0", NULL) },
	{ { "name", "coretemp" }, SENSOR(1, "Package id 0", "55000"), SENSOR(2, "Core 0", "58000") },
};
/* clang-format on */

static struct sim_pmu pmus[ARRAY_SIZE(kinds)];
static struct class hwmon = { .name = "hwmon" };
static struct {
	struct device *device;
	struct sim_group files;
	const struct attribute_group *groups[2];
} monitors[ARRAY_SIZE(sensors)];

static const struct sim_kind *kind_of(struct pmu *pmu)
{
	return container_of(pmu, struct sim_pmu, pmu)->kind;
}

static u64 sim_now(struct perf_event *event)
{
	const u64 rate = event->hw.config * (topology_physical_package_id(event->cpu) + 1);

	if (kind_of(event->pmu)->ticks)
		return mul_u64_u64_div_u64(rdtsc(), rate, 100);
	return mul_u64_u64_div_u64(ktime_get_raw_fast_ns(), rate, NSEC_PER_MSEC);
}

static int sim_init(struct perf_event *event)
{
	const struct sim_rate *rates = kind_of(event->pmu)->rates;
	int i;

	if (event->attr.type != event->pmu->type)
		return -ENOENT;
	if (event->cpu < 0 || is_sampling_event(event))
		return -EINVAL;
	for (i = 0; i < MAX_RATES; i++)
		if (rates[i].rate && rates[i].config == event->attr.config) {
			event->hw.config = rates[i].rate;
			return 0;
		}
	return -EINVAL;
}

static void sim_read(struct perf_event *event)
{
	const u64 now = sim_now(event);

	local64_add(now - local64_xchg(&event->hw.prev_count, now), &event->count);
}

static void sim_start(struct perf_event *event, int flags)
{
	local64_set(&event->hw.prev_count, sim_now(event));
}

static void sim_stop(struct perf_event *event, int flags)
{
	sim_read(event);
}

static int sim_add(struct perf_event *event, int flags)
{
	sim_start(event, flags);
	return 0;
}

static ssize_t cpumask_show(struct device *dev, struct device_attribute *attr, char *page)
{
	const bool per_core = kind_of(dev_get_drvdata(dev))->per_core;
	int cpu, length = 0;

	for_each_online_cpu(cpu)
		if (cpu == cpumask_first(per_core ? topology_sibling_cpumask(cpu) :
						    topology_core_cpumask(cpu)))
			length += sysfs_emit_at(page, length, "%s%d", length ? "," : "", cpu);
	return length + sysfs_emit_at(page, length, "\n");
}
static DEVICE_ATTR_RO(cpumask);

static struct attribute *cpumask_files[] = { &dev_attr_cpumask.attr, NULL };
static const struct attribute_group cpumask_group = { .attrs = cpumask_files };

static ssize_t file_show(struct device *dev, struct device_attribute *attr, char *page)
{
	const char *text = container_of(attr, struct perf_pmu_events_attr, attr)->event_str;

	return text ? sysfs_emit(page, "%s\n", text) : -EAGAIN;
}

static const struct attribute_group *fill_group(struct sim_group *group, const char *name,
						const struct sim_file *files)
{
	int i;

	for (i = 0; files[i].name; i++) {
		struct device_attribute *attr = &group->files[i].attr;

		sysfs_attr_init(&attr->attr);
		attr->attr.name = files[i].name;
		attr->attr.mode = 0444;
		attr->show = file_show;
		group->files[i].event_str = files[i].text;
		group->list[i] = &attr->attr;
	}
	group->group.name = name;
	group->group.attrs = group->list;
	return i ? &group->group : NULL;
}

static void unregister_pmus(int count)
{
	while (count--)
		if (pmus[count].kind)
			perf_pmu_unregister(&pmus[count].pmu);
}

static int __init register_pmus(void)
{
	int i, err;

	for (i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct sim_pmu *sim = &pmus[i];

		if (!b2cmi && strstr(kinds[i].name, "b2cmi"))
			continue;
		sim->kind = &kinds[i];
		sim->groups[0] = &cpumask_group;
		sim->groups[1] = fill_group(&sim->formats, "format", kinds[i].formats);
		sim->groups[2] = fill_group(&sim->events, "events", kinds[i].events);
		sim->pmu = (struct pmu){
			.module = THIS_MODULE,
			.attr_groups = sim->groups,
			.task_ctx_nr = perf_invalid_context,
			.capabilities = PERF_PMU_CAP_NO_EXCLUDE | PERF_PMU_CAP_NO_INTERRUPT,
			.event_init = sim_init,
			.add = sim_add,
			.del = sim_stop,
			.start = sim_start,
			.stop = sim_stop,
			.read = sim_read,
		};
		err = perf_pmu_register(&sim->pmu, kinds[i].name, -1);
		if (err) {
			unregister_pmus(i);
			return err;
		}
	}
	return 0;
}

static void unregister_sensors(int count)
{
	while (count--)
		device_unregister(monitors[count].device);
	class_unregister(&hwmon);
}

static int __init register_sensors(void)
{
	int i, err = class_register(&hwmon);

	for (i = 0; !err && i < ARRAY_SIZE(sensors); i++) {
		monitors[i].groups[0] = fill_group(&monitors[i].files, NULL, sensors[i]);
		monitors[i].device = device_create_with_groups(&hwmon, NULL, 0, NULL,
							       monitors[i].groups, "hwmon%d", i);
		err = PTR_ERR_OR_ZERO(monitors[i].device);
		if (err)
			unregister_sensors(i);
	}
	return err;
}

static int __init sim_load(void)
{
	int err = register_pmus();

	if (err)
		return err;
	err = register_sensors();
	if (err)
		unregister_pmus(ARRAY_SIZE(kinds));
	return err;
}

static void __exit sim_unload(void)
{
	unregister_sensors(ARRAY_SIZE(sensors));
	unregister_pmus(ARRAY_SIZE(kinds));
}

module_init(sim_load);
module_exit(sim_unload);
MODULE_DESCRIPTION("Simulated uncore, power and C-state PMUs, and sensors, for gpmu's tests");
MODULE_LICENSE("GPL");
