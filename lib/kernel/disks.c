/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/disks.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "kernel/tracing.h"

/* A line is "MAJOR MINOR BLOCKS NAME". Requests name whole disks, and never a partition. */
void disks_name_in(struct header *header)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };
	char boot_id[BOOT_ID_SIZE];

	if (*header->disks || read_boot_id(boot_id, IGNORE_ERROR) < 0 ||
	    strcmp(boot_id, header->boot_id) != 0)
		return;

	io_read_file(AT_FDCWD, "/proc/partitions", &text, MIB);
	for (struct line line = { 0 }; text_next_line(buffer_text(&text), &line);) {
		char major[16], minor[16], name[64];

		if (sscanf(line.start, " %15[0-9] %15[0-9] %*[0-9] %63s", major, minor, name) ==
			    3 &&
		    line.length &&
		    access(text_printf("/sys/class/block/%s/partition", name).text, F_OK) < 0)
			disk_names_add(header->disks, text_printf("%s:%s", major, minor).text,
				       name);
	}
}
