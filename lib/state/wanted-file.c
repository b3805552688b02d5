/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "state/wanted-file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "kernel/tracing.h"
#include "state/directory.h"
#include "state/record.h"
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

static const struct member wanted_members[] = {
	OPTIONAL(wanted_record, "paused", FLAG, paused),
	OPTIONAL(wanted_record, "processes", LIST, processes),
	{ 0 },
};

static const struct member start_members[] = {
	REQUIRED(wanted_record, "uid", ID, owner.uid),
	REQUIRED(wanted_record, "gid", ID, owner.gid),
	REQUIRED(wanted_record, "groups", GROUPS, owner),
	REQUIRED(wanted_record, "options", LIST, options),
	OPTIONAL(wanted_record, "output", PATH, output),
	OPTIONAL(wanted_record, "whole", FLAG, options_are_whole),
	{ 0 },
};

static const struct member gap_members[] = {
	REQUIRED(gap, "since_ms", NUMBER, since_ms),
	REQUIRED(gap, "exact", FLAG, exact),
	REQUIRED(gap, "cause", TEXT, cause),
	{ 0 },
};

static const struct member totals_members[] = {
	OPTIONAL(totals, "files", NUMBER, files),
	OPTIONAL(totals, "failed_files", NUMBER, failed_files),
	OPTIONAL(totals, "bytes", NUMBER, bytes),
	OPTIONAL(totals, "events", NUMBER, events),
	OPTIONAL(totals, "lost", NUMBER, lost),
	OPTIONAL(totals, "inexact", FLAG, inexact),
	OPTIONAL(totals, "gaps", NUMBER, gaps),
	OPTIONAL(totals, "gap_ms", NUMBER, gap_ms),
	OPTIONAL(totals, "fired", NUMBER, triggers_fired),
	OPTIONAL(totals, "suppressed", NUMBER, triggers_suppressed),
	{ 0 },
};

void wanted_record_encode(const struct wanted_record *record, struct buffer *out)
{
	json_t *json = record_encode(wanted_members, record);
	const struct gap *gap = &record->gap;
	char boot_id[BOOT_ID_SIZE] = "";

	read_boot_id(boot_id, IGNORE_ERROR);
	json = record_add(json, "boot_id", json_string(boot_id));
	json = record_add(json, "gap",
			  gap->cause[0] ? record_encode(gap_members, gap) : json_null());
	json = record_add(json, "start",
			  record->persist ? record_encode(start_members, record) : json_null());
	json = record_add(json, "earlier", record_encode(totals_members, &record->earlier));
	json = record_add(json, "latest", record_encode(totals_members, &record->latest));
	out->failed |= record_dump(json, FILE_VERSION, out) < 0;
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

static bool is_this_boot(const char *boot_id)
{
	char present[BOOT_ID_SIZE] = "";

	read_boot_id(present, IGNORE_ERROR);
	return strcmp(boot_id, present) == 0;
}

/* The rings keep recording until the recovery takes them, but a reboot ends them at an unknown
 * time. */
static struct gap gap_of_death(const char *boot_id)
{
	if (is_this_boot(boot_id))
		return (struct gap){ .since_ms = realtime_ms(),
				     .exact = true,
				     .cause = "flyrecd died" };
	return (struct gap){ .since_ms = realtime_ms() - monotonic_ms(),
			     .cause = "the machine went down without warning" };
}

static int decode(json_t *json, struct wanted_record *record, struct error *error)
{
	const char *boot_id;
	json_t *gap, *start;
	struct gap stored = { 0 };

	if (record_version(json) > FILE_VERSION)
		return error_set(error, "a later flyrec wrote it");
	if (record_version(json) < 1 || json_unpack(json, "{s:s, s:o, s:o}", "boot_id", &boot_id,
						    "gap", &gap, "start", &start) < 0)
		return error_set(error, "it is damaged");

	if (record_decode(gap, gap_members, &stored, IGNORE_ERROR) == 0) {
		record->gap = stored;
		gap_set_cause(&record->gap, stored.cause);
	} else {
		record->gap = gap_of_death(boot_id);
	}

	record_decode(json_object_get(json, "earlier"), totals_members, &record->earlier,
		      IGNORE_ERROR);
	record_decode(json_object_get(json, "latest"), totals_members, &record->latest,
		      IGNORE_ERROR);
	record->persist = !json_is_null(start);
	if (record_decode(json, wanted_members, record, error) < 0 ||
	    (record->persist && record_decode(start, start_members, record, error) < 0))
		return -1;
	if (record->options.count % 2)
		return error_set(error, "it is damaged: an option has no value");

	/* Without the list, the processes that have the ids now are the best that is known. */
	if (!is_this_boot(boot_id))
		strlist_clear(&record->processes);
	else if (!json_object_get(json, "processes"))
		return wanted_pids_note(&record->processes, &record->options,
					&(struct strlist){ 0 }, error);
	return 0;
}

int wanted_file_load(const char *state_dir, const char *name, struct wanted_record *record,
		     struct error *error)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };
	struct formatted path = text_printf("%s/" STATE_SESSIONS "/%s" SUFFIX, state_dir, name);
	json_auto_t *json = NULL;

	if (settings_check_name("session", name, error) < 0)
		return -1;

	text_format(record->name, sizeof(record->name), "%s", name);
	if (io_read_file(AT_FDCWD, path.text, &text, LARGEST_FILE) < 0)
		return error_errno(error, "cannot read it");

	json = json_loads(buffer_text(&text), 0, NULL);
	return decode(json, record, error);
}
