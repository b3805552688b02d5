/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The inside of a part, for this folder only. A streamed file is a valid trace at every moment:
 *
 *   header | room to grow | CPU 0's region ... | CPU 1's region ... | reserve
 *
 * A file system without sparse files gets a spool file for each CPU instead of a region. A
 * compressed file has the same layout, with chunks in place of the pages.
 */
#ifndef FLYREC_FILE_PART_PRIVATE_H
#define FLYREC_FILE_PART_PRIVATE_H

#include <stdatomic.h>

#include "file/part.h"

/* A new file that is being filled, to take the partial file's place. */
#define SUFFIX_COPY SUFFIX_PART ".all"

#define PART_FIRST_REGION HEADER_MAX_SIZE

/* Blocks for this many bytes of names are reserved at the start, so a full disk can finish. */
#define PART_RESERVED_NAMES (256 * KIB)

/* Formats and symbols, encoded for the start of a file. */
struct packed_metadata {
	struct buffer bytes;
	uint64_t edition;
};

/* The first three match size, sealed and synced in struct stream. */
struct chunk_counts {
	uint32_t written;
	uint32_t sealed;
	uint32_t synced;
	uint32_t listed; /* by the count on disk */
};

struct tail {
	uint32_t events;  /* in the last page, if more may join them; else 0 */
	uint32_t counted; /* the same, when the stat was last brought up to date */
	uint32_t joined;  /* those of them that wait for the new head */
	uint8_t head[16]; /* the page's time and length */
};

/* Sizes count from @offset, and are those on disk. */
struct stream {
	int fd; /* the part's own, or a spool's, which is -1 until there is data */
	uint64_t offset;
	uint64_t size;
	uint64_t sealed; /* what the running fdatasync covers */
	uint64_t synced;
	uint64_t allocated;
	uint64_t scanned;	/* bytes whose pids are in the part's pids */
	uint64_t offered;	/* events, kept or lost, by the kernel's count */
	bool counted_by_kernel; /* stat.events came from the kernel, not from the pages */
	uint64_t read_earlier;	/* events that went into the session's earlier files */
	struct cpustat stat;
	bool chunked;
	struct chunk_counts chunks;
	struct tail tail;
	size_t left_out;    /* of a dump's pages: the oldest, for which there is no room */
	uint64_t unwritten; /* events after its last page that the file refused; or UNCOUNTED */
	uint64_t unwritten_until;
};

/* Where the pieces of a partial file's header lie. */
struct live_layout {
	struct header_map map;
	uint64_t slots_offset;
	uint64_t slots_size;
	struct buffer trailer;
};

struct part {
	struct location location;
	int fd;
	const struct credentials *owner;
	struct progress *progress;
	struct header header;
	struct header_map map;
	struct page_layout layout;
	struct stream *streams;
	const struct dump_pages *memory; /* a dump's pages, and their counts */
	const struct checkpoint *counts;
	struct buffer latency_text;

	bool has_new_metadata;	       /* @metadata is not written yet */
	struct header metadata;	       /* its buffers are borrowed */
	struct buffer packed_metadata; /* as it will be in a compressed file */
	struct buffer used_symbols;
	uint64_t metadata_edition; /* of the metadata on disk */
	uint64_t created_edition;  /* that the file began with, whole or not */
	bool defers_symbols;
	struct file_range missing_symbols;
	struct names *names;
	struct names *own_names;

	bool live;    /* the header on disk is not yet the final one */
	bool resumed; /* another process began the file, and its header is left as it is */
	bool renamed; /* the file was found without ".part" */
	bool keeps_cache;
	bool is_temporary;
	int level; /* of the compression, which a file does not tell */
	bool numbered;
	bool with_tgids;
	bool may_trim;
	const gid_t *group;
	uint64_t region_size; /* 0 with spools */
	uint64_t largest_file;
	uint64_t max_size;
	uint64_t size_limit; /* the lesser of max_size and --rotate-size; or 0 */
	uint64_t min_free;
	uint64_t symbol_reserve; /* for symbols that only the finished file will have */

