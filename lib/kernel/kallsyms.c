/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/kallsyms.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/io.h"
#include "base/text.h"
#include "kernel/tracing.h"

void kallsyms_cache_init(struct kallsyms_cache *cache)
{
	pthread_mutex_init(&cache->lock, NULL);
	cache->latest = NULL;
}

void kallsyms_cache_clear(struct kallsyms_cache *cache)
{
	kallsyms_release(cache->latest);
	pthread_mutex_destroy(&cache->lock);
}

/* Each line's name and size, and its state and address; not its users, which come and go. */
void kallsyms_describe_modules(struct buffer *out)
{
	struct buffer text = { 0 };
	size_t field = 0;

	io_read_file(AT_FDCWD, "/proc/modules", &text, KERNEL_TEXT_LIMIT);
	for (const char *at = buffer_text(&text); *at; at++) {
		field = *at == '\n' ? 0 : field + (*at == ' ');
		if (field != 2 && field != 3)
			buffer_add(out, at, 1);
	}

	out->failed |= text.failed;
	buffer_clear(&text);
}

/* Asking bpf(2) needs CAP_SYS_ADMIN, but each program also has an area in this list. */
static bool describe_circumstances(struct buffer *out)
{
	struct buffer areas = { 0 };
	bool known = io_read_file(AT_FDCWD, "/proc/sys/kernel/kptr_restrict", out, KIB) == 0 &&
		     io_read_file(AT_FDCWD, "/proc/vmallocinfo", &areas, KERNEL_TEXT_LIMIT) == 0;

	for (struct line line = { 0 }; text_next_line(buffer_text(&areas), &line);)
		if (memmem(line.start, (size_t)line.length, " bpf_prog", strlen(" bpf_prog")))
			buffer_add(out, line.start, (size_t)line.length);

	kallsyms_describe_modules(out);
	buffer_clear(&areas);
	return known && !out->failed;
}

/* A tab sets a module's name off. */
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

/* Readers take a symbol to end where the next begins, so they never find the highest one. */
static void add_end_symbol(struct buffer *text)
{
	const char *modules = kallsyms_of_modules(text->data);
	unsigned long long highest = 0;
	char end[64];

	for (struct line line = { 0 }; text_next_line(modules, &line);) {
		unsigned long long address = strtoull(line.start, NULL, 16);

		highest = MAX(highest, address);
	}

	text_format(end, sizeof(end), "%llx t end_of_symbols\n", highest + 4 * KIB);
	if (highest)
		buffer_add_text(text, end);
	text->failed = false;
}

static struct kallsyms *read_afresh(void)
{
	struct kallsyms *symbols = calloc(1, sizeof(*symbols));

	if (!symbols)
		return NULL;

	atomic_init(&symbols->holders, 1);
	if (io_read_file(AT_FDCWD, "/proc/kallsyms", &symbols->text, KERNEL_TEXT_LIMIT) < 0) {
		int code = errno;

		kallsyms_release(symbols);
		errno = code;
		return NULL;
	}

	if (addresses_are_hidden(buffer_text(&symbols->text)))
		buffer_clear(&symbols->text);
	else
		add_end_symbol(&symbols->text);
	return symbols;
}

struct kallsyms *kallsyms_get(struct kallsyms_cache *cache)
{
	struct buffer circumstances = { 0 };
	struct kallsyms *symbols;

	if (!cache || !describe_circumstances(&circumstances)) {
		buffer_clear(&circumstances);
		return read_afresh();
	}

	pthread_mutex_lock(&cache->lock);
	if (!cache->latest || !buffer_equal(&circumstances, &cache->latest->circumstances)) {
		kallsyms_release(cache->latest);
		cache->latest = read_afresh();
		if (cache->latest)
			buffer_move(&cache->latest->circumstances, &circumstances);
	}

	symbols = cache->latest;
	if (symbols)
		atomic_fetch_add(&symbols->holders, 1);
	pthread_mutex_unlock(&cache->lock);

	buffer_clear(&circumstances);
	return symbols;
}

void kallsyms_release(struct kallsyms *symbols)
{
	if (!symbols || atomic_fetch_sub(&symbols->holders, 1) > 1)
		return;

	buffer_clear(&symbols->text);
	buffer_clear(&symbols->circumstances);
	free(symbols);
}
