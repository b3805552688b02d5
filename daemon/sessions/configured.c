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

static void start(struct wanted *wanted, const char *name)
{
	const struct credentials self = { .uid = geteuid(), .gid = getegid() };
	struct session_request request = { .name = name,
					   .origin = ORIGIN_CONFIGURATION,
					   .owner = &self };
	struct error error = { 0 };

	if (!wanted_start(wanted, &request, &error))
		log_error(name, &error);
}

void configured_autostart(struct wanted *wanted, const struct config *config)
{
	for (size_t i = 0; i < config->session_count; i++)
		if (config->sessions[i].autostart)
			start(wanted, config->sessions[i].name);
}

static void signal_session(struct sessions *sessions, struct wanted *wanted, const char *name,
			   bool to_start, bool to_stop)
{
	struct session *session = find_active(sessions, name);

	if (session && session_origin(session) == ORIGIN_RECORD) {
		log_line(LOG_NOTICE, "%s: signals do not act on `flyrec record`", name);
	} else if (session && to_stop) {
		wanted_stop(wanted, session, END_STOPPED);
		if (to_start)
			start(wanted, name);
	} else if (!session && to_start) {
		start(wanted, name);
		session = find_active(sessions, name);
		if (session && to_stop)
			session_stop_once_begun(session);
	} else {
		struct session *failed = to_stop ? sessions_find(sessions, name) : NULL;

		if (failed)
			wanted_stop(wanted, failed, END_STOPPED);
		log_line(LOG_INFO, "%s: %s", name, session ? "running already" : "not running");
	}
}

void configured_signal(struct sessions *sessions, struct wanted *wanted,
		       const struct config *config, bool to_start, bool to_stop)
{
	bool any = false;

	for (size_t i = 0; i < config->session_count; i++) {
		if (config->sessions[i].signals) {
			signal_session(sessions, wanted, config->sessions[i].name, to_start,
				       to_stop);
			any = true;
		}
	}

	if (!any)
		signal_session(sessions, wanted, DEFAULT_SESSION, to_start, to_stop);
}

struct change {
	struct session *stop; /* or NULL */
	bool start;
};

/* A session that a client started is the client's, whatever becomes of its section. */
static struct change plan_change(struct sessions *sessions, const char *name,
				 const struct config *before, const struct config *after)
{
	const struct session_config *old = config_find(before, name),
				    *now = config_find(after, name);
	bool changed = !old || !now || !strlist_equal(&old->options, &now->options) ||
		       !old->hook.count != !now->hook.count;
	struct session *session = find_active(sessions, name);

	if (session && session_origin(session) == ORIGIN_CONFIGURATION && changed)
		return (struct change){ session, now != NULL };
	return (struct change){ NULL,
				!session && now && now->autostart && (changed || !old->autostart) };
}

int configured_check_room(struct sessions *sessions, const struct config *before,
			  const struct config *now, struct error *error)
{
	struct session *session = NULL;
	uint64_t memory = 0;
	size_t count = 0;

	for (size_t i = 0; i < now->session_count; i++) {
		if (plan_change(sessions, now->sessions[i].name, before, now).start) {
			count++;
			memory += config_session_memory(&now->sessions[i]);
		}
	}

	/* Lower limits stop no session that runs. */
	if (!count)
		return 0;

	while ((session = sessions_next(sessions, session))) {
		const char *name = session_name(session);
		bool in_config = config_find(before, name) || config_find(now, name);

		if (session_is_active(session) &&
		    !(in_config && plan_change(sessions, name, before, now).stop)) {
			count++;
			memory += session_memory(session);
		}
	}
	return config_check_room(now, count, memory, error);
}

/* All stops come first, since they make room. */
void configured_apply(struct sessions *sessions, struct wanted *wanted, const struct config *before,
		      const struct config *now)
{
	CLEANUP(strlist_clear) struct strlist starting = { 0 };

	for (size_t i = 0; i < before->session_count + now->session_count; i++) {
		bool is_old = i < before->session_count;
		const char *name = is_old ? before->sessions[i].name :
					    now->sessions[i - before->session_count].name;
		struct change change = { 0 };

		if (!is_old || !config_find(now, name))
			change = plan_change(sessions, name, before, now);

		if (change.stop && change.start)
			session_stop(change.stop, END_STOPPED);
		else if (change.stop)
			wanted_stop(wanted, change.stop, END_STOPPED);
		if (change.start && strlist_add(&starting, name) < 0)
			start(wanted, name);
	}

	for (size_t i = 0; i < starting.count; i++)
		start(wanted, starting.items[i]);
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
