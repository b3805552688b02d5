/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sessions/owner.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>

#include "protocol/protocol.h"
#include "sessions/session-private.h"

/* An entry of the group database lists all members. */
#define LARGEST_ENTRY MIB

struct lookup {
	struct session *session;
	struct credentials owner; /* the job owns the rest while it runs */
	struct error error;
	char entry[LARGEST_ENTRY];
};

static int read_groups(const struct passwd *user, struct credentials *owner, struct error *error)
{
	gid_t stored = owner->gid;
	int count = NGROUPS_MAX;

	owner->groups = alloc_zeroed(NGROUPS_MAX * sizeof(*owner->groups), error);
	if (!owner->groups)
		return -1;
	if (getgrouplist(user->pw_name, user->pw_gid, owner->groups, &count) < 0)
		return error_set(error, "cannot list the groups of user %u", owner->uid);

	/* The group that was chosen, as with newgrp, stays if the user is still in it. */
	owner->group_count = (size_t)count;
	owner->gid = user->pw_gid;
	if (credentials_have_group(owner, stored))
		owner->gid = stored;
	return 0;
}

/* The databases may be on the network. */
static void look_up(void *context)
{
	struct lookup *lookup = context;
	struct credentials *owner = &lookup->owner;
	struct passwd user, *found_user = NULL;
	struct group group, *found_group = NULL;

	getpwuid_r(owner->uid, &user, lookup->entry, sizeof(lookup->entry), &found_user);
	if (found_user && read_groups(&user, owner, &lookup->error) < 0)
		return;

	getgrnam_r(ACCESS_GROUP, &group, lookup->entry, sizeof(lookup->entry), &found_group);
	if (!found_user)
		error_with_code(&lookup->error, EPERM,
				"its owner, user %u, is not in the user database", owner->uid);
	else if (!found_group || !credentials_have_group(owner, group.gr_gid))
		error_with_code(&lookup->error, EPERM,
				"its owner, user %u, is no longer in the " ACCESS_GROUP " group",
				owner->uid);
}

static void after_looking_up(void *context)
{
	struct lookup *lookup = context;
	struct session *session = lookup->session;

	credentials_clear(&session->owner);
	if (error_is_set(&lookup->error) ||
	    credentials_copy(&session->owner, &lookup->owner, &lookup->error) < 0)
		session_refuse(session, &lookup->error);

	if (session->stage == STAGE_CHECKING_OWNER)
		session->stage = STAGE_STARTING;
	session_release(session);
	credentials_clear(&lookup->owner);
	free(lookup);
}

int owner_check(struct session *session, struct error *error)
{
	struct lookup *lookup;

	if (!credentials_are_restricted(&session->owner))
		return 0;

	lookup = alloc_zeroed(sizeof(*lookup), error);
	if (!lookup)
		return -1;

	lookup->session = session;
	lookup->owner =
		(struct credentials){ .uid = session->owner.uid, .gid = session->owner.gid };
	if (loop_start_job(session->sessions->runtime->loop, look_up, after_looking_up, lookup,
			   error) < 0) {
		free(lookup);
		return -1;
	}

	session->stage = STAGE_CHECKING_OWNER;
	session_hold(session);
	return 0;
}
