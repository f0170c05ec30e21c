// SPDX-License-Identifier: GPL-2.0-or-later
/* The columns, and the views that they make up. Headings are Intel PCM's where it has the column. */
#include "columns.h"

#define QUIET ""
#define NO_PMU(what, pmu) "No " what ": the kernel has no " pmu " PMU here, as in any guest."
#define MIB_TO_RATE "* 1.048576 / cpu_time"

/* Cores */

static const struct recipe exec = {
	.column = { "exec", "EXEC", "", "Instructions for each cycle of the nominal clock",
		    FORMAT_RATIO, 0 },
};

static const struct recipe ipc = {
	.column = { "ipc", "IPC", "", "Instructions for each cycle", FORMAT_RATIO, 0 },
};

static const struct recipe freq = {
	.column = { "freq", "FREQ", "", "Cycles over nominal cycles, idle time included",
		    FORMAT_RATIO, 0 },
};

static const struct recipe afreq = {
	.column = { "afreq", "AFREQ", "", "Cycles over nominal cycles, while running", FORMAT_RATIO,
		    0 },
};

static const struct recipe ghz = {
	.column = { "ghz", "GHZ", "GHz", "Cycles in each nanosecond, idle time included",
		    FORMAT_RATIO, 0 },
	.unless = "freq",
	.if_absent = QUIET,
};

static const struct recipe l3_misses = {
	.column = { "l3_load_misses", "L3MISS", "", "Loads that missed L3", FORMAT_AMOUNT, 0 },
};

static const struct recipe l2_misses = {
	.column = { "l2_load_misses", "L2MISS", "", "Loads that missed L2", FORMAT_AMOUNT, 0 },
};

static const struct recipe l3_hits = {
	.column = { "l3_load_hit_ratio", "L3HIT", "",
		    "Share of the loads reaching L3 that it served", FORMAT_RATIO, 0 },
};

static const struct recipe l2_hits = {
	.column = { "l2_load_hit_ratio", "L2HIT", "",
		    "Share of the loads reaching L2 that it served", FORMAT_RATIO, 0 },
};

static const struct recipe l3_stalls = {
	.column = { "l3clk", "L3CLK", "", "Share of cycles stalled on loads that missed L3",
		    FORMAT_RATIO, 0 },
	.formula = "l3_miss_bound / 100",
};

static const struct recipe l2_stalls = {
	.column = { "l2clk", "L2CLK", "",
		    "Share of cycles stalled on loads that missed L2 and hit L3", FORMAT_RATIO, 0 },
	.formula = "l3_bound / 100",
};

static const struct recipe l23_stalls = {
	.column = { "l23clk", "L23CLK", "", "Share of cycles stalled on loads that missed L2",
		    FORMAT_RATIO, 0 },
	.formula = "l2_miss_bound / 100",
	.unless = "l3clk",
	.if_absent = QUIET,
};

static const struct recipe instructions = {
	.column = { "instructions", "INST", "", "Instructions retired", FORMAT_AMOUNT, 0 },
	.formula = "instructions",
};

static const struct recipe cycles = {
	.column = { "cycles", "CYCLES", "", "Cycles while not halted", FORMAT_AMOUNT, 0 },
	.formula = "cycles",
};

static const struct recipe slot_use = {
	.column = { "slot_use", "SLOT%", "%", "Instructions for every 100 issue slots",
		    FORMAT_PERCENT, 0 },
	.unless = "retiring",
	.if_absent = QUIET,
};

/* Top-down, and what stands in for it at ARCHITECTURAL */

static const struct recipe frontend = {
	.column = { "frontend_bound", "FRONT%", "%", "F: slots lost to fetching and decoding",
		    FORMAT_PERCENT, 'F' },
};

static const struct recipe speculation = {
	.column = { "bad_speculation", "SPEC%", "%", "S: slots lost to work that was thrown away",
		    FORMAT_PERCENT, 'S' },
};

static const struct recipe backend = {
	.column = { "backend_bound", "BACK%", "%",
		    "B: slots lost waiting for data or execution units", FORMAT_PERCENT, 'B' },
};

static const struct recipe retiring = {
	.column = { "retiring", "RETIRE%", "%", "R: slots that did work which was kept",
		    FORMAT_PERCENT, 'R' },
};

static const struct recipe memory_bound = {
	.column = { "memory_bound", "MEM%", "%", "Part of BACK% spent on caches and memory",
		    FORMAT_PERCENT, 0 },
	.if_absent = QUIET,
};

