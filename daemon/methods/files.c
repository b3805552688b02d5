/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fnmatch.h>
#include <stdlib.h>

#include "base/jsonx.h"
#include "base/text.h"
#include "methods/methods.h"
#include "state/file-index.h"

struct search {
	struct call *call;
	struct file_index file_index;
	enum file_presence *presence;
	json_t *found;
	struct error error;
};

static bool is_wanted(const struct call *call, const struct indexed_file *file)
{
	const char *glob = request_text(&call->request, "glob");

	if (credentials_are_restricted(call->peer) && file->owner != call->peer->uid)
		return false;
	return !glob || fnmatch(glob, file->session, 0) == 0 ||
	       fnmatch(glob, path_name(file->path), 0) == 0;
}

static json_t *describe(const struct indexed_file *file)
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

	for (size_t i = 0; i < search->file_index.count; i++) {
		const struct indexed_file *file = &search->file_index.files[i];
		struct location location = { .dir_fd = -1 };

		search->presence[i] = is_wanted(search->call, file) ?
					      indexed_file_find(file, NULL, &location) :
					      FILE_UNREACHABLE;
		location_close(&location);
		if (search->presence[i] == FILE_PRESENT)
			search->found = jsonx_append(search->found, describe(file));
	}

	return 0;
}

static void look(void *context)
{
	struct search *search = context;
	struct file_index *file_index = &search->file_index;

	search->found = json_array();
	if (file_index_load(file_index, search->call->daemon->state_dir, NULL, &search->error) ==
	    0) {
		search->presence = calloc(file_index->count + 1, sizeof(*search->presence));
		if (search->presence)
			credentials_run(search->call->peer, look_as_caller, search, &search->error);
		else
			error_no_memory(&search->error);
	}

	for (size_t i = 0; search->presence && i < file_index->count; i++)
		if (search->presence[i] == FILE_GONE && !file_index->files[i].pending)
			file_index_forget(file_index, &file_index->files[i]);

	free(search->presence);
	file_index_clear(file_index);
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
