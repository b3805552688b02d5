/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds the place for a uprobe in a program or a shared library, if probing there is safe. */
#ifndef FLYREC_KERNEL_ELF_SYMBOL_H
#define FLYREC_KERNEL_ELF_SYMBOL_H

#include "base/error.h"

/* Gives the offset in the file, which unlike an address does not depend on where it is loaded. */
int elf_symbol_offset(const char *path, const char *name, uint64_t *offset, struct error *error);

/*
 * Both succeed for an unreadable file, and leave it to the kernel. elf_check_offset() fails for an
 * offset that is really an address, by its value or, with @looks_like_address, by its form.
 */
int elf_check_offset(const char *path, uint64_t offset, bool looks_like_address,
		     struct error *error);
int elf_check_return_probe(const char *path, struct error *error);

#endif
