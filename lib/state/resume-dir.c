/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "state/resume-dir.h"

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
#define DIRECTORY RESUME_DIR_PARENT "/flyrec-%016" PRIx64
#define SPEC "plan"
#define STATE "bookmark"
#define NAMES "names"
#define TASKS "tasks"
#define DUMP_PREFIX "dump-"
#define LONGEST_NAMES (64 * MIB)

/* What is reserved: for any text, for a flight session's task names, and for each ring's counts. */
#define TEXT_ROOM (16 * KIB)
#define NAMES_ROOM (64 * KIB)
#define RING_ROOM 256

static const struct member spec_members[] = {
	REQUIRED(session_spec, "options", LIST, options),
	REQUIRED(session_spec, "configured", LIST, configured),
	REQUIRED(session_spec, "unattended", FLAG, unattended),
	REQUIRED(session_spec, "has_client", FLAG, has_client),
	REQUIRED(session_spec, "has_hook", FLAG, has_hook),
	REQUIRED(session_spec, "after_fault", FLAG, after_fault),
	REQUIRED(session_spec, "client_pid", NUMBER, client_pid),
	{ 0 },
};

static const struct member state_members[] = {
	REQUIRED(resume_state, "handed_over", FLAG, handed_over),
	REQUIRED(resume_state, "fingerprint", NUMBER, fingerprint),
	REQUIRED(resume_state, "ends_at", NUMBER, ends_at),
	REQUIRED(resume_state, "file_began", NUMBER, file_began),
	REQUIRED(resume_state, "trigger", TEXT, trigger.fired.text),
	REQUIRED(resume_state, "trigger_time", NUMBER, trigger.fired.time),
	REQUIRED(resume_state, "trigger_due", NUMBER, trigger.due),
	REQUIRED(resume_state, "quiet_until", NUMBER, trigger.quiet_until),
	REQUIRED(resume_state, "pinned", FLAG, pinned),
	REQUIRED(resume_state, "former_events", LIST, former_events),
	REQUIRED(resume_state, "started_at", NUMBER, status.started_at),
	REQUIRED(resume_state, "fired", NUMBER, status.triggers_fired),
	REQUIRED(resume_state, "suppressed", NUMBER, status.triggers_suppressed),
	REQUIRED(resume_state, "files", NUMBER, status.files),
	REQUIRED(resume_state, "failed_files", NUMBER, status.failed_files),
	REQUIRED(resume_state, "unhooked_files", NUMBER, status.unhooked_files),
	REQUIRED(resume_state, "bytes", NUMBER, status.saved.bytes),
	REQUIRED(resume_state, "events", NUMBER, status.saved.events),
	REQUIRED(resume_state, "lost", NUMBER, status.saved.lost),
	REQUIRED(resume_state, "lost_exact", FLAG, status.lost_exact),
	REQUIRED(resume_state, "inexact_at", NUMBER, status.inexact_at),
	REQUIRED(resume_state, "gap_cause", TEXT, status.gap.cause),
	REQUIRED(resume_state, "gap_since_ms", NUMBER, status.gap.since_ms),
	REQUIRED(resume_state, "gap_until_ms", NUMBER, status.gap.until_ms),
	REQUIRED(resume_state, "gap_exact", FLAG, status.gap.exact),
	REQUIRED(resume_state, "gap_is_told", FLAG, gap_is_told),
	OPTIONAL(resume_state, "died_in_queue", NUMBER, status.died_in_queue),
	OPTIONAL(resume_state, "markers_counted_ns", NUMBER, markers.counted_ns),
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
int resume_dir_open(uint64_t trace_id, bool create)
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

int resume_dir_remove(int dir_fd, uint64_t trace_id, struct error *error)
{
	CLEANUP(io_close) int opened = dir_fd < 0 ? resume_dir_open(trace_id, false) : -1;
	CLEANUP(strlist_clear) struct strlist files = { 0 };
	struct formatted path = text_printf(DIRECTORY, trace_id);
	int fd = MAX(dir_fd, opened);

	/* There is none, or something of another user's has its name. */
	if (fd < 0 && (errno == ENOENT || errno == EPERM || errno == EACCES || errno == ENOTDIR))
		return 0;

	if (fd >= 0 && io_list_directory(fd, ".", &files) == 0) {
		for (size_t i = 0; i < files.count; i++)
			unlinkat(fd, files.items[i], 0);
		if (rmdir(path.text) == 0 || errno == ENOENT)
			return 0;
	}
	return error_errno(error, "cannot remove %s", path.text);
}

bool resume_dir_is_in_place(int dir_fd, uint64_t trace_id)
{
	return io_is_at(dir_fd, AT_FDCWD, text_printf(DIRECTORY, trace_id).text) &&
	       faccessat(dir_fd, STATE, F_OK, 0) == 0;
}

static struct formatted blank_dump_name(unsigned int index)
{
	return text_printf("blank-%u", index);
}

int resume_dir_reserve(int dir_fd, uint32_t ring_count, bool flight)
{
	size_t for_rings = (size_t)ring_count * RING_ROOM;

	if (reserved_file_create_pair(dir_fd, STATE, TEXT_ROOM + for_rings) < 0 ||
	    (flight && (reserved_file_create_pair(dir_fd, NAMES, NAMES_ROOM) < 0 ||
			reserved_file_create_pair(dir_fd, TASKS, NAMES_ROOM) < 0)))
		return -1;

	for (unsigned int i = 0; flight && i < RESUME_DIR_DUMPS; i++)
		if (reserved_file_create(dir_fd, blank_dump_name(i).text, 2 * KIB + for_rings) < 0)
			return -1;
	return 0;
}

int resume_dir_store_text(int dir_fd, const char *name, const struct buffer *text)
{
	errno = ENOMEM;
	if (text->failed || reserved_file_create_pair(dir_fd, name, TEXT_ROOM) < 0)
		return -1;
	return reserved_file_replace(dir_fd, name, text);
}

void resume_dir_load_text(int dir_fd, const char *name, struct buffer *text)
{
	if (reserved_file_read(dir_fd, name, text) < 0)
		buffer_clear(text);
}

void session_spec_clear(struct session_spec *spec)
{
	strlist_clear(&spec->options);
	strlist_clear(&spec->configured);
}

int resume_dir_store_spec(int dir_fd, const struct session_spec *spec)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	if (record_dump(record_encode(spec_members, spec), FORMAT_VERSION, &text) < 0)
		return -1;
	return resume_dir_store_text(dir_fd, SPEC, &text);
}

