/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stream/frame.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/crc32.h"
#include "base/text.h"
#include "format/bytes.h"

#define FRAME_CONTINUES 1
#define FRAME_ZSTD 2
#define HEAD_CHECKED_SIZE (FRAME_HEAD_SIZE - 4)

struct frame_head {
	uint8_t type;
	uint8_t flags;
	uint16_t argument;
	uint32_t sequence;
	uint32_t stored_size;
	uint32_t size;
	uint32_t crc;
};

struct frame_writer {
	frame_write_fn *write;
	void *context;
	uint32_t sequence;
	struct codec *codec; /* or NULL */
	int level;
	struct buffer packed;
};

struct frame_reader {
	int fd;
	int stop_fd;
	uint64_t offset;
	bool greeted;
	uint32_t sequence;
	struct codec *codec; /* made when it is first needed */
	struct buffer packed;
	struct buffer contents;
};

static void encode_head(const struct frame_head *head, uint8_t bytes[FRAME_HEAD_SIZE])
{
	bytes[0] = head->type;
	bytes[1] = head->flags;
	bytes_store(bytes + 2, head->argument, 2, false);
	bytes_store(bytes + 4, head->sequence, 4, false);
	bytes_store(bytes + 8, head->stored_size, 4, false);
	bytes_store(bytes + 12, head->size, 4, false);
	bytes_store(bytes + 16, head->crc, 4, false);
	bytes_store(bytes + HEAD_CHECKED_SIZE, crc32_of(bytes, HEAD_CHECKED_SIZE), 4, false);
}

/* Returns whether its checksum is right. */
static bool decode_head(const uint8_t bytes[FRAME_HEAD_SIZE], struct frame_head *head)
{
	*head = (struct frame_head){
		.type = bytes[0],
		.flags = bytes[1],
		.argument = (uint16_t)bytes_load(bytes + 2, 2, false),
		.sequence = (uint32_t)bytes_load(bytes + 4, 4, false),
		.stored_size = (uint32_t)bytes_load(bytes + 8, 4, false),
		.size = (uint32_t)bytes_load(bytes + 12, 4, false),
		.crc = (uint32_t)bytes_load(bytes + 16, 4, false),
	};
	return bytes_load(bytes + HEAD_CHECKED_SIZE, 4, false) ==
	       crc32_of(bytes, HEAD_CHECKED_SIZE);
}

struct frame_writer *frame_writer_new(const struct storage *storage, frame_write_fn *write,
				      void *context, struct error *error)
{
	struct frame_writer *writer = alloc_zeroed(sizeof(*writer), error);

	if (!writer)
		return NULL;

	*writer = (struct frame_writer){ write, context, .level = storage->level };
	if (storage->compression)
		writer->codec = codec_new(storage->compression);
	if (writer->codec || !storage->compression)
		return writer;

	error_no_memory(error);
	free(writer);
	return NULL;
}

void frame_writer_free(struct frame_writer *writer)
{
	if (!writer)
		return;

	codec_free(writer->codec);
	buffer_clear(&writer->packed);
	free(writer);
}

static int write_greeting(struct frame_writer *writer, struct error *error)
{
	char greeting[STREAM_GREETING_SIZE] = STREAM_MAGIC;

	bytes_store(greeting + STREAM_MAGIC_SIZE, STREAM_VERSION, 4, false);
	writer->sequence = 0;
	return writer->write(writer->context, greeting, sizeof(greeting), error);
}

/* What does not get smaller, or cannot be compressed for lack of memory, is sent as it is. */
static int write_frame(struct frame_writer *writer, struct frame_head *head, const char *data,
		       struct error *error)
{
	struct buffer *packed = &writer->packed;
	uint8_t bytes[FRAME_HEAD_SIZE];

	head->stored_size = head->size;
	if (writer->codec && head->size) {
		buffer_truncate(packed, 0);
		codec_pack(writer->codec, writer->level, data, head->size, packed);
		if (packed->failed) {
			buffer_clear(packed);
		} else if (packed->size < head->size) {
			head->flags |= FRAME_ZSTD;
			head->stored_size = (uint32_t)packed->size;
			data = packed->data;
		}
	}

	head->sequence = writer->sequence++;
	head->crc = crc32_of(data, head->stored_size);
	encode_head(head, bytes);
	if (writer->write(writer->context, bytes, sizeof(bytes), error) < 0)
		return -1;
	return writer->write(writer->context, data, head->stored_size, error);
}

