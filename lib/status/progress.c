/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "status/progress.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "status/notice.h"

struct progress {
	pthread_mutex_t lock;
	struct report report;
	struct progress *session; /* of a copy, which has no descriptor */
	int end_fd;
	progress_notify_fn *notify;
	void *context;
};

struct progress *progress_new(enum session_state state, progress_notify_fn *notify, void *context,
			      struct error *error)
{
	struct progress *progress = alloc_zeroed(sizeof(*progress), error);

	if (!progress)
		return NULL;

	progress->end_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (progress->end_fd < 0) {
		error_errno(error, "cannot make an event descriptor");
		free(progress);
		return NULL;
	}

	mutex_init_inheriting(&progress->lock);
	progress->report.state = state;
	progress->report.lost_exact = true;
	progress->notify = notify;
	progress->context = context;
	return progress;
}

struct progress *progress_copy(struct progress *progress, struct error *error)
{
	struct progress *copy = calloc(1, sizeof(*copy));
	const struct report *report = progress_hold(progress);
	struct report_cpu *cpus = copy ? calloc(report->cpu_count + 1, sizeof(*cpus)) : NULL;

	if (cpus) {
		*copy = (struct progress){ .report = *report,
					   .session =
						   progress->session ? progress->session : progress,
					   .end_fd = -1 };
		for (uint32_t cpu = 0; cpu < report->cpu_count; cpu++)
			cpus[cpu] = report->cpus[cpu];
	}
	progress_release(progress);

	if (!cpus) {
		free(copy);
		error_no_memory(error);
		return NULL;
	}

	pthread_mutex_init(&copy->lock, NULL);
	copy->report.notice = (struct list){ 0 };
	copy->report.cpus = cpus;
	return copy;
}

void progress_describe_file(struct progress *progress, const struct file_order *order)
{
	struct report *report = progress_hold(progress);

	report->reason = order->reason;
	report->error = (struct error){ 0 };
	report->stopped_at = monotonic_ms();
	memcpy(report->trigger, order->trigger, sizeof(report->trigger));
	progress_release(progress);
}

/* A session's news is taken before its progress is freed. */
void progress_free(struct progress *progress)
{
	if (!progress)
		return;

	io_close(&progress->end_fd);
	free(progress->report.cpus);
	pthread_mutex_destroy(&progress->lock);
	free(progress);
}

struct report *progress_hold(struct progress *progress)
{
	pthread_mutex_lock(&progress->lock);
	return &progress->report;
}

void progress_release(struct progress *progress)
{
	pthread_mutex_unlock(&progress->lock);
}

void progress_release_and_notify(struct progress *progress)
{
	progress_release(progress);
	if (progress->notify)
		progress->notify(progress->context);
}

int progress_set_cpu_count(struct progress *progress, uint32_t count, struct error *error)
{
	struct report_cpu *cpus = calloc(count, sizeof(*cpus));
	struct report *report;

	if (!cpus)
		return error_no_memory(error);

	report = progress_hold(progress);
	free(report->cpus);
	report->cpus = cpus;
	report->cpu_count = count;
	progress_release(progress);
	return 0;
}

void progress_set_file(struct progress *progress, const char *path)
{
	struct report *report = progress_hold(progress);

	text_format(report->file, sizeof(report->file), "%s", path);
	progress_release(progress);
}

void progress_set_state(struct progress *progress, enum session_state state)
{
	struct report *report = progress_hold(progress);

	if (state == STATE_RECORDING)
		report->started_at = report->checkpoint_at = monotonic_ms();
	if (state == STATE_FINISHING)
		report->stopped_at = monotonic_ms();
	report->state = state;
	progress_release_and_notify(progress);
}

/* Returns whether the warning is in the report only now. */
static bool list_warning(struct report *report, const char *warning, bool *known)
{
	for (uint32_t i = 0; i < report->warning_count; i++)
		*known |= strcmp(report->warnings[i], warning) == 0;
	if (*known || report->warning_count == REPORT_MAX_WARNINGS)
		return false;

	if (report->warning_count == REPORT_MAX_WARNINGS - 1)
		warning = "there are more warnings in the daemon's log";
	text_format(report->warnings[report->warning_count++], REPORT_WARNING_SIZE, "%s", warning);
	return report->warning_count < REPORT_MAX_WARNINGS;
}

