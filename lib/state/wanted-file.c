/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "state/wanted-file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"
#include "base/jsonx.h"
#include "base/text.h"
#include "base/thread.h"
#include "state/directory.h"
#include "state/session-file.h"
#include "state/wanted-pids.h"

#define FILE_VERSION 1
#define SUFFIX ".wanted"
#define LARGEST_FILE (4 * MIB)

void wanted_record_clear(struct wanted_record *record)
{
	credentials_clear(&record->owner);
	strlist_clear(&record->options);
	strlist_clear(&record->processes);
}

static const struct {
	const char *key;
	size_t offset;
} counts[] = {
	{ "files", offsetof(struct totals, files) },
	{ "failed_files", offsetof(struct totals, failed_files) },
	{ "bytes", offsetof(struct totals, bytes) },
	{ "events", offsetof(struct totals, events) },
	{ "lost", offsetof(struct totals, lost) },
	{ "gaps", offsetof(struct totals, gaps) },
	{ "gap_ms", offsetof(struct totals, gap_ms) },
	{ "fired", offsetof(struct totals, triggers_fired) },
	{ "suppressed", offsetof(struct totals, triggers_suppressed) },
};

static uint64_t *count_in(struct totals *totals, size_t index)
{
	return (void *)((char *)totals + counts[index].offset);
}

static json_t *encode_totals(struct totals totals)
{
	json_auto_t *object = json_pack("{s:b}", "inexact", totals.inexact);

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		if (json_object_set_new(object, counts[i].key,
					json_integer((json_int_t)*count_in(&totals, i))) < 0)
			return NULL;
	return json_incref(object);
}

static struct totals decode_totals(const json_t *object)
{
	struct totals totals = { .inexact = json_is_true(json_object_get(object, "inexact")) };

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		*count_in(&totals, i) =
			(uint64_t)json_integer_value(json_object_get(object, counts[i].key));
	return totals;
}

static json_t *encode_list(const struct strlist *list)
{
	json_t *array = json_array();

	for (size_t i = 0; i < list->count; i++)
		array = jsonx_append(array, json_string(list->items[i]));
	return array;
}

static int decode_list(const json_t *array, const char *what, struct strlist *list,
		       struct error *error)
{
	for (size_t i = 0; i < json_array_size(array); i++) {
		const char *text = json_string_value(json_array_get(array, i));

		if (!text)
			return error_set(error, "it is damaged: %s is not text", what);
		if (strlist_add(list, text) < 0)
			return error_no_memory(error);
	}
	return 0;
}

static json_t *encode_start(const struct wanted_record *record)
{
	json_t *options = encode_list(&record->options);

	return json_pack("{s:I, s:I, s:o, s:o, s:o, s:b}", "uid", (json_int_t)record->owner.uid,
			 "gid", (json_int_t)record->owner.gid, "groups",
			 session_record_encode_groups(&record->owner), "options", options, "output",
			 record->output[0] ? jsonx_path(record->output) : json_null(), "whole",
			 record->options_are_whole);
}

static json_t *encode_gap(const struct gap *gap)
{
	if (!gap->cause[0])
		return json_null();
	return json_pack("{s:I, s:b, s:o}", "since_ms", (json_int_t)gap->since_ms, "exact",
			 gap->exact, "cause", jsonx_text(gap->cause));
}

void wanted_record_encode(const struct wanted_record *record, struct buffer *out)
{
	char boot_id[BOOT_ID_SIZE] = "";
	json_auto_t *json = NULL;

	read_boot_id(boot_id, IGNORE_ERROR);
	json = json_pack("{s:i, s:s, s:o, s:o, s:b, s:o, s:o, s:o}", "version", FILE_VERSION,
			 "boot_id", boot_id, "gap", encode_gap(&record->gap), "start",
			 record->persist ? encode_start(record) : json_null(), "paused",
			 record->paused, "earlier", encode_totals(record->earlier), "latest",
			 encode_totals(record->latest), "processes",
			 encode_list(&record->processes));
	out->failed |= jsonx_dump(json, out) < 0;
}

int wanted_file_store(const char *state_dir, const char *name, const struct buffer *text,
		      struct error *error)
{
	CLEANUP(io_close) int dir_fd = state_open_directory(state_dir, STATE_SESSIONS, error);
	char file[NAME_MAX + 1];

	if (dir_fd < 0)
		return -1;
	if (text->failed)
		return error_no_memory(error);

	text_format(file, sizeof(file), "%s" SUFFIX, name);
	if (text->size && io_replace_file(dir_fd, file, text, 0600, true) < 0)
		return error_errno(error, "cannot write %s in the state directory", file);
	if (!text->size && unlinkat(dir_fd, file, 0) < 0 && errno != ENOENT)
		return error_errno(error, "cannot remove %s from the state directory", file);
	return io_sync_directory(dir_fd) < 0 ?
		       error_errno(error, "cannot sync the state directory") :
		       0;
}

