/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One header for the events of several files of one boot. */
#ifndef FLYREC_READ_MERGE_H
#define FLYREC_READ_MERGE_H

#include "read/sources.h"

/* Says why one header cannot describe the pages of both; or returns NULL. */
const char *merge_find_difference(const struct source_file *one, const struct source_file *other);

/*
 * Merges the formats and symbols of all @files, and the notes of those that @range touches. It
 * refuses by name the files that do not go together, and shows each whole header to @visit, the
 * latest first. The caller clears @header, after a failure too.
 */
struct merge {
	struct sources *sources;
	const struct source_file *const *files;
	size_t count;
	const struct range *range;
	int (*visit)(void *context, size_t index, const struct header *header);
	void *context;
};

int merge_headers(const struct merge *merge, struct header *header, struct error *error);

#endif
