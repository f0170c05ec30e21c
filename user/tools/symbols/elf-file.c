// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include "elf-file.h"
#include "message.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define DEBUG_SERVERS "DEBUGINFOD_URLS"

/* The C++ runtime's, whose header is not C. */
char *demangle(const char *name, char *buffer, size_t *size, int *status) __asm__("__cxa_demangle");

struct elf_file {
	Dwfl_Callbacks callbacks;
	char *debug_path;
	Dwfl *dwfl;
	Dwfl_Module *module;
	Elf *elf;
	GElf_Addr bias; /* from the file's addresses to libdwfl's */
};

/* libdw would ask those servers. The variable stays, for commands that are yet to run. */
static int find_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			   const char *path, const char *link, GElf_Word checksum, char **found)
{
	const char *value = getenv(DEBUG_SERVERS);
	char *servers = value ? xstrdup(value) : NULL;
	int fd;

	unsetenv(DEBUG_SERVERS);
	fd = dwfl_standard_find_debuginfo(module, data, name, base, path, link, checksum, found);
	if (servers)
		setenv(DEBUG_SERVERS, servers, 1);
	free(servers);
	if (fd >= 0)
		fcntl(fd, F_SETFD, FD_CLOEXEC);
	return fd;
}

/* A symbol without a size may be followed by anything, and so names nothing. */
static void read_symbols(const struct elf_file *elf, struct symbol_table *symbols)
{
	const int count = dwfl_module_getsymtab(elf->module);

	for (int i = 0; i < count; i++) {
		GElf_Addr address;
		GElf_Word section;
		GElf_Sym symbol;
		const char *name = dwfl_module_getsym_info(elf->module, i, &symbol, &address,
							   &section, NULL, NULL);
		const int type = name ? GELF_ST_TYPE(symbol.st_info) : STT_OBJECT;

		if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
		    section == SHN_UNDEF || section == SHN_ABS)
			continue;
		symbols_add(symbols, address - elf->bias, symbol.st_size, name,
			    2 * (int)strspn(name, "_") +
				    (GELF_ST_BIND(symbol.st_info) == STB_LOCAL));
	}
	symbols->has_aliases = true;
	symbols_sort(symbols);
}

struct elf_file *elf_file_open(int fd, int root, const char *path, struct symbol_table *symbols)
{
	char *top = root < 0 ? xstrdup("") : xasprintf("/proc/self/fd/%d", root);
	char *whole = xasprintf("%s%s", top, path);
	struct elf_file *elf = xcalloc(1, sizeof(*elf));
	const int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);

	elf->debug_path = xasprintf(":.debug:%s" DEBUG_DIRECTORY ":" DEBUG_DIRECTORY, top);
	elf->callbacks = (Dwfl_Callbacks){ .find_debuginfo = find_debug_file,
					   .section_address = dwfl_offline_section_address,
					   .debuginfo_path = &elf->debug_path };
	elf->dwfl = allocated(dwfl_begin(&elf->callbacks));
	if (copy >= 0)
		elf->module = dwfl_report_elf(elf->dwfl, path, whole, copy, 0, true);
	if (copy >= 0 && !elf->module)
		close(copy);
	free(whole);
	free(top);
	if (elf->module && !dwfl_report_end(elf->dwfl, NULL, NULL))
		elf->elf = dwfl_module_getelf(elf->module, &elf->bias);
	if (!elf->elf) {
		elf_file_close(elf);
		return NULL;
	}
	read_symbols(elf, symbols);
	return elf;
}

void elf_file_close(struct elf_file *elf)
{
	if (!elf)
		return;
	dwfl_end(elf->dwfl);
	free(elf->debug_path);
	free(elf);
}

bool elf_file_address(const struct elf_file *elf, uint64_t offset, uint64_t *address)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
			*address = offset - segment.p_offset + segment.p_vaddr;
			return true;
		}
	return false;
}

/* Finds the unit that has *@address, which it changes to how the debug information counts. */
static bool find_unit(struct elf_file *elf, uint64_t *address, Dwarf_Die *die)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Addr bias;
	Dwarf *dwarf = dwfl_module_getdwarf(elf->module, &bias);

	if (!dwarf)
		return false;
	*address += elf->bias - bias;
	if (dwarf_addrdie(dwarf, *address, die))
		return true;
	/* Clang writes no index of addresses. */
	while (!dwarf_get_units(dwarf, unit, &unit, NULL, NULL, die, NULL))
		if (dwarf_haspc(die, *address) > 0)
			return true;
	return false;
}

static bool is_fortran(struct elf_file *elf, uint64_t address)
{
	Dwarf_Die unit;
	const int language = find_unit(elf, &address, &unit) ? dwarf_srclang(&unit) : -1;

	return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
	       language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
	       language == DW_LANG_Fortran08;
}

void elf_file_decode(struct elf_file *elf, struct symbol *symbol)
{
	char *name = symbol->name, *end = strchrnul(name + 1, '@'), *decoded = NULL;
	const char *procedure = strstr(name, "_MOD_");
	int status;

	symbol->decoded = true;
	*end = '\0';
	if (!strncmp(name, "_Z", 2))
		decoded = demangle(name, NULL, NULL, &status);
	else if (!strncmp(name, "__", 2) && procedure && procedure > name + 2)
		decoded = xasprintf("%.*s::%s", (int)(procedure - name - 2), name + 2,
				    procedure + strlen("_MOD_"));
	else if (end > name + 1 && end[-1] == '_' && end[-2] != '_' &&
		 is_fortran(elf, symbol->start))
		end[-1] = '\0';
	if (decoded) {
		free(name);
		symbol->name = decoded;
	}
}

const char *elf_file_line(struct elf_file *elf, uint64_t address, int *line)
{
	Dwarf_Die unit;
	Dwarf_Line *found = find_unit(elf, &address, &unit) ? dwarf_getsrc_die(&unit, address) :
							      NULL;

	return found && !dwarf_lineno(found, line) && *line ? dwarf_linesrc(found, NULL, NULL) :
							      NULL;
}
