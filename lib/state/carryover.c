/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "state/carryover.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "state/record.h"
#include "state/reserved-file.h"

#define FORMAT_VERSION 1
#define DIRECTORY CARRYOVER_PARENT "/flyrec-%016" PRIx64
#define PLAN "plan"
#define BOOKMARK "bookmark"
#define NAMES "names"
#define TASKS "tasks"
#define DUMP_PREFIX "dump-"
#define LONGEST_NAMES (64 * MIB)

/* What is reserved: for any text, for a flight session's task names, and for each ring's counts. */
#define TEXT_ROOM (16 * KIB)
#define NAMES_ROOM (64 * KIB)
#define RING_ROOM 256

/* Outranks guessed names, and is outranked by any event. */
#define TIME_OF_SAVED_NAMES 1

static const struct member plan_members[] = {
	REQUIRED(session_plan, "options", LIST, options),
	REQUIRED(session_plan, "configured", LIST, configured),
	REQUIRED(session_plan, "unattended", FLAG, unattended),
	REQUIRED(session_plan, "has_client", FLAG, has_client),
	REQUIRED(session_plan, "has_hook", FLAG, has_hook),
	REQUIRED(session_plan, "after_fault", FLAG, after_fault),
	REQUIRED(session_plan, "client_pid", NUMBER, client_pid),
	{ 0 },
};

static const struct member bookmark_members[] = {
	REQUIRED(bookmark, "handed_over", FLAG, handed_over),
	REQUIRED(bookmark, "fingerprint", NUMBER, fingerprint),
	REQUIRED(bookmark, "ends_at", NUMBER, ends_at),
	REQUIRED(bookmark, "file_began", NUMBER, file_began),
	REQUIRED(bookmark, "trigger", TEXT, trigger.fired.text),
	REQUIRED(bookmark, "trigger_time", NUMBER, trigger.fired.time),
	REQUIRED(bookmark, "trigger_due", NUMBER, trigger.due),
	REQUIRED(bookmark, "quiet_until", NUMBER, trigger.quiet_until),
	REQUIRED(bookmark, "pinned", FLAG, pinned),
	REQUIRED(bookmark, "former_events", LIST, former_events),
	REQUIRED(bookmark, "started_at", NUMBER, status.started_at),
	REQUIRED(bookmark, "fired", NUMBER, status.triggers_fired),
	REQUIRED(bookmark, "suppressed", NUMBER, status.triggers_suppressed),
	REQUIRED(bookmark, "files", NUMBER, status.files),
	REQUIRED(bookmark, "failed_files", NUMBER, status.failed_files),
	REQUIRED(bookmark, "unhooked_files", NUMBER, status.unhooked_files),
	REQUIRED(bookmark, "bytes", NUMBER, status.saved.bytes),
	REQUIRED(bookmark, "events", NUMBER, status.saved.events),
	REQUIRED(bookmark, "lost", NUMBER, status.saved.lost),
	REQUIRED(bookmark, "lost_exact", FLAG, status.lost_exact),
	REQUIRED(bookmark, "inexact_at", NUMBER, status.inexact_at),
	REQUIRED(bookmark, "gap_cause", TEXT, status.gap.cause),
	REQUIRED(bookmark, "gap_since_ms", NUMBER, status.gap.since_ms),
	REQUIRED(bookmark, "gap_until_ms", NUMBER, status.gap.until_ms),
	REQUIRED(bookmark, "gap_exact", FLAG, status.gap.exact),
	REQUIRED(bookmark, "gap_is_told", FLAG, gap_is_told),
	OPTIONAL(bookmark, "died_in_queue", NUMBER, status.died_in_queue),
	OPTIONAL(bookmark, "markers_counted_ns", NUMBER, markers.counted_ns),
	{ 0 },
};

static const struct member marker_members[] = {
	REQUIRED(marker_tally, "key", NUMBER, key),
	REQUIRED(marker_tally, "seen", NUMBER, seen),
	{ 0 },
};

static const struct member process_members[] = {
	REQUIRED(process, "name", TEXT, name),
	REQUIRED(process, "pid", NUMBER, pid),
	REQUIRED(process, "exited_ns", NUMBER, exited_ns),
	REQUIRED(process, "status", NUMBER, status),
	{ 0 },
};

