/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include <err.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "scene.h"

struct account read_account(void)
{
	struct account account = { .runnable =
					   read_counter("/proc/thread-self", "schedstat", " ") };
	struct timespec used;

	must(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used));
	account.running = used.tv_sec * SECOND + used.tv_nsec;
	account.asleep = now() - account.running - account.runnable;
	return account;
}

void join_cgroup(void)
{
	must(mkdir(scene->cgroup, 0755));
	write_setting(scene->cgroup, "cgroup.procs", "0");
}

int64_t spin_through_strike(int64_t length)
{
	int64_t began = now();

	(void)length;
	while (!scene->struck)
		continue;
	return now() - began;
}

int64_t nap_through_strike(int64_t length)
{
	int64_t longest = 0;

	(void)length;
	while (!scene->struck) {
		int64_t began = now();

		sleep_for(3 * MS);
		longest = most(longest, now() - began);
	}
	return longest;
}

const struct trouble *find_trouble(const char *name)
{
	static const struct trouble none = { .name = "none" };
	const struct trouble *tables[] = { cpu_troubles, disk_troubles, memory_troubles,
					   wait_troubles };

	if (strcmp(name, none.name) == 0)
		return &none;

	for (size_t i = 0; i < COUNT(tables); i++)
		for (const struct trouble *trouble = tables[i]; trouble->name; trouble++)
			if (strcmp(trouble->name, name) == 0)
				return trouble;
	errx(2, "there is no trouble '%s'", name);
}
