/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sessions/messages.h"

#include <inttypes.h>
#include <string.h>
#include <syslog.h>

#include "base/text.h"
#include "base/units.h"
#include "core/log.h"
#include "notify/index-sweep.h"
#include "notify/metrics.h"
#include "protocol/describe.h"
#include "sessions/sessions.h"
#include "varlink/server.h"

#define TEXT_SIZE (PATH_MAX + 512)

/* A private daemon shares a terminal with the client, which tells of its own session. */
static bool is_logged(const struct session *session)
{
	return !session || !daemon_is_private(session->daemon) || session->origin != ORIGIN_RECORD;
}

void happening_tell(struct daemon *daemon, int priority, const struct happening *happening)
{
	if (priority != LOG_DEBUG && is_logged(happening->session))
		log_line(priority, "%s: %s", happening->name, happening->text);
	control_tell(daemon->control, happening);
	metrics_update(daemon->metrics);
}

static void tell(struct session *session, int priority, struct happening *happening)
{
	happening->session = session;
	happening->name = session->name;
	happening_tell(session->daemon, priority, happening);
}

static void log_losses(const struct session *session, const struct report *report)
{
	char advice[256];

	if (!describe_advice(report, advice, sizeof(advice)))
		return;

	for (uint32_t cpu = 0; cpu < report->cpu_count; cpu++)
		if (report->cpus[cpu].events || report->cpus[cpu].lost)
			log_line(LOG_WARNING,
				 "%s: CPU %" PRIu32 ": %" PRIu64 " events, %" PRIu64 " lost",
				 session->name, cpu, report->cpus[cpu].events,
				 report->cpus[cpu].lost);
	log_line(LOG_WARNING, "%s: %s", session->name, advice);
}

/* A file's report begins with the warnings of its session, which are logged already. */
static void log_own_warnings(const struct session *session, const struct report *file)
{
	const struct report *whole = progress_hold(session->progress);

	for (uint32_t i = 0; i < file->warning_count; i++)
		if (i >= whole->warning_count || strcmp(file->warnings[i], whole->warnings[i]) != 0)
			log_line(LOG_WARNING, "%s: %s", session->name, file->warnings[i]);
	progress_release(session->progress);
}

/* The answer of a `record` is the file that its trigger wrote, and not the one at its end. */
static void keep_first_dump(struct session *session, const struct notice *notice,
			    const struct report *file)
{
	if (session->origin == ORIGIN_RECORD && file->flight && file->files == 1 &&
	    file->state == STATE_COMPLETE && !notice->last)
		session->first_dump = session_describe_file(session, notice->file);
}

/* Nothing else has the file's progress by now, so it needs no holding. */
static void tell_file(struct session *session, const struct notice *notice)
{
	const struct report *file = progress_hold(notice->file);
	struct report_cpu total = report_total(file);
	bool complete = file->state == STATE_COMPLETE;
	char text[TEXT_SIZE];

	progress_release(notice->file);
	if (complete)
		text_format(text, sizeof(text),
			    "completed %s (%s): %s, %" PRIu64 " events, %s%" PRIu64 " lost",
			    file->file, end_reason_name(file->reason), units_size(total.bytes).text,
			    total.events, file->lost_exact ? "" : "at least ", total.lost);
	else
		text_format(text, sizeof(text), "a file was not saved: %.*s",
			    (int)strcspn(file->error.message, "\n"), file->error.message);

	if (is_logged(session) && !notice->last) {
		log_own_warnings(session, file);
		log_error(session->name, &file->error);
	}

	tell(session, complete ? LOG_INFO : LOG_DEBUG,
	     &(struct happening){ .kind = complete ? "completed" : "failed",
				  .text = text,
				  .file = file->file,
				  .trigger = file->trigger,
				  .bytes = total.bytes,
				  .events = total.events,
				  .lost = total.lost,
				  .notice = notice });
	if (is_logged(session) && complete)
		log_losses(session, file);

	keep_first_dump(session, notice, file);
	hooks_notice_file(session->daemon->hooks, session);
	index_sweep_notice_file(session->daemon);
}

static void tell_warning(struct session *session, const char *warning)
{
	tell(session, LOG_WARNING, &(struct happening){ .kind = "warning", .text = warning });
}

static void tell_notice(struct session *session, const struct notice *notice)
{
	char text[TEXT_SIZE];

	if (notice->kind == NOTICE_FILE) {
		tell_file(session, notice);
	} else if (notice->kind == NOTICE_WARNING) {
		/* The client of a private daemon sees only the report's warnings. */
		if (!is_logged(session))
			log_line(LOG_WARNING, "%s: %s", session->name, notice->warning);
		tell_warning(session, notice->warning);
	} else if (notice->kind == NOTICE_TRIGGERED) {
		text_format(text, sizeof(text), "triggered by %s", notice->trigger);
		tell(session, LOG_NOTICE,
		     &(struct happening){
			     .kind = "triggered", .text = text, .trigger = notice->trigger });
	} else {
		text_format(text, sizeof(text), "lost %" PRIu64 " events", notice->lost);
		tell(session, LOG_DEBUG,
		     &(struct happening){ .kind = "lost", .text = text, .lost = notice->lost });
	}
}

static void tell_start(struct session *session, const struct report *report)
{
	char text[TEXT_SIZE];

	if (report->flight)
		text_format(text, sizeof(text), "keeping a window in memory");
	else
		text_format(text, sizeof(text), "recording to %s", report->file);
	if (report->waiting)
		text_format(strchr(text, '\0'), 64, " once its trigger fires");

	tell(session, LOG_INFO,
	     &(struct happening){ .kind = "started",
				  .text = text,
				  .file = report->flight ? NULL : report->file });
}

static void tell_end(struct session *session, const struct report *report)
{
	struct report_cpu total = report_session_total(report);
	char text[TEXT_SIZE];

	if (is_logged(session))
		log_error(session->name, &report->error);

	text_format(text, sizeof(text), "ended (%s)%s%.*s", end_reason_name(report->reason),
		    error_is_set(&report->error) ? ": " : "",
		    (int)strcspn(report->error.message, "\n"), report->error.message);
	tell(session, LOG_DEBUG,
	     &(struct happening){ .kind = "ended",
				  .text = text,
				  .bytes = total.bytes,
				  .events = total.events,
				  .lost = total.lost });
}

/* All news is posted before the last state, so the state is read first. */
void happenings_catch_up(struct session *session)
{
	struct report report = *progress_hold(session->progress);
	bool starts = report.started_at && !session->began,
	     was_running = session_is_running(session);
	struct notice *notice;

	progress_release(session->progress);
	session->began |= starts;
	if (starts) {
		session->state = STATE_RECORDING;
		tell_start(session, &report);
	}

	for (; session->warnings_logged < report.warning_count; session->warnings_logged++)
		tell_warning(session, report.warnings[session->warnings_logged]);

	while ((notice = notice_take(session->progress))) {
		tell_notice(session, notice);
		notice_free(notice);
	}

	session->state = report.state;
	if (was_running && !session_is_running(session))
		tell_end(session, &report);
}
