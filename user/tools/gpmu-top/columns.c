// SPDX-License-Identifier: GPL-2.0-or-later
/* The columns, and the views that they make up. Headings are Intel PCM's where it has the column. */
#include "columns.h"

#define QUIET ""
#define NO_PMU(what, pmu) "No " what ": the kernel has no " pmu " PMU here, as in any guest."
/* clang-format off */
#define SOURCE(pmu, formula, ...) \
	((const struct pmu_source[]){ { (pmu), { __VA_ARGS__ }, (formula), NULL, NULL }, { 0 } })
/* clang-format on */

/* Cores */

static const struct column_def exec = {
	.column = { "exec", "EXEC", "", "Instructions for each cycle of the nominal clock",
		    FORMAT_RATIO, 0 },
};

static const struct column_def ipc = {
	.column = { "ipc", "IPC", "", "Instructions for each cycle", FORMAT_RATIO, 0 },
};

static const struct column_def freq = {
	.column = { "freq", "FREQ", "", "Cycles over nominal cycles, idle time included",
		    FORMAT_RATIO, 0 },
};

static const struct column_def afreq = {
	.column = { "afreq", "AFREQ", "", "Cycles over nominal cycles, while running", FORMAT_RATIO,
		    0 },
};

static const struct column_def ghz = {
	.column = { "ghz", "GHZ", "GHz", "Cycles in each nanosecond, idle time included",
		    FORMAT_RATIO, 0 },
	.unless = "freq",
	.if_absent = QUIET,
};

static const struct column_def l3_misses = {
	.column = { "l3_load_misses", "L3MISS", "", "Loads that missed L3", FORMAT_AMOUNT, 0 },
};

static const struct column_def l2_misses = {
	.column = { "l2_load_misses", "L2MISS", "", "Loads that missed L2", FORMAT_AMOUNT, 0 },
};

static const struct column_def l3_hits = {
	.column = { "l3_load_hit_ratio", "L3HIT", "",
		    "Share of the loads reaching L3 that it served", FORMAT_RATIO, 0 },
};

static const struct column_def l2_hits = {
	.column = { "l2_load_hit_ratio", "L2HIT", "",
		    "Share of the loads reaching L2 that it served", FORMAT_RATIO, 0 },
};

static const struct column_def l3_stalls = {
	.column = { "l3clk", "L3CLK", "", "Share of cycles stalled on loads that missed L3",
		    FORMAT_RATIO, 0 },
	.formula = "l3_miss_bound / 100",
};

static const struct column_def l2_stalls = {
	.column = { "l2clk", "L2CLK", "",
		    "Share of cycles stalled on loads that missed L2 and hit L3", FORMAT_RATIO, 0 },
	.formula = "l3_bound / 100",
};

static const struct column_def l23_stalls = {
	.column = { "l23clk", "L23CLK", "", "Share of cycles stalled on loads that missed L2",
		    FORMAT_RATIO, 0 },
	.formula = "l2_miss_bound / 100",
	.unless = "l3clk",
	.if_absent = QUIET,
};

static const struct column_def instructions = {
	.column = { "instructions", "INST", "", "Instructions retired", FORMAT_AMOUNT, 0 },
	.formula = "instructions",
};

static const struct column_def cycles = {
	.column = { "cycles", "CYCLES", "", "Cycles while not halted", FORMAT_AMOUNT, 0 },
	.formula = "cycles",
};

static const struct column_def slot_use = {
	.column = { "slot_use", "SLOT%", "%", "Instructions for every 100 issue slots",
		    FORMAT_PERCENT, 0 },
	.unless = "retiring",
	.if_absent = QUIET,
};

static const struct column_def core_ipc = {
	.column = { "core_ipc", "COREIPC", "", "Instructions for each cycle of a physical core",
		    FORMAT_RATIO, 0 },
	.if_absent = QUIET,
};

