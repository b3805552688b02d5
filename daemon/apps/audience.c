/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "apps/audience.h"

#include <fnmatch.h>

struct session *audience_next(struct sessions *sessions, struct session *previous)
{
	struct session *session = previous;

	while ((session = sessions_next(sessions, session)))
		if (session_is_active(session) &&
		    settings_has_trigger(session_settings(session), TRIGGER_APP))
			break;
	return session;
}

void audience_list_callers(struct sessions *sessions, struct acl *acl)
{
	struct session *session = NULL;

	while ((session = audience_next(sessions, session))) {
		if (session_owner(session) != 0)
			acl_add_user(acl, session_owner(session), true);
		if (session_settings(session)->trigger_group != NO_GROUP)
			acl_add_group(acl, session_settings(session)->trigger_group);
	}
}

bool audience_may_ask(const struct session *session, const struct credentials *caller)
{
	gid_t group = session_settings(session)->trigger_group;

	return caller->uid == 0 || caller->uid == session_owner(session) ||
	       (group != NO_GROUP && credentials_have_group(caller, group));
}

static bool wants_text(const struct settings *settings, const char *text)
{
	for (size_t i = 0; i < settings->trigger_count; i++)
		if (settings->triggers[i].kind == TRIGGER_APP &&
		    fnmatch(settings->triggers[i].subject, text, 0) == 0)
			return true;
	return false;
}

void audience_deliver(struct sessions *sessions, const struct credentials *caller,
		      const struct app_call *call)
{
	struct session *session = NULL;

	while ((session = audience_next(sessions, session))) {
		const struct settings *settings = session_settings(session);

		if (audience_may_ask(session, caller) && wants_text(settings, call->request.text))
			app_inbox_post(session_app_inbox(session), call,
				       settings->trigger_interval_ms);
	}
}
