/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * trace-cmd saves a previous boot's events with the symbols of the boot that extracts them, and
 * says in LAST_BOOT_INFO where the kernel and its modules lay before.
 */
#include <inttypes.h>
#include <string.h>

#include "base/table.h"
#include "format/address-table.h"
#include "format/header-read-private.h"

#define KERNEL "[kernel]"

/* Addresses of the kernel's or a module's text, or 0. */
struct move {
	uint64_t then;
	uint64_t now;
};

/* Each line is an address, a tab and a name. */
static int read_last_boot(struct table *moves, const char *text)
{
	for (struct line line = { 0 }; text_next_line(text, &line);) {
		const char *tab = memchr(line.start, '\t', (size_t)line.length);
		struct move *move = tab ? table_add(moves, tab + 1, strcspn(tab + 1, "\n")) : NULL;

		if (tab && !move)
			return -1;
		if (move)
			move->then = strtoull(line.start, NULL, 16);
	}
	return 0;
}

/* As in "xfs 1990656 1 - Live 0xffffffffc0200000". */
static void read_modules(const struct table *moves, const char *text)
{
	for (struct line line = { 0 }; text_next_line(text, &line);) {
		struct move *move = table_find(moves, line.start, strcspn(line.start, " \n"));
		const char *address = memmem(line.start, (size_t)line.length, " 0x", 3);

		if (move && address)
			move->now = strtoull(address, NULL, 16);
	}
}

static uint64_t find_text(const char *symbols)
{
	for (struct line line = { 0 }; text_next_line(symbols, &line);) {
		struct line name = symbol_name(line);

		if (name.start && text_starts_with(name.start, "_text\n"))
			return strtoull(line.start, NULL, 16);
	}
	return 0;
}

/* The symbols of a module that the previous boot did not have are left out. */
static void move_symbols(const struct header *header, const struct table *moves,
			 const struct move *kernel, struct buffer *out)
{
	for (struct line line = { 0 }; text_next_line(buffer_text(&header->symbols), &line);) {
		const char *module = memmem(line.start, (size_t)line.length, "\t[", 2);
		const struct move *move = kernel;
		uint64_t address;
		char *rest;

		if (module && header->modules.size)
			move = table_find(moves, module + 2, strcspn(module + 2, "]\n"));
		if (!symbol_name(line).start || !move || !move->now)
			continue;

		address = strtoull(line.start, &rest, 16) - move->now + move->then;
		buffer_printf(out, "%0*" PRIx64 "%.*s\n", (int)MIN(rest - line.start, 16), address,
			      (int)(line.start + line.length - rest), rest);
	}
}

/*
 * The option stays, and moves nothing a second time: _text is now where it says, and the list of
 * modules is gone.
 */
int header_move_symbols(struct header *header, const char *last_boot)
{
	CLEANUP(table_clear) struct table moves = { .value_size = sizeof(struct move) };
	CLEANUP(buffer_clear) struct buffer moved = { 0 };
	const char *after_instance = strchr(last_boot, ':');
	struct move *kernel;

	if (read_last_boot(&moves, after_instance ? after_instance + 1 : "") < 0)
		return -1;

	read_modules(&moves, buffer_text(&header->modules));
	kernel = table_find(&moves, KERNEL, strlen(KERNEL));
	if (!kernel || !kernel->then || !(kernel->now = find_text(buffer_text(&header->symbols))))
		return 0;

	move_symbols(header, &moves, kernel, &moved);
	if (moved.failed)
		return -1;

	buffer_move(&header->symbols, &moved);
	buffer_clear(&header->modules);
	return 0;
}
