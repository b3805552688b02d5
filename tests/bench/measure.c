/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * measure DIRECTORY TIMES RECORDER...
 *
 * Runs a recorder whose command is the load, and prints a line for each figure. The recorder writes
 * trace.dat in DIRECTORY, and the load its TIMES. $DAEMONS has the pids that work for it.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/counts.h"
#include "base/io.h"
#include "base/macros.h"
#include "base/strlist.h"
#include "base/text.h"
#include "base/thread.h"
#include "load.h"

#define SAMPLE_INTERVAL_MS 20

/* The daemon removes its instances after it has answered, and that counts as its CPU time. */
#define CLEANING_UP_MS 700

/* cachestat(2), which has this number everywhere and is newer than the C library may be. */
#define CACHESTAT_CALL 451

struct peaks {
	uint64_t disk;
	uint64_t cache;
	uint64_t closed; /* when trace.dat was last closed after being written */
};

static double ms(uint64_t nanoseconds)
{
	return (double)nanoseconds / 1e6;
}

static double usage_ms(const struct rusage *usage)
{
	return (double)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * 1e3 +
	       (double)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) / 1e3;
}

/* Returns how long the kernel's threads have run since @times, which is by pid and is renewed. */
static uint64_t kernel_threads_ns(struct counts *times)
{
	CLEANUP(buffer_clear) struct buffer children = { 0 };
	uint64_t sum = 0;
	char *rest;

	if (io_read_file(AT_FDCWD, "/proc/2/task/2/children", &children, MIB) < 0 || !children.size)
		err(1, "cannot list the kernel's threads");

	rest = children.data;
	for (long pid; (pid = strtol(rest, &rest, 10));) {
		uint64_t *before = counts_place(times, (uint32_t)pid);
		uint64_t now;

		if (before && read_cpu_ns((pid_t)pid, &now) == 0) {
			sum += subtract_or_zero(now, *before);
			*before = now;
		}
	}
	return sum;
}

static void sample(int dir_fd, struct peaks *peaks)
{
	struct strlist files = { 0 };
	uint64_t disk = 0, cache = 0;

	io_list_directory(dir_fd, ".", &files);
	for (size_t i = 0; i < files.count; i++) {
		int fd = openat(dir_fd, files.items[i], O_RDONLY);
		uint64_t whole[2] = { 0 }, pages[5] = { 0 };
		struct stat status;

		if (fd >= 0 && fstat(fd, &status) == 0)
			disk += (uint64_t)status.st_blocks * 512;
		if (fd >= 0 && syscall(CACHESTAT_CALL, fd, whole, pages, 0) < 0)
			err(1, "cachestat, which needs Linux 6.5");
		cache += pages[0] * (uint64_t)sysconf(_SC_PAGESIZE);
		io_close(&fd);
	}

	peaks->disk = MAX(peaks->disk, disk);
	peaks->cache = MAX(peaks->cache, cache);
	strlist_clear(&files);
}

static void watch(pid_t recorder, const char *directory, int dir_fd, struct peaks *peaks)
{
	struct pollfd polled[] = { { (int)syscall(SYS_pidfd_open, recorder, 0), POLLIN, 0 },
				   { inotify_init(), POLLIN, 0 } };
	union {
		struct inotify_event event;
		char bytes[sizeof(struct inotify_event) + 2 * sizeof(struct inotify_event)];
	} news;

	inotify_add_watch(polled[1].fd, directory, IN_CLOSE_WRITE);
	while (poll(polled, ARRAY_SIZE(polled), SAMPLE_INTERVAL_MS) >= 0 && !polled[0].revents) {
		if (polled[1].revents && read(polled[1].fd, &news, sizeof(news)) > 0 &&
		    strcmp(news.event.name, "trace.dat") == 0)
			peaks->closed = monotonic_ns();
		sample(dir_fd, peaks);
	}
}

