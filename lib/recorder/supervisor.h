/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What a session's own thread does while it records: it waits for requests, triggers and the end,
 * and acts on them. It does no file I/O, so a stuck disk delays none of that.
 */
#ifndef FLYREC_RECORDER_SUPERVISOR_H
#define FLYREC_RECORDER_SUPERVISOR_H

#include "recorder/recording.h"

/* Returns at the end. @trigger gets the one that the last file answers, or "". */
int vigil_keep(struct recorder *recorder, char trigger[HEADER_NOTE_SIZE], struct error *error);

#endif
