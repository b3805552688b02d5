/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "api/message.h"
#include "flyrec.h"
#include "read/cursor.h"

/* A caller may hand an event to libtraceevent, which follows any 16-bit offset and length in it. */
#define SLACK (128 * KIB)

struct flyrec_file {
	struct sources sources;
	struct trace_set *set;
	struct cursor *cursor;
	const struct trace_event *event;
	uint8_t *data; /* the event's, aligned */
};

static int open_file(struct flyrec_file *file, const char *path, struct error *error)
{
	if (sources_add(&file->sources, path, path, 0, error) < 0)
		return -1;

	file->set = trace_set_open(&file->sources, &(struct range){ .to = UINT64_MAX }, 0, error);
	file->cursor =
		file->set ? cursor_new(file->set, read_options_of(file->set), NULL, error) : NULL;
	file->data = file->cursor ? alloc_zeroed(trace_set_layout(file->set)->size + SLACK, error) :
				    NULL;
	return file->data ? 0 : -1;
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

	cursor_free(file->cursor);
	trace_set_close(file->set);
	sources_clear(&file->sources);
	free(file->data);
	free(file);
}

int flyrec_file_next(struct flyrec_file *file, char **message)
{
	const struct item *item;
	struct error error;
	int found;

	while ((found = cursor_next(file->cursor, &item, &error)) > 0) {
		if (item->kind == ITEM_EVENT) {
			file->event = &item->event;
			break;
		}
	}
	return found < 0 ? message_give(&error, message) : found;
}

uint64_t flyrec_event_time(const struct flyrec_file *file)
{
	return header_shown_time(trace_set_header(file->set), file->event->time);
}

unsigned int flyrec_event_cpu(const struct flyrec_file *file)
{
	return file->event->cpu;
}

const char *flyrec_event_buffer(const struct flyrec_file *file)
{
	return header_buffer_name(trace_set_header(file->set), file->event->stream);
}

int32_t flyrec_event_pid(const struct flyrec_file *file)
{
	return file->event->pid;
}

const char *flyrec_event_task(struct flyrec_file *file)
{
	const struct task *task =
		task_table_find(trace_set_tasks(file->set), file->event->pid, file->event->time);

	return task && *task->name ? task->name : NULL;
}

const char *flyrec_event_name(struct flyrec_file *file)
{
	const struct event_type *type = trace_set_type(file->set, file->event->id);

	return type ? type->full_name : NULL;
}

const char *flyrec_event_format(const struct flyrec_file *file)
{
	const struct event_type *type = trace_set_type(file->set, file->event->id);

	return type ? buffer_text(&type->format->text) : NULL;
}

const void *flyrec_event_data(const struct flyrec_file *file, size_t *size)
{
	*size = file->event->size;
	file->data[*size] = '\0';
	return memcpy(file->data, file->event->data, *size);
}

int flyrec_file_is_big_endian(const struct flyrec_file *file)
{
	return trace_set_header(file->set)->big_endian;
}
