/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "apps/flood.h"

#include "base/macros.h"

/* The user's own entry, or else the one whose period ends first. */
static struct flood_user *find_user(struct flood *flood, uint32_t uid)
{
	struct flood_user *oldest = flood->users;

	for (size_t i = 0; i < ARRAY_SIZE(flood->users); i++) {
		if (flood->users[i].until && flood->users[i].uid == uid)
			return &flood->users[i];
		if (flood->users[i].until < oldest->until)
			oldest = &flood->users[i];
	}
	return oldest;
}

enum flood_verdict flood_count(struct flood *flood, uint32_t uid, uint64_t now)
{
	struct flood_user *user = find_user(flood, uid);

	if (user->uid != uid || now >= user->until)
		*user = (struct flood_user){ uid, .until = now + FLOOD_PERIOD_MS };
	if (user->count > FLOOD_LIMIT)
		return FLOOD_GOES_ON;
	if (++user->count <= FLOOD_LIMIT)
		return FLOOD_NONE;

	user->until = now + FLOOD_PERIOD_MS;
	return FLOOD_BEGINS;
}

bool flood_list_bans(const struct flood *flood, uint64_t now, struct acl *acl)
{
	bool any = false;

	for (size_t i = 0; i < ARRAY_SIZE(flood->users); i++) {
		if (flood->users[i].count > FLOOD_LIMIT && now < flood->users[i].until) {
			acl_add_user(acl, flood->users[i].uid, false);
			any = true;
		}
	}
	return any;
}
