/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Stores a struct as a JSON object, by a table of its members. JSON's integers are signed here, so
 * the upper half of a 64-bit range is stored as negative.
 */
#ifndef FLYREC_STATE_RECORD_H
#define FLYREC_STATE_RECORD_H

#include "base/error.h"
#include "base/jsonx.h"

enum member_type {
	MEMBER_NUMBER, /* 64 bits */
	MEMBER_FLAG,
	MEMBER_ID,     /* a uid or gid; -1 is null */
	MEMBER_TEXT,   /* an array of char */
	MEMBER_PATH,   /* likewise, of PATH_MAX: absolute, and with any bytes */
	MEMBER_LIST,   /* a struct strlist */
	MEMBER_GROUPS, /* those of a struct credentials */
};

/* A table ends with a NULL key. */
struct member {
	const char *key;
	enum member_type type;
	size_t offset;
	size_t size;
	bool optional; /* may be absent or null, which leaves it as it is; "" is stored as null */
};

#define MEMBER(owner, key, type, name, optional)                                                  \
	{ key, MEMBER_##type, offsetof(struct owner, name), sizeof(((struct owner *)NULL)->name), \
	  optional }
#define REQUIRED(owner, key, type, name) MEMBER(owner, key, type, name, false)
#define OPTIONAL(owner, key, type, name) MEMBER(owner, key, type, name, true)

/* These return NULL without memory. record_add() takes over both values, and accepts NULL. */
json_t *record_encode(const struct member *table, const void *record);
json_t *record_encode_array(const struct member *table, const void *items, size_t count,
			    size_t size);
json_t *record_add(json_t *object, const char *key, json_t *value);

/* Appends @object, with @version added, and releases it. Fails with errno set. */
int record_dump(json_t *object, int version, struct buffer *out);

/* 0 if @object has none, or is NULL. */
json_int_t record_version(const json_t *object);

/* The index of the member among @names, or @count. */
size_t record_choice(const json_t *object, const char *key, const char *const *names, size_t count);

/* A failure can leave some members filled in. */
int record_decode(const json_t *object, const struct member *table, void *record,
		  struct error *error);
int record_decode_array(const json_t *array, const struct member *table, void *items, size_t count,
			size_t size);

#endif
