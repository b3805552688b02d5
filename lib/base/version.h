/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which build this is. */
#ifndef FLYREC_BASE_VERSION_H
#define FLYREC_BASE_VERSION_H

/* Such as "1.0.0+3aa68e3"; or only the release, if the commit is not known. */
extern const char build_version[];

/* By their releases alone, since commits have no order. */
int version_compare(const char *one, const char *other);

#endif