static const struct member ring_members[] = {
	REQUIRED(ring_position, "read", NUMBER, read),
	REQUIRED(ring_position, "lost", NUMBER, lost),
	REQUIRED(ring_position, "bytes", NUMBER, bytes),
	REQUIRED(ring_position, "kernel_read", NUMBER, kernel_read),
	REQUIRED(ring_position, "kernel_lost", NUMBER, kernel_lost),
	REQUIRED(ring_position, "kernel_waiting", NUMBER, kernel_waiting),
	{ 0 },
};

static const struct member dump_members[] = {
	REQUIRED(kept_dump, "trigger", TEXT, trigger.text),
	REQUIRED(kept_dump, "trigger_time", NUMBER, trigger.time),
	REQUIRED(kept_dump, "exact", FLAG, exact),
	{ 0 },
};

static const struct member extent_members[] = {
	REQUIRED(snapshot_extent, "first", NUMBER, first),
	REQUIRED(snapshot_extent, "last", NUMBER, last),
	REQUIRED(snapshot_extent, "lost", NUMBER, lost),
	REQUIRED(snapshot_extent, "wrapped", FLAG, wrapped),
	{ 0 },
};

static const char *const phase_names[] = { "armed", "running", "paused", "ending" };

/* Returns NULL unless the file is whole, and of this version. */
static json_t *load(int dir_fd, const char *name)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };
	json_auto_t *object = NULL;

	if (reserved_file_read(dir_fd, name, &text) == 0)
		object = json_loads(buffer_text(&text), 0, NULL);
	return record_version(object) == FORMAT_VERSION ? json_incref(object) : NULL;
}

/* Anyone can make a directory there, so one that is not this user's is never used. */
int carryover_open(uint64_t trace_id, bool create)
{
	struct formatted path = text_printf(DIRECTORY, trace_id);
	struct stat status;
	int fd;

	if (create && mkdir(path.text, 0700) < 0 && errno != EEXIST)
		return -1;

	fd = open(path.text, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd >= 0 && (fstat(fd, &status) < 0 || status.st_uid != geteuid())) {
		io_close(&fd);
		errno = EPERM;
	}
	return fd;
}

void carryover_remove(int dir_fd, uint64_t trace_id)
{
	CLEANUP(strlist_clear) struct strlist files = { 0 };

	if (io_list_directory(dir_fd, ".", &files) < 0)
		return;

	for (size_t i = 0; i < files.count; i++)
		unlinkat(dir_fd, files.items[i], 0);
	rmdir(text_printf(DIRECTORY, trace_id).text);
}

bool carryover_is_in_place(int dir_fd, uint64_t trace_id)
{
	struct stat held, found;

	return fstat(dir_fd, &held) == 0 &&
	       lstat(text_printf(DIRECTORY, trace_id).text, &found) == 0 &&
	       held.st_dev == found.st_dev && held.st_ino == found.st_ino &&
	       faccessat(dir_fd, BOOKMARK, F_OK, 0) == 0;
}

static struct formatted blank_dump_name(unsigned int index)
{
	return text_printf("blank-%u", index);
}

int carryover_reserve(int dir_fd, uint32_t ring_count, bool flight)
{
	size_t for_rings = (size_t)ring_count * RING_ROOM;

	if (reserved_file_create_pair(dir_fd, BOOKMARK, TEXT_ROOM + for_rings) < 0 ||
	    (flight && (reserved_file_create_pair(dir_fd, NAMES, NAMES_ROOM) < 0 ||
			reserved_file_create_pair(dir_fd, TASKS, NAMES_ROOM) < 0)))
		return -1;

	for (unsigned int i = 0; flight && i < CARRYOVER_DUMPS; i++)
		if (reserved_file_create(dir_fd, blank_dump_name(i).text, 2 * KIB + for_rings) < 0)
			return -1;
	return 0;
}

int carryover_store_text(int dir_fd, const char *name, const struct buffer *text)
{
	errno = ENOMEM;
	if (text->failed || reserved_file_create_pair(dir_fd, name, TEXT_ROOM) < 0)
		return -1;
	return reserved_file_replace(dir_fd, name, text);
}

