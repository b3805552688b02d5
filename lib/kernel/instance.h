/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A tracefs instance of flyrec's own. Its directory is locked for as long as the object lives, so
 * that no other daemon can take it for a leftover.
 */
#ifndef FLYREC_KERNEL_INSTANCE_H
#define FLYREC_KERNEL_INSTANCE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/strlist.h"
#include "kernel/tracing.h"

struct instance;

/* Fails, with EEXIST, if there is an instance of this name. */
int instance_check_absent(const struct tracing *tracing, const char *name, struct error *error);

/* The new instance has tracing off and the same options whatever the top level's are. */
struct instance *instance_create(const struct tracing *tracing, const char *name,
				 struct error *error);

/*
 * Takes over what a dead daemon made. Fails with ENOENT if that is gone, which includes another
 * instance having taken its name. @id is from instance_id(), or 0 if it was never noted.
 */
struct instance *instance_adopt(const struct tracing *tracing, const char *name, uint64_t id,
				struct error *error);

/* Removes the instance and frees the object, whatever the result. Accepts NULL. */
int instance_remove(struct instance *instance, struct error *error);

/* Tells this instance from any other of the same name, until the next boot. */
uint64_t instance_id(const struct instance *instance);

/* Returns a descriptor, or -1 with errno set. */
int instance_open(const struct instance *instance, const char *file, int flags);

int instance_read(const struct instance *instance, const char *file, struct buffer *out,
		  struct error *error);

/* Sizes are in bytes, for each CPU. */
int instance_set_buffer_size(struct instance *instance, uint64_t size, struct error *error);
int instance_get_buffer_size(struct instance *instance, uint64_t *size, struct error *error);
int instance_set_subbuffer_size(struct instance *instance, uint64_t size, struct error *error);

int instance_set_clock(struct instance *instance, const char *clock, struct error *error);
int instance_set_tracing(struct instance *instance, bool on, struct error *error);

/* Events are named system:name. The list of enabled ones is sorted. */
int instance_enable_events(struct instance *instance, const struct strlist *events,
			   struct error *error);
int instance_get_events(const struct instance *instance, struct strlist *events,
			struct error *error);

/* The number of possible CPUs, online or not. */
int instance_count_cpus(const struct instance *instance, uint32_t *count, struct error *error);

#endif
