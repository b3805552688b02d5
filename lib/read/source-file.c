/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "read/source-file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/io.h"
#include "format/input-kind.h"

/* The file's own clock, or else what its DATE option amounts to. */
static int copy_clock(struct wall_clock *clock, const struct header *header)
{
	if (!header->wall_clock.count && header->date_us && header_counts_nanoseconds(header))
		return wall_clock_add(clock,
				      (struct wall_point){ 0, (uint64_t)header->date_us * 1000 });
	return wall_clock_copy(clock, &header->wall_clock);
}

static void read_counters(const struct trace *trace, uint32_t stream, uint64_t in_last_page,
			  struct stream_ends *ends)
{
	const char *text = trace->header.streams[stream].stats;
	struct cpustat stat;

	cpustat_decode(text, &stat);
	ends->has_counters = cpustat_find_losses(text, &ends->lost, &ends->lost_exact);
	ends->lost = MIN(ends->lost, INT64_MAX / HEADER_MAX_STREAMS);
	ends->trimmed = stat.trimmed;
	ends->earlier = stat.earlier;
	ends->events = stat.events;
	if (header_has_uncounted_page(&trace->header, trace->header.streams[stream].size,
				      stat.bytes))
		ends->events += in_last_page;
	ends->waiting = cpustat_counter_value(cpustat_printed_counter(text, "entries: "));
}

static int find_ends(struct walk *walk, struct stream_ends *ends, uint64_t *in_last_page,
		     struct error *error)
{
	int found = walk_next(walk, error);

	if (found <= 0)
		return found;

	ends->has_events = true;
	ends->first = ends->last = walk->event.time;
	ends->first_loss = walk->loss;
	if (walk_seek(walk, UINT64_MAX, error) < 0)
		return -1;
	while ((found = walk_next(walk, error)) > 0) {
		ends->last = MAX(ends->last, walk->event.time);
		*in_last_page = walk->begins_page ? 1 : *in_last_page + 1;
	}
	return found;
}

static int read_streams(struct source_file *file, struct error *error)
{
	const struct header *header = &file->trace.header;
	CLEANUP(unpacker_clear) struct unpacker unpacker = { 0 };

	file->streams = calloc(header->stream_count, sizeof(*file->streams));
	if (!file->streams || copy_clock(&file->clock, header) < 0)
		return error_no_memory(error);

	file->is_cut =
		text_ends_with(header->version, HEADER_CUT_MARK) && header->coverage.text.size;
	for (uint32_t stream = 0; stream < header->stream_count; stream++) {
		struct stream_ends *ends = &file->streams[stream];
		CLEANUP(walk_close) struct walk walk;
		uint64_t in_last_page = 0;

		walk_open(&walk, &file->trace, stream, &unpacker, true);
		if (find_ends(&walk, ends, &in_last_page, error) < 0)
			return -1;

		read_counters(&file->trace, stream, in_last_page, ends);
		file->earlier += ends->earlier;
		if (!ends->has_events)
			continue;

		file->first = file->has_events ? MIN(file->first, ends->first) : ends->first;
		file->last = MAX(file->last, ends->last);
		file->has_events = true;
	}
	return 0;
}

static bool is_standard_input(const char *path)
{
	return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdin") == 0;
}

