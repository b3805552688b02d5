/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The partial file, which is a valid trace at every moment; see docs/file-format.md.
 *
 *   header | more names ... | CPU 0's region ... | CPU 1's region ... | reserve
 *
 * A file system without sparse files gets a spool file for each CPU instead of a region.
 */
#ifndef FLYREC_FILE_PART_H
#define FLYREC_FILE_PART_H

#include "file/location.h"
#include "format/names.h"
#include "format/page.h"
#include "status/progress.h"

#define PART_FIRST_REGION HEADER_MAX_SIZE

/* The pages of one CPU in one buffer. Sizes count from @offset. */
struct stream {
	int fd; /* the part's own, or a spool's, which is -1 until there is data */
	uint64_t offset;
	uint64_t size;
	uint64_t sealed; /* what the sync that is under way covers */
	uint64_t synced;
	uint64_t allocated;
	uint64_t scanned;	/* for the part's pids */
	uint64_t offered;	/* events, kept or lost, by the kernel's count */
	bool counted_by_kernel; /* some of the stat's events were not seen in the pages */
	uint64_t read_earlier;	/* events that went into the session's earlier files */
	struct cpustat stat;
};

struct part {
	struct location location;
	int fd;
	struct header header;
	struct header_map map;
	struct page_layout layout;
	const struct header *front; /* borrowed while one is to be written, and else NULL */
	uint64_t front_edition;	    /* of the one on disk */
	struct names *names;
	struct stream *streams;

	bool live;	      /* the header on disk is not yet the final one */
	bool resumed;	      /* another process began it, and its header is left as it is */
	bool keeps_cache;     /* dropping synced pages from it can put work on every CPU */
	uint64_t region_size; /* 0 with spools */
	uint64_t largest_file;
	uint64_t max_size; /* of the finished file, or 0 */

	uint64_t size_limit;	 /* that or --rotate-size, whichever is less; or 0 */
	uint64_t symbol_reserve; /* for symbols that only the finished file will have */

	struct counts *pids; /* of the events in the scanned pages, or NULL */
	uint64_t names_after_trim;
	uint64_t unscanned_before;
	unsigned int trim_rounds;
	size_t name_blocks; /* on disk */

	bool with_tgids;	    /* these two go into the finished file only */
	struct buffer latency_text; /* if it has any data, it stands in place of the pages */

	uint64_t slots_offset;
	uint64_t slots_size;
	struct buffer trailer; /* as it is on disk */
};

int part_init(struct part *part, struct error *error);
/* For another file of the same recording. The caller clears @part, after a failure too. */
int part_init_like(struct part *part, const struct part *base_path, struct error *error);
/* Lets go of the file and its directory. */
void part_close(struct part *part);
void part_clear(struct part *part);

/* For a part with its target, header, front and layout: makes the file, and writes its header. */
int part_create(struct part *part, struct error *error);

/* Makes a new file and its name last. */
int part_sync_creation(const struct part *part, struct error *error);
void part_warn_if_public(const struct part *part, struct progress *progress);

/* Makes the streams that the header has, all empty. */
int part_make_streams(struct part *part, struct error *error);

/* Makes the pages last. If that fails, the streams go back to what the last call made last. */
int part_sync_pages(struct part *part, struct error *error);

/* The same in three steps, of which the second can run while pages are added. */
void part_seal(struct part *part);
int part_sync_sealed(struct part *part, struct error *error);
void part_roll_back(struct part *part);

/* Brings the header on disk up to the synced pages, their stats and the names. */
int part_update_header(struct part *part, struct error *error);

/* Reads the pages that a stream's stat does not cover yet, and counts their events. */
int part_count_events(struct part *part, struct stream *stream, struct error *error);

uint64_t part_data_size(const struct part *part);

/* Calls @visit for each page of @size bytes from @start. Returns -1 with errno set. */
int part_walk_pages(const struct part *part, const struct stream *stream, uint64_t start,
		    uint64_t size, int (*visit)(void *context, const uint8_t *page), void *context);

/* What the finished file takes for the names known so far, and for all else. */
uint64_t part_names_size(const struct part *part);
uint64_t part_size_without_names(const struct part *part);

/* What the finished header takes. Under a size limit, names count only up to their share of it. */
uint64_t part_header_size(const struct part *part);

/* Where the last region ends and the reserve begins. */
uint64_t part_tail(const struct part *part);

/* Where names go that the header has no slot for. */
uint64_t part_annex(const struct part *part);

/* Reads the header's version text. Returns -1 for a partial file of an unknown layout. */
int part_parse_version(struct part *part, struct error *error);

/* Sets @error from errno, for an @action such as "write". */
int part_error(const struct part *part, const char *action, struct error *error);

#endif
