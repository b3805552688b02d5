/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stream/receiver.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/thread.h"
#include "stream/description.h"
#include "stream/received-file.h"

struct receiver {
	const struct settings *settings;
	struct progress *progress;
	struct inbox *inbox;
	struct sender_state sender;
	struct header metadata; /* that the sender's view shows */
	uint64_t names_round;	/* stands in for the time of a name */

	bool has_rotated; /* since BEGIN */
	struct received_file *file;
	uint64_t file_began;
	/* By the trace's clock: the latest event, and that at the last two checkpoints. */
	uint64_t latest_time;
	uint64_t checkpoint_times[2];
	uint64_t forgotten_before;
};

static int open_file(struct receiver *receiver, struct error *error)
{
	receiver->file_began = monotonic_ms();
	receiver->file =
		received_file_create(receiver->inbox, &receiver->sender, receiver->progress, error);
	return receiver->file ? 0 : -1;
}

/* A file that ends early has told the progress why. */
static int close_file(struct receiver *receiver, const struct received_end *end,
		      struct error *error)
{
	struct received_file *file = receiver->file;

	receiver->file = NULL;
	if (!file || received_file_finish(file, end))
		return 0;
	*error = (struct error){ 0 };
	return -1;
}

static int stop_at_limit(struct receiver *receiver, struct error *error)
{
	return close_file(receiver, &(struct received_end){ .reason = END_ERROR }, error);
}

/* A checkpoint empties all rings, so no later page is older than the checkpoint before that. */
static void forget_before(struct receiver *receiver, uint64_t time)
{
	struct buffer *text = &receiver->sender.description.coverage.text;
	CLEANUP(coverage_clear) struct coverage coverage = { 0 };

	receiver->forgotten_before = time;
	names_forget_before(receiver->sender.names, time);
	coverage_parse(&coverage, buffer_text(text));
	coverage_keep_range(&coverage, time, UNTIL_THE_END);
	buffer_truncate(text, 0);
	coverage_encode(&coverage, text);
}

static int rotate(struct receiver *receiver, enum end_reason reason, struct error *error)
{
	if (close_file(receiver, &(struct received_end){ .reason = reason }, error) < 0)
		return -1;

	/* The sender's remark is about the first of the files. */
	receiver->has_rotated = true;
	receiver->sender.description.remark[0] = '\0';
	forget_before(receiver, receiver->checkpoint_times[1]);
	return open_file(receiver, error);
}

static int take_greeting(struct receiver *receiver, UNUSED const struct message *message,
			 UNUSED struct error *error)
{
	header_clear(&receiver->metadata);
	receiver->sender.metadata.header = NULL;
	progress_set_state(receiver->progress, STATE_RECORDING, false);
	return 0;
}

static bool layouts_match(const struct page_layout *one, const struct page_layout *other)
{
	return one->commit_size == other->commit_size && one->data_offset == other->data_offset;
}

static int take_metadata(struct receiver *receiver, const struct message *message,
			 struct error *error)
{
	const struct settings *settings = receiver->settings;
	CLEANUP(header_clear) struct header next = { 0 };
	struct page_layout layout;
	struct error cause;
	bool crowds_pages_out, may_drop;

	if (description_decode(message, &next, error) < 0)
		return -1;
	if (page_layout_of_file(&next, &layout, &cause) < 0)
		return message_reject(message, cause.message, error);
	if (receiver->sender.streams &&
	    (!descriptions_match(&next, &receiver->sender.description) ||
	     !layouts_match(&layout, &receiver->sender.layout)))
		return message_reject(message, "the pages change their layout within a file",
				      error);

	buffer_move(&next.btf, &receiver->metadata.btf);
	header_clear(&receiver->metadata);
	receiver->metadata = next;
	next = (struct header){ 0 };

	may_drop = message->argument & METADATA_MAY_DROP_SYMBOLS;
	crowds_pages_out = settings->rotate_size &&
			   receiver->metadata.symbols.size > settings->rotate_size / 2;
	receiver->sender.layout = layout;
	receiver->sender.metadata = (struct metadata_view){
		.header = &receiver->metadata,
		.edition = receiver->sender.metadata.edition + 1,
		.only_used_symbols = (message->argument & METADATA_ONLY_USED_SYMBOLS) ||
				     (may_drop && crowds_pages_out),
		.may_drop_symbols = may_drop,
	};
	return 0;
}

