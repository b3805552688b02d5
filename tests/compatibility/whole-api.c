/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * whole-api FILE
 *
 * Calls every function of the released library, and prints what each gives. It is built against
 * the released header, so it must not use anything newer.
 */
#include <err.h>
#include <flyrec.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MARKS 3
/* The common fields and the caller's address come before a marker's text. */
#define TEXT_OFFSET (8 + sizeof(long))

static void record(const char *path)
{
	const char *options[] = { "event", "sys_enter_reboot", "kallsyms", "none", NULL };
	struct flyrec_recording *recording;
	uint64_t events, lost;
	char *message = NULL;

	recording = flyrec_recording_start(path, options, &message);
	if (!recording)
		errx(1, "start: %s", message);

	for (int i = 0; i < MARKS; i++)
		if (flyrec_recording_mark(recording, "from the library", &message) < 0)
			errx(1, "mark: %s", message);

	if (flyrec_recording_stop(recording, &events, &lost, &message) < 0)
		errx(1, "stop: %s", message);
	printf("%" PRIu64 " events, %" PRIu64 " lost\n", events, lost);
}

static void print_event(struct flyrec_file *file)
{
	const char *format = flyrec_event_format(file);
	size_t size;
	const char *data = flyrec_event_data(file, &size);

	if (!format || size <= TEXT_OFFSET)
		errx(1, "an event has no format, or no text");

	printf("%" PRIu64 " %u %s-%" PRId32 " [%s] %s (%.*s) %.*s\n", flyrec_event_time(file),
	       flyrec_event_cpu(file), flyrec_event_task(file), flyrec_event_pid(file),
	       flyrec_event_buffer(file), flyrec_event_name(file), (int)strcspn(format, "\n"),
	       format, (int)strcspn(data + TEXT_OFFSET, "\n"), data + TEXT_OFFSET);
}

static void print(const char *path)
{
	char *message = NULL;
	struct flyrec_file *file = flyrec_file_open(path, &message);
	int found;

	if (!file)
		errx(1, "open: %s", message);

	printf("%s endian\n", flyrec_file_is_big_endian(file) ? "big" : "little");
	while ((found = flyrec_file_next(file, &message)) > 0)
		print_event(file);
	if (found < 0)
		errx(1, "next: %s", message);
	flyrec_file_close(file);
}

static void print_refusals(const char *path)
{
	const char *options[] = { "no-such-key", "yes", NULL };
	char *message = NULL;

	if (flyrec_recording_start(path, options, &message) || !message)
		errx(1, "an unknown key is not refused with a message");
	printf("refused: %s\n", message);
	free(message);

	if (flyrec_file_open("/etc/passwd", NULL))
		errx(1, "a text file opens as a trace");
	flyrec_file_close(NULL);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: whole-api FILE");

	printf("version %s\n", flyrec_version());
	record(argv[1]);
	print(argv[1]);
	print_refusals(argv[1]);
	return 0;
}
