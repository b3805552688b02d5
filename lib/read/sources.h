/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The files that a command was given, and its warnings about them. */
#ifndef FLYREC_READ_SOURCES_H
#define FLYREC_READ_SOURCES_H

#include "read/source-file.h"

/* A session's open file and its window come after all its numbered files. */
#define SEQUENCE_OF_THE_PRESENT UINT64_MAX

/* Initialise to zero. */
struct sources {
	struct source_file **files; /* by boot, by recording, and then in the order of rotation */
	size_t count;
	size_t boots;
	struct strlist warnings;
};

/* Both ends are included. Times are by header_common_time(). */
struct range {
	size_t boot;
	uint64_t from;
	uint64_t to;
};

static inline bool range_touches(const struct range *range, const struct source_file *file)
{
	return file->boot == range->boot && source_file_touches(file, range->from, range->to);
}

/* Opens @path, unless that file is there already. struct source_file explains the rest. */
int sources_add(struct sources *sources, const char *path, const char *name, uint64_t sequence,
		struct error *error);
void sources_clear(struct sources *sources);

/* Returns the file at @path, or NULL. */
const struct source_file *sources_find(const struct sources *sources, const char *path);

/* For files of two boots. A session's sequence decides, since a machine's clock can start behind.
 */
bool sources_boot_is_later(const struct sources *sources, const struct source_file *one,
			   const struct source_file *other);

/* Each text is kept once. */
void sources_warn(struct sources *sources, const char *format, ...) PRINTF_LIKE(2);

/* Adds lines to @error that name the times which the files hold. Returns -1. */
int sources_explain(const struct sources *sources, struct error *error);

#endif
