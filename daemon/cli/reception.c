/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "reception.h"

#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "options/options.h"
#include "print.h"
#include "protocol/describe.h"
#include "state/directory.h"
#include "stream/receiver.h"

#define TICK_MS 200

struct reception {
	const struct invocation *invocation;
	struct settings settings;
	char state_dir[PATH_MAX];
	struct progress *progress;
	struct receiver *receiver;

	sigset_t signals;
	pthread_t watcher;
	void (*watch)(void *context, int signal); /* NULL without the thread */
	void *context;
	atomic_bool closing;

	pthread_mutex_t lock; /* for the printing, and the rest */
	struct strlist warnings_shown;
	json_t *last_file;
	int status; /* the worst of the files' */
};

bool reception_takes(const char *key)
{
	static const char *const keys[] = { "output",	   "group",	  "file-version",
					    "compression", "max-size",	  "min-free",
					    "strict",	   "rotate-size", "rotate-time",
					    "keep-files",  "keep-size",	  "keep-time" };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (strcmp(keys[i], key) == 0)
			return true;
	return false;
}

static json_t *describe(const struct reception *reception, struct progress *progress)
{
	struct session_facts facts = { .owner = geteuid(), .strict = reception->settings.strict };
	json_t *result = describe_session(&facts, progress);
	struct status status = progress_get(progress);

	if (status.total.lost && (status.reason < END_MAX_SIZE || status.reason == END_ERROR))
		json_object_set_new(result, "advice", json_string(ADVICE_FOR_SENDER));

	/* How long the receiving took says nothing of the recording. */
	json_object_set_new(result, "elapsed_ms", json_integer(0));
	return result;
}

/* A file's result repeats the warnings that the receiver had when the file began. */
static void show_warnings(struct reception *reception, struct progress *progress)
{
	struct status status = progress_get(progress);

	for (uint32_t i = 0; i < status.warning_count; i++) {
		if (strlist_contains(&reception->warnings_shown, status.warnings[i]))
			continue;
		print_line(stderr, "flyrec: warning: %s", status.warnings[i]);
		strlist_add(&reception->warnings_shown, status.warnings[i]);
	}
}

static void show_file(struct reception *reception, struct progress *file)
{
	const struct invocation *invocation = reception->invocation;
	int status;

	json_decref(reception->last_file);
	reception->last_file = describe(reception, file);
	show_warnings(reception, file);
	status = print_file_result(reception->last_file,
				   invocation->quiet || invocation->json ? NULL : stderr);
	if (invocation->host && !invocation->quiet && !invocation->json)
		print_how_to_explain(reception->last_file);
	if (reception->status != STATUS_FAILED && status != STATUS_DONE)
		reception->status = status;
}

static void show_changes(void *context)
{
	struct reception *reception = context;
	struct notice notice;
	GUARD(&reception->lock);

	show_warnings(reception, reception->progress);
	while (progress_take_notice(reception->progress, &notice)) {
		if (notice.file)
			show_file(reception, notice.file);
		else if (notice.kind == NOTICE_WARNING)
			print_line(stderr, "flyrec: warning: %s", notice.text);
		progress_free(notice.file);
	}
}

static int choose_output(struct reception *reception, struct error *error)
{
	const char *directory = reception->invocation->directory;
	struct settings *settings = &reception->settings;

	if (directory && settings->output)
		return error_usage(error, "give -o or --dir, not both");
	if (settings->output && strcmp(settings->output, "-") == 0)
		return error_usage(
			error,
			"a received trace is written as it comes, which needs a file and not -o -");
	if (settings->output)
		return 0;

	if (directory && !*directory)
		return error_usage(error, "--dir needs a value");
	if (directory && io_make_directories(directory, 0777) < 0)
		return error_errno(error, "cannot make the directory %s", directory);
	return option_apply(settings, "output",
			    text_printf("%s/trace.dat", directory ? directory : ".").text, error);
}

static void block_signals(struct reception *reception)
{
	struct sigaction hang_up;

	sigemptyset(&reception->signals);
	sigaddset(&reception->signals, SIGINT);
	sigaddset(&reception->signals, SIGTERM);
	if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN)
		sigaddset(&reception->signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &reception->signals, NULL);

	/* A dropped link closes standard error too, and the file must still be finished. */
	signal(SIGPIPE, SIG_IGN);
}

