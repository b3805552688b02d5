/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "output/output.h"

#include <fcntl.h>
#include <string.h>
#include <sys/statvfs.h>

#include "base/io.h"
#include "base/text.h"
#include "file/earlier.h"

#define READ_AHEAD_STEP (128 * KIB)

struct output {
	struct series series;
	struct session_file *session_file;
	struct session_record *record;
	int dir_fd; /* that the client has passed, or -1 */
	struct worker *worker;
	bool base_path_was_free; /* before the other file was named */
	atomic_bool gap_is_told;
	struct work_item tidy;
	atomic_bool tidying;
};

struct output *output_new(const struct series *series, struct session_file *session_file,
			  int dir_fd, struct error *error)
{
	struct output *output = alloc_zeroed(sizeof(*output), error);

	if (!output)
		return NULL;

	*output = (struct output){ *series, session_file, &session_file->record, .dir_fd = dir_fd };
	output->base_path_was_free = output->record->base_path_is_free;
	return output;
}

void output_free(struct output *output)
{
	if (!output)
		return;

	output_stop_worker(output);
	series_close(&output->series);
	free(output);
}

void output_submit(struct output *output, struct work_item *item)
{
	if (output->worker)
		worker_submit(output->worker, item);
	else
		item->run(item->context);
}

int output_run(struct output *output, int (*work)(void *context, struct error *error),
	       void *context, struct error *error)
{
	return output->worker ? worker_call(output->worker, work, context, error) :
				work(context, error);
}

void output_stop_worker(struct output *output)
{
	worker_stop(output->worker);
	output->worker = NULL;
}

const struct series *output_series(const struct output *output)
{
	return &output->series;
}

int output_sync(const struct output *output, struct error *error)
{
	return session_file_sync(output->session_file, error);
}

static int open_as_owner(void *context, struct error *error)
{
	struct output *output = context;

	return location_open(&output->series.base, output->dir_fd, output->record->base_path,
			     credentials_are_restricted(output->series.owner), error);
}

int output_open_directory(struct output *output, struct error *error)
{
	if (credentials_run(output->series.owner, open_as_owner, output, error) < 0)
		return -1;

	text_format(output->record->base_path, PATH_MAX, "%s", output->series.base.path);
	return 0;
}

static int check_as_owner(void *location, struct error *error)
{
	return location_check(location, error);
}

/* A flight session creates no file until a dump, so check now that it will be able to. */
static int check_writable_as_owner(void *context, struct error *error)
{
	struct output *output = context;

	if (output->record->base_path_is_free && location_check(&output->series.base, error) < 0)
		return -1;
	return location_check_writable(&output->series.base, error);
}

static int revive_as_owner(void *context, struct error *error)
{
	struct series *series = context;
	int revived =
		location_revive(&series->base, credentials_are_restricted(series->owner), error);

	if (revived > 0)
		progress_warn_each_time(series->progress,
					"the directory of %s was deleted, and is made again",
					series->base.path);
	return revived;
}

/* A trace is worth more than the means to recover it, so a faulty state directory stops no file. */
static int tolerate_once_started(const struct output *output, int result, const struct error *error)
{
	if (result == 0 || !output->record->started)
		return result;

	progress_warn(output->series.progress,
		      "%s; after a crash, a partial file may need `flyrec recover`",
		      error->message);
	return 0;
}

static int store_record(const struct output *output, struct error *error)
{
	return tolerate_once_started(output, session_file_update(output->session_file, true, error),
				     error);
}

struct look_up {
	int dir_fd;
	const char *name;
	struct stat found;
};

static int look_up_as_owner(void *context, UNUSED struct error *error)
{
	struct look_up *file = context;

	return fstatat(file->dir_fd, file->name, &file->found, AT_SYMLINK_NOFOLLOW);
}

/* A file that was renamed to make way for a new one stays under retention, and keeps its hook. */
static void follow_renamed(const struct output *output, const struct location *location,
			   const char *from_suffix, const char *to_suffix)
{
	struct formatted path = text_printf("%s%s", location->path, to_suffix);
	struct look_up renamed = { .dir_fd = location->dir_fd, .name = path_name(path.text) };

	if (strcmp(location->path, output->series.base.path) == 0 &&
	    credentials_run(output->series.owner, look_up_as_owner, &renamed, IGNORE_ERROR) == 0)
		file_index_follow(output->series.state_dir, output->record->name,
				  text_printf("%s%s", location->path, from_suffix).text, path.text,
				  &renamed.found);
}

