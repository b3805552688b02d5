/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "symbols/program-search.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "base/io.h"
#include "base/table.h"
#include "kernel/program-file.h"

struct attempt {
	struct formatted id;
	struct formatted path;
	program_found_fn *found;
	void *context;
	bool has_found;
	bool wants_more;
};

void program_search_clear(struct program_search *search)
{
	strlist_clear(&search->directories);
	strlist_clear(&search->roots);
}

/* A container that was started again has the same files, so any process's root is worth a try. */
static void list_roots(struct program_search *search)
{
	CLEANUP(table_clear) struct table seen = { .value_size = sizeof(uint64_t) };
	CLEANUP(strlist_clear) struct strlist pids = { 0 };

	search->has_roots = true;
	io_list_directory(AT_FDCWD, "/proc", &pids);
	for (size_t i = 0; i < pids.count; i++) {
		struct formatted root = text_printf("/proc/%s/root", pids.items[i]);
		struct stat status, mounts;
		uint64_t key[3], *uses;

		if (!isdigit((unsigned char)*pids.items[i]) || stat(root.text, &status) < 0 ||
		    stat(text_printf("/proc/%s/ns/mnt", pids.items[i]).text, &mounts) < 0)
			continue;

		key[0] = status.st_dev;
		key[1] = status.st_ino;
		key[2] = mounts.st_ino;
		uses = table_add(&seen, key, sizeof(key));
		if (uses && !(*uses)++)
			strlist_add(&search->roots, root.text);
	}
}

static void try_path(struct attempt *attempt, const char *format, ...) PRINTF_LIKE(2);

static void try_path(struct attempt *attempt, const char *format, ...)
{
	CLEANUP(io_close) int fd = -1;
	char path[PATH_MAX];
	struct stat status;

	TEXT_FROM_ARGUMENTS(path, format);
	fd = attempt->wants_more ? program_file_open(path, &status) : -1;
	if (fd < 0 || strcmp(program_file_id(fd, &status).text, attempt->id.text) != 0)
		return;

	attempt->has_found = true;
	attempt->wants_more = attempt->found(attempt->context, fd);
}

/* The layouts of gdb and the distributions, and of debuginfod's cache. */
static void try_by_id(struct attempt *attempt, const char *directory)
{
	const char *id = attempt->id.text;

	if (strlen(id) < 4 || id[strspn(id, "0123456789abcdef")])
		return;

	try_path(attempt, "%s/.build-id/%.2s/%s", directory, id, id + 2);
	try_path(attempt, "%s/.build-id/%.2s/%s.debug", directory, id, id + 2);
	try_path(attempt, "%s/%s/executable", directory, id);
	try_path(attempt, "%s/%s/debuginfo", directory, id);
}

static void try_directory(struct attempt *attempt, const char *directory)
{
	const char *path = attempt->path.text;

	try_path(attempt, "%s%s", directory, path);
	try_path(attempt, "%s/%s", directory, path_name(path));
	try_path(attempt, "%s/%s.debug", directory, path_name(path));
	try_by_id(attempt, directory);
	try_by_id(attempt, text_printf("%s/usr/lib/debug", directory).text);
}

bool program_search_run(struct program_search *search, const struct mapping *mapping,
			program_found_fn *found, void *context)
{
	struct attempt attempt = { text_printf("%.*s", mapping->id.length, mapping->id.start),
				   text_printf("%.*s", mapping->path.length, mapping->path.start),
				   found, context, .wants_more = true };
	struct formatted root = text_printf("/proc/%" PRIu32 "/root", mapping->process);

	try_path(&attempt, "%s", attempt.path.text);
	if (!attempt.has_found)
		try_path(&attempt, "%s%s", root.text, attempt.path.text);
	if (!attempt.has_found)
		try_path(&attempt, "/proc/%" PRIu32 "/exe", mapping->process);

	if (!attempt.has_found && !search->has_roots)
		list_roots(search);
	for (size_t i = 0; i < search->roots.count && !attempt.has_found; i++)
		try_path(&attempt, "%s%s", search->roots.items[i], attempt.path.text);

	for (size_t i = 0; i < search->directories.count; i++)
		try_directory(&attempt, search->directories.items[i]);
	try_by_id(&attempt, "/usr/lib/debug");
	try_by_id(&attempt, text_printf("%s/usr/lib/debug", root.text).text);
	return attempt.has_found;
}

/* Anyone can put a file into /tmp. */
static int open_if_owned(const char *path, uint64_t uid)
{
	struct stat status;
	int fd = program_file_open(path, &status);

	if (fd >= 0 && status.st_uid != uid && status.st_uid != 0)
		io_close(&fd);
	return fd;
}

int program_search_jit(const struct program_search *search, const struct mapping *mapping,
		       bool is_this_boot)
{
	uint64_t uid = strtoull(mapping->id.start + strlen(MAPPING_JIT_ID), NULL, 10);
	struct formatted path = text_printf("%.*s", mapping->path.length, mapping->path.start);
	const char *name = path_name(path.text);
	struct stat status;
	int fd = -1;

	if (!text_starts_with(name, "perf-") || !text_ends_with(name, ".map"))
		return -1;

	for (size_t i = 0; i < search->directories.count && fd < 0; i++)
		fd = program_file_open(
			text_printf("%s/%s", search->directories.items[i], name).text, &status);
	if (fd < 0 && is_this_boot)
		fd = open_if_owned(
			text_printf("/proc/%" PRIu32 "/root/tmp/%s", mapping->process, name).text,
			uid);

	/* In another PID namespace, the name is that of some other process here. */
	if (fd < 0 && is_this_boot && strtoul(name + strlen("perf-"), NULL, 10) == mapping->process)
		fd = open_if_owned(text_printf("/tmp/%s", name).text, uid);
	return fd;
}
