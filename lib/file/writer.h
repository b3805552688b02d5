/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Splices or compresses pages into a part, and checkpoints it. It chooses between direct and cached
 * I/O, and fdatasyncs in a thread of its own, which inherits the starting thread's credentials.
 */
#ifndef FLYREC_FILE_WRITER_H
#define FLYREC_FILE_WRITER_H

#include <sys/types.h>

#include "file/part.h"

struct writer;

/* Called in the sync thread: tasks dead at @time that are not in @pids may be forgotten. */
typedef void writer_forget_fn(void *context, uint64_t time, const struct counts *pids);

struct writer *writer_start(struct part *part, writer_forget_fn *forget, void *context,
			    struct error *error);
void writer_stop(struct writer *writer);

/* Returns the bytes taken. At a limit it asks for the session's end, and takes no more. */
ssize_t writer_append(struct writer *writer, const struct pages *pages, struct error *error);

/* By how much all the pages so far were larger than what they took on disk. */
int64_t writer_saved(const struct writer *writer);

/* The edition of the formats and symbols that the part has, or gets at the next checkpoint. */
uint64_t writer_edition(const struct writer *writer);
void writer_set_metadata(struct writer *writer, struct metadata_view metadata);

/* After a failure, checkpoints still count what is lost. */
int writer_checkpoint(struct writer *writer, const struct checkpoint *checkpoint,
		      struct error *error);

/* Switches to another part. Call it straight after the checkpoint of a rotation. */
void writer_switch(struct writer *writer, struct part *part);

#endif
