/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What jansson lacks for building JSON without a check after every step. */
#ifndef FLYREC_BASE_JSONX_H
#define FLYREC_BASE_JSONX_H

#include <jansson.h>
#include <limits.h>

#include "base/buffer.h"

/* Steals both references. Returns @array, or NULL if either is NULL or memory runs out. */
json_t *jsonx_append(json_t *array, json_t *value);

/* A string, in which bytes that are not UTF-8 become '?'. */
json_t *jsonx_text(const char *text);

/* Likewise, but null for NULL and for "". */
json_t *jsonx_text_or_null(const char *text);

/* A path can hold any bytes and JSON only UTF-8, so all but printable ASCII is %-encoded. */
json_t *jsonx_path(const char *path);

/* Decodes jsonx_path()'s text. Returns whether the path fits and is absolute. */
bool jsonx_read_path(const char *text, char path[PATH_MAX]);

/* Appends @value in its compact form. */
int jsonx_dump(const json_t *value, struct buffer *out);

/* "", 0 or false for a field that is missing or null. */
const char *field_text(const json_t *object, const char *key);
uint64_t field_number(const json_t *object, const char *key);
bool field_flag(const json_t *object, const char *key);

#endif
