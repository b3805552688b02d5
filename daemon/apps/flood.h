/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds the users who connect to the trigger socket too often. Times are by monotonic_ms(). */
#ifndef FLYREC_DAEMON_APPS_FLOOD_H
#define FLYREC_DAEMON_APPS_FLOOD_H

#include "apps/acl.h"

#define FLOOD_LIMIT 100 /* connections of one user in a period */
#define FLOOD_PERIOD_MS 1000

/* Initialise to zero. */
struct flood {
	struct flood_user {
		uint32_t uid;
		uint32_t count;
		uint64_t until; /* the end of the period; once over the limit, of the ban */
	} users[64];
};

enum flood_verdict { FLOOD_NONE, FLOOD_BEGINS, FLOOD_GOES_ON };

enum flood_verdict flood_count(struct flood *flood, uint32_t uid, uint64_t now);

/* Refuses the banned users in @acl. Returns whether there are any. */
bool flood_list_bans(const struct flood *flood, uint64_t now, struct acl *acl);

#endif
