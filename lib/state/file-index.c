/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "state/file-index.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "state/directory.h"
#include "state/record.h"

#define ENTRY_VERSION 1
#define SETTLED ".json"
#define PENDING ".pending"
#define MOST_MISSING 128
#define LARGEST_ENTRY (64 * KIB)

static const struct member entry_members[] = {
	REQUIRED(indexed_file, "session", TEXT, session),
	REQUIRED(indexed_file, "uid", ID, owner),
	OPTIONAL(indexed_file, "group", ID, group),
	REQUIRED(indexed_file, "sequence", NUMBER, sequence),
	REQUIRED(indexed_file, "bytes", NUMBER, bytes),
	REQUIRED(indexed_file, "modified", NUMBER, modified),
	OPTIONAL(indexed_file, "device", NUMBER, device),
	REQUIRED(indexed_file, "events", NUMBER, events),
	REQUIRED(indexed_file, "lost", NUMBER, lost),
	REQUIRED(indexed_file, "lost_exact", FLAG, lost_exact),
	REQUIRED(indexed_file, "reason", TEXT, reason),
	REQUIRED(indexed_file, "trigger", TEXT, trigger),
	{ 0 },
};

static struct formatted entry_name(const struct indexed_file *file, bool pending)
{
	return text_printf("%s%s", file->entry, pending ? PENDING : SETTLED);
}

/* Gives the names of the entries of @session's series, or of all entries. */
static int open_and_list(const char *state_dir, const char *session, struct strlist *names,
			 struct error *error)
{
	int dir_fd = state_open_directory(state_dir, STATE_FILES, error);
	CLEANUP(strlist_clear) struct strlist all = { 0 };
	bool failed = dir_fd >= 0 && names && io_list_directory(dir_fd, ".", &all) < 0;

	for (size_t i = 0; i < all.count && !failed; i++) {
		const char *name = all.items[i];

		if ((!session ||
		     (text_starts_with(name, session) && name[strlen(session)] == '+')) &&
		    (text_ends_with(name, SETTLED) || text_ends_with(name, PENDING)))
			failed = strlist_add(names, name) < 0;
	}

	if (failed) {
		error_errno(error, "cannot list %s/" STATE_FILES, state_dir);
		io_close(&dir_fd);
	}
	return dir_fd;
}

static int encode(const struct indexed_file *file, struct buffer *out)
{
	json_t *entry = record_encode(entry_members, file);

	entry = record_add(entry, "path", jsonx_path(file->path));
	entry = record_add(entry, "age", file_age_encode(&file->age));
	return record_dump(entry, ENTRY_VERSION, out);
}

/* Returns NULL if the entry is missing or is not JSON. */
static json_t *read_entry(int dir_fd, const char *name)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	if (io_read_file(dir_fd, name, &text, LARGEST_ENTRY) < 0)
		return NULL;
	return json_loads(buffer_text(&text), 0, NULL);
}

/* A file on a disk that is not mounted is hidden by one of the same path, and not replaced. */
static void set_hidden_entry_aside(int dir_fd, const struct indexed_file *file, bool pending)
{
	struct formatted name = entry_name(file, pending), aside;
	json_auto_t *entry = read_entry(dir_fd, name.text);
	uint64_t device = (uint64_t)json_integer_value(json_object_get(entry, "device"));

	if (!device || !file->device || device == file->device)
		return;

	aside = text_printf("%s+%016" PRIx64 "%s", file->session,
			    checksum(file->path, strlen(file->path)) ^ device,
			    pending ? PENDING : SETTLED);
	renameat(dir_fd, name.text, dir_fd, aside.text);
}

/* An entry is named after its path, so a file that replaces another also replaces its entry. */
int file_index_add(const char *state_dir, struct indexed_file *file, struct error *error)
{
	CLEANUP(strlist_clear) struct strlist names = { 0 };
	CLEANUP(buffer_clear) struct buffer text = { 0 };
	CLEANUP(io_close) int dir_fd =
		open_and_list(state_dir, file->session, file->pending ? &names : NULL, error);
	size_t pending = 0;

	for (size_t i = 0; i < names.count; i++)
		pending += text_ends_with(names.items[i], PENDING);
	file->pending &= pending < FILE_INDEX_MOST_PENDING;
	text_format(file->entry, sizeof(file->entry), "%s+%016" PRIx64,
		    file->sequence ? file->session : "", checksum(file->path, strlen(file->path)));

	if (dir_fd < 0)
		return -1;
	if (encode(file, &text) < 0)
		return error_no_memory(error);
	if (file->sequence) {
		set_hidden_entry_aside(dir_fd, file, false);
		set_hidden_entry_aside(dir_fd, file, true);
	}
	if (io_replace_file(dir_fd, entry_name(file, file->pending).text, &text, 0600,
			    file->sequence != 0) < 0)
		return error_errno(error, "cannot write in %s/" STATE_FILES, state_dir);

	unlinkat(dir_fd, entry_name(file, !file->pending).text, 0);
	return 0;
}

/* An entry that is damaged, or from a later flyrec, is skipped, so its file is left alone. */
static int load_entry(struct file_index *index, const char *name)
{
	struct indexed_file *file = &index->files[index->count];
	json_auto_t *entry = read_entry(index->dir_fd, name);
	const char *encoded_path = json_string_value(json_object_get(entry, "path"));
	char path[PATH_MAX];

	*file = (struct indexed_file){ .group = NO_GROUP };
	if (record_version(entry) != ENTRY_VERSION ||
	    record_decode(entry, entry_members, file, IGNORE_ERROR) < 0 || !encoded_path ||
	    !jsonx_read_path(encoded_path, path))
		return 0;

	file->age = file_age_decode(json_object_get(entry, "age"));
	text_format(file->entry, sizeof(file->entry), "%.*s", (int)(strrchr(name, '.') - name),
		    name);
	file->pending = text_ends_with(name, PENDING);
	file->path = strdup(path);
	index->count += file->path != NULL;
	return file->path ? 0 : -1;
}

