/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FLYREC_STREAM_SEND_DUMP_H
#define FLYREC_STREAM_SEND_DUMP_H

#include "output/dump.h"
#include "stream/sender.h"

/*
 * As dump_to_file(), but sends the file. A program is run for this one dump, which is complete only
 * if the program's status is 0.
 */
bool dump_to_sender(struct sender *sender, struct output *output, const struct snapshot *snapshot,
		    const struct dump_target *target);

#endif
