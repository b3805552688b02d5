/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Converts a session record to and from the line of JSON that its session file holds. */
#include <string.h>

#include "base/jsonx.h"
#include "base/text.h"
#include "state/session-file.h"

#define RECORD_VERSION 1

static const char *const role_names[ROLE_COUNT] = { "buffer", "shared-buffer", "names", "globals",
						    "alarm",  "timers",	       "exits" };
static const char *const undo_names[UNDO_KINDS] = { "setting", "entry", "probe" };

static json_t *encode_file(const struct file_ref *file)
{
	if (!file->path[0])
		return json_null();
	return json_pack("{s:o, s:I, s:o, s:I}", "path", jsonx_path(file->path), "sequence",
			 (json_int_t)file->sequence, "trigger",
			 jsonx_text_or_null(file->trigger.text), "trigger_time",
			 (json_int_t)file->trigger.time);
}

json_t *session_record_encode_group(gid_t group)
{
	return group == NO_GROUP ? json_null() : json_integer(group);
}

gid_t session_record_decode_group(const json_t *group)
{
	return json_is_integer(group) ? (gid_t)json_integer_value(group) : NO_GROUP;
}

json_t *session_record_encode_groups(const struct credentials *owner)
{
	json_t *list = json_array();

	for (size_t i = 0; i < owner->group_count; i++)
		list = jsonx_append(list, json_integer(owner->groups[i]));
	return list;
}

static json_t *encode_instances(const struct session_record *record)
{
	json_t *list = json_array();

	for (size_t i = 0; i < record->holdings.instance_count; i++) {
		const struct held_instance *held = &record->holdings.instances[i];

		list = jsonx_append(list,
				    json_pack("{s:s, s:I, s:s, s:b}", "name", held->name, "id",
					      (json_int_t)held->id, "role", role_names[held->role],
					      "borrowed", held->borrowed));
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

static json_t *encode_totals(const struct totals *totals)
{
	return json_pack("{s:I, s:I, s:I, s:I, s:I, s:b}", "files", (json_int_t)totals->files,
			 "failed_files", (json_int_t)totals->failed_files, "bytes",
			 (json_int_t)totals->bytes, "events", (json_int_t)totals->events, "lost",
			 (json_int_t)totals->lost, "inexact", totals->inexact);
}

/* JSON's integers are signed here, so the upper half of a 64-bit range is stored as negative. */
int session_record_encode(const struct session_record *record, struct buffer *out)
{
	/* clang-format off */
	json_auto_t *json = json_pack(
		"{s:i, s:s, s:s, s:I, s:o, s:o, s:o, s:b, s:b, s:b, s:I, s:I, s:o, s:I, s:I,"
		" s:s, s:b, s:b, s:I, s:b, s:b, s:o, s:o, s:b, s:b, s:o, s:i, s:i}",
		"version", RECORD_VERSION,
		"name", record->name,
		"boot_id", record->boot_id,
		"trace_id", (json_int_t)record->trace_id,
		"current", encode_file(&record->current),
		"other", encode_file(&record->other),
		"model", jsonx_path(record->base_path),
		"model_is_free", record->base_path_is_free,
		"model_in_series", record->base_path_in_series,
		"hooked", record->hooked,
		"uid", (json_int_t)record->owner.uid,
		"gid", (json_int_t)record->owner.gid,
		"groups", session_record_encode_groups(&record->owner),
		"max_size", (json_int_t)record->max_size,
		"min_free", (json_int_t)record->min_free,
		"symbols", symbol_choice_names[record->symbols],
		"tgids", record->tgids,
		"date", record->date,
		"time_offset", (json_int_t)record->time_offset,
		"flight", record->flight,
		"latency", record->holdings.latency,
		"instances", encode_instances(record),
		"undo", encode_undo(&record->holdings.undo),
		"started", record->started,
		"inexact", record->inexact,
		"group", session_record_encode_group(record->group),
		"file_version", storage_version(&record->storage),
		"zstd_level", record->storage.compression ? record->storage.level : 0);
	/* clang-format on */
	int result = json && record->sends ? json_object_set_new(json, "sends", json_true()) : 0;

	if (json && record->has_totals)
		result |= json_object_set_new(json, "totals", encode_totals(&record->totals));
	result |= jsonx_dump(json, out);
	buffer_add_text(out, "\n");
	return out->failed ? -1 : result;
}

static bool is_id(json_int_t number)
{
	return number >= 0 && number < UINT32_MAX;
}

int session_record_decode_groups(const json_t *groups, struct credentials *owner,
				 struct error *error)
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

static size_t find_name(const char *const *names, size_t count, const char *name)
{
	size_t i = 0;

	while (i < count && strcmp(names[i], name) != 0)
		i++;
	return i;
}

static int decode_instances(const json_t *list, struct session_record *record, struct error *error)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		struct held_instance *held = &record->holdings.instances[i];
		const char *name, *role;
		json_int_t id;
		int borrowed;

		if (i == HOLDINGS_MAX ||
		    json_unpack(json_array_get(list, i), "{s:s, s:I, s:s, s:b}", "name", &name,
				"id", &id, "role", &role, "borrowed", &borrowed) < 0)
			return error_set(error,
					 "it is damaged: its list of instances is malformed");

		*held = (struct held_instance){
			.id = (uint64_t)id,
			.role = (enum instance_role)find_name(role_names, ROLE_COUNT, role),
			.borrowed = borrowed,
		};
		if (!text_format(held->name, sizeof(held->name), "%s", name) || strchr(name, '/') ||
		    name[0] == '.' || held->role == ROLE_COUNT ||
		    (!borrowed && !text_starts_with(name, INSTANCE_PREFIX)))
			return error_set(error, "it is damaged: an instance is impossible");
		record->holdings.instance_count++;
	}

	return 0;
}

