/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sessions/messages.h"

#include <inttypes.h>
#include <string.h>
#include <syslog.h>

#include "base/text.h"
#include "base/units.h"

#define TEXT_SIZE (PATH_MAX + 512)

static PRINTF_LIKE(5) void publish(struct bus *bus, struct bus_message message, const char *kind,
				   int priority, const char *format, ...)
{
	char text[TEXT_SIZE];

	TEXT_FROM_ARGUMENTS(text, format);
	message.kind = kind;
	message.priority = priority;
	message.text = text;
	bus_publish(bus, &message);
}

static int first_line_length(const struct error *error)
{
	return (int)strcspn(error->message, "\n");
}

void messages_publish_start(struct bus *bus, struct bus_message about, const struct status *status)
{
	const char *when = status->state == STATE_WAITING ? " once its trigger fires" : "";
	char text[TEXT_SIZE];

	about.file = status->flight ? NULL : status->file;
	if (status->resumed_from) {
		publish(bus, about, "resumed", LOG_INFO, "going on with %s",
			status->flight ? "its window" : status->file);
		return;
	}
	if (status->flight)
		publish(bus, about, "started", LOG_INFO, "keeping a window in memory%s", when);
	else
		publish(bus, about, "started", LOG_INFO, "recording to %s%s", status->file, when);

	gap_describe(&status->gap, text);
	if (text[0])
		publish(bus, about, "gap", LOG_WARNING, "%s", text);
}

void messages_publish_warning(struct bus *bus, struct bus_message about, const char *warning)
{
	publish(bus, about, "warning", LOG_WARNING, "%s", warning);
}

static void publish_file(struct bus *bus, struct bus_message about)
{
	struct status file = progress_get(about.notice->file);

	about.file = file.file;
	about.trigger = file.trigger;
	about.counts = file.total;

	if (file.state == STATE_COMPLETE) {
		publish(bus, about, "completed", LOG_INFO,
			"completed %s (%s): %s, %" PRIu64 " events, %s%" PRIu64 " lost", file.file,
			end_reason_name(file.reason), units_size(file.total.bytes).text,
			file.total.events, file.lost_exact ? "" : "at least ", file.total.lost);
	} else {
		publish(bus, about, "failed", LOG_DEBUG, "a file was not saved: %.*s",
			first_line_length(&file.error), file.error.message);
	}
}

void messages_publish_notice(struct bus *bus, struct bus_message about, const struct notice *notice)
{
	about.notice = notice;
	if (notice->kind == NOTICE_FILE) {
		publish_file(bus, about);
	} else if (notice->kind == NOTICE_COPY) {
		publish(bus, about, "copied", LOG_DEBUG, "copied its window for a reader");
	} else if (notice->kind == NOTICE_WARNING) {
		messages_publish_warning(bus, about, notice->text);
	} else if (notice->kind == NOTICE_GAP) {
		publish(bus, about, "gap", LOG_WARNING, "%s", notice->text);
	} else if (notice->kind == NOTICE_DELETED) {
		publish(bus, about, "deleted", LOG_INFO, "%s", notice->text);
	} else if (notice->kind == NOTICE_STATE_LOST) {
		messages_publish_warning(
			bus, about,
			"something emptied the state directory; the session is stored again, but its earlier files escape retention and hooks");
	} else if (notice->kind == NOTICE_TRIGGERED) {
		about.trigger = notice->text;
		publish(bus, about, "triggered", LOG_NOTICE, "triggered by %s", notice->text);
	} else {
		about.counts.lost = notice->lost;
		publish(bus, about, "lost", LOG_DEBUG, "lost %" PRIu64 " events", notice->lost);
	}
}

void messages_publish_change(struct bus *bus, struct bus_message about, const char *marker,
			     const struct error *failure)
{
	const char *change = marker + strlen("flyrec: ");

	if (error_is_set(failure))
		publish(bus, about, "warning", LOG_WARNING, "unchanged by %s: %.*s", change,
			first_line_length(failure), failure->message);
	else
		publish(bus, about, "changed", LOG_INFO, "%s", change);
}

void messages_publish_end(struct bus *bus, struct bus_message about, const struct status *status)
{
	about.counts = status_session_total(status);
	publish(bus, about, "ended", LOG_DEBUG, "ended (%s)%s%.*s", end_reason_name(status->reason),
		error_is_set(&status->error) ? ": " : "", first_line_length(&status->error),
		status->error.message);
}
