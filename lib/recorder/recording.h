/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The inside of a recorder, shared by the files that hold the stages of its life.
 *
 * While it records, only the worker touches the ledger and makes or completes files. The writer has
 * the part, but for the moment in which it waits for a rotation.
 */
#ifndef FLYREC_RECORDER_RECORDING_H
#define FLYREC_RECORDER_RECORDING_H

#include "base/thread.h"
#include "base/worker.h"
#include "capture/drain.h"
#include "capture/metadata.h"
#include "capture/monitor.h"
#include "output/pump.h"
#include "recorder/recorder.h"
#include "recorder/requests.h"

struct triggers;

struct recorder {
	struct recorder_setup setup;
	pthread_t thread;
	struct session_file session_file;
	struct source source;
	struct metadata metadata;
	struct location place; /* the output directory, and the name that files are called after */
	struct part part; /* the current file; in flight mode, only what its dumps have in common */
	struct requests requests;
	struct triggers *triggers;
	struct monitor *monitor;
	struct thread_group threads;
	struct budget own_budget; /* if it shares none */
	struct account account;
	int claim_fd;
	int64_t dump_date_us;		 /* --date's offset at the last dump */
	atomic_size_t used_symbols_size; /* in the last file, with --kallsyms used */
	struct work_item inexact_chore;
	struct worker *worker;
	atomic_bool waiting; /* for the trigger that starts it */
	bool latency;
	bool may_tell_early;
	bool keep_record; /* something in tracefs is left for the next daemon */

	uint32_t page_size; /* these two are the first file's, since the writer has the part */
	uint64_t stream_capacity;
	struct queue *queue;
	struct drain *drain;
	struct writer *writer;

	struct window *window;
	atomic_uint waiting_dumps;
};

/* The two lives of a recorder's thread. They return whether the last file is complete. */
bool recording_run(struct recorder *recorder);
bool recovery_run(struct recorder *recorder);

/* Turns tracing on, for a session that is set up. */
int recording_go(struct recorder *recorder, struct error *error);

/* Gives the part its description, and collects the metadata. */
int recorder_describe(struct recorder *recorder, bool all_formats, struct error *error);

/* Makes the record and a new file outlast a power cut. A stream's start does not wait for it. */
int recorder_make_durable(void *context, struct error *error);

/* What a file's pages may take before it is rotated, or 0 for no limit. */
uint64_t recorder_rotate_size(struct recorder *recorder);

/* For the session's own thread: checks what the kernel is doing, and sets it up again if need be.
 */
void recorder_check_kernel(struct recorder *recorder, bool thorough);

int recorder_open_window(struct recorder *recorder, struct error *error);

/* Starts the drain and the writer. */
int recorder_open_flow(struct recorder *recorder, struct error *error);

/* For when tracing is off: writes what the rings hold, and learns the last names and symbols. */
void recorder_close_flow(struct recorder *recorder);

/* In place of the flow, for a latency tracer: takes its worst case, as text. */
void recorder_take_latency(struct recorder *recorder);

/* Waits for the files that are being completed. */
void recorder_stop_worker(struct recorder *recorder);

/* Completes the current file as the session's result, or reports how to. */
bool recorder_finish(struct recorder *recorder);

/* Removes the file of a session that never recorded. */
void recorder_discard(struct recorder *recorder);

#endif
