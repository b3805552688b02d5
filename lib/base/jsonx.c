/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/jsonx.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

json_t *jsonx_append(json_t *array, json_t *value)
{
	if (json_array_append_new(array, value) == 0)
		return array;

	json_decref(array);
	return NULL;
}

json_t *jsonx_text(const char *text)
{
	char *copy = strdup(text);
	json_t *string;

	if (!copy)
		return NULL;

	text_repair_utf8(copy);
	string = json_string(copy);
	free(copy);
	return string;
}

json_t *jsonx_text_or_null(const char *text)
{
	return text && *text ? jsonx_text(text) : json_null();
}

json_t *jsonx_path(const char *path)
{
	char text[3 * PATH_MAX], *at = text;

	for (; *path; path++) {
		if (*path >= ' ' && *path <= '~' && *path != '%') {
			*at++ = *path;
		} else {
			text_format(at, 4, "%%%02x", (unsigned char)*path);
			at += 3;
		}
	}

	return json_stringn(text, (size_t)(at - text));
}

bool jsonx_read_path(const char *text, char path[PATH_MAX])
{
	for (size_t i = 0; i < PATH_MAX; i++) {
		if (text[0] == '%' && isxdigit((unsigned char)text[1]) &&
		    isxdigit((unsigned char)text[2])) {
			path[i] = (char)strtoul((char[]){ text[1], text[2], '\0' }, NULL, 16);
			text += 3;
		} else {
			path[i] = *text++;
		}
		if (!path[i])
			return path[0] == '/';
	}

	path[0] = '\0';
	return false;
}

static int add_to_buffer(const char *data, size_t size, void *buffer)
{
	buffer_add(buffer, data, size);
	return 0;
}

int jsonx_dump(const json_t *value, struct buffer *out)
{
	return json_dump_callback(value, add_to_buffer, out, JSON_COMPACT | JSON_ENCODE_ANY) < 0 ||
			       out->failed ?
		       -1 :
		       0;
}

const char *field_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

uint64_t field_number(const json_t *object, const char *key)
{
	return (uint64_t)json_integer_value(json_object_get(object, key));
}

bool field_flag(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}
