/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/disk-names.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

void disk_names_add(char names[DISK_NAMES_SIZE], const char *number, const char *name)
{
	size_t used = strlen(names);

	if (!text_format(names + used, DISK_NAMES_SIZE - used, "%s%s %s", used ? ", " : "", number,
			 name))
		names[used] = '\0';
}

void disk_names_find(const char *names, uint64_t device, struct buffer *out)
{
	char number[48];

	text_format(number, sizeof(number), "%" PRIu64 ":%" PRIu64, device >> KERNEL_MINOR_BITS,
		    device % (1U << KERNEL_MINOR_BITS));
	for (const char *at = names; *at; at += strcspn(at, ","), at += strspn(at, ", ")) {
		if (text_starts_with(at, number) && at[strlen(number)] == ' ') {
			at += strlen(number) + 1;
			buffer_add(out, at, strcspn(at, ","));
			return;
		}
	}
	buffer_printf(out, "%s%s", device ? "disk " : "a disk", device ? number : "");
}
