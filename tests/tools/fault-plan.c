/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <err.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fault.h"

#define PLAN_FILE "/run/fault-plan"

struct fault_plan *fault_plan_map(void)
{
	int fd = open(PLAN_FILE, O_RDWR | O_CREAT, 0600);
	void *plan = MAP_FAILED;

	if (fd >= 0 && ftruncate(fd, sizeof(struct fault_plan)) == 0)
		plan = mmap(NULL, sizeof(struct fault_plan), PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			    0);
	if (plan == MAP_FAILED)
		err(1, PLAN_FILE);

	close(fd);
	return plan;
}
