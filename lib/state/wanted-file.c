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

#define FILE_VERSION 1
#define SUFFIX ".wanted"
#define LARGEST_FILE (4 * MIB)

void wanted_record_clear(struct wanted_record *record)
{
	credentials_clear(&record->owner);
	strlist_clear(&record->options);
}

static json_t *encode_start(const struct wanted_record *record)
{
	json_t *options = json_array();

	for (size_t i = 0; i < record->options.count; i++)
		options = jsonx_append(options, json_string(record->options.items[i]));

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
	json = json_pack("{s:i, s:s, s:o, s:o}", "version", FILE_VERSION, "boot_id", boot_id, "gap",
			 encode_gap(&record->gap), "start",
			 record->persist ? encode_start(record) : json_null());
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
	for (size_t i = 0; i < json_array_size(options); i++) {
		const char *text = json_string_value(json_array_get(options, i));

		if (!text)
			return error_set(error, "it is damaged: an option is not text");
		if (strlist_add(&record->options, text) < 0)
			return error_no_memory(error);
	}
	return session_record_decode_groups(groups, &record->owner, error);
}

/* The rings record on until the recovery takes them, but a reboot ends them at an unknown time. */
static struct gap gap_of_death(const char *boot_id)
{
	char present[BOOT_ID_SIZE] = "";

	read_boot_id(present, IGNORE_ERROR);
	if (strcmp(boot_id, present) == 0)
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
	return json_is_null(start) ? 0 : decode_start(start, record, error);
}
