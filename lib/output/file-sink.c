/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "output/file-sink.h"

#include <semaphore.h>

#include "base/io.h"
#include "base/units.h"
#include "file/writer.h"

/* With less, they are read first, so that pages cannot take their room. */
#define ROOM_FOR_ANY_SYMBOLS (256 * MIB)

struct file_sink {
	struct sink sink;
	struct file_sink_setup setup;
	struct progress *progress;
	struct part *part;
	struct writer *writer; /* NULL until the start, and if that has failed */
	bool recovered;
	bool owes_symbols;
};

/* The pump has only the owner's credentials, so it waits while the worker switches files. */
struct rotation {
	struct work_item item;
	struct file_sink *sink;
	const struct checkpoint *boundary;
	struct error *error;
	int result;
	sem_t switched;
};

static int create(struct part *part, struct metadata *metadata, struct progress *progress,
		  struct error *error)
{
	int result;

	metadata_update_date(metadata, part, false, progress);
	metadata_update_notes(metadata, part);
	result = part_create(part, metadata_hold(metadata), error);
	metadata_release(metadata);
	return result;
}

bool file_sink_finish(struct part *part, struct metadata *metadata, struct progress *progress)
{
	bool borrows = part_set_metadata(part, metadata_hold(metadata)), complete;
	struct error error;

	if (!borrows)
		metadata_release(metadata);
	complete = part_finish(part, &error) == 0;
	if (borrows)
		metadata_release(metadata);

	metadata_note_used_symbols(metadata, part_used_symbols_size(part));
	if (!complete)
		progress_fail_unfinished(progress, part_location(part)->path, &error);
	return complete;
}

static bool finish(const struct file_sink *sink, struct part *part, struct progress *progress)
{
	uint64_t limit = sink->setup.rotate_size;
	struct stat file;

	if (!sink->recovered)
		metadata_update_date(sink->setup.metadata, part, true, progress);
	output_note_gap(sink->setup.output, part);

	if (!file_sink_finish(part, sink->setup.metadata, progress))
		return false;

	if (!limit || part_stat(part, &file) < 0 || (uint64_t)file.st_size <= limit + limit / 10)
		return true;

	if (part_header(part)->storage.compression &&
	    part_data_size(part) > (uint64_t)file.st_size / 2)
		progress_warn(
			progress,
			"the file passes --rotate-size, because its last pages compressed worse than the ones before");
	else
		progress_warn(
			progress,
			"the file passes --rotate-size, because its formats, symbols and task names take %s",
			units_size(subtract_or_zero((uint64_t)file.st_size, part_data_size(part)))
				.text);
	return true;
}

static int create_first(struct file_sink *sink, struct error *error)
{
	const struct file_sink_setup *setup = &sink->setup;

	sink->part = output_open_current(setup->output, setup->metadata, error);
	if (!sink->part)
		return -1;

	/* Symbols are most of the header, and the first event need not wait for them. */
	sink->owes_symbols =
		!setup->starts_late && !part_header(sink->part)->storage.compression &&
		(metadata_has_kallsyms(setup->metadata) ||
		 io_free_space(part_location(sink->part)->dir_fd) > ROOM_FOR_ANY_SYMBOLS);
	if (sink->owes_symbols)
		part_defer_symbols(sink->part);
	else
		metadata_confirm_symbols(setup->metadata);

	output_note_gap(setup->output, sink->part);
	if (create(sink->part, setup->metadata, sink->progress, error) < 0)
		return -1;
	return setup->starts_late ? part_sync_creation(sink->part, error) : 0;
}

static void forget_tasks(void *capture, uint64_t time, const struct counts *pids)
{
	capture_forget_dead_tasks(capture, time * 1000000, pids);
}

static int write_symbols(void *context, struct error *error)
{
	const struct file_sink *sink = context;
	int result;

	metadata_confirm_symbols(sink->setup.metadata);
	result = part_write_symbols(sink->part, metadata_hold(sink->setup.metadata), error);
	metadata_release(sink->setup.metadata);
	return result;
}

/* The fsyncs come here so that the session's start does not wait for them. */
static int start(struct sink *base, struct error *error)
{
	struct file_sink *sink = (struct file_sink *)base;

	sink->writer = writer_start(sink->part, forget_tasks, sink->setup.capture, error);
	if (!sink->writer) {
		progress_lose_count(sink->progress);
		return -1;
	}

	if ((sink->owes_symbols &&
	     output_run(sink->setup.output, write_symbols, sink, error) < 0) ||
	    output_sync(sink->setup.output, error) < 0)
		return -1;
	return part_sync_creation(sink->part, error);
}

static ssize_t take_pages(struct sink *base, const struct pages *pages, struct error *error)
{
	struct writer *writer = ((struct file_sink *)base)->writer;
	ssize_t taken = writer_append(writer, pages, error);

	base->saved = writer_saved(writer);
	return taken;
}

static int take_checkpoint(struct sink *base, const struct checkpoint *checkpoint,
			   struct error *error)
{
	const struct file_sink *sink = (struct file_sink *)base;

	base->wants_rotation = !checkpoint->order.reason && part_is_deleted(sink->part);
	if (base->wants_rotation)
		progress_warn(sink->progress, PART_DELETED);
	if (!sink->writer)
		return 0;

