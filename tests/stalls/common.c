/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "common.h"

static _Thread_local unsigned short draws[3];

int check_result(long result, const char *call)
{
	if (result < 0)
		err(1, "%s", call);
	return (int)result;
}

int64_t least(int64_t one, int64_t other)
{
	return one < other ? one : other;
}

int64_t most(int64_t one, int64_t other)
{
	return one > other ? one : other;
}

double in_seconds(int64_t time)
{
	return (double)time / SECOND;
}

int64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}

void sleep_for(int64_t time)
{
	struct timespec left = { .tv_sec = time / SECOND, .tv_nsec = time % SECOND };

	while (nanosleep(&left, &left) < 0 && errno == EINTR)
		continue;
}

void spin_for(int64_t time)
{
	int64_t end = now() + time;

	while (now() < end)
		continue;
}

void seed_draws(const char *seed)
{
	for (size_t i = 0; seed[i]; i++) {
		draws[1] ^= (unsigned char)seed[i];
		nrand48(draws);
	}
}

int draw(int lowest, int highest)
{
	return lowest + (int)(erand48(draws) * (highest - lowest + 1));
}

void draw_name(char name[NAME_SIZE])
{
	static const char *const trees[] = {
		"alder", "aspen", "beech", "birch",  "cedar",  "elm", "fir",
		"hazel", "holly", "larch", "lime",   "maple",  "oak", "olive",
		"pine",	 "plane", "rowan", "spruce", "willow", "yew",
	};
	static const char *const endings[] = {
		"", "d", "-svc", "_main", ":0", ".bin", " pool", "/2"
	};
	const char *tree = trees[draw(0, COUNT(trees) - 1)];

	snprintf(name, NAME_SIZE, "%s%s", tree, endings[draw(0, COUNT(endings) - 1)]);
}

void set_name(const char *name)
{
	must(prctl(PR_SET_NAME, name));
}

void set_cpu(int cpu)
{
	cpu_set_t cpus;

	if (cpu == ANY_CPU)
		return;

	CPU_ZERO(&cpus);
	CPU_SET((size_t)cpu, &cpus);
	must(sched_setaffinity(0, sizeof(cpus), &cpus));
}

void set_real_time(int priority)
{
	struct sched_param parameters = { .sched_priority = priority };

	must(sched_setscheduler(0, priority ? SCHED_FIFO : SCHED_OTHER, &parameters));
}

void start_process(void *(*run)(void *), void *argument)
{
	if (must(fork()))
		return;

	must(prctl(PR_SET_PDEATHSIG, SIGKILL));
	run(argument);
	_exit(0);
}

void start_thread(void *(*run)(void *), void *argument)
{
	pthread_t thread;

	errno = pthread_create(&thread, NULL, run, argument);
	if (errno)
		err(1, "pthread_create");
}

static int open_in(const char *directory, const char *file, int flags)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/%s", directory, file);
	fd = open(path, flags);
	if (fd < 0)
		err(1, "%s", path);
	return fd;
}

void write_setting(const char *directory, const char *file, const char *format, ...)
{
	int fd = open_in(directory, file, O_WRONLY);
	va_list arguments;

	va_start(arguments, format);
	if (vdprintf(fd, format, arguments) < 0)
		err(1, "%s/%s", directory, file);
	va_end(arguments);
	close(fd);
}

int64_t read_counter(const char *directory, const char *file, const char *key)
{
	int fd = open_in(directory, file, O_RDONLY);
	char text[4096] = "";
	const char *found;

	must(read(fd, text, sizeof(text) - 1));
	close(fd);

	found = strstr(text, key);
	if (!found)
		errx(1, "%s/%s has no '%s'", directory, file, key);
	return strtoll(found + strlen(key), NULL, 10);
}
