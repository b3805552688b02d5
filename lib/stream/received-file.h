/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Writes one received file, as a partial file that is always a trace. Its count of events is the
 * receiver's own, and so is true whatever the sender says.
 */
#ifndef FLYREC_STREAM_RECEIVED_FILE_H
#define FLYREC_STREAM_RECEIVED_FILE_H

#include "stream/held-dump.h"
#include "stream/inbox.h"

/* What a stream has said so far. The receiver keeps it up to date, and its file reads it. */
struct sender_state {
	struct metadata_view metadata; /* without a header until the first METADATA */
	struct page_layout layout;
	struct names *names; /* of the tasks that the sender still knows */

	/* From BEGIN to END. The receiver's own rotation makes several files of that. */
	struct header description;
	struct received_stream *streams;
	bool with_tgids;
};

struct received_file;

/* All must outlive the file. */
struct received_file *received_file_create(struct inbox *inbox, const struct sender_state *sender,
					   struct progress *progress, struct error *error);

struct names *received_file_names(struct received_file *file);

/* Whether it is a dump that --max-size may cut. That is written at its end, and never rotated. */
bool received_file_is_held(const struct received_file *file);

/* What the file would take if it were finished now, and what its pages take of that. */
uint64_t received_file_size(const struct received_file *file);
uint64_t received_file_data_size(const struct received_file *file);

/* These return false after a limit or a failure. @size is FRAME_MAX_SIZE at most. */
bool received_file_add_pages(struct received_file *file, uint32_t stream, const void *bytes,
			     size_t size);
bool received_file_checkpoint(struct received_file *file, bool last);

/* A latency tracer's text stands in place of the pages. */
void received_file_set_text(struct received_file *file, const char *text, size_t size);

struct received_end {
	enum end_reason reason;
	const struct firing *trigger; /* or NULL */
	const struct error *cut;      /* why the rest of the file never came; or NULL */
};

/*
 * Completes and announces the file, or removes it after END_DISCARDED, and frees the object.
 * Returns false if the file has ended early, and then asks for the receiver's end with the same
 * reason.
 */
bool received_file_finish(struct received_file *file, const struct received_end *end);

#endif
