/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The files that a command reads, known by their headers and the ends of their streams alone. */
#ifndef FLYREC_CONVERT_SOURCES_H
#define FLYREC_CONVERT_SOURCES_H

#include <sys/stat.h>

#include "base/text.h"
#include "convert/moment.h"
#include "format/span.h"

struct source {
	char *name;
	struct stat status;
	struct trace trace; /* with a brief header */
	struct span span;
	struct wall_clock clock;
	bool of_session; /* it was not named by itself */
	size_t timeline; /* sources with the same one have timestamps that can be compared */
};

/* Initialise to zero. */
struct sources {
	struct source **all; /* by timeline, and then by their first event */
	size_t count;
	size_t timelines;
	struct strlist warnings;
};

/* Opens @path, unless that file is there already. Messages call it @name. */
int sources_add(struct sources *sources, const char *path, const char *name, bool of_session,
		struct error *error);
void sources_clear(struct sources *sources);

/* The source that is the file at @path, or NULL. */
const struct source *sources_find(const struct sources *sources, const char *path);
/* For the user, beside the result. */
void sources_warn(struct sources *sources, const char *format, ...) PRINTF_LIKE(2);
/* Adds lines to @error that say which times the sources hold. */
int sources_explain(const struct sources *sources, struct error *error);

/* "DATE (TIMESTAMP)", or the timestamp alone. */
struct formatted source_time(const struct source *source, uint64_t time);

#endif
