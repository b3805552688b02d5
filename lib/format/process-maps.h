/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The mappings of processes, as PROCMAPS options hold them. A map is the line "PID COUNT PROGRAM",
 * and COUNT lines "START END PATH". All numbers are hexadecimal.
 */
#ifndef FLYREC_FORMAT_PROCESS_MAPS_H
#define FLYREC_FORMAT_PROCESS_MAPS_H

#include "base/buffer.h"
#include "base/error.h"

/* Appends the map for @text, which is that of /proc/PID/maps. Nameless mappings are left out. */
void process_map_from_proc(uint32_t pid, const char *program, const char *text, struct buffer *map);

/* The latest map of each process. Any thread may use it. */
struct process_maps;

struct process_maps *process_maps_new(void);
void process_maps_free(struct process_maps *maps);

/* Fails if @map is malformed, or the maps would take more than 16 MiB. */
int process_maps_put(struct process_maps *maps, const char *map, struct error *error);

/* Appends an option for each process, in this machine's byte order. */
void process_maps_encode(struct process_maps *maps, struct buffer *options);

/* Takes back the maps among such @options. */
void process_maps_decode(struct process_maps *maps, const struct buffer *options);

#endif
