/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "state/retention.h"

#include <errno.h>

#include "state/file-index.h"

struct pass {
	const struct retention *retention;
	struct file_index file_index;
	enum file_presence *presence;
	uint64_t count;
	uint64_t size;
};

static bool is_over_budget(const struct pass *pass)
{
	const struct retention *retention = pass->retention;

	return (retention->keep_files && pass->count > retention->keep_files) ||
	       (retention->keep_size && pass->size > retention->keep_size);
}

/* Returns the newest present file's index. Skips another user's files under this session name. */
static size_t take_stock(struct pass *pass)
{
	size_t newest = 0;

	for (size_t i = 0; i < pass->file_index.count; i++) {
		const struct indexed_file *file = &pass->file_index.files[i];
		CLEANUP(location_close) struct location location = { .dir_fd = -1 };

		pass->presence[i] = FILE_UNREACHABLE;
		if (file->owner == pass->retention->owner->uid)
			pass->presence[i] =
				indexed_file_find(file, pass->retention->near, &location);
		if (pass->presence[i] == FILE_PRESENT) {
			pass->count++;
			pass->size += file->bytes;
			newest = i;
		}
	}

	return newest;
}

static int delete_as_owner(void *context, struct error *error)
{
	struct pass *pass = context;
	size_t newest = take_stock(pass);
	int result = 0;

	for (size_t i = 0; i < newest && is_over_budget(pass); i++) {
		const struct indexed_file *file = &pass->file_index.files[i];
		CLEANUP(location_close) struct location location = { .dir_fd = -1 };

		if (pass->presence[i] != FILE_PRESENT ||
		    (file->pending && pass->retention->spares_pending))
			continue;

		if (indexed_file_find(file, pass->retention->near, &location) == FILE_PRESENT &&
		    location_remove_file(&location, "") < 0 && errno != ENOENT) {
			result = error_errno(error, "cannot delete %s", file->path);
		} else {
			pass->presence[i] = FILE_GONE;
			pass->count--;
			pass->size -= file->bytes;
		}
	}

	return result;
}

int retention_apply(const struct retention *retention, uint64_t incoming, struct error *error)
{
	struct pass pass = { .retention = retention, .count = incoming > 0, .size = incoming };
	int result;

	if (!retention->keep_files && !retention->keep_size)
		return 0;

	result = file_index_load(&pass.file_index, retention->state_dir, retention->session, error);
	if (result == 0) {
		pass.presence = calloc(pass.file_index.count + 1, sizeof(*pass.presence));
		result = pass.presence ?
				 credentials_run(retention->owner, delete_as_owner, &pass, error) :
				 error_no_memory(error);
	}

	for (size_t i = 0; pass.presence && i < pass.file_index.count; i++)
		if (pass.presence[i] == FILE_GONE)
			file_index_forget(&pass.file_index, &pass.file_index.files[i]);

	free(pass.presence);
	file_index_clear(&pass.file_index);
	return result;
}
