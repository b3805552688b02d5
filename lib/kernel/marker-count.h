/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Counts the markers in a buffer that contain a text, without reading the buffer. The kernel does
 * the matching, in a histogram on the marker event.
 */
#ifndef FLYREC_KERNEL_MARKER_COUNT_H
#define FLYREC_KERNEL_MARKER_COUNT_H

#include "kernel/instance.h"

/* The kernel's filters take patterns of 255 bytes, and any character may need escaping. */
#define MARKER_TEXT_MAX 120

int marker_count_begin(struct instance *instance, const char *text, struct error *error);

/* Adds the count since the beginning, which is 0 if someone has removed the histogram. */
int marker_count_read(const struct instance *instance, const char *text, uint64_t *count);

#endif