/* The processors that give core_ipc have six slots in a cycle. */
static const struct column_def core_utilization = {
	.column = { "core_utilization", "UTIL%", "%",
		    "Instructions for every 100 slots at the nominal clock, idle time included",
		    FORMAT_PERCENT, 0 },
	.formula = "100 * exec / 6 * threads_per_core",
	.whole_cores = true,
	.with = "core_ipc",
	.if_absent = QUIET,
};

/* Top-down, and what stands in for it at ARCHITECTURAL */

static const struct column_def frontend = {
	.column = { "frontend_bound", "FRONT%", "%",
		    "Slots lost to fetching and decoding; F in the bar", FORMAT_PERCENT, 'F' },
};

static const struct column_def speculation = {
	.column = { "bad_speculation", "SPEC%", "%",
		    "Slots lost to work that was thrown away; S in the bar", FORMAT_PERCENT, 'S' },
};

static const struct column_def backend = {
	.column = { "backend_bound", "BACK%", "%",
		    "Slots lost waiting for data or execution units; B in the bar", FORMAT_PERCENT,
		    'B' },
};

static const struct column_def retiring = {
	.column = { "retiring", "RETIRE%", "%", "Slots that did work which was kept; R in the bar",
		    FORMAT_PERCENT, 'R' },
};

static const struct column_def memory_bound = {
	.column = { "memory_bound", "MEM%", "%", "Part of BACK% spent on caches and memory",
		    FORMAT_PERCENT, 0 },
	.if_absent = QUIET,
};

static const struct column_def core_bound = {
	.column = { "core_bound", "CORE%", "%", "The rest of BACK%", FORMAT_PERCENT, 0 },
	.if_absent = QUIET,
};

static const struct column_def branch_mpki = {
	.column = { "branch_mpki", "BRMPKI", "", "Mispredicted branches in 1,000 instructions",
		    FORMAT_RATIO, 0 },
	.unless = "retiring",
	.if_absent = QUIET,
};

static const struct column_def frontend_stalls = {
	.column = { "frontend_stalled_cycles", "FSTALL%", "%",
		    "Cycles in which the front end supplied nothing", FORMAT_PERCENT, 0 },
	.unless = "retiring",
	.if_absent = QUIET,
};

static const struct column_def backend_stalls = {
	.column = { "backend_stalled_cycles", "BSTALL%", "%",
		    "Cycles in which the back end could accept nothing", FORMAT_PERCENT, 0 },
	.unless = "retiring",
	.if_absent = QUIET,
};

/* Containers and processes */

static const struct column_def cycles_share = {
	.column = { "cycles_share", "CYC%", "%", "Share of the machine's cycles", FORMAT_PERCENT,
		    0 },
	.formula = "cycles",
	.share_of = "cycles",
};

static const struct column_def l2_share = {
	.column = { "l2_miss_share", "L2%", "%", "Share of the machine's loads that missed L2",
		    FORMAT_PERCENT, 0 },
	.formula = "l2_load_misses",
	.share_of = "L2 misses",
};

static const struct column_def l3_share = {
	.column = { "l3_miss_share", "L3%", "%", "Share of the machine's loads that missed L3",
		    FORMAT_PERCENT, 0 },
	.formula = "l3_load_misses",
	.share_of = "L3 misses",
};

static const struct column_def l2_mpki = {
	.column = { "l2_load_mpki", "L2MPKI", "", "Loads that missed L2 in 1,000 instructions",
		    FORMAT_RATIO, 0 },
	.formula = "1000 * l2_load_misses / instructions",
};

static const struct column_def l3_mpki = {
	.column = { "l3_load_mpki", "L3MPKI", "", "Loads that missed L3 in 1,000 instructions",
		    FORMAT_RATIO, 0 },
	.formula = "1000 * l3_load_misses / instructions",
};

/*
 * Memory. The kernel scales a controller's named events to MiB. Granite Rapids and its kin, which
 * alone have b2cmi PMUs, count each half of a channel apart; many kernels name only the first's.
 */

