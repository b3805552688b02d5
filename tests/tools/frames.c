/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * frames < STREAM
 *
 * Prints a line for each whole message: its offset, its type, its size and, for a checkpoint or a
 * file's end, the events that the sender has counted.
 */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "stream/description.h"

static const char *const type_names[MESSAGE_TYPES] = {
	"greeting", "metadata", "btf",	      "begin", "names",	  "tgids",
	"pages",    "text",	"checkpoint", "end",   "goodbye",
};

static uint64_t count_events(const struct message *message)
{
	CLEANUP(header_clear) struct header header = { 0 };
	uint64_t events = 0;
	struct cpustat stat;

	if ((message->type != MESSAGE_CHECKPOINT && message->type != MESSAGE_END) ||
	    description_decode(message, &header, IGNORE_ERROR) < 0)
		return 0;

	for (uint32_t index = 0; index < header.stream_count; index++) {
		cpustat_decode(header.streams[index].stats, &stat);
		events += stat.events;
	}
	return events;
}

int main(void)
{
	struct frame_reader *reader = frame_reader_new(STDIN_FILENO, -1, IGNORE_ERROR);
	struct message message;

	while (reader && frame_reader_next(reader, &message, IGNORE_ERROR) > 0)
		printf("%" PRIu64 " %s %zu %" PRIu64 "\n", message.offset, type_names[message.type],
		       message.size, count_events(&message));
	frame_reader_free(reader);
	return 0;
}
