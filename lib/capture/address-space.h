/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Dates one process's mappings. /proc shows what is mapped, and only late; events show when an
 * address got a new use, but not which. Times are by the trace's clock, and each function appends
 * lines of format/mapping-history.h to @news.
 */
#ifndef FLYREC_CAPTURE_ADDRESS_SPACE_H
#define FLYREC_CAPTURE_ADDRESS_SPACE_H

#include "format/mapping-history.h"

#define RECENT_PLACEMENTS 64

struct placement {
	uint64_t time;
	uint64_t start;
	uint64_t end;
};

/* Set @process and @since, and zero the rest. Only address-space.c touches that. */
struct address_space {
	uint32_t process;
	uint64_t since; /* all later placements are among the recent ones */

	struct placement recent[RECENT_PLACEMENTS];
	size_t placements;
	struct buffer text; /* of the mappings */
	struct mapping_history known;
	uint64_t confirmed_at;
	bool is_in_doubt;
	bool is_stale;
};

/* Takes back a mapping that an earlier recorder has written. */
void address_space_restore(struct address_space *space, const struct mapping *mapping);

/* Events from @from to @to are missing, so what has changed then cannot be dated. */
void address_space_doubt(struct address_space *space, uint64_t from, uint64_t to);

/* The kernel has found these addresses free, and has given them to a new mapping. */
void address_space_place(struct address_space *space, struct placement placement,
			 struct buffer *news);

/* At a birth, an exec or the end. It frees all that @space holds. */
void address_space_reset(struct address_space *space, uint64_t time, struct buffer *news);

/* Takes @lines of process_code_read(), begun at @time. Give it all events up to now first. */
void address_space_update(struct address_space *space, const struct buffer *lines, uint64_t time,
			  struct buffer *news);

/* Whether it needs an update even if the size of the process's code is unchanged. */
bool address_space_is_stale(const struct address_space *space);

size_t address_space_size(const struct address_space *space);

#endif
