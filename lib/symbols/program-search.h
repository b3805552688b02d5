/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where this machine may have the files that a trace names. */
#ifndef FLYREC_SYMBOLS_PROGRAM_SEARCH_H
#define FLYREC_SYMBOLS_PROGRAM_SEARCH_H

#include "base/strlist.h"
#include "format/mapping-history.h"

/* Set @directories, and zero the rest. */
struct program_search {
	struct strlist directories; /* of --symbols */
	struct strlist roots;	    /* of the containers that run now */
	bool has_roots;
};

void program_search_clear(struct program_search *search);

/* Returns whether it wants more. */
typedef bool program_found_fn(void *context, int fd);

/* Offers each file that has the id of @mapping, programs first. Returns whether there was one. */
bool program_search_run(struct program_search *search, const struct mapping *mapping,
			program_found_fn *found, void *context);

/* Opens the map of a JIT, or returns -1. Its pid means something only in @is_this_boot. */
int program_search_jit(const struct program_search *search, const struct mapping *mapping,
		       bool is_this_boot);

#endif
