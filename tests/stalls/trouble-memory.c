/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The last task grows beyond a limit of its cgroup. */

#include <err.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

#include "scene.h"

#define HEAP_SIZE (512 * MIB)

static char *heap;
static size_t heap_used;
static char contents[4 * KIB];

static void grow(void)
{
	if (heap_used == HEAP_SIZE)
		errx(1, "the limit did not slow the task");
	memcpy(heap + heap_used, contents, sizeof(contents));
	heap_used += sizeof(contents);
}

static void grow_for(int64_t length)
{
	int64_t end = now() + length;

	while (now() < end)
		grow();
}

/* Fills some memory, and sets the limit just above it. */
static void fill_up_to(const char *limit)
{
	join_cgroup();
	heap = mmap(NULL, HEAP_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (heap == MAP_FAILED)
		err(1, "mmap");
	/* This fails on PREEMPT_RT, which has no huge pages to avoid. */
	madvise(heap, HEAP_SIZE, MADV_NOHUGEPAGE);

	/* The swap device compresses, and takes long over these. */
	for (size_t i = 0; i < sizeof(contents); i++)
		contents[i] = (char)draw('a', 'd');
	while (heap_used < 24 * MIB)
		grow();

	write_setting(scene->cgroup, limit, "%" PRId64,
		      read_counter(scene->cgroup, "memory.current", "") + 512 * KIB);
}

static void set_high(void)
{
	fill_up_to("memory.high");
	write_setting(scene->cgroup, "memory.swap.max", "0");
}

static int64_t exceed_high(int64_t length)
{
	int64_t before = read_account().asleep;

	grow_for(length * 2 / 3);
	if (!read_counter(scene->cgroup, "memory.events", "high"))
		return 0;
	return read_account().asleep - before;
}

static void set_max(void)
{
	fill_up_to("memory.max");
}

/* The pressure of a task that touches only new pages is its time in reclaim. */
static int64_t exceed_max(int64_t length)
{
	int64_t before = read_counter(scene->cgroup, "memory.pressure", "total=");

	grow_for(length);
	return (read_counter(scene->cgroup, "memory.pressure", "total=") - before) * US;
}

const struct trouble memory_troubles[] = {
	{ "memory-high", "memory-high", LAST_TASK, .takes_process = true, .prepare = set_high,
	  .stall = exceed_high },
	{ "memory-max", "reclaim", LAST_TASK, .takes_cpu = true, .takes_process = true,
	  .prepare = set_max, .stall = exceed_max },
	{ 0 },
};
