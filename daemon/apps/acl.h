/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A POSIX access list for a socket's file. With it the kernel refuses a connection, which then
 * costs the daemon nothing and takes no room in the backlog.
 */
#ifndef FLYREC_DAEMON_APPS_ACL_H
#define FLYREC_DAEMON_APPS_ACL_H

#include "base/buffer.h"

/* Initialise to zero: only the file's owner may connect. */
struct acl {
	struct buffer users;
	struct buffer groups;
};

/* A user's first entry decides, whatever the user's groups are. */
void acl_add_user(struct acl *acl, uint32_t uid, bool may_connect);
void acl_add_group(struct acl *acl, uint32_t gid);

bool acl_equal(const struct acl *one, const struct acl *other);
void acl_clear(struct acl *acl);

/* Where the file system has no access lists, any entry lets everybody connect. Sets errno. */
int acl_apply(const struct acl *acl, const char *path);

#endif
