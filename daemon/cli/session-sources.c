/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/session-sources.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"
#include "base/thread.h"
#include "cli/link.h"
#include "cli/parameters.h"
#include "cli/piped-output.h"
#include "cli/print.h"
#include "file/location.h"

#define CATCH_UP_MS 3000
#define POLL_US 50000

static json_t *find_session(const char *socket, const char *name)
{
	json_auto_t *reply = link_call(socket, false, "Status",
				       parameters_of_name(name, IGNORE_ERROR), -1, IGNORE_ERROR);

	return json_incref(json_array_get(json_object_get(reply, "sessions"), 0));
}

static bool is_running(const json_t *session, const char *mode)
{
	const char *state = field_text(session, "state");

	return strcmp(field_text(session, "mode"), mode) == 0 &&
	       (strcmp(state, "recording") == 0 || strcmp(state, "paused") == 0);
}

/* Retention may remove a file at any time, and one bad file must not hide the others. */
static int add_file(struct sources *sources, const char *path, uint64_t sequence,
		    struct error *error)
{
	if (sources_add(sources, path, path, sequence, error) == 0 || error->code == ENOENT)
		return 0;
	if (error->code == EAGAIN || error->code == EMFILE || error->code == ENOMEM)
		return -1;

	sources_warn(sources, "%s; it is left out", error->message);
	return 0;
}

/* Returns 0 if it cannot be read. */
static uint64_t trace_id_of(const char *path)
{
	CLEANUP(header_clear) struct header header = { 0 };
	struct header_map map;
	struct stat status;
	CLEANUP(io_close) int fd = source_file_open_descriptor(path, path, &status, IGNORE_ERROR);

	return fd >= 0 && header_read_brief(fd, &header, &map, IGNORE_ERROR) == 0 ?
		       header.trace_id :
		       0;
}

/* Returns the sequence of another file of the same recording, or 0. */
static uint64_t sequence_by_recording(const struct sources *sources, const char *path)
{
	uint64_t trace_id = trace_id_of(path);

	for (size_t i = 0; i < sources->count && trace_id; i++)
		if (sources->files[i]->sequence &&
		    sources->files[i]->trace.header.trace_id == trace_id)
			return sources->files[i]->sequence;
	return 0;
}

/* A numbered file is STEM-SEQUENCE-HOST-TIME.dat, and its sequence has eight digits. */
static bool is_numbered(const char *after_stem)
{
	return *after_stem == '-' && strspn(after_stem + 1, "0123456789") == 8 &&
	       after_stem[9] == '-' && text_ends_with(after_stem, ".dat");
}

static size_t stem_length(const char *name)
{
	size_t length = 0;

	while (name[length] && !is_numbered(name + length) && strcmp(name + length, ".dat") != 0)
		length++;
	return length;
}

/*
 * The daemon lists neither a file that is still being completed, nor one that was touched to keep
 * it from retention. They lie beside @known, and have the id of one of the session's recordings.
 */
static int add_unlisted_files(struct sources *sources, const char *known, struct error *error)
{
	const char *name = path_name(known);
	struct formatted directory = text_printf("%.*s", (int)(name - known), known);
	CLEANUP(strlist_clear) struct strlist names = { 0 };

	if (*directory.text)
		io_list_directory(AT_FDCWD, directory.text, &names);
	for (size_t i = 0; i < names.count; i++) {
		struct formatted path = text_printf("%s%s", directory.text, names.items[i]);
		uint64_t sequence;

		if (strncmp(names.items[i], name, stem_length(name)) != 0 ||
		    !(text_ends_with(path.text, SUFFIX_PART) ||
		      is_numbered(names.items[i] + stem_length(name))) ||
		    sources_find(sources, path.text))
			continue;

		sequence = sequence_by_recording(sources, path.text);
		if (sequence && add_file(sources, path.text, sequence, error) < 0)
			return -1;
	}
	return 0;
}