/* Only a compressed file has a place for it. */
static int take_btf(struct receiver *receiver, const struct message *message, struct error *error)
{
	struct buffer *btf = &receiver->metadata.btf;

	buffer_clear(btf);
	if (receiver->settings->storage.compression)
		buffer_add(btf, message->data, message->size);
	return btf->failed ? error_no_memory(error) : 0;
}

static bool is_of_round(void *round, UNUSED uint32_t pid, uint64_t time)
{
	return time == *(const uint64_t *)round;
}

static void add_names(struct names *names, const struct message *message, uint64_t round)
{
	names_parse(names, message->data, round);
	names_parse_history(names, message->data, message->argument & NAMES_HAVE_WHOLE_HISTORY);
}

static int take_names(struct receiver *receiver, const struct message *message,
		      UNUSED struct error *error)
{
	add_names(receiver->sender.names, message, ++receiver->names_round);
	if (message->argument & NAMES_ARE_ALL)
		names_prune(receiver->sender.names, is_of_round, &receiver->names_round);
	if (receiver->file)
		add_names(received_file_names(receiver->file), message, receiver->names_round);
	return 0;
}

static int take_tgids(struct receiver *receiver, const struct message *message,
		      UNUSED struct error *error)
{
	names_parse_tgids(receiver->sender.names, message->data);
	if (receiver->file)
		names_parse_tgids(received_file_names(receiver->file), message->data);
	return 0;
}

static int take_begin(struct receiver *receiver, const struct message *message, struct error *error)
{
	struct header *description = &receiver->sender.description;

	if (!receiver->sender.metadata.header)
		return message_reject(message, "a file begins before its metadata", error);

	header_clear(description);
	if (description_decode(message, description, error) < 0)
		return -1;
	if (!descriptions_match(description, &receiver->metadata))
		return message_reject(message, "a file does not match its metadata", error);

	receiver->sender.streams =
		calloc(description->stream_count, sizeof(*receiver->sender.streams));
	if (!receiver->sender.streams)
		return error_no_memory(error);

	for (uint32_t index = 0; index < description->stream_count; index++) {
		struct cpustat *claimed = &receiver->sender.streams[index].claimed;

		cpustat_decode(description->streams[index].stats, claimed);
		claimed->lost = 0;
		receiver->sender.streams[index].announced = claimed->bytes;
	}
	description->storage = receiver->metadata.storage = receiver->settings->storage;
	receiver->has_rotated = false;
	receiver->latest_time = receiver->checkpoint_times[0] = receiver->checkpoint_times[1] = 0;
	receiver->forgotten_before = 0;
	receiver->sender.with_tgids = message->argument & BEGIN_WITH_TGIDS;
	return open_file(receiver, error);
}

/* The bytes of pages that fit before the file is rotated. Pages get a quarter at least. */
static uint64_t room_in_file(const struct receiver *receiver)
{
	uint64_t limit = receiver->settings->rotate_size;
	uint64_t data = received_file_data_size(receiver->file);
	uint64_t room = MAX(subtract_or_zero(limit, received_file_size(receiver->file)),
			    subtract_or_zero(limit / 4, data));

	if (!limit || received_file_is_held(receiver->file))
		return UINT64_MAX;
	return MAX(round_down(room, receiver->sender.layout.size),
		   data ? 0 : receiver->sender.layout.size);
}

/* Returns the size of the sound pages at the start of @pages, and adds their events to *@events. */
static size_t check_pages(const struct page_layout *layout, const uint8_t *pages, size_t size,
			  uint64_t *events)
{
	struct page_summary summary;
	size_t sound = 0;

	for (; sound < size && page_summarize(layout, pages + sound, &summary);
	     sound += layout->size)
		*events += summary.events;
	return sound;
}

