/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A parsed command line, and the commands that act on one. */
#ifndef FLYREC_DAEMON_CLI_CLI_H
#define FLYREC_DAEMON_CLI_CLI_H

#include <jansson.h>

#include "base/strlist.h"
#include "protocol/protocol.h"

/* What a command takes, beyond --socket, --json and --help. */
enum accepts {
	ACCEPTS_OPTIONS = 1 << 0,
	ACCEPTS_SESSION = 1 << 1,
	ACCEPTS_ALL = 1 << 2,
	ACCEPTS_QUIET = 1 << 3,
	ACCEPTS_COMMAND = 1 << 4, /* the first word that is no flag ends the flags */
	ACCEPTS_USER = 1 << 5,
	ACCEPTS_EXTRACTION = 1 << 6, /* -B for someone else's instance, and a few of the options */
	ACCEPTS_STRICT = 1 << 7,
	ACCEPTS_OUTPUT = 1 << 8,
	ACCEPTS_WATCH = 1 << 9,
	ACCEPTS_DISCARD = 1 << 10,
	ACCEPTS_LAST = 1 << 11,
	ACCEPTS_CHANGES = 1 << 12,
	ACCEPTS_TIMES = 1 << 17,
	ACCEPTS_TASKS = 1 << 18,
	ACCEPTS_EVENTS = 1 << 19,
	ACCEPTS_SELECTION = ACCEPTS_TIMES | ACCEPTS_TASKS | ACCEPTS_EVENTS,
	ACCEPTS_QUESTION = 1 << 25,
	ACCEPTS_AGAINST = 1 << 26,
	ACCEPTS_RESULT = 1 << 21, /* -o for a file that the command line writes itself */
	ACCEPTS_STORAGE = 1 << 22,
	ACCEPTS_FORMAT = 1 << 23,
	ACCEPTS_SYMBOLS = 1 << 20,
	ACCEPTS_STYLE = 1 << 24,
	ACCEPTS_HOST = 1 << 13,
	ACCEPTS_RECEPTION = 1 << 14, /* --dir, and the options that are about files */
	ACCEPTS_STALL = 1 << 15,
};

struct invocation {
	const char *socket;
	const char *session;
	const char *user;
	const char *instance;
	const char *last;
	const char *took;
	const char *pid;
	const char *result;
	const char *format;
	const char *weight;
	const char *file_version;
	const char *compression;
	struct strlist selection; /* these three hold keys and values in turn */
	struct strlist inputs;
	struct strlist symbols;
	bool time_of_day;
	bool nanoseconds;
	bool raw;
	bool incidents;
	const char *host;
	const char *host_flyrec;
	const char *directory;
	const char *client_output; /* on the remote side of --host: the client's output name */
	bool ends_by_itself;
	void (*after_result)(const struct invocation *invocation, const json_t *session);
	bool keep;
	bool discard;
	bool json;
	bool all;
	bool watch;
	bool quiet;
	bool help;
	struct strlist options; /* keys and values in turn */
	char **words;		/* ends in NULL */
	int word_count;
};

struct command {
	const char *name;
	const char *synopsis;
	const char *summary;
	unsigned int accepts;
	int fewest_words;
	int most_words;

	/* Returns the exit status. What it leaves in @error is printed. */
	int (*run)(struct invocation *invocation, struct error *error);
};

int command_record(struct invocation *invocation, struct error *error);
int command_receive(struct invocation *invocation, struct error *error);
int command_start(struct invocation *invocation, struct error *error);
int command_stop(struct invocation *invocation, struct error *error);
int command_set(struct invocation *invocation, struct error *error);
int command_pause(struct invocation *invocation, struct error *error);
int command_resume(struct invocation *invocation, struct error *error);
int command_reload(struct invocation *invocation, struct error *error);
int command_status(struct invocation *invocation, struct error *error);
int command_mark(struct invocation *invocation, struct error *error);
int command_trigger(struct invocation *invocation, struct error *error);
int command_dump(struct invocation *invocation, struct error *error);
int command_rotate(struct invocation *invocation, struct error *error);
int command_watch(struct invocation *invocation, struct error *error);
int command_list(struct invocation *invocation, struct error *error);
int command_extract(struct invocation *invocation, struct error *error);
int command_cut(struct invocation *invocation, struct error *error);
int command_report(struct invocation *invocation, struct error *error);
int command_export(struct invocation *invocation, struct error *error);
int command_convert(struct invocation *invocation, struct error *error);
int command_info(struct invocation *invocation, struct error *error);
int command_why(struct invocation *invocation, struct error *error);
int command_tasks(struct invocation *invocation, struct error *error);
int command_verify(struct invocation *invocation, struct error *error);
int command_recover(struct invocation *invocation, struct error *error);

/* `record --host`, and its remote side, which reads its arguments from standard input. */
int record_on_host(struct invocation *invocation, struct error *error);
int record_for_client(const struct command *record, struct invocation *invocation,
		      struct error *error);

static inline int status_of_error(const struct error *error)
{
	return error->usage ? STATUS_USAGE : STATUS_FAILED;
}

#endif
