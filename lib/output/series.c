/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "output/series.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/io.h"
#include "base/thread.h"
#include "state/retention.h"

#define LOCK_FILE "outputs.lock"
#define LONGEST_STEM 128
#define LONGEST_EXPIRY_DELAY_MS 60000
#define COUNTER_FORMAT "version: 1\nlast: %020" PRIu64 "\n"

struct series series_make(const char *name, const char *state_dir, const struct settings *settings,
			  const struct credentials *owner, struct progress *progress)
{
	return (struct series){ name,	  state_dir,	     settings,	   owner,
				progress, .base.dir_fd = -1, .lock_fd = -1 };
}

void series_close(struct series *series)
{
	location_close(&series->base);
	io_close(&series->lock_fd);
}

/* The stem is the base's name without its ".dat". A long one is cut, and not within a character. */
static size_t stem_length(const struct series *series)
{
	const char *name = series->base.name;
	size_t stem = strlen(name) - (text_ends_with(name, ".dat") ? strlen(".dat") : 0);

	for (stem = MIN(stem, LONGEST_STEM); stem && (name[stem] & 0xc0) == 0x80;)
		stem--;
	return stem;
}

/* Each series locks one byte of a file in the state directory, so a dead daemon leaves nothing. */
int series_lock(struct series *series, int sessions_fd, struct error *error)
{
	const struct location *base = &series->base;
	struct flock lock = { .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = 1 };
	int flags = O_RDWR | O_NOFOLLOW | O_CLOEXEC;
	char key[NAME_MAX + 64];
	struct stat directory;

	io_close(&series->lock_fd);

	/* O_CREAT waits for a frozen file system even if the file exists. */
	series->lock_fd = openat(sessions_fd, LOCK_FILE, flags);
	if (series->lock_fd < 0 && errno == ENOENT)
		series->lock_fd = openat(sessions_fd, LOCK_FILE, flags | O_CREAT, 0600);
	if (series->lock_fd < 0)
		return error_errno(error, "cannot open " LOCK_FILE " in the state directory");
	if (fstat(base->dir_fd, &directory) < 0)
		return error_errno(error, "cannot examine the directory of %s", base->path);

	/* Bases with one stem, such as x and x.dat, would have the same numbered files. */
	text_format(key, sizeof(key), "%ju:%ju/%.*s.dat", (uintmax_t)directory.st_dev,
		    (uintmax_t)directory.st_ino, (int)stem_length(series), base->name);
	lock.l_start = (off_t)(checksum(key, strlen(key)) >> 2);

	/* A file system without locks is no reason not to record. */
	if (fcntl(series->lock_fd, F_OFD_SETLK, &lock) == 0 || (errno != EAGAIN && errno != EACCES))
		return 0;
	return error_set(error,
			 "%s is being written by a running session, or shares the names of its "
			 "numbered files; choose another name with -o",
			 base->path);
}

uint64_t series_parse_name(const struct series *series, const char *name)
{
	size_t stem = stem_length(series), digits;

	if (strncmp(name, series->base.name, stem) != 0 || name[stem] != '-')
		return 0;

	digits = strspn(name + stem + 1, "0123456789");
	if (digits < 8 || digits > 18 || name[stem + 1 + digits] != '-' || !strstr(name, "Z.dat"))
		return 0;
	return strtoull(name + stem + 1, NULL, 10);
}

/* The text keeps its length and fits a sector, so it is never found half written. */
int series_advance(struct series *series, int sessions_fd, struct error *error)
{
	struct formatted counter = text_printf("%s.sequence", series->name);
	CLEANUP(io_close) int fd =
		openat(sessions_fd, counter.text, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	char text[64] = "";
	uint64_t stored = 0;

	series->last_number++;
	if (fd >= 0 && flock(fd, LOCK_EX) == 0 && pread(fd, text, sizeof(text) - 1, 0) >= 0) {
		text_find_number(text, "last: ", &stored);
		series->last_number = MAX(series->last_number, stored + 1);
		text_format(text, sizeof(text), COUNTER_FORMAT, series->last_number);
		if (io_write_at(fd, text, strlen(text), 0) == 0 && fdatasync(fd) == 0)
			return 0;
	}

	return error_errno(error, "cannot update %s in the state directory", counter.text);
}

struct formatted series_numbered_path(const struct series *series)
{
	const struct location *base = &series->base;
	time_t now = time(NULL);
	struct utsname machine;
	char moment[32];
	struct tm utc;

	uname(&machine);
	for (char *at = machine.nodename; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("-.", *at))
			*at = '_';

	strftime(moment, sizeof(moment), "%Y%m%dT%H%M%SZ", gmtime_r(&now, &utc));
	return text_printf("%.*s%.*s-%08" PRIu64 "-%s-%s.dat",
			   (int)(path_name(base->path) - base->path), base->path,
			   (int)stem_length(series), base->name, series->last_number,
			   machine.nodename, moment);
}

int series_add(const struct series *series, struct indexed_file *entry, int dir_fd,
	       const struct stat *on_disk, struct progress *result, struct error *error)
{
	struct clock_reading now = file_age_read_clocks();
	struct stat directory;
	struct status status;

	entry->age = file_age_begin(&now, 0);
	entry->bytes = (uint64_t)on_disk->st_size;
	entry->modified = on_disk->st_mtime;
	if (fstat(dir_fd, &directory) == 0)
		entry->device = directory.st_dev;

	status = progress_get(result);
	entry->events = status.total.events;
	entry->lost = status.total.lost;
	entry->lost_exact = status.lost_exact;
	text_format(entry->session, sizeof(entry->session), "%s", series->name);
	text_format(entry->trigger, sizeof(entry->trigger), "%s", status.trigger);
	text_format(entry->reason, sizeof(entry->reason), "%s", end_reason_name(status.reason));
	return file_index_add(series->state_dir, entry, error);
}

static void report_deletion(void *progress, const char *sentence)
{
	struct notice notice = { .kind = NOTICE_DELETED };

	text_format(notice.text, sizeof(notice.text), "%s", sentence);
	progress_post(progress, &notice);
}

void series_make_room_for(const struct series *series, uint64_t size, const char *trigger)
{
	const struct settings *settings = series->settings;
	const struct retention retention = {
		.state_dir = series->state_dir,
		.session = series->name,
		.owner = series->owner,
		.near = &series->base,
		.keep_files = (uint64_t)settings->keep_files,
		.keep_size = settings->keep_size,
		.keep_time_ms = settings->keep_time_ms,
		.spares_pending = settings->has_hook,
		.incoming_trigger = trigger,
		.deleted = report_deletion,
		.context = series->progress,
	};
	struct error error;

	if (retention_apply(&retention, size, &error) < 0)
		progress_warn(series->progress, "old files are piling up: %s", error.message);
}

void series_make_room(const struct series *series, uint64_t size)
{
	series_make_room_for(series, size, NULL);
}

bool series_expiry_is_due(struct series *series)
{
	uint64_t keep_time = series->settings->keep_time_ms, now = monotonic_ms();

	if (!keep_time || now < series->next_expiry)
		return false;

	series->next_expiry = now + MIN(keep_time / 10, LONGEST_EXPIRY_DELAY_MS);
	return true;
}
