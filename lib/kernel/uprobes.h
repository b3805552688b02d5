/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A uprobe's place, as a user writes it and as the kernel takes it. */
#ifndef FLYREC_KERNEL_UPROBES_H
#define FLYREC_KERNEL_UPROBES_H

#include "base/error.h"
#include "base/text.h"

/*
 * Turns "/PATH:FUNCTION[+OFFSET]..." into "/PATH:OFFSET...". Fails if the probe would harm the
 * program. @on_return is for the kind "r"; a "%return" in @place is seen here.
 */
int uprobe_resolve(const char *place, bool on_return, struct formatted *resolved,
		   struct error *error);

#endif