/* /dev/stdin cannot be opened if it is a socket, or another user's pipe. */
static int open_path(const char *path)
{
	if (is_standard_input(path))
		return fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	return open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

/* A FIFO that is given by its name is not waited for, since nobody may ever write to it. */
static bool is_pipe(int fd, const char *path)
{
	struct statfs system;
	struct stat status;

	if (is_standard_input(path))
		return fstat(fd, &status) == 0 &&
		       (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
	return fstatfs(fd, &system) == 0 && system.f_type == PIPEFS_MAGIC;
}

/* /tmp is often memory, and a trace can be large. */
static int make_temporary_file(const char *name, struct error *error)
{
	const char *place =
		environment_or("TMPDIR", access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp");
	struct formatted path = text_printf("%s/flyrec-XXXXXX", place);
	int fd = open(place, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);

	if (fd < 0 && (fd = mkostemp(path.text, O_CLOEXEC)) >= 0)
		unlink(path.text);
	if (fd >= 0)
		return fd;

	error_errno(error, "cannot keep %s in %s", name, place);
	return error_append(error, "; set TMPDIR to a writable directory");
}

static bool may_be_trace(int fd, uint64_t size)
{
	char magic[sizeof(HEADER_MAGIC) - 1];

	return size < INPUT_KIND_BYTES || (io_read_at(fd, magic, sizeof(magic), 0) == 0 &&
					   memcmp(magic, HEADER_MAGIC, sizeof(magic)) == 0);
}

/* Of what is no trace, and may never end, it takes only enough to tell what it is. */
static int copy_pipe(int from, int to, const char *name, struct error *error)
{
	char block[64 * KIB];
	ssize_t got = 1;

	for (uint64_t size = 0; got && may_be_trace(to, size); size += (uint64_t)MAX(got, 0)) {
		poll(&(struct pollfd){ from, .events = POLLIN }, 1, -1);
		got = read(from, block, sizeof(block));
		if (got < 0 && errno != EAGAIN && errno != EINTR)
			return error_errno(error, "cannot read %s", name);
		if (got > 0 && io_write(to, block, (size_t)got) < 0) {
			error_errno(error, "cannot keep %s in a temporary file", name);
			return error_append(error, "; set TMPDIR to a directory with room");
		}
	}
	return 0;
}

/* A trace is not read in the order of its bytes. */
static int replace_pipe(int *fd, const char *name, struct error *error)
{
	CLEANUP(io_close) int from = *fd;

	*fd = make_temporary_file(name, error);
	if (*fd >= 0 && copy_pipe(from, *fd, name, error) == 0)
		return 0;

	io_close(fd);
	return -1;
}

int source_file_open_descriptor(const char *path, const char *name, struct stat *status,
				struct error *error)
{
	int fd = open_path(path);

	if (fd >= 0 && is_pipe(fd, path) && replace_pipe(&fd, name, error) < 0)
		return -1;

	if (fd < 0 || fstat(fd, status) < 0)
		error_errno(error, "cannot open %s", name);
	else if (!S_ISREG(status->st_mode))
		error_set(error, "%s is not a regular file%s", name,
			  S_ISFIFO(status->st_mode) ?
				  "; make it standard input, and name the source -" :
				  "");
	else
		return fd;

	io_close(&fd);
	return -1;
}

static int read_file(struct source_file *file, const char *path, struct error *error)
{
	int fd = source_file_open_descriptor(path, file->name, &file->status, error);
	struct error cause;

	if (fd < 0)
		return -1;
	if (trace_open(&file->trace, fd, true, &cause) < 0 || read_streams(file, &cause) < 0)
		return error_with_code(error, cause.code, "%s: %s", file->name, cause.message);
	return 0;
}

struct source_file *source_file_open(const char *path, const char *name, struct error *error)
{
	struct source_file *file = alloc_zeroed(sizeof(*file), error);

	if (!file)
		return NULL;

	file->trace.fd = -1;
	file->name = strdup(name);
	if ((file->name ? read_file(file, path, error) : error_no_memory(error)) == 0)
		return file;

	source_file_close(file);
	return NULL;
}

void source_file_close(struct source_file *file)
{
	if (!file)
		return;

	io_close(&file->trace.fd);
	trace_clear(&file->trace);
	wall_clock_clear(&file->clock);
	free(file->streams);
	free(file->name);
	free(file);
}

/* Dumps reach back by different amounts on each CPU, so their order is not the same for all. */
static bool comes_after(const struct source_file *one, const struct source_file *other,
			uint32_t stream)
{
	return one->recording_start == other->recording_start && one->earlier == other->earlier &&
	       one->streams[stream].first > other->streams[stream].first;
}

void source_files_order(const struct source_file **files, size_t count, uint32_t stream)
{
	for (size_t i = 1; i < count; i++) {
		const struct source_file *file = files[i];
		size_t at = i;

		for (; at && comes_after(files[at - 1], file, stream); at--)
			files[at] = files[at - 1];
		files[at] = file;
	}
}

double source_file_page_bytes(const struct source_file *file)
{
	static const double usual_compression = 8;
	const struct header *header = &file->trace.header;
	double bytes = 0;

	for (uint32_t stream = 0; stream < header->stream_count; stream++)
		bytes += (double)trace_locate(&file->trace, stream).extent.size;
	return header->storage.compression ? usual_compression * bytes : bytes;
}

uint64_t source_file_complete_from(const struct source_file *file)
{
	uint64_t time = file->first;

	for (uint32_t i = 0; i < file->trace.header.stream_count; i++) {
		const struct stream_ends *ends = &file->streams[i];

		if (ends->first_loss.is_marked || (ends->earlier && ends->has_events) ||
		    cpustat_shows_wrap(file->trace.header.streams[i].stats, UINT64_MAX))
			time = MAX(time, ends->has_events ? ends->first : file->last);
	}
	return time;
}

struct formatted source_file_time(const struct source_file *file, uint64_t time)
{
	struct time_text shown = time_shown(&file->trace.header, time);

	if (!file->clock.count)
		return text_printf("%s", shown.text);
	return text_printf("%s (%s)", date_local(wall_clock_date(&file->clock, time), true).text,
			   shown.text);
}
