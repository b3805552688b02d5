/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A trace file until it is complete: FILE.part. Its directory is always accessed with its
 * owner's credentials. docs/file-format.md has the layout.
 */
#ifndef FLYREC_FILE_PART_H
#define FLYREC_FILE_PART_H

#include <sys/stat.h>

#include "base/credentials.h"
#include "file/location.h"
#include "file/pages.h"
#include "format/coverage.h"
#include "format/names.h"
#include "format/page.h"
#include "status/progress.h"

struct part;

#define PART_DELETED "something deleted the partial file; its events are kept, and it is made again"

struct part_setup {
	int dir_fd; /* or -1; if set, only the path's last component counts */
	const char *path;
	const struct credentials *owner;
	struct progress *progress;
	const struct header *description; /* NULL for a file that will be reopened */
	struct page_layout layout;
	struct names *names; /* borrowed; or NULL for a table of its own */
	uint64_t max_size;   /* these two are 0 for no limit */
	uint64_t rotate_size;
	uint64_t min_free; /* or MIN_FREE_DEFAULT */
	int level;	   /* of the compression, for a file that will be reopened */
	bool keeps_cache;  /* dropping synced pages from the page cache can put work on every CPU */
	bool is_temporary; /* a dump that is read at once and then removed, and needs no sync */
	bool numbered;	   /* the file is one of a series */
	bool with_tgids;
	const gid_t *group; /* that may read the finished file; or NULL */
};

/* Formats and symbols, borrowed from their holder. */
struct metadata_view {
	const struct header *header;
	uint64_t edition; /* changes with the header */
	bool only_used_symbols;
	bool may_drop_symbols; /* a small file of a series keeps only the used ones */
	struct packed_symbols *packed_symbols; /* of the header's; or NULL */
};

/* Opens the directory, and touches no file. */
struct part *part_new(const struct part_setup *setup, struct error *error);
void part_free(struct part *part);

/* Removes the partial file, if this object has one open. Accepts NULL. */
void part_remove(struct part *part);

const struct location *part_location(const struct part *part);
const struct header *part_header(const struct part *part);
struct page_layout part_layout(const struct part *part);
struct names *part_names(struct part *part);
void part_set_date(struct part *part, int64_t date_us);
void part_set_trigger(struct part *part, const struct firing *trigger);

/* While a writer runs, these come with its checkpoints instead. */
void part_set_wall_clock(struct part *part, const struct wall_clock *wall_clock);
void part_set_remark(struct part *part, const char *remark);
void part_set_coverage(struct part *part, const struct buffer *text);

void part_set_other_options(struct part *part, const struct buffer *options);

/* Nothing is known of what came after the pages that the part has when it is finished. */
void part_set_cut_short(struct part *part, enum hole_cause cause);

/* Just before a rotated file is finished: adds to its coverage that the recording continues. */
void part_set_continued(struct part *part);

/* Someone has deleted the open file. Its pages are still there, and finishing makes it again. */
bool part_is_deleted(const struct part *part);

/* Sizes on disk of: the pages; the header; the whole file if it were finished now. */
uint64_t part_data_size(const struct part *part);
uint64_t part_header_bytes(const struct part *part);
uint64_t part_expected_size(const struct part *part);

/* The most bytes that one ring's pages may take. */
uint64_t part_stream_capacity(const struct part *part);
uint64_t part_count_lost(const struct part *part);
int part_stat(const struct part *part, struct stat *status);

/* For streaming: makes the file and writes its header. writer.h appends to it. */
int part_create(struct part *part, struct metadata_view metadata, struct error *error);

/* Before part_create(), and after it: the symbols may come late, but before any page. */
void part_defer_symbols(struct part *part);
int part_write_symbols(struct part *part, struct metadata_view metadata, struct error *error);

/* fsyncs a new file and its directory. */
int part_sync_creation(const struct part *part, struct error *error);

/* For the new file of a rotation: stores what the earlier files have counted. */
int part_continue(struct part *part, const struct checkpoint *boundary, struct error *error);

/* For the old file of a rotation: takes over @names, and reports to @progress from now on. */
void part_detach(struct part *part, struct names *names, struct progress *progress);

/* For a dump, whose sizes are known: borrows a run of pages in memory for each ring. */
void part_set_pages(struct part *part, const struct dump_pages *streams);
/* After part_set_metadata(): works out the size of the dump, compressed if it is to be. */
int part_measure_dump(struct part *part, struct error *error);
uint64_t part_dump_size(const struct part *part);

/* Writes the dump in one pass. If it @may_trim, a disk that is too full gets the newest pages. */
int part_write_dump(struct part *part, const struct checkpoint *counts, bool may_trim,
		    struct error *error);

/* A latency tracer's text stands in place of the pages. Takes over @text. */
void part_set_text(struct part *part, struct buffer *text);

/*
 * Chooses the final formats and symbols. Returns false if those on disk will do; otherwise
 * @metadata must stay valid until the part is finished.
 */
bool part_set_metadata(struct part *part, struct metadata_view metadata);

/* 0 unless part_set_metadata() has cut the symbols down. */
size_t part_used_symbols_size(const struct part *part);

/* Writes the final header, closes the gaps, renames the file and reports its counts. */
int part_finish(struct part *part, struct error *error);

/* For recovery. Returns 1 if it opened FILE.part, and 0 if only the renamed FILE exists. */
int part_open_existing(struct part *part, struct error *error);

/*
 * Loads the open file. Interrupted finishing is resumed; a live file gains the whole pages written
 * after its last checkpoint. Fails, changing nothing, if a non-zero @trace_id is not the file's.
 */
int part_reopen(struct part *part, uint64_t trace_id, struct error *error);

/* Makes a reopened live file take checkpoints again, as if this process had created it. */
int part_resume(struct part *part, struct error *error);

/* What a reopened file holds of one ring, and how many of its events came before the file. */
const struct cpustat *part_stream_counts(const struct part *part, uint32_t index);

/*
 * After a crash: whether events may have left the @ring and not reached the reopened file. With
 * @was_reset, its counters may have begun anew during the session, and prove nothing.
 */
bool part_find_crash_hole(const struct part *part, uint32_t index, const struct tally *ring,
			  bool was_reset, struct hole *hole);

/* Tells a reopened file how many events have been read from a ring by now. */
void part_set_read(struct part *part, uint32_t index, uint64_t read);

/* Whether the header on disk is not yet the final one. */
bool part_is_live(const struct part *part);
bool part_has_torn_header(const struct part *part);
bool part_has_trace_id(struct part *part, uint64_t trace_id);

/* Moves a reopened file's formats and symbols into @to. */
void part_give_metadata(struct part *part, struct header *to);

/* `flyrec recover`. @path may lack its ".part". The result and its state go to @progress. */
void part_repair(const char *path, struct progress *progress);

#endif
