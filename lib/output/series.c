/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "output/series.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/statvfs.h>

#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "file/earlier.h"
#include "state/directory.h"
#include "state/file-index.h"
#include "state/retention.h"

#define CLAIMS_FILE "outputs.lock"
#define LONGEST_EXPIRY_DELAY_MS 60000
#define READ_AHEAD_STEP (128 * KIB)

struct series {
	struct series_setup setup;
	struct session_record *record;
	struct location base; /* the output directory, and the name that files are named after */
	int claim_fd;
	struct worker *worker;
	bool base_path_was_free; /* before the other file was named */
	uint64_t sequence;	 /* the last one taken */
	atomic_bool gap_is_told;
	struct work_item tidy;
	atomic_bool tidying;
	uint64_t next_expiry;
};

struct series *series_new(const struct series_setup *setup, struct error *error)
{
	struct series *series = alloc_zeroed(sizeof(*series), error);

	if (!series)
		return NULL;

	series->setup = *setup;
	series->record = &setup->session_file->record;
	series->base.dir_fd = series->claim_fd = -1;
	series->base_path_was_free = series->record->base_path_is_free;
	return series;
}

void series_free(struct series *series)
{
	if (!series)
		return;

	series_stop_worker(series);
	location_close(&series->base);
	io_close(&series->claim_fd);
	free(series);
}

void series_submit(struct series *series, struct work_item *item)
{
	if (series->worker)
		worker_submit(series->worker, item);
	else
		item->run(item->context);
}

int series_run(struct series *series, int (*work)(void *context, struct error *error),
	       void *context, struct error *error)
{
	return series->worker ? worker_call(series->worker, work, context, error) :
				work(context, error);
}

void series_stop_worker(struct series *series)
{
	worker_stop(series->worker);
	series->worker = NULL;
}

const struct location *series_location(const struct series *series)
{
	return &series->base;
}

int series_sync(const struct series *series, struct error *error)
{
	return session_file_sync(series->setup.session_file, error);
}

static int open_as_owner(void *context, struct error *error)
{
	struct series *series = context;

	return location_open(&series->base, series->setup.output_dir_fd, series->record->base_path,
			     credentials_are_restricted(series->setup.owner), error);
}

int series_open_directory(struct series *series, struct error *error)
{
	if (credentials_run(series->setup.owner, open_as_owner, series, error) < 0)
		return -1;

	text_format(series->record->base_path, PATH_MAX, "%s", series->base.path);
	return 0;
}

/* Each output locks one byte of a file in the state directory, so a dead daemon leaves nothing. */
static int claim(struct series *series, struct error *error)
{
	const struct location *base = &series->base;
	struct flock lock = { .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = 1 };
	int state_fd = series->setup.session_file->dir_fd, flags = O_RDWR | O_NOFOLLOW | O_CLOEXEC;
	char key[NAME_MAX + 64];
	struct stat directory;

	/* O_CREAT waits for a frozen file system even if the file exists. */
	series->claim_fd = openat(state_fd, CLAIMS_FILE, flags);
	if (series->claim_fd < 0 && errno == ENOENT)
		series->claim_fd = openat(state_fd, CLAIMS_FILE, flags | O_CREAT, 0600);
	if (series->claim_fd < 0)
		return error_errno(error, "cannot open " CLAIMS_FILE " in the state directory");
	if (fstat(base->dir_fd, &directory) < 0)
		return error_errno(error, "cannot examine the directory of %s", base->path);

	/* Outputs with one stem, such as x and x.dat, would have the same numbered files. */
	text_format(key, sizeof(key), "%ju:%ju/%.*s.dat", (uintmax_t)directory.st_dev,
		    (uintmax_t)directory.st_ino, (int)sequence_stem_length(base->name), base->name);
	lock.l_start = (off_t)(checksum(key, strlen(key)) >> 2);

	/* A file system without locks is no reason not to record. */
	if (fcntl(series->claim_fd, F_OFD_SETLK, &lock) == 0 ||
	    (errno != EAGAIN && errno != EACCES))
		return 0;
	return error_set(error,
			 "%s is being written by a running session, or shares the names of its "
			 "numbered files; choose another name with -o",
			 base->path);
}

static int check_as_owner(void *location, struct error *error)
{
	return location_check(location, error);
}

