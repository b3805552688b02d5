/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/identity.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/thread.h"

#ifdef SYS_setgroups32
#define SETGROUPS_CALL SYS_setgroups32
#else
#define SETGROUPS_CALL SYS_setgroups
#endif

struct errand {
	const struct identity *identity;
	int (*work)(void *context, struct error *error);
	void *context;
	struct error *error;
	int result;
};

int identity_copy(struct identity *to, const struct identity *from, struct error *error)
{
	*to = (struct identity){ .uid = from->uid, .gid = from->gid };
	if (!from->group_count)
		return 0;

	to->groups = calloc(from->group_count, sizeof(*to->groups));
	if (!to->groups)
		return error_no_memory(error);

	to->group_count = from->group_count;
	memcpy(to->groups, from->groups, from->group_count * sizeof(*to->groups));
	return 0;
}

void identity_clear(struct identity *identity)
{
	free(identity->groups);
	identity->groups = NULL;
	identity->group_count = 0;
}

bool identity_is_restricted(const struct identity *identity)
{
	return identity->uid != 0 && identity->uid != geteuid();
}

/* These calls report no errors, but return the id in force. */
static int set_file_system_ids(const struct identity *identity)
{
	setfsgid(identity->gid);
	setfsuid(identity->uid);
	if ((gid_t)setfsgid((gid_t)-1) == identity->gid &&
	    (uid_t)setfsuid((uid_t)-1) == identity->uid)
		return 0;

	errno = EPERM;
	return -1;
}

/* Changing the ids leaves those that pass quotas and take reserved blocks. */
static long drop_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return syscall(SYS_capset, &header, none);
}

int identity_assume(const struct identity *identity, struct error *error)
{
	if (!identity_is_restricted(identity))
		return 0;

	/* The C library's setgroups() would change every thread. */
	if (syscall(SETGROUPS_CALL, identity->group_count, identity->groups) < 0 ||
	    set_file_system_ids(identity) < 0 || drop_capabilities() < 0)
		return error_errno(error, "cannot act for user %u", identity->uid);
	return 0;
}

static void *run_errand(void *argument)
{
	struct errand *errand = argument;

	if (identity_assume(errand->identity, errand->error) == 0)
		errand->result = errand->work(errand->context, errand->error);
	return NULL;
}

int identity_run(const struct identity *identity, int (*work)(void *context, struct error *error),
		 void *context, struct error *error)
{
	struct errand errand = { identity, work, context, error, -1 };
	pthread_t thread;

	if (!identity_is_restricted(identity))
		return work(context, error);
	if (thread_start(&thread, "flyrec-errand", run_errand, &errand, error) < 0)
		return -1;

	pthread_join(thread, NULL);
	return errand.result;
}