#define IMC "uncore_imc_[0-9]*"
#define HALVES "uncore_b2cmi*"
#define HALF_READS "event=0x05,umask=0xcf", "event=0x06,umask=0xcf"
#define HALF_WRITES "event=0x05,umask=0xf0", "event=0x06,umask=0xf0"
#define LINES_TO_RATE "* 64 / 1e6 / cpu_time"
#define MIB_TO_RATE "* 1.048576 / cpu_time"

static const struct pmu_source memory_reads[] = {
	{ IMC, { HALF_READS }, LINES_TO_RATE, HALVES, NULL },
	{ IMC, { "cas_count_read*" }, MIB_TO_RATE, NULL, NULL },
	{ 0 },
};

static const struct pmu_source memory_writes[] = {
	{ IMC, { HALF_WRITES }, LINES_TO_RATE, HALVES, NULL },
	{ IMC, { "cas_count_write*" }, MIB_TO_RATE, NULL, NULL },
	{ 0 },
};

static const struct pmu_source memory_traffic[] = {
	{ IMC, { HALF_READS, HALF_WRITES }, LINES_TO_RATE, HALVES, NULL },
	{ IMC, { "cas_count_read*", "cas_count_write*" }, MIB_TO_RATE, NULL, NULL },
	{ 0 },
};

/*
 * A partial write makes the controller read the rest of the line: UNC_M_CAS_COUNT.RD_UNDERFILL.
 * The kernel has no name for that, but its encoding of all reads tells the generation: up to
 * Cascade Lake, Ice Lake, or Sapphire and Emerald Rapids. Halves use up all four counters.
 */
#define ALL_READS IMC "/events/cas_count_read"
static const struct pmu_source underfills[] = {
	{ IMC, { NULL }, NULL, HALVES, NULL },
	{ IMC, { "event=0x04,umask=0x02" }, "/ cpu_time", ALL_READS, "event=0x04,umask=0x03" },
	{ IMC, { "event=0x04,umask=0x04" }, "/ cpu_time", ALL_READS, "event=0x04,umask=0x0f" },
	{ IMC, { "event=0x05,umask=0xc4" }, "/ cpu_time", ALL_READS, "event=0x05,umask=0xcf" },
	{ 0 },
};

static const struct column_def reads = {
	.column = { "read_mb_s", "READ", "MB/s", "MB/s read from memory", FORMAT_AMOUNT, 0 },
	.origin = ORIGIN_PMU,
	.sources = memory_reads,
	.device = "imc",
	.if_absent = NO_PMU("READ or WRITE", "uncore_imc"),
};

static const struct column_def writes = {
	.column = { "write_mb_s", "WRITE", "MB/s", "MB/s written to memory", FORMAT_AMOUNT, 0 },
	.origin = ORIGIN_PMU,
	.sources = memory_writes,
	.device = "imc",
};

static const struct column_def traffic = {
	.column = { "memory_mb_s", "BOTH", "MB/s", "MB/s read and written", FORMAT_AMOUNT, 0 },
	.origin = ORIGIN_PMU,
	.sources = memory_traffic,
	.device = "imc",
};

static const struct column_def partial_writes = {
	.column = { "partial_writes_s", "PWRITE", "1/s", "Writes of part of a line, in each second",
		    FORMAT_AMOUNT, 0 },
	.origin = ORIGIN_PMU,
	.sources = underfills,
	.device = "imc",
	.with = "read_mb_s",
	.if_absent = "No PWRITE: these memory controllers have no counter or no event for it.",
};

static const struct column_def read_estimate = {
	.column = { "read_estimate_mb_s", "READ~", "MB/s",
		    "MB/s read from memory, estimated from L3 misses", FORMAT_AMOUNT, 0 },
	.formula = "memory_bandwidth_estimate",
	.unless = "read_mb_s",
	.if_present = "READ~ is an estimate in MB/s, from the cores' last-level cache misses.",
};

static const struct column_def l2_fills = {
	.column = { "l2_fill_mb_s", "L2FILL", "MB/s",
		    "MB/s brought into L2, from a further cache or memory", FORMAT_AMOUNT, 0 },
	.formula = "l2_fill_bandwidth",
	.unless = "read_mb_s",
	.if_present =
		"L2FILL, in MB/s, is all that came into L2: from further caches as well as memory.",
};

