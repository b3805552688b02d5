/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "state/record.h"

#include <errno.h>
#include <string.h>

#include "base/credentials.h"
#include "base/strlist.h"
#include "base/text.h"

json_t *record_add(json_t *object, const char *key, json_t *value)
{
	if (json_object_set_new(object, key, value) == 0)
		return object;
	json_decref(object);
	return NULL;
}

static json_t *encode_list(const struct strlist *list)
{
	json_t *array = json_array();

	for (size_t i = 0; i < list->count; i++)
		array = jsonx_append(array, jsonx_text(list->items[i]));
	return array;
}

static json_t *encode_groups(const struct credentials *owner)
{
	json_t *array = json_array();

	for (size_t i = 0; i < owner->group_count; i++)
		array = jsonx_append(array, json_integer(owner->groups[i]));
	return array;
}

static json_t *encode_member(const struct member *member, const void *from)
{
	switch (member->type) {
	case MEMBER_NUMBER:
		return json_integer(*(const int64_t *)from);
	case MEMBER_FLAG:
		return json_boolean(*(const bool *)from);
	case MEMBER_ID:
		return *(const id_t *)from == (id_t)-1 ? json_null() :
							 json_integer(*(const id_t *)from);
	case MEMBER_TEXT:
		return member->optional ? jsonx_text_or_null(from) : jsonx_text(from);
	case MEMBER_PATH:
		return member->optional && !*(const char *)from ? json_null() : jsonx_path(from);
	case MEMBER_LIST:
		return encode_list(from);
	case MEMBER_GROUPS:
		return encode_groups(from);
	}
	return NULL;
}

json_t *record_encode(const struct member *table, const void *record)
{
	json_t *object = json_object();

	for (const struct member *member = table; member->key; member++)
		object = record_add(object, member->key,
				    encode_member(member, (const char *)record + member->offset));
	return object;
}

json_t *record_encode_array(const struct member *table, const void *items, size_t count,
			    size_t size)
{
	json_t *array = json_array();

	for (size_t i = 0; i < count; i++)
		array = jsonx_append(array, record_encode(table, (const char *)items + i * size));
	return array;
}

int record_dump(json_t *object, int version, struct buffer *out)
{
	json_auto_t *versioned = record_add(object, "version", json_integer(version));

	errno = ENOMEM;
	return jsonx_dump(versioned, out);
}

json_int_t record_version(const json_t *object)
{
	return json_integer_value(json_object_get(object, "version"));
}

static bool decode_id(const json_t *value, id_t *id)
{
	json_int_t number = json_integer_value(value);

	*id = (id_t)number;
	return json_is_integer(value) && number >= 0 && number < UINT32_MAX;
}

static bool decode_list(const json_t *array, struct strlist *list)
{
	for (size_t i = 0; i < json_array_size(array); i++) {
		const char *text = json_string_value(json_array_get(array, i));

		if (!text || strlist_add(list, text) < 0)
			return false;
	}
	return json_is_array(array);
}

static bool decode_groups(const json_t *array, struct credentials *owner)
{
	owner->groups = calloc(json_array_size(array) + 1, sizeof(*owner->groups));
	if (!owner->groups)
		return false;

	for (size_t i = 0; i < json_array_size(array); i++)
		if (!decode_id(json_array_get(array, i), &owner->groups[owner->group_count++]))
			return false;
	return json_is_array(array);
}

static bool decode_member(const json_t *value, const struct member *member, void *to)
{
	const char *text = json_string_value(value);

	switch (member->type) {
	case MEMBER_NUMBER:
		*(int64_t *)to = json_integer_value(value);
		return json_is_integer(value);
	case MEMBER_FLAG:
		*(bool *)to = json_is_true(value);
		return json_is_boolean(value);
	case MEMBER_ID:
		return decode_id(value, to);
	case MEMBER_TEXT:
		return text && text_format(to, member->size, "%s", text);
	case MEMBER_PATH:
		return text && jsonx_read_path(text, to);
	case MEMBER_LIST:
		return decode_list(value, to);
	case MEMBER_GROUPS:
		return decode_groups(value, to);
	}
	return false;
}

int record_decode(const json_t *object, const struct member *table, void *record,
		  struct error *error)
{
	for (const struct member *member = table; member->key; member++) {
		const json_t *value = json_object_get(object, member->key);

		if (member->optional && (!value || json_is_null(value)))
			continue;
		if (!decode_member(value, member, (char *)record + member->offset))
			return error_set(error, "it is damaged: \"%s\" cannot be read",
					 member->key);
	}
	return 0;
}

int record_decode_array(const json_t *array, const struct member *table, void *items, size_t count,
			size_t size)
{
	for (size_t i = 0; i < count; i++)
		if (record_decode(json_array_get(array, i), table, (char *)items + i * size,
				  IGNORE_ERROR) < 0)
			return -1;
	return 0;
}

size_t record_choice(const json_t *object, const char *key, const char *const *names, size_t count)
{
	const char *name = json_string_value(json_object_get(object, key));

	for (size_t i = 0; name && i < count; i++)
		if (strcmp(names[i], name) == 0)
			return i;
	return count;
}