	struct counts *pids; /* of the events in the scanned pages, or NULL */
	uint64_t names_after_trim;
	uint64_t unscanned_before;
	unsigned int trim_rounds;

	size_t name_blocks; /* on disk */
	uint64_t slots_offset;
	uint64_t slots_size;
	struct buffer trailer; /* as it is on disk */
	uint64_t history_edition;
	struct packed_metadata next_metadata;
	bool needs_new_layout;
	bool header_is_torn;	   /* a journal has yet to be replayed */
	atomic_size_t header_size; /* if it were finished now, without names and their history */

	bool is_cut_short; /* nothing is known of what came after its pages */
	enum hole_cause cut_by;
};

/* The bytes that a ring's pages take in the finished file, where they are page-aligned. */
static inline uint64_t stream_footprint(const struct part *part, const struct stream *stream)
{
	return round_up(stream->size, part->layout.size);
}

/* Sets @error from errno, for an @action such as "write". */
int part_error(const struct part *part, const char *action, struct error *error);
void part_warn_if_public(const struct part *part);

/* Allocates an empty struct stream for each ring in the header. */
int part_make_streams(struct part *part, struct error *error);

/* fdatasyncs the pages. On failure, cuts each ring's pages back to the last synced size. */
int part_sync_pages(struct part *part, struct error *error);

/* The same in three steps. part_sync_sealed() may run while pages are appended. */
void part_seal(struct part *part);
int part_sync_sealed(struct part *part, struct error *error);
void part_roll_back(struct part *part);

int part_write_first_header(struct part *part, struct error *error);

/*
 * Brings the header on disk up to date with the synced pages, their stats, the names and the notes.
 * If the part @finishes_next, that is not worth a new layout.
 */
int part_update_header(struct part *part, bool finishes_next, struct error *error);
/* Completes the writing of a new layout, if that has failed half way. */
int part_settle_header(struct part *part, struct error *error);
/* Takes over the layout's trailer. */
void part_take_layout(struct part *part, struct live_layout *layout);
/* Takes over @text, unless it has failed. */
void part_replace_text(struct part *part, struct header_text *old, struct buffer *text);

bool part_leaves_symbols_out(const struct part *part, struct metadata_view metadata);
/* For a part that is being written. It touches nothing that the sync thread owns. */
void part_pack_metadata(const struct part *part, struct metadata_view metadata,
			struct packed_metadata *packed);

/* holes.c: states what the file lacks after each ring's last page. */
void part_add_last_holes(struct part *part);

/* front.c: makes @metadata the new one. @symbols replaces its symbols, unless it is NULL. */
void part_choose_metadata(struct part *part, struct metadata_view metadata,
			  const struct buffer *symbols);

/* An upper bound on the new metadata's size in the file; and its bytes. */
uint64_t part_metadata_size(const struct part *part);
void part_encode_metadata(const struct part *part, struct buffer *out);
/* Writes it into a new file. Returns -1 with errno set. */
int part_write_metadata(struct part *part);

/* The finished file's bytes: for the task names known so far, and for everything else. */
uint64_t part_names_size(const struct part *part);
uint64_t part_size_without_names(const struct part *part);

/* Where the last region ends and the reserve begins. */
uint64_t part_tail(const struct part *part);

/* Reads the header's version text. Returns -1 for a partial file of an unknown layout. */
int part_parse_version(struct part *part, struct error *error);

/* space.c: picks the region size (0 means spools), and reserves the blocks for finishing. */
int geometry_choose(struct part *part, struct error *error);
int geometry_reserve(struct part *part, struct error *error);
uint64_t geometry_largest_file(int fd);

/* spool.c. Reopening leaves the ring without a descriptor if the CPU never had a spool. */
int spool_create(struct part *part, uint32_t index, struct error *error);
int spool_reopen(struct part *part, uint32_t index, struct error *error);
void spool_remove_all(const struct part *part);

