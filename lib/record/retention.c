/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/retention.h"

#include <errno.h>
#include <stdlib.h>

#include "record/archive.h"

struct pass {
	const struct retention *retention;
	struct archive archive;
	enum archived_fate *fates;
	uint64_t count;
	uint64_t size;
};

static bool is_over_budget(const struct pass *pass)
{
	const struct retention *retention = pass->retention;

	return (retention->keep_files && pass->count > retention->keep_files) ||
	       (retention->keep_size && pass->size > retention->keep_size);
}

/* Returns the index of the newest that is there. A name can pass from one user to another. */
static size_t take_stock(struct pass *pass)
{
	size_t newest = 0;

	for (size_t i = 0; i < pass->archive.count; i++) {
		const struct archived *file = &pass->archive.files[i];
		struct target target = { .dir_fd = -1 };

		pass->fates[i] = file->owner == pass->retention->owner->uid ?
					 archived_find(file, pass->retention->near, &target) :
					 ARCHIVED_UNREACHABLE;
		target_close(&target);
		if (pass->fates[i] == ARCHIVED_PRESENT) {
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
		const struct archived *file = &pass->archive.files[i];
		struct target target;

		if (pass->fates[i] != ARCHIVED_PRESENT ||
		    (file->pending && pass->retention->spares_pending))
			continue;

		if (archived_find(file, pass->retention->near, &target) == ARCHIVED_PRESENT &&
		    target_remove_file(&target, "") < 0 && errno != ENOENT) {
			result = error_errno(error, "cannot delete %s", file->path);
		} else {
			pass->fates[i] = ARCHIVED_GONE;
			pass->count--;
			pass->size -= file->bytes;
		}
		target_close(&target);
	}

	return result;
}

int retention_apply(const struct retention *retention, uint64_t incoming, struct error *error)
{
	struct pass pass = { .retention = retention, .count = incoming > 0, .size = incoming };
	int result;

	if (!retention->keep_files && !retention->keep_size)
		return 0;

	result = archive_load(&pass.archive, retention->state_dir, retention->session, error);
	if (result == 0) {
		pass.fates = calloc(pass.archive.count + 1, sizeof(*pass.fates));
		result = pass.fates ?
				 identity_run(retention->owner, delete_as_owner, &pass, error) :
				 error_no_memory(error);
	}

	for (size_t i = 0; pass.fates && i < pass.archive.count; i++)
		if (pass.fates[i] == ARCHIVED_GONE)
			archive_forget(&pass.archive, &pass.archive.files[i]);

	free(pass.fates);
	archive_clear(&pass.archive);
	return result;
}