int wanted_file_list(const char *state_dir, struct strlist *names, struct error *error)
{
	CLEANUP(io_close) int dir_fd = state_open_directory(state_dir, STATE_SESSIONS, error);
	CLEANUP(strlist_clear) struct strlist files = { 0 };

	if (dir_fd < 0)
		return -1;
	if (io_list_directory(dir_fd, ".", &files) < 0)
		return error_errno(error, "cannot list %s/" STATE_SESSIONS, state_dir);

	for (size_t i = 0; i < files.count; i++) {
		if (!text_ends_with(files.items[i], SUFFIX))
			continue;
		*strrchr(files.items[i], '.') = '\0';
		if (strlist_add(names, files.items[i]) < 0)
			return error_no_memory(error);
	}
	return 0;
}

static int decode_start(json_t *start, struct wanted_record *record, struct error *error)
{
	json_t *groups, *options, *output;
	json_int_t uid, gid;

	if (json_unpack(start, "{s:I, s:I, s:o, s:o, s:o}", "uid", &uid, "gid", &gid, "groups",
			&groups, "options", &options, "output", &output) < 0 ||
	    uid < 0 || uid >= UINT32_MAX || gid < 0 || gid >= UINT32_MAX ||
	    json_array_size(options) % 2 ||
	    (json_is_string(output) && !jsonx_read_path(json_string_value(output), record->output)))
		return error_set(error,
				 "it is damaged: its owner, options or output are impossible");

	record->persist = true;
	record->options_are_whole = json_is_true(json_object_get(start, "whole"));
	record->owner = (struct credentials){ .uid = (uid_t)uid, .gid = (gid_t)gid };
	if (decode_list(options, "an option", &record->options, error) < 0)
		return -1;
	return session_record_decode_groups(groups, &record->owner, error);
}

static bool is_this_boot(const char *boot_id)
{
	char present[BOOT_ID_SIZE] = "";

	read_boot_id(present, IGNORE_ERROR);
	return strcmp(boot_id, present) == 0;
}

/* Without the list, the processes that have the ids now are the best that is known. */
static int decode_processes(const json_t *processes, struct wanted_record *record,
			    struct error *error)
{
	if (processes)
		return decode_list(processes, "a process", &record->processes, error);
	return wanted_pids_note(&record->processes, &record->options, &(struct strlist){ 0 },
				error);
}

/* The rings record on until the recovery takes them, but a reboot ends them at an unknown time. */
static struct gap gap_of_death(const char *boot_id)
{
	if (is_this_boot(boot_id))
		return (struct gap){ .since_ms = realtime_ms(),
				     .exact = true,
				     .cause = "flyrecd died" };
	return (struct gap){ .since_ms = realtime_ms() - monotonic_ms(),
			     .cause = "the machine went down without warning" };
}

int wanted_file_load(const char *state_dir, const char *name, struct wanted_record *record,
		     struct error *error)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };
	json_auto_t *json = NULL;
	const char *boot_id, *cause;
	json_int_t version, since;
	char path[PATH_MAX];
	json_t *gap, *start;
	int exact;

	if (settings_check_name("session", name, error) < 0)
		return -1;

	text_format(record->name, sizeof(record->name), "%s", name);
	text_format(path, sizeof(path), "%s/" STATE_SESSIONS "/%s" SUFFIX, state_dir, name);
	if (io_read_file(AT_FDCWD, path, &text, LARGEST_FILE) < 0)
		return error_errno(error, "cannot read it");

	json = json_loads(buffer_text(&text), 0, NULL);
	if (json_integer_value(json_object_get(json, "version")) > FILE_VERSION)
		return error_set(error, "a later flyrec wrote it");
	if (json_unpack(json, "{s:I, s:s, s:o, s:o}", "version", &version, "boot_id", &boot_id,
			"gap", &gap, "start", &start) < 0)
		return error_set(error, "it is damaged");

	if (json_unpack(gap, "{s:I, s:b, s:s}", "since_ms", &since, "exact", &exact, "cause",
			&cause) == 0) {
		record->gap = (struct gap){ .since_ms = (uint64_t)since, .exact = exact };
		gap_set_cause(&record->gap, cause);
	} else {
		record->gap = gap_of_death(boot_id);
	}

	record->paused = json_is_true(json_object_get(json, "paused"));
	record->earlier = decode_totals(json_object_get(json, "earlier"));
	record->latest = decode_totals(json_object_get(json, "latest"));
	if (!json_is_null(start) && decode_start(start, record, error) < 0)
		return -1;
	if (!is_this_boot(boot_id))
		return 0;
	return decode_processes(json_object_get(json, "processes"), record, error);
}
