/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "state/session-file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "state/directory.h"

#define COMPACTING_SIZE (64 * KIB)
#define SUFFIX ".json"
#define LARGEST_RECORD (64 * MIB)

void session_file_init(struct session_file *file)
{
	*file = (struct session_file){ .dir_fd = -1, .fd = -1 };
}

static int storage_error(struct error *error)
{
	return error_errno(error, "cannot write the session file in the state directory");
}

/* The last line counts, so it is first copied to the start, and only then is the rest cut off. */
static void compact(int fd, const struct buffer *line)
{
	uint64_t size;

	if (io_size(fd, &size) < 0 || size < COMPACTING_SIZE + 4 * line->size ||
	    fcntl(fd, F_SETFL, 0) < 0)
		return;

	if (fdatasync(fd) == 0 && io_write_at(fd, line->data, line->size, 0) == 0 &&
	    fdatasync(fd) == 0 && ftruncate(fd, (off_t)line->size) == 0)
		fdatasync(fd);
	fcntl(fd, F_SETFL, O_APPEND);
}

/* On failure, truncates the partial line, which would corrupt the next one. */
static int append(int fd, const struct buffer *line)
{
	uint64_t size;
	int code;

	if (io_size(fd, &size) < 0)
		return -1;
	if (io_write(fd, line->data, line->size) == 0)
		return 0;

	code = errno;
	if (ftruncate(fd, (off_t)size) == 0)
		errno = code;
	return -1;
}

int session_file_update(struct session_file *file, bool durable, struct error *error)
{
	CLEANUP(buffer_clear) struct buffer line = { 0 };

	if (session_record_encode(&file->record, &line) < 0)
		return error_no_memory(error);
	if (append(file->fd, &line) < 0 || (durable && fdatasync(file->fd) < 0))
		return storage_error(error);

	compact(file->fd, &line);
	return 0;
}

/* The directory's lock hides the file from a starting daemon until it is locked. */
static int create_locked(int dir_fd, const char *name, struct error *error)
{
	int fd = -1;

	if (flock(dir_fd, LOCK_SH) == 0)
		fd = openat(dir_fd, name, O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0 || flock(fd, LOCK_EX) < 0) {
		storage_error(error);
		io_close(&fd);
	}
	flock(dir_fd, LOCK_UN);
	return fd;
}

int session_file_create(struct session_file *file, struct error *error)
{
	if (read_boot_id(file->record.boot_id, error) < 0)
		return -1;

	text_format(file->name, sizeof(file->name), "%s-%016" PRIx64 SUFFIX, file->record.name,
		    file->record.trace_id);
	file->fd = create_locked(file->dir_fd, file->name, error);
	return file->fd < 0 ? -1 : session_file_update(file, false, error);
}

int session_file_restore(struct session_file *file, const char *state_dir, struct error *error)
{
	CLEANUP(io_close) int dir_fd = state_open_directory(state_dir, STATE_SESSIONS, error);
	CLEANUP(io_close) int fd = dir_fd < 0 ? -1 : create_locked(dir_fd, file->name, error);

	if (fd < 0)
		return -1;
	if (dup3(dir_fd, file->dir_fd, O_CLOEXEC) < 0 || dup3(fd, file->fd, O_CLOEXEC) < 0)
		return storage_error(error);
	return session_file_update(file, false, error);
}

int session_file_sync(const struct session_file *file, struct error *error)
{
	if (fdatasync(file->fd) < 0 ||
	    (fsync(file->dir_fd) < 0 && errno != EINVAL && errno != ENOSYS))
		return storage_error(error);
	return 0;
}

/* Early in a boot there may be no randomness yet, and the id need only be unlike others. */
static uint64_t new_trace_id(void)
{
	struct timespec now;
	uint64_t id = 0;

	clock_gettime(CLOCK_REALTIME, &now);
	if (getrandom(&id, sizeof(id), GRND_NONBLOCK) < 0 || !id)
		id = (uint64_t)now.tv_sec << 32 ^ (uint64_t)now.tv_nsec ^ (uint64_t)gettid() << 16;
	return id;
}

