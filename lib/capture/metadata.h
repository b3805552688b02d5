/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * All that a session's files hold besides pages: the description of the machine and its buffers,
 * event formats, symbols and task names. Unloading a module removes its formats and symbols, so
 * they are refreshed during the recording, and kept for files that began earlier.
 */
#ifndef FLYREC_CAPTURE_METADATA_H
#define FLYREC_CAPTURE_METADATA_H

#include "capture/capture.h"
#include "capture/time-of-day.h"
#include "file/part.h"
#include "format/process-maps.h"
#include "kernel/kallsyms.h"
#include "options/settings.h"

struct metadata;

struct metadata_setup {
	struct capture *capture;
	struct names *names;
	enum symbol_choice symbols;
	uint64_t trace_id;
	int64_t time_offset;
	bool date;
	struct storage storage;
	bool symbols_chosen;
	bool symbols_can_wait;	       /* for metadata_confirm_symbols(), if none are cached */
	struct coverage_log *coverage; /* or NULL */
};

struct metadata *metadata_new(const struct metadata_setup *setup, struct error *error);
void metadata_free(struct metadata *metadata);

/* For the capture's first @buffer_count buffers. Takes all formats, or the enabled events'. */
int metadata_collect(struct metadata *metadata, size_t buffer_count, bool all_formats,
		     struct kallsyms_cache *cache, struct error *error);

/*
 * Does the slow search for new and removed BPF programs, which metadata_collect() skips when it has
 * cached symbols; or reads the symbols that could wait. A refresh does it too. Needs the daemon's
 * rights.
 */
void metadata_confirm_symbols(struct metadata *metadata);

/* In place of collecting: takes over the formats and symbols of a dead daemon's file. */
void metadata_take_from_file(struct metadata *metadata, struct part *part);

/* After metadata_take_from_file(), to keep recording: reads the machine's description. */
int metadata_resume(struct metadata *metadata, struct kallsyms_cache *cache, struct error *error);

/* Adds the formats of @events, which are no longer enabled. */
void metadata_add_events(struct metadata *metadata, const struct strlist *events);

/*
 * For the previous boot's events: adds @remark, and refreshes no more. Takes over what @saved has,
 * unless it is NULL.
 */
void metadata_describe_last_boot(struct metadata *metadata, const char *remark,
				 struct header *saved);

enum refresh {
	REFRESH_MODULES, /* does little, unless a module has come or gone */
	REFRESH_EVENTS,	 /* lists the enabled ones, for which the kernel walks all that it has */
	REFRESH_TO_COMPLETE, /* the only one that waits for another thread */
};

/* Adds new formats and symbols. Failures become warnings. */
void metadata_refresh(struct metadata *metadata, enum refresh depth);

/* Makes the next refresh read all formats again: a reloaded module's events have new ids. */
void metadata_reread_formats(struct metadata *metadata);

/* Drops the symbols of modules that were unloaded before @time, by monotonic_ms(). */
void metadata_begin_file(struct metadata *metadata, uint64_t time);

/* Lock and unlock the metadata. The view is valid, and unchanged, in between. */
struct metadata_view metadata_hold(struct metadata *metadata);
void metadata_release(struct metadata *metadata);

/* A header with no formats, symbols or names. */
const struct header *metadata_description(const struct metadata *metadata);
struct page_layout metadata_layout(const struct metadata *metadata);
struct names *metadata_names(const struct metadata *metadata);
uint64_t metadata_edition(const struct metadata *metadata);
bool metadata_has_kallsyms(const struct metadata *metadata);

struct time_of_day *metadata_time_of_day(const struct metadata *metadata);
struct process_maps *metadata_process_maps(const struct metadata *metadata);

/* As capture_now_at_most(). */
uint64_t metadata_now(const struct metadata *metadata);

/* Append the text of the coverage, and the options that hold the processes' mappings. */
void metadata_encode_coverage(const struct metadata *metadata, struct buffer *out);
void metadata_encode_options(const struct metadata *metadata, struct buffer *out);

/* The coverage and the time of day, for the next recorder; and a number that changes with them. */
void metadata_save_notes(const struct metadata *metadata, struct buffer *out);
uint64_t metadata_notes_edition(const struct metadata *metadata);
/* Call it before collecting or resuming. */
void metadata_restore_notes(struct metadata *metadata, const char *text);

/* Gives @part the coverage and the mappings. */
void metadata_update_notes(const struct metadata *metadata, struct part *part);

/* Drops the holes, scopes and tasks' changes that were over at @time, by monotonic_ms(). */
void metadata_forget_before(struct metadata *metadata, uint64_t time);

/* Gives @part the time of day, and --date's offset. If @closing, warns if that has moved. */
void metadata_update_date(struct metadata *metadata, struct part *part, bool closing,
			  struct progress *progress);

/* Switches to --kallsyms used if the symbols take more than @size. Returns whether it did. */
bool metadata_limit_symbols(struct metadata *metadata, uint64_t size);
void metadata_note_used_symbols(struct metadata *metadata, size_t size);

/* A guess at the header of a file that may take @limit bytes. It takes no lock. */
uint64_t metadata_expected_size(const struct metadata *metadata, uint64_t limit, bool with_tgids);

#endif
