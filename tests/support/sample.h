/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Made-up traces, for tests of what needs no kernel. */
#ifndef FLYREC_TESTS_SUPPORT_SAMPLE_H
#define FLYREC_TESTS_SUPPORT_SAMPLE_H

#include <stdbool.h>
#include <stdint.h>

#include "file/part.h"
#include "format/header.h"
#include "format/page.h"
#include "read/trace-set.h"

#define SAMPLE_EVENT_ID 7
#define SAMPLE_PID 42
#define SAMPLE_EVENTS_IN_A_PAGE 5

struct sample_shape {
	bool big_endian;
	uint8_t long_size;
	uint32_t kernel_long_size;
	uint32_t page_size;
	uint32_t cpu_count;
	uint32_t further_buffers;
};

extern const struct sample_shape usual_shape;

void sample_header(const struct sample_shape *shape, struct header *header,
		   struct page_layout *layout);

/* Appends a page with a record of every kind. Its events begin at @time. */
void sample_page(const struct page_layout *layout, uint64_t time, struct buffer *out);

/* A whole file, in which stream N has N % 3 + 1 pages. Returns the number of events. */
uint64_t sample_file(const struct sample_shape *shape, struct buffer *out);

/* The same, with @options, which are encoded, before the header's own. */
uint64_t sample_file_with(const struct sample_shape *shape, const struct buffer *options,
			  struct buffer *out);

/*
 * Encodes an option. @spec is "ID=TEXT", or "ID:" and numbers with commas, each of 8 bytes or,
 * with a "w" after it, of 4.
 */
void sample_option(const char *spec, bool big_endian, struct buffer *options);

/* Makes @path's partial file, with @pages on each CPU and a checkpoint after them. */
struct part *sample_part(const char *path, uint64_t max_size, uint32_t pages,
			 struct progress *progress);

/* The whole of a file in memory, open for reading. The caller closes it in any case. */
struct sample_set {
	struct sources sources;
	struct trace_set *set;
};

int sample_set_open(struct sample_set *sample, const void *data, size_t size, unsigned int flags,
		    struct error *error);
void sample_set_close(struct sample_set *sample);

/* A descriptor of a file in memory that holds @data. */
int sample_descriptor(const void *data, size_t size);

#endif
