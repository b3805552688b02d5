/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "file/repair.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "file/finish.h"
#include "file/reopen.h"

/* Returns 1 if the file that was opened is the partial one. */
static int open_file(struct part *part, const char *given, struct error *error)
{
	char path[PATH_MAX];
	bool named_partial;

	/* The user's own link is theirs to follow. */
	if (!realpath(given, path))
		text_format(path, sizeof(path), "%s", given);

	named_partial =
		text_ends_with(path, SUFFIX_PART) && strcmp(path_name(path), SUFFIX_PART) != 0;
	if (named_partial)
		path[strlen(path) - strlen(SUFFIX_PART)] = '\0';
	if (location_open(&part->location, -1, path, false, error) < 0)
		return -1;

	part->fd = location_open_file(&part->location, SUFFIX_PART, error);
	if (part->fd >= 0 || named_partial || error->code != ENOENT)
		return part->fd < 0 ? -1 : 1;

	part->fd = location_open_file(&part->location, "", error);
	return part->fd < 0 ? -1 : 0;
}

static int repair(struct part *part, const char *path, struct progress *progress,
		  struct error *error)
{
	int partial = open_file(part, path, error);
	struct error cause;

	if (partial < 0)
		return -1;

	if (reopen_part(part, partial, 0, progress, &cause) < 0) {
		error_set(error, "cannot recover %s%s: %s", part->location.path,
			  partial ? SUFFIX_PART : "", cause.message);
		error->code = cause.code;
		return -1;
	}

	if (part->live && !part->region_size && !partial)
		return error_set(error,
				 "%s needs its spool files; give it back the name that it was "
				 "recorded under, with " SUFFIX_PART,
				 part->location.path);

	if (part->live) {
		progress_lose_count(progress);
		progress_warn(progress,
			      "what happened after the last page in the file is not known");
	}
	if ((partial ? finish_part : finish_contents)(part, progress, error) < 0)
		return -1;

	finish_report(part, progress);
	progress_set_file(progress, part->location.path);
	return 0;
}

void repair_file(const char *path, struct progress *progress)
{
	struct error error;
	struct part part;
	bool repaired = part_init(&part, &error) == 0 && repair(&part, path, progress, &error) == 0;

	if (repaired)
		progress_end(progress, END_RECOVERED, NULL);
	else
		progress_fail(progress, &error);

	part_clear(&part);
	progress_set_state(progress, repaired ? STATE_COMPLETE : STATE_FAILED);
}
