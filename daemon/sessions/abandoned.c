/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sessions/abandoned.h"

#include <syslog.h>
#include <unistd.h>

#include "base/io.h"
#include "core/log.h"
#include "state/directory.h"

struct found_file {
	struct found_file *next;
	struct session_file session_file;
};

struct search {
	struct abandoned_search setup;
	struct found_file *found;
	struct wanted_record *wanted;
	size_t wanted_count;
};

/* Members of the group write their unnamed traces here, and must not touch one another's. */
static int prepare_state_directory(const struct abandoned_search *setup, struct error *error)
{
	bool is_new = access(setup->state_dir, F_OK) < 0;
	CLEANUP(io_close) int fd = state_open_directory(setup->state_dir, STATE_SESSIONS, error);

	if (fd < 0)
		return -1;

	/* Create it before a member can take the name. Its users report any failure. */
	mkdirat(fd, "../" STATE_FILES, 0700);

	if (is_new && setup->group != (gid_t)-1 &&
	    fchownat(fd, "..", (uid_t)-1, setup->group, 0) == 0)
		fchmodat(fd, "..", S_ISVTX | 0770, 0);
	return 0;
}

static void keep(void *context, struct session_file *session_file, const struct error *problem)
{
	struct found_file *found_file = problem ? NULL : malloc(sizeof(*found_file));
	struct search *search = context;

	if (!found_file) {
		log_line(LOG_ERR, "leaving the session file %s in %s alone: %s", session_file->name,
			 search->setup.state_dir, problem ? problem->message : "out of memory");
		session_file_close(session_file, false);
		return;
	}

	*found_file = (struct found_file){ search->found, *session_file };
	search->found = found_file;
}

static int load_wanted(struct search *search, struct error *error)
{
	CLEANUP(strlist_clear) struct strlist names = { 0 };

	if (wanted_file_list(search->setup.state_dir, &names, error) < 0)
		return -1;
	search->wanted = alloc_zeroed((names.count + 1) * sizeof(*search->wanted), error);
	if (!search->wanted)
		return -1;

	for (size_t i = 0; i < names.count; i++) {
		struct wanted_record record = { 0 };

		if (wanted_file_load(search->setup.state_dir, names.items[i], &record, error) ==
		    0) {
			search->wanted[search->wanted_count++] = record;
		} else {
			log_line(LOG_ERR, "leaving %s.wanted in %s alone: %s", names.items[i],
				 search->setup.state_dir, error->message);
			wanted_record_clear(&record);
		}
	}
	return 0;
}

static void search_directory(void *context)
{
	struct search *search = context;
	const struct abandoned_search *setup = &search->setup;
	struct error error;

	/* A private daemon's client is told when its session meets the same fault. */
	if (!setup->for_service)
		session_file_find_abandoned(setup->state_dir, keep, search, &error);
	else if (prepare_state_directory(setup, &error) < 0 ||
		 session_file_find_abandoned(setup->state_dir, keep, search, &error) < 0 ||
		 load_wanted(search, &error) < 0)
		log_error(NULL, &error);
}

static void start_recoveries(void *context)
{
	struct search *search = context;
	struct found_file *found_file;
	struct error error;

	while ((found_file = search->found)) {
		struct session_file *file = &found_file->session_file;

		search->found = found_file->next;
		log_line(LOG_NOTICE, "%s: its daemon died; recovering %s", file->record.name,
			 file->record.flight ? "its window" : file->record.current.path);
		if (sessions_recover(search->setup.sessions, file, &error) < 0)
			log_error(file->record.name, &error);
		session_file_close(file, false);
		free(found_file);
	}

	for (size_t i = 0; i < search->wanted_count; i++)
		wanted_restore(search->setup.wanted, &search->wanted[i]);

	sessions_admit(search->setup.sessions);
	free(search->wanted);
	free(search);
}

int abandoned_recover(struct loop *loop, const struct abandoned_search *setup, struct error *error)
{
	struct search *search = alloc_zeroed(sizeof(*search), error);

	if (!search)
		return -1;

	search->setup = *setup;
	if (loop_start_job(loop, search_directory, start_recoveries, search, error) == 0)
		return 0;

	free(search);
	return -1;
}