static const struct column_def miss_stalls = {
	.column = { "l2_miss_bound", "STALL%", "%", "Cycles stalled on loads that missed L2",
		    FORMAT_PERCENT, 0 },
	.unless = "read_mb_s",
};

static const struct column_def miss_latency = {
	.column = { "load_miss_latency", "WAIT", "cycles",
		    "Mean cycles that a load waited after missing L1", FORMAT_AMOUNT, 0 },
	.unless = "read_mb_s",
	.if_absent = QUIET,
};

/*
 * NUMA. The flit events of a UPI link count slots, nine of which carry 64 bytes of data. A flit has
 * three slots, and the link sends five flits in six ticks of its clock.
 */

#define UPI "uncore_upi_[0-9]*"
#define DATA_IN "event=0x03,umask=0x0f"
#define DATA_OUT "event=0x02,umask=0x0f"
#define OTHER_OUT "event=0x02,umask=0x97"
#define SLOTS_TO_RATE "* 64 / 9 / 1e6 / cpu_time"
#define LINK_SLOTS SOURCE(UPI, "* 3 * 5 / 6", "event=0x01")

static const struct column_def local_loads = {
	.column = { "local_dram_loads", "LOCAL", "", "Loads that this socket's memory served",
		    FORMAT_AMOUNT, 0 },
};

static const struct column_def remote_loads = {
	.column = { "remote_dram_loads", "REMOTE", "", "Loads that another socket's memory served",
		    FORMAT_AMOUNT, 0 },
};

static const struct column_def locality = {
	.column = { "numa_locality", "LOCAL%", "%", "LOCAL as a share of LOCAL and REMOTE",
		    FORMAT_PERCENT, 0 },
};

static const struct column_def remote_share = {
	.column = { "remote_access_percentage", "FAR%", "%",
		    "Share of L2 misses that another socket answered", FORMAT_PERCENT, 0 },
};

static const struct column_def numa_ipc = {
	.column = { "ipc", "IPC", "", "Instructions for each cycle", FORMAT_RATIO, 0 },
	.with = "remote_access_percentage",
};

static const struct column_def link_in = {
	.column = { "link_in_mb_s", "LINKIN", "MB/s", "MB/s of data that came from other sockets",
		    FORMAT_AMOUNT, 0 },
	.origin = ORIGIN_PMU,
	.sources = SOURCE(UPI, SLOTS_TO_RATE, DATA_IN),
	.device = "upi",
	.if_absent = NO_PMU("socket links", "uncore_upi"),
};

static const struct column_def link_out = {
	.column = { "link_out_mb_s", "LINKOUT", "MB/s", "MB/s of data that went to other sockets",
		    FORMAT_AMOUNT, 0 },
	.origin = ORIGIN_PMU,
	.sources = SOURCE(UPI, SLOTS_TO_RATE, DATA_OUT),
	.device = "upi",
};

static const struct column_def link_all = {
	.column = { "link_out_all_mb_s", "LINKALL", "MB/s",
		    "LINKOUT with the traffic that carries no data", FORMAT_AMOUNT, 0 },
	.origin = ORIGIN_PMU,
	.sources = SOURCE(UPI, SLOTS_TO_RATE, DATA_OUT, OTHER_OUT),
	.device = "upi",
};

static const struct column_def link_in_use = {
	.column = { "link_in_use", "IN%", "%", "Share of the links' capacity that LINKIN took",
		    FORMAT_PERCENT, 0 },
	.origin = ORIGIN_PMU,
	.sources = SOURCE(UPI, "* 100", DATA_IN),
	.divisors = LINK_SLOTS,
	.device = "upi",
};

static const struct column_def link_out_use = {
	.column = { "link_out_use", "OUT%", "%", "Share of the links' capacity that LINKALL took",
		    FORMAT_PERCENT, 0 },
	.origin = ORIGIN_PMU,
	.sources = SOURCE(UPI, "* 100", DATA_OUT, OTHER_OUT),
	.divisors = LINK_SLOTS,
	.device = "upi",
};