void carryover_load_text(int dir_fd, const char *name, struct buffer *text)
{
	if (reserved_file_read(dir_fd, name, text) < 0)
		buffer_clear(text);
}

void session_plan_clear(struct session_plan *plan)
{
	strlist_clear(&plan->options);
	strlist_clear(&plan->configured);
}

int carryover_store_plan(int dir_fd, const struct session_plan *plan)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	if (record_dump(record_encode(plan_members, plan), FORMAT_VERSION, &text) < 0)
		return -1;
	return carryover_store_text(dir_fd, PLAN, &text);
}

bool carryover_has_plan(int dir_fd)
{
	return faccessat(dir_fd, PLAN, F_OK, 0) == 0;
}

bool carryover_load_plan(int dir_fd, struct session_plan *plan)
{
	json_auto_t *object = load(dir_fd, PLAN);

	return record_decode(object, plan_members, plan, IGNORE_ERROR) == 0 &&
	       plan->options.count % 2 == 0 && plan->configured.count % 2 == 0;
}

void bookmark_clear(struct bookmark *bookmark)
{
	strlist_clear(&bookmark->former_events);
	free(bookmark->rings);
	free(bookmark->processes.all);
	*bookmark = (struct bookmark){ 0 };
}

static json_t *encode_bookmark(const struct bookmark *bookmark)
{
	const struct marker_tallies *markers = &bookmark->markers;
	const struct processes *processes = &bookmark->processes;
	json_t *object = record_encode(bookmark_members, bookmark), *warnings = json_array();

	for (uint32_t i = 0; i < bookmark->status.warning_count; i++)
		warnings = jsonx_append(warnings, jsonx_text(bookmark->status.warnings[i]));

	object = record_add(object, "phase", json_string(phase_names[bookmark->phase]));
	object = record_add(object, "warnings", warnings);
	object = record_add(object, "markers",
			    record_encode_array(marker_members, markers->all, markers->count,
						sizeof(*markers->all)));
	object = record_add(object, "processes",
			    record_encode_array(process_members, processes->all, processes->count,
						sizeof(*processes->all)));
	return record_add(object, "rings",
			  record_encode_array(ring_members, bookmark->rings, bookmark->ring_count,
					      sizeof(*bookmark->rings)));
}

int carryover_store_bookmark(int dir_fd, const struct bookmark *bookmark, struct buffer *stored)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	if (record_dump(encode_bookmark(bookmark), FORMAT_VERSION, &text) < 0)
		return -1;
	if (buffer_equal(&text, stored) && utimensat(dir_fd, BOOKMARK, NULL, 0) == 0)
		return 0;
	if (carryover_store_text(dir_fd, BOOKMARK, &text) < 0)
		return -1;

	buffer_move(stored, &text);
	return 0;
}

void carryover_forget_bookmark(int dir_fd)
{
	unlinkat(dir_fd, BOOKMARK, 0);
}

static bool decode_phase(const char *name, enum session_phase *phase)
{
	for (*phase = 0; name && *phase < PHASE_ENDING; ++*phase)
		if (strcmp(phase_names[*phase], name) == 0)
			break;
	return name != NULL;
}

static void decode_warnings(const json_t *warnings, struct status *status)
{
	for (size_t i = 0; i < MIN(json_array_size(warnings), STATUS_MAX_WARNINGS); i++)
		if (json_is_string(json_array_get(warnings, i)))
			text_format(status->warnings[status->warning_count++], STATUS_WARNING_SIZE,
				    "%s", json_string_value(json_array_get(warnings, i)));
}

static bool decode_processes(const json_t *array, struct processes *processes)
{
	processes->count = json_array_size(array);
	processes->all = calloc(processes->count + 1, sizeof(*processes->all));
	return processes->all && json_is_array(array) &&
	       record_decode_array(array, process_members, processes->all, processes->count,
				   sizeof(*processes->all)) == 0;
}