static const struct recipe core_bound = {
	.column = { "core_bound", "CORE%", "%", "The rest of BACK%", FORMAT_PERCENT, 0 },
	.if_absent = QUIET,
};

static const struct recipe branch_mpki = {
	.column = { "branch_mpki", "BRMPKI", "", "Mispredicted branches in 1,000 instructions",
		    FORMAT_RATIO, 0 },
	.unless = "retiring",
	.if_absent = QUIET,
};

static const struct recipe frontend_stalls = {
	.column = { "frontend_stalled_cycles", "FSTALL%", "%",
		    "Cycles in which the front end supplied nothing", FORMAT_PERCENT, 0 },
	.unless = "retiring",
	.if_absent = QUIET,
};

static const struct recipe backend_stalls = {
	.column = { "backend_stalled_cycles", "BSTALL%", "%",
		    "Cycles in which the back end could accept nothing", FORMAT_PERCENT, 0 },
	.unless = "retiring",
	.if_absent = QUIET,
};

/* Memory. The kernel scales the controllers' counts to MiB. */

static const struct recipe reads = {
	.column = { "read_mb_s", "READ", "MB/s", "MB/s read from memory", FORMAT_AMOUNT, 0 },
	.origin = ORIGIN_PMU,
	.events = { "cas_count_read*" },
	.formula = MIB_TO_RATE,
	.pmu = "uncore_imc_[0-9]*",
	.device = "imc",
	.if_absent = NO_PMU("READ or WRITE", "uncore_imc"),
};

static const struct recipe writes = {
	.column = { "write_mb_s", "WRITE", "MB/s", "MB/s written to memory", FORMAT_AMOUNT, 0 },
	.origin = ORIGIN_PMU,
	.events = { "cas_count_write*" },
	.formula = MIB_TO_RATE,
	.pmu = "uncore_imc_[0-9]*",
	.device = "imc",
};

static const struct recipe traffic = {
	.column = { "memory_mb_s", "BOTH", "MB/s", "MB/s read and written", FORMAT_AMOUNT, 0 },
	.origin = ORIGIN_PMU,
	.events = { "cas_count_read*", "cas_count_write*" },
	.formula = MIB_TO_RATE,
	.pmu = "uncore_imc_[0-9]*",
	.device = "imc",
};

static const struct recipe read_estimate = {
	.column = { "read_estimate_mb_s", "READ~", "MB/s",
		    "MB/s read from memory, estimated from L3 misses", FORMAT_AMOUNT, 0 },
	.formula = "memory_bandwidth_estimate",
	.unless = "read_mb_s",
	.if_present = "READ~ is an estimate in MB/s, from the cores' last-level cache misses.",
};

static const struct recipe l2_fills = {
	.column = { "l2_fill_mb_s", "L2FILL", "MB/s",
		    "MB/s brought into L2, from a further cache or memory", FORMAT_AMOUNT, 0 },
	.formula = "l2_fill_bandwidth",
	.unless = "read_mb_s",
	.if_present =
		"L2FILL, in MB/s, is all that came into L2: from further caches as well as memory.",
};

static const struct recipe miss_stalls = {
	.column = { "l2_miss_bound", "STALL%", "%", "Cycles stalled on loads that missed L2",
		    FORMAT_PERCENT, 0 },
	.unless = "read_mb_s",
};

static const struct recipe miss_latency = {
	.column = { "load_miss_latency", "WAIT", "cycles",
		    "Mean cycles that a load waited after missing L1", FORMAT_AMOUNT, 0 },
	.unless = "read_mb_s",
	.if_absent = QUIET,
};

/* NUMA. Nine flits on a UPI link carry 64 bytes of data. */

static const struct recipe local_loads = {
	.column = { "local_dram_loads", "LOCAL", "", "Loads that this socket's memory served",
		    FORMAT_AMOUNT, 0 },
};

static const struct recipe remote_loads = {
	.column = { "remote_dram_loads", "REMOTE", "", "Loads that another socket's memory served",
		    FORMAT_AMOUNT, 0 },
};

static const struct recipe locality = {
	.column = { "numa_locality", "LOCAL%", "%", "LOCAL as a share of LOCAL and REMOTE",
		    FORMAT_PERCENT, 0 },
};

