/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * One record for each session, in a directory that all daemons share. It is written before the
 * thing that it speaks of, and locked while its daemon lives, so an unlocked record tells exactly
 * what a dead daemon left. docs/file-format.md has the format.
 */
#ifndef FLYREC_RECORD_LEDGER_H
#define FLYREC_RECORD_LEDGER_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "kernel/undo.h"
#include "record/identity.h"
#include "record/settings.h"

#define BOOT_ID_SIZE 40
#define INSTANCE_PREFIX "flyrec-"

/* No session or buffer has this or '+' in its name, so no two instances can have the same. */
#define BUFFER_SEPARATOR "@"

/* The buffers, the top level, and those for markers, names and triggers. */
#define LEDGER_MAX_INSTANCES (SETTINGS_MAX_BUFFERS + 4)

enum instance_role {
	ROLE_BUFFER,
	ROLE_SHARED_BUFFER, /* recorded while it goes on serving its owner */
	ROLE_NAMES,
	ROLE_GLOBALS, /* the top level, held only for settings that every buffer obeys */
	ROLE_ALARM,
	ROLE_COUNT,
};

struct held_instance {
	char name[NAME_MAX + 1]; /* "" for the top level */
	uint64_t id;		 /* 0 until it is known */
	enum instance_role role;
	bool borrowed;
};

struct ledger_file {
	char path[PATH_MAX]; /* "" if there is none */
	uint64_t sequence;   /* 0 if it is outside the session's series */
};

struct ledger_facts {
	char name[SESSION_NAME_MAX + 1];
	char boot_id[BOOT_ID_SIZE];
	uint64_t trace_id;
	struct ledger_file current; /* the one that is streamed to */
	struct ledger_file other;   /* a dump, or one that a rotation is making or completing */
	char model[PATH_MAX];	    /* files are called after it */
	bool model_is_free;	    /* the next file gets this very name */
	bool model_in_series;
	bool hooked;
	struct identity owner;
	uint64_t max_size;
	uint64_t min_free;
	enum symbol_choice symbols;
	bool tgids;
	bool date;
	int64_t time_offset;
	bool flight;
	bool latency;

	struct held_instance instances[LEDGER_MAX_INSTANCES];
	size_t instance_count;
	struct undo undo;
	bool started;
	bool inexact; /* a flight session has missed events uncounted */
};

struct ledger {
	int dir_fd;
	int fd;
	char file[NAME_MAX + 1];
	struct ledger_facts facts;
};

void ledger_init(struct ledger *ledger);

/* For a ledger with its directory open: stores the facts. */
int ledger_create(struct ledger *ledger, struct error *error);

/* Makes a new record outlast a power cut. */
int ledger_sync(const struct ledger *ledger, struct error *error);

/* Stores the facts again. With @durable, they outlast a power cut. */
int ledger_update(struct ledger *ledger, bool durable, struct error *error);

/* Without @remove, the next daemon to start gets the record. */
void ledger_close(struct ledger *ledger, bool remove);

/* Gets each abandoned record, locked, or else why one cannot be used. It must close @ledger. */
typedef void ledger_found_fn(void *context, struct ledger *ledger, const struct error *problem);

int ledger_find_abandoned(const char *state_dir, ledger_found_fn *found, void *context,
			  struct error *error);

void ledger_facts_clear(struct ledger_facts *facts);

/* A record's text, apart from its file. The caller clears the facts, after a failure too. */
int ledger_encode(const struct ledger_facts *facts, struct buffer *out);
int ledger_decode(const char *text, struct ledger_facts *facts, struct error *error);

int ledger_read_boot_id(char boot_id[BOOT_ID_SIZE], struct error *error);

#endif