	if (writer_edition(sink->writer) != metadata_edition(sink->setup.metadata) &&
	    (!checkpoint->last || progress_detach_is_asked(sink->progress))) {
		writer_set_metadata(sink->writer, metadata_hold(sink->setup.metadata));
		metadata_release(sink->setup.metadata);
	}
	return writer_checkpoint(sink->writer, checkpoint, error);
}

/* Until the session file calls the new file the current one, a recovery removes it. */
static struct part *begin_next(const struct file_sink *sink, const struct checkpoint *boundary,
			       struct error *error)
{
	const struct file_sink_setup *setup = &sink->setup;
	struct part *next = output_open_other(setup->output, setup->metadata, &boundary->order,
					      NULL, sink->progress, error);

	if (next && create(next, setup->metadata, sink->progress, error) == 0 &&
	    part_continue(next, boundary, error) == 0) {
		output_swap(setup->output);
		return next;
	}

	part_remove(next);
	part_free(next);
	return NULL;
}

/* The session's table of names stays with the new file, and the old file gets a copy. */
static int switch_files(struct file_sink *sink, const struct checkpoint *boundary,
			struct progress *result, struct error *error)
{
	struct names *names = metadata_names(sink->setup.metadata), *copy = names_new();
	struct part *next;

	series_make_room(output_series(sink->setup.output), part_expected_size(sink->part));
	capture_complete_names(sink->setup.capture);
	if (!copy || names_add_all(copy, names) < 0) {
		names_free(copy);
		return error_no_memory(error);
	}

	forget_tasks(sink->setup.capture, boundary->time, NULL);
	metadata_forget_before(sink->setup.metadata, boundary->time);
	next = begin_next(sink, boundary, error);
	if (!next) {
		names_add_all(names, copy);
		names_free(copy);
		return -1;
	}

	part_detach(sink->part, copy, result);
	sink->part = next;
	progress_set_file(sink->progress, part_location(next)->path, part_header_bytes(next));
	progress_begin_file(sink->progress, boundary->cut_at + 1);
	return 0;
}

static void rotate_in_worker(void *context)
{
	struct rotation *rotation = context;
	struct file_sink *sink = rotation->sink;
	const struct file_order order = rotation->boundary->order;
	uint64_t boundary_time = rotation->boundary->time;
	struct part *old = sink->part;
	struct progress *result;
	bool switched;

	monitor_check(sink->setup.monitor, true);
	result = progress_fork(sink->progress, &order, rotation->error);
	switched = result && switch_files(sink, rotation->boundary, result, rotation->error) == 0;
	rotation->result = switched ? 0 : -1;
	sem_post(&rotation->switched);

	if (switched) {
		part_set_trigger(old, &order.trigger);
		part_set_continued(old);
		metadata_refresh(sink->setup.metadata, REFRESH_TO_COMPLETE);
		output_publish_other(sink->setup.output, finish(sink, old, result) ? old : NULL,
				     result, order.ticket);
		metadata_begin_file(sink->setup.metadata, boundary_time);
		part_free(old);
	} else {
		output_forget_other(sink->setup.output);
	}
	progress_free(result);
}

static int rotate(struct sink *base, const struct checkpoint *boundary, struct error *error)
{
	struct file_sink *sink = (struct file_sink *)base;
	struct rotation rotation = {
		.item = { .run = rotate_in_worker, .context = &rotation },
		.sink = sink,
		.boundary = boundary,
		.error = error,
	};

	sem_init(&rotation.switched, 0, 0);
	output_submit(sink->setup.output, &rotation.item);
	while (sem_wait(&rotation.switched) < 0)
		continue;
	sem_destroy(&rotation.switched);

	writer_switch(sink->writer, sink->part);
	return rotation.result;
}

static bool close_sink(struct sink *base, const struct sink_end *end)
{
	struct file_sink *sink = (struct file_sink *)base;
	bool complete = false;

	writer_stop(sink->writer);
	output_stop_worker(sink->setup.output);
	if (!end && !sink->recovered)
		part_remove(sink->part);
	if (end && !end->left_open) {
		output_make_room_for_current(sink->setup.output, part_expected_size(sink->part));
		if (!sink->recovered || end->trigger->text[0])
			part_set_trigger(sink->part, end->trigger);
		metadata_update_notes(sink->setup.metadata, sink->part);
		if (end->text)
			part_set_text(sink->part, end->text);
		complete = finish(sink, sink->part, sink->progress);
	}

	if (complete)
		output_publish_current(sink->setup.output, sink->part);
	part_free(sink->part);
	free(sink);
	return complete;
}

struct sink *file_sink_new(const struct file_sink_setup *setup, struct part *reopened,
			   struct error *error)
{
	static const struct sink_ops ops = { start, take_pages, take_checkpoint, rotate,
					     close_sink };
	struct file_sink *sink = alloc_zeroed(sizeof(*sink), error);

	if (!sink) {
		part_free(reopened);
		return NULL;
	}

	sink->sink.ops = &ops;
	sink->setup = *setup;
	sink->progress = setup->capture->progress;
	sink->part = reopened;
	sink->recovered = reopened && !setup->resumes;
	if (!reopened && create_first(sink, error) < 0) {
		close_sink(&sink->sink, NULL);
		return NULL;
	}

	if (!sink->recovered) {
		progress_set_file(sink->progress, part_location(sink->part)->path,
				  part_header_bytes(sink->part));
		sink->sink.capacity = part_stream_capacity(sink->part);
	}
	return &sink->sink;
}
