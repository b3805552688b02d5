/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Gives a marker the pid of the process that it is written for. The kernel records the writer's,
 * and a caller cannot be lent trace_marker: that would let it write control characters, and keep
 * the instance from being removed. So the caller's pid follows the text's terminating NUL, where
 * it outlasts the daemon, and is moved into the event when its page is read from the ring.
 */
#ifndef FLYREC_KERNEL_ATTRIBUTION_H
#define FLYREC_KERNEL_ATTRIBUTION_H

#include "format/page.h"

/* For the writer: adds @pid to the marker's @line, which it then writes before calling _end(). */
void attribution_begin(struct buffer *line, uint32_t pid);
void attribution_end(void);

/* For readers of a ring. @pages holds @size bytes of whole pages. */
void attribution_apply(const struct page_layout *layout, void *pages, size_t size);

/* How many such markers this process has finished writing. */
unsigned int attribution_count(void);

/*
 * A spliced page cannot be changed. Returns false if more than @read markers have been written.
 * Otherwise holds new markers back until attribution_end_splice().
 */
bool attribution_begin_splice(unsigned int read);
void attribution_end_splice(void);

#endif
