/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stream/inbox.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"
#include "file/earlier.h"
#include "output/series.h"
#include "state/directory.h"

struct inbox {
	struct series series;
	char name[SESSION_NAME_MAX + 1];
	struct credentials self;
	bool keeps_earlier;
	bool base_is_free;
	uint64_t sequence; /* of the current file, or 0 if it has the base's name */
	struct formatted path;
};

void inbox_tidy(struct inbox *inbox)
{
	if (series_expiry_is_due(&inbox->series))
		series_make_room(&inbox->series, 0);
}

static void add_to_index(const struct series *series, char *path, uint64_t sequence,
			 struct progress *result)
{
	struct indexed_file entry = { .path = path,
				      .owner = series->owner->uid,
				      .group = series->settings->group,
				      .sequence = sequence };
	struct stat on_disk = { 0 };
	struct error error;

	fstatat(series->base.dir_fd, path_name(path), &on_disk, AT_SYMLINK_NOFOLLOW);
	if (series_add(series, &entry, series->base.dir_fd, &on_disk, result, &error) < 0)
		progress_warn(series->progress, "a file escapes retention: %s", error.message);
}

void inbox_publish(struct inbox *inbox, struct progress *result)
{
	if (inbox->sequence) {
		add_to_index(&inbox->series, inbox->path.text, inbox->sequence, result);
		series_make_room(&inbox->series, 0);
	}
	progress_publish_file(result, inbox->path.text, 0, false);
}

/* A file that another receiver is writing is locked, and stays as it is. */
static void complete_leftover(const struct series *series, const char *name, uint64_t sequence)
{
	const char *base = series->base.path;
	struct progress *result = progress_new(STATE_RECOVERING, NULL, NULL, IGNORE_ERROR);
	struct status status;

	if (!result)
		return;

	part_repair(text_printf("%s%s", path_directory(base).text, name).text, result);
	status = progress_get(result);
	if (status.state == STATE_COMPLETE) {
		add_to_index(series, status.file, sequence, result);
		progress_warn(series->progress, "completed %s, which an earlier receiver had left",
			      status.file);
	} else if (status.error.code != EWOULDBLOCK) {
		progress_warn(series->progress, "%s", status.error.message);
	}
	progress_free(result);
}

/* Numbers continue from the files that are there, even if the state directory has been lost. */
static void scan_directory(struct series *series)
{
	CLEANUP(strlist_clear) struct strlist names = { 0 };

	io_list_directory(series->base.dir_fd, ".", &names);
	for (size_t i = 0; i < names.count; i++) {
		uint64_t sequence = series_parse_name(series, names.items[i]);

		series->last_number = MAX(series->last_number, sequence);
		if (sequence && text_ends_with(names.items[i], ".dat" SUFFIX_PART))
			complete_leftover(series, names.items[i], sequence);
	}
}

static int open_directory(struct inbox *inbox, struct error *error)
{
	struct location *base = &inbox->series.base;

	if (location_open(base, -1, inbox->series.settings->output, false, error) < 0)
		return -1;

	text_format(inbox->name, sizeof(inbox->name), "received-%016" PRIx64,
		    checksum(base->path, strlen(base->path)));
	if (inbox->base_is_free)
		return location_check(base, error) < 0 ? -1 : location_check_writable(base, error);

	if (faccessat(base->dir_fd, ".", W_OK | X_OK, 0) < 0)
		return error_errno(error, "cannot write beside %s", base->path);
	scan_directory(&inbox->series);
	return 0;
}

struct inbox *inbox_open(const struct inbox_setup *setup, struct error *error)
{
	struct inbox *inbox = alloc_zeroed(sizeof(*inbox), error);

	if (!inbox)
		return NULL;

	inbox->series = series_make(inbox->name, setup->state_dir, setup->settings, &inbox->self,
				    setup->progress);
	inbox->self = (struct credentials){ .uid = geteuid(), .gid = getegid() };
	inbox->keeps_earlier = setup->keeps_earlier;
	inbox->base_is_free = !setup->numbered && !settings_rotates(setup->settings);
	if (open_directory(inbox, error) == 0)
		return inbox;

	inbox_close(inbox);
	return NULL;
}

void inbox_close(struct inbox *inbox)
{
	if (inbox)
		series_close(&inbox->series);
	free(inbox);
}

int inbox_next(struct inbox *inbox, struct part_setup *part, struct error *error)
{
	struct series *series = &inbox->series;
	const struct settings *settings = series->settings;

	if (location_revive(&series->base, false, error) < 0)
		return -1;

	if (inbox->base_is_free) {
		if (inbox->keeps_earlier && earlier_file_keep(&series->base, error) < 0)
			return -1;
		inbox->path = text_printf("%s", series->base.path);
	} else {
		CLEANUP(io_close) int counters_fd =
			state_open_directory(series->state_dir, STATE_SESSIONS, IGNORE_ERROR);

		/* The counter keeps two receivers apart. Without it, the numbers still rise. */
		series_advance(series, counters_fd, IGNORE_ERROR);
		inbox->sequence = series->last_number;
		inbox->path = series_numbered_path(series);
		series_make_room(series, MAX(settings->rotate_size, 1));
	}
	inbox->base_is_free = false;

	*part = (struct part_setup){
		.dir_fd = series->base.dir_fd,
		.path = inbox->path.text,
		.owner = &inbox->self,
		.max_size = settings->max_size,
		.rotate_size = settings->rotate_size,
		.min_free = settings->min_free,
		.numbered = inbox->sequence != 0,
		.group = settings->group == NO_GROUP ? NULL : &settings->group,
	};
	return 0;
}
