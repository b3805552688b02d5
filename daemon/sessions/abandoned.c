/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sessions/abandoned.h"

#include <string.h>
#include <syslog.h>
#include <unistd.h>

#include "base/io.h"
#include "core/log.h"
#include "core/systemd.h"
#include "sessions/configured.h"
#include "state/directory.h"

struct found_file {
	struct found_file *next;
	struct session_file session_file;
	struct session_plan plan;
	bool handed_over;
	bool outlives_crash;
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
	if (faccessat(fd, "../" STATE_FILES, F_OK, 0) < 0)
		mkdirat(fd, "../" STATE_FILES, 0700);

	if (is_new && setup->group != (gid_t)-1 &&
	    fchownat(fd, "..", (uid_t)-1, setup->group, 0) == 0)
		fchmodat(fd, "..", S_ISVTX | 0770, 0);
	return 0;
}

static void read_carryover(struct found_file *found)
{
	CLEANUP(io_close) int dir_fd = carryover_open(found->session_file.record.trace_id, false);
	CLEANUP(bookmark_clear) struct bookmark bookmark = { 0 };

	if (carryover_load_plan(dir_fd, &found->plan) &&
	    carryover_load_bookmark(dir_fd, &bookmark) && bookmark.phase != PHASE_ENDING) {
		found->handed_over = bookmark.handed_over;
		found->outlives_crash = !found->plan.has_client;
	}
}

static void free_found(struct found_file *found)
{
	session_file_close(&found->session_file, false);
	session_plan_clear(&found->plan);
	free(found);
}

static void keep(void *context, struct session_file *session_file, const struct error *problem)
{
	struct found_file *found = problem ? NULL : malloc(sizeof(*found));
	struct search *search = context;

	if (!found) {
		log_line(LOG_ERR, "leaving the session file %s in %s alone: %s", session_file->name,
			 search->setup.state_dir, problem ? problem->message : "out of memory");
		session_file_close(session_file, false);
		return;
	}

	*found = (struct found_file){ .next = search->found, .session_file = *session_file };
	read_carryover(found);

	/* It waits for the next service, and not for a `record` that comes in between. */
	if (found->handed_over && !search->setup.for_service)
		free_found(found);
	else
		search->found = found;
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

static bool goes_on(const struct search *search, const struct found_file *found)
{
	for (size_t i = 0; i < search->wanted_count && found->outlives_crash; i++)
		if (strcmp(search->wanted[i].name, found->session_file.record.name) == 0)
			return true;
	return found->handed_over;
}

static void take_up(const struct search *search, struct found_file *found)
{
	struct session_file *file = &found->session_file;
	struct error error;

	if (goes_on(search, found)) {
		if (sessions_resume(search->setup.sessions, file, &found->plan, &error) == 0)
			return;
		log_error(file->record.name, &error);
	}

	log_line(LOG_NOTICE, "%s: its daemon died; recovering %s", file->record.name,
		 file->record.flight ? "its window" : file->record.current.path);
	if (sessions_recover(search->setup.sessions, file, &error) < 0)
		log_error(file->record.name, &error);
}

static void take_up_all(void *context)
{
	static const struct config none;
	struct search *search = context;
	const struct abandoned_search *setup = &search->setup;
	struct found_file *found;

	while ((found = search->found)) {
		search->found = found->next;
		take_up(search, found);
		free_found(found);
	}
	systemd_empty_store();

	for (size_t i = 0; i < search->wanted_count; i++)
		wanted_restore(setup->wanted, &search->wanted[i]);
	if (!sessions_are_shutting_down(setup->sessions))
		configured_apply(setup->sessions, setup->wanted, &none, setup->config);

	sessions_admit(setup->sessions);
	free(search->wanted);
	free(search);
}

int abandoned_recover(struct loop *loop, const struct abandoned_search *setup, struct error *error)
{
	struct search *search = alloc_zeroed(sizeof(*search), error);

	if (!search)
		return -1;

	search->setup = *setup;
	if (loop_start_job(loop, search_directory, take_up_all, search, error) == 0)
		return 0;

	free(search);
	return -1;
}
