/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "status/progress.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"

struct queued_notice {
	struct list_link link;
	struct notice notice;
};

struct progress {
	pthread_mutex_t lock;
	struct status status;
	struct list notices;
	struct progress *session; /* the session's progress; itself, unless forked */
	int end_fd;		  /* -1 in a fork */
	void (*notify)(void *context);
	void *context;
};

struct status *progress_lock(struct progress *progress)
{
	pthread_mutex_lock(&progress->lock);
	return &progress->status;
}

void progress_unlock(struct progress *progress)
{
	pthread_mutex_unlock(&progress->lock);
}

void progress_unlock_and_notify(struct progress *progress)
{
	progress_unlock(progress);
	if (progress->notify)
		progress->notify(progress->context);
}

struct progress *progress_new(enum session_state state, void (*notify)(void *context),
			      void *context, struct error *error)
{
	struct progress *progress = alloc_zeroed(sizeof(*progress), error);

	if (!progress)
		return NULL;

	progress->end_fd = io_eventfd(error);
	if (progress->end_fd < 0) {
		free(progress);
		return NULL;
	}

	mutex_init_inheriting(&progress->lock);
	progress->session = progress;
	progress->status.state = state;
	progress->status.lost_exact = true;
	progress->notify = notify;
	progress->context = context;
	return progress;
}

struct progress *progress_fork(struct progress *session, const struct file_order *order,
			       struct error *error)
{
	struct progress *file = calloc(1, sizeof(*file));

	if (!file || !progress_get_with_cpus(session, &file->status)) {
		free(file);
		error_no_memory(error);
		return NULL;
	}

	pthread_mutex_init(&file->lock, NULL);
	file->session = session->session;
	file->end_fd = -1;
	if (order) {
		file->status.reason = order->reason;
		file->status.error = (struct error){ 0 };
		file->status.stopped_at = monotonic_ms();
		memcpy(file->status.trigger, order->trigger.text, sizeof(order->trigger.text));
	}
	return file;
}

static void destroy(struct progress *progress)
{
	if (!progress)
		return;

	io_close(&progress->end_fd);
	free(progress->status.cpus);
	pthread_mutex_destroy(&progress->lock);
	free(progress);
}

void progress_free(struct progress *progress)
{
	struct notice notice;

	while (progress && progress_take_notice(progress, &notice))
		destroy(notice.file);
	destroy(progress);
}

static void add_counts(struct cpu_counts *sum, struct cpu_counts counts)
{
	sum->bytes += counts.bytes;
	sum->events += counts.events;
	sum->lost += counts.lost;
	sum->fill_percent = MAX(sum->fill_percent, counts.fill_percent);
}

static struct status copy_status(const struct status *from)
{
	struct status copy = *from;

	copy.cpus = NULL;
	copy.total = (struct cpu_counts){ .bytes = from->header_bytes };
	for (uint32_t cpu = 0; cpu < from->cpu_count; cpu++)
		add_counts(&copy.total, from->cpus[cpu]);
	return copy;
}

struct status progress_get(struct progress *progress)
{
	GUARD(&progress->lock);

	return copy_status(&progress->status);
}

bool progress_get_with_cpus(struct progress *progress, struct status *status)
{
	*status = copy_status(progress_lock(progress));
	status->cpus = calloc(status->cpu_count + 1, sizeof(*status->cpus));
	for (uint32_t cpu = 0; status->cpus && cpu < status->cpu_count; cpu++)
		status->cpus[cpu] = progress->status.cpus[cpu];
	progress_unlock(progress);
	return status->cpus != NULL;
}

void progress_post(struct progress *progress, const struct notice *notice)
{
	struct queued_notice *queued = malloc(sizeof(*queued));

	if (!queued) {
		progress_free(notice->file);
		return;
	}

	queued->notice = *notice;
	progress_lock(progress);
	list_append(&progress->notices, &queued->link, queued);
	progress_unlock_and_notify(progress);
}

bool progress_take_notice(struct progress *progress, struct notice *notice)
{
	GUARD(&progress->lock);
	struct queued_notice *queued = list_pop(&progress->notices);

	if (!queued)
		return false;

	*notice = queued->notice;
	free(queued);
	return true;
}

int progress_set_cpu_count(struct progress *progress, uint32_t count, struct error *error)
{
	struct cpu_counts *cpus = calloc(count, sizeof(*cpus));

	if (!cpus)
		return error_no_memory(error);

	GUARD(&progress->lock);
	free(progress->status.cpus);
	progress->status.cpus = cpus;
	progress->status.cpu_count = count;
	return 0;
}

void progress_set_counts(struct progress *progress, uint32_t streams,
			 struct cpu_counts (*count_stream)(void *context, uint32_t stream),
			 void *context)
{
	struct status *status = progress_lock(progress);

	memset(status->cpus, 0, status->cpu_count * sizeof(*status->cpus));
	for (uint32_t stream = 0; stream < streams; stream++)
		add_counts(&status->cpus[stream % status->cpu_count],
			   count_stream(context, stream));
	progress_unlock(progress);
}

void progress_set_file(struct progress *progress, const char *path, uint64_t header_bytes)
{
	text_format(progress_lock(progress)->file, PATH_MAX, "%s", path);
	progress->status.header_bytes = header_bytes;
	progress_unlock(progress);
}

void progress_set_contents(struct progress *progress, const struct header *header)
{
	progress_lock(progress)->latency = header->latency;
	memcpy(progress->status.trigger, header->trigger.text, sizeof(header->trigger.text));
	progress_unlock(progress);
}

