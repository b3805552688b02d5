/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Records the scheduler for a moment, and prints the first events of the file.
 *
 *   cc first-events.c $(pkg-config --cflags --libs flyrec) && sudo ./a.out trace.dat
 */
#include <err.h>
#include <flyrec.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define SHOWN 10

static _Noreturn void fail(const char *message)
{
	errx(1, "%s", message ? message : "out of memory");
}

static void record(const char *path)
{
	const char *options[] = { "event", "sched:sched_switch", "kallsyms", "none", NULL };
	struct flyrec_recording *recording;
	uint64_t events, lost;
	char *message;

	recording = flyrec_recording_start(path, options, &message);
	if (!recording)
		fail(message);

	flyrec_recording_mark(recording, "going to sleep", NULL);
	sleep(1);
	if (flyrec_recording_stop(recording, &events, &lost, &message) < 0)
		fail(message);
	printf("%" PRIu64 " events, %" PRIu64 " lost\n", events, lost);
}

static void print(const char *path)
{
	char *message;
	struct flyrec_file *file = flyrec_file_open(path, &message);
	int found = file ? 1 : -1;

	for (int i = 0; i < SHOWN && found > 0 && (found = flyrec_file_next(file, &message)) > 0;
	     i++) {
		const char *name = flyrec_event_name(file), *task = flyrec_event_task(file);

		printf("%" PRIu64 " %u %s %" PRId32 " %s\n", flyrec_event_time(file),
		       flyrec_event_cpu(file), name ? name : "?", flyrec_event_pid(file),
		       task ? task : "?");
	}

	flyrec_file_close(file);
	if (found < 0)
		fail(message);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: first-events FILE");

	record(argv[1]);
	print(argv[1]);
	return 0;
}
