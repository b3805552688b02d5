/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "methods.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/jsonx.h"
#include "base/text.h"
#include "record/archive.h"
#include "record/target.h"

struct search {
	struct call *call;
	struct archive archive;
	enum archived_fate *fates;
	json_t *found;
	struct error error;
};

static bool is_wanted(const struct call *call, const struct archived *file)
{
	const char *glob = request_text(&call->request, "glob");

	if (identity_is_restricted(call->peer) && file->owner != call->peer->uid)
		return false;
	return !glob || fnmatch(glob, file->session, 0) == 0 ||
	       fnmatch(glob, path_name(file->path), 0) == 0;
}

static json_t *describe(const struct archived *file)
{
	/* clang-format off */
	return json_pack("{s:s, s:o, s:I, s:I, s:I, s:I, s:I, s:b, s:s, s:o, s:I, s:b}",
			 "name", file->session,
			 "file", jsonx_text(file->path),
			 "sequence", (json_int_t)file->sequence,
			 "time", (json_int_t)file->modified,
			 "bytes", (json_int_t)file->bytes,
			 "events", (json_int_t)file->events,
			 "lost", (json_int_t)file->lost,
			 "lost_exact", file->lost_exact,
			 "reason", file->reason,
			 "trigger", jsonx_text_or_null(file->trigger),
			 "owner", (json_int_t)file->owner,
			 "awaits_hook", file->pending);
	/* clang-format on */
}

static int look_as_caller(void *context, UNUSED struct error *error)
{
	struct search *search = context;

	for (size_t i = 0; i < search->archive.count; i++) {
		const struct archived *file = &search->archive.files[i];
		struct target target = { .dir_fd = -1 };

		search->fates[i] = is_wanted(search->call, file) ?
					   archived_find(file, NULL, &target) :
					   ARCHIVED_UNREACHABLE;
		target_close(&target);
		if (search->fates[i] == ARCHIVED_PRESENT)
			search->found = jsonx_append(search->found, describe(file));
	}

	return 0;
}

static void look(void *context)
{
	struct search *search = context;
	struct archive *archive = &search->archive;

	search->found = json_array();
	if (archive_load(archive, search->call->daemon->state_dir, NULL, &search->error) == 0) {
		search->fates = calloc(archive->count + 1, sizeof(*search->fates));
		if (search->fates)
			identity_run(search->call->peer, look_as_caller, search, &search->error);
		else
			error_no_memory(&search->error);
	}

	for (size_t i = 0; search->fates && i < archive->count; i++)
		if (search->fates[i] == ARCHIVED_GONE && !archive->files[i].pending)
			archive_forget(archive, &archive->files[i]);

	free(search->fates);
	archive_clear(archive);
}

static void reply(void *context)
{
	struct search *search = context;

	call_conclude_job(search->call, "files", search->found, &search->error);
	free(search);
}

void method_list_files(struct call *call)
{
	struct search *search = calloc(1, sizeof(*search));

	if (search)
		search->call = call;
	if (call_start_job(call, look, reply, search) < 0)
		free(search);
}
