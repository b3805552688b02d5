/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * markers INSTANCE COUNT [OPTIONS]
 *
 * Writes COUNT markers "TAG CPU NUMBER ..." on each CPU that it may run on. If it is stopped early
 * by a failing write, it exits with status 1.
 *
 *   -t TAG      default: mark
 *   -f FIRST    the first number; default: 0
 *   -s BYTES    the length of each; default: 200
 *   -w EVENTS   wait while more than this many are in the CPU's ring, so that none can be lost
 *   -p MICROS   pause after each burst
 *   -r          fill them with random letters, which compress to no less than half
 */
#include <err.h>
#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

#define BURST 16

struct plan {
	const char *instance;
	const char *tag;
	uint64_t first;
	uint64_t count;
	size_t size;
	uint64_t window;
	useconds_t pause;
	bool random;
};

static int open_in(const struct plan *plan, const char *file, int flags)
{
	char path[PATH_MAX];
	int fd;

	text_format(path, sizeof(path), "%s/%s", plan->instance, file);
	fd = open(path, flags);
	if (fd < 0)
		err(1, "%s", path);
	return fd;
}

static void wait_for_room(const struct plan *plan, size_t cpu)
{
	uint64_t waiting = UINT64_MAX;
	char file[64], stats[512];
	int fd;

	text_format(file, sizeof(file), "per_cpu/cpu%zu/stats", cpu);
	fd = open_in(plan, file, O_RDONLY);
	for (;;) {
		memset(stats, 0, sizeof(stats));
		if (pread(fd, stats, sizeof(stats) - 1, 0) < 0)
			err(1, "%s", file);
		text_find_number(stats, "entries: ", &waiting);
		if (waiting <= plan->window)
			break;
		usleep(1000);
	}
	close(fd);
}

static void scramble(char *text, const char *end)
{
	static uint64_t state;

	for (state += (uint64_t)getpid(); text < end; text++) {
		state = state * 6364136223846793005U + 1442695040888963407U;
		*text = (char)('a' + (state >> 33) % 26);
	}
}

static void write_burst(const struct plan *plan, int fd, size_t cpu, uint64_t done)
{
	char text[1024], *filler;
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	if (sched_setaffinity(0, sizeof(only), &only) < 0)
		err(1, "CPU %zu", cpu);
	if (plan->window)
		wait_for_room(plan, cpu);

	for (uint64_t i = done; i < MIN(done + BURST, plan->count); i++) {
		memset(text, 'x', sizeof(text));
		text_format(text, sizeof(text), "%s %zu %ju ", plan->tag, cpu,
			    (uintmax_t)(plan->first + i));
		filler = text + strlen(text);
		*filler = 'x';
		if (plan->random)
			scramble(filler, text + plan->size);
		if (write(fd, text, plan->size) < 0)
			exit(1);
	}
}

int main(int argc, char **argv)
{
	struct plan plan = { .tag = "mark", .size = 200 };
	cpu_set_t allowed;
	int flag, fd;

	/* musl's getopt() stops at the first word that is no option. */
	while ((flag = getopt_long(argc, argv, "t:f:s:w:p:r", NULL, NULL)) != -1) {
		uint64_t number = optarg ? strtoull(optarg, NULL, 10) : 0;

		if (flag == 't')
			plan.tag = optarg;
		else if (flag == 'f')
			plan.first = number;
		else if (flag == 's')
			plan.size = (size_t)MIN(number, 1000);
		else if (flag == 'w')
			plan.window = number;
		else if (flag == 'p')
			plan.pause = (useconds_t)number;
		else if (flag == 'r')
			plan.random = true;
		else
			return 2;
	}
	if (argc - optind != 2 || sched_getaffinity(0, sizeof(allowed), &allowed) < 0)
		errx(2, "usage: markers INSTANCE COUNT [OPTIONS]");

	plan.instance = argv[optind];
	plan.count = strtoull(argv[optind + 1], NULL, 10);
	fd = open_in(&plan, "trace_marker", O_WRONLY);
	for (uint64_t done = 0; done < plan.count; done += BURST) {
		for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
			if (CPU_ISSET(cpu, &allowed))
				write_burst(&plan, fd, cpu, done);
		if (plan.pause)
			usleep(plan.pause);
	}

	return 0;
}
