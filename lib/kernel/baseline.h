/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * An instance's settings as the session made them. Any root process can change them, so this module
 * finds the differences and restores them. inotify reveals writes that change no setting, such as
 * clearing the ring.
 */
#ifndef FLYREC_KERNEL_BASELINE_H
#define FLYREC_KERNEL_BASELINE_H

#include <sys/inotify.h>

#include "kernel/instance.h"

struct baseline;

struct differences {
	char text[256];	  /* what others did, in words; "" if nothing */
	bool to_restore;  /* a setting still differs */
	bool lasting;	  /* events are still being missed */
	bool off;	  /* tracing is off */
	bool erased;	  /* older events may be gone too */
	bool silent;	  /* none of the events is enabled */
	bool module_gone; /* since the last comparison; the kernel then erases the ring */
};

enum baseline_check {
	/* Every setting and every event's filter, and not only those that are likely to differ. */
	BASELINE_THOROUGH = 1 << 0,
	BASELINE_TRACING_ON = 1 << 1,
};

/* @inotify_fd may be -1. The rings must be open already: a later open counts as someone else's. */
struct baseline *baseline_new(struct instance *instance, int inotify_fd, struct error *error);
void baseline_free(struct baseline *baseline);

/* Whether inotify took every watch. */
bool baseline_is_watched(const struct baseline *baseline);

/* Ignores the events of other instances. */
void baseline_notice(struct baseline *baseline, const struct inotify_event *event);

void baseline_compare(struct baseline *baseline, unsigned int checks, struct differences *found);

/* Puts back what the last comparison found. That can erase the ring. */
int baseline_restore(struct baseline *baseline, struct error *error);

/* Call after the session itself has restored, turned on or erased the instance. */
void baseline_forget_own_writes(struct baseline *baseline);

/* A checksum of the settings that only a write changes. docs/file-format.md relies on it. */
uint64_t baseline_fingerprint(const struct baseline *baseline);

/* Makes the changed settings the new baseline, except for tracing_on and the events. */
void baseline_accept(struct baseline *baseline);

#endif