int frame_writer_put(struct frame_writer *writer, const struct message *message,
		     struct error *error)
{
	const char *data = message->size ? message->data : "";
	size_t left = message->size;

	if (message->type == MESSAGE_GREETING)
		return write_greeting(writer, error);
	if (left > MESSAGE_MAX_SIZE)
		return error_set(error, "a stream cannot carry %zu bytes in one message", left);

	do {
		struct frame_head head = { .type = (uint8_t)message->type,
					   .flags = left > FRAME_MAX_SIZE ? FRAME_CONTINUES : 0,
					   .argument = message->argument,
					   .size = (uint32_t)MIN(left, FRAME_MAX_SIZE) };

		if (write_frame(writer, &head, data, error) < 0)
			return -1;
		data += head.size;
		left -= head.size;
	} while (left);
	return 0;
}

struct frame_reader *frame_reader_new(int fd, int stop_fd, struct error *error)
{
	struct frame_reader *reader = alloc_zeroed(sizeof(*reader), error);

	if (reader)
		*reader = (struct frame_reader){ .fd = fd, .stop_fd = stop_fd };
	return reader;
}

void frame_reader_free(struct frame_reader *reader)
{
	if (!reader)
		return;

	codec_free(reader->codec);
	buffer_clear(&reader->packed);
	buffer_clear(&reader->contents);
	free(reader);
}

static int damaged(uint64_t offset, const char *cause, struct error *error)
{
	return error_with_code(error, EBADMSG, "the stream is damaged at offset %" PRIu64 ": %s",
			       offset, cause);
}

int message_reject(const struct message *message, const char *cause, struct error *error)
{
	return damaged(message->offset, cause, error);
}

static int read_exactly(struct frame_reader *reader, void *out, size_t size, struct error *error)
{
	for (size_t done = 0; done < size;) {
		struct pollfd polled[] = { { reader->fd, POLLIN, 0 },
					   { reader->stop_fd, POLLIN, 0 } };
		ssize_t got = poll(polled, ARRAY_SIZE(polled), -1);

		if (polled[1].revents)
			return error_with_code(error, ECANCELED,
					       "receiving was stopped at offset %" PRIu64,
					       reader->offset);
		if (got > 0)
			got = read(reader->fd, (char *)out + done, size - done);
		if (got < 0 && (errno == EINTR || errno == EAGAIN))
			continue;
		if (got < 0)
			return error_errno(error, "cannot read the stream at offset %" PRIu64,
					   reader->offset);
		if (got == 0)
			return error_with_code(error, EPIPE, "the stream is cut at offset %" PRIu64,
					       reader->offset);

		done += (size_t)got;
		reader->offset += (uint64_t)got;
	}
	return 0;
}

static int refuse_foreign(const char *start, uint64_t offset, struct error *error)
{
	CLEANUP(buffer_clear) struct buffer shown = { 0 };

	text_escape(start, &shown);
	error_with_code(error, EPROTO, "no flyrec stream begins at offset %" PRIu64, offset);
	if (text_starts_with(start, "\x17\x08\x44"))
		return error_append(error, ": this is a trace file, which needs no receiving");
	return error_append(error, ": it has \"%s\" there", buffer_text(&shown));
}

static int read_greeting(struct frame_reader *reader, struct error *error)
{
	char greeting[STREAM_GREETING_SIZE + 1] = "";
	uint64_t start = reader->offset, version;
	int result = read_exactly(reader, greeting, STREAM_GREETING_SIZE, error);
	size_t got = (size_t)(reader->offset - start);

	if (memcmp(greeting, STREAM_MAGIC, MIN(got, STREAM_MAGIC_SIZE)) != 0)
		return refuse_foreign(greeting, start, error);
	if (result < 0 && !got && start && (error->code == EPIPE || error->code == ECANCELED))
		return 0;
	if (result < 0 && !got && error->code == EPIPE)
		return error_append(error, ": it is empty");
	if (result < 0)
		return -1;

	version = bytes_load(greeting + STREAM_MAGIC_SIZE, 4, false);
	if (version != STREAM_VERSION)
		return error_with_code(error, EPROTO,
				       "the stream at offset %" PRIu64 " is of version %" PRIu64
				       ", and this flyrec reads version %d",
				       start, version, STREAM_VERSION);

	reader->greeted = true;
	reader->sequence = 0;
	return 1;
}