static const struct recipe remote_share = {
	.column = { "remote_access_percentage", "FAR%", "%",
		    "Share of L2 misses that another socket answered", FORMAT_PERCENT, 0 },
};

static const struct recipe numa_ipc = {
	.column = { "ipc", "IPC", "", "Instructions for each cycle", FORMAT_RATIO, 0 },
	.with = "remote_access_percentage",
};

static const struct recipe link_in = {
	.column = { "link_in_mb_s", "LINKIN", "MB/s", "MB/s of data that came from other sockets",
		    FORMAT_AMOUNT, 0 },
	.origin = ORIGIN_PMU,
	.events = { "event=0x03,umask=0x0f" },
	.formula = "* 64 / 9 / 1e6 / cpu_time",
	.pmu = "uncore_upi_[0-9]*",
	.device = "upi",
	.if_absent = NO_PMU("socket links", "uncore_upi"),
};

static const struct recipe link_out = {
	.column = { "link_out_mb_s", "LINKOUT", "MB/s", "MB/s of data that went to other sockets",
		    FORMAT_AMOUNT, 0 },
	.origin = ORIGIN_PMU,
	.events = { "event=0x02,umask=0x0f" },
	.formula = "* 64 / 9 / 1e6 / cpu_time",
	.pmu = "uncore_upi_[0-9]*",
	.device = "upi",
};

static const struct recipe link_all = {
	.column = { "link_out_all_mb_s", "LINKALL", "MB/s",
		    "LINKOUT with the traffic that carries no data", FORMAT_AMOUNT, 0 },
	.origin = ORIGIN_PMU,
	.events = { "event=0x02,umask=0x0f", "event=0x02,umask=0x97" },
	.formula = "* 64 / 9 / 1e6 / cpu_time",
	.pmu = "uncore_upi_[0-9]*",
	.device = "upi",
};

/* PCIe. A stack counts 4 bytes at a time, here on all its ports. */

static const struct recipe pcie_reads = {
	.column = { "pcie_read_mb_s", "DEVREAD", "MB/s", "MB/s that devices read from memory",
		    FORMAT_AMOUNT, 0 },
	.origin = ORIGIN_PMU,
	.events = { "event=0x83,umask=0x04,ch_mask=0xff,fc_mask=0x07" },
	.formula = "* 4 / 1e6 / cpu_time",
	.pmu = "uncore_iio_[0-9]*",
	.device = "iio",
	.if_absent = NO_PMU("PCIe traffic", "uncore_iio"),
};

static const struct recipe pcie_writes = {
	.column = { "pcie_write_mb_s", "DEVWRITE", "MB/s", "MB/s that devices wrote to memory",
		    FORMAT_AMOUNT, 0 },
	.origin = ORIGIN_PMU,
	.events = { "event=0x83,umask=0x01,ch_mask=0xff,fc_mask=0x07" },
	.formula = "* 4 / 1e6 / cpu_time",
	.pmu = "uncore_iio_[0-9]*",
	.device = "iio",
};

/* Power, residency and temperature. The cstate PMUs count time-stamp ticks. */

static const struct recipe package_watts = {
	.column = { "package_w", "PKG_W", "W", "Watts that the processor drew", FORMAT_AMOUNT, 0 },
	.origin = ORIGIN_PMU,
	.formula = "/ cpu_time",
	.pmu = "power",
	.events = { "energy-pkg" },
	.if_absent = NO_PMU("energy", "power (RAPL)"),
};

static const struct recipe memory_watts = {
	.column = { "dram_w", "DRAM_W", "W", "Watts that the memory drew", FORMAT_AMOUNT, 0 },
	.origin = ORIGIN_PMU,
	.formula = "/ cpu_time",
	.pmu = "power",
	.events = { "energy-ram" },
};

static const struct recipe package_joules = {
	.column = { "package_j", "PKG_J", "J", "Joules that the processor used", FORMAT_AMOUNT, 0 },
	.origin = ORIGIN_PMU,
	.formula = "",
	.pmu = "power",
	.events = { "energy-pkg" },
};

static const struct recipe memory_joules = {
	.column = { "dram_j", "DRAM_J", "J", "Joules that the memory used", FORMAT_AMOUNT, 0 },
	.origin = ORIGIN_PMU,
	.formula = "",
	.pmu = "power",
	.events = { "energy-ram" },
};

static const struct recipe c0 = {
	.column = { "c0_residency", "C0%", "%", "Share of the time not halted", FORMAT_PERCENT, 0 },
	.if_absent = QUIET,
};

