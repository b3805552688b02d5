/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "notify/log-lines.h"

#include <inttypes.h>
#include <string.h>
#include <syslog.h>

#include "core/log.h"
#include "sessions/session.h"

static void log_losses(const char *name, const struct status *file)
{
	char advice[256];

	if (!describe_advice(file, advice, sizeof(advice)))
		return;

	for (uint32_t cpu = 0; file->cpus && cpu < file->cpu_count; cpu++)
		if (file->cpus[cpu].events || file->cpus[cpu].lost)
			log_line(LOG_WARNING,
				 "%s: CPU %" PRIu32 ": %" PRIu64 " events, %" PRIu64 " lost", name,
				 cpu, file->cpus[cpu].events, file->cpus[cpu].lost);
	log_line(LOG_WARNING, "%s: %s", name, advice);
}

/* A file that was sent has no path here. */
static void log_how_to_explain(const char *name, const struct status *file)
{
	CLEANUP(buffer_clear) struct buffer word = { 0 };

	if (!file->trigger[0] || !file->records_switches || file->file[0] != '/')
		return;

	buffer_add_shell_word(&word, file->file);
	log_line(LOG_INFO, "%s: explain it with: flyrec why %s", name, buffer_text(&word));
}

/* A file's warnings begin with those of its session, which are logged already. */
static void log_own_problems(const char *name, const struct status *file,
			     const struct status *session)
{
	for (uint32_t i = 0; i < file->warning_count; i++)
		if (i >= session->warning_count ||
		    strcmp(file->warnings[i], session->warnings[i]) != 0)
			log_line(LOG_WARNING, "%s: %s", name, file->warnings[i]);
	log_error(name, &file->error);
}

void log_lines_of_service(UNUSED void *unused, const struct bus_message *message)
{
	struct status session, file = { 0 };

	if (message->session)
		session = progress_get(session_progress(message->session));
	if (message->session && message->notice && message->notice->kind == NOTICE_FILE) {
		progress_get_with_cpus(message->notice->file, &file);
		if (!message->notice->last)
			log_own_problems(message->name, &file, &session);
	}

	if (message->session && strcmp(message->kind, "ended") == 0)
		log_error(message->name, &session.error);
	if (message->priority != LOG_DEBUG)
		log_line(message->priority, "%s: %s", message->name, message->text);
	if (file.state == STATE_COMPLETE) {
		log_losses(message->name, &file);
		log_how_to_explain(message->name, &file);
	}
	free(file.cpus);
}

/* The client sees only the warnings that the status has room for. */
void log_lines_of_private_daemon(void *unused, const struct bus_message *message)
{
	if (!message->session || session_origin(message->session) != ORIGIN_RECORD ||
	    (message->notice && message->notice->kind == NOTICE_WARNING))
		log_lines_of_service(unused, message);
}
