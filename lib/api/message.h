/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Errors, as the public interface hands them out. */
#ifndef FLYREC_API_MESSAGE_H
#define FLYREC_API_MESSAGE_H

#include "base/error.h"

/* Gives *@message a copy of @error's, unless @message is NULL. Returns -1. */
int message_give(const struct error *error, char **message);

#endif