/* Replaces the partial file by @header and the pages. Nothing is removed until that is synced. */
int spool_gather(struct part *part, const struct buffer *header, struct error *error);

/* How much more may be written. */
struct allowance {
	uint64_t bytes;		/* whole pages */
	enum end_reason reason; /* the limit that comes first */
	uint64_t min_free;	/* --min-free, with its default resolved */
	uint64_t spare;		/* free bytes above min_free */
};

struct allowance space_allowance(struct part *part);
struct allowance space_for_dump(const struct part *part);

/* Sets @error to say which limit has used the allowance up. */
int space_explain(const struct part *part, const struct allowance *allowance, struct error *error);

/* Allocates blocks ahead of @size more bytes, if there is plenty of room. */
void space_preallocate(struct part *part, struct stream *stream, uint64_t size,
		       const struct allowance *allowance);

/* Frees the blocks that were allocated and not written. Returns whether there were any. */
bool space_release(struct part *part);
/* Before a journal commits to a header that reaches to @end. Returns -1 with errno set. */
int space_grow_header(const struct part *part, uint64_t end);

/* chunks.c. These return -1 with errno set. Appending pads @chunk. */
uint64_t chunks_size_with(const struct stream *stream, const struct buffer *chunk);
int chunks_append(const struct part *part, struct stream *stream, struct buffer *chunk);
int chunks_mend_padding(const struct part *part, const struct stream *stream);
int chunks_write_count(const struct part *part, struct stream *stream, uint32_t count);

/* Makes each ring's count that of its synced chunks. Returns 1 if any has changed. */
int chunks_list_synced(struct part *part);

/* tail.c. @page has been appended, and later ones may join it. */
void tail_open(const struct part *part, struct stream *stream, const uint8_t *page);

/* Returns 1 if @page's events have joined the tail, and a sync must follow; -1 with errno set. */
int tail_join(const struct part *part, struct stream *stream, const uint8_t *page, uint8_t *spare);
int tail_commit(const struct part *part, struct stream *stream);
void tail_roll_back(struct stream *stream);

/* @stream's stat as the partial file has it. */
struct cpustat tail_leave_out(const struct part *part, const struct stream *stream);

/* readback.c: reads the pages that @stream's stat does not cover yet, and counts their events. */
int part_count_events(struct part *part, struct stream *stream, struct error *error);

typedef int page_visit_fn(void *context, const struct page_layout *layout, const uint8_t *page);

/*
 * Calls @visit for each page from *@position to @end, and advances it. Stops after about @most
 * bytes of the file. Like the next three, it returns -1 with errno set.
 */
int readback_walk(const struct part *part, const struct stream *stream, uint64_t *position,
		  uint64_t end, uint64_t most, page_visit_fn *visit, void *context);

/* Calls @visit for the last page, or for those of the last chunk. */
int readback_last_pages(const struct part *part, const struct stream *stream, page_visit_fn *visit,
			void *context);

/* Extends @stream over the whole pages or chunks that follow it within @room. */
int readback_take_later(const struct part *part, struct stream *stream, uint64_t room);

/* Reads chunks.listed. */
int readback_chunk_count(const struct part *part, struct stream *stream, uint64_t room);

/* Cuts @stream to its first @most whole chunks before @end; if it @unpacks, only intact ones. */
int readback_find_chunks(const struct part *part, struct stream *stream, uint64_t end,
			 uint32_t most, bool unpacks);

/* trim.c. Once names pile up, @forget gets the pids that have events. Each scan is bounded. */
void trim_names_at_checkpoint(struct part *part,
			      void (*forget)(void *context, const struct counts *pids),
			      void *context);
void trim_names_at_finish(struct part *part);

/* finish.c: writes an empty file's final header and places its pages. Fails with errno set. */
int finish_write_header(struct part *part);

#endif
