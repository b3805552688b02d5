/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/process-maps.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/thread.h"
#include "format/bytes.h"
#include "format/header.h"

#define LARGEST_TOTAL (16 * MIB)
#define MOST_PROCESSES 4096
#define HEX_DIGITS "0123456789abcdef"

/* Readers refuse a longer line. */
#define LONGEST_PATH (PATH_MAX - 64)

struct process_maps {
	pthread_mutex_t lock;
	struct strlist all;
};

static const char *skip_field(const char *at)
{
	at += strcspn(at, " ");
	return at + strspn(at, " ");
}

/* A line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
static bool add_mapping(struct line line, struct buffer *lines)
{
	struct formatted text = text_printf("%.*s", MIN(line.length, LONGEST_PATH), line.start);
	const char *path = text.text;
	uint64_t start, end;
	char *rest;

	for (int field = 0; field < 5; field++)
		path = skip_field(path);
	if (!*path)
		return false;

	start = strtoull(text.text, &rest, 16);
	end = strtoull(rest + 1, NULL, 16);
	buffer_printf(lines, "%" PRIx64 " %" PRIx64 " %s\n", start, end, path);
	return true;
}

void process_map_from_proc(uint32_t pid, const char *program, const char *text, struct buffer *map)
{
	CLEANUP(buffer_clear) struct buffer lines = { 0 };
	struct formatted name = text_printf("%.*s", LONGEST_PATH, program);
	uint32_t count = 0;

	for (struct line line = { 0 }; text_next_line(text, &line);)
		count += add_mapping(line, &lines);

	text_make_printable(name.text);
	buffer_add_text(map,
			text_printf("%" PRIx32 " %" PRIx32 " %s\n", pid, count, name.text).text);
	buffer_add_text(map, buffer_text(&lines));
	map->failed |= lines.failed;
}

struct process_maps *process_maps_new(void)
{
	struct process_maps *maps = calloc(1, sizeof(*maps));

	if (maps)
		pthread_mutex_init(&maps->lock, NULL);
	return maps;
}

void process_maps_free(struct process_maps *maps)
{
	if (!maps)
		return;

	pthread_mutex_destroy(&maps->lock);
	strlist_clear(&maps->all);
	free(maps);
}

static bool is_two_numbers_and_name(struct line line)
{
	const char *at = line.start;

	for (int field = 0; field < 2; field++) {
		size_t digits = strspn(at, HEX_DIGITS);

		if (!digits || digits > 16 || at[digits] != ' ')
			return false;
		at += digits + 1;
	}
	return at < line.start + line.length && line.length < PATH_MAX;
}

static bool is_well_formed(const char *map)
{
	uint64_t lines = 0;

	for (struct line line = { 0 }; text_next_line(map, &line); lines++)
		if (!is_two_numbers_and_name(line))
			return false;
	return text_ends_with(map, "\n") && lines &&
	       strtoull(strchr(map, ' '), NULL, 16) == lines - 1;
}

static bool is_of_same_process(const char *map, const void *other)
{
	return strtoull(map, NULL, 16) == strtoull(other, NULL, 16);
}

int process_maps_put(struct process_maps *maps, const char *map, struct error *error)
{
	size_t total = strlen(map), count = 1;
	GUARD(&maps->lock);

	if (!is_well_formed(map))
		return error_usage(error, "a map is the line 'PID COUNT PROGRAM' and COUNT lines "
					  "'START END PATH', with hexadecimal numbers");

	for (size_t i = 0; i < maps->all.count; i++) {
		if (!is_of_same_process(maps->all.items[i], map)) {
			total += strlen(maps->all.items[i]);
			count++;
		}
	}
	if (total > LARGEST_TOTAL || count > MOST_PROCESSES)
		return error_usage(error,
				   "a session keeps 16 MiB of mappings, of %d processes at most",
				   MOST_PROCESSES);

	strlist_remove_if(&maps->all, is_of_same_process, map);
	return strlist_add(&maps->all, map) < 0 ? error_no_memory(error) : 0;
}

void process_maps_encode(struct process_maps *maps, struct buffer *options)
{
	GUARD(&maps->lock);

	for (size_t i = 0; i < maps->all.count; i++)
		header_encode_option(HEADER_OPTION_PROCMAPS, maps->all.items[i],
				     strlen(maps->all.items[i]) + 1, HOST_IS_BIG_ENDIAN, options);
}

void process_maps_decode(struct process_maps *maps, const struct buffer *options)
{
	for (size_t at = 0; at + HEADER_OPTION_HEAD_SIZE < options->size;) {
		const char *head = options->data + at;

		if (bytes_load(head, 2, HOST_IS_BIG_ENDIAN) == HEADER_OPTION_PROCMAPS)
			process_maps_put(maps, head + HEADER_OPTION_HEAD_SIZE, IGNORE_ERROR);
		at += HEADER_OPTION_HEAD_SIZE +
		      (size_t)MIN(bytes_load(head + 2, 4, HOST_IS_BIG_ENDIAN), options->size);
	}
}
