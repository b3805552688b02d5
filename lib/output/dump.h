/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A flight session's window on its way to a file. */
#ifndef FLYREC_OUTPUT_DUMP_H
#define FLYREC_OUTPUT_DUMP_H

#include "base/worker.h"
#include "capture/metadata.h"
#include "capture/window.h"
#include "file/part.h"

/* Each can hold a window's worth of memory while the disk is stuck. */
#define MOST_WAITING_DUMPS 3

struct recorder;

struct dump {
	struct list_link link;
	struct work_item work_item;
	struct recorder *recorder;
	struct file_order order;
	struct snapshot *snapshot;
	bool exact;

	/* For a file that the caller has named. */
	char *output;
	int output_dir_fd;
	struct credentials caller;
};

/* Fails with EUSERS while too many wait for the disk. */
struct dump *dump_new(struct recorder *recorder, struct error *error);
void dump_free(struct dump *dump);

/* Fails with EUSERS if dumps that wait for the disk have left no memory for one more. */
int dump_check_memory(const struct recorder *recorder, unsigned int waiting, struct error *error);

/* Secures the window in memory, and hands the dump over to the worker. */
void dump_secure(struct dump *dump);

/* Saves the window as the session's last file and result. Returns whether that is complete. */
bool dump_last(struct recorder *recorder, const char *trigger);

/* Where a snapshot's header comes from. */
struct dump_source {
	const struct part *base_path;
	struct metadata *metadata;
	struct names *names;
	bool numbered; /* it never takes -o's own name */
};

/* Writes the file, reports it in @progress and announces it. Returns whether it is complete. */
bool dump_save(struct dump *dump, const struct dump_source *source, struct progress *progress);

#endif