static uint64_t size_limit(uint8_t type)
{
	return type == MESSAGE_PAGES || type == MESSAGE_GOODBYE ? FRAME_MAX_SIZE : MESSAGE_MAX_SIZE;
}

/* Returns what is wrong with the next frame's head, or NULL. */
static const char *find_fault(const struct frame_reader *reader, const struct frame_head *head)
{
	if (head->sequence != reader->sequence)
		return "a frame is missing, or comes twice";
	if (head->type == MESSAGE_GREETING ||
	    (head->type >= MESSAGE_TYPES && head->type < MESSAGE_FIRST_OPTIONAL) ||
	    (head->flags & ~(FRAME_CONTINUES | FRAME_ZSTD)))
		return "a frame has an unknown type or flag";
	if (head->size > FRAME_MAX_SIZE || head->stored_size > head->size ||
	    (!(head->flags & FRAME_ZSTD) && head->stored_size != head->size))
		return "a frame's size is impossible";
	if (reader->contents.size + head->size > size_limit(head->type))
		return "a message is too large";
	return NULL;
}

static int unpack(struct frame_reader *reader, char *out, size_t size, uint64_t start,
		  struct error *error)
{
	enum compression zstd;

	if (!reader->codec && compression_find("zstd", &zstd, error) < 0)
		return error_append(error, "; the frame at offset %" PRIu64 " needs it", start);
	if (!reader->codec)
		reader->codec = codec_new(zstd);
	if (!reader->codec)
		return error_no_memory(error);

	if (!codec_unpack(reader->codec, reader->packed.data, reader->packed.size, out, size))
		return damaged(start, "a frame cannot be decompressed", error);
	return 0;
}

/* Appends the next frame's contents. Nothing is allocated before its head has been checked. */
static int read_frame(struct frame_reader *reader, struct frame_head *head, struct error *error)
{
	uint64_t start = reader->offset;
	uint8_t bytes[FRAME_HEAD_SIZE];
	const char *fault;
	char *plain, *stored;

	if (read_exactly(reader, bytes, sizeof(bytes), error) < 0)
		return -1;
	fault = decode_head(bytes, head) ? find_fault(reader, head) :
					   "a frame's head fails its checksum";
	if (fault)
		return damaged(start, fault, error);

	reader->sequence++;
	buffer_truncate(&reader->packed, 0);
	plain = buffer_extend(&reader->contents, head->size);
	stored = head->flags & FRAME_ZSTD ? buffer_extend(&reader->packed, head->stored_size) :
					    plain;
	if (!plain || !stored)
		return error_no_memory(error);

	if (read_exactly(reader, stored, head->stored_size, error) < 0)
		return -1;
	if (crc32_of(stored, head->stored_size) != head->crc)
		return damaged(start, "a frame fails its checksum", error);
	return stored == plain ? 0 : unpack(reader, plain, head->size, start, error);
}

static int read_message(struct frame_reader *reader, struct message *message, struct error *error)
{
	struct frame_head first = { 0 }, head;

	if (reader->contents.size > FRAME_MAX_SIZE)
		buffer_clear(&reader->contents);
	buffer_truncate(&reader->contents, 0);

	message->offset = reader->offset;
	if (read_frame(reader, &first, error) < 0)
		return -1;
	for (head = first; head.flags & FRAME_CONTINUES;) {
		if (read_frame(reader, &head, error) < 0)
			return -1;
		if (head.type != first.type || head.argument != first.argument)
			return message_reject(message, "a message does not end", error);
	}

	*message = (struct message){ (enum message_type)first.type, first.argument,
				     buffer_text(&reader->contents), reader->contents.size,
				     message->offset };
	return 0;
}

int frame_reader_next(struct frame_reader *reader, struct message *message, struct error *error)
{
	*message = (struct message){ MESSAGE_GREETING, .data = "", .offset = reader->offset };
	if (!reader->greeted)
		return read_greeting(reader, error);

	do {
		if (read_message(reader, message, error) < 0)
			return -1;
	} while (message->type >= MESSAGE_FIRST_OPTIONAL);

	reader->greeted = message->type != MESSAGE_GOODBYE;
	return 1;
}
