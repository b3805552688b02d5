/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/memory.h"

#include <string.h>

#include "base/io.h"
#include "base/text.h"
#include "kernel/cgroup.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

/* For the file's header, the page cache that it passes through, and everyone else. */
#define MARGIN (32 * MIB)

/* The page cache counts as used, but gives way. */
static uint64_t room_in_group(const char *group)
{
	uint64_t limit, used = 0, active = 0, inactive = 0;

	if (!io_read_number(text_printf("%s/memory.max", group).text, "", &limit))
		return UINT64_MAX;

	io_read_number(text_printf("%s/memory.current", group).text, "", &used);
	io_read_number(text_printf("%s/memory.stat", group).text, "active_file ", &active);
	io_read_number(text_printf("%s/memory.stat", group).text, "inactive_file ", &inactive);
	return subtract_or_zero(limit + active + inactive, used);
}

static uint64_t room_in_groups(void)
{
	uint64_t room = UINT64_MAX;
	char own[PATH_MAX], group[PATH_MAX] = "";

	if (cgroup_of_task("self", own))
		text_format(group, sizeof(group), CGROUP_ROOT "%s", own);

	for (; strlen(group) >= strlen(CGROUP_ROOT); *strrchr(group, '/') = '\0')
		room = MIN(room, room_in_group(group));
	return room;
}

uint64_t memory_to_spare(void)
{
	uint64_t room = room_in_groups(), available_kib;

	if (io_read_number("/proc/meminfo", "MemAvailable:", &available_kib))
		room = MIN(room, available_kib * KIB);
	return room == UINT64_MAX ? room : subtract_or_zero(room, MARGIN);
}
