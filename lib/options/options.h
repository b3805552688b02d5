/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The one table of session options. Flags, configuration keys, the protocol and --help all come
 * from it. Options apply in order: lists grow, and for the rest the last value wins.
 */
#ifndef FLYREC_OPTIONS_OPTIONS_H
#define FLYREC_OPTIONS_OPTIONS_H

#include <stddef.h>

#include "options/settings.h"

#define OPTION_VALUE_MAX 16384
#define OPTION_COUNT_MAX 4096

enum option_trait {
	OPTION_PRIVILEGED = 1 << 0, /* only root may use it */
	OPTION_IN_BUFFER = 1 << 1,  /* applies to the latest -B, or to the main buffer */
	OPTION_OF_RECORD = 1 << 2,  /* only `flyrec record` has the command that it needs */
	OPTION_INTERNAL = 1 << 3,   /* added by flyrec itself, never typed */
	OPTION_ANY_TEXT = 1 << 4, /* never written to tracefs, so control characters are no harm */
	OPTION_OF_SERVICE = 1 << 5, /* only for a session that outlives its client */
	OPTION_CHANGEABLE = 1 << 6, /* `set` can change it */
};

/* The values that a size, a duration or a number may have. */
struct option_range {
	int64_t least;
	int64_t most;
	uint64_t bare_unit; /* of a size that is given without one */
};

/* One use of an option, as its reader gets it. */
struct option_input {
	struct settings *settings;
	void *field; /* where the result goes, in @settings or in the current buffer's settings */
	const char *value;
	struct option_range range;
};

typedef int option_reader(const struct option_input *input, struct error *error);

struct option_spec {
	const char *key;
	char letter;	      /* or 0 */
	const char *argument; /* NULL for a switch, whose flag means "yes" */
	const char *help;
	unsigned int traits;

	option_reader *apply;
	size_t field; /* an offset in the settings, or with OPTION_IN_BUFFER in the buffer's */
	struct option_range range;
};

extern const struct option_spec option_specs[];
extern const size_t option_spec_count;

const struct option_spec *option_find(const char *key);

int option_apply(struct settings *settings, const char *key, const char *value,
		 struct error *error);

/* @options holds keys and values in turn. @error gets a line for each that is wrong. */
int options_apply(struct settings *settings, const struct strlist *options, struct error *error);

int options_add(struct strlist *options, const char *key, const char *value, struct error *error);

/* The last value given for @key, or NULL. */
const char *options_last(const struct strlist *options, const char *key);

#endif