/* A page without events adds nothing. A malformed one would make readers fail. */
static void skip_page(struct receiver *receiver, const struct message *message, const uint8_t *page)
{
	struct page_cursor cursor;

	page_open(&cursor, &receiver->sender.layout, page);
	while (page_next_event(&cursor))
		continue;
	if (cursor.fault)
		progress_warn(receiver->progress,
			      "a page in the frame at offset %" PRIu64 " is left out: %s",
			      message->offset, cursor.fault);
}

static int take_pages(struct receiver *receiver, const struct message *message, struct error *error)
{
	const uint8_t *pages = (const uint8_t *)message->data, *end = pages + message->size;
	uint32_t index = message->argument;

	if (index >= receiver->sender.description.stream_count ||
	    message->size % receiver->sender.layout.size)
		return message_reject(message, "pages are not whole, or are of no CPU", error);

	while (pages < end) {
		uint64_t events = 0;
		size_t size;

		if (!room_in_file(receiver) && rotate(receiver, END_ROTATE_SIZE, error) < 0)
			return -1;

		size = (size_t)MIN((uint64_t)(end - pages), room_in_file(receiver));
		size = check_pages(&receiver->sender.layout, pages, size, &events);
		receiver->sender.streams[index].events += events;
		if (size)
			receiver->latest_time =
				MAX(receiver->latest_time,
				    page_last_time(&receiver->sender.layout, pages));
		if (!size)
			skip_page(receiver, message, pages);
		else if (!received_file_add_pages(receiver->file, index, pages, size))
			return stop_at_limit(receiver, error);
		pages += size ? size : receiver->sender.layout.size;
	}
	return 0;
}

static int take_text(struct receiver *receiver, const struct message *message, struct error *error)
{
	if (receiver->sender.description.buffers.count || received_file_is_held(receiver->file) ||
	    received_file_data_size(receiver->file))
		return message_reject(message, "a latency trace has pages or buffers", error);

	received_file_set_text(receiver->file, message->data, message->size);
	return 0;
}

/* Events that the sender has counted, and that came in no page, are lost. Losses never shrink. */
static void take_counts(struct received_stream *stream, const char *text)
{
	struct cpustat before = stream->claimed, *now = &stream->claimed;

	cpustat_decode(text, now);
	now->earlier = before.earlier;
	now->lost = MAX(before.lost, now->lost + subtract_or_zero(now->events, stream->events));
	now->lost_exact &= now->events >= stream->events;
}

/* Takes up the counts and the notes of a CHECKPOINT or an END. */
static int update_description(struct receiver *receiver, const struct message *message,
			      struct error *error)
{
	struct header *description = &receiver->sender.description;
	CLEANUP(header_clear) struct header now = { 0 };

	if (description_decode(message, &now, error) < 0)
		return -1;
	if (!descriptions_match(&now, description))
		return message_reject(message, "the counts are of another file", error);

	for (uint32_t index = 0; index < now.stream_count; index++)
		take_counts(&receiver->sender.streams[index], now.streams[index].stats);
	if (wall_clock_copy(&description->wall_clock, &now.wall_clock) < 0)
		return error_no_memory(error);
	if (now.coverage.text.size) {
		buffer_move(&description->coverage.text, &now.coverage.text);
		if (receiver->forgotten_before)
			forget_before(receiver, receiver->forgotten_before);
	}
	description->date_us = now.date_us;
	description->trigger = now.trigger;
	if (message->type == MESSAGE_END)
		buffer_move(&description->other_options, &now.other_options);
	if (!receiver->has_rotated)
		memcpy(description->remark, now.remark, sizeof(now.remark));
	return 0;
}

static int take_checkpoint(struct receiver *receiver, const struct message *message,
			   struct error *error)
{
	uint64_t period = receiver->settings->rotate_time_ms;

	if (update_description(receiver, message, error) < 0)
		return -1;

	receiver->checkpoint_times[1] = receiver->checkpoint_times[0];
	receiver->checkpoint_times[0] = receiver->latest_time;
	inbox_tidy(receiver->inbox);
	if (period && !received_file_is_held(receiver->file) &&
	    monotonic_ms() - receiver->file_began >= period)
		return rotate(receiver, END_ROTATE_TIME, error);
	return received_file_checkpoint(receiver->file, false) ? 0 : stop_at_limit(receiver, error);
}