bool carryover_load_bookmark(int dir_fd, struct bookmark *bookmark)
{
	json_auto_t *object = load(dir_fd, BOOKMARK);
	const json_t *rings = json_object_get(object, "rings");
	const json_t *tallies = json_object_get(object, "markers");
	struct marker_tallies *markers = &bookmark->markers;
	struct stat file;

	if (!object || fstatat(dir_fd, BOOKMARK, &file, 0) < 0)
		return false;

	bookmark->written_ms =
		(uint64_t)file.st_mtim.tv_sec * 1000 + (uint64_t)file.st_mtim.tv_nsec / 1000000;
	markers->count = MIN(json_array_size(tallies), ARRAY_SIZE(markers->all));
	bookmark->ring_count = (uint32_t)json_array_size(rings);
	bookmark->rings = calloc(bookmark->ring_count + 1, sizeof(*bookmark->rings));
	decode_warnings(json_object_get(object, "warnings"), &bookmark->status);
	if (bookmark->rings &&
	    record_decode(object, bookmark_members, bookmark, IGNORE_ERROR) == 0 &&
	    decode_phase(json_string_value(json_object_get(object, "phase")), &bookmark->phase) &&
	    decode_processes(json_object_get(object, "processes"), &bookmark->processes) &&
	    record_decode_array(tallies, marker_members, markers->all, markers->count,
				sizeof(*markers->all)) == 0 &&
	    record_decode_array(rings, ring_members, bookmark->rings, bookmark->ring_count,
				sizeof(*bookmark->rings)) == 0)
		return true;

	bookmark_clear(bookmark);
	return false;
}

int carryover_store_names(int dir_fd, struct names *names)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 }, history = { 0 };

	/* Without their history, tasks still have their last names. */
	names_encode_history(names, &history);
	carryover_store_text(dir_fd, TASKS, &history);
	names_encode(names, LONGEST_NAMES, &text);
	return carryover_store_text(dir_fd, NAMES, &text);
}

void carryover_load_names(int dir_fd, struct names *names)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 }, history = { 0 };

	carryover_load_text(dir_fd, NAMES, &text);
	names_parse(names, buffer_text(&text), TIME_OF_SAVED_NAMES);
	carryover_load_text(dir_fd, TASKS, &history);
	names_parse_history(names, buffer_text(&history), false);
}

static struct formatted dump_name(uint64_t number)
{
	return text_printf(DUMP_PREFIX "%020" PRIu64, number);
}

/* The first blank file that exists, or that does not; else the last. */
static struct formatted find_blank_dump(int dir_fd, bool existing)
{
	unsigned int i = 0;

	while (i < CARRYOVER_DUMPS - 1 &&
	       (faccessat(dir_fd, blank_dump_name(i).text, F_OK, 0) == 0) != existing)
		i++;
	return blank_dump_name(i);
}

int carryover_store_dump(int dir_fd, uint64_t number, const struct kept_dump *dump,
			 uint32_t stream_count)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };
	struct formatted blank = find_blank_dump(dir_fd, true);
	json_t *streams = record_encode_array(extent_members, dump->extents, stream_count,
					      sizeof(*dump->extents));

	if (record_dump(record_add(record_encode(dump_members, dump), "streams", streams),
			FORMAT_VERSION, &text) < 0 ||
	    reserved_file_create(dir_fd, blank.text, text.size) < 0 ||
	    reserved_file_write(dir_fd, blank.text, &text) < 0)
		return -1;
	return renameat(dir_fd, blank.text, dir_fd, dump_name(number).text);
}

/* Its room is kept for the next dump. */
void carryover_forget_dump(int dir_fd, uint64_t number)
{
	renameat(dir_fd, dump_name(number).text, dir_fd, find_blank_dump(dir_fd, false).text);
}

bool carryover_load_next_dump(int dir_fd, uint64_t *number, struct kept_dump *dump,
			      uint32_t stream_count)
{
	CLEANUP(strlist_clear) struct strlist files = { 0 };

	io_list_directory(dir_fd, ".", &files);
	strlist_sort_unique(&files);
	for (size_t i = 0; i < files.count; i++) {
		json_auto_t *object = NULL;
		uint64_t found = 0;

		if (!text_find_number(files.items[i], DUMP_PREFIX, &found) || found <= *number)
			continue;

		*number = found;
		object = load(dir_fd, dump_name(found).text);
		if (record_decode(object, dump_members, dump, IGNORE_ERROR) == 0 &&
		    record_decode_array(json_object_get(object, "streams"), extent_members,
					dump->extents, stream_count, sizeof(*dump->extents)) == 0)
			return true;
	}
	return false;
}
