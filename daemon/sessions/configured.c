/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sessions/configured.h"

#include <syslog.h>
#include <unistd.h>

#include "core/log.h"
#include "protocol/protocol.h"

static struct session *find_active(struct sessions *sessions, const char *name)
{
	struct session *session = sessions_find(sessions, name);

	return session && session_is_active(session) ? session : NULL;
}

static void start(struct sessions *sessions, const char *name)
{
	const struct credentials self = { .uid = geteuid(), .gid = getegid() };
	struct session_request request = { .name = name,
					   .origin = ORIGIN_CONFIGURATION,
					   .owner = &self };
	struct error error = { 0 };

	if (!sessions_start(sessions, &request, &error))
		log_error(name, &error);
}

void configured_autostart(struct sessions *sessions, const struct config *config)
{
	for (size_t i = 0; i < config->session_count; i++)
		if (config->sessions[i].autostart)
			start(sessions, config->sessions[i].name);
}

static void signal_session(struct sessions *sessions, const char *name, bool to_start, bool to_stop)
{
	struct session *session = find_active(sessions, name);

	if (session && session_origin(session) == ORIGIN_RECORD) {
		log_line(LOG_NOTICE, "%s: signals do not act on `flyrec record`", name);
	} else if (session && to_stop) {
		session_stop(session, END_STOPPED);
		if (to_start)
			start(sessions, name);
	} else if (!session && to_start) {
		start(sessions, name);
		session = find_active(sessions, name);
		if (session && to_stop)
			session_stop_once_begun(session);
	} else {
		log_line(LOG_INFO, "%s: %s", name, session ? "running already" : "not running");
	}
}

void configured_signal(struct sessions *sessions, const struct config *config, bool to_start,
		       bool to_stop)
{
	bool any = false;

	for (size_t i = 0; i < config->session_count; i++) {
		if (config->sessions[i].signals) {
			signal_session(sessions, config->sessions[i].name, to_start, to_stop);
			any = true;
		}
	}

	if (!any)
		signal_session(sessions, DEFAULT_SESSION, to_start, to_stop);
}

/* A session that a client started is the client's, whatever becomes of its section. */
static void apply_section(struct sessions *sessions, const char *name,
			  const struct session_config *old, const struct session_config *now)
{
	bool changed = !old || !now || !strlist_equal(&old->options, &now->options) ||
		       !old->hook.count != !now->hook.count;
	struct session *session = find_active(sessions, name);

	if (session && session_origin(session) == ORIGIN_CONFIGURATION && changed) {
		session_stop(session, END_STOPPED);
		if (now)
			start(sessions, name);
	} else if (!session && now && now->autostart && (changed || !old->autostart)) {
		start(sessions, name);
	}
}

void configured_apply(struct sessions *sessions, const struct config *before,
		      const struct config *now)
{
	for (size_t i = 0; i < before->session_count; i++)
		if (!config_find(now, before->sessions[i].name))
			apply_section(sessions, before->sessions[i].name, &before->sessions[i],
				      NULL);

	for (size_t i = 0; i < now->session_count; i++)
		apply_section(sessions, now->sessions[i].name,
			      config_find(before, now->sessions[i].name), &now->sessions[i]);
}

void configured_save_all(struct sessions *sessions, bool flight)
{
	struct session *session = NULL;
	struct error error;
	bool any = false;

	while ((session = sessions_next(sessions, session))) {
		if (!session_is_active(session) || !session_requests(session) ||
		    settings_is_flight(session_settings(session)) != flight)
			continue;

		any = true;
		if (!requests_save(session_requests(session), NULL, &error))
			log_error(session_name(session), &error);
	}

	if (!any)
		log_line(LOG_INFO, "there is no session to %s", flight ? "dump" : "rotate");
}
