/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sessions/wanted-options.h"

#include <string.h>

#include "base/text.h"
#include "options/options.h"
#include "state/wanted-pids.h"

void wanted_options_forget(struct wanted_record *record)
{
	strlist_clear(&record->options);
	strlist_clear(&record->processes);
	record->options_are_whole = false;
}

int wanted_options_list(const struct wanted_record *record, struct strlist *options,
			struct strlist *gone, struct error *error)
{
	if (wanted_pids_sift(&record->processes, &record->options, options, gone, error) < 0)
		return -1;
	return record->output[0] ? options_add(options, "output", record->output, error) : 0;
}

/* An autostart session's changes are kept only in memory, and only while they differ. */
int wanted_options_update(struct wanted_record *record, const struct session *session)
{
	const struct session_spec *spec = session_spec(session);
	struct strlist options = { 0 };

	if (!record->persist && strlist_equal(&spec->options, &spec->configured)) {
		wanted_options_forget(record);
		return 0;
	}
	if (strlist_add_all(&options, &spec->options) < 0) {
		strlist_clear(&options);
		return -1;
	}

	strlist_clear(&record->options);
	record->options = options;
	record->options_are_whole = true;
	return 0;
}

/* The descriptor of a directory does not outlast the daemon, but its path does. */
int wanted_options_of_request(const struct session_request *request, struct wanted_record *record,
			      struct error *error)
{
	const char *output = request->options ? options_last(request->options, "output") : NULL;
	CLEANUP(location_close) struct location location = { .dir_fd = -1 };

	text_format(record->name, sizeof(record->name), "%s", request->name);
	if (output && output[0] != '/' && request->output_dir_fd &&
	    location_open(&location, *request->output_dir_fd, output, false, IGNORE_ERROR) == 0)
		memcpy(record->output, location.path, sizeof(record->output));

	if (request->options && strlist_add_all(&record->options, request->options) < 0)
		return error_no_memory(error);
	if (wanted_pids_note(&record->processes, &record->options, &(struct strlist){ 0 }, error) <
	    0)
		return -1;
	return credentials_copy(&record->owner, request->owner, error);
}
