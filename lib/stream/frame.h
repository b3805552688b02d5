/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A stream's messages, and the checksummed frames that carry them. See docs/protocol.md. */
#ifndef FLYREC_STREAM_FRAME_H
#define FLYREC_STREAM_FRAME_H

#include "format/compression.h"

#define STREAM_MAGIC \
	"\x89"       \
	"flyrec\n"
#define STREAM_MAGIC_SIZE 8
#define STREAM_GREETING_SIZE 12
#define STREAM_VERSION 1

#define FRAME_HEAD_SIZE 24
#define FRAME_MAX_SIZE MIB
#define MESSAGE_MAX_SIZE (64 * MIB)

enum message_type {
	MESSAGE_GREETING = 0, /* the magic and the version, which are in no frame */
	MESSAGE_METADATA = 1,
	MESSAGE_BTF = 2,
	MESSAGE_BEGIN = 3,
	MESSAGE_NAMES = 4,
	MESSAGE_TGIDS = 5,
	MESSAGE_PAGES = 6,
	MESSAGE_TEXT = 7,
	MESSAGE_CHECKPOINT = 8,
	MESSAGE_END = 9,
	MESSAGE_GOODBYE = 10,
	MESSAGE_TYPES = 11,
	MESSAGE_FIRST_OPTIONAL = 128, /* a receiver skips these if it does not know them */
};

/* The arguments of METADATA, BEGIN and NAMES. PAGES has a ring's index there, and END a reason. */
#define METADATA_ONLY_USED_SYMBOLS 1
#define METADATA_MAY_DROP_SYMBOLS 2
#define BEGIN_WITH_TGIDS 1
#define NAMES_ARE_ALL 1
#define NAMES_HAVE_WHOLE_HISTORY 2

struct message {
	enum message_type type;
	uint16_t argument;
	const char *data; /* a NUL follows it in a message that was read */
	size_t size;
	uint64_t offset; /* of its first frame, in a message that was read */
};

typedef int frame_write_fn(void *context, const void *data, size_t size, struct error *error);

struct frame_writer;

struct frame_writer *frame_writer_new(const struct storage *storage, frame_write_fn *write,
				      void *context, struct error *error);
void frame_writer_free(struct frame_writer *writer);
int frame_writer_put(struct frame_writer *writer, const struct message *message,
		     struct error *error);

struct frame_reader;

/* Reading fails with ECANCELED once @stop_fd is readable. That may be -1. */
struct frame_reader *frame_reader_new(int fd, int stop_fd, struct error *error);
void frame_reader_free(struct frame_reader *reader);

/*
 * Returns 1, and a message that is valid until the next call; or 0 if the input ends after a
 * goodbye. An input that ends anywhere else fails with EPIPE. Every error names its offset.
 */
int frame_reader_next(struct frame_reader *reader, struct message *message, struct error *error);

/* For a @message whose frames are intact, and whose contents are impossible. */
int message_reject(const struct message *message, const char *cause, struct error *error);

#endif