/* A flight session creates no file until a dump, so check now that it will be able to. */
static int check_writable_as_owner(void *context, struct error *error)
{
	struct series *series = context;

	if (series->record->base_path_is_free && location_check(&series->base, error) < 0)
		return -1;
	return location_check_writable(&series->base, error);
}

static int revive_as_owner(void *context, struct error *error)
{
	struct series *series = context;
	int revived = location_revive(&series->base,
				      credentials_are_restricted(series->setup.owner), error);

	if (revived > 0)
		progress_warn_each_time(series->setup.progress,
					"the directory of %s was deleted, and is made again",
					series->base.path);
	return revived;
}

/* A trace is worth more than the means to recover it, so a faulty state directory stops no file. */
static int tolerate_once_started(const struct series *series, int result, const struct error *error)
{
	if (result == 0 || !series->record->started)
		return result;

	progress_warn(series->setup.progress,
		      "%s; after a crash, a partial file may need `flyrec recover`",
		      error->message);
	return 0;
}

static int store_record(const struct series *series, struct error *error)
{
	return tolerate_once_started(
		series, session_file_update(series->setup.session_file, true, error), error);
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

/* Retention and hooks go on with a file of the series that has had to give up its name. */
static void follow_renamed(const struct series *series, const struct location *location,
			   const char *from_suffix, const char *to_suffix)
{
	struct formatted path = text_printf("%s%s", location->path, to_suffix);
	struct look_up renamed = { .dir_fd = location->dir_fd, .name = path_name(path.text) };

	if (strcmp(location->path, series->base.path) == 0 &&
	    credentials_run(series->setup.owner, look_up_as_owner, &renamed, IGNORE_ERROR) == 0)
		file_index_follow(series->setup.state_dir, series->record->name,
				  text_printf("%s%s", location->path, from_suffix).text, path.text,
				  &renamed.found);
}

static int keep_earlier_as_owner(void *location, struct error *error)
{
	return earlier_file_keep(location, error);
}

/* Makes sure that a new file at @location will destroy no earlier one. */
static int keep_earlier(const struct series *series, const struct location *location,
			const struct credentials *owner, struct error *error)
{
	int number = credentials_run(owner, keep_earlier_as_owner, (void *)location, error);

	if (number > 0)
		follow_renamed(series, location, SUFFIX_OLD,
			       text_printf(SUFFIX_OLD ".%d", number).text);
	return MIN(number, 0);
}

/* With @numbered, the file does not take -o's own name even if that is free. */
static int name_next(struct series *series, bool numbered, struct file_ref *file,
		     struct error *error)
{
	struct session_record *record = series->record;
	const char *base = series->base.path;
	char path[PATH_MAX], name[NAME_MAX + 1];
	CLEANUP(location_close) struct location location = { .dir_fd = -1 };

	numbered |= !record->base_path_is_free;
	*file = (struct file_ref){ 0 };
	if (series->base.dir_fd < 0 && series_open_directory(series, error) < 0)
		return -1;
	if (credentials_run(series->setup.owner, revive_as_owner, series, error) < 0)
		return -1;

	if (numbered || record->base_path_in_series) {
		int result = sequence_advance(series->setup.session_file->dir_fd, record->name,
					      &series->sequence, error);

		if (tolerate_once_started(series, result, error) < 0)
			return -1;
		file->sequence = series->sequence;
	}

	sequence_name(series->base.name, file->sequence, name);
	text_format(path, sizeof(path), "%.*s%s", (int)(path_name(base) - base), base, name);
	if (location_open(&location, series->base.dir_fd, numbered ? path : base, false, error) <
		    0 ||
	    credentials_run(series->setup.owner, check_as_owner, &location, error) < 0)
		return -1;

	/* As with trace-cmd, a `record` that is run again and again keeps only one earlier file. */
	if (series->setup.settings->detached &&
	    keep_earlier(series, &location, series->setup.owner, error) < 0)
		return -1;

	text_format(file->path, sizeof(file->path), "%s", location.path);
	record->base_path_is_free &= numbered;
	return 0;
}

/* A `record` gets exactly the name that it asks for. A long-running session gets numbered files. */
static void choose_names(struct series *series)
{
	const struct settings *settings = series->setup.settings;
	struct session_record *record = series->record;
	bool keeps = settings->keep_files || settings->keep_size || settings->keep_time_ms;

	if (settings->output)
		text_format(record->base_path, PATH_MAX, "%s", settings->output);
	else
		text_format(record->base_path, PATH_MAX, "%s/%s.dat", series->setup.state_dir,
			    record->name);

	/* One that is started again and again would overwrite its own files. */
	record->base_path_is_free =
		settings->output && !settings->persist && !settings->after_fault &&
		!settings_rotates(settings) &&
		!(settings->unattended && (record->flight || keeps || settings->has_hook));
	record->base_path_in_series = settings->has_hook || (keeps && !settings->client_pid);
}

int series_begin(struct series *series, struct error *error)
{
	int result;

	choose_names(series);
	if (series_open_directory(series, error) < 0 || claim(series, error) < 0)
		return -1;

	if (settings_sends(series->setup.settings))
		result = 0;
	else if (series->record->flight)
		result = credentials_run(series->setup.owner, check_writable_as_owner, series,
					 error);
	else
		result = name_next(series, false, &series->record->current, error);
	if (result < 0)
		return -1;

	series->base_path_was_free = series->record->base_path_is_free;
	series->worker = worker_start("flyrec-files", error);
	return series->worker ? 0 : -1;
}

int series_resume(struct series *series, bool gap_is_told, struct error *error)
{
	series->gap_is_told = gap_is_told;
	if (series_open_directory(series, error) < 0 || claim(series, error) < 0)
		return -1;

	series->worker = worker_start("flyrec-files", error);
	return series->worker ? 0 : -1;
}

static int check_path_as_owner(void *context, struct error *error)
{
	const struct series *series = context;
	CLEANUP(location_close) struct location by_path = { .dir_fd = -1 };
	struct stat held, found;
	struct statvfs disk;

	if (location_open(&by_path, -1, series->base.path,
			  credentials_are_restricted(series->setup.owner), error) < 0)
		return -1;
	if (fstat(series->base.dir_fd, &held) < 0 || fstat(by_path.dir_fd, &found) < 0 ||
	    held.st_dev != found.st_dev || held.st_ino != found.st_ino)
		return error_set(error, "the path %s leads to another directory",
				 series->base.path);
	if (fstatvfs(by_path.dir_fd, &disk) == 0 && (disk.f_flag & ST_RDONLY))
		return error_set(error, "the daemon may not write to the path %s",
				 series->base.path);
	return 0;
}

int series_check_path(struct series *series, struct error *error)
{
	if (series->setup.output_dir_fd < 0)
		return 0;
	return credentials_run(series->setup.owner, check_path_as_owner, series, error);
}

static int read_header_ahead(void *context, UNUSED struct error *error)
{
	const struct series *series = context;
	struct formatted name =
		text_printf("%s" SUFFIX_PART, path_name(series->record->current.path));
	CLEANUP(io_close) int fd = openat(series->base.dir_fd, name.text,
			      O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct status status;

	/* The kernel reads only so much ahead for one call. */
	progress_get(series->setup.progress, &status);
	for (uint64_t at = 0; fd >= 0 && at < status.header_bytes; at += READ_AHEAD_STEP)
		posix_fadvise(fd, (off_t)at, (off_t)MIN(READ_AHEAD_STEP, status.header_bytes - at),
			      POSIX_FADV_WILLNEED);
	return 0;
}

static int read_ahead_as_owner(void *context, struct error *error)
{
	const struct series *series = context;

	return credentials_run(series->setup.owner, read_header_ahead, context, error);
}

void series_prepare_handover(struct series *series)
{
	series_run(series, read_ahead_as_owner, series, IGNORE_ERROR);
}

struct part_setup series_describe_current(const struct series *series, struct names *names)
{
	const struct session_record *record = series->record;

	return (struct part_setup){
		.dir_fd = series->base.dir_fd,
		.path = record->current.path,
		.owner = series->setup.owner,
		.progress = series->setup.progress,
		.names = names,
		.max_size = record->max_size,
		.rotate_size = series->setup.settings->rotate_size,
		.min_free = record->min_free,
		.level = record->storage.level,
		.keeps_cache = series->setup.settings->poll_interval_us != 0,
		.with_tgids = record->tgids,
		.group = record->group == NO_GROUP ? NULL : &record->group,
	};
}

int series_name_spare(struct series *series, struct destination *spare, struct error *error)
{
	spare->dir_fd = -1;
	text_format(spare->path, sizeof(spare->path), "%s/%s-rescued-%" PRIu64 ".dat",
		    series->setup.state_dir, series->record->name, realtime_ms());
	return credentials_copy(&spare->caller, series->setup.owner, error);
}

static struct part_setup usual_part(const struct series *series, const struct metadata *metadata,
				    const struct file_ref *file)
{
	struct part_setup setup = series_describe_current(
		series, series->record->flight ? NULL : metadata_names(metadata));

	setup.path = file->path;
	setup.numbered = strcmp(file->path, series->base.path) != 0;
	setup.description = metadata_description(metadata);
	setup.layout = metadata_layout(metadata);
	return setup;
}

struct part *series_open_current(struct series *series, struct metadata *metadata,
				 struct error *error)
{
	struct part_setup setup = usual_part(series, metadata, &series->record->current);

	return part_new(&setup, error);
}

static struct part *open_destination(struct series *series, struct part_setup *setup,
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
	    keep_earlier(series, part_location(part), setup->owner, error) < 0) {
		part_free(part);
		return NULL;
	}

	series->record->other = (struct file_ref){ 0 };
	text_format(series->record->other.path, PATH_MAX, "%s", part_location(part)->path);
	return part;
}

struct part *series_open_other(struct series *series, struct metadata *metadata,
			       const struct file_order *order,
			       const struct destination *destination, struct progress *progress,
			       struct error *error)
{
	struct session_record *record = series->record;
	struct part_setup setup = usual_part(series, metadata, &record->other);
	bool of_last_boot = order->reason == END_LAST_BOOT;
	struct part *part = NULL;

	/* In a rotation, the trigger belongs to the file that ends. */
	if (!record->flight)
		record->current.trigger = order->trigger;

	setup.progress = progress;
	setup.numbered = !record->base_path_is_free && !of_last_boot;
	series->base_path_was_free = record->base_path_is_free;

	/* The previous boot's events exist nowhere else, so no limit applies to them. */
	if (of_last_boot) {
		setup.max_size = setup.rotate_size = setup.min_free = 0;
		setup.names = NULL;
		setup.with_tgids = false;
	}

	if (destination && destination->path[0])
		part = open_destination(series, &setup, destination, error);
	else if (name_next(series, of_last_boot || !record->flight, &record->other, error) == 0)
		part = part_new(&setup, error);
	if (part && store_record(series, error) == 0)
		return part;

	part_free(part);
	return NULL;
}

void series_swap(struct series *series)
{
	struct file_ref current = series->record->current;

	series->record->current = series->record->other;
	series->record->other = current;
	store_record(series, IGNORE_ERROR);
}

bool series_has_told_gap(const struct series *series)
{
	return series->gap_is_told;
}

void series_note_gap_told(struct series *series)
{
	series->gap_is_told = true;
}

void series_expect_gap(struct series *series)
{
	series->gap_is_told = false;
}

void series_note_gap(const struct series *series, struct part *part)
{
	char remark[HEADER_NOTE_SIZE];
	struct status status;

	progress_get(series->setup.progress, &status);
	gap_describe(&status.gap, remark);
	if (remark[0] && !series->gap_is_told &&
	    !text_starts_with(part_header(part)->remark, HEADER_LAST_BOOT_REMARK))
		part_set_remark(part, remark);
}

static void tidy_in_worker(void *context)
{
	struct series *series = context;
	struct error error;

	if (session_file_is_deleted(series->setup.session_file)) {
		io_close(&series->claim_fd);
		if (session_file_restore(series->setup.session_file, series->setup.state_dir,
					 &error) < 0 ||
		    claim(series, &error) < 0)
			progress_warn(series->setup.progress, "%s", error.message);
		else
			progress_post(series->setup.progress,
				      &(struct notice){ .kind = NOTICE_STATE_LOST });
	}

	series_make_room(series, 0);
	series->tidying = false;
}

void series_tidy(struct series *series)
{
	uint64_t keep_time = series->setup.settings->keep_time_ms, now = monotonic_ms();

	if (series->tidying || !((keep_time && now >= series->next_expiry) ||
				 session_file_is_deleted(series->setup.session_file)))
		return;

	series->next_expiry = now + MIN(keep_time / 10, LONGEST_EXPIRY_DELAY_MS);
	series->tidying = true;
	series->tidy = (struct work_item){ .run = tidy_in_worker, .context = series };
	series_submit(series, &series->tidy);
}

static void report_deletion(void *progress, const char *sentence)
{
	struct notice notice = { .kind = NOTICE_DELETED };

	text_format(notice.text, sizeof(notice.text), "%s", sentence);
	progress_post(progress, &notice);
}

void series_make_room(struct series *series, uint64_t size)
{
	const struct settings *settings = series->setup.settings;
	const struct retention retention = {
		.state_dir = series->setup.state_dir,
		.session = series->record->name,
		.owner = series->setup.owner,
		.near = &series->base,
		.keep_files = (uint64_t)settings->keep_files,
		.keep_size = settings->keep_size,
		.keep_time_ms = settings->keep_time_ms,
		.spares_pending = settings->has_hook,
		.deleted = report_deletion,
		.context = series->setup.progress,
	};
	struct error error;

	if (retention_apply(&retention, size, &error) < 0)
		progress_warn(series->setup.progress, "old files are piling up: %s", error.message);
}

bool series_current_is_counted(const struct series *series)
{
	return series->record->current.sequence != 0;
}

bool series_other_is_counted(const struct series *series)
{
	return series->record->other.sequence != 0;
}

/* Returns whether the file was denied its hook. */
static bool add_to_index(const struct series *series, const struct part *part,
			 struct file_ref *file, struct progress *result)
{
	bool wants_hook = series->record->hooked && file->sequence;
	struct indexed_file entry = { .owner = series->record->owner.uid,
				      .group = series->record->group,
				      .sequence = file->sequence,
				      .pending = wants_hook };
	struct stat on_disk = { 0 };
	struct status status;
	struct error error;

	part_stat(part, &on_disk);
	progress_get(result, &status);
	entry.path = file->path;
	indexed_file_describe(&entry, series->record->name, part_location(part)->dir_fd, &on_disk,
			      &status);

	follow_renamed(series, part_location(part), "", SUFFIX_OLD);
	if (file_index_add(series->setup.state_dir, &entry, &error) == 0)
		return wants_hook && !entry.pending;
	if (file->sequence)
		progress_warn(series->setup.progress, "a file escapes retention and hooks: %s",
			      error.message);
	return wants_hook;
}

static void publish(struct series *series, const struct part *part, struct file_ref *file,
		    struct progress *result, uint64_t ticket)
{
	bool unhooked = part && add_to_index(series, part, file, result);

	if (part && series->record->started && (file->sequence || !series->record->flight))
		series->gap_is_told = true;
	if (part)
		series_make_room(series, 0);
	progress_publish_file(result, part ? file->path : NULL, ticket, unhooked);
}

void series_publish_current(struct series *series, const struct part *part)
{
	publish(series, part, &series->record->current, series->setup.progress, 0);
}

/* A temporary copy is no file of the session, so only the one who asked for it is told. */
static void hand_out(const struct series *series, bool complete, struct progress *result,
		     uint64_t ticket)
{
	struct notice notice = { .kind = NOTICE_COPY, .ticket = ticket };

	progress_set_state(result, complete ? STATE_COMPLETE : STATE_FAILED, false);
	notice.file = progress_fork(result, NULL, IGNORE_ERROR);
	if (notice.file)
		progress_post(series->setup.progress, &notice);
}

void series_publish_dump(struct series *series, const struct part *part, struct progress *result,
			 const struct file_order *order)
{
	if (order->temporary) {
		hand_out(series, part != NULL, result, order->ticket);
		series_forget_other(series);
	} else {
		series_publish_other(series, part, result, order->ticket);
	}
}

void series_publish_other(struct series *series, const struct part *part, struct progress *result,
			  uint64_t ticket)
{
	if (!part)
		series->record->base_path_is_free = series->base_path_was_free;
	publish(series, part, &series->record->other, result, ticket);
	series_forget_other(series);
}

void series_withdraw_other(struct series *series)
{
	series->record->base_path_is_free = series->base_path_was_free;
	series_forget_other(series);
}

void series_forget_other(struct series *series)
{
	series->record->other = (struct file_ref){ 0 };
	series->base_path_was_free = series->record->base_path_is_free;
	session_record_save_totals(series->record, series->setup.progress);
	session_file_update(series->setup.session_file, false, IGNORE_ERROR);
}
