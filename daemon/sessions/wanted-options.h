/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The options with which a wanted session is started again. */
#ifndef FLYREC_SESSIONS_WANTED_OPTIONS_H
#define FLYREC_SESSIONS_WANTED_OPTIONS_H

#include "sessions/admission.h"
#include "state/wanted-file.h"

/* Also takes the name and the owner. */
int wanted_options_of_request(const struct session_request *request, struct wanted_record *record,
			      struct error *error);
/* From the session as it now is. Fails only without memory. */
int wanted_options_update(struct wanted_record *record, const struct session *session);
/* The session then goes by its section alone. */
void wanted_options_forget(struct wanted_record *record);

/* For a new start. @gone gets the pids of -P whose processes have ended. */
int wanted_options_list(const struct wanted_record *record, struct strlist *options,
			struct strlist *gone, struct error *error);

#endif