void progress_set_state(struct progress *progress, enum session_state state, bool released)
{
	struct status *status = progress_lock(progress);

	if (state >= STATE_WAITING && state <= STATE_PAUSED && !status->started_at) {
		status->checkpoint_at = monotonic_ms();
		status->started_at = status->resumed_from ? status->resumed_from : monotonic_ms();
		if (!status->gap.until_ms)
			status->gap.until_ms = realtime_ms();
	}
	if (state == STATE_FINISHING && !status->stopped_at)
		status->stopped_at = monotonic_ms();

	status->state = state;
	status->released = released;
	progress_unlock_and_notify(progress);
}

/* Returns whether the warning was added to the status. Sets *@known if it was there already. */
static bool list_warning(struct status *status, const char *warning, bool *known)
{
	for (uint32_t i = 0; i < status->warning_count; i++)
		*known |= strcmp(status->warnings[i], warning) == 0;
	if (*known || status->warning_count == STATUS_MAX_WARNINGS)
		return false;

	if (status->warning_count == STATUS_MAX_WARNINGS - 1)
		warning = "there are more warnings in the daemon's log";
	text_format(status->warnings[status->warning_count++], STATUS_WARNING_SIZE, "%s", warning);
	return status->warning_count < STATUS_MAX_WARNINGS;
}

void progress_add_warning(struct progress *progress, bool each_time, const char *format, ...)
{
	struct notice notice = { .kind = NOTICE_WARNING };
	bool known = false, listed;

	TEXT_FROM_ARGUMENTS(notice.text, format);
	text_make_printable(notice.text);

	listed = list_warning(progress_lock(progress), notice.text, &known);
	progress_unlock_and_notify(progress);
	if (!listed && (!known || each_time))
		progress_post(progress->session, &notice);
}

void progress_lose_count(struct progress *progress)
{
	struct status *status = progress_lock(progress);

	status->lost_exact = false;
	status->inexact_at = monotonic_ms();
	progress_unlock(progress);
}

void progress_begin_file(struct progress *progress, uint64_t time)
{
	struct status *status = progress_lock(progress);

	status->lost_exact = !status->inexact_at || status->inexact_at < time;
	status->died_in_queue = 0;
	status->receiver_was_away = false;
	progress_unlock(progress);
}

/* Whether only the recorder is to end, and not its session. */
static bool is_detach(enum end_reason reason)
{
	return reason == END_HANDOVER || reason == END_CHANGE;
}

bool progress_end_is_asked(struct progress *progress)
{
	GUARD(&progress->lock);

	return progress->status.reason != END_NONE && !is_detach(progress->status.reason);
}

bool progress_detach_is_asked(struct progress *progress)
{
	GUARD(&progress->lock);

	return is_detach(progress->status.reason);
}

void progress_cancel_detach(struct progress *progress)
{
	eventfd_t count;
	GUARD(&progress->lock);

	progress->status.released = false;
	if (is_detach(progress->status.reason)) {
		progress->status.reason = END_NONE;
		eventfd_read(progress->end_fd, &count);
	}
}

bool progress_is_exact(struct progress *progress)
{
	GUARD(&progress->lock);

	return progress->status.lost_exact;
}

void progress_end(struct progress *progress, enum end_reason reason, const struct error *error)
{
	struct status *status = progress_lock(progress);

	/* --max-size overrides an earlier reason, since it explains missing last events. */
	if (!error_is_set(&status->error) &&
	    (status->reason == END_NONE || is_detach(status->reason) || error ||
	     reason == END_MAX_SIZE)) {
		status->reason = reason;
		if (error)
			status->error = *error;
	}

	if (progress->end_fd >= 0)
		eventfd_write(progress->end_fd, 1);
	progress_unlock(progress);
}

static enum end_reason reason_for(int code)
{
	switch (code) {
	case ENOSPC:
		return END_DISK_FULL;
	case EDQUOT:
		return END_QUOTA;
	case EFBIG:
		return END_FILE_SIZE;
	case EIO:
	case EROFS:
	case ENOTCONN:
	case ESTALE:
		return END_IO_ERROR;
	default:
		return END_ERROR;
	}
}

void progress_fail(struct progress *progress, const struct error *error)
{
	progress_end(progress, reason_for(error->code), error);
}

int progress_end_fd(const struct progress *progress)
{
	return progress->end_fd;
}

void progress_fail_unfinished(struct progress *progress, const char *path,
			      const struct error *cause)
{
	struct status *status;

	progress_fail(progress, cause);
	status = progress_lock(progress);
	text_format(status->file, sizeof(status->file), "%s.part", path);
	if (!text_starts_with(status->error.message, cause->message))
		error_add_line(&status->error, "%s", cause->message);
	error_add_line(&status->error, "to save what was recorded, run `flyrec recover` on %s",
		       status->file);
	status->lost_exact = false;
	progress_unlock(progress);
}

void progress_publish_file(struct progress *file, const char *path, uint64_t ticket, bool unhooked)
{
	struct progress *session = file->session;
	struct notice notice = { .kind = NOTICE_FILE, .ticket = ticket, .last = file == session };
	struct status result = progress_get(file), *status;
	uint64_t files;

	status = progress_lock(session);
	files = status->files += path != NULL;
	status->failed_files += !path;
	status->unhooked_files += unhooked;
	if (!result.lost_exact && result.reason != END_LAST_BOOT)
		status->inexact_at = MAX(status->inexact_at, 1);
	if (path)
		add_counts(&status->saved, result.total);
	if (path && status->flight)
		text_format(status->file, sizeof(status->file), "%s", path);
	progress_unlock(session);

	notice.file = progress_fork(file, NULL, IGNORE_ERROR);
	if (!notice.file)
		return;

	notice.file->status.files = files;
	notice.file->status.state = path ? STATE_COMPLETE : STATE_FAILED;
	progress_post(session, &notice);
}
