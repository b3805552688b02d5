/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/header.h"

#include <stdlib.h>
#include <string.h>

int header_add_format(struct header *header, const char *system, struct buffer *text)
{
	struct event_format *formats = header->formats;
	size_t place = header->format_count;
	char *name;

	while (place && strcmp(formats[place - 1].system, system) > 0)
		place--;

	for (size_t i = place; i && strcmp(formats[i - 1].system, system) == 0; i--) {
		if (buffer_equal(&formats[i - 1].text, text)) {
			buffer_clear(text);
			return 0;
		}
	}

	name = strdup(system);
	formats = name ? reallocarray(formats, header->format_count + 1, sizeof(*formats)) : NULL;
	if (!formats) {
		free(name);
		buffer_clear(text);
		return -1;
	}

	memmove(&formats[place + 1], &formats[place],
		(header->format_count - place) * sizeof(*formats));
	formats[place] = (struct event_format){ .system = name };
	buffer_move(&formats[place].text, text);
	header->formats = formats;
	header->format_count++;
	return 1;
}

int header_set_cpu_count(struct header *header, uint32_t count)
{
	header->cpus = calloc(count, sizeof(*header->cpus));
	if (!header->cpus)
		return -1;

	header->cpu_count = count;
	return 0;
}

void header_clear(struct header *header)
{
	for (size_t i = 0; i < header->format_count; i++) {
		free(header->formats[i].system);
		buffer_clear(&header->formats[i].text);
	}

	free(header->formats);
	free(header->cpus);
	buffer_clear(&header->header_page);
	buffer_clear(&header->header_event);
	buffer_clear(&header->symbols);
	buffer_clear(&header->printk);
	buffer_clear(&header->names);
	*header = (struct header){ 0 };
}
