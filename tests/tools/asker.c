/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * asker stall|brief TEXT: a second thread, "request", sleeps for 0.3 s and calls flyrec_trigger().
 * With `stall` it then stays until standard input ends. asker calls COUNT: calls it so often, and
 * prints how many were sent and the mean nanoseconds. asker flood TEXT: sends requests without the
 * library's limit, until it is killed.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "flyrec.h"
#include "trigger/app-request.h"

static void *serve(void *arguments)
{
	char **argv = arguments;
	uint64_t began;

	prctl(PR_SET_NAME, "request");
	sleep_ms(50);
	began = monotonic_ns();
	sleep_ms(300);
	if (flyrec_trigger(argv[2], monotonic_ns() - began) < 0)
		err(1, "flyrec_trigger");

	while (strcmp(argv[1], "stall") == 0 && getchar() != EOF)
		continue;
	return NULL;
}

static void call_often(uint64_t count)
{
	uint64_t began = monotonic_ns(), sent = 0;

	for (uint64_t i = 0; i < count; i++)
		sent += flyrec_trigger("often", 0) == 0;
	printf("%" PRIu64 " %" PRIu64 "\n", sent, (monotonic_ns() - began) / MAX(count, 1));
}

static void flood(const char *text)
{
	struct app_request request = { 0 };

	text_format(request.text, sizeof(request.text), "%s", text);
	for (;;)
		io_close(&(int){ app_request_send(&request) });
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc != 3)
		errx(2, "usage: asker stall|brief|flood TEXT, or asker calls COUNT");

	if (strcmp(argv[1], "calls") == 0)
		call_often(strtoull(argv[2], NULL, 10));
	else if (strcmp(argv[1], "flood") == 0)
		flood(argv[2]);
	else if (pthread_create(&thread, NULL, serve, argv) || pthread_join(thread, NULL))
		errx(1, "cannot run a thread");
	return 0;
}
