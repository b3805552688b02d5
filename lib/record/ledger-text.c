/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "record/ledger.h"

#define RECORD_VERSION 1

/* A path is any bytes and JSON holds only UTF-8, so the others are written as in a URL. */
static json_t *encode_path(const char *path)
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

static bool decode_path(const char *text, char path[PATH_MAX])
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

static json_t *encode_groups(const struct identity *owner)
{
	json_t *groups = json_array();

	for (size_t i = 0; i < owner->group_count; i++) {
		if (json_array_append_new(groups, json_integer(owner->groups[i])) < 0) {
			json_decref(groups);
			return NULL;
		}
	}

	return groups;
}

static int add_to_buffer(const char *data, size_t size, void *buffer)
{
	buffer_add(buffer, data, size);
	return 0;
}

/* JSON's integers are signed here, so the upper half of a 64-bit range is stored as negative. */
int ledger_encode(const struct ledger_facts *facts, struct buffer *out)
{
	json_t *record = json_pack(
		"{s:i, s:s, s:s, s:I, s:o, s:I, s:I, s:o, s:I, s:I, s:b, s:I, s:I, s:b}", "version",
		RECORD_VERSION, "name", facts->name, "boot_id", facts->boot_id, "trace_id",
		(json_int_t)facts->trace_id, "path", encode_path(facts->path), "uid",
		(json_int_t)facts->owner.uid, "gid", (json_int_t)facts->owner.gid, "groups",
		encode_groups(&facts->owner), "max_size", (json_int_t)facts->max_size, "min_free",
		(json_int_t)facts->min_free, "symbols", facts->symbols, "instance_id",
		(json_int_t)facts->instance_id, "names_instance_id",
		(json_int_t)facts->names_instance_id, "started", facts->started);
	int result = json_dump_callback(record, add_to_buffer, out, JSON_COMPACT);

	json_decref(record);
	buffer_add_text(out, "\n");
	return out->failed ? -1 : result;
}

static bool is_id(json_int_t number)
{
	return number >= 0 && number < UINT32_MAX;
}

static int decode_groups(const json_t *groups, struct identity *owner, struct error *error)
{
	size_t count = json_array_size(groups);

	owner->groups = calloc(count + 1, sizeof(*owner->groups));
	if (!owner->groups)
		return error_no_memory(error);

	for (; owner->group_count < count; owner->group_count++) {
		const json_t *group = json_array_get(groups, owner->group_count);

		if (!json_is_integer(group) || !is_id(json_integer_value(group)))
			return error_set(error, "it is damaged: a group is not a number");
		owner->groups[owner->group_count] = (gid_t)json_integer_value(group);
	}

	return 0;
}

static int decode_record(json_t *record, struct ledger_facts *facts, struct error *error)
{
	json_int_t trace_id, uid, gid, max_size, min_free, instance_id, names_instance_id;
	const char *name, *boot_id, *path;
	struct error name_error = { 0 };
	int symbols, started;
	json_error_t problem;
	json_t *groups;

	if (json_integer_value(json_object_get(record, "version")) > RECORD_VERSION)
		return error_set(error, "a later flyrec wrote it");

	if (json_unpack_ex(record, &problem, 0,
			   "{s:s, s:s, s:I, s:s, s:I, s:I, s:o, s:I, s:I, s:b, s:I, s:I, s:b}",
			   "name", &name, "boot_id", &boot_id, "trace_id", &trace_id, "path", &path,
			   "uid", &uid, "gid", &gid, "groups", &groups, "max_size", &max_size,
			   "min_free", &min_free, "symbols", &symbols, "instance_id", &instance_id,
			   "names_instance_id", &names_instance_id, "started", &started) < 0)
		return error_set(error, "it is damaged: %s", problem.text);

	*facts = (struct ledger_facts){
		.trace_id = (uint64_t)trace_id,
		.owner = { .uid = (uid_t)uid, .gid = (gid_t)gid },
		.max_size = (uint64_t)max_size,
		.min_free = (uint64_t)min_free,
		.symbols = symbols,
		.instance_id = (uint64_t)instance_id,
		.names_instance_id = (uint64_t)names_instance_id,
		.started = started,
	};
	text_format(facts->name, sizeof(facts->name), "%s", name);
	text_format(facts->boot_id, sizeof(facts->boot_id), "%s", boot_id);

	if (session_name_check(name, &name_error) < 0 || !decode_path(path, facts->path) ||
	    !trace_id || !is_id(uid) || !is_id(gid))
		return error_set(error, "it is damaged: its name, path or ids are impossible");
	return decode_groups(groups, &facts->owner, error);
}

/* Each line is the whole record. The last one that has its newline counts. */
int ledger_decode(const char *text, struct ledger_facts *facts, struct error *error)
{
	const char *end = strrchr(text, '\n'), *line = end;
	json_error_t problem;
	json_t *record;
	int result;

	if (!end)
		return error_set(error, "it is empty");
	while (line > text && line[-1] != '\n')
		line--;

	record = json_loadb(line, (size_t)(end - line), 0, &problem);
	if (!record)
		return error_set(error, "it is damaged: %s", problem.text);

	result = decode_record(record, facts, error);
	json_decref(record);
	return result;
}
