/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "output/dump.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "base/io.h"
#include "base/text.h"
#include "file/dump-file.h"
#include "file/finish.h"
#include "output/front.h"
#include "output/series.h"

struct writing {
	struct dump *dump;
	const struct dump_source *source;
	struct part part;
	struct progress *progress;
};

struct dump *dump_new(struct recorder *recorder, struct error *error)
{
	struct dump *dump = NULL;

	if (atomic_fetch_add(&recorder->waiting_dumps, 1) >= MOST_WAITING_DUMPS) {
		error_set(error, "%d dumps of session %s are waiting for the disk already",
			  MOST_WAITING_DUMPS, recorder->setup.name);
		error->code = EUSERS;
	} else {
		dump = calloc(1, sizeof(*dump));
		if (!dump)
			error_no_memory(error);
	}

	if (dump)
		*dump = (struct dump){ .recorder = recorder,
				       .order.reason = END_DUMP,
				       .output_dir_fd = -1 };
	else
		atomic_fetch_sub(&recorder->waiting_dumps, 1);
	return dump;
}

void dump_free(struct dump *dump)
{
	atomic_fetch_sub(&dump->recorder->waiting_dumps, 1);
	snapshot_free(dump->snapshot);
	io_close(&dump->output_dir_fd);
	credentials_clear(&dump->caller);
	free(dump->output);
	free(dump);
}

int dump_check_memory(const struct recorder *recorder, unsigned int waiting, struct error *error)
{
	if (!waiting || window_fits(recorder->window))
		return 0;

	error_set(
		error,
		"dumps of session %s are waiting for the disk, and one more would pass max-buffer-memory",
		recorder->setup.name);
	error->code = EUSERS;
	return -1;
}

static const struct credentials *writer_of(const struct dump *dump)
{
	return dump->output ? &dump->caller : dump->recorder->setup.owner;
}

static int open_named_as_caller(void *context, struct error *error)
{
	struct writing *writing = context;
	const struct dump *dump = writing->dump;

	if (location_open(&writing->part.location, dump->output_dir_fd, dump->output,
			  credentials_are_restricted(&dump->caller), error) < 0)
		return -1;
	return location_check(&writing->part.location, error);
}

static int choose_target(struct writing *writing, struct error *error)
{
	struct recorder *recorder = writing->dump->recorder;
	struct file_ref *file = &recorder->session_file.record.other;

	if (!writing->dump->output)
		return outputs_name_next(recorder, writing->source->numbered,
					 &writing->part.location, file, error);
	if (credentials_run(&writing->dump->caller, open_named_as_caller, writing, error) < 0)
		return -1;

	*file = (struct file_ref){ 0 };
	text_format(file->path, sizeof(file->path), "%s", writing->part.location.path);
	return 0;
}

static int write_as_owner(void *context, struct error *error)
{
	struct writing *writing = context;
	struct part *part = &writing->part;

	if (dump_file_write(part, writing->dump->snapshot,
			    writing->dump->recorder->session_file.record.min_free,
			    writing->progress, error) < 0 ||
	    finish_part(part, writing->progress, error) < 0)
		return -1;

	finish_report(part, writing->progress);
	return 0;
}

static int write_file(struct writing *writing, struct error *error)
{
	const struct dump_source *source = writing->source;
	struct recorder *recorder = writing->dump->recorder;
	const struct snapshot *snapshot = writing->dump->snapshot;
	struct part *part = &writing->part;
	struct front front;
	int result;

	if (!snapshot || names_add_all(part->names, source->names) < 0)
		return error_no_memory(error);
	if (choose_target(writing, error) < 0 ||
	    session_file_update(&recorder->session_file, true, error) < 0)
		return -1;

	text_format(part->header.trigger, sizeof(part->header.trigger), "%s",
		    writing->dump->order.trigger);
	memcpy(part->header.remark, source->base_path->header.remark, sizeof(part->header.remark));
	progress_set_file(writing->progress, part->location.path);
	if (writing->dump->order.reason != END_LAST_BOOT) {
		part->header.date_us = recorder->dump_date_us;
		outputs_update_date(recorder, part, writing->progress);
		recorder->dump_date_us = part->header.date_us;
	}

	front_attach(&front, source->metadata, part, snapshot);
	if (recorder->session_file.record.other.sequence)
		outputs_make_room(recorder, dump_file_size(part, snapshot));
	result = credentials_run(writer_of(writing->dump), write_as_owner, writing, error);
	front_detach(&front, part);
	return result;
}

