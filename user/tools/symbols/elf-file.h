/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An ELF file and its debug information, through libdw. Nothing here uses the network. */
#ifndef GPMU_SYMBOLS_ELF_FILE_H
#define GPMU_SYMBOLS_ELF_FILE_H

#include "table.h"

/*
 * Fills in @symbols, or returns NULL if the file is not ELF. Separate debug files are sought beside
 * @path and in /usr/lib/debug, first in the directory @root unless that is -1.
 */
struct elf_file *elf_file_open(int fd, int root, const char *path, struct symbol_table *symbols);
void elf_file_close(struct elf_file *elf);

/* From an offset in the file to an address as its symbols count. False if it is not loaded. */
bool elf_file_address(const struct elf_file *elf, uint64_t offset, uint64_t *address);

/* Gives a C++ or Fortran function the name that it has in its source. */
void elf_file_decode(struct elf_file *elf, struct symbol *symbol);

/* The source file of an address, or NULL. */
const char *elf_file_line(struct elf_file *elf, uint64_t address, int *line);

#endif
