/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fcntl.h>

#include "api/message.h"
#include "base/io.h"
#include "flyrec.h"
#include "format/names.h"
#include "format/reader.h"

#define NAME_SIZE 256

struct flyrec_file {
	int fd;
	struct trace trace;
	struct trace *traces[1];
	struct trace_run run;
	struct event_reader *reader;
	const struct trace_event *event;
	struct names *tasks;
	const struct event_format *formats[EVENT_IDS];
	char event_name[NAME_SIZE];
	char task_name[NAME_SIZE];
};

static int begin_reading(struct flyrec_file *file, struct error *error)
{
	file->traces[0] = &file->trace;
	file->run = (struct trace_run){ file->traces, .count = 1, .to = UINT64_MAX };
	if (trace_open(&file->trace, file->fd, false, error) < 0 ||
	    trace_check_whole(&file->trace, error) < 0)
		return -1;

	file->reader = reader_new(&file->run, NULL, error);
	return file->reader ? 0 : -1;
}

static int open_file(struct flyrec_file *file, const char *path, struct error *error)
{
	const struct header *header = &file->trace.header;
	struct error cause;
	uint32_t id;

	file->fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (file->fd < 0)
		return error_errno(error, "cannot open %s", path);
	if (begin_reading(file, &cause) < 0)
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

	io_close(&file->fd);
	reader_free(file->reader);
	trace_clear(&file->trace);
	names_free(file->tasks);
	free(file);
}

int flyrec_file_next(struct flyrec_file *file, char **message)
{
	struct error error;
	int found = reader_next(file->reader, &file->event, &error);

	return found < 0 ? message_give(&error, message) : found;
}

uint64_t flyrec_event_time(const struct flyrec_file *file)
{
	return header_shown_time(&file->trace.header, file->event->time);
}

unsigned int flyrec_event_cpu(const struct flyrec_file *file)
{
	return file->event->stream % file->trace.header.cpu_count;
}

const char *flyrec_event_buffer(const struct flyrec_file *file)
{
	return header_buffer_name(&file->trace.header, file->event->stream);
}

int32_t flyrec_event_pid(const struct flyrec_file *file)
{
	return file->event->pid;
}

const char *flyrec_event_task(struct flyrec_file *file)
{
	uint32_t pid = (uint32_t)file->event->pid;

	return names_get(file->tasks, pid, file->task_name, NAME_SIZE) ? file->task_name : NULL;
}

const char *flyrec_event_name(struct flyrec_file *file)
{
	const struct event_format *format = file->formats[file->event->id];

	if (!format || !event_format_name(format, file->event_name, NAME_SIZE))
		return NULL;
	return file->event_name;
}

const char *flyrec_event_format(const struct flyrec_file *file)
{
	const struct event_format *format = file->formats[file->event->id];

	return format ? buffer_text(&format->text) : NULL;
}

const void *flyrec_event_data(const struct flyrec_file *file, size_t *size)
{
	*size = file->event->size;
	return file->event->data;
}

int flyrec_file_is_big_endian(const struct flyrec_file *file)
{
	return file->trace.header.big_endian;
}