/* Within a series the number decides, since a board may have no clock. */
static int compare_age(const void *a, const void *b)
{
	const struct indexed_file *first = a, *second = b;
	int by_session = strcmp(first->sequence ? first->session : "",
				second->sequence ? second->session : "");

	return by_session						  ?:
		       compare_numbers(first->sequence, second->sequence) ?:
		       (first->modified > second->modified) - (first->modified < second->modified);
}

int file_index_load(struct file_index *index, const char *state_dir, const char *session,
		    struct error *error)
{
	CLEANUP(strlist_clear) struct strlist names = { 0 };

	*index = (struct file_index){ .dir_fd = open_and_list(state_dir, session, &names, error) };
	if (index->dir_fd < 0)
		return -1;

	index->files = calloc(names.count + 1, sizeof(*index->files));
	if (!index->files)
		return error_no_memory(error);
	for (size_t i = 0; i < names.count; i++)
		if (load_entry(index, names.items[i]) < 0)
			return error_no_memory(error);

	qsort(index->files, index->count, sizeof(*index->files), compare_age);
	return 0;
}

void file_index_update(const struct file_index *index, const struct indexed_file *file)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	if (!file->pending && encode(file, &text) == 0)
		io_replace_file(index->dir_fd, entry_name(file, false).text, &text, 0600, true);
}

static bool is_same_file(const struct indexed_file *file, const struct stat *on_disk)
{
	return S_ISREG(on_disk->st_mode) && (uint64_t)on_disk->st_size == file->bytes &&
	       on_disk->st_mtime == file->modified;
}

void file_index_follow(const char *state_dir, const char *session, const char *path,
		       const char *new_path, const struct stat *on_disk)
{
	CLEANUP(file_index_clear) struct file_index index = { .dir_fd = -1 };
	struct formatted moved_path = text_printf("%s", new_path);

	file_index_load(&index, state_dir, session, IGNORE_ERROR);
	for (size_t i = 0; i < index.count; i++) {
		struct indexed_file moved = index.files[i];

		if (strcmp(moved.path, path) != 0 || !is_same_file(&moved, on_disk))
			continue;

		moved.path = moved_path.text;
		if (file_index_add(state_dir, &moved, IGNORE_ERROR) == 0)
			file_index_forget(&index, &index.files[i]);
	}
}

void file_index_clear(struct file_index *index)
{
	for (size_t i = 0; i < index->count; i++)
		free(index->files[i].path);
	free(index->files);
	io_close(&index->dir_fd);
}

/* An empty mount point looks like a directory whose files were deleted. */
static bool is_on_its_disk(const struct indexed_file *file, const struct location *location)
{
	struct stat directory;

	return !file->device ||
	       (fstat(location->dir_fd, &directory) == 0 && directory.st_dev == file->device);
}

enum file_presence indexed_file_find(const struct indexed_file *file, const struct location *near,
				     struct location *location)
{
	size_t length = (size_t)(path_name(file->path) - file->path);
	bool is_near = near && path_name(near->path) == near->path + length &&
		       strncmp(near->path, file->path, length) == 0;
	struct error ignored = { 0 };
	struct stat status;

	if (location_open(location, is_near ? near->dir_fd : -1, file->path,
			  file->owner != geteuid(), &ignored) < 0)
		return ignored.code == ENOENT && !file->sequence ? FILE_GONE : FILE_UNREACHABLE;
	if (fstatat(location->dir_fd, location->name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT && is_on_its_disk(file, location) ? FILE_GONE :
									   FILE_UNREACHABLE;

	if (is_same_file(file, &status))
		return FILE_PRESENT;
	return is_on_its_disk(file, location) ? FILE_GONE : FILE_UNREACHABLE;
}

void file_index_forget(const struct file_index *index, const struct indexed_file *file)
{
	unlinkat(index->dir_fd, entry_name(file, file->pending).text, 0);
}

static int compare_newest_first(const void *a, const void *b)
{
	const struct indexed_file *first = a, *second = b;

	return (first->modified < second->modified) - (first->modified > second->modified);
}

void file_index_sweep(const char *state_dir)
{
	CLEANUP(strlist_clear) struct strlist names = { 0 };
	CLEANUP(file_index_clear) struct file_index index = { .dir_fd = -1 };
	int dir_fd = open_and_list(state_dir, NULL, &names, IGNORE_ERROR);
	size_t missing = 0;

	io_close(&dir_fd);
	if (names.count <= MOST_MISSING ||
	    file_index_load(&index, state_dir, NULL, IGNORE_ERROR) < 0)
		return;

	qsort(index.files, index.count, sizeof(*index.files), compare_newest_first);
	for (size_t i = 0; i < index.count; i++) {
		CLEANUP(location_close) struct location location = { .dir_fd = -1 };

		if (!index.files[i].pending &&
		    indexed_file_find(&index.files[i], NULL, &location) != FILE_PRESENT &&
		    ++missing > MOST_MISSING)
			file_index_forget(&index, &index.files[i]);
	}
}

int file_index_settle(const struct file_index *index, const struct indexed_file *file,
		      struct error *error)
{
	if (renameat(index->dir_fd, entry_name(file, true).text, index->dir_fd,
		     entry_name(file, false).text) < 0 &&
	    errno != ENOENT)
		return error_errno(error,
				   "cannot note in the state directory that the hook has run");
	return 0;
}