static int keep_earlier_as_owner(void *location, struct error *error)
{
	return earlier_file_keep(location, error);
}

/* Makes sure that a new file at @location will destroy no earlier one. */
static int keep_earlier(const struct output *output, const struct location *location,
			const struct credentials *owner, struct error *error)
{
	int number = credentials_run(owner, keep_earlier_as_owner, (void *)location, error);

	if (number > 0)
		follow_renamed(output, location, SUFFIX_OLD,
			       text_printf(SUFFIX_OLD ".%d", number).text);
	return MIN(number, 0);
}

/* With @numbered, the file does not take -o's own name even if that is free. */
static int name_next(struct output *output, bool numbered, struct file_ref *file,
		     struct error *error)
{
	struct series *series = &output->series;
	struct session_record *record = output->record;
	CLEANUP(location_close) struct location location = { .dir_fd = -1 };

	numbered |= !record->base_path_is_free;
	*file = (struct file_ref){ 0 };
	if (series->base.dir_fd < 0 && output_open_directory(output, error) < 0)
		return -1;
	if (credentials_run(series->owner, revive_as_owner, series, error) < 0)
		return -1;

	if (numbered || record->base_path_in_series) {
		int result = series_advance(series, output->session_file->dir_fd, error);

		if (tolerate_once_started(output, result, error) < 0)
			return -1;
		file->sequence = series->last_number;
	}

	if (location_open(&location, series->base.dir_fd,
			  numbered ? series_numbered_path(series).text : series->base.path, false,
			  error) < 0 ||
	    credentials_run(series->owner, check_as_owner, &location, error) < 0)
		return -1;

	/* As with trace-cmd, a `record` that is run again and again keeps only one earlier file. */
	if (series->settings->detached && keep_earlier(output, &location, series->owner, error) < 0)
		return -1;

	text_format(file->path, sizeof(file->path), "%s", location.path);
	record->base_path_is_free &= numbered;
	return 0;
}

/* A `record` gets exactly the name that it asks for. A long-running session gets numbered files. */
static void choose_names(struct output *output)
{
	const struct settings *settings = output->series.settings;
	struct session_record *record = output->record;
	bool keeps = settings->keep_files || settings->keep_size || settings->keep_time_ms;

	if (settings->output)
		text_format(record->base_path, PATH_MAX, "%s", settings->output);
	else
		text_format(record->base_path, PATH_MAX, "%s/%s.dat", output->series.state_dir,
			    record->name);

	/* A session that is started again and again would overwrite its own files. */
	record->base_path_is_free =
		settings->output && !settings->persist && !settings->after_fault &&
		!settings_rotates(settings) &&
		!(settings->unattended && (record->flight || keeps || settings->has_hook));
	record->base_path_in_series = settings->has_hook || (keeps && !settings->client_pid);
}

int output_resume(struct output *output, struct error *error)
{
	if (output_open_directory(output, error) < 0 ||
	    series_lock(&output->series, output->session_file->dir_fd, error) < 0)
		return -1;

	output->worker = worker_start("flyrec-files", error);
	return output->worker ? 0 : -1;
}

int output_begin(struct output *output, struct error *error)
{
	int result;

	choose_names(output);
	if (output_resume(output, error) < 0)
		return -1;

	if (settings_sends(output->series.settings))
		result = 0;
	else if (output->record->flight)
		result = credentials_run(output->series.owner, check_writable_as_owner, output,
					 error);
	else
		result = name_next(output, false, &output->record->current, error);
	output->base_path_was_free = output->record->base_path_is_free;
	return result < 0 ? -1 : 0;
}

static int check_path_as_owner(void *context, struct error *error)
{
	const struct series *series = context;
	const char *path = series->base.path;
	CLEANUP(location_close) struct location by_path = { .dir_fd = -1 };
	struct statvfs disk;

	if (location_open(&by_path, -1, path, credentials_are_restricted(series->owner), error) < 0)
		return -1;
	if (!io_is_at(series->base.dir_fd, by_path.dir_fd, ""))
		return error_set(error, "the path %s leads to another directory", path);
	if (fstatvfs(by_path.dir_fd, &disk) == 0 && (disk.f_flag & ST_RDONLY))
		return error_set(error, "the daemon may not write to the path %s", path);
	return 0;
}

