/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Completes a streamed file and goes on in the next. */
#ifndef FLYREC_OUTPUT_ROTATION_H
#define FLYREC_OUTPUT_ROTATION_H

#include "capture/queue.h"

/*
 * For the writer, at a checkpoint that is a boundary. The recorder's part is the new file when this
 * returns, and the worker is completing the old one. After a failure it is still the old one.
 */
int rotation_switch(void *recorder, const struct checkpoint *boundary, struct error *error);

#endif
