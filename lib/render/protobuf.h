/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Protobuf's wire format. Each function appends one field, which has the number @field. */
#ifndef FLYREC_RENDER_PROTOBUF_H
#define FLYREC_RENDER_PROTOBUF_H

#include "base/text.h"

/* A negative number has to be extended to 64 bits, whatever the field's type. */
void protobuf_number(struct buffer *out, uint32_t field, uint64_t value);
void protobuf_bytes(struct buffer *out, uint32_t field, struct line bytes);
/* Bytes that are not UTF-8 become '?'. */
void protobuf_string(struct buffer *out, uint32_t field, const char *text);

/* What is appended between these two is a message. The first returns what the second takes. */
size_t protobuf_begin(struct buffer *out, uint32_t field);
void protobuf_end(struct buffer *out, size_t start);

#endif
