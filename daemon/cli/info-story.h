/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The part of `info` that says what happened: the trigger's event, and the longest waits. */
#ifndef FLYREC_CLI_INFO_STORY_H
#define FLYREC_CLI_INFO_STORY_H

#include <jansson.h>

/* Adds its members to @info. What damage hides is left out; the survey tells of that. */
void story_describe(const char *path, json_t *info);
void story_print_trigger(const json_t *info);
void story_print_waits(const json_t *info);

/* Adds first_date, last_date, complete_from and trigger_date, from the ends of the file alone. */
void story_add_dates(const char *path, json_t *file);

#endif
