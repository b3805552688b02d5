/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The configuration: a main file, and then conf.d beside it in name order. See flyrecd.conf(5). */
#ifndef FLYREC_DAEMON_CONFIG_CONFIG_H
#define FLYREC_DAEMON_CONFIG_CONFIG_H

#include "base/mistakes.h"
#include "recorder/dry-run.h"
#include "options/settings.h"

#define CONFIG_DEFAULT_PATH SYSCONFDIR "/flyrec/flyrecd.conf"

struct session_config {
	char name[SESSION_NAME_MAX + 1];
	struct strlist options;	   /* keys and values in turn */
	struct strlist places;	   /* "FILE:LINE: " for each option */
	struct settings *settings; /* the result of applying @options */
	bool autostart;
	bool signals;
	struct strlist hook; /* the program and its first arguments; empty if there is none */
	uint64_t hook_timeout_ms;
	int64_t hook_retries;
};

struct config {
	uint64_t stop_timeout_ms;
	size_t max_sessions;
	uint64_t max_buffer_memory;
	char *metrics_file; /* or NULL */
	uint64_t metrics_interval_ms;
	struct session_config *sessions;
	size_t session_count;
};

void config_init(struct config *config);
void config_clear(struct config *config);

/*
 * Each mistake adds a line to @error, with its file and line. Without a @path, the usual file is
 * read if it exists.
 */
int config_load(struct config *config, const char *path, struct error *error);

/* As config_load(), but names that the kernel lacks are mistakes too, if tracefs can be read. */
int config_load_for_kernel(struct config *config, const char *path, const char *tracefs,
			   struct error *error);

/* Adds what a dry run of @session finds, at the section's last line. */
void config_try_session(const struct session_config *session, enum dry_run_purpose purpose,
			const char *tracefs, struct mistakes *mistakes);

/* For --check-config: config_load_for_kernel(), and then a dry run of every session. */
int config_check(struct config *config, const char *path, const char *tracefs, struct error *error);

/* Adds the text of one file. */
int config_parse(struct config *config, const char *file, const struct buffer *text,
		 struct error *error);

/* Whether so many sessions, with so much memory in all, are within the limits. */
int config_check_room(const struct config *config, size_t sessions, uint64_t memory,
		      struct error *error);
uint64_t config_session_memory(const struct session_config *session);

const struct session_config *config_find(const struct config *config, const char *name);

#endif
