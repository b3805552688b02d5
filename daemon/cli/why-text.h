/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* `flyrec why` for people, from its JSON. */
#ifndef FLYREC_CLI_WHY_TEXT_H
#define FLYREC_CLI_WHY_TEXT_H

#include <jansson.h>

void why_print_stalls(const json_t *answer);
void why_print_incidents(const json_t *answer);

#endif
