/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The steps of a recorder's states, which recorder.c runs in order. */
#ifndef FLYREC_RECORDER_RECORDER_PRIVATE_H
#define FLYREC_RECORDER_RECORDER_PRIVATE_H

#include "recorder/fields-private.h"
#include "recorder/recorder.h"
#include "recorder/streaming.h"

struct kallsyms_cache *recorder_symbol_cache(struct recorder *recorder);
int recorder_collect_metadata(struct recorder *recorder, struct error *error);
int recorder_open_sender(struct recorder *recorder, struct error *error);
int recorder_open_flight(struct recorder *recorder, struct error *error);
bool recorder_waits_with_tracing_on(const struct settings *settings);

/* Writes a marker of the session's own, if tracing is on. */
void recorder_mark(struct recorder *recorder, const char *text);

/* Refuses new requests. Those that were accepted still get their files. */
void recorder_close_requests(struct recorder *recorder);

/* recorder-setup.c: the steps of SETUP. */
int recorder_set_up(struct recorder *recorder, struct error *error);
bool recorder_scans_tasks_later(struct recorder *recorder);

/* supervisor.c: returns once the end is asked for, with the recorder's trigger set. */
int supervisor_run(struct recorder *recorder, bool resumed, struct error *error);

/* recovery.c: the steps of ADOPTING. Returns whether there is a file to finish. */
bool recorder_adopt(struct recorder *recorder);

/* Completes or removes a dump, or the file that a rotation was making or completing. */
void recovery_finish_other(struct recorder *recorder);

/* Opens the streamed file again. */
struct part *recovery_reopen(struct recorder *recorder, struct error *error);

/* resume.c: the steps of RESUMING, the entry action for the state after it, and DETACHING. */
int resume_take_over(struct recorder *recorder, struct error *error);
int resume_recording(struct recorder *recorder, struct error *error);

/* Returns false if the session has to end instead. */
bool recorder_detach(struct recorder *recorder);

#endif
