/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The last task waits for a disk, or for a limit or a lock on the way to it. */

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/aio_abi.h>
#include <linux/fs.h>
#include <stdalign.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "scene.h"

/* As machine.bash and record make them. Each disk has a file "table". */
#define SLOW_DISK "/mnt"
#define FAST_DISK "/var/tmp"
#define SLOW_RATE (8 * MIB)
#define TABLE_SIZE (12 * MIB)

#define PAGE (4 * KIB)

static alignas(PAGE) char buffer[8 * MIB];
static int file;
static const volatile char *table;
static int64_t allowed_rate;

static int64_t bytes_in(int64_t time)
{
	return (time * SLOW_RATE / SECOND / PAGE + 1) * PAGE;
}

static int64_t time_for(int64_t bytes)
{
	return bytes * SECOND / SLOW_RATE;
}

static void open_log(void)
{
	file = must(open(SLOW_DISK "/new/log", O_WRONLY | O_CREAT | O_APPEND, 0600));
}

static void open_spool(void)
{
	file = must(open(SLOW_DISK "/new/spool", O_WRONLY | O_CREAT | O_APPEND, 0600));
}

static void open_table(void)
{
	file = must(open(SLOW_DISK "/table", O_RDWR | O_DIRECT));
}

static void append(int64_t size)
{
	must(write(file, buffer, (size_t)size));
}

static void commit(int64_t size)
{
	append(size);
	must(fsync(file));
}

static off_t next_offset(int64_t size)
{
	static _Thread_local off_t offset;

	offset = offset + 2 * size > TABLE_SIZE ? 0 : offset + size;
	return offset;
}

static void read_table(int64_t size)
{
	must(pread(file, buffer, (size_t)size, next_offset(size)));
}

static void write_table(int64_t size)
{
	must(pwrite(file, buffer, (size_t)size, next_offset(size)));
}

static void touch_table(int64_t size)
{
	(void)table[next_offset(size)];
}

static void append_record(void)
{
	append(200);
}

static void commit_record(void)
{
	commit(200);
}

static void read_record(void)
{
	read_table(PAGE);
}

struct traffic {
	int64_t bytes, asleep;
};

static struct traffic repeat(void (*transfer)(int64_t size), int64_t size, int64_t length)
{
	int64_t before = read_account().asleep, end = now() + length, bytes = 0;

	for (; now() < end; bytes += size)
		transfer(size);
	return (struct traffic){ bytes, read_account().asleep - before };
}

static int64_t commit_much(int64_t length)
{
	return repeat(commit, bytes_in(length / 3), length).asleep;
}

static int64_t read_much(int64_t length)
{
	return repeat(read_table, least(bytes_in(length), 512 * KIB), length).asleep;
}

static int64_t write_much(int64_t length)
{
	return repeat(write_table, least(bytes_in(length), 512 * KIB), length).asleep;
}

static void read_asynchronously(int64_t size)
{
	static aio_context_t context;
	struct iocb request = { .aio_lio_opcode = IOCB_CMD_PREAD,
				.aio_fildes = (uint32_t)file,
				.aio_buf = (uintptr_t)buffer,
				.aio_nbytes = (uint64_t)size,
				.aio_offset = next_offset(size) };
	struct iocb *requests[] = { &request };
	struct io_event done;

	if (!context)
		must(syscall(SYS_io_setup, 1L, &context));
	must(syscall(SYS_io_submit, context, 1L, requests));
	must(syscall(SYS_io_getevents, context, 1L, 1L, &done, NULL));
	if (done.res != size)
		errx(1, "an asynchronous read gave %lld", (long long)done.res);
}

static void read_record_asynchronously(void)
{
	read_asynchronously(PAGE);
}

static int64_t read_much_asynchronously(int64_t length)
{
	return repeat(read_asynchronously, 512 * KIB, length).asleep;
}

static int64_t work_through_strike(int64_t length)
{
	int64_t before = read_account().asleep;

	(void)length;
	while (!scene->struck)
		scene->trouble->work();
	return read_account().asleep - before;
}

/* A rival proves the time that the disk needs for its bytes. */
static int64_t flood(int64_t length)
{
	return time_for(repeat(write_table, 256 * KIB, length).bytes) * scene->rival_threads;
}

static void open_spool_for_flusher(void)
{
	write_setting("/proc/sys/vm", "dirty_background_bytes", "%" PRId64, 256 * KIB);
	open_spool();
}

/* The disk takes a tenth of a second's bytes at once, before it is slow. */
static int64_t leave_to_flusher(int64_t length)
{
	int64_t size = bytes_in(length + SECOND / 10);

	append(size);
	sleep_for(length);
	return time_for(size);
}

static void limit_io(void)
{
	struct stat status;

	file = must(open(FAST_DISK "/table", O_RDWR | O_DIRECT));
	must(fstat(file, &status));
	allowed_rate = draw(600, 1200) * KIB;

	join_cgroup();
	write_setting(scene->cgroup, "io.max", "%u:%u rbps=%" PRId64 " wbps=%" PRId64,
		      major(status.st_dev), minor(status.st_dev), allowed_rate, allowed_rate);
}

