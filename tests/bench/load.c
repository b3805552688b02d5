/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * load markers|syscalls INSTANCE MB/S MIB TIMES
 *
 * Makes MIB of events, from a thread on each CPU, at a rate or with 0 flat out. Sizes are those
 * that the events have in the ring.
 */
#include "load.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/io.h"
#include "base/macros.h"
#include "base/text.h"
#include "base/thread.h"

#define BURST_BYTES (32 * KIB)
#define TEXT_POOL (64 * KIB)
#define SHORTEST_MARKER 64
#define LONGEST_MARKER 960

/* A marker's record beyond its text, and the two records of a system call. */
#define MARKER_OVERHEAD 28
#define CALL_SIZE 96

/* With these, the call does nothing else. */
#define BAD_FLAGS 1

struct writer {
	pthread_t thread;
	size_t cpu;
	int marker_fd; /* -1 for system calls */
	uint64_t rate;
	uint64_t wanted;
	uint64_t began;
	uint64_t bytes;
	uint64_t events;
	uint64_t random;
};

static char text[TEXT_POOL + LONGEST_MARKER];

static uint64_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005U + 1442695040888963407U;
	return *state >> 33;
}

/* Words and numbers, so that it compresses about as well as a log does. */
static void make_text(void)
{
	static const char *const words[] = { "frame",  "queue", "request", "lock",
					     "sector", "irq",	"flush",   "retry" };
	uint64_t state = 1;

	for (size_t at = 0; at < sizeof(text) - 1; at += strlen(text + at)) {
		const char *word = words[next_random(&state) % ARRAY_SIZE(words)];

		text_format(text + at, sizeof(text) - at, "%s=%" PRIu64 " ", word,
			    next_random(&state) % 100000);
	}
}

static void make_event(struct writer *writer)
{
	size_t length =
		SHORTEST_MARKER + next_random(&writer->random) % (LONGEST_MARKER - SHORTEST_MARKER);

	if (writer->marker_fd < 0) {
		syscall(SYS_process_vm_readv, 0, NULL, 0, NULL, 0, BAD_FLAGS);
		writer->bytes += CALL_SIZE;
		writer->events += 2;
	} else if (write(writer->marker_fd, text + next_random(&writer->random) % TEXT_POOL,
			 length) > 0) {
		writer->bytes += length + MARKER_OVERHEAD;
		writer->events++;
	} else {
		err(1, "cannot write a marker");
	}
}

static void keep_pace(const struct writer *writer)
{
	load_sleep_until(writer->began + writer->bytes * 1000 / writer->rate * 1000);
}

static void *run(void *argument)
{
	struct writer writer = *(struct writer *)argument;
	load_move_to_cpu(writer.cpu);
	while (writer.bytes < writer.wanted) {
		for (uint64_t end = writer.bytes + BURST_BYTES; writer.bytes < end;)
			make_event(&writer);
		if (writer.rate)
			keep_pace(&writer);
	}

	((struct writer *)argument)->bytes = writer.bytes;
	((struct writer *)argument)->events = writer.events;
	return NULL;
}

int main(int argc, char **argv)
{
	struct load_times times = { .began = monotonic_ns() };
	uint64_t count = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
	static struct writer writers[CPU_SETSIZE];
	char marker[PATH_MAX];
	int fd = -1;

	if (argc != 6)
		errx(2, "usage: load markers|syscalls INSTANCE MB/S MIB TIMES");

	text_format(marker, sizeof(marker), "%s/trace_marker", argv[2]);
	if (strcmp(argv[1], "markers") == 0 && (fd = open(marker, O_WRONLY)) < 0)
		err(1, "%s", marker);

	make_text();
	for (size_t i = 0; i < count; i++) {
		writers[i] = (struct writer){
			.cpu = i,
			.marker_fd = fd,
			.rate = strtoull(argv[3], NULL, 10) * 1000 / count, /* in kB/s */
			.wanted = strtoull(argv[4], NULL, 10) * MIB / count,
			.began = monotonic_ns(),
			.random = i,
		};
		if (pthread_create(&writers[i].thread, NULL, run, &writers[i]) != 0)
			errx(1, "cannot start a thread");
	}

	for (size_t i = 0; i < count; i++) {
		pthread_join(writers[i].thread, NULL);
		times.events += writers[i].events;
		times.bytes += writers[i].bytes;
	}

	io_close(&fd);
	load_save(argv[5], &times);
	return 0;
}
