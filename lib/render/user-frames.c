/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/user-frames.h"

#include "base/jsonx.h"
#include "render/json-values.h"

static const char *const runtime_files[] = { "libc.so",	  "libc-",  "libpthread", "ld-",
					     "libstdc++", "libc++", "libgcc_s" };
static const char *const runtime_functions[] = { "std::",    "core::",	 "__gthread", "__libc_",
						 "runtime.", "runtime/", "syscall.",  "internal/" };

bool user_frames_of_event(struct symbolizer *symbolizer, const struct trace_set *set,
			  const struct trace_event *event, struct named_stack *stack)
{
	struct user_stack raw;

	if (!trace_set_user_stack(set, event, &raw) ||
	    mapping_table_is_empty(trace_set_mappings(set)))
		return false;

	*stack = symbolizer_name(symbolizer, set, &raw, event->time);
	return true;
}

static json_t *describe_frame(const struct user_frame *frame)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	user_frame_describe(frame, &text);
	/* clang-format off */
	return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:b, s:b}",
			 "text", jsonx_text(buffer_text(&text)),
			 "function", jsonx_text_or_null(frame->function),
			 "file", jsonx_text_or_null(frame->source),
			 "line", frame->source ? json_integer(frame->line) : json_null(),
			 "program", jsonx_text_or_null(frame->program),
			 "address", json_of_address(frame->address),
			 "inlined", frame->is_inlined,
			 "inferred", frame->is_inferred);
	/* clang-format on */
}

json_t *json_of_user_frames(const struct named_stack *stack)
{
	json_t *list = json_array();

	for (size_t i = 0; i < stack->count; i++)
		list = jsonx_append(list, describe_frame(stack->frames[i]));
	return list;
}

static bool starts_with_any(const char *text, const char *const *prefixes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (text_starts_with(text, prefixes[i]))
			return true;
	return false;
}

const struct user_frame *user_frames_find_own(const struct named_stack *stack)
{
	for (size_t i = 0; i < stack->count; i++) {
		const struct user_frame *frame = stack->frames[i];

		if (frame->function &&
		    !starts_with_any(frame->function, runtime_functions,
				     ARRAY_SIZE(runtime_functions)) &&
		    !(frame->program && starts_with_any(path_name(frame->program), runtime_files,
							ARRAY_SIZE(runtime_files))))
			return frame;
	}
	return NULL;
}
