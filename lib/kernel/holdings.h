/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a session holds in the kernel. It is stored before the kernel is changed, for recovery. */
#ifndef FLYREC_KERNEL_HOLDINGS_H
#define FLYREC_KERNEL_HOLDINGS_H

#include "kernel/undo.h"

#define INSTANCE_PREFIX "flyrec-"

/* No session or buffer has '@' or '+' in its name, so instance names cannot collide. */
#define BUFFER_SEPARATOR "@"

/* 16 buffers, the top level, one each for markers, names and mappings, and three for triggers. */
#define HOLDINGS_MAX 23

enum instance_role {
	ROLE_BUFFER,
	ROLE_SHARED_BUFFER, /* recorded while its owner keeps using it */
	ROLE_NAMES,
	ROLE_GLOBALS, /* the top level, held only for settings that every buffer obeys */
	ROLE_ALARM,
	ROLE_TIMERS, /* of latency triggers */
	ROLE_EXITS,
	ROLE_MAPPINGS,
	ROLE_COUNT,
};

struct held_instance {
	char name[NAME_MAX + 1]; /* "" for the top level */
	uint64_t id;		 /* 0 until it is known */
	enum instance_role role;
	bool borrowed;
};

struct holdings {
	struct held_instance instances[HOLDINGS_MAX];
	size_t instance_count;
	bool latency;	  /* the main buffer runs a latency tracer */
	struct undo undo; /* its store callback writes this whole struct */
};

#endif
