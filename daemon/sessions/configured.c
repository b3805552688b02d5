/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sessions/configured.h"

#include <stdlib.h>
#include <syslog.h>
#include <unistd.h>

#include "core/job.h"
#include "core/log.h"
#include "notify/hooks.h"
#include "notify/metrics.h"
#include "protocol/protocol.h"
#include "sessions/sessions.h"

struct reload {
	struct daemon *daemon;
	struct config config;
	struct error error;
};

static struct session *find_active(struct daemon *daemon, const char *name)
{
	struct session *session = sessions_find(daemon->sessions, name);

	return session && session_is_active(session) ? session : NULL;
}

static void start(struct daemon *daemon, const char *name)
{
	const struct credentials self = { .uid = geteuid(), .gid = getegid() };
	struct session_request request = { .name = name,
					   .origin = ORIGIN_CONFIGURATION,
					   .owner = &self };
	struct error error = { 0 };

	if (!sessions_start(daemon->sessions, &request, &error))
		log_error(name, &error);
}

void configured_autostart(struct daemon *daemon)
{
	for (size_t i = 0; i < daemon->config.session_count; i++)
		if (daemon->config.sessions[i].autostart)
			start(daemon, daemon->config.sessions[i].name);
}

static void signal_session(struct daemon *daemon, const char *name, bool to_start, bool to_stop)
{
	struct session *session = find_active(daemon, name);

	if (session && session->origin == ORIGIN_RECORD) {
		log_line(LOG_NOTICE, "%s: signals do not act on `flyrec record`", name);
	} else if (session && to_stop) {
		session_stop(session, END_STOPPED);
		if (to_start)
			start(daemon, name);
	} else if (!session && to_start) {
		start(daemon, name);
		session = find_active(daemon, name);
		if (session)
			session->stops_once_begun = to_stop;
	} else {
		log_line(LOG_INFO, "%s: %s", name, session ? "running already" : "not running");
	}
}

void configured_signal(struct daemon *daemon, bool to_start, bool to_stop)
{
	bool any = false;

	for (size_t i = 0; i < daemon->config.session_count; i++) {
		if (daemon->config.sessions[i].signals) {
			signal_session(daemon, daemon->config.sessions[i].name, to_start, to_stop);
			any = true;
		}
	}

	if (!any)
		signal_session(daemon, DEFAULT_SESSION, to_start, to_stop);
}

/* A session that a client started is the client's, whatever becomes of its section. */
static void apply_section(struct daemon *daemon, const char *name, const struct config *before)
{
	const struct session_config *old = config_find(before, name);
	const struct session_config *now = config_find(&daemon->config, name);
	bool changed = !old || !now || !strlist_equal(&old->options, &now->options) ||
		       !old->hook.count != !now->hook.count;
	struct session *session = find_active(daemon, name);

	if (session && session->origin == ORIGIN_CONFIGURATION && changed) {
		session_stop(session, END_STOPPED);
		if (now)
			start(daemon, name);
	} else if (!session && now && now->autostart && (changed || !old->autostart)) {
		start(daemon, name);
	}
}

static void apply(struct daemon *daemon, struct config *loaded)
{
	struct config before = daemon->config;

	daemon->config = *loaded;
	*loaded = before;
	budget_set_limit(&daemon->budget, daemon->config.max_buffer_memory);

	for (size_t i = 0; i < before.session_count; i++)
		if (!config_find(&daemon->config, before.sessions[i].name))
			apply_section(daemon, before.sessions[i].name, &before);
	for (size_t i = 0; i < daemon->config.session_count; i++)
		apply_section(daemon, daemon->config.sessions[i].name, &before);
}

static void load(void *context)
{
	struct reload *reload = context;

	config_load_for_kernel(&reload->config, reload->daemon->config_path,
			       reload->daemon->tracefs, &reload->error);
}

static void conclude(void *context)
{
	struct reload *reload = context;
	struct daemon *daemon = reload->daemon;

	if (error_is_set(&reload->error)) {
		log_error(NULL, &reload->error);
		log_line(LOG_ERR, "keeping the earlier configuration");
	} else if (!daemon->shutting_down) {
		apply(daemon, &reload->config);
		hooks_resume(daemon->hooks);
		metrics_update(daemon->metrics);
		log_line(LOG_INFO, "reloaded the configuration");
	}

	config_clear(&reload->config);
	free(reload);
	daemon->reloading = false;
	if (daemon->reload_again)
		configured_reload(daemon);
}

void configured_reload(struct daemon *daemon)
{
	struct reload *reload;
	struct error error;

	daemon->reload_again = daemon->reloading;
	if (daemon->reloading || daemon->shutting_down)
		return;

	reload = calloc(1, sizeof(*reload));
	if (!reload) {
		log_line(LOG_ERR, "cannot reload: out of memory");
		return;
	}

	reload->daemon = daemon;
	config_init(&reload->config);
	daemon->reloading = job_start(daemon, load, conclude, reload, &error) == 0;
	if (!daemon->reloading) {
		log_error("cannot reload", &error);
		free(reload);
	}
}