static int add_open_file(struct sources *sources, const char *file, struct error *error)
{
	struct formatted part =
		text_printf("%s%s", file, text_ends_with(file, SUFFIX_PART) ? "" : SUFFIX_PART);

	return add_file(sources, trace_id_of(part.text) ? part.text : file, SEQUENCE_OF_THE_PRESENT,
			error);
}

/* Sets @latest to the path of the last file, if there is any. */
static int add_series(const char *socket, const char *name, struct sources *sources,
		      struct formatted *latest, struct error *error)
{
	json_auto_t *reply =
		link_call(socket, true, "ListFiles",
			  parameters_of_texts("glob", name, "", NULL, error), -1, error);
	const json_t *files = json_object_get(reply, "files");

	for (size_t i = 0; i < json_array_size(files); i++) {
		const json_t *file = json_array_get(files, i);

		if (strcmp(field_text(file, "name"), name) != 0)
			continue;
		if (add_file(sources, field_text(file, "file"), field_number(file, "sequence") + 1,
			     error) < 0)
			return -1;
		*latest = text_printf("%s", field_text(file, "file"));
	}
	return reply ? 0 : -1;
}

/* The dump is removed at once, and lives on in its descriptor. */
static int add_window(const char *socket, const char *name, struct sources *sources,
		      struct error *error)
{
	CLEANUP(piped_output_clear) struct piped_output place = { 0 };
	CLEANUP(io_close) int dir_fd = -1;
	json_auto_t *reply = NULL;
	json_t *parameters;
	int result;

	if (piped_output_make_directory(&place, error) < 0 ||
	    (dir_fd = parameters_open_directory(place.file, error)) < 0)
		return -1;

	parameters = parameters_of_texts("name", name, "output", path_name(place.file), error);
	json_object_set_new(parameters, "temporary", json_true());
	reply = link_call(socket, false, "Dump", parameters, dir_fd, error);
	if (!reply)
		result = -1;
	else if (*field_text(json_object_get(reply, "session"), "error"))
		result = error_set(error, "%s",
				   field_text(json_object_get(reply, "session"), "error"));
	else
		result =
			sources_add(sources, place.file, text_printf("the window of %s", name).text,
				    SEQUENCE_OF_THE_PRESENT, error);
	unlink(place.file);
	return result;
}

int session_sources_add(const char *socket, const char *name, struct sources *sources,
			struct error *error)
{
	json_auto_t *session = find_session(socket, name);
	size_t known = sources->count;
	struct formatted latest = { "" };
	struct error cause;

	if (strcmp(field_text(session, "mode"), "stream") == 0 && *field_text(session, "file") &&
	    add_open_file(sources, field_text(session, "file"), error) < 0)
		return -1;
	if (add_series(socket, name, sources, &latest, &cause) < 0)
		return error_with_code(error, cause.code,
				       "there is no file %s, and as for a session: %s", name,
				       cause.message);

	if (is_running(session, "flight") && add_window(socket, name, sources, &cause) < 0)
		sources_warn(sources, "the window of %s is left out: %s", name, cause.message);
	if (add_unlisted_files(sources, latest.text, error) < 0 ||
	    add_unlisted_files(sources, field_text(session, "file"), error) < 0)
		return -1;
	if (sources->count == known)
		return error_set(error,
				 session || sources->warnings.count ?
					 "the session %s has no file that can be read" :
					 "%s is neither a file nor a session that has files",
				 name);
	return is_running(session, "stream");
}

void session_sources_catch_up(const char *socket, const char *name)
{
	uint64_t start = monotonic_ms();

	for (uint64_t waited = 0; waited < CATCH_UP_MS; waited = monotonic_ms() - start) {
		json_auto_t *session = find_session(socket, name);

		if (!is_running(session, "stream") ||
		    field_number(session, "checkpoint_age_ms") < waited)
			return;
		usleep(POLL_US);
	}
}