static int take_end(struct receiver *receiver, const struct message *message, struct error *error)
{
	const struct received_end end = { description_decode_reason(message->argument),
					  .trigger = &receiver->sender.description.trigger };

	if (update_description(receiver, message, error) < 0 ||
	    close_file(receiver, &end, error) < 0)
		return -1;

	free(receiver->sender.streams);
	receiver->sender.streams = NULL;
	return 0;
}

static int take_goodbye(UNUSED struct receiver *receiver, const struct message *message,
			struct error *error)
{
	if (!message->size)
		return 0;

	*error = (struct error){ 0 };
	return error_add_lines(error,
			       "the sender says: ", text_printf("%.1024s ", message->data).text);
}

enum place { ANYWHERE, IN_FILE, BETWEEN_FILES };

static int take_message(struct receiver *receiver, const struct message *message,
			struct error *error)
{
	static const struct {
		int (*take)(struct receiver *, const struct message *, struct error *);
		enum place place;
	} handlers[MESSAGE_TYPES] = {
		[MESSAGE_GREETING] = { take_greeting, BETWEEN_FILES },
		[MESSAGE_METADATA] = { take_metadata, ANYWHERE },
		[MESSAGE_BTF] = { take_btf, BETWEEN_FILES },
		[MESSAGE_BEGIN] = { take_begin, BETWEEN_FILES },
		[MESSAGE_NAMES] = { take_names, ANYWHERE },
		[MESSAGE_TGIDS] = { take_tgids, ANYWHERE },
		[MESSAGE_PAGES] = { take_pages, IN_FILE },
		[MESSAGE_TEXT] = { take_text, IN_FILE },
		[MESSAGE_CHECKPOINT] = { take_checkpoint, IN_FILE },
		[MESSAGE_END] = { take_end, IN_FILE },
		[MESSAGE_GOODBYE] = { take_goodbye, BETWEEN_FILES },
	};
	enum place place = handlers[message->type].place;

	if (place == IN_FILE && !receiver->file)
		return message_reject(message, "a frame belongs to no file", error);
	if (place == BETWEEN_FILES && receiver->file)
		return message_reject(message, "a file does not end", error);
	return handlers[message->type].take(receiver, message, error);
}

void receiver_run(struct receiver *receiver, int fd)
{
	struct progress *progress = receiver->progress;
	struct error error;
	struct frame_reader *reader = frame_reader_new(fd, progress_end_fd(progress), &error);
	struct message message;
	int result = reader ? 1 : -1;

	while (result > 0) {
		result = frame_reader_next(reader, &message, &error);
		if (result > 0 && take_message(receiver, &message, &error) < 0)
			result = -1;
	}

	if (result < 0 && error_is_set(&error)) {
		const struct received_end end = { error.code == ECANCELED ? END_STOPPED : END_ERROR,
						  .cut = &error };

		close_file(receiver, &end, IGNORE_ERROR);
		if (error.code != ECANCELED)
			progress_fail(progress, &error);
	}

	frame_reader_free(reader);
	progress_end(progress, END_STOPPED, NULL);
	progress_set_state(progress, STATE_COMPLETE, true);
}

struct receiver *receiver_new(const struct inbox_setup *setup, struct error *error)
{
	struct receiver *receiver = alloc_zeroed(sizeof(*receiver), error);

	if (!receiver)
		return NULL;

	receiver->settings = setup->settings;
	receiver->progress = setup->progress;
	receiver->sender.names = names_new();
	if (receiver->sender.names)
		receiver->inbox = inbox_open(setup, error);
	else
		error_no_memory(error);
	if (receiver->inbox)
		return receiver;

	receiver_free(receiver);
	return NULL;
}

void receiver_free(struct receiver *receiver)
{
	if (!receiver)
		return;

	inbox_close(receiver->inbox);
	header_clear(&receiver->metadata);
	header_clear(&receiver->sender.description);
	names_free(receiver->sender.names);
	free(receiver->sender.streams);
	free(receiver);
}