static const struct column_def link_to_memory = {
	.column = { "link_to_memory", "IN/MEM", "",
		    "LINKIN over the memory traffic; near 0 if data stays local", FORMAT_RATIO, 0 },
	.origin = ORIGIN_PMU,
	.sources = SOURCE(UPI, SLOTS_TO_RATE, DATA_IN),
	.divisors = memory_traffic,
};

/* PCIe. A stack counts 4 bytes at a time, here on all its ports. */

static const struct column_def pcie_reads = {
	.column = { "pcie_read_mb_s", "DEVREAD", "MB/s", "MB/s that devices read from memory",
		    FORMAT_AMOUNT, 0 },
	.origin = ORIGIN_PMU,
	.sources = SOURCE("uncore_iio_[0-9]*", "* 4 / 1e6 / cpu_time",
			  "event=0x83,umask=0x04,ch_mask=0xff,fc_mask=0x07"),
	.device = "iio",
	.if_absent = NO_PMU("PCIe traffic", "uncore_iio"),
};

static const struct column_def pcie_writes = {
	.column = { "pcie_write_mb_s", "DEVWRITE", "MB/s", "MB/s that devices wrote to memory",
		    FORMAT_AMOUNT, 0 },
	.origin = ORIGIN_PMU,
	.sources = SOURCE("uncore_iio_[0-9]*", "* 4 / 1e6 / cpu_time",
			  "event=0x83,umask=0x01,ch_mask=0xff,fc_mask=0x07"),
	.device = "iio",
};

/* Power, residency and temperature. The cstate PMUs count time-stamp ticks. */

static const struct column_def package_watts = {
	.column = { "package_w", "PKG_W", "W", "Watts that the processor drew", FORMAT_AMOUNT, 0 },
	.origin = ORIGIN_PMU,
	.sources = SOURCE("power", "/ cpu_time", "energy-pkg"),
	.if_absent = NO_PMU("energy", "power (RAPL)"),
};

static const struct column_def memory_watts = {
	.column = { "dram_w", "DRAM_W", "W", "Watts that the memory drew", FORMAT_AMOUNT, 0 },
	.origin = ORIGIN_PMU,
	.sources = SOURCE("power", "/ cpu_time", "energy-ram"),
};

static const struct column_def package_joules = {
	.column = { "package_j", "PKG_J", "J", "Joules that the processor used", FORMAT_AMOUNT, 0 },
	.origin = ORIGIN_PMU,
	.sources = SOURCE("power", "", "energy-pkg"),
};

static const struct column_def memory_joules = {
	.column = { "dram_j", "DRAM_J", "J", "Joules that the memory used", FORMAT_AMOUNT, 0 },
	.origin = ORIGIN_PMU,
	.sources = SOURCE("power", "", "energy-ram"),
};

static const struct column_def c0 = {
	.column = { "c0_residency", "C0%", "%", "Share of the time not halted", FORMAT_PERCENT, 0 },
	.if_absent = QUIET,
};

static const struct column_def busy = {
	.column = { "busy", "BUSY%", "%",
		    "Share of the time spent working, by the kernel's account", FORMAT_PERCENT, 0 },
	.origin = ORIGIN_BUSY,
	.unless = "c0_residency",
};

