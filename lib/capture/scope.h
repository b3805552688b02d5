/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tells a session's files what their buffers are recording. */
#ifndef FLYREC_CAPTURE_SCOPE_H
#define FLYREC_CAPTURE_SCOPE_H

#include "capture/capture.h"
#include "options/settings.h"

/*
 * Puts the present scope in the capture's log; see coverage_log_set_scope() for the times. Events
 * and filters come from the kernel, so that those of triggers and of an adopted buffer are there.
 */
void scope_update(const struct capture *capture, const struct settings *settings, uint64_t began,
		  uint64_t ended);

#endif
