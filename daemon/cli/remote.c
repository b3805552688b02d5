/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "remote.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "arguments.h"
#include "base/text.h"
#include "base/thread.h"

#define REQUEST_START "flyrec remote 1 "
#define REQUEST_HEAD REQUEST_START "%010zu\n"
#define REQUEST_HEAD_SIZE (sizeof(REQUEST_START) - 1 + 11)
#define LARGEST_REQUEST (4 * MIB)
#define LONGEST_SILENCE_MS (6 * REMOTE_HEARTBEAT_MS)

void remote_encode_request(const struct strlist *words, struct buffer *out)
{
	size_t size = 0;

	for (size_t i = 0; i < words->count; i++)
		size += strlen(words->items[i]) + 1;

	buffer_printf(out, REQUEST_HEAD, size);
	for (size_t i = 0; i < words->count; i++)
		buffer_add(out, words->items[i], strlen(words->items[i]) + 1);
}

/* Returns false at the end of the input, or after a long silence. */
static bool read_exactly(char *out, size_t size)
{
	struct pollfd input = { STDIN_FILENO, POLLIN, 0 };

	for (size_t done = 0; done < size;) {
		ssize_t got = poll(&input, 1, LONGEST_SILENCE_MS);

		if (got > 0)
			got = read(STDIN_FILENO, out + done, size - done);
		if (got <= 0)
			return false;
		done += (size_t)got;
	}
	return true;
}

static int read_request(struct strlist *words, struct error *error)
{
	CLEANUP(buffer_clear) struct buffer body = { 0 };
	char head[REQUEST_HEAD_SIZE + 1] = "";
	uint64_t size = 0;

	if (isatty(STDIN_FILENO) || !read_exactly(head, REQUEST_HEAD_SIZE) ||
	    !text_find_number(head, REQUEST_START, &size) || !size || size > LARGEST_REQUEST)
		return error_usage(
			error, "`flyrec " REMOTE_COMMAND
			       "` is only for the `flyrec record --host` of a matching version");
	if (!buffer_extend(&body, (size_t)size))
		return error_no_memory(error);
	if (!read_exactly(body.data, body.size))
		return error_set(error, "the request is cut short");

	for (size_t at = 0; at < body.size; at += strlen(body.data + at) + 1)
		if (strlist_add(words, body.data + at) < 0)
			return error_no_memory(error);
	return 0;
}

static void *follow(UNUSED void *argument)
{
	char order;

	while (read_exactly(&order, 1))
		if (order == REMOTE_INTERRUPT || order == REMOTE_TERMINATE)
			kill(getpid(), order == REMOTE_INTERRUPT ? SIGINT : SIGTERM);
	kill(getpid(), SIGHUP);
	return NULL;
}

int remote_follow_orders(struct error *error)
{
	pthread_t thread;

	if (thread_start(&thread, "flyrec-orders", follow, NULL, error) < 0)
		return -1;
	pthread_detach(thread);
	return 0;
}

int record_for_client(const struct command *record, struct invocation *invocation,
		      struct error *error)
{
	CLEANUP(strlist_clear) struct strlist words = { 0 };
	char **argv = NULL;
	int status;

	signal(SIGHUP, SIG_DFL);
	if (read_request(&words, error) == 0)
		argv = alloc_zeroed((words.count + 1) * sizeof(*argv), error);
	if (!argv)
		return status_of_error(error);

	memcpy(argv, words.items, words.count * sizeof(*argv));
	invocation->client_output = argv[0];
	if (arguments_parse(record, (int)words.count, argv, invocation, error) < 0)
		status = status_of_error(error);
	else
		status = record->run(invocation, error);
	free(argv);
	return status;
}
