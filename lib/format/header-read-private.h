/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the readers of the two file versions share. */
#ifndef FLYREC_FORMAT_HEADER_READ_PRIVATE_H
#define FLYREC_FORMAT_HEADER_READ_PRIVATE_H

#include "format/header.h"
#include "format/input.h"

struct header_reading {
	struct input input; /* the file */
	uint64_t file_size;
	struct header *header;
	struct header_map *map;
	bool brief;
	bool has_clock_option;
	size_t format_count;
	size_t option_count;
	struct strlist stats; /* the CPUSTAT options, which wait until the buffers are known */
	struct buffer last_boot;
};

/* Reads one of the parts from HEADER_OPTION_HEADERS to HEADER_OPTION_NAMES. */
void header_read_part(struct header_reading *reading, struct input *input, enum header_option part);

/* Once all buffers and options are known. */
void header_make_streams(struct header_reading *reading, uint64_t cpu_count);

/* For the options that both versions have. It may take @payload over. */
void header_take_option(struct header_reading *reading, uint64_t id, struct buffer *payload);
void header_assign_stats(struct header *header, const struct strlist *stats);

/* Moves the symbols to where the LAST_BOOT_INFO option has them. Returns -1 without memory. */
int header_move_symbols(struct header *header, const char *last_boot);

/* These go on after the page size. */
void header_read_v6(struct header_reading *reading);
void header_read_v7(struct header_reading *reading);

#endif
