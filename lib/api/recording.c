/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <sys/eventfd.h>
#include <unistd.h>

#include "api/message.h"
#include "base/io.h"
#include "base/mistakes.h"
#include "base/text.h"
#include "base/version.h"
#include "flyrec.h"
#include "options/options.h"
#include "recorder/recorder.h"
#include "state/directory.h"

struct flyrec_recording {
	char name[SESSION_NAME_MAX + 1];
	char state_dir[PATH_MAX];
	struct settings settings;
	struct credentials owner;
	struct progress *progress;
	struct recorder *recorder;
	int changed_fd;
};

const char *flyrec_version(void)
{
	return build_version;
}

/* The library has no subscriber for notices, so discard them before they pile up. */
static void notice_change(void *context)
{
	struct flyrec_recording *recording = context;
	struct notice notice;

	while (progress_take_notice(recording->progress, &notice))
		progress_free(notice.file);
	eventfd_write(recording->changed_fd, 1);
}

static void free_recording(struct flyrec_recording *recording)
{
	recorder_free(recording->recorder);
	progress_free(recording->progress);
	settings_clear(&recording->settings);
	io_close(&recording->changed_fd);
	free(recording);
}

static int apply_options(struct settings *settings, const char *path, const char *const *options,
			 struct error *error)
{
	struct mistakes mistakes = { 0 };

	for (; options && options[0]; options += 2) {
		const struct option_spec *spec = option_find(options[0]);

		if (!options[1]) {
			mistakes_add(&mistakes, "%.64s: needs a value", options[0]);
			break;
		}
		if (spec &&
		    (spec->traits & (OPTION_OF_RECORD | OPTION_OF_SERVICE | OPTION_INTERNAL)))
			mistakes_add(&mistakes, "%s is only for the command line", spec->key);
		else
			mistakes_note(&mistakes,
				      option_apply(settings, options[0], options[1], error), error);
	}

	if (settings_has_trigger(settings, TRIGGER_APP))
		mistakes_add(&mistakes, "the trigger app needs a session of flyrecd");

	/* The recorder runs in the caller's process, so excluding it would exclude the caller. */
	settings->trace_recorder = true;
	mistakes_note(&mistakes, option_apply(settings, "output", path, error), error);
	return mistakes_report(&mistakes, error) < 0 ? -1 : settings_check(settings, error);
}

static int await_start(struct flyrec_recording *recording, struct error *error)
{
	for (;;) {
		struct status status = progress_get(recording->progress);
		eventfd_t count;

		*error = status.error;
		if (status.started_at || status.state == STATE_FAILED)
			return status.started_at ? 0 : -1;
		eventfd_read(recording->changed_fd, &count);
	}
}

static int start(struct flyrec_recording *recording, const char *path, const char *const *options,
		 struct error *error)
{
	const struct recorder_setup setup = {
		.state_dir = recording->state_dir,
		.name = recording->name,
		.settings = &recording->settings,
		.owner = &recording->owner,
		.output_dir_fd = -1,
		.progress = recording->progress =
			progress_new(STATE_STARTING, notice_change, recording, error),
	};

	recording->changed_fd = eventfd(0, EFD_CLOEXEC);
	if (recording->changed_fd < 0)
		return error_errno(error, "cannot make an event descriptor");
	if (!setup.progress || apply_options(&recording->settings, path, options, error) < 0)
		return -1;

	recording->owner = (struct credentials){ .uid = geteuid(), .gid = getegid() };
	text_format(recording->name, sizeof(recording->name), "library-%d-%d", getpid(),
		    recording->changed_fd);
	state_find_own(recording->state_dir);
	recording->recorder = recorder_start(&setup, error);
	return recording->recorder ? await_start(recording, error) : -1;
}

struct flyrec_recording *flyrec_recording_start(const char *path, const char *const *options,
						char **message)
{
	struct error error = { 0 };
	struct flyrec_recording *recording = alloc_zeroed(sizeof(*recording), &error);

	if (recording) {
		settings_init(&recording->settings);
		if (start(recording, path, options, &error) == 0)
			return recording;
		free_recording(recording);
	}

	message_give(&error, message);
	return NULL;
}

int flyrec_recording_mark(struct flyrec_recording *recording, const char *text, char **message)
{
	struct marker_file file;
	struct error error;
	int result = requests_open_marker(recorder_requests(recording->recorder), &file, &error);

	if (result == 0)
		result = marker_write(&file, recording->name, text, &error);
	io_close(&file.fd);
	return result < 0 ? message_give(&error, message) : 0;
}

int flyrec_recording_stop(struct flyrec_recording *recording, uint64_t *events, uint64_t *lost,
			  char **message)
{
	struct status status;

	progress_end(recording->progress, END_STOPPED, NULL);
	recorder_free(recording->recorder);
	recording->recorder = NULL;

	status = progress_get(recording->progress);
	free_recording(recording);

	if (events)
		*events = status_session_total(&status).events;
	if (lost)
		*lost = status_session_total(&status).lost;
	return error_is_set(&status.error) ? message_give(&status.error, message) : 0;
}
