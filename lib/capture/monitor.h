/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Checks that the kernel is still doing what the session set up, and reports it when another
 * program has interfered. The session's own instances are set up again; borrowed ones are left as
 * they are, since their owner may want the change. All functions accept NULL.
 *
 * A check makes the kernel walk all its events, which is two fifths of an idle session's time.
 */
#ifndef FLYREC_CAPTURE_MONITOR_H
#define FLYREC_CAPTURE_MONITOR_H

#include "capture/capture.h"
#include "capture/window.h"
#include "options/settings.h"

struct monitor;

/* For a session that is set up. Fails if a global setting would leave it nothing to record. */
struct monitor *monitor_open(struct capture *capture, const struct settings *settings,
			     struct window *window, struct error *error);
void monitor_close(struct monitor *monitor);

/* Closing an inotify descriptor waits for the kernel, so do it early for a quick end. */
void monitor_stop_watching(struct monitor *monitor);

/* A checksum of the instances' settings, as the session made them. */
uint64_t monitor_fingerprint(struct monitor *monitor);

/* Before monitor_end_change(): accepts the present settings as the session's own. */
int monitor_start_over(struct monitor *monitor, struct error *error);

/* Readable when someone has touched one of the instances; or -1. */
int monitor_fd(const struct monitor *monitor);

/* For any thread. Returns whether there is something for monitor_restore() to do. */
bool monitor_check(struct monitor *monitor, bool thorough);
void monitor_restore(struct monitor *monitor, bool keep_window);

/* The session's own writes to tracefs go between these two. The first pair arms the triggers. */
void monitor_begin_change(struct monitor *monitor, bool keep_window);
void monitor_end_change(struct monitor *monitor);

#endif
