/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "output/rotation.h"

#include <semaphore.h>

#include "base/text.h"
#include "output/series.h"

/* The writer waits with this until the switch is made. */
struct handover {
	struct work_item work_item;
	struct recorder *recorder;
	const struct checkpoint *boundary;
	struct error *error;
	int result;
	sem_t done;
};

static int count_earlier_events(struct part *next, const struct checkpoint *boundary,
				struct error *error)
{
	for (uint32_t index = 0; index < next->header.stream_count; index++) {
		const struct tally *tally = &boundary->tallies[index];

		next->streams[index].read_earlier = tally->read;
		next->streams[index].stat.earlier = tally->read + tally->lost;
	}

	return part_update_header(next, error);
}

static void swap_files(struct session_record *record)
{
	struct file_ref current = record->current;

	record->current = record->other;
	record->other = current;
}

/* Until the ledger calls the new file the current one, a recovery removes it. */
static int begin_next(struct recorder *recorder, struct part *next,
		      const struct checkpoint *boundary, struct error *error)
{
	struct session_record *record = &recorder->session_file.record;

	if (outputs_name_next(recorder, true, &next->location, &record->other, error) < 0 ||
	    session_file_update(&recorder->session_file, true, error) < 0 ||
	    outputs_create(recorder, next, error) < 0 ||
	    count_earlier_events(next, boundary, error) < 0 || part_sync_creation(next, error) < 0)
		return -1;

	swap_files(record);
	if (session_file_update(&recorder->session_file, true, error) == 0)
		return 0;

	swap_files(record);
	return -1;
}

/* The session's table of names goes on with the new file, and the old one gets a copy. */
static int switch_parts(struct recorder *recorder, struct part *other,
			const struct checkpoint *boundary, struct error *error)
{
	struct part *current = &recorder->part, old;
	struct names *copy = other->names;
	int result;

	source_complete_names(&recorder->source);
	if (names_add_all(copy, current->names) < 0)
		return error_no_memory(error);

	source_forget_dead_tasks(&recorder->source, boundary->time * 1000000, NULL);
	other->names = current->names;
	result = begin_next(recorder, other, boundary, error);

	if (result == 0) {
		old = *current;
		*current = *other;
		*other = old;
	} else {
		names_add_all(current->names, copy);
		outputs_discard(recorder->setup.owner, other);
	}

	other->names = copy;
	return result;
}

static void report_switch(struct recorder *recorder, struct progress *old,
			  const struct checkpoint *boundary)
{
	struct report *report = progress_hold(recorder->setup.progress);

	text_format(report->file, sizeof(report->file), "%s", recorder->part.location.path);
	report->header_bytes = recorder->part.map.end;
	progress_release(recorder->setup.progress);
	progress_begin_file(recorder->setup.progress, boundary->cut_at + 1);
	progress_describe_file(old, &boundary->order);
}

static void rotate(void *context)
{
	struct handover *handover = context;
	struct recorder *recorder = handover->recorder;
	struct file_order order = handover->boundary->order;
	struct part *current = &recorder->part, other;
	struct progress *progress = NULL;
	uint64_t swept_at = handover->boundary->time;
	int result = part_init_like(&other, current, handover->error);

	monitor_check(recorder->monitor, true);

	if (result == 0)
		progress = progress_copy(recorder->setup.progress, handover->error);
	if (progress)
		outputs_make_room(recorder, part_header_size(current) + part_data_size(current));
	result =
		progress ? switch_parts(recorder, &other, handover->boundary, handover->error) : -1;
	if (result == 0)
		report_switch(recorder, progress, handover->boundary);

	handover->result = result;
	sem_post(&handover->done);

	if (result == 0) {
		text_format(other.header.trigger, sizeof(other.header.trigger), "%s",
			    order.trigger);
		metadata_refresh(&recorder->metadata, true);
		outputs_announce(recorder,
				 outputs_finish(recorder, &other, progress) ? &other : NULL,
				 &recorder->session_file.record.other, progress, order.ticket);
		metadata_begin_file(&recorder->metadata, swept_at);
	}

	outputs_forget_other(recorder);
	progress_free(progress);
	part_clear(&other);
}

int rotation_switch(void *recorder, const struct checkpoint *boundary, struct error *error)
{
	struct handover handover = {
		.work_item = { .run = rotate, .context = &handover },
		.recorder = recorder,
		.boundary = boundary,
		.error = error,
	};

	sem_init(&handover.done, 0, 0);
	worker_submit(handover.recorder->worker, &handover.work_item);
	while (sem_wait(&handover.done) < 0)
		continue;
	sem_destroy(&handover.done);
	return handover.result;
}
