/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/version.h"

#include <string.h>

#include "base/text.h"

const char build_version[] = PACKAGE_VERSION
#include "base/commit.inc"
	;

static struct formatted release_of(const char *version)
{
	return text_printf("%.*s", (int)strcspn(version, "+"), version);
}

int version_compare(const char *one, const char *other)
{
	return strverscmp(release_of(one).text, release_of(other).text);
}
