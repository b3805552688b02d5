/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "notify/hooks.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>
#include <syslog.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "core/log.h"
#include "notify/hook-program.h"
#include "state/retention.h"

#define FIRST_RETRY_S 1
#define RETRY_FACTOR 4
#define LONGEST_RETRY_S 600

struct hook {
	struct hook *next;
	struct hooks *hooks;
	char name[SESSION_NAME_MAX + 1];
	struct hook_counts counts;
	struct event *retry;
	unsigned int failures; /* of the oldest file that waits */
	bool running;
	bool more_may_wait;
	uint64_t keep_files; /* the session's retention, applied again after a hook */
	uint64_t keep_size;
};

struct hooks {
	struct runtime *runtime;
	struct metrics *metrics;
	struct subscription subscription;
	struct hook *first;
	int cancel_fd;
	bool cancelled;
};

/* All that a job needs, since a reload may replace the configuration meanwhile. */
struct hook_run {
	struct hook *hook;
	struct strlist command;
	struct hook_program program;
	struct retention retention;
	bool last_attempt;

	char file[PATH_MAX]; /* "" if none waited */
	struct error error;
	struct error trouble; /* with the file index, not with the program */
};

static void log_deletion(void *name, const char *sentence)
{
	log_line(LOG_INFO, "%s: %s", (const char *)name, sentence);
}

static void run_for(struct hook_run *run, const struct file_index *file_index,
		    const struct indexed_file *file)
{
	text_format(run->file, sizeof(run->file), "%s", file->path);
	run->program.file = file;
	if (hook_program_run(&run->program, &run->error) < 0 &&
	    (run->error.code == ECANCELED || !run->last_attempt))
		return;

	if (file_index_settle(file_index, file, &run->trouble) == 0)
		retention_apply(&run->retention, 0, IGNORE_ERROR);
}

static void work(void *context)
{
	const struct credentials self = { .uid = geteuid(), .gid = getegid() };
	struct hook_run *run = context;
	CLEANUP(file_index_clear) struct file_index file_index = { .dir_fd = -1 };

	run->retention.owner = &self;
	file_index_load(&file_index, run->retention.state_dir, run->retention.session,
			&run->trouble);
	for (size_t i = 0; i < file_index.count && !run->file[0] && !error_is_set(&run->trouble);
	     i++)
		if (file_index.files[i].pending && file_index.files[i].owner == self.uid)
			run_for(run, &file_index, &file_index.files[i]);
	run->retention.owner = NULL;
}

static void publish_failure(const struct hook_run *run)
{
	const char *next = run->last_attempt ? "giving up" : "trying again";
	char text[PATH_MAX + sizeof(run->error.message)];

	if (run->error.code == ECANCELED)
		next = "the next start runs it again";
	text_format(text, sizeof(text), "on-complete failed for %s: %s; %s", run->file,
		    run->error.message, next);
	bus_publish(&run->hook->hooks->runtime->bus, &(struct bus_message){ .kind = "hook-failed",
									    .priority = LOG_WARNING,
									    .name = run->hook->name,
									    .text = text,
									    .file = run->file });
}

static void retry_later(struct hook *hook)
{
	struct timeval delay = { .tv_sec = FIRST_RETRY_S };

	for (unsigned int i = 1; i < hook->failures; i++)
		delay.tv_sec = MIN(delay.tv_sec * RETRY_FACTOR, LONGEST_RETRY_S);
	event_add(hook->retry, &delay);
}

static void run_next(struct hook *hook);

static void conclude(void *context)
{
	struct hook_run *run = context;
	struct hook *hook = run->hook;
	bool failed = error_is_set(&run->error);

	hook->running = false;
	hook->counts.succeeded += run->file[0] && !failed;
	hook->counts.failed += failed;
	hook->counts.abandoned += failed && run->last_attempt && run->error.code != ECANCELED;
	hook->failures = failed && !run->last_attempt ? hook->failures + 1 : 0;
	if (failed)
		publish_failure(run);
	else if (run->file[0])
		metrics_update(hook->hooks->metrics);

	log_error(hook->name, &run->trouble);
	if (hook->failures)
		retry_later(hook);
	else if (!error_is_set(&run->trouble) && (run->file[0] || hook->more_may_wait))
		run_next(hook);

	strlist_clear(&run->command);
	free(run);
}