bool resume_dir_has_spec(int dir_fd)
{
	return faccessat(dir_fd, SPEC, F_OK, 0) == 0;
}

bool resume_dir_load_spec(int dir_fd, struct session_spec *spec)
{
	json_auto_t *object = load(dir_fd, SPEC);

	return record_decode(object, spec_members, spec, IGNORE_ERROR) == 0 &&
	       spec->options.count % 2 == 0 && spec->configured.count % 2 == 0;
}

void resume_state_clear(struct resume_state *state)
{
	strlist_clear(&state->former_events);
	free(state->rings);
	free(state->processes.all);
	*state = (struct resume_state){ 0 };
}

static json_t *encode_state(const struct resume_state *state)
{
	const struct marker_tallies *markers = &state->markers;
	const struct processes *processes = &state->processes;
	json_t *object = record_encode(state_members, state), *warnings = json_array();

	for (uint32_t i = 0; i < state->status.warning_count; i++)
		warnings = jsonx_append(warnings, jsonx_text(state->status.warnings[i]));

	object = record_add(object, "phase", json_string(phase_names[state->phase]));
	object = record_add(object, "warnings", warnings);
	object = record_add(object, "markers",
			    record_encode_array(marker_members, markers->all, markers->count,
						sizeof(*markers->all)));
	object = record_add(object, "processes",
			    record_encode_array(process_members, processes->all, processes->count,
						sizeof(*processes->all)));
	return record_add(object, "rings",
			  record_encode_array(ring_members, state->rings, state->ring_count,
					      sizeof(*state->rings)));
}

int resume_dir_store_state(int dir_fd, const struct resume_state *state, struct buffer *stored)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	if (record_dump(encode_state(state), FORMAT_VERSION, &text) < 0)
		return -1;
	if (buffer_equal(&text, stored) && utimensat(dir_fd, STATE, NULL, 0) == 0)
		return 0;
	if (resume_dir_store_text(dir_fd, STATE, &text) < 0)
		return -1;

	buffer_move(stored, &text);
	return 0;
}

void resume_dir_forget_state(int dir_fd)
{
	unlinkat(dir_fd, STATE, 0);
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

bool resume_dir_load_state(int dir_fd, struct resume_state *state)
{
	json_auto_t *object = load(dir_fd, STATE);
	const json_t *rings = json_object_get(object, "rings");
	const json_t *tallies = json_object_get(object, "markers");
	struct marker_tallies *markers = &state->markers;
	struct stat file;

	if (!object || fstatat(dir_fd, STATE, &file, 0) < 0)
		return false;

	state->written_ms =
		(uint64_t)file.st_mtim.tv_sec * 1000 + (uint64_t)file.st_mtim.tv_nsec / 1000000;
	markers->count = MIN(json_array_size(tallies), ARRAY_SIZE(markers->all));
	state->ring_count = (uint32_t)json_array_size(rings);
	state->rings = calloc(state->ring_count + 1, sizeof(*state->rings));
	state->phase =
		(enum session_phase)record_choice(object, "phase", phase_names, PHASE_ENDING);
	decode_warnings(json_object_get(object, "warnings"), &state->status);
	if (state->rings && record_decode(object, state_members, state, IGNORE_ERROR) == 0 &&
	    json_is_string(json_object_get(object, "phase")) &&
	    decode_processes(json_object_get(object, "processes"), &state->processes) &&
	    record_decode_array(tallies, marker_members, markers->all, markers->count,
				sizeof(*markers->all)) == 0 &&
	    record_decode_array(rings, ring_members, state->rings, state->ring_count,
				sizeof(*state->rings)) == 0)
		return true;

	resume_state_clear(state);
	return false;
}

int resume_dir_store_names(int dir_fd, struct names *names)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 }, history = { 0 };

	/* Without their history, tasks still have their last names. */
	names_encode_history(names, &history);
	resume_dir_store_text(dir_fd, TASKS, &history);
	names_encode(names, LONGEST_NAMES, &text);
	return resume_dir_store_text(dir_fd, NAMES, &text);
}

void resume_dir_load_names(int dir_fd, struct names *names)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 }, history = { 0 };

	resume_dir_load_text(dir_fd, NAMES, &text);
	names_parse(names, buffer_text(&text), TIME_OF_SAVED_NAMES);
	resume_dir_load_text(dir_fd, TASKS, &history);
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

	while (i < RESUME_DIR_DUMPS - 1 &&
	       (faccessat(dir_fd, blank_dump_name(i).text, F_OK, 0) == 0) != existing)
		i++;
	return blank_dump_name(i);
}

int resume_dir_store_dump(int dir_fd, uint64_t number, const struct kept_dump *dump,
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
void resume_dir_forget_dump(int dir_fd, uint64_t number)
{
	renameat(dir_fd, dump_name(number).text, dir_fd, find_blank_dump(dir_fd, false).text);
}

bool resume_dir_load_next_dump(int dir_fd, uint64_t *number, struct kept_dump *dump,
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
