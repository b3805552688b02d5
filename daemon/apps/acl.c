/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "apps/acl.h"

#include <endian.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/io.h"

#define CONNECT (ACL_READ | ACL_WRITE)
#define NOBODY ((uint32_t)ACL_UNDEFINED_ID)

static void add_entry(struct buffer *entries, uint16_t tag, uint16_t rights, uint32_t id)
{
	struct posix_acl_xattr_entry entry = { htole16(tag), htole16(rights), htole32(id) };

	buffer_add(entries, &entry, sizeof(entry));
}

void acl_add_user(struct acl *acl, uint32_t uid, bool may_connect)
{
	add_entry(&acl->users, ACL_USER, may_connect ? CONNECT : 0, uid);
}

void acl_add_group(struct acl *acl, uint32_t gid)
{
	add_entry(&acl->groups, ACL_GROUP, CONNECT, gid);
}

bool acl_equal(const struct acl *one, const struct acl *other)
{
	return buffer_equal(&one->users, &other->users) &&
	       buffer_equal(&one->groups, &other->groups);
}

void acl_clear(struct acl *acl)
{
	buffer_clear(&acl->users);
	buffer_clear(&acl->groups);
}

int acl_apply(const struct acl *acl, const char *path)
{
	struct posix_acl_xattr_header header = { htole32(POSIX_ACL_XATTR_VERSION) };
	CLEANUP(buffer_clear) struct buffer value = { 0 };
	bool is_empty = !acl->users.size && !acl->groups.size;

	buffer_add(&value, &header, sizeof(header));
	add_entry(&value, ACL_USER_OBJ, CONNECT, NOBODY);
	buffer_add(&value, buffer_text(&acl->users), acl->users.size);
	add_entry(&value, ACL_GROUP_OBJ, 0, NOBODY);
	buffer_add(&value, buffer_text(&acl->groups), acl->groups.size);
	add_entry(&value, ACL_MASK, is_empty ? 0 : CONNECT, NOBODY);
	add_entry(&value, ACL_OTHER, 0, NOBODY);
	if (value.failed || acl->users.failed || acl->groups.failed)
		return io_fail(ENOMEM);

	if (lsetxattr(path, "system.posix_acl_access", value.data, value.size, 0) == 0)
		return 0;
	return errno == EOPNOTSUPP ? chmod(path, is_empty ? 0600 : 0666) : -1;
}
