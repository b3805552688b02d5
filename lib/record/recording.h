/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The inside of a recorder, shared by the files that hold the stages of its life. */
#ifndef FLYREC_RECORD_RECORDING_H
#define FLYREC_RECORD_RECORDING_H

#include <pthread.h>
#include <stdbool.h>

#include "record/drain.h"
#include "record/metadata.h"
#include "record/part.h"
#include "record/recorder.h"
#include "record/source.h"
#include "record/writer.h"

struct recorder {
	struct recorder_setup setup;
	pthread_t thread;
	struct ledger ledger;
	struct source source;
	struct part part;
	struct metadata metadata;
	struct queue *queue;
	struct drain *drain;
	struct writer *writer;
	bool keep_record; /* something in tracefs is left for the next daemon */

	pthread_mutex_t marker_lock;
	int marker_fd;
};

/* The two lives of a recorder's thread. They return whether the file is complete. */
bool recording_run(struct recorder *recorder);
bool recovery_run(struct recorder *recorder);

/* Starts the drain and the writer. */
int recorder_open_flow(struct recorder *recorder, struct error *error);

/* For when tracing is off: writes what the rings hold, and learns the last names and symbols. */
void recorder_close_flow(struct recorder *recorder);

/* In place of the flow, for a latency tracer: takes its worst case, as text. */
void recorder_take_latency(struct recorder *recorder);

/* Completes the file and reports it, or reports how to. */
bool recorder_finish(struct recorder *recorder);
void recorder_report_unfinished(struct recorder *recorder, const struct error *cause);

/* Removes the file of a session that never recorded. */
void recorder_discard(struct recorder *recorder);

#endif
