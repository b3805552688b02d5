/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Converts a session record to and from the line of JSON that its session file holds. */
#include <string.h>

#include "base/text.h"
#include "state/record.h"
#include "state/session-file.h"

#define RECORD_VERSION 1

static const char *const role_names[ROLE_COUNT] = {
	"buffer", "shared-buffer", "names", "globals", "alarm", "timers", "exits", "mappings"
};
static const char *const undo_names[UNDO_KINDS] = { "setting", "entry", "probe" };

static const struct member session_members[] = {
	REQUIRED(session_record, "name", TEXT, name),
	REQUIRED(session_record, "boot_id", TEXT, boot_id),
	REQUIRED(session_record, "trace_id", NUMBER, trace_id),
	REQUIRED(session_record, "model", PATH, base_path),
	REQUIRED(session_record, "model_is_free", FLAG, base_path_is_free),
	REQUIRED(session_record, "model_in_series", FLAG, base_path_in_series),
	REQUIRED(session_record, "hooked", FLAG, hooked),
	REQUIRED(session_record, "uid", ID, owner.uid),
	REQUIRED(session_record, "gid", ID, owner.gid),
	REQUIRED(session_record, "groups", GROUPS, owner),
	OPTIONAL(session_record, "group", ID, group),
	REQUIRED(session_record, "max_size", NUMBER, max_size),
	REQUIRED(session_record, "min_free", NUMBER, min_free),
	REQUIRED(session_record, "tgids", FLAG, tgids),
	REQUIRED(session_record, "date", FLAG, date),
	REQUIRED(session_record, "time_offset", NUMBER, time_offset),
	REQUIRED(session_record, "flight", FLAG, flight),
	OPTIONAL(session_record, "history_size", NUMBER, history_size),
	OPTIONAL(session_record, "sends", FLAG, sends),
	REQUIRED(session_record, "latency", FLAG, holdings.latency),
	REQUIRED(session_record, "started", FLAG, started),
	OPTIONAL(session_record, "inexact", FLAG, inexact),
	{ 0 },
};

static const struct member file_members[] = {
	REQUIRED(file_ref, "path", PATH, path),
	REQUIRED(file_ref, "sequence", NUMBER, sequence),
	OPTIONAL(file_ref, "trigger", TEXT, trigger.text),
	OPTIONAL(file_ref, "trigger_time", NUMBER, trigger.time),
	{ 0 },
};

static const struct member instance_members[] = {
	REQUIRED(held_instance, "name", TEXT, name),
	REQUIRED(held_instance, "id", NUMBER, id),
	REQUIRED(held_instance, "borrowed", FLAG, borrowed),
	{ 0 },
};

static const struct member totals_members[] = {
	REQUIRED(totals, "files", NUMBER, files),
	REQUIRED(totals, "failed_files", NUMBER, failed_files),
	REQUIRED(totals, "bytes", NUMBER, bytes),
	REQUIRED(totals, "events", NUMBER, events),
	REQUIRED(totals, "lost", NUMBER, lost),
	REQUIRED(totals, "inexact", FLAG, inexact),
	{ 0 },
};

static json_t *encode_file(const struct file_ref *file)
{
	return file->path[0] ? record_encode(file_members, file) : json_null();
}

static json_t *encode_instances(const struct holdings *holdings)
{
	json_t *list = json_array();

	for (size_t i = 0; i < holdings->instance_count; i++) {
		const struct held_instance *held = &holdings->instances[i];

		list = jsonx_append(list, record_add(record_encode(instance_members, held), "role",
						     json_string(role_names[held->role])));
	}

	return list;
}

static json_t *encode_undo(const struct undo *undo)
{
	json_t *list = json_array();

	for (size_t i = 0; i < undo->count; i++) {
		const struct undo_step *step = &undo->steps[i];

		list = jsonx_append(list,
				    json_pack("{s:s, s:s, s:s}", "kind", undo_names[step->kind],
					      "file", step->file, "text", step->text));
	}

	return list;
}

int session_record_encode(const struct session_record *record, struct buffer *out)
{
	const struct storage *storage = &record->storage;
	json_t *json = record_encode(session_members, record);

	json = record_add(json, "current", encode_file(&record->current));
	json = record_add(json, "other", encode_file(&record->other));
	json = record_add(json, "symbols", json_string(symbol_choice_names[record->symbols]));
	json = record_add(json, "instances", encode_instances(&record->holdings));
	json = record_add(json, "undo", encode_undo(&record->holdings.undo));
	json = record_add(json, "file_version", json_integer(storage_version(storage)));
	json = record_add(json, "zstd_level",
			  json_integer(storage->compression ? storage->level : 0));
	if (record->has_totals)
		json = record_add(json, "totals", record_encode(totals_members, &record->totals));
	if (record_dump(json, RECORD_VERSION, out) < 0)
		return -1;

	buffer_add_text(out, "\n");
	return out->failed ? -1 : 0;
}

