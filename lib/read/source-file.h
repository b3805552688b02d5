/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A file that a command reads, known by its brief header and the two ends of each stream. Times are
 * by header_common_time().
 */
#ifndef FLYREC_READ_SOURCE_FILE_H
#define FLYREC_READ_SOURCE_FILE_H

#include <sys/stat.h>

#include "read/time-text.h"
#include "read/walk.h"

struct stream_ends {
	bool has_events;
	uint64_t first;
	uint64_t last;
	struct page_loss first_loss; /* before the first event */

	/* From the CPUSTAT; see struct cpustat. */
	bool has_counters;
	bool lost_exact;
	bool trimmed;
	uint64_t earlier;
	uint64_t events;
	uint64_t lost;
	uint64_t waiting; /* in the ring, when the file ended */
};

struct source_file {
	char *name;
	struct stat status;
	struct trace trace;
	struct wall_clock clock;
	struct stream_ends *streams;
	bool is_cut; /* it states every hole that its pages' marks do not give exactly */
	bool has_events;
	uint64_t first;
	uint64_t last;
	uint64_t earlier; /* events of all streams in the files that were rotated before it */

	/* For sources.c to set. */
	uint64_t sequence;	  /* in its session; 0 if it was named by itself */
	size_t boot;		  /* files of one boot and one clock have the same number */
	uint64_t recording_start; /* the first time of any file with the same trace id */
};

/* Returns a descriptor of a regular file. */
int source_file_open_descriptor(const char *path, const char *name, struct stat *status,
				struct error *error);

/* Messages call the file @name. Damaged pages are passed over. */
struct source_file *source_file_open(const char *path, const char *name, struct error *error);
void source_file_close(struct source_file *file);

static inline bool source_file_touches(const struct source_file *file, uint64_t from, uint64_t to)
{
	return file->has_events && file->first <= to && file->last >= from;
}

static inline bool source_files_share_recording(const struct source_file *one,
						const struct source_file *other)
{
	return one == other || (one->trace.header.trace_id == other->trace.header.trace_id &&
				!one->is_cut && !other->is_cut);
}

/* Sorts files of one boot in the order in which they hold the events of @stream. */
void source_files_order(const struct source_file **files, size_t count, uint32_t stream);

/* About what its pages take once they are unpacked. */
double source_file_page_bytes(const struct source_file *file);

/* From then on, no CPU's events were overwritten, or are in the file before. */
uint64_t source_file_complete_from(const struct source_file *file);

/* The time of day, if it is known, and the timestamp. */
struct formatted source_file_time(const struct source_file *file, uint64_t time);

#endif
