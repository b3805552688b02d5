/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/credentials.h"

#include <errno.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/worker.h"

#ifdef SYS_setgroups32
#define SETGROUPS_CALL SYS_setgroups32
#else
#define SETGROUPS_CALL SYS_setgroups
#endif

struct delegation {
	const struct credentials *credentials;
	int (*work)(void *context, struct error *error);
	void *context;
};

int credentials_copy(struct credentials *to, const struct credentials *from, struct error *error)
{
	*to = (struct credentials){ .uid = from->uid, .gid = from->gid };
	if (!from->group_count)
		return 0;

	to->groups = calloc(from->group_count, sizeof(*to->groups));
	if (!to->groups)
		return error_no_memory(error);

	to->group_count = from->group_count;
	memcpy(to->groups, from->groups, from->group_count * sizeof(*to->groups));
	return 0;
}

void credentials_clear(struct credentials *credentials)
{
	free(credentials->groups);
	credentials->groups = NULL;
	credentials->group_count = 0;
}

bool credentials_are_restricted(const struct credentials *credentials)
{
	return credentials->uid != 0 && credentials->uid != geteuid();
}

bool credentials_have_group(const struct credentials *credentials, gid_t group)
{
	bool found = credentials->gid == group;

	for (size_t i = 0; i < credentials->group_count; i++)
		found |= credentials->groups[i] == group;
	return found;
}

/* setfsuid() and setfsgid() report no errors, but return the id in force. */
static int set_file_system_ids(const struct credentials *credentials)
{
	setfsgid(credentials->gid);
	setfsuid(credentials->uid);
	if ((gid_t)setfsgid((gid_t)-1) == credentials->gid &&
	    (uid_t)setfsuid((uid_t)-1) == credentials->uid)
		return 0;

	errno = EPERM;
	return -1;
}

/* setfsuid() keeps the capabilities that override quotas and use reserved blocks. */
static long drop_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return syscall(SYS_capset, &header, none);
}

int credentials_assume(const struct credentials *credentials, struct error *error)
{
	if (!credentials_are_restricted(credentials))
		return 0;

	/* The C library's setgroups() would change every thread. */
	if (syscall(SETGROUPS_CALL, credentials->group_count, credentials->groups) < 0 ||
	    set_file_system_ids(credentials) < 0 || drop_capabilities() < 0)
		return error_errno(error, "cannot act for user %u", credentials->uid);
	return 0;
}

static int run_delegated(void *context, struct error *error)
{
	const struct delegation *delegation = context;

	if (credentials_assume(delegation->credentials, error) < 0)
		return -1;
	return delegation->work(delegation->context, error);
}

int credentials_run(const struct credentials *credentials,
		    int (*work)(void *context, struct error *error), void *context,
		    struct error *error)
{
	struct delegation delegation = { credentials, work, context };

	if (!credentials_are_restricted(credentials))
		return work(context, error);
	return worker_call_once("flyrec-as-user", run_delegated, &delegation, error);
}
