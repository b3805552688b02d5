/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stream/sent-file.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/version.h"
#include "kernel/controls.h"
#include "kernel/disks.h"
#include "stream/description.h"

struct sent_file {
	struct sender *sender;
	struct metadata *metadata;
	struct output *output;
	struct progress *progress;
	struct header header;
	struct cpustat *counts;
	bool tells_gap;
	bool continued;
	bool follows_break;	/* what was sent just before it may not have arrived */
	uint64_t began;		/* these are by the trace's clock */
	uint64_t *first_times;	/* of each ring's events, or 0 */
	struct buffer coverage; /* as the receiver has it */
};

struct sent_file *sent_file_new(struct sender *sender, struct output *output,
				struct progress *progress, struct error *error)
{
	const struct header *description = metadata_description(sender_metadata(sender));
	struct sent_file *file = alloc_zeroed(sizeof(*file), error);

	if (!file)
		return NULL;

	*file = (struct sent_file){ sender, sender_metadata(sender), output, .progress = progress };
	file->counts = calloc(description->stream_count, sizeof(*file->counts));
	file->first_times = calloc(description->stream_count, sizeof(*file->first_times));
	if (!file->counts || !file->first_times ||
	    header_copy_description(&file->header, description) < 0) {
		error_no_memory(error);
		sent_file_free(file);
		return NULL;
	}

	disks_name_in(&file->header);
	text_format(file->header.version, sizeof(file->header.version), "flyrec %s", build_version);
	for (uint32_t index = 0; index < description->stream_count; index++)
		file->counts[index].lost_exact = true;
	return file;
}

void sent_file_free(struct sent_file *file)
{
	if (!file)
		return;

	header_clear(&file->header);
	buffer_clear(&file->coverage);
	free(file->first_times);
	free(file->counts);
	free(file);
}

struct cpustat *sent_file_counts(struct sent_file *file, uint32_t stream)
{
	return &file->counts[stream];
}

/* A description has the coverage only if that has changed. */
static void update_coverage(struct sent_file *file)
{
	struct buffer *text = &file->header.coverage.text;

	buffer_clear(text);
	metadata_encode_coverage(file->metadata, text);
	for (uint32_t index = 0; index < file->header.stream_count && file->follows_break;
	     index++) {
		uint64_t first = file->first_times[index];

		hole_encode((struct hole){ BEFORE_THE_FILE,
					   first ? MIN(first, file->began) : file->began, index,
					   HOLE_LINK, UNCOUNTED },
			    text);
	}

	if (file->continued)
		buffer_add_text(text, COVERAGE_CONTINUED "\n");

	if (!text->failed && buffer_equal(text, &file->coverage)) {
		buffer_clear(text);
	} else {
		buffer_clear(&file->coverage);
		buffer_add_text(&file->coverage, buffer_text(text));
	}
}

/* The names go first, since a receiver keeps no history of tasks that it does not know. */
static int send_history(struct sent_file *file, bool whole, struct error *error)
{
	struct names *names = metadata_names(file->metadata);
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	names_take_new_history(names, &text);
	if (whole) {
		buffer_clear(&text);
		names_encode_history(names, &text);
	}
	if (text.failed)
		return error_no_memory(error);
	if (!text.size)
		return 0;
	if (sender_update_names(file->sender, false, error) < 0)
		return -1;
	return sender_put(file->sender,
			  &(struct message){ MESSAGE_NAMES, whole ? NAMES_HAVE_WHOLE_HISTORY : 0,
					     text.data, .size = text.size },
			  error);
}

static void bring_up_to_date(struct sent_file *file, bool closing)
{
	struct time_of_day *time_of_day = metadata_time_of_day(file->metadata);
	struct wall_point now =
		closing ? time_of_day_measure(time_of_day) : (struct wall_point){ 0 };
	bool exact = progress_is_exact(file->progress);

	time_of_day_get(time_of_day, closing, &file->header.wall_clock);
	update_coverage(file);
	if (sender_settings(file->sender)->date && now.time)
		file->header.date_us = wall_point_offset(now) / 1000;
	for (uint32_t index = 0; index < file->header.stream_count; index++)
		file->counts[index].lost_exact &= exact;
}

