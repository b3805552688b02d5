/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Errors, as the public interface hands them out. */
#ifndef FLYREC_API_MESSAGE_H
#define FLYREC_API_MESSAGE_H

#include <string.h>

#include "base/error.h"

/* Gives *@message a copy of @error's, unless @message is NULL. Returns -1. */
static inline int message_give(const struct error *error, char **message)
{
	if (message)
		*message = strdup(error->message);
	return -1;
}

#endif
