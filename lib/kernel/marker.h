/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Writes markers into a buffer, and counts the markers that contain a text. A histogram trigger on
 * ftrace:print does the counting, so no event is read.
 */
#ifndef FLYREC_KERNEL_MARKER_H
#define FLYREC_KERNEL_MARKER_H

#include "base/cpus.h"
#include "kernel/instance.h"

#define MARKER_MAX 1000

struct marker_file {
	int fd;		  /* or -1 */
	struct cpus cpus; /* that the buffer traces */
	uint32_t caller;  /* the pid that the markers get, or 0 for the writing thread's */
};

void marker_open(struct marker_file *file, const struct instance *instance);

/*
 * Control characters in @text are spelt out, so that a marker cannot pose as other events. The
 * calling thread may have to wait for one of the buffer's CPUs. @session is for messages.
 */
int marker_write(const struct marker_file *file, const char *session, const char *text,
		 struct error *error);

/* The kernel's filters take patterns of 255 bytes, and any character may need escaping. */
#define MARKER_TEXT_MAX 120

/* Starts the histogram that counts markers with @text, unless it is running already. */
int marker_count_begin(struct instance *instance, const char *text, struct error *error);
int marker_count_end(struct instance *instance, const char *text, struct error *error);

/* Adds the matches since marker_count_begin() to *@count; none if the histogram was removed. */
int marker_count_read(const struct instance *instance, const char *text, uint64_t *count);

#endif
