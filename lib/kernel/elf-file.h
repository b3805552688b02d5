/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The functions of a program or a shared library, wherever their names are kept. Needs libelf. */
#ifndef FLYREC_KERNEL_ELF_FILE_H
#define FLYREC_KERNEL_ELF_FILE_H

#include <stdint.h>

#include "base/error.h"

struct elf_file;

struct elf_function {
	const char *symbol; /* valid until the file is closed */
	uint64_t address;
	uint64_t size;
	uint64_t entry; /* the address that every call passes */
	bool is_thumb;
	bool is_indirect; /* an IFUNC */
	bool is_obsolete; /* programs that are linked today get another version */
};

/* Where the names are, from the most to the least official. */
enum elf_table { TABLE_EXPORTED, TABLE_OWN, TABLE_DEBUG_FILE, TABLE_GO, ELF_TABLES };

typedef void elf_function_fn(void *context, const struct elf_function *function);

struct elf_file *elf_file_open(const char *path, struct error *error);
void elf_file_close(struct elf_file *file);

void elf_file_list(struct elf_file *file, enum elf_table table, elf_function_fn *found,
		   void *context);

/* Whether it has TABLE_OWN. */
bool elf_file_has_symbols(const struct elf_file *file);

/* That of its debug file, once TABLE_DEBUG_FILE has found one; else its own. */
int elf_file_debug_descriptor(const struct elf_file *file);

bool elf_file_is_go(const struct elf_file *file);

/* Returns the offset in the file of the code at @address, or 0 if there is none. */
uint64_t elf_file_offset_of(const struct elf_file *file, uint64_t address);

/* The reverse. */
uint64_t elf_file_address_of(const struct elf_file *file, uint64_t offset);

/* Where the instruction before @return_address leads, if it looks like a direct call; or 0. */
uint64_t elf_file_find_callee(const struct elf_file *file, uint64_t return_address);

#endif
