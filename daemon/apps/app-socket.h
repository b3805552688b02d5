/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The trigger socket, at which programs fire the sessions' app triggers. */
#ifndef FLYREC_DAEMON_APPS_APP_SOCKET_H
#define FLYREC_DAEMON_APPS_APP_SOCKET_H

#include "sessions/sessions.h"

struct app_socket;

/* Takes systemd's socket, if there is one. Otherwise it is made when a session first needs it. */
struct app_socket *app_socket_open(struct sessions *sessions, struct error *error);

/* With @is_handover, programs may go on connecting to systemd's socket. Accepts NULL. */
void app_socket_close(struct app_socket *app_socket, bool is_handover);

/* Call it when sessions have changed. Unless it is @accepting, requests wait in the backlog. */
void app_socket_refresh(struct app_socket *app_socket, bool accepting);

#endif