static const struct recipe busy = {
	.column = { "busy", "BUSY%", "%",
		    "Share of the time spent working, by the kernel's account", FORMAT_PERCENT, 0 },
	.origin = ORIGIN_BUSY,
	.unless = "c0_residency",
};

/* clang-format off */
#define RESIDENCY(key, heading, description, n) \
	.column = { (key), (heading), "%", (description), FORMAT_PERCENT, 0 }, \
	.origin = ORIGIN_PMU, .formula = "* 100 / tsc", .events = { "c" #n "-residency" }
#define CORE_STATE(n) \
	{ RESIDENCY("core_c" #n, "C" #n "%", "Share of a core's time in C" #n, n), \
	  .pmu = "cstate_core", .spread = SPREAD_CPU_MEAN }
#define PACKAGE_STATE(n) \
	{ RESIDENCY("package_c" #n, "PC" #n "%", "Share of a socket's time in C" #n, n), \
	  .pmu = "cstate_pkg", .spread = SPREAD_SOCKET_MEAN }
/* clang-format on */

static const struct recipe core_states[] = { CORE_STATE(1), CORE_STATE(3), CORE_STATE(6),
					     CORE_STATE(7) };
static const struct recipe package_states[] = { PACKAGE_STATE(2), PACKAGE_STATE(3),
						PACKAGE_STATE(6), PACKAGE_STATE(7) };

static const struct recipe idle_states = {
	.column = { "", "", "%", "Share of the time in this idle state, by the kernel's account",
		    FORMAT_PERCENT, 0 },
	.origin = ORIGIN_IDLE_STATES,
	.unless = "core_c6",
};

static const struct recipe temperature = {
	.column = { "temperature_c", "DEG_C", "C", "Degrees Celsius; for several, the hottest",
		    FORMAT_AMOUNT, 0 },
	.origin = ORIGIN_TEMPERATURE,
};

static const struct recipe headroom = {
	.column = { "headroom_c", "TEMP", "C",
		    "Degrees left before throttling; for several, the least", FORMAT_AMOUNT, 0 },
	.origin = ORIGIN_HEADROOM,
	.if_absent = "No TEMP: the kernel has no coretemp sensors here, as in any guest.",
};

/* clang-format off */
#define RECIPES(...) ((const struct recipe *const[]){ __VA_ARGS__, NULL })
#define CORE	&exec, &ipc, &freq, &afreq, &ghz, &l3_misses, &l2_misses, &l3_hits, &l2_hits,	\
		&l3_stalls, &l2_stalls, &l23_stalls, &c0, &busy, &reads, &writes,		\
		&read_estimate, &headroom, STATES, &instructions, &cycles, &slot_use
#define TOPDOWN	&frontend, &speculation, &backend, &retiring, &memory_bound, &core_bound, &ipc,	\
		&slot_use, &branch_mpki, &frontend_stalls, &backend_stalls
#define MEMORY	&reads, &writes, &traffic, &read_estimate, &l2_fills, &miss_stalls, &miss_latency
#define NUMA	&local_loads, &remote_loads, &locality, &remote_share, &numa_ipc, &link_in,	\
		&link_out, &link_all
#define PCIE	&pcie_reads, &pcie_writes
#define POWER	&package_watts, &memory_watts, &package_joules, &memory_joules, &temperature,	\
		&headroom, &c0, &busy, STATES
#define STATES	&core_states[0], &core_states[1], &core_states[2], &core_states[3],		\
		&package_states[0], &package_states[1], &package_states[2], &package_states[3],	\
		&idle_states
/* clang-format on */

const struct layout layouts[] = {
	{ .name = "core", .recipes = RECIPES(CORE), .needs_counters = true },
	{ .name = "topdown", .recipes = RECIPES(TOPDOWN), .needs_counters = true, .verdict = true },
	{ .name = "memory", .recipes = RECIPES(MEMORY), .devices = true },
	{ .name = "numa", .recipes = RECIPES(NUMA), .devices = true },
	{ .name = "pcie", .recipes = RECIPES(PCIE), .devices = true },
	{ .name = "power", .recipes = RECIPES(POWER) },
	{ 0 },
};

const struct layout sensor_layout = {
	.name = "sensor",
	.recipes = RECIPES(CORE, MEMORY, NUMA, PCIE, POWER),
	.devices = true,
};