bool dump_save(struct dump *dump, const struct dump_source *source, struct progress *progress)
{
	struct writing writing = { .dump = dump, .source = source, .progress = progress };
	struct recorder *recorder = dump->recorder;
	bool model_was_free = recorder->session_file.record.base_path_is_free, complete;
	struct error error = { 0 };

	complete = part_init_like(&writing.part, source->base_path, &error) == 0 &&
		   write_file(&writing, &error) == 0;
	if (!complete) {
		outputs_discard(writer_of(dump), &writing.part);
		recorder->session_file.record.base_path_is_free = model_was_free;
		progress_set_file(progress, "");
		progress_fail(progress, &error);
	}

	outputs_announce(recorder, complete ? &writing.part : NULL,
			 &recorder->session_file.record.other, progress, dump->order.ticket);
	outputs_forget_other(recorder);
	part_clear(&writing.part);
	return complete;
}

/* A task that has died keeps its name for as long as the window has one of its events. */
static void forget_dead_tasks(struct recorder *recorder, const struct snapshot *snapshot)
{
	struct counts *pids = calloc(1, sizeof(*pids));
	bool counted = pids != NULL;

	for (uint32_t index = 0; index < snapshot->stream_count; index++)
		for (size_t i = 0; i < snapshot->streams[index].count && counted; i++)
			counted = page_count_pids(&recorder->part.layout,
						  snapshot->streams[index].pages[i]->bytes,
						  pids) == 0;

	if (counted)
		source_forget_dead_tasks(&recorder->source, snapshot->time, pids);
	if (pids)
		counts_clear(pids);
	free(pids);
}

static bool save_window(struct dump *dump, struct progress *progress)
{
	struct recorder *recorder = dump->recorder;
	const struct dump_source source = { &recorder->part, &recorder->metadata,
					    recorder->part.names, false };

	metadata_refresh(&recorder->metadata, true);
	if (dump->snapshot) {
		forget_dead_tasks(recorder, dump->snapshot);
		metadata_begin_file(&recorder->metadata, dump->snapshot->begins_at);
	}
	return dump_save(dump, &source, progress);
}

static void save_in_turn(void *context)
{
	struct dump *dump = context;
	struct progress *session = dump->recorder->setup.progress;
	struct error error;
	struct progress *progress = progress_copy(session, &error);

	if (progress) {
		progress_describe_file(progress, &dump->order);
		progress_hold(progress)->lost_exact = dump->exact;
		progress_release(progress);
		save_window(dump, progress);
	} else {
		progress_warn(session, "a dump was not saved: %s", error.message);
	}

	progress_free(progress);
	dump_free(dump);
#ifdef __GLIBC__
	/* Freed pages lie among those that are kept, and would stay resident. */
	malloc_trim(0);
#endif
}

/* The check comes second, since it can wait for the kernel's locks while a flood goes on. */
static void take_snapshot(struct dump *dump)
{
	struct recorder *recorder = dump->recorder;

	dump->snapshot = window_snapshot(recorder->window);
	monitor_check(recorder->monitor, true);
	if (dump->snapshot)
		progress_begin_file(recorder->setup.progress, dump->snapshot->begins_at);
	dump->exact = progress_is_exact(recorder->setup.progress);
	source_complete_names(&recorder->source);
}

void dump_secure(struct dump *dump)
{
	take_snapshot(dump);
	dump->work_item = (struct work_item){ .run = save_in_turn, .context = dump };
	worker_submit(dump->recorder->worker, &dump->work_item);
}

bool dump_last(struct recorder *recorder, const char *trigger)
{
	struct dump dump = { .recorder = recorder };
	bool complete;

	text_format(dump.order.trigger, sizeof(dump.order.trigger), "%s", trigger);
	if (!window_fits(recorder->window))
		recorder_stop_worker(recorder);
	take_snapshot(&dump);
	recorder_stop_worker(recorder);
	complete = save_window(&dump, recorder->setup.progress);
	snapshot_free(dump.snapshot);
	return complete;
}