__attribute__((format(printf, 3, 0))) static void warn(struct progress *progress, bool each_time,
						       const char *format, va_list args)
{
	struct notice notice = { .kind = NOTICE_WARNING };
	bool known = false, listed;

	vsnprintf(notice.warning, sizeof(notice.warning), format, args);
	text_make_printable(notice.warning);

	listed = list_warning(progress_hold(progress), notice.warning, &known);
	progress_release_and_notify(progress);
	if (!listed && (!known || each_time))
		notice_post(progress->session ? progress->session : progress, &notice);
}

void progress_warn(struct progress *progress, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	warn(progress, false, format, args);
	va_end(args);
}

void progress_warn_each_time(struct progress *progress, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	warn(progress, true, format, args);
	va_end(args);
}

void progress_note_checkpoint(struct progress *progress, uint64_t time)
{
	progress_hold(progress)->checkpoint_at = time;
	progress_release(progress);
}

void progress_lose_count(struct progress *progress)
{
	struct report *report = progress_hold(progress);

	report->lost_exact = false;
	report->inexact_at = monotonic_ms();
	progress_release(progress);
}

void progress_begin_file(struct progress *progress, uint64_t time)
{
	struct report *report = progress_hold(progress);

	report->lost_exact = !report->inexact_at || report->inexact_at < time;
	progress_release(progress);
}

bool progress_end_is_asked(struct progress *progress)
{
	bool asked = progress_hold(progress)->reason != END_NONE;

	progress_release(progress);
	return asked;
}

bool progress_is_exact(struct progress *progress)
{
	bool exact = progress_hold(progress)->lost_exact;

	progress_release(progress);
	return exact;
}

void progress_end(struct progress *progress, enum end_reason reason, const struct error *error)
{
	struct report *report = progress_hold(progress);

	/* A limit that is met while the last events are written explains their absence. */
	if (!error_is_set(&report->error) &&
	    (report->reason == END_NONE || error || reason == END_MAX_SIZE)) {
		report->reason = reason;
		if (error)
			report->error = *error;
	}

	progress_release(progress);
	if (progress->end_fd >= 0)
		eventfd_write(progress->end_fd, 1);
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

const char *session_state_name(enum session_state state)
{
	static const char *const names[] = {
		[STATE_STARTING] = "starting",	 [STATE_RECORDING] = "recording",
		[STATE_FINISHING] = "finishing", [STATE_RECOVERING] = "recovering",
		[STATE_COMPLETE] = "complete",	 [STATE_FAILED] = "failed",
	};

	return names[state];
}

const char *end_reason_name(enum end_reason reason)
{
	static const char *const names[] = {
		[END_NONE] = NULL,
		[END_STOPPED] = "stopped",
		[END_SHUTDOWN] = "shutdown",
		[END_RECOVERED] = "recovered",
		[END_DURATION] = "duration",
		[END_MAX_SIZE] = "max-size",
		[END_MIN_FREE] = "min-free",
		[END_DISK_FULL] = "disk-full",
		[END_QUOTA] = "quota",
		[END_FILE_SIZE] = "file-size",
		[END_IO_ERROR] = "io-error",
		[END_ERROR] = "error",
		[END_TRIGGER] = "trigger",
		[END_DUMP] = "dump",
		[END_ROTATE] = "rotate",
		[END_ROTATE_SIZE] = "rotate-size",
		[END_ROTATE_TIME] = "rotate-time",
		[END_LAST_BOOT] = "last-boot",
	};

	return names[reason];
}

struct report_cpu report_session_total(const struct report *report)
{
	if (report->state == STATE_COMPLETE)
		return report->saved;

	return (struct report_cpu){
		.bytes = MAX(report->saved.bytes, report->drained.bytes),
		.events = MAX(report->saved.events, report->drained.events),
		.lost = MAX(report->saved.lost, report->drained.lost),
	};
}

struct report_cpu report_total(const struct report *report)
{
	struct report_cpu total = { .bytes = report->header_bytes };

	for (uint32_t cpu = 0; cpu < report->cpu_count; cpu++) {
		total.bytes += report->cpus[cpu].bytes;
		total.events += report->cpus[cpu].events;
		total.lost += report->cpus[cpu].lost;
		total.fill_percent = MAX(total.fill_percent, report->cpus[cpu].fill_percent);
	}

	return total;
}