int output_check_path(struct output *output, struct error *error)
{
	if (output->dir_fd < 0)
		return 0;
	return credentials_run(output->series.owner, check_path_as_owner, &output->series, error);
}

static int read_header_ahead(void *context, UNUSED struct error *error)
{
	const struct output *output = context;
	struct formatted name =
		text_printf("%s" SUFFIX_PART, path_name(output->record->current.path));
	CLEANUP(io_close) int fd = openat(output->series.base.dir_fd, name.text,
			      O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct status status;

	/* The kernel reads only so much ahead for one call. */
	status = progress_get(output->series.progress);
	for (uint64_t at = 0; fd >= 0 && at < status.header_bytes; at += READ_AHEAD_STEP)
		posix_fadvise(fd, (off_t)at, (off_t)MIN(READ_AHEAD_STEP, status.header_bytes - at),
			      POSIX_FADV_WILLNEED);
	return 0;
}

static int read_ahead_as_owner(void *context, struct error *error)
{
	const struct output *output = context;

	return credentials_run(output->series.owner, read_header_ahead, context, error);
}

void output_prepare_handover(struct output *output)
{
	output_run(output, read_ahead_as_owner, output, IGNORE_ERROR);
}

struct part_setup output_describe_current(const struct output *output, struct names *names)
{
	const struct session_record *record = output->record;

	return (struct part_setup){
		.dir_fd = output->series.base.dir_fd,
		.path = record->current.path,
		.owner = output->series.owner,
		.progress = output->series.progress,
		.names = names,
		.max_size = record->max_size,
		.rotate_size = output->series.settings->rotate_size,
		.min_free = record->min_free,
		.level = record->storage.level,
		.keeps_cache = output->series.settings->poll_interval_us != 0,
		.with_tgids = record->tgids,
		.group = record->group == NO_GROUP ? NULL : &record->group,
	};
}

static struct part_setup usual_part(const struct output *output, const struct metadata *metadata,
				    const struct file_ref *file)
{
	struct part_setup setup = output_describe_current(
		output, output->record->flight ? NULL : metadata_names(metadata));

	setup.path = file->path;
	setup.numbered = strcmp(file->path, output->series.base.path) != 0;
	setup.description = metadata_description(metadata);
	setup.layout = metadata_layout(metadata);
	return setup;
}

struct part *output_open_current(struct output *output, struct metadata *metadata,
				 struct error *error)
{
	struct part_setup setup = usual_part(output, metadata, &output->record->current);

	return part_new(&setup, error);
}

static struct part *open_destination(struct output *output, struct part_setup *setup,
				     const struct destination *destination, struct error *error)
{
	struct part *part;

	setup->numbered = false;
	setup->dir_fd = destination->dir_fd;
	setup->path = destination->path;
	setup->owner = &destination->caller;
	if (credentials_are_restricted(setup->owner))
		setup->group = NULL;
	part = part_new(setup, error);
	if (!part ||
	    credentials_run(setup->owner, check_as_owner, (void *)part_location(part), error) < 0 ||
	    keep_earlier(output, part_location(part), setup->owner, error) < 0) {
		part_free(part);
		return NULL;
	}

	output->record->other = (struct file_ref){ 0 };
	text_format(output->record->other.path, PATH_MAX, "%s", part_location(part)->path);
	return part;
}

struct part *output_open_other(struct output *output, struct metadata *metadata,
			       const struct file_order *order,
			       const struct destination *destination, struct progress *progress,
			       struct error *error)
{
	struct session_record *record = output->record;
	struct part_setup setup = usual_part(output, metadata, &record->other);
	bool of_last_boot = order->reason == END_LAST_BOOT;
	struct part *part = NULL;

	/* In a rotation, the trigger belongs to the file that ends. */
	if (!record->flight)
		record->current.trigger = order->trigger;

	setup.progress = progress;
	setup.is_temporary = order->temporary;
	setup.numbered = !record->base_path_is_free && !of_last_boot;
	output->base_path_was_free = record->base_path_is_free;

	/* The previous boot's events exist nowhere else, so no limit applies to them. */
	if (of_last_boot) {
		setup.max_size = setup.rotate_size = setup.min_free = 0;
		setup.names = NULL;
		setup.with_tgids = false;
	}

	if (destination && destination->path[0])
		part = open_destination(output, &setup, destination, error);
	else if (name_next(output, of_last_boot || !record->flight, &record->other, error) == 0)
		part = part_new(&setup, error);
	if (part && store_record(output, error) == 0)
		return part;

	part_free(part);
	return NULL;
}

void output_swap(struct output *output)
{
	struct file_ref current = output->record->current;

	output->record->current = output->record->other;
	output->record->other = current;
	store_record(output, IGNORE_ERROR);
}

bool output_has_told_gap(const struct output *output)
{
	return output->gap_is_told;
}

void output_set_gap_told(struct output *output, bool told)
{
	output->gap_is_told = told;
}

void output_note_gap(const struct output *output, struct part *part)
{
	char remark[HEADER_NOTE_SIZE];
	struct status status = progress_get(output->series.progress);

	gap_describe(&status.gap, remark);
	if (remark[0] && !output->gap_is_told &&
	    !text_starts_with(part_header(part)->remark, HEADER_LAST_BOOT_REMARK))
		part_set_remark(part, remark);
}

static void tidy_in_worker(void *context)
{
	struct output *output = context;
	struct error error;

	if (io_is_deleted(output->session_file->fd)) {
		if (session_file_restore(output->session_file, output->series.state_dir, &error) <
			    0 ||
		    series_lock(&output->series, output->session_file->dir_fd, &error) < 0)
			progress_warn(output->series.progress, "%s", error.message);
		else
			progress_post(output->series.progress,
				      &(struct notice){ .kind = NOTICE_STATE_LOST });
	}

	series_make_room(&output->series, 0);
	output->tidying = false;
}

void output_tidy(struct output *output)
{
	if (output->tidying ||
	    (!series_expiry_is_due(&output->series) && !io_is_deleted(output->session_file->fd)))
		return;

	output->tidying = true;
	output->tidy = (struct work_item){ .run = tidy_in_worker, .context = output };
	output_submit(output, &output->tidy);
}

void output_make_room_for_current(const struct output *output, uint64_t size)
{
	if (output->record->current.sequence)
		series_make_room(&output->series, size);
}

void output_make_room_for_other(const struct output *output, uint64_t size, const char *trigger)
{
	if (output->record->other.sequence)
		series_make_room_for(&output->series, size, trigger);
}

/* Returns whether the file was denied its hook. */
static bool add_to_index(const struct output *output, const struct part *part,
			 struct file_ref *file, struct progress *result)
{
	const struct location *location = part_location(part);
	bool wants_hook = output->record->hooked && file->sequence;
	struct indexed_file entry = { .path = file->path,
				      .owner = output->record->owner.uid,
				      .group = output->record->group,
				      .sequence = file->sequence,
				      .pending = wants_hook };
	struct stat on_disk = { 0 };
	struct error error;

	part_stat(part, &on_disk);
	follow_renamed(output, location, "", SUFFIX_OLD);
	if (series_add(&output->series, &entry, location->dir_fd, &on_disk, result, &error) == 0)
		return wants_hook && !entry.pending;
	if (file->sequence)
		progress_warn(output->series.progress, "a file escapes retention and hooks: %s",
			      error.message);
	return wants_hook;
}

static void publish(struct output *output, const struct part *part, struct file_ref *file,
		    struct progress *result, uint64_t ticket)
{
	bool unhooked = part && add_to_index(output, part, file, result);

	if (part && output->record->started && (file->sequence || !output->record->flight))
		output->gap_is_told = true;
	if (part)
		series_make_room(&output->series, 0);
	progress_publish_file(result, part ? file->path : NULL, ticket, unhooked);
}

void output_publish_current(struct output *output, const struct part *part)
{
	publish(output, part, &output->record->current, output->series.progress, 0);
}

void output_publish_other(struct output *output, const struct part *part, struct progress *result,
			  uint64_t ticket)
{
	if (!part)
		output->record->base_path_is_free = output->base_path_was_free;
	publish(output, part, &output->record->other, result, ticket);
	output_forget_other(output);
}

void output_withdraw_other(struct output *output)
{
	output->record->base_path_is_free = output->base_path_was_free;
	output_forget_other(output);
}

void output_forget_other(struct output *output)
{
	output->record->other = (struct file_ref){ 0 };
	output->base_path_was_free = output->record->base_path_is_free;
	session_record_save_totals(output->record, output->series.progress);
	session_file_update(output->session_file, false, IGNORE_ERROR);
}