static void run_next(struct hook *hook)
{
	const struct runtime *runtime = hook->hooks->runtime;
	const struct session_config *config = config_find(&runtime->config, hook->name);
	struct error error;
	struct hook_run *run;

	hook->more_may_wait = hook->running;
	if (hook->running || hook->hooks->cancelled || !config || !config->hook.count ||
	    event_pending(hook->retry, EV_TIMEOUT, NULL))
		return;

	error_no_memory(&error);
	run = calloc(1, sizeof(*run));
	if (run) {
		run->hook = hook;
		run->program =
			(struct hook_program){ &run->command, NULL, hook->failures + 1,
					       config->hook_timeout_ms, hook->hooks->cancel_fd };
		run->retention = (struct retention){
			.state_dir = runtime->state_dir,
			.session = hook->name,
			.keep_files = hook->keep_files,
			.keep_size = hook->keep_size,
			.spares_pending = true,
			.deleted = log_deletion,
			.context = hook->name,
		};
		run->last_attempt = hook->failures >= config->hook_retries;
		hook->running = strlist_add_all(&run->command, &config->hook) == 0 &&
				loop_start_job(runtime->loop, work, conclude, run, &error) == 0;
	}
	if (hook->running)
		return;

	log_error(hook->name, &error);
	retry_later(hook);
	if (run)
		strlist_clear(&run->command);
	free(run);
}

static void retry(UNUSED evutil_socket_t fd, UNUSED short what, void *hook)
{
	run_next(hook);
}

static struct hook *find(const struct hooks *hooks, const char *name)
{
	struct hook *hook = hooks->first;

	while (hook && strcmp(hook->name, name) != 0)
		hook = hook->next;
	return hook;
}

/* Returns NULL for a session without a hook. If out of memory, its files wait for the next call. */
static struct hook *obtain(struct hooks *hooks, const char *name)
{
	const struct session_config *config = config_find(&hooks->runtime->config, name);
	struct hook *hook = find(hooks, name);

	if (hook || !config || !config->hook.count)
		return hook;

	hook = calloc(1, sizeof(*hook));
	if (hook)
		hook->retry = event_new(loop_base(hooks->runtime->loop), -1, 0, retry, hook);
	if (!hook || !hook->retry) {
		free(hook);
		return NULL;
	}

	text_format(hook->name, sizeof(hook->name), "%s", name);
	hook->hooks = hooks;
	hook->next = hooks->first;
	hooks->first = hook;
	return hook;
}

void hooks_resume(struct hooks *hooks)
{
	const struct config *config = &hooks->runtime->config;

	for (size_t i = 0; i < config->session_count; i++) {
		struct hook *hook = obtain(hooks, config->sessions[i].name);

		if (hook)
			run_next(hook);
	}
}

static void receive(void *hooks, const struct bus_message *message)
{
	struct hook *hook =
		message->notice && message->notice->file ? obtain(hooks, message->name) : NULL;
	const struct settings *settings;

	if (!hook)
		return;

	settings = session_settings(message->session);
	if (settings->has_hook) {
		hook->keep_files = (uint64_t)settings->keep_files;
		hook->keep_size = settings->keep_size;
	}
	run_next(hook);
}

void hooks_cancel(struct hooks *hooks)
{
	hooks->cancelled = true;
	eventfd_write(hooks->cancel_fd, 1);
}

struct hook_counts hooks_count(const struct hooks *hooks, const char *name)
{
	const struct hook *hook = find(hooks, name);

	return hook ? hook->counts : (struct hook_counts){ 0 };
}

struct hooks *hooks_open(struct runtime *runtime, struct metrics *metrics, struct error *error)
{
	struct hooks *hooks = alloc_zeroed(sizeof(*hooks), error);

	if (hooks)
		*hooks = (struct hooks){ .runtime = runtime,
					 .metrics = metrics,
					 .cancel_fd = io_eventfd(error) };
	if (!hooks || hooks->cancel_fd < 0) {
		free(hooks);
		return NULL;
	}

	bus_subscribe(&runtime->bus, &hooks->subscription, receive, hooks);
	return hooks;
}

void hooks_close(struct hooks *hooks)
{
	struct hook *hook;

	if (!hooks)
		return;

	while ((hook = hooks->first)) {
		hooks->first = hook->next;
		event_free(hook->retry);
		free(hook);
	}
	io_close(&hooks->cancel_fd);
	free(hooks);
}