static int decode_instances(const json_t *list, struct holdings *holdings, struct error *error)
{
	if (!json_is_array(list) || json_array_size(list) > HOLDINGS_MAX)
		return error_set(error, "it is damaged: its list of instances is malformed");

	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *item = json_array_get(list, i);
		struct held_instance *held = &holdings->instances[i];

		if (record_decode(item, instance_members, held, error) < 0)
			return -1;

		held->role =
			(enum instance_role)record_choice(item, "role", role_names, ROLE_COUNT);
		if (strchr(held->name, '/') || held->name[0] == '.' || held->role == ROLE_COUNT ||
		    (!held->borrowed && !text_starts_with(held->name, INSTANCE_PREFIX)))
			return error_set(error, "it is damaged: an instance is impossible");
		holdings->instance_count++;
	}

	return 0;
}

static int decode_undo(const json_t *list, struct undo *undo, struct error *error)
{
	if (!json_is_array(list))
		return error_set(error, "it is damaged: its list of steps to undo is malformed");

	for (size_t i = 0; i < json_array_size(list); i++) {
		json_t *item = json_array_get(list, i);
		size_t kind = record_choice(item, "kind", undo_names, UNDO_KINDS);
		const char *file, *text;

		if (json_unpack(item, "{s:s, s:s}", "file", &file, "text", &text) < 0 ||
		    kind == UNDO_KINDS || file[0] == '/' || strstr(file, "../"))
			return error_set(error, "it is damaged: a step to undo is impossible");
		if (undo_add(undo, (enum undo_kind)kind, file, text) < 0)
			return error_no_memory(error);
	}

	return 0;
}

static int decode_file(const json_t *object, struct file_ref *file, struct error *error)
{
	return json_is_null(object) ? 0 : record_decode(object, file_members, file, error);
}

/* A build without zstd can still save a window, in plain version 7. */
static struct storage decode_storage(const json_t *json)
{
	json_int_t level = json_integer_value(json_object_get(json, "zstd_level"));
	struct storage storage = { 0 };

	if (json_integer_value(json_object_get(json, "file_version")) != 7)
		return storage;

	storage.version = 7;
	storage_parse_compression(&storage, text_printf("zstd:%" JSON_INTEGER_FORMAT, level).text,
				  IGNORE_ERROR);
	return storage;
}

static int decode_record(const json_t *json, struct session_record *record, struct error *error)
{
	if (record_version(json) > RECORD_VERSION)
		return error_set(error, "a later flyrec wrote it");

	*record = (struct session_record){ .group = NO_GROUP, .storage = decode_storage(json) };
	if (record_decode(json, session_members, record, error) < 0 ||
	    decode_file(json_object_get(json, "current"), &record->current, error) < 0 ||
	    decode_file(json_object_get(json, "other"), &record->other, error) < 0)
		return -1;

	record->has_totals = record_decode(json_object_get(json, "totals"), totals_members,
					   &record->totals, IGNORE_ERROR) == 0;
	record->symbols = (enum symbol_choice)record_choice(json, "symbols", symbol_choice_names,
							    SYMBOL_CHOICES);
	if (record_version(json) < 1 || !record->trace_id || record->symbols == SYMBOL_CHOICES ||
	    settings_check_name("session", record->name, IGNORE_ERROR) < 0)
		return error_set(error,
				 "it is damaged: its version, name, id or symbols are impossible");

	if (decode_instances(json_object_get(json, "instances"), &record->holdings, error) < 0)
		return -1;
	return decode_undo(json_object_get(json, "undo"), &record->holdings.undo, error);
}

/* Each line is the whole record. The last one that has its newline counts. */
int session_record_decode(const char *text, struct session_record *record, struct error *error)
{
	const char *end = strrchr(text, '\n'), *line = end;
	json_error_t problem;
	json_auto_t *json = NULL;

	if (!end)
		return error_set(error, "it is empty");
	while (line > text && line[-1] != '\n')
		line--;

	json = json_loadb(line, (size_t)(end - line), 0, &problem);
	if (!json)
		return error_set(error, "it is damaged: %s", problem.text);

	return decode_record(json, record, error);
}
