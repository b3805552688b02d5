/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Opens a file that a process or a trace names, and tells which build of a program it is. Anyone
 * may have made the file, so this reads a few headers of bounded size, and uses no ELF library.
 */
#ifndef FLYREC_KERNEL_PROGRAM_FILE_H
#define FLYREC_KERNEL_PROGRAM_FILE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#define LONGEST_BUILD_ID 64

/*
 * The build id in hexadecimal. Without one, "@INODE:CTIME", which only that very file has, and only
 * until it is changed.
 */
struct program_id {
	char text[2 * LONGEST_BUILD_ID + 1];
};

/* Returns a descriptor for reading, or -1. A device or a FIFO is not opened, and gives ENOEXEC. */
int program_file_open(const char *path, struct stat *status);

struct program_id program_file_id(int fd, const struct stat *status);

/* Finds the address that the file's symbols give to the start of a mapping of its code. */
bool program_file_locate(int fd, uint64_t offset, uint64_t size, uint64_t *address);

#endif