static int decode_undo(const json_t *list, struct undo *undo, struct error *error)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		const char *kind, *file, *text;

		if (json_unpack(json_array_get(list, i), "{s:s, s:s, s:s}", "kind", &kind, "file",
				&file, "text", &text) < 0 ||
		    find_name(undo_names, UNDO_KINDS, kind) == UNDO_KINDS || file[0] == '/' ||
		    strstr(file, "../"))
			return error_set(error, "it is damaged: a step to undo is impossible");
		if (undo_add(undo, (enum undo_kind)find_name(undo_names, UNDO_KINDS, kind), file,
			     text) < 0)
			return error_no_memory(error);
	}

	return 0;
}

static bool decode_file(json_t *object, struct file_ref *file)
{
	json_int_t sequence;
	const char *path;

	if (json_unpack(object, "{s:s, s:I}", "path", &path, "sequence", &sequence) < 0)
		return json_is_null(object);

	file->sequence = (uint64_t)sequence;
	file->trigger.time = (uint64_t)json_integer_value(json_object_get(object, "trigger_time"));
	if (json_is_string(json_object_get(object, "trigger")))
		text_format(file->trigger.text, sizeof(file->trigger.text), "%s",
			    json_string_value(json_object_get(object, "trigger")));
	return jsonx_read_path(path, file->path);
}

static bool decode_totals(json_t *object, struct totals *totals)
{
	json_int_t files, failed_files, bytes, events, lost;
	int inexact;

	if (json_unpack(object, "{s:I, s:I, s:I, s:I, s:I, s:b}", "files", &files, "failed_files",
			&failed_files, "bytes", &bytes, "events", &events, "lost", &lost, "inexact",
			&inexact) < 0)
		return false;

	*totals = (struct totals){ (uint64_t)files,  (uint64_t)failed_files, (uint64_t)bytes,
				   (uint64_t)events, (uint64_t)lost,	     .inexact = inexact };
	return true;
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

static int decode_record(json_t *json, struct session_record *record, struct error *error)
{
	json_int_t version = json_integer_value(json_object_get(json, "version"));
	json_int_t trace_id, uid, gid, max_size, min_free, time_offset;
	int base_path_is_free, base_path_in_series, hooked, tgids, date, flight, latency, started;
	json_t *current, *other, *groups, *instances, *undo;
	const char *name, *boot_id, *base_path, *symbols;
	struct error name_error = { 0 };
	json_error_t problem;

	if (version > RECORD_VERSION)
		return error_set(error, "a later flyrec wrote it");

	/* clang-format off */
	if (json_unpack_ex(json, &problem, 0,
			   "{s:s, s:s, s:I, s:o, s:o, s:s, s:b, s:b, s:b, s:I, s:I, s:o, s:I, s:I,"
			   " s:s, s:b, s:b, s:I, s:b, s:b, s:o, s:o, s:b}",
			   "name", &name, "boot_id", &boot_id, "trace_id", &trace_id,
			   "current", &current, "other", &other, "model", &base_path,
			   "model_is_free", &base_path_is_free, "model_in_series", &base_path_in_series,
			   "hooked", &hooked, "uid", &uid, "gid", &gid, "groups", &groups,
			   "max_size", &max_size, "min_free", &min_free, "symbols", &symbols,
			   "tgids", &tgids, "date", &date, "time_offset", &time_offset,
			   "flight", &flight, "latency", &latency,
			   "instances", &instances, "undo", &undo, "started", &started) < 0)
		return error_set(error, "it is damaged: %s", problem.text);
	/* clang-format on */

	*record = (struct session_record){
		.trace_id = (uint64_t)trace_id,
		.owner = { .uid = (uid_t)uid, .gid = (gid_t)gid },
		.group = session_record_decode_group(json_object_get(json, "group")),
		.max_size = (uint64_t)max_size,
		.min_free = (uint64_t)min_free,
		.base_path_is_free = base_path_is_free,
		.base_path_in_series = base_path_in_series,
		.hooked = hooked,
		.symbols =
			(enum symbol_choice)find_name(symbol_choice_names, SYMBOL_CHOICES, symbols),
		.storage = decode_storage(json),
		.date = date,
		.time_offset = time_offset,
		.flight = flight,
		.tgids = tgids,
		.holdings.latency = latency,
		.sends = json_is_true(json_object_get(json, "sends")),
		.started = started,
		.inexact = json_is_true(json_object_get(json, "inexact")),
	};
	record->has_totals = decode_totals(json_object_get(json, "totals"), &record->totals);
	text_format(record->name, sizeof(record->name), "%s", name);
	text_format(record->boot_id, sizeof(record->boot_id), "%s", boot_id);

	if (settings_check_name("session", name, &name_error) < 0 ||
	    !jsonx_read_path(base_path, record->base_path) ||
	    !decode_file(current, &record->current) || !decode_file(other, &record->other) ||
	    record->symbols == SYMBOL_CHOICES || version < 1 || !trace_id || !is_id(uid) ||
	    !is_id(gid))
		return error_set(error,
				 "it is damaged: its version, name, path or ids are impossible");
	if (session_record_decode_groups(groups, &record->owner, error) < 0 ||
	    decode_instances(instances, record, error) < 0)
		return -1;
	return decode_undo(undo, &record->holdings.undo, error);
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
