/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "varlink/peer.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

int peer_identify(int fd, struct credentials *peer, struct error *error)
{
	struct ucred credentials;
	socklen_t size = sizeof(credentials), groups_size = 0;

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size) < 0 ||
	    (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &groups_size) < 0 && errno != ERANGE))
		return error_errno(error, "cannot tell who is calling");

	*peer = (struct credentials){ .uid = credentials.uid, .gid = credentials.gid };
	if (!groups_size)
		return 0;

	peer->groups = malloc(groups_size);
	if (!peer->groups)
		return error_no_memory(error);
	if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, peer->groups, &groups_size) < 0)
		return error_errno(error, "cannot tell the caller's groups");

	peer->group_count = groups_size / sizeof(*peer->groups);
	return 0;
}

pid_t peer_pid(int fd)
{
	struct ucred credentials;
	socklen_t size = sizeof(credentials);

	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size) < 0 ? 0 :
										  credentials.pid;
}

bool peer_is_allowed(const struct credentials *peer, gid_t group)
{
	bool member = peer->gid == group;

	for (size_t i = 0; i < peer->group_count; i++)
		member |= peer->groups[i] == group;
	return member || !credentials_are_restricted(peer);
}
