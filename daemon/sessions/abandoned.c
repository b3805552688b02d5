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
	struct session_spec spec;
	bool handed_over;
	bool outlives_crash;
};

struct search {
	const struct runtime *runtime;
	struct sessions *sessions;
	struct wanted *wanted;
	struct found_file *found;
	struct wanted_record *records;
	size_t record_count;
};

/* Members of the group write their unnamed traces here, and must not touch one another's. */
static int prepare_state_directory(const struct runtime *runtime, struct error *error)
{
	bool is_new = access(runtime->state_dir, F_OK) < 0;
	CLEANUP(io_close) int fd = state_open_directory(runtime->state_dir, STATE_SESSIONS, error);

	if (fd < 0)
		return -1;

	/* Create it before a member can take the name. Its users report any failure. */
	if (faccessat(fd, "../" STATE_FILES, F_OK, 0) < 0)
		mkdirat(fd, "../" STATE_FILES, 0700);

	if (is_new && runtime->group != (gid_t)-1 &&
	    fchownat(fd, "..", (uid_t)-1, runtime->group, 0) == 0)
		fchmodat(fd, "..", S_ISVTX | 0770, 0);
	return 0;
}

static void read_resume_dir(struct found_file *found)
{
	CLEANUP(io_close) int dir_fd = resume_dir_open(found->session_file.record.trace_id, false);
	CLEANUP(resume_state_clear) struct resume_state state = { 0 };

	if (resume_dir_load_spec(dir_fd, &found->spec) && resume_dir_load_state(dir_fd, &state) &&
	    state.phase != PHASE_ENDING) {
		found->handed_over = state.handed_over;
		found->outlives_crash = !found->spec.has_client;
	}
}

static void free_found(struct found_file *found)
{
	session_file_close(&found->session_file, false);
	session_spec_clear(&found->spec);
	free(found);
}

static void add_found(void *context, struct session_file *session_file, const struct error *problem)
{
	struct found_file *found = problem ? NULL : malloc(sizeof(*found));
	struct search *search = context;

	if (!found) {
		log_line(LOG_ERR, "leaving the session file %s in %s alone: %s", session_file->name,
			 search->runtime->state_dir, problem ? problem->message : "out of memory");
		session_file_close(session_file, false);
		return;
	}

	*found = (struct found_file){ .next = search->found, .session_file = *session_file };
	read_resume_dir(found);

	/* A session that was handed over is for the next service, not for a private daemon. */
	if (found->handed_over && !runtime_is_service(search->runtime))
		free_found(found);
	else
		search->found = found;
}

static int load_wanted(struct search *search, struct error *error)
{
	CLEANUP(strlist_clear) struct strlist names = { 0 };

	if (wanted_file_list(search->runtime->state_dir, &names, error) < 0)
		return -1;
	search->records = alloc_zeroed((names.count + 1) * sizeof(*search->records), error);
	if (!search->records)
		return -1;

	for (size_t i = 0; i < names.count; i++) {
		struct wanted_record record = { 0 };

		if (wanted_file_load(search->runtime->state_dir, names.items[i], &record, error) ==
		    0) {
			search->records[search->record_count++] = record;
		} else {
			log_line(LOG_ERR, "leaving %s.wanted in %s alone: %s", names.items[i],
				 search->runtime->state_dir, error->message);
			wanted_record_clear(&record);
		}
	}
	return 0;
}

static void search_directory(void *context)
{
	struct search *search = context;
	const struct runtime *runtime = search->runtime;
	struct error error;

	/* A private daemon's client is told when its session meets the same fault. */
	if (!runtime_is_service(runtime))
		session_file_find_abandoned(runtime->state_dir, add_found, search, &error);
	else if (prepare_state_directory(runtime, &error) < 0 ||
		 session_file_find_abandoned(runtime->state_dir, add_found, search, &error) < 0 ||
		 load_wanted(search, &error) < 0)
		log_error(NULL, &error);
}

static bool can_resume(const struct search *search, const struct found_file *found)
{
	for (size_t i = 0; i < search->record_count && found->outlives_crash; i++)
		if (strcmp(search->records[i].name, found->session_file.record.name) == 0)
			return true;
	return found->handed_over;
}

static void resume_or_recover(const struct search *search, struct found_file *found)
{
	struct session_file *file = &found->session_file;
	struct error error;

	if (can_resume(search, found)) {
		if (sessions_resume(search->sessions, file, &found->spec, &error) == 0)
			return;
		log_error(file->record.name, &error);
	}

	log_line(LOG_NOTICE, "%s: its daemon died; recovering %s", file->record.name,
		 file->record.flight ? "its window" : file->record.current.path);
	if (sessions_recover(search->sessions, file, &error) < 0)
		log_error(file->record.name, &error);
}

static void finish_search(void *context)
{
	static const struct config none;
	struct search *search = context;
	struct found_file *found;

	while ((found = search->found)) {
		search->found = found->next;
		resume_or_recover(search, found);
		free_found(found);
	}
	systemd_empty_store();

	for (size_t i = 0; i < search->record_count; i++)
		wanted_restore(search->wanted, &search->records[i]);
	if (!sessions_are_shutting_down(search->sessions))
		configured_apply(search->sessions, search->wanted, &none);

	sessions_admit(search->sessions);
	free(search->records);
	free(search);
}

int abandoned_recover(struct sessions *sessions, struct wanted *wanted, struct error *error)
{
	struct search *search = alloc_zeroed(sizeof(*search), error);

	if (!search)
		return -1;

	*search = (struct search){ sessions_runtime(sessions), sessions, .wanted = wanted };
	if (loop_start_job(search->runtime->loop, search_directory, finish_search, search, error) ==
	    0)
		return 0;

	free(search);
	return -1;
}
