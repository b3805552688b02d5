/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Small text files that can be rewritten when their file system is full. Each is padded with spaces
 * to the size that is reserved for it. All of these fail with errno set.
 */
#ifndef FLYREC_STATE_RESERVED_FILE_H
#define FLYREC_STATE_RESERVED_FILE_H

#include "base/buffer.h"

/* Creates a blank file of @size bytes, unless @name exists. */
int reserved_file_create(int dir_fd, const char *name, size_t size);

/* Writes an existing file in place, so a crash can tear it. */
int reserved_file_write(int dir_fd, const char *name, const struct buffer *text);

/* Creates @name and the spare that reserved_file_replace() swaps it with, unless they exist. */
int reserved_file_create_pair(int dir_fd, const char *name, size_t size);

/* Replaces the text of such a pair atomically. */
int reserved_file_replace(int dir_fd, const char *name, const struct buffer *text);

/* Reads the text without its padding. */
int reserved_file_read(int dir_fd, const char *name, struct buffer *text);

#endif