static void note_gap(struct sent_file *file)
{
	struct status status;

	if (file->header.remark[0] || output_has_told_gap(file->output))
		return;

	status = progress_get(file->progress);
	gap_describe(&status.gap, file->header.remark);
	file->tells_gap = file->header.remark[0] != '\0';
	file->follows_break |=
		file->tells_gap && !settings_is_flight(sender_settings(file->sender));
}

int sent_file_begin(struct sent_file *file, const char *remark, struct error *error)
{
	text_format(file->header.remark, sizeof(file->header.remark), "%s",
		    *remark ? remark : metadata_description(file->metadata)->remark);
	file->header.trigger = (struct firing){ 0 };
	file->tells_gap = file->continued = false;
	file->follows_break = *remark != '\0';
	file->began = metadata_now(file->metadata);
	memset(file->first_times, 0, file->header.stream_count * sizeof(*file->first_times));
	buffer_clear(&file->coverage);
	note_gap(file);
	bring_up_to_date(file, false);
	if (sender_begin_file(file->sender, &file->header, file->counts, error) < 0)
		return -1;
	return send_history(file, true, error);
}

int sent_file_add_pages(struct sent_file *file, uint32_t stream, const uint8_t *pages, size_t size,
			struct error *error)
{
	const struct message message = { MESSAGE_PAGES, (uint16_t)stream, (const char *)pages,
					 .size = size };
	struct page_layout layout = metadata_layout(file->metadata);
	struct page_summary summary;
	struct page_cursor cursor;

	if (send_history(file, false, error) < 0 || sender_put(file->sender, &message, error) < 0)
		return -1;

	page_open(&cursor, &layout, pages);
	if (!file->first_times[stream] && page_next_event(&cursor))
		file->first_times[stream] = cursor.timestamp;

	file->counts[stream].bytes += size;
	for (size_t at = 0; at < size; at += layout.size)
		if (page_summarize(&layout, pages + at, &summary))
			file->counts[stream].events += summary.events;
	return 0;
}

int sent_file_checkpoint(struct sent_file *file, struct error *error)
{
	note_gap(file);
	bring_up_to_date(file, false);
	if (send_history(file, false, error) < 0)
		return -1;
	return sender_describe(file->sender, MESSAGE_CHECKPOINT, 0, &file->header, file->counts,
			       error);
}

void sent_file_set_continued(struct sent_file *file)
{
	file->continued = true;
}

int sent_file_end(struct sent_file *file, enum end_reason reason, const struct firing *trigger,
		  struct error *error)
{
	struct buffer *options = &file->header.other_options;
	int result;

	if (send_history(file, false, error) < 0)
		return -1;
	if (trigger)
		file->header.trigger = *trigger;
	note_gap(file);
	bring_up_to_date(file, true);

	metadata_encode_options(file->metadata, options);
	if (options->failed)
		result = error_no_memory(error);
	else
		result = sender_describe(file->sender, MESSAGE_END,
					 description_encode_reason(reason), &file->header,
					 file->counts, error);
	buffer_clear(options);
	return result;
}

static struct cpu_counts count_stream(void *context, uint32_t index)
{
	const struct cpustat *stat = &((const struct sent_file *)context)->counts[index];

	return (struct cpu_counts){ stat->bytes, stat->events, stat->lost, 0 };
}

void sent_file_publish(struct sent_file *file, struct progress *result, bool sent, uint64_t ticket)
{
	const char *name = sent ? sender_name(file->sender) : NULL;
	bool exact = true;

	for (uint32_t index = 0; index < file->header.stream_count; index++)
		exact &= file->counts[index].lost_exact;
	if (sent && file->tells_gap)
		output_set_gap_told(file->output, true);

	if (result) {
		const struct header contents = {
			.latency = tracer_measures_latency(
				sender_settings(file->sender)->buffers[0].tracer),
			.trigger = file->header.trigger,
		};

		progress_set_contents(result, &contents);
		PROGRESS_SET(result, lost_exact, exact && progress_is_exact(result));
		progress_set_counts(result, sent ? file->header.stream_count : 0, count_stream,
				    file);
		progress_set_file(result, sent ? name : "", 0);
		progress_publish_file(result, name, ticket, false);
	}

	for (uint32_t index = 0; index < file->header.stream_count; index++) {
		struct cpustat *stat = &file->counts[index];

		*stat = (struct cpustat){ .earlier = stat->earlier + stat->events + stat->lost,
					  .lost_exact = true };
	}
}