static int set_up(struct reception *reception, const struct strlist *options, struct error *error)
{
	struct inbox_setup inbox = { &reception->settings, reception->invocation->directory != NULL,
				     .keeps_earlier = !reception->invocation->host,
				     .state_dir = reception->state_dir };

	if (options_apply(&reception->settings, options, error) < 0 ||
	    settings_check(&reception->settings, error) < 0 || choose_output(reception, error) < 0)
		return -1;

	block_signals(reception);
	state_find_own(reception->state_dir);
	inbox.progress = reception->progress =
		progress_new(STATE_STARTING, show_changes, reception, error);
	if (reception->progress)
		reception->receiver = receiver_new(&inbox, error);
	return reception->receiver ? 0 : -1;
}

static void free_reception(struct reception *reception)
{
	receiver_free(reception->receiver);
	progress_free(reception->progress);
	settings_clear(&reception->settings);
	strlist_clear(&reception->warnings_shown);
	json_decref(reception->last_file);
	pthread_mutex_destroy(&reception->lock);
	free(reception);
}

struct reception *reception_open(const struct invocation *invocation, const struct strlist *options,
				 struct error *error)
{
	struct reception *reception = alloc_zeroed(sizeof(*reception), error);

	if (!reception)
		return NULL;

	reception->invocation = invocation;
	pthread_mutex_init(&reception->lock, NULL);
	settings_init(&reception->settings);
	if (set_up(reception, options, error) == 0)
		return reception;

	free_reception(reception);
	return NULL;
}

static void *watch_signals(void *argument)
{
	const struct timespec tick = { .tv_nsec = TICK_MS * 1000000L };
	struct reception *reception = argument;

	for (int signal = 0; !reception->closing;
	     signal = sigtimedwait(&reception->signals, NULL, &tick))
		reception->watch(reception->context, MAX(signal, 0));
	return NULL;
}

int reception_watch(struct reception *reception, void (*watch)(void *context, int signal),
		    void *context, struct error *error)
{
	reception->watch = watch;
	reception->context = context;
	if (thread_start(&reception->watcher, "flyrec-signals", watch_signals, reception, error) ==
	    0)
		return 0;

	reception->watch = NULL;
	return -1;
}

bool reception_run(struct reception *reception, int fd, struct error *error)
{
	struct status status;

	receiver_run(reception->receiver, fd);
	status = progress_get(reception->progress);
	*error = status.error;
	return status.reason != END_MAX_SIZE;
}

bool reception_has_begun(struct reception *reception)
{
	return progress_get(reception->progress).started_at != 0;
}

void reception_stop(struct reception *reception)
{
	progress_end(reception->progress, END_STOPPED, NULL);
}

/* The last file's result, with the totals and the error of the whole. */
static void print_object(struct reception *reception, int command_status, const struct error *error)
{
	json_auto_t *whole = describe(reception, reception->progress);
	json_t *result = reception->last_file;

	json_object_set(result, "total", json_object_get(whole, "total"));
	if (error_is_set(error))
		json_object_set_new(result, "error", json_string(error->message));
	if (reception->invocation->host)
		json_object_set_new(result, "command_status",
				    command_status < 0 ? json_null() :
							 json_integer(command_status));
	print_json(result);
}

static int conclude(struct reception *reception, int command_status, struct error *error)
{
	const struct invocation *invocation = reception->invocation;
	struct status status = progress_get(reception->progress);

	if (!reception->last_file && !error_is_set(error))
		error_set(error, "the stream has ended without a file");

	if (invocation->json && reception->last_file)
		print_object(reception, command_status, error);
	else if (status.files > 1 && !invocation->quiet)
		print_line(stderr,
			   "In all, %" PRIu64 " files with %" PRIu64 " events, %s%" PRIu64 " lost",
			   status.files, status.saved.events, status.inexact_at ? "at least " : "",
			   status.saved.lost);
	if (!error_is_set(error))
		return reception->status;

	/* The result of the file that this error cut short has shown it already. */
	if (strcmp(error->message, field_text(reception->last_file, "error")) == 0 &&
	    reception->status == STATUS_FAILED)
		*error = (struct error){ 0 };
	return STATUS_FAILED;
}

int reception_close(struct reception *reception, int command_status, struct error *error)
{
	int status;

	if (!reception)
		return status_of_error(error);

	reception->closing = true;
	if (reception->watch) {
		// NOLINTNEXTLINE(bugprone-bad-signal-to-kill-thread,cert-pos44-c): it waits for it
		pthread_kill(reception->watcher, SIGTERM);
		pthread_join(reception->watcher, NULL);
	}

	status = conclude(reception, command_status, error);
	free_reception(reception);
	return status;
}
