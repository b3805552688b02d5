/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stream/inbox.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "file/earlier.h"
#include "state/directory.h"
#include "state/file-index.h"
#include "state/retention.h"

#define LONGEST_EXPIRY_DELAY_MS 60000

struct inbox {
	struct inbox_setup setup;
	struct credentials self;
	struct location base;
	bool base_is_free;
	char series[SESSION_NAME_MAX + 1]; /* what the index knows these files by */
	uint64_t last_sequence;
	uint64_t sequence; /* of the current file, or 0 if it has the base's name */
	char path[PATH_MAX];
	uint64_t next_expiry;
};

static void make_room(struct inbox *inbox, uint64_t size)
{
	const struct settings *settings = inbox->setup.settings;
	const struct retention retention = {
		.state_dir = inbox->setup.state_dir,
		.session = inbox->series,
		.owner = &inbox->self,
		.near = &inbox->base,
		.keep_files = (uint64_t)settings->keep_files,
		.keep_size = settings->keep_size,
		.keep_time_ms = settings->keep_time_ms,
	};
	struct error error;

	if (retention_apply(&retention, size, &error) < 0)
		progress_warn(inbox->setup.progress, "old files are piling up: %s", error.message);
}

void inbox_tidy(struct inbox *inbox)
{
	uint64_t keep_time = inbox->setup.settings->keep_time_ms, now = monotonic_ms();

	if (!keep_time || now < inbox->next_expiry)
		return;

	inbox->next_expiry = now + MIN(keep_time / 10, LONGEST_EXPIRY_DELAY_MS);
	make_room(inbox, 0);
}

static void add_to_index(const struct inbox *inbox, uint64_t sequence, struct progress *result)
{
	struct indexed_file entry = { .owner = inbox->self.uid,
				      .group = inbox->setup.settings->group,
				      .sequence = sequence };
	struct status status;
	struct stat on_disk = { 0 };
	struct error error;

	progress_get(result, &status);
	entry.path = status.file;
	fstatat(inbox->base.dir_fd, path_name(status.file), &on_disk, AT_SYMLINK_NOFOLLOW);
	indexed_file_describe(&entry, inbox->series, inbox->base.dir_fd, &on_disk, &status);
	if (file_index_add(inbox->setup.state_dir, &entry, &error) < 0)
		progress_warn(inbox->setup.progress, "a file escapes retention: %s", error.message);
}

void inbox_publish(struct inbox *inbox, struct progress *result)
{
	if (inbox->sequence) {
		add_to_index(inbox, inbox->sequence, result);
		make_room(inbox, 0);
	}
	progress_publish_file(result, inbox->path, 0, false);
}

/* A file that another receiver is writing is locked, and stays as it is. */
static void complete_leftover(struct inbox *inbox, const char *name, uint64_t sequence)
{
	int directory_length = (int)(path_name(inbox->base.path) - inbox->base.path);
	struct progress *result = progress_new(STATE_RECOVERING, NULL, NULL, IGNORE_ERROR);
	struct status status;

	if (!result)
		return;

	part_repair(text_printf("%.*s%s", directory_length, inbox->base.path, name).text, result);
	progress_get(result, &status);
	if (status.state == STATE_COMPLETE) {
		add_to_index(inbox, sequence, result);
		progress_warn(inbox->setup.progress,
			      "completed %s, which an earlier receiver had left", status.file);
	} else if (status.error.code != EWOULDBLOCK) {
		progress_warn(inbox->setup.progress, "%s", status.error.message);
	}
	progress_free(result);
}

/* Numbers go on from the files that are there, even if the state directory has been lost. */
static void take_stock(struct inbox *inbox)
{
	CLEANUP(strlist_clear) struct strlist names = { 0 };

	io_list_directory(inbox->base.dir_fd, ".", &names);
	for (size_t i = 0; i < names.count; i++) {
		uint64_t sequence = sequence_of_name(inbox->base.name, names.items[i]);

		inbox->last_sequence = MAX(inbox->last_sequence, sequence);
		if (sequence && text_ends_with(names.items[i], ".dat" SUFFIX_PART))
			complete_leftover(inbox, names.items[i], sequence);
	}
}

static int prepare(struct inbox *inbox, struct error *error)
{
	const struct settings *settings = inbox->setup.settings;
	struct location *base = &inbox->base;

	if (location_open(base, -1, settings->output, false, error) < 0)
		return -1;

	text_format(inbox->series, sizeof(inbox->series), "received-%016" PRIx64,
		    checksum(base->path, strlen(base->path)));
	inbox->base_is_free = !inbox->setup.numbered && !settings_rotates(settings);
	if (inbox->base_is_free)
		return location_check(base, error) < 0 ? -1 : location_check_writable(base, error);

	if (faccessat(base->dir_fd, ".", W_OK | X_OK, 0) < 0)
		return error_errno(error, "cannot write beside %s", base->path);
	take_stock(inbox);
	return 0;
}

struct inbox *inbox_open(const struct inbox_setup *setup, struct error *error)
{
	struct inbox *inbox = alloc_zeroed(sizeof(*inbox), error);

	if (!inbox)
		return NULL;

	inbox->setup = *setup;
	inbox->self = (struct credentials){ .uid = geteuid(), .gid = getegid() };
	if (prepare(inbox, error) == 0)
		return inbox;

	inbox_close(inbox);
	return NULL;
}

void inbox_close(struct inbox *inbox)
{
	if (inbox)
		location_close(&inbox->base);
	free(inbox);
}

/* The counter keeps two receivers of one directory apart. Without it, the numbers still rise. */
static void name_next(struct inbox *inbox)
{
	CLEANUP(io_close) int counters_fd =
		state_open_directory(inbox->setup.state_dir, STATE_SESSIONS, IGNORE_ERROR);
	const char *base = inbox->base.path;
	char name[NAME_MAX + 1];

	sequence_advance(counters_fd, inbox->series, &inbox->last_sequence, IGNORE_ERROR);
	inbox->sequence = inbox->last_sequence;
	sequence_name(inbox->base.name, inbox->sequence, name);
	text_format(inbox->path, sizeof(inbox->path), "%.*s%s", (int)(path_name(base) - base), base,
		    name);
}

int inbox_next(struct inbox *inbox, struct part_setup *part, struct error *error)
{
	const struct settings *settings = inbox->setup.settings;

	if (location_revive(&inbox->base, false, error) < 0)
		return -1;

	if (inbox->base_is_free) {
		if (inbox->setup.keeps_earlier && earlier_file_keep(&inbox->base, error) < 0)
			return -1;
		memcpy(inbox->path, inbox->base.path, sizeof(inbox->path));
	} else {
		name_next(inbox);
		make_room(inbox, MAX(settings->rotate_size, 1));
	}
	inbox->base_is_free = false;

	*part = (struct part_setup){
		.dir_fd = inbox->base.dir_fd,
		.path = inbox->path,
		.owner = &inbox->self,
		.max_size = settings->max_size,
		.rotate_size = settings->rotate_size,
		.min_free = settings->min_free,
		.numbered = inbox->sequence != 0,
		.group = settings->group == NO_GROUP ? NULL : &settings->group,
	};
	return 0;
}
