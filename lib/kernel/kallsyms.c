/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/kallsyms.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "kernel/tracing.h"

#define END_SYMBOL " t end_of_symbols\n"
#define MARKER_SYMBOL " tracing_mark_write\n"

static char marker_table[128];

void kallsyms_cache_clear(struct kallsyms_cache *cache)
{
	kallsyms_release(cache->latest);
	pthread_mutex_destroy(&cache->lock);
}

/* Copies /proc/modules without the use counts and the users, which change all the time. */
void kallsyms_describe_modules(struct buffer *out)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };
	size_t field = 0;

	io_read_file(AT_FDCWD, "/proc/modules", &text, KERNEL_TEXT_LIMIT);
	for (const char *at = buffer_text(&text); *at; at++) {
		field = *at == '\n' ? 0 : field + (*at == ' ');
		if (field != 2 && field != 3)
			buffer_add(out, at, 1);
	}

	out->failed |= text.failed;
}

static bool describe_circumstances(struct buffer *out)
{
	bool known = io_read_file(AT_FDCWD, "/proc/sys/kernel/kptr_restrict", out, KIB) == 0;

	kallsyms_describe_modules(out);
	return known && !out->failed;
}

/* bpf(2) would need CAP_SYS_ADMIN, but each program also has an area in /proc/vmallocinfo. */
static bool describe_bpf_programs(struct buffer *out)
{
	CLEANUP(buffer_clear) struct buffer areas = { 0 };
	bool known = io_read_file(AT_FDCWD, "/proc/vmallocinfo", &areas, KERNEL_TEXT_LIMIT) == 0;

	for (struct line line = { 0 }; text_next_line(buffer_text(&areas), &line);)
		if (memmem(line.start, (size_t)line.length, " bpf_prog", strlen(" bpf_prog")))
			buffer_add(out, line.start, (size_t)line.length);
	return known && !out->failed;
}

/* Only a module's symbols have a tab, before the module's name. */
const char *kallsyms_of_modules(const char *text)
{
	const char *at = strchrnul(text, '\t');

	while (*at && at > text && at[-1] != '\n')
		at--;
	return at;
}

/* The per-CPU symbols at the top can be zero for anyone. */
static bool addresses_are_hidden(const char *text)
{
	for (struct line line = { 0 }; text_next_line(text, &line);)
		if (line.start[strspn(line.start, "0")] != ' ')
			return false;
	return true;
}

void kallsyms_add_end_symbol(struct buffer *text)
{
	const char *modules = kallsyms_of_modules(text->data);
	unsigned long long highest = 0;

	for (struct line line = { 0 }; text_next_line(modules, &line);) {
		unsigned long long address = strtoull(line.start, NULL, 16);

		highest = MAX(highest, address);
	}

	if (highest)
		buffer_printf(text, "%llx" END_SYMBOL, highest + 4 * KIB);
	text->failed = false;
}

size_t kallsyms_size_without_end(const char *text)
{
	size_t size = strlen(text);

	if (!text_ends_with(text, END_SYMBOL))
		return size;

	size -= strlen(END_SYMBOL);
	while (size && text[size - 1] != '\n')
		size--;
	return size;
}

/* tracing_mark_write is early in kallsyms, so this is much faster than reading the whole table. */
static void find_marker_symbol(void)
{
	FILE *table = fopen("/proc/kallsyms", "re");
	unsigned long long start = 0, end = 0;
	char line[1024];

	while (table && end <= start && fgets(line, sizeof(line), table)) {
		if (start) {
			end = strtoull(line, NULL, 16);
		} else if (text_ends_with(line, MARKER_SYMBOL)) {
			start = strtoull(line, NULL, 16);
			if (!start)
				break;
		}
	}

	if (end > start)
		text_format(marker_table, sizeof(marker_table),
			    "%llx t" MARKER_SYMBOL "%llx" END_SYMBOL, start, end);
	if (table)
		fclose(table);
}

const char *kallsyms_for_markers(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, find_marker_symbol);
	return marker_table;
}

static struct kallsyms *read_afresh(void)
{
	struct kallsyms *symbols = calloc(1, sizeof(*symbols));

	if (!symbols)
		return NULL;

	atomic_init(&symbols->holders, 1);
	symbols->packed = PACKED_SYMBOLS_EMPTY;
	if (io_read_file(AT_FDCWD, "/proc/kallsyms", &symbols->text, KERNEL_TEXT_LIMIT) < 0) {
		int code = errno;

		kallsyms_release(symbols);
		errno = code;
		return NULL;
	}

	if (addresses_are_hidden(buffer_text(&symbols->text)))
		buffer_clear(&symbols->text);
	else
		kallsyms_add_end_symbol(&symbols->text);
	return symbols;
}

struct kallsyms *kallsyms_get(struct kallsyms_cache *cache)
{
	CLEANUP(buffer_clear) struct buffer circumstances = { 0 };
	CLEANUP(buffer_clear) struct buffer bpf_areas = { 0 };

	if (!cache || !describe_circumstances(&circumstances) || !describe_bpf_programs(&bpf_areas))
		return read_afresh();

	GUARD(&cache->lock);
	if (!cache->latest || !buffer_equal(&circumstances, &cache->latest->circumstances) ||
	    !buffer_equal(&bpf_areas, &cache->latest->bpf_areas)) {
		kallsyms_release(cache->latest);
		cache->latest = read_afresh();
		if (!cache->latest)
			return NULL;
		buffer_move(&cache->latest->circumstances, &circumstances);
		buffer_move(&cache->latest->bpf_areas, &bpf_areas);
	}

	atomic_fetch_add(&cache->latest->holders, 1);
	return cache->latest;
}

struct kallsyms *kallsyms_presume(struct kallsyms_cache *cache)
{
	CLEANUP(buffer_clear) struct buffer circumstances = { 0 };

	if (!cache || !describe_circumstances(&circumstances))
		return NULL;

	GUARD(&cache->lock);
	if (!cache->latest || !buffer_equal(&circumstances, &cache->latest->circumstances))
		return NULL;

	atomic_fetch_add(&cache->latest->holders, 1);
	return cache->latest;
}

void kallsyms_release(struct kallsyms *symbols)
{
	if (!symbols || atomic_fetch_sub(&symbols->holders, 1) > 1)
		return;

	buffer_clear(&symbols->text);
	buffer_clear(&symbols->circumstances);
	buffer_clear(&symbols->bpf_areas);
	packed_symbols_clear(&symbols->packed);
	free(symbols);
}
