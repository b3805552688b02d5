/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * libtraceevent, for one header. Formats and symbols are parsed when they are first needed, which
 * is most of what a short report would otherwise cost.
 */
#ifndef FLYREC_CONVERT_DECODER_H
#define FLYREC_CONVERT_DECODER_H

#include <event-parse.h>

#include "base/text.h"
#include "format/track.h"

struct decoder;

/* @header must outlive it. With @plugins, it loads libtraceevent's. */
struct decoder *decoder_new(const struct header *header, const struct page_layout *layout,
			    bool plugins, struct error *error);
void decoder_free(struct decoder *decoder);

/* These return NULL if the file has no such format. @name is "system:name". */
struct tep_event *decoder_type(struct decoder *decoder, uint32_t id);
struct tep_event *decoder_type_named(struct decoder *decoder, const char *name);
/* Adds "system:name" for each format. Returns -1 without memory. */
int decoder_list_types(const struct decoder *decoder, struct strlist *names);

#define DECODER_NO_NAME "<...>"

/* "<idle>" for pid 0, and DECODER_NO_NAME if the file does not say. */
const char *decoder_task(struct decoder *decoder, int32_t pid);
/* The function that @address is in, or NULL. */
const char *decoder_symbol(struct decoder *decoder, uint64_t address);
/* The kernel's constant string at @address, or NULL. */
const char *decoder_constant(struct decoder *decoder, uint64_t address);

/*
 * The event's fields as its format or a plugin prints them; or with @raw, as names and values.
 * The text is valid until the next call. @event must come from reader_next().
 */
struct line decoder_print(struct decoder *decoder, const struct trace_event *event, bool raw);

#endif
