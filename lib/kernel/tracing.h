/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The top directory of tracefs, and its files by their paths from there. */
#ifndef FLYREC_KERNEL_TRACING_H
#define FLYREC_KERNEL_TRACING_H

#include <limits.h>

#include "format/header.h"

/* Larger than any text that the kernel gives; kallsyms is the longest. */
#define KERNEL_TEXT_LIMIT (96 * MIB)

struct tracefs_instance;

struct tracing {
	int fd;
	char path[PATH_MAX];
};

/*
 * Opens @directory, or the usual place if it is NULL. If nothing is mounted at the usual place,
 * this makes a mount that is attached nowhere and ends with the descriptor.
 */
int tracing_open(struct tracing *tracing, const char *directory, struct error *error);
void tracing_close(struct tracing *tracing);

int tracing_read(const struct tracing *tracing, const char *file, struct buffer *out,
		 struct error *error);

bool tracing_has(const struct tracing *tracing, const char *file);

/*
 * Returns -1 with errno set. Without @append the file is opened with O_TRUNC, which deletes every
 * entry of a list, including other programs'.
 */
int tracing_write(const struct tracing *tracing, const char *file, const char *text, bool append);

/*
 * Adds the last entry of @instance's error_log to @error, if it mentions @subject. A NULL @instance
 * is the top level. Returns -1.
 */
int tracing_add_explanation(const struct tracing *tracing, struct tracefs_instance *instance,
			    const char *subject, struct error *error);

uint64_t machine_memory(void);

/* Adds the cause or the fix to a "permission denied" from tracefs. Returns -1. */
int tracing_explain_refusal(struct error *error);

int read_boot_id(char boot_id[BOOT_ID_SIZE], struct error *error);

#endif
