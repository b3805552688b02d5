/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "symbols/frame.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "kernel/function-name.h"

/* Templates make names of many kilobytes. */
#define LONGEST_TEXT 1024

static char *copy_printable(const char *text)
{
	char *copy = text && *text ? strndup(text, LONGEST_TEXT) : NULL;

	if (copy)
		text_make_printable(copy);
	return copy;
}

/* Without memory, a frame lacks its names, or the stack lacks the frame. */
void user_frames_add(struct user_frames *frames, struct user_frame frame, const char *symbol,
		     const char *source)
{
	CLEANUP(buffer_clear) struct buffer name = { 0 };

	if (!ARRAY_APPEND(frames->all, frames->count, frame))
		return;

	if (symbol)
		function_name_of(symbol, &name);
	frames->all[frames->count - 1].function = copy_printable(buffer_text(&name));
	frames->all[frames->count - 1].source = copy_printable(source);
}

void user_frames_clear(struct user_frames *frames)
{
	for (size_t i = 0; i < frames->count; i++) {
		free(frames->all[i].function);
		free(frames->all[i].source);
	}
	free(frames->all);
	*frames = (struct user_frames){ 0 };
}

void user_frame_name(const struct user_frame *frame, struct buffer *out)
{
	if (frame->function)
		buffer_add_text(out, frame->function);
	else if (frame->program)
		buffer_printf(out, "%s+0x%" PRIx64, path_name(frame->program), frame->address);
	else
		buffer_printf(out, "0x%" PRIx64, frame->address);
}

void user_frame_describe(const struct user_frame *frame, struct buffer *out)
{
	user_frame_name(frame, out);
	if (frame->source)
		buffer_printf(out, " (%s:%u)", path_name(frame->source), frame->line);
	else if (frame->function && frame->program)
		buffer_printf(out, " (%s)", path_name(frame->program));
}
