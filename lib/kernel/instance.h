/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A tracefs buffer that a session holds: an instance of its own, or one that it has borrowed, which
 * may be the top level. The directory is locked for as long as the object lives, so that no other
 * session can take it. controls.h changes its settings.
 */
#ifndef FLYREC_KERNEL_INSTANCE_H
#define FLYREC_KERNEL_INSTANCE_H

#include "format/page.h"
#include "kernel/undo.h"

struct instance {
	const struct tracing *tracing;
	struct tracefs_instance *handle;
	int fd;
	uint64_t id; /* the inode number: unique until the next boot, unlike the name */
	bool borrowed;
	bool may_have_filters;
	struct undo *undo;
	char path[NAME_MAX + sizeof("instances//")]; /* ends in '/', but is "" for the top level */
};

/* Fails, with EEXIST, if there is an instance of this name. */
int instance_check_absent(const struct tracing *tracing, const char *name, struct error *error);

struct instance *instance_create(const struct tracing *tracing, const char *name, struct undo *undo,
				 struct error *error);

/*
 * Locks an existing instance; "" names the top level. Fails with EWOULDBLOCK if a session holds it,
 * and with ENOENT if it is gone or if a non-zero @id does not match. Unless it is @borrowed,
 * instance_release() removes it.
 */
struct instance *instance_take(const struct tracing *tracing, const char *name, uint64_t id,
			       bool borrowed, struct undo *undo, struct error *error);

/* Frees the object, whatever the result. Accepts NULL. */
int instance_release(struct instance *instance, struct error *error);

bool instance_has(const struct instance *instance, const char *file);
bool instance_offers_tracer(const struct instance *instance, const char *tracer);

/* Returns a descriptor, or -1 with errno set. */
int instance_open(const struct instance *instance, const char *file, int flags);

int instance_read(const struct instance *instance, const char *file, struct buffer *out,
		  struct error *error);

/* Gives the text of header_page, and the layout that it describes. */
int instance_read_layout(const struct instance *instance, struct buffer *text,
			 struct page_layout *layout, struct error *error);

/* Whether its buffer lies in memory that outlasts a reboot. */
bool instance_is_persistent(const struct instance *instance);

/* The number of possible CPUs, online or not. */
int instance_count_cpus(const struct instance *instance, uint32_t *count, struct error *error);

#endif
