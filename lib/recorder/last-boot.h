/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A persistent buffer still holds the previous boot's events. Their symbols, formats and task names
 * went with that boot, so a session that adopts one leaves a header in the state directory.
 */
#ifndef FLYREC_RECORDER_LAST_BOOT_H
#define FLYREC_RECORDER_LAST_BOOT_H

#include "recorder/recording.h"

/* For when the buffer is held and not yet touched: saves what an earlier boot left in it. */
int last_boot_save(struct recorder *recorder, struct error *error);

/* For when the metadata is collected for an extraction: makes it that boot's, if it is known. */
void last_boot_describe_extract(struct recorder *recorder);

/* For when the metadata is collected: leaves the header for the next boot. */
void last_boot_prepare_next(struct recorder *recorder);

#endif
