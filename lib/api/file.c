/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fcntl.h>

#include "api/message.h"
#include "base/io.h"
#include "flyrec.h"
#include "format/names.h"
#include "format/reader.h"

#define NAME_SIZE 256

struct flyrec_file {
	struct event_reader reader;
	struct names *tasks;
	const struct event_format *formats[EVENT_IDS];
	char event_name[NAME_SIZE];
	char task_name[NAME_SIZE];
};

static int open_file(struct flyrec_file *file, const char *path, struct error *error)
{
	const struct header *header = &file->reader.header;
	struct error cause;
	uint32_t id;

	file->reader.fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (file->reader.fd < 0)
		return error_errno(error, "cannot open %s", path);
	if (reader_open(&file->reader, file->reader.fd, &cause) < 0)
		return error_set(error, "%s: %s", path, cause.message);

	for (size_t i = 0; i < header->format_count; i++)
		if (event_format_id(&header->formats[i], &id))
			file->formats[id] = &header->formats[i];

	file->tasks = names_new();
	if (file->tasks)
		names_parse(file->tasks, buffer_text(&header->names), 1);
	return file->tasks && !names_incomplete(file->tasks) ? 0 : error_no_memory(error);
}

struct flyrec_file *flyrec_file_open(const char *path, char **message)
{
	struct error error;
	struct flyrec_file *file = alloc_zeroed(sizeof(*file), &error);

	if (file && open_file(file, path, &error) == 0)
		return file;

	message_give(&error, message);
	flyrec_file_close(file);
	return NULL;
}

void flyrec_file_close(struct flyrec_file *file)
{
	if (!file)
		return;

	io_close(&file->reader.fd);
	reader_clear(&file->reader);
	names_free(file->tasks);
	free(file);
}

int flyrec_file_next(struct flyrec_file *file, char **message)
{
	struct error error;
	int found = reader_next(&file->reader, &error);

	return found < 0 ? message_give(&error, message) : found;
}

static const struct page_cursor *cursor_of(const struct flyrec_file *file)
{
	return &file->reader.current->cursor;
}

uint64_t flyrec_event_time(const struct flyrec_file *file)
{
	return header_shown_time(&file->reader.header, file->reader.current->time);
}

unsigned int flyrec_event_cpu(const struct flyrec_file *file)
{
	return file->reader.current->index % file->reader.header.cpu_count;
}

const char *flyrec_event_buffer(const struct flyrec_file *file)
{
	return header_buffer_name(&file->reader.header, file->reader.current->index);
}

int32_t flyrec_event_pid(const struct flyrec_file *file)
{
	return (int32_t)page_event_pid(cursor_of(file));
}

const char *flyrec_event_task(struct flyrec_file *file)
{
	uint32_t pid = page_event_pid(cursor_of(file));

	return names_get(file->tasks, pid, file->task_name, NAME_SIZE) ? file->task_name : NULL;
}

const char *flyrec_event_name(struct flyrec_file *file)
{
	const struct event_format *format = file->formats[page_event_id(cursor_of(file))];

	if (!format || !event_format_name(format, file->event_name, NAME_SIZE))
		return NULL;
	return file->event_name;
}

const char *flyrec_event_format(const struct flyrec_file *file)
{
	const struct event_format *format = file->formats[page_event_id(cursor_of(file))];

	return format ? buffer_text(&format->text) : NULL;
}

const void *flyrec_event_data(const struct flyrec_file *file, size_t *size)
{
	*size = cursor_of(file)->event_size;
	return cursor_of(file)->event;
}

int flyrec_file_is_big_endian(const struct flyrec_file *file)
{
	return file->reader.header.big_endian;
}
