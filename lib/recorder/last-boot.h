/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Persistent buffers, which still hold the previous boot's events when a session adopts them. */
#ifndef FLYREC_RECORDER_LAST_BOOT_H
#define FLYREC_RECORDER_LAST_BOOT_H

#include "recorder/fields-private.h"

/* Saves those events as a file of their own, or notes that `extract` is about to. */
int last_boot_save(struct recorder *recorder, struct error *error);

/* For `extract`: gives the collected metadata that boot's symbols, formats and names. */
void last_boot_describe_extract(struct recorder *recorder);

/* Stores this boot's metadata, which the next boot needs to read this session's events. */
void last_boot_prepare_next(struct recorder *recorder);

#endif
