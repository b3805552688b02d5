/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "session-log.h"

#include <inttypes.h>

#include "base/units.h"
#include "describe.h"
#include "log.h"

static void log_result(const struct session *session, const struct report *report)
{
	struct report_cpu total = report_total(report);
	char advice[256];

	log_line(LOG_INFO, "%s: completed %s (%s): %s, %" PRIu64 " events, %s%" PRIu64 " lost",
		 session->name, report->file, end_reason_name(report->reason),
		 units_size(total.bytes).text, total.events, report->lost_exact ? "" : "at least ",
		 total.lost);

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

void session_log_news(struct session *session, const struct report *report)
{
	/* A private daemon shares a terminal with the client, which tells of its own session. */
	if (daemon_is_private(session->daemon) && session->origin == ORIGIN_RECORD)
		return;

	if (report->started_at && !session->began)
		log_line(LOG_INFO, "%s: recording to %s", session->name, report->file);

	while (session->warnings_logged < report->warning_count)
		log_line(LOG_WARNING, "%s: %s", session->name,
			 report->warnings[session->warnings_logged++]);

	if (report->state == STATE_COMPLETE || report->state == STATE_FAILED)
		log_error(session->name, &report->error);
	if (report->state == STATE_COMPLETE)
		log_result(session, report);
}
