/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sessions/configured.h"

#include <syslog.h>
#include <unistd.h>

#include "core/log.h"
#include "protocol/protocol.h"
#include "sessions/session-change.h"

static struct session *find_active(struct sessions *sessions, const char *name)
{
	struct session *session = sessions_find(sessions, name);

	return session && session_is_active(session) ? session : NULL;
}

void configured_start(struct wanted *wanted, const char *name)
{
	const struct credentials self = { .uid = geteuid(), .gid = getegid() };
	struct session_request request = { .name = name,
					   .origin = ORIGIN_CONFIGURATION,
					   .owner = &self };
	struct error error = { 0 };

	if (!wanted_start(wanted, &request, &error))
		log_error(name, &error);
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
			configured_start(wanted, name);
	} else if (!session && to_start) {
		configured_start(wanted, name);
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

void configured_signal(struct sessions *sessions, struct wanted *wanted, bool to_start,
		       bool to_stop)
{
	const struct config *config = &sessions_runtime(sessions)->config;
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

/* A reload leaves a session alone if a client started it, even if its section changes. */
struct configured_step configured_plan(struct sessions *sessions, const char *name,
				       const struct config *before, const struct config *after)
{
	const struct session_config *old = config_find(before, name),
				    *now = config_find(after, name);
	struct session *session = find_active(sessions, name);
	const struct session_spec *spec = session ? session_spec(session) : NULL;

	if (!session)
		return (struct configured_step){ .start = now && now->autostart &&
							  (!old || !old->autostart ||
							   !strlist_equal(&old->options,
									  &now->options) ||
							   !old->hook.count != !now->hook.count) };

	/* SIGUSR1 starts the default session even without a section. */
	if (!spec->unattended || (!now && !old && !spec->configured.count))
		return (struct configured_step){ 0 };
	if (!now || spec->has_hook != (now->hook.count > 0))
		return (struct configured_step){ .stop = session, .start = now != NULL };
	if (strlist_equal(&spec->configured, &now->options))
		return (struct configured_step){ 0 };
	if (session_can_change(session, &now->options))
		return (struct configured_step){ .change = session };
	return (struct configured_step){ .stop = session, .start = true };
}

int configured_check_room(struct sessions *sessions, const struct config *now, struct error *error)
{
	const struct config *before = &sessions_runtime(sessions)->config;
	struct session *session = NULL;
	uint64_t memory = 0;
	size_t count = 0;

	for (size_t i = 0; i < now->session_count; i++) {
		if (configured_plan(sessions, now->sessions[i].name, before, now).start) {
			count++;
			memory += config_session_memory(&now->sessions[i]);
		}
	}

	/* Lower limits stop no session that runs. */
	if (!count)
		return 0;

	while ((session = sessions_next(sessions, session))) {
		if (session_is_active(session) &&
		    !configured_plan(sessions, session_name(session), before, now).stop) {
			count++;
			memory += session_memory(session);
		}
	}
	return config_check_room(now, count, memory, error);
}

int configured_change(struct session *session, const struct strlist *options, struct error *error)
{
	const struct change_request request = { options, "changed by the configuration", true };

	return session_change(session, &request, error);
}

/* A session from an earlier daemon, whose section has changed, and the dry run of that. */
struct replacement {
	struct sessions *sessions;
	struct wanted *wanted;
	struct session *session;
	struct strlist options;
	struct error error;
};

static void try_replacement(void *context)
{
	struct replacement *replacement = context;

	dry_run(&replacement->options, DRY_RUN_START,
		sessions_runtime(replacement->sessions)->tracefs, &replacement->error);
}

/* A reload may have replaced the session meanwhile. */
static void after_trying(void *context)
{
	struct replacement *replacement = context;
	struct session *session = replacement->session;
	const struct session_config *section = config_find(
		&sessions_runtime(replacement->sessions)->config, session_name(session));

	if (error_is_set(&replacement->error)) {
		progress_warn(session_progress(session),
			      "it goes on as it was, since its section is refused: %s",
			      replacement->error.message);
	} else if (session_is_active(session) &&
		   !sessions_are_shutting_down(replacement->sessions) && section &&
		   strlist_equal(&section->options, &replacement->options)) {
		session_stop(session, END_STOPPED);
		configured_start(replacement->wanted, session_name(session));
	}

	session_release(session);
	strlist_clear(&replacement->options);
	free(replacement);
}

static int replace_after_dry_run(struct sessions *sessions, struct wanted *wanted,
				 struct session *session, const struct strlist *options)
{
	struct replacement *replacement = calloc(1, sizeof(*replacement));

	if (!replacement)
		return -1;

	*replacement =
		(struct replacement){ .sessions = sessions, .wanted = wanted, .session = session };
	if (strlist_add_all(&replacement->options, options) < 0 ||
	    loop_start_job(sessions_runtime(sessions)->loop, try_replacement, after_trying,
			   replacement, IGNORE_ERROR) < 0) {
		strlist_clear(&replacement->options);
		free(replacement);
		return -1;
	}

	session_hold(session);
	return 0;
}

/* All stops come first, since they make room. */
void configured_apply(struct sessions *sessions, struct wanted *wanted, const struct config *before)
{
	const struct config *now = &sessions_runtime(sessions)->config;
	CLEANUP(strlist_clear) struct strlist starting = { 0 };
	struct session *session = NULL;
	struct error error;

	while ((session = sessions_next(sessions, session)))
		if (!config_find(now, session_name(session)) &&
		    configured_plan(sessions, session_name(session), before, now).stop == session)
			wanted_stop(wanted, session, END_STOPPED);

	for (size_t i = 0; i < now->session_count; i++) {
		const struct session_config *section = &now->sessions[i];
		struct configured_step step = configured_plan(sessions, section->name, before, now);

		/* No reload has tried the configuration that a daemon starts with. */
		if (!sessions_are_admitted(sessions) && step.stop && step.start &&
		    replace_after_dry_run(sessions, wanted, step.stop, &section->options) == 0)
			continue;
		if (step.change && configured_change(step.change, &section->options, &error) < 0)
			log_error(section->name, &error);
		if (step.stop)
			session_stop(step.stop, END_STOPPED);
		if (step.start && strlist_add(&starting, section->name) < 0)
			configured_start(wanted, section->name);
	}

	for (size_t i = 0; i < starting.count; i++)
		configured_start(wanted, starting.items[i]);
	wanted_reconfigure(wanted);
}

void configured_save_all(struct sessions *sessions, bool flight)
{
	struct session *session = NULL;
	bool any = false;

	while ((session = sessions_next(sessions, session))) {
		if (!session_is_active(session) || !session_requests(session) ||
		    settings_is_flight(session_settings(session)) != flight)
			continue;

		any = true;
		session_save(session);
	}

	if (!any)
		log_line(LOG_INFO, "there is no session to %s", flight ? "dump" : "rotate");
}
