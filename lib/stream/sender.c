/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stream/sender.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "stream/channel.h"
#include "stream/description.h"

struct sender {
	const struct settings *settings;
	struct metadata *metadata;
	struct progress *progress;
	struct channel *channel;
	struct frame_writer *frames;
	char name[PATH_MAX];
	bool open;
	bool has_metadata; /* the receiver has that of @edition */
	uint64_t edition;
	bool tgids_are_stale;
};

int sender_put(struct sender *sender, const struct message *message, struct error *error)
{
	if (frame_writer_put(sender->frames, message, error) == 0)
		return 0;

	sender->open = false;
	channel_abandon(sender->channel, error);
	return -1;
}

/* Clears @contents. */
static int put_buffer(struct sender *sender, enum message_type type, uint16_t argument,
		      struct buffer *contents, struct error *error)
{
	const struct message message = { type, argument, contents->data, .size = contents->size };
	int result;

	if (contents->failed) {
		result = error_no_memory(error);
		sender->open = false;
		channel_abandon(sender->channel, error);
	} else {
		result = sender_put(sender, &message, error);
	}
	buffer_clear(contents);
	return result;
}

static int greet(struct sender *sender, struct error *error)
{
	if (sender->open)
		return 0;
	if (channel_open(sender->channel, error) < 0)
		return -1;

	sender->open = true;
	sender->has_metadata = false;
	return sender_put(sender, &(struct message){ .type = MESSAGE_GREETING }, error);
}

struct sender *sender_new(const struct settings *settings, int socket_fd, struct metadata *metadata,
			  struct progress *progress, struct error *error)
{
	const struct strlist *program = &settings->send_to;
	struct sender *sender = alloc_zeroed(sizeof(*sender), error);

	if (!sender)
		return NULL;

	sender->settings = settings;
	sender->metadata = metadata;
	sender->progress = progress;
	text_format(sender->name, sizeof(sender->name), "%s%s",
		    program->count ? SENT_TO_PROGRAM : "-",
		    program->count ? program->items[0] : "");
	sender->channel = channel_new(settings, socket_fd, progress, error);
	if (sender->channel)
		sender->frames =
			frame_writer_new(&settings->storage, channel_write, sender->channel, error);

	/* A client's receiver learns at once that the session has begun. */
	if (sender->frames && (program->count || greet(sender, error) == 0))
		return sender;

	sender_free(sender);
	return NULL;
}

void sender_free(struct sender *sender)
{
	if (!sender)
		return;

	sender_hang_up(sender, IGNORE_ERROR);
	frame_writer_free(sender->frames);
	channel_free(sender->channel);
	free(sender);
}

const struct settings *sender_settings(const struct sender *sender)
{
	return sender->settings;
}

struct metadata *sender_metadata(const struct sender *sender)
{
	return sender->metadata;
}

bool sender_can_retry(const struct sender *sender)
{
	return sender->settings->send_to.count > 0;
}

const char *sender_name(const struct sender *sender)
{
	return sender->name;
}

/* The metadata is encoded first, so that its lock is not held while the channel is stalled. */
static int update_metadata(struct sender *sender, struct header *file, const struct cpustat *counts,
			   struct error *error)
{
	CLEANUP(buffer_clear) struct buffer btf = { 0 };
	struct metadata *metadata = sender->metadata;
	struct buffer contents = { 0 };
	struct metadata_view view;

	if (sender->has_metadata && sender->edition == metadata_edition(metadata))
		return 0;

	view = metadata_hold(metadata);
	description_encode(file, counts, view.header, &contents);
	if (!sender->has_metadata && view.header->btf.size)
		buffer_add(&btf, view.header->btf.data, view.header->btf.size);
	metadata_release(metadata);

	sender->has_metadata = true;
	sender->edition = view.edition;
	if (put_buffer(sender, MESSAGE_METADATA,
		       (view.only_used_symbols ? METADATA_ONLY_USED_SYMBOLS : 0) |
			       (view.may_drop_symbols ? METADATA_MAY_DROP_SYMBOLS : 0),
		       &contents, error) < 0)
		return -1;
	return btf.size ? put_buffer(sender, MESSAGE_BTF, 0, &btf, error) : 0;
}

static int update_tgids(struct sender *sender, struct error *error)
{
	struct buffer text = { 0 };

	if (!sender->settings->tgids || !sender->tgids_are_stale)
		return 0;

	sender->tgids_are_stale = false;
	names_encode_tgids(metadata_names(sender->metadata), &text);
	return put_buffer(sender, MESSAGE_TGIDS, 0, &text, error);
}

int sender_update_names(struct sender *sender, bool all, struct error *error)
{
	struct names *names = metadata_names(sender->metadata);
	char block[NAMES_BLOCK_SIZE + 1] = "";
	struct buffer text = { 0 };

	for (size_t index = 0; names_take_changed_block(names, &index, block);)
		for (struct line line = { 0 }; !all && text_next_line(block, &line);)
			buffer_add(&text, line.start, line.length ? (size_t)line.length + 1 : 0);
	if (all)
		names_encode(names, MESSAGE_MAX_SIZE, &text);
	if (!all && !text.size && !text.failed) {
		buffer_clear(&text);
		return 0;
	}

	sender->tgids_are_stale = true;
	return put_buffer(sender, MESSAGE_NAMES, all ? NAMES_ARE_ALL : 0, &text, error);
}

int sender_describe(struct sender *sender, enum message_type type, uint16_t argument,
		    struct header *file, const struct cpustat *counts, struct error *error)
{
	struct buffer contents = { 0 };

	if (update_metadata(sender, file, counts, error) < 0 ||
	    sender_update_names(sender, type == MESSAGE_BEGIN, error) < 0 ||
	    update_tgids(sender, error) < 0)
		return -1;

	description_encode(file, counts, NULL, &contents);
	return put_buffer(sender, type, argument, &contents, error);
}

int sender_begin_file(struct sender *sender, struct header *file, const struct cpustat *counts,
		      struct error *error)
{
	uint16_t flags = sender->settings->tgids ? BEGIN_WITH_TGIDS : 0;
	bool is_new = !sender->open;

	if (file->page_size > FRAME_MAX_SIZE)
		return error_set(error, "a stream cannot carry sub-buffers of more than 1 MiB");
	if (greet(sender, error) < 0 ||
	    sender_describe(sender, MESSAGE_BEGIN, flags, file, counts, error) < 0)
		return -1;

	/* No page is spent on a program that only fails to connect. */
	if (is_new && channel_await_reader(sender->channel, error) < 0)
		sender->open = false;
	return sender->open ? 0 : -1;
}

int sender_hang_up(struct sender *sender, struct error *error)
{
	struct message goodbye = { .type = MESSAGE_GOODBYE };
	struct status status;

	if (!sender->open)
		return 0;

	/* A dump that has arrived is no failure, whatever becomes of its session. */
	status = progress_get(sender->progress);
	goodbye.data = status.flight && sender_can_retry(sender) ? "" : status.error.message;
	goodbye.size = strlen(goodbye.data);
	if (sender_put(sender, &goodbye, error) < 0)
		return -1;

	sender->open = false;
	return channel_close(sender->channel, error);
}
