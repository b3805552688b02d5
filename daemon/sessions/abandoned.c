/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sessions/abandoned.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include "base/io.h"
#include "core/job.h"
#include "core/log.h"
#include "sessions/sessions.h"
#include "state/directory.h"

struct leftover {
	struct leftover *next;
	struct session_file session_file;
};

struct search {
	struct daemon *daemon;
	struct leftover *found;
};

/* Members of the group write their unnamed traces here, and must not touch one another's. */
static int prepare_state_directory(const struct daemon *daemon, struct error *error)
{
	bool is_new = access(daemon->state_dir, F_OK) < 0;
	int fd = state_open_directory(daemon->state_dir, STATE_SESSIONS, error);

	if (fd < 0)
		return -1;

	/* Before a member can take its name. Whoever needs it reports a failure. */
	mkdirat(fd, "../" STATE_FILES, 0700);

	if (is_new && daemon->group != (gid_t)-1 &&
	    fchownat(fd, "..", (uid_t)-1, daemon->group, 0) == 0)
		fchmodat(fd, "..", S_ISVTX | 0770, 0);
	io_close(&fd);
	return 0;
}

static void keep(void *context, struct session_file *session_file, const struct error *problem)
{
	struct leftover *leftover = problem ? NULL : malloc(sizeof(*leftover));
	struct search *search = context;

	if (!leftover) {
		log_line(LOG_ERR, "leaving the record %s in %s alone: %s", session_file->file,
			 search->daemon->state_dir, problem ? problem->message : "out of memory");
		session_file_close(session_file, false);
		return;
	}

	*leftover = (struct leftover){ search->found, *session_file };
	search->found = leftover;
}

static void search_directory(void *context)
{
	struct search *search = context;
	const struct daemon *daemon = search->daemon;
	struct error error;

	/* A private daemon's client is told when its session meets the same fault. */
	if (daemon_is_private(daemon))
		session_file_find_abandoned(daemon->state_dir, keep, search, &error);
	else if (prepare_state_directory(daemon, &error) < 0 ||
		 session_file_find_abandoned(daemon->state_dir, keep, search, &error) < 0)
		log_error(NULL, &error);
}

static void start_recoveries(void *context)
{
	struct search *search = context;
	struct leftover *leftover;
	struct error error;

	while ((leftover = search->found)) {
		search->found = leftover->next;
		log_line(LOG_NOTICE, "%s: its daemon died; recovering %s",
			 leftover->session_file.record.name,
			 leftover->session_file.record.flight ?
				 "its window" :
				 leftover->session_file.record.current.path);
		if (sessions_recover(search->daemon->sessions, &leftover->session_file, &error) < 0)
			log_error(leftover->session_file.record.name, &error);
		session_file_close(&leftover->session_file, false);
		free(leftover);
	}

	sessions_admit(search->daemon->sessions);
	free(search);
}

int leftovers_recover(struct daemon *daemon, struct error *error)
{
	struct search *search = calloc(1, sizeof(*search));

	if (!search)
		return error_no_memory(error);

	search->daemon = daemon;
	if (job_start(daemon, search_directory, start_recoveries, search, error) == 0)
		return 0;

	free(search);
	return -1;
}
