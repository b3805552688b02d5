/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "api/message.h"

#include <string.h>

int message_give(const struct error *error, char **message)
{
	if (message)
		*message = strdup(error->message);
	return -1;
}