static uint64_t reset_peak(pid_t daemon)
{
	char path[64];
	int fd;

	text_format(path, sizeof(path), "/proc/%d/clear_refs", daemon);
	fd = open(path, O_WRONLY);
	if (fd < 0 || io_write(fd, "5", 1) < 0)
		err(1, "%s", path);
	io_close(&fd);
	return 0;
}

static uint64_t peak_kib(pid_t daemon)
{
	struct buffer text = { 0 };
	uint64_t kib = 0;
	char path[64];

	text_format(path, sizeof(path), "/proc/%d/status", daemon);
	if (io_read_file(AT_FDCWD, path, &text, MIB) < 0 || !strstr(buffer_text(&text), "VmHWM:"))
		err(1, "%s", path);

	kib = strtoull(strstr(buffer_text(&text), "VmHWM:") + strlen("VmHWM:"), NULL, 10);
	buffer_clear(&text);
	return kib;
}

static void print_file_figures(int dir_fd, struct peaks *peaks)
{
	int fd = openat(dir_fd, "trace.dat", O_RDONLY);
	uint64_t began = monotonic_ns(), size;

	if (fd < 0 || io_size(fd, &size) < 0 || fsync(fd) < 0)
		return;

	printf("sync %f\nsize %f\n", ms(monotonic_ns() - began), (double)size / MIB);
	sample(dir_fd, peaks);
	printf("disk %f\ncache %f\n", (double)peaks->disk / (double)size,
	       100 * (double)peaks->cache / (double)size);
}

static void print_load_figures(const struct load_times *load)
{
	printf("load-time %f\n", ms(load->ended - load->began));
	if (load->daemons_cpu)
		printf("running-cpu %f\n", ms(load->daemons_cpu));
	if (load->bytes)
		printf("rate %f\nwritten %" PRIu64 "\n",
		       (double)load->bytes / 1e3 / ms(load->ended - load->began), load->events);
}

int main(int argc, char **argv)
{
	int dir_fd = argc > 3 ? open(argv[1], O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1, status;
	uint64_t began, ended, daemons_cpu;
	struct peaks peaks = { 0 };
	struct load_times load;
	CLEANUP(counts_clear) struct counts kernel_threads = { 0 };
	double cpu;
	struct rusage usage;
	pid_t recorder;

	if (dir_fd < 0)
		errx(2, "usage: measure DIRECTORY TIMES RECORDER...");

	daemons_sum(reset_peak);
	daemons_cpu = daemons_sum(daemon_cpu_ns);
	kernel_threads_ns(&kernel_threads);
	began = monotonic_ns();

	recorder = fork();
	if (recorder == 0) {
		dup2(STDERR_FILENO, STDOUT_FILENO);
		execvp(argv[3], argv + 3);
		err(127, "%s", argv[3]);
	}

	watch(recorder, argv[1], dir_fd, &peaks);
	if (wait4(recorder, &status, 0, &usage) < 0 || status)
		errx(1, "%s failed", argv[3]);

	ended = monotonic_ns();
	print_file_figures(dir_fd, &peaks);
	sleep_ms(CLEANING_UP_MS);
	daemons_cpu = daemons_sum(daemon_cpu_ns) - daemons_cpu;
	if (io_read_at(open(argv[2], O_RDONLY), &load, sizeof(load), 0) < 0)
		err(1, "%s", argv[2]);

	cpu = usage_ms(&usage) + ms(daemons_cpu) - ms(load.cpu);
	printf("cpu %f\nmachine-cpu %f\n", cpu, cpu + ms(kernel_threads_ns(&kernel_threads)));
	printf("start %f\nstop %f\n", ms(load.began - began), ms(ended - load.ended));
	if (daemons_cpu)
		printf("complete %f\nresident %" PRIu64 "\n",
		       ms((peaks.closed ? peaks.closed : ended) - load.ended),
		       daemons_sum(peak_kib));
	print_load_figures(&load);
	return 0;
}