int session_record_fill(struct session_record *record, const char *name,
			const struct settings *settings, const struct credentials *owner,
			struct error *error)
{
	*record = (struct session_record){
		.trace_id = new_trace_id(),
		.group = settings->group,
		.max_size = settings->max_size,
		.min_free = settings->min_free,
		.symbols = settings->symbols,
		.storage = settings->storage,
		.tgids = settings->tgids,
		.date = settings->date,
		.time_offset = settings->time_offset,
		.flight = settings_is_flight(settings),
		.history_size = settings_history_size(settings),
		.sends = settings_sends(settings),
		.hooked = settings->has_hook,
		.has_totals = true,
	};
	text_format(record->name, sizeof(record->name), "%s", name);
	return credentials_copy(&record->owner, owner, error);
}

void session_record_save_totals(struct session_record *record, struct progress *progress)
{
	struct status status = progress_get(progress);

	record->has_totals = true;
	record->totals = (struct totals){ status.files,	      status.failed_files,
					  status.saved.bytes, status.saved.events,
					  status.saved.lost,  .inexact = status.inexact_at != 0 };
}

void session_record_restore_totals(const struct session_record *record, struct status *status)
{
	const struct totals *totals = &record->totals;

	status->files = totals->files;
	status->failed_files = totals->failed_files;
	status->saved = (struct cpu_counts){ totals->bytes, totals->events, totals->lost, 0 };
	if (totals->inexact)
		status->inexact_at = MAX(status->inexact_at, 1);
}

void session_record_clear(struct session_record *record)
{
	credentials_clear(&record->owner);
	undo_clear(&record->holdings.undo);
}

void session_file_close(struct session_file *file, bool remove)
{
	if (remove && file->fd >= 0)
		unlinkat(file->dir_fd, file->name, 0);

	io_close(&file->fd);
	io_close(&file->dir_fd);
	session_record_clear(&file->record);
}

/* Locks and reads a session file. Returns 0 if it is in use, just removed, or still empty. */
static int claim(struct session_file *file, struct error *error)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };
	struct stat status;

	file->fd = openat(file->dir_fd, file->name,
			  O_RDWR | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (file->fd < 0 || flock(file->fd, LOCK_EX | LOCK_NB) < 0 || fstat(file->fd, &status) < 0)
		return errno == EWOULDBLOCK || errno == ENOENT ?
			       0 :
			       error_errno(error, "cannot open it");
	if (!status.st_nlink)
		return 0;

	if (io_read_all(file->fd, &text, LARGEST_RECORD) < 0)
		return error_errno(error, "cannot read it");
	if (!strchr(buffer_text(&text), '\n')) {
		unlinkat(file->dir_fd, file->name, 0);
		return 0;
	}
	if (session_record_decode(text.data, &file->record, error) < 0)
		return -1;
	if (!text_ends_with(text.data, "\n") &&
	    ftruncate(file->fd, strrchr(text.data, '\n') + 1 - text.data) < 0)
		return error_errno(error, "cannot cut its unfinished line off");

	return 1;
}

static void offer(int dir_fd, const char *name, session_file_found_fn *found, void *context)
{
	struct error problem;
	struct session_file file;
	int claimed;

	session_file_init(&file);
	text_format(file.name, sizeof(file.name), "%s", name);
	file.dir_fd = openat(dir_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	claimed = claim(&file, &problem);
	if (claimed)
		found(context, &file, claimed < 0 ? &problem : NULL);
	else
		session_file_close(&file, false);
}

int session_file_find_abandoned(const char *state_dir, session_file_found_fn *found, void *context,
				struct error *error)
{
	CLEANUP(strlist_clear) struct strlist files = { 0 };
	CLEANUP(io_close) int dir_fd = -1;
	int result = 0;

	if (access(state_dir, F_OK) < 0 && errno == ENOENT)
		return 0;

	dir_fd = state_open_directory(state_dir, STATE_SESSIONS, error);
	if (dir_fd < 0)
		return -1;

	if (flock(dir_fd, LOCK_EX) < 0 || io_list_directory(dir_fd, ".", &files) < 0)
		result = error_errno(error, "cannot list %s/" STATE_SESSIONS, state_dir);

	for (size_t i = 0; i < files.count; i++)
		if (text_ends_with(files.items[i], SUFFIX))
			offer(dir_fd, files.items[i], found, context);

	return result;
}
