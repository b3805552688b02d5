/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "output/dump.h"

static int write_file(struct output *output, struct metadata *metadata, struct part *part,
		      const struct checkpoint *counts, const struct dump_target *target,
		      struct error *error)
{
	int result;

	if (part_names(part) != metadata_names(metadata) &&
	    names_add_all(part_names(part), metadata_names(metadata)) < 0)
		return error_no_memory(error);

	progress_set_file(target->result, part_location(part)->path, 0);
	part_set_trigger(part, &target->order->trigger);
	metadata_update_date(metadata, part, true, target->result);
	output_note_gap(output, part);
	metadata_update_notes(metadata, part);
	part_set_metadata(part, metadata_hold(metadata));
	result = part_measure_dump(part, error);
	if (result == 0)
		output_make_room_for_other(output, part_dump_size(part),
					   target->order->trigger.text);
	if (result == 0)
		result = part_write_dump(part, counts, !target->whole_only, error);
	if (result == 0)
		result = part_finish(part, error);
	metadata_release(metadata);
	return result;
}

static struct dump_pages *list_pages(const struct snapshot *snapshot)
{
	struct dump_pages *streams = calloc(snapshot->stream_count, sizeof(*streams));

	for (uint32_t index = 0; streams && index < snapshot->stream_count; index++)
		streams[index] = snapshot_pages(snapshot, index);
	return streams;
}

/* A temporary copy is no file of the session, so only the client that asked for it is told. */
static void publish(struct output *output, const struct part *part,
		    const struct dump_target *target)
{
	struct notice notice = { .kind = NOTICE_COPY, .ticket = target->order->ticket };

	if (!target->order->temporary) {
		output_publish_other(output, part, target->result, target->order->ticket);
		return;
	}

	progress_set_state(target->result, part ? STATE_COMPLETE : STATE_FAILED, false);
	notice.file = progress_fork(target->result, NULL, IGNORE_ERROR);
	if (notice.file)
		progress_post(output_series(output)->progress, &notice);
	output_forget_other(output);
}

bool dump_to_file(struct output *output, struct metadata *metadata, const struct snapshot *snapshot,
		  const struct dump_target *target)
{
	struct dump_pages *streams = snapshot ? list_pages(snapshot) : NULL;
	struct part *part = NULL;
	bool complete = false;
	struct error error;

	if (streams)
		part = output_open_other(output, metadata, target->order, target->destination,
					 target->result, &error);
	else
		error_no_memory(&error);
	if (part) {
		part_set_pages(part, streams);
		complete =
			write_file(output, metadata, part, snapshot->counts, target, &error) == 0;
	}
	if (!complete) {
		part_remove(part);
		progress_set_file(target->result, "", 0);
	}

	if (!complete && target->refusal) {
		*target->refusal = error;
		output_withdraw_other(output);
	} else {
		if (!complete)
			progress_fail(target->result, &error);
		publish(output, complete ? part : NULL, target);
	}

	part_free(part);
	free(streams);
	return complete;
}