static int64_t exceed_io_limit(void (*transfer)(int64_t size), int64_t length)
{
	struct traffic traffic = repeat(transfer, 64 * KIB, length);

	return least(traffic.asleep, traffic.bytes * SECOND / allowed_rate);
}

static int64_t exceed_read_limit(int64_t length)
{
	return exceed_io_limit(read_table, length);
}

static int64_t exceed_write_limit(int64_t length)
{
	return exceed_io_limit(write_table, length);
}

static void limit_dirty_pages(void)
{
	write_setting("/proc/sys/vm", "dirty_bytes", "%" PRId64, draw(2, 3) * MIB);
	open_log();
}

/* Nothing else makes a buffered write of new, whole pages sleep. */
static int64_t dirty_much(int64_t length)
{
	return repeat(append, 64 * KIB, length).asleep;
}

static void map_table(void)
{
	file = must(open(SLOW_DISK "/table", O_RDONLY));
	posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
	table = mmap(NULL, TABLE_SIZE, PROT_READ, MAP_SHARED, file, 0);
	if (table == MAP_FAILED)
		err(1, "mmap");
}

static long major_faults(void)
{
	struct rusage usage;

	must(getrusage(RUSAGE_THREAD, &usage));
	return usage.ru_majflt;
}

static int64_t fault_much(int64_t length)
{
	long before = major_faults();
	int64_t asleep = repeat(touch_table, 128 * KIB, length).asleep;

	return major_faults() > before ? asleep : 0;
}

static int64_t append_through_strike(int64_t length)
{
	int64_t longest = 0;

	(void)length;
	while (!scene->struck) {
		int64_t before = read_account().asleep;

		append_record();
		longest = most(longest, read_account().asleep - before);
		sleep_for(2 * MS);
	}
	return longest;
}

static int64_t freeze_file_system(int64_t length)
{
	must(ioctl(file, FIFREEZE, 0));
	sleep_for(length);
	must(ioctl(file, FITHAW, 0));
	return length;
}

static void open_log_directly(void)
{
	open_log();
	must(fcntl(file, F_SETFL, O_DIRECT));
}

/* A direct write that makes a file longer holds its inode's lock until the disk has the data. */
static int64_t hold_inode(int64_t length)
{
	int64_t began = now();

	must(pwrite(file, buffer, (size_t)bytes_in(length + SECOND / 10), MIB));
	return now() - began;
}

const struct trouble disk_troubles[] = {
	{ "fsync", "disk", LAST_TASK, .prepare = open_log, .work = commit_record,
	  .stall = commit_much },
	{ "reads", "disk", LAST_TASK, .prepare = open_table, .work = read_record,
	  .stall = read_much },
	{ "direct-writes", "disk", LAST_TASK, .prepare = open_table, .work = read_record,
	  .stall = write_much },
	{ "aio", "disk", LAST_TASK, .prepare = open_table, .work = read_record_asynchronously,
	  .stall = read_much_asynchronously },
	{ "flood", "disk", RIVAL, .prepare = open_log, .work = commit_record,
	  .stall = work_through_strike, .more_rival_threads = 3, .prepare_rival = open_table,
	  .strike = flood },
	{ "flusher", "disk", RIVAL, .prepare = open_log, .work = commit_record,
	  .stall = work_through_strike, .prepare_rival = open_spool_for_flusher,
	  .strike = leave_to_flusher },

	{ "read-limit", "io-limit", LAST_TASK, .takes_process = true, .prepare = limit_io,
	  .stall = exceed_read_limit },
	{ "write-limit", "io-limit", LAST_TASK, .takes_process = true, .prepare = limit_io,
	  .stall = exceed_write_limit },

	{ "dirty-limit", "dirty-throttling", LAST_TASK, .prepare = limit_dirty_pages,
	  .work = append_record, .stall = dirty_much },

	{ "cold-mapping", "page-fault", LAST_TASK, .prepare = map_table, .stall = fault_much },

	/* These are for --open. Once the holder lets go, its wakeup shows who it was. */
	{ "fsfreeze", "kernel-lock", NOBODY, .prepare = open_log, .work = append_record,
	  .stall = append_through_strike, .prepare_rival = open_spool,
	  .strike = freeze_file_system },
	{ "inode-lock", "kernel-lock", NOBODY, .prepare = open_log, .work = append_record,
	  .stall = append_through_strike, .prepare_rival = open_log_directly,
	  .strike = hold_inode },

	/* The same to their end, where the cause is what kept the holder. */
	{ "fsfreeze-ended", "sleep", RIVAL, .prepare = open_log, .work = append_record,
	  .stall = append_through_strike, .prepare_rival = open_spool,
	  .strike = freeze_file_system },
	{ "inode-lock-ended", "disk", RIVAL, .prepare = open_log, .work = append_record,
	  .stall = append_through_strike, .prepare_rival = open_log_directly,
	  .strike = hold_inode },
	{ 0 },
};
