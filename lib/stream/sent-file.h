/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One file on its way through a sender: its notes, and the count of what has been sent. */
#ifndef FLYREC_STREAM_SENT_FILE_H
#define FLYREC_STREAM_SENT_FILE_H

#include "output/output.h"
#include "stream/sender.h"

struct sent_file;

/* @progress is the session's, or a dump's own. */
struct sent_file *sent_file_new(struct sender *sender, struct output *output,
				struct progress *progress, struct error *error);
void sent_file_free(struct sent_file *file);

/* For the caller to add the losses to. Sending adds the bytes and the events. */
struct cpustat *sent_file_counts(struct sent_file *file, uint32_t stream);

/* Without a @remark of its own, the file tells of the gap before the session. */
int sent_file_begin(struct sent_file *file, const char *remark, struct error *error);

/* Sends whole pages, FRAME_MAX_SIZE at most. */
int sent_file_add_pages(struct sent_file *file, uint32_t stream, const uint8_t *pages, size_t size,
			struct error *error);
int sent_file_checkpoint(struct sent_file *file, struct error *error);

/* Before the end of a rotated file. The reason does not always tell: a trigger may also stop. */
void sent_file_set_continued(struct sent_file *file);
int sent_file_end(struct sent_file *file, enum end_reason reason, const struct firing *trigger,
		  struct error *error);

/*
 * Gives @result, which may be NULL, the counts and announces it. They then start again, for the
 * next file. Unless the file was @sent, it is announced as failed.
 */
void sent_file_publish(struct sent_file *file, struct progress *result, bool sent, uint64_t ticket);

#endif
