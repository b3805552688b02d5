/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * standstill INSTANCE MS
 *
 * Prints the longest time, in milliseconds, for which nothing was read from some CPU's ring. It
 * watches for MS, and then until every ring has been read again.
 */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/io.h"
#include "base/macros.h"
#include "base/text.h"
#include "base/thread.h"

#define SAMPLE_US 500
#define PATIENCE_NS UINT64_C(5000000000)

static uint64_t count_read(const char *instance, size_t cpu)
{
	CLEANUP(buffer_clear) struct buffer stats = { 0 };
	char path[PATH_MAX];
	uint64_t count = 0;

	text_format(path, sizeof(path), "%s/per_cpu/cpu%zu/stats", instance, cpu);
	if (io_read_file(AT_FDCWD, path, &stats, 4 * KIB) < 0 ||
	    !text_find_number(buffer_text(&stats), "read events: ", &count))
		errx(1, "cannot read %s", path);
	return count;
}

int main(int argc, char **argv)
{
	size_t cpus = (size_t)sysconf(_SC_NPROCESSORS_ONLN);
	static uint64_t counts[CPU_SETSIZE], read_at[CPU_SETSIZE];
	uint64_t end, longest = 0;

	if (argc != 3)
		errx(2, "usage: standstill INSTANCE MS");

	end = monotonic_ns() + strtoull(argv[2], NULL, 10) * 1000000;
	for (size_t done = 0; done < cpus; usleep(SAMPLE_US)) {
		done = 0;
		for (size_t cpu = 0; cpu < cpus; cpu++) {
			uint64_t count = count_read(argv[1], cpu), now = monotonic_ns();

			if (!read_at[cpu] || count != counts[cpu]) {
				longest = MAX(longest, read_at[cpu] ? now - read_at[cpu] : 0);
				counts[cpu] = count;
				read_at[cpu] = now;
			}
			if (now - read_at[cpu] > PATIENCE_NS)
				errx(1, "nobody reads the ring of CPU %zu", cpu);
			done += read_at[cpu] >= end;
		}
	}

	printf("%.1f\n", (double)longest / 1e6);
	return 0;
}