/* clang-format off */
#define RESIDENCY(key, heading, description, pmu, n) \
	.column = { (key), (heading), "%", (description), FORMAT_PERCENT, 0 }, \
	.origin = ORIGIN_PMU, .sources = SOURCE(pmu, "* 100 / tsc", "c" #n "-residency")
#define CORE_STATE(n) \
	{ RESIDENCY("core_c" #n, "C" #n "%", "Share of a core's time in C" #n, "cstate_core", n), \
	  .spread = SPREAD_CPU_MEAN }
#define PACKAGE_STATE(n) \
	{ RESIDENCY("package_c" #n, "PC" #n "%", "Share of a socket's time in C" #n, "cstate_pkg", n), \
	  .spread = SPREAD_SOCKET_MEAN }
/* clang-format on */

static const struct column_def core_states[] = { CORE_STATE(1), CORE_STATE(3), CORE_STATE(6),
						 CORE_STATE(7) };
static const struct column_def package_states[] = { PACKAGE_STATE(2), PACKAGE_STATE(3),
						    PACKAGE_STATE(6), PACKAGE_STATE(7) };

static const struct column_def idle_states = {
	.column = { "", "", "%", "Share of the time in this idle state, by the kernel's account",
		    FORMAT_PERCENT, 0 },
	.origin = ORIGIN_IDLE_STATES,
	.unless = "core_c6",
};

static const struct column_def temperature = {
	.column = { "temperature_c", "DEG_C", "C", "Degrees Celsius; for several, the hottest",
		    FORMAT_AMOUNT, 0 },
	.origin = ORIGIN_TEMPERATURE,
};

static const struct column_def headroom = {
	.column = { "headroom_c", "TEMP", "C",
		    "Degrees left before throttling; for several, the least", FORMAT_AMOUNT, 0 },
	.origin = ORIGIN_HEADROOM,
	.if_absent = "No TEMP: the kernel has no coretemp sensors here, as in any guest.",
};

/* clang-format off */
#define COLUMNS(...) ((const struct column_def *const[]){ __VA_ARGS__, NULL })
#define CORE	&exec, &ipc, &freq, &afreq, &ghz, &l3_misses, &l2_misses, &l3_hits, &l2_hits,	\
		&l3_stalls, &l2_stalls, &l23_stalls, &c0, &busy, &reads, &writes,		\
		&read_estimate, &headroom, STATES, &instructions, &cycles, &slot_use,		\
		&core_ipc, &core_utilization
#define TOPDOWN	&frontend, &speculation, &backend, &retiring, &memory_bound, &core_bound, &ipc,	\
		&slot_use, &branch_mpki, &frontend_stalls, &backend_stalls
#define MEMORY	&reads, &writes, &traffic, &read_estimate, &l2_fills, &miss_stalls,		\
		&miss_latency, &partial_writes
#define NUMA	&local_loads, &remote_loads, &locality, &remote_share, &numa_ipc, &link_in,	\
		&link_out, &link_all, &link_in_use, &link_out_use, &link_to_memory
#define PCIE	&pcie_reads, &pcie_writes
#define POWER	&package_watts, &memory_watts, &package_joules, &memory_joules, &temperature,	\
		&headroom, &c0, &busy, STATES
#define MEMBERS	&cycles_share, &ipc, &l2_share, &l3_share, &l2_mpki, &l3_mpki, &branch_mpki,	\
		&instructions, &cycles
#define STATES	&core_states[0], &core_states[1], &core_states[2], &core_states[3],		\
		&package_states[0], &package_states[1], &package_states[2], &package_states[3],	\
		&idle_states
/* clang-format on */

const struct view_def view_defs[] = {
	{ .name = "core", .columns = COLUMNS(CORE), .needs_counters = true },
	{ .name = "topdown", .columns = COLUMNS(TOPDOWN), .needs_counters = true, .verdict = true },
	{ .name = "memory", .columns = COLUMNS(MEMORY), .devices = true },
	{ .name = "numa", .columns = COLUMNS(NUMA), .devices = true },
	{ .name = "pcie", .columns = COLUMNS(PCIE), .devices = true },
	{ .name = "power", .columns = COLUMNS(POWER) },
	{ .name = "containers",
	  .columns = COLUMNS(MEMBERS),
	  .needs_counters = true,
	  .members = MEMBERS_CONTAINERS },
	{ .name = "processes",
	  .columns = COLUMNS(MEMBERS),
	  .needs_counters = true,
	  .members = MEMBERS_PROCESSES },
	{ 0 },
};

const struct view_def sensor_view_def = {
	.name = "sensor",
	.columns = COLUMNS(CORE, MEMORY, NUMA, PCIE, POWER),
	.devices = true,
};
