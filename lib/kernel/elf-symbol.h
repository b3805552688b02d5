/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds a function in a program or a shared library, for a uprobe. */
#ifndef FLYREC_KERNEL_ELF_SYMBOL_H
#define FLYREC_KERNEL_ELF_SYMBOL_H

#include "base/error.h"

/* Gives the offset in the file, which unlike an address does not depend on where it is loaded. */
int elf_symbol_offset(const char *path, const char *symbol, uint64_t *offset, struct error *error);

#endif
