# SPDX-License-Identifier: GPL-2.0-or-later
#
# Checks the tables and prints them as C. README.md has their formats.
#
#   awk -v out=module -v arch=x86|arm64 -v dir=DIR -f DIR/generate.awk
#   awk -v out=library -v dir=DIR -f DIR/generate.awk
#
# A DKMS build runs this, so it is POSIX awk. That has no bit operations, and
# mawk cannot print numbers above 2^31: encodings stay strings of hex digits.

function fail(where, message) {
	print where ": " message | "cat >&2"
	close("cat >&2")
	exit 1
}

function trim(text) {
	gsub(/^[ \r]+|[ \r]+$/, "", text)
	return text
}

# Reads DIR/table.tsv into cell[table, row, column], rows[table] and
# place[table, row]. The first column is a key, found again through row_of[].
function load(table, header,    file, status, number, line, n, nr_columns, columns, fields, i, row, where) {
	file = dir "/" table ".tsv"
	nr_columns = split(header, columns, " ")
	row = -1
	while ((status = (getline line < file)) > 0) {
		where = file ":" (++number)
		if (number == 1 && index(line, BOM) == 1)
			line = substr(line, length(BOM) + 1)
		if (line ~ /^(#|[ \t\r]*$)/)
			continue
		n = split(line, fields, "\t")
		if (n != nr_columns)
			fail(where, "found " n " columns; expected " nr_columns ", separated by tabs: " header)
		row++
		for (i = 1; i <= n; i++) {
			fields[i] = trim(fields[i])
			if (fields[i] !~ /^[ -~]+$/)
				fail(where, columns[i] " is empty or not printable ASCII; write - for none")
			if (!row && tolower(fields[i]) != columns[i])
				fail(where, "expected the header: " header)
			cell[table, row, columns[i]] = fields[i]
		}
		if (!row)
			continue
		if ((table, toupper(fields[1])) in row_of)
			fail(where, fields[1] " is already at " place[table, row_of[table, toupper(fields[1])]])
		row_of[table, toupper(fields[1])] = row
		place[table, row] = where
	}
	if (status < 0)
		fail(file, "cannot be read")
	if (row < 1)
		fail(file, "has no rows")
	close(file)
	rows[table] = row
}

function expect(table, row, column, pattern, what) {
	if (cell[table, row, column] !~ "^(" pattern ")$")
		fail(place[table, row], column " is \"" cell[table, row, column] "\"; expected " what)
	return cell[table, row, column]
}

# The cell as eight hex digits.
function hex(table, row, column,    digits) {
	digits = tolower(substr(expect(table, row, column, "0[xX][0-9a-fA-F]+", "a number such as 0x3f24"), 3))
	if (length(digits) > 8)
		fail(place[table, row], column " has more than 32 bits")
	return substr("00000000", length(digits) + 1) digits
}

function tier_of(table, row,    name) {
	name = tolower(cell[table, row, "tier"])
	if (!(name in TIER))
		fail(place[table, row], "tier is \"" name "\"; expected architectural, standard or enhanced")
	return TIER[name]
}

function find_event(table, name, where) {
	if (!((table, toupper(name)) in row_of))
		fail(where, name " is not in " table ".tsv")
	return row_of[table, toupper(name)]
}

function quote(text,    i, c, result) {
	for (i = 1; i <= length(text); i++) {
		c = substr(text, i, 1)
		result = result (c ~ /["\\?]/ ? "\\" : "") c
	}
	return "\"" result "\""
}

function optional(text) {
	return text == "-" ? "NULL" : quote(text)
}

function symbol(name) {
	gsub(/-/, "_", name)
	return name
}

# Sorts list[1..n] as strings. The build may run in any locale, so compare by
# position in ASCII and not with "<".
function sort(list, n,    gap, i, j, item) {
	for (gap = int(n / 2); gap > 0; gap = int(gap / 2))
		for (i = gap + 1; i <= n; i++) {
			item = list[i]
			for (j = i; j > gap && before(item, list[j - gap]); j -= gap)
				list[j] = list[j - gap]
			list[j] = item
		}
}

function before(a, b,    i) {
	for (i = 1; i <= length(a) && substr(a, i, 1) == substr(b, i, 1); i++)
		;
	return ASCII[substr(a, i, 1)] < ASCII[substr(b, i, 1)]
}

# A set of counters is a range, first[key] to last[key].
function counter_mask(key,    mask, i) {
	if (last[key] == ANY)
		return "0xffffffff"
	for (i = last[key]; i >= 0; i--)
		mask = 2 * mask + (i >= first[key])
	return sprintf("0x%x", mask)
}

function check_counters(table, row,    text, bounds, n) {
	text = expect(table, row, "counters", "any|[0-9](-[0-9])?", "any, a counter or a range such as 0-3")
	n = split(text == "any" ? "0-" ANY : text, bounds, "-")
	first[table, row] = bounds[1] + 0
	last[table, row] = bounds[n] + 0
	if (first[table, row] > last[table, row])
		fail(place[table, row], "the range of counters runs backwards")
}

function check_notes(table, row,    list, n, i) {
	expect(table, row, "notes", "-|" NOTE "(," NOTE ")*", "- or some of unlisted,deprecated,pebs,probed")
	notes[table, row] = "0"
	n = split(cell[table, row, "notes"], list, ",")
	for (i = 1; i <= n && list[i] != "-"; i++) {
		noted[table, row, list[i]] = 1
		notes[table, row] = (i > 1 ? notes[table, row] " | " : "") "GPMU_TABLE_" toupper(list[i])
	}
}

# Rows that share a code share a rule, with the counters that suit them all.
function add_rule(table, row,    key) {
	key = table SUBSEP "rule" SUBSEP code[table, row]
	if (!(key in tier)) {
		rule_code[table, ++nr_rules[table]] = code[table, row]
		tier[key] = tier[table, row]
		place[key] = place[table, row]
		last[key] = ANY
	}
	if (tier[key] != tier[table, row])
		fail(place[table, row], "the same code has another tier at " place[key])
	if (first[table, row] > first[key])
		first[key] = first[table, row]
	if (last[table, row] < last[key])
		last[key] = last[table, row]
	if (first[key] > last[key])
		fail(place[table, row], "no counter suits both this row and " place[key])
	if (!((table, row, "unlisted") in noted))
		listed[key] = 1
}

function check_links(table, row,    other) {
	if ((table, row, "unlisted") in noted && !((table, "rule", code[table, row]) in listed))
		fail(place[table, row], "an unlisted event must share its code with a listed one")
	if (cell[table, row, "instead"] == "-") {
		if ((table, row, "deprecated") in noted)
			fail(place[table, row], "a deprecated name needs its successor under instead")
		return
	}
	other = instead[table, row] = find_event(table, cell[table, row, "instead"], place[table, row])
	if (!((table, row, "deprecated") in noted)) {
		if (tier[table, other] >= tier[table, row])
			fail(place[table, row], "instead must name an event of a lower tier")
	} else if (config[table, other] != config[table, row] || (table, other, "deprecated") in noted) {
		fail(place[table, row], "instead must name a current event with the same encoding")
	}
}

function load_events(table, table_arch,    row) {
	load(table, "name encoding tier counters notes instead description")
	arch_of[table] = table_arch
	tables[++nr_tables] = table
	for (row = 1; row <= rows[table]; row++) {
		expect(table, row, "name", "[A-Z][A-Z0-9_.]*", "capitals, digits, _ and .")
		config[table, row] = "0x" hex(table, row, "encoding")
		if (config[table, row] !~ ENCODING[table_arch])
			fail(place[table, row], "encoding has bits that do not select an event")
		code[table, row] = "0x" substr(config[table, row], 7)
		tier[table, row] = tier_of(table, row)
		check_counters(table, row)
		check_notes(table, row)
		if (!((table, row, "probed") in noted))
			add_rule(table, row)
	}
	for (row = 1; row <= rows[table]; row++)
		check_links(table, row)
}

function check_probes(p, table,    t, name, row) {
	probes[p] = "0"
	for (t = 1; t <= 3; t++) {
		name = cell["platforms", p, TIER_NAME[t]]
		if (name == "-" && t > 1) {
			probes[p] = probes[p] ", 0"
			continue
		}
		row = find_event(table, name, place["platforms", p])
		if (tier[table, row] != t || config[table, row] !~ /^0x0000/ || code[table, row] == "0x0000")
			fail(place["platforms", p], name " cannot show the " TIER_NAME[t] " tier")
		probes[p] = probes[p] ", " code[table, row]
	}
}

function load_platforms(    p, a, table, closed) {
	load("platforms", "name arch cpu_id cpu_mask events architectural standard enhanced title")
	for (p = 1; p <= rows["platforms"]; p++) {
		expect("platforms", p, "name", "[a-z][a-z0-9-]*", "small letters, digits and -")
		a = expect("platforms", p, "arch", "x86|arm64", "x86 or arm64")
		table = expect("platforms", p, "events", "[a-z][a-z0-9-]*", "a table's name without .tsv")
		if (a in closed)
			fail(place["platforms", p], "comes after the row that matches every " a " processor")
		cpu_match[p] = "0x" hex("platforms", p, "cpu_id") ", 0x" hex("platforms", p, "cpu_mask")
		if (cpu_match[p] ~ /0x00000000$/)
			closed[a] = 1
		if (!(table in arch_of))
			load_events(table, a)
		if (arch_of[table] != a)
			fail(place["platforms", p], table ".tsv is for " arch_of[table])
		check_probes(p, table)
	}
	if (!("x86" in closed) || !("arm64" in closed))
		fail(dir "/platforms.tsv", "each architecture must end with a cpu_mask of 0x0")
}

function known_event(a, name,    t) {
	for (t = 1; t <= nr_tables; t++)
		if (arch_of[tables[t]] == a && (tables[t], toupper(name)) in row_of)
			return 1
	return 0
}

function check_events_of(table, row,    a) {
	for (a in ENCODING)
		if (cell[table, row, a] != "-" && !known_event(a, cell[table, row, a]))
			fail(place[table, row], cell[table, row, a] " is in no " a " table")
}

function load_generics(    row) {
	load("generic", "name type config x86 arm64 description")
	for (row = 1; row <= rows["generic"]; row++) {
		expect("generic", row, "type", "hardware|cache", "hardware or cache")
		hex("generic", row, "config")
		check_events_of("generic", row)
	}
}

# The library parses formulas, and the host tests have it parse them all.
function load_metrics(    row) {
	load("metrics", "name groups unit x86 arm64 description")
	for (row = 1; row <= rows["metrics"]; row++) {
		expect("metrics", row, "name", WORD, "small letters, digits and _")
		expect("metrics", row, "groups", WORD "(," WORD ")*", "names separated by commas")
		if (cell["metrics", row, "x86"] == "-" && cell["metrics", row, "arm64"] == "-")
			fail(place["metrics", row], "has no formula")
	}
}

function load_sums(    row, list, n) {
	load("sums", "name parts")
	for (row = 1; row <= rows["sums"]; row++)
		for (n = split(cell["sums", row, "name"] "+" cell["sums", row, "parts"], list, "+"); n; n--)
			if (!known_event("x86", trim(list[n])) && !known_event("arm64", trim(list[n])))
				fail(place["sums", row], trim(list[n]) " is in no table")
}

# The software events are the library's, so the host tests check what a synonym stands for.
function load_other_names(    row) {
	load("synonyms", "name event")
	load("perf-metrics", "name unit formula")
	load("refusals", "name arch cause")
	for (row = 1; row <= rows["refusals"]; row++)
		expect("refusals", row, "arch", "x86|arm64|any", "x86, arm64 or any")
	load("counterparts", "name x86 arm64")
	for (row = 1; row <= rows["counterparts"]; row++)
		check_events_of("counterparts", row)
}

function load_machines(    row, list, n) {
	load("machines", "series platforms tier enhanced")
	for (row = 1; row <= rows["machines"]; row++) {
		expect("machines", row, "series", WORD, "small letters and digits")
		for (n = split(cell["machines", row, "platforms"], list, ","); n; n--)
			if (!(("platforms", toupper(list[n])) in row_of))
				fail(place["machines", row], list[n] " is not in platforms.tsv")
		if (tier_of("machines", row) < TIER["enhanced"])
			expect("machines", row, "enhanced", "-", "- in a series without that tier")
	}
}

function print_rules(table, type,    list, i, key) {
	for (i = 1; i <= nr_rules[table]; i++)
		list[i] = rule_code[table, i]
	sort(list, nr_rules[table])
	print "\nstatic const struct " type " " symbol(table) "_rules[] = {"
	for (i = 1; i <= nr_rules[table]; i++) {
		key = table SUBSEP "rule" SUBSEP list[i]
		print "\t{ " list[i] ", " tier[key] ", " counter_mask(key) " },"
	}
	print "};"
}

function print_module(    t, p, table, id) {
	for (t = 1; t <= nr_tables; t++)
		if (arch_of[tables[t]] == arch)
			print_rules(tables[t], "gpmu_rule")
	print "\nstatic const struct gpmu_platform gpmu_platforms[] = {"
	for (p = 1; p <= rows["platforms"]; p++) {
		table = cell["platforms", p, "events"]
		if (arch_of[table] != arch)
			continue
		split(cpu_match[p], id, ", ")
		print "\t{ .name = " quote(cell["platforms", p, "name"]) ", .cpu_id = " id[1] ", .cpu_mask = " id[2] ","
		print "\t  .probe = { " probes[p] " }, .rules = " symbol(table) "_rules, .nr_rules = " nr_rules[table] " },"
	}
	print "};"
}

function print_events(table,    list, i, row, address, name) {
	for (i = 1; i <= rows[table]; i++)
		list[i] = cell[table, i, "name"]
	sort(list, rows[table])
	for (i = 1; i <= rows[table]; i++)
		address[row_of[table, list[i]]] = "&" symbol(table) "_events[" (i - 1) "]"

	print "\nstatic const struct gpmu_table_event " symbol(table) "_events[" rows[table] "] = {"
	for (i = 1; i <= rows[table]; i++) {
		row = row_of[table, list[i]]
		print "\t{ " quote(list[i]) ", " quote(cell[table, row, "description"]) ", " \
		      ((table, row) in instead ? address[instead[table, row]] : "NULL") ", " config[table, row] ", " \
		      counter_mask(table SUBSEP row) ", " tier[table, row] ", " notes[table, row] " },"
	}
	print "};\n\nstatic const struct gpmu_table_event *const " symbol(table) "_generics[] = {"
	for (i = 1; i <= rows["generic"]; i++) {
		name = toupper(cell["generic", i, arch_of[table]])
		print "\t" ((table, name) in row_of ? address[row_of[table, name]] : "NULL") ","
	}
	print "};"
}

# The rows are structs of that kind, unless another type is given.
function open_array(kind, table, type) {
	print "\nconst size_t gpmu_table_nr_" kind "s = " rows[table] ";"
	print "const struct gpmu_table_" (type ? type : kind) " gpmu_table_" kind "s[] = {"
}

function print_other_names(    i, a, unit, formula) {
	open_array("synonym", "synonyms")
	for (i = 1; i <= rows["synonyms"]; i++)
		print "\t{ " quote(cell["synonyms", i, "name"]) ", " quote(cell["synonyms", i, "event"]) " },"
	print "};"

	open_array("refusal", "refusals")
	for (i = 1; i <= rows["refusals"]; i++) {
		a = cell["refusals", i, "arch"]
		print "\t{ " quote(cell["refusals", i, "name"]) ", " optional(cell["refusals", i, "cause"]) \
		      ", { " (a != "arm64") ", " (a != "x86") " } },"
	}
	print "};"

	open_array("counterpart", "counterparts")
	for (i = 1; i <= rows["counterparts"]; i++)
		print "\t{ " quote(cell["counterparts", i, "name"]) ", { " optional(cell["counterparts", i, "x86"]) \
		      ", " optional(cell["counterparts", i, "arm64"]) " } },"
	print "};"

	open_array("perf_metric", "perf-metrics", "metric")
	for (i = 1; i <= rows["perf-metrics"]; i++) {
		unit = cell["perf-metrics", i, "unit"]
		formula = quote(cell["perf-metrics", i, "formula"])
		print "\t{ " quote(cell["perf-metrics", i, "name"]) ", \"\", " quote(unit == "-" ? "" : unit) ", " \
		      formula ", { " formula ", " formula " } },"
	}
	print "};"
}

function print_library(    i, table, unit) {
	print "#include <linux/perf_event.h>\n\n#include \"machine/tables.h\""
	for (i = 1; i <= nr_tables; i++) {
		print_events(tables[i])
		print_rules(tables[i], "gpmu_table_rule")
	}

	open_array("platform", "platforms")
	for (i = 1; i <= rows["platforms"]; i++) {
		table = cell["platforms", i, "events"]
		print "\t{ " quote(cell["platforms", i, "name"]) ", " quote(cell["platforms", i, "title"]) \
		      ", GPMU_TABLE_" toupper(arch_of[table]) ", " cpu_match[i] ", { " probes[i] " }, " \
		      symbol(table) "_events, " rows[table] ", " symbol(table) "_rules, " nr_rules[table] ", " \
		      symbol(table) "_generics },"
	}
	print "};"

	open_array("generic", "generic")
	for (i = 1; i <= rows["generic"]; i++)
		print "\t{ " quote(cell["generic", i, "name"]) ", " quote(cell["generic", i, "description"]) ", " \
		      (cell["generic", i, "type"] == "cache" ? "PERF_TYPE_HW_CACHE" : "PERF_TYPE_HARDWARE") ", " \
		      cell["generic", i, "config"] " },"
	print "};"

	open_array("metric", "metrics")
	for (i = 1; i <= rows["metrics"]; i++) {
		unit = cell["metrics", i, "unit"]
		print "\t{ " quote(cell["metrics", i, "name"]) ", " quote(cell["metrics", i, "groups"]) ", " \
		      quote(unit == "-" ? "" : unit) ", " quote(cell["metrics", i, "description"]) ", { " \
		      optional(cell["metrics", i, "x86"]) ", " optional(cell["metrics", i, "arm64"]) " } },"
	}
	print "};"

	open_array("sum", "sums")
	for (i = 1; i <= rows["sums"]; i++)
		print "\t{ " quote(cell["sums", i, "name"]) ", " quote(cell["sums", i, "parts"]) " },"
	print "};"

	print_other_names()

	open_array("machine", "machines")
	for (i = 1; i <= rows["machines"]; i++)
		print "\t{ " quote(cell["machines", i, "series"]) ", " quote(cell["machines", i, "platforms"]) ", " \
		      tier_of("machines", i) ", " optional(cell["machines", i, "enhanced"]) " },"
	print "};"
}

BEGIN {
	BOM = "\357\273\277"
	ANY = 31
	WORD = "[a-z][a-z0-9_]*"
	NOTE = "(unlisted|deprecated|pebs|probed)"
	# x86 may set cmask, inv and edge beside the code; Arm only the code.
	ENCODING["x86"] = "^0x..[08][04]"
	ENCODING["arm64"] = "^0x0000"
	split("architectural standard enhanced", TIER_NAME, " ")
	for (i = 1; i <= 3; i++)
		TIER[TIER_NAME[i]] = i
	ASCII[""] = 0
	for (i = 32; i < 127; i++)
		ASCII[sprintf("%c", i)] = i

	if (dir == "" || !(out == "library" || (out == "module" && arch in ENCODING)))
		fail("generate.awk", "give -v dir=TABLES with -v out=library, or with -v out=module -v arch=x86|arm64")

	load_platforms()
	if (out == "library") {
		load_generics()
		load_metrics()
		load_sums()
		load_other_names()
		load_machines()
	}
	print "/* Generated from the tables by generate.awk. Do not edit. */"
	if (out == "library")
		print_library()
	else
		print_module()
}
