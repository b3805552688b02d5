/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sessions/wanted.h"

#include <errno.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

#include "base/text.h"
#include "base/thread.h"
#include "base/units.h"
#include "core/log.h"
#include "sessions/owner.h"
#include "sessions/wanted-options.h"
#include "sessions/wanted-store.h"
#include "state/wanted-pids.h"

#define FIRST_RETRY_MS 1000
#define LONGEST_RETRY_MS 60000

struct entry {
	struct list_link link;
	struct wanted *wanted;
	struct wanted_record record;
	enum session_origin origin;
	bool dropped;	   /* the entry is freed once its file is removed */
	bool tentative;	   /* a failure of the first start goes to the client, with no retry */
	uint64_t delay_ms; /* before the last retry, or 0 */
	struct event *retry;
	struct wanted_store *store;
};

struct wanted {
	struct runtime *runtime;
	struct sessions *sessions;
	struct subscription subscription;
	struct list entries;
};

static struct entry *find(const struct wanted *wanted, const char *name)
{
	struct entry *entry = list_first(&wanted->entries);

	while (entry && strcmp(entry->record.name, name) != 0)
		entry = list_next(&entry->link);
	return entry;
}

static struct session *latest_session(const struct entry *entry)
{
	return sessions_find(entry->wanted->sessions, entry->record.name);
}

static bool autostarts(const struct wanted *wanted, const char *name)
{
	const struct session_config *config = config_find(&wanted->runtime->config, name);

	return config && config->autostart;
}

static void free_entry(struct entry *entry)
{
	list_remove(&entry->wanted->entries, &entry->link);
	loop_free_event(entry->retry);
	wanted_record_clear(&entry->record);
	wanted_store_free(entry->store);
	free(entry);
}

static void store(struct entry *entry)
{
	wanted_store_write(entry->store, entry->dropped ? NULL : &entry->record);
}

static void drop(struct entry *entry)
{
	struct session *session = NULL;

	while ((session =
			sessions_next_named(entry->wanted->sessions, session, entry->record.name)))
		session_set_wanted(session, false, 0);

	event_del(entry->retry);
	entry->dropped = true;
	entry->delay_ms = 0;
	entry->record.gap = (struct gap){ 0 };
	entry->record.earlier = entry->record.latest = (struct totals){ 0 };
	entry->record.paused = false;
	store(entry);
}

/* A session's own totals are in its status, and the rest in its entry. */
static void add_to_earlier(struct entry *entry, struct totals more, const struct session *ended)
{
	struct session *latest = latest_session(entry);

	totals_add(&entry->record.earlier, more);
	if (latest && latest != ended && session_is_wanted(latest))
		session_set_earlier(latest, &entry->record.earlier);
}

static void attach(struct entry *entry, struct session *session)
{
	event_del(entry->retry);
	session_set_wanted(session, true, 0);
	PROGRESS_SET(session_progress(session), gap, entry->record.gap);
	session_set_earlier(session, &entry->record.earlier);
}

static void retry_later(struct entry *entry)
{
	struct session *session = latest_session(entry);
	uint64_t delay = backoff_next(entry->delay_ms, FIRST_RETRY_MS, LONGEST_RETRY_MS);

	entry->delay_ms = delay;
	event_add(entry->retry, &(struct timeval){ .tv_sec = (time_t)(delay / 1000) });
	if (session && session_is_wanted(session))
		session_set_wanted(session, true, monotonic_ms() + delay);
	log_line(LOG_NOTICE, "%s: trying again in %s", entry->record.name,
		 units_duration(delay).text);
}

static struct session *start_as_stored(const struct entry *entry, struct error *error)
{
	const struct wanted_record *record = &entry->record;
	CLEANUP(strlist_clear) struct strlist options = { 0 }, gone = { 0 };
	struct session_request request = {
		.name = record->name,
		.origin = entry->origin,
		.options = &options,
		.options_are_whole = record->options_are_whole,
		.owner = &record->owner,
		.after_fault = entry->delay_ms > 0,
		.paused = record->paused,
		.lists_failure = true,
	};
	struct session *session;

	if (wanted_options_list(record, &options, &gone, error) < 0)
		return NULL;

	session = sessions_start(entry->wanted->sessions, &request, error);
	if (session && owner_check(session, error) < 0)
		session_refuse(session, error);
	for (size_t i = 0; session && i < gone.count; i++)
		progress_warn(session_progress(session),
			      "process %s has ended; the others are traced", gone.items[i]);
	return session;
}

/* The session is listed as failed, so that `status` tells why. */
static void give_up(struct entry *entry, const struct error *cause)
{
	const struct session_request request = { .name = entry->record.name,
						 .origin = entry->origin,
						 .owner = &entry->record.owner,
						 .refusal = cause,
						 .lists_failure = true };
	struct session *session = sessions_start(entry->wanted->sessions, &request, IGNORE_ERROR);

	if (session)
		attach(entry, session);
	drop(entry);
}

static void start_again(struct entry *entry)
{
	struct wanted_record *record = &entry->record;
	struct session *session = latest_session(entry);
	struct error error = { 0 };

	/* Someone has taken the name meanwhile. */
	if (session && session_is_active(session)) {
		if (!session_is_wanted(session))
			retry_later(entry);
		return;
	}

	session = start_as_stored(entry, &error);
	if (!session && error.code == ESRCH && !record->persist) {
		log_line(LOG_NOTICE, "%s: %s; going back to its section", record->name,
			 error.message);
		wanted_options_forget(record);
		session = start_as_stored(entry, &error);
	}

	if (session) {
		attach(entry, session);
	} else if (error.code == ESRCH) {
		give_up(entry, &error);
	} else {
		log_error(record->name, &error);
		retry_later(entry);
	}
}

static void retry(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
	struct entry *entry = context;

	if (!sessions_are_shutting_down(entry->wanted->sessions))
		start_again(entry);
}

static void free_if_dropped(void *context)
{
	struct entry *entry = context;

	if (entry->dropped)
		free_entry(entry);
}

static struct entry *add_entry(struct wanted *wanted, const struct wanted_record *record)
{
	struct entry *entry = calloc(1, sizeof(*entry));

	if (!entry)
		return NULL;

	entry->wanted = wanted;
	entry->retry = event_new(loop_base(wanted->runtime->loop), -1, 0, retry, entry);
	entry->store =
		wanted_store_new(wanted->runtime, entry->record.name, free_if_dropped, entry);
	list_append(&wanted->entries, &entry->link, entry);
	if (!entry->retry || !entry->store) {
		free_entry(entry);
		return NULL;
	}

	entry->record = *record;
	return entry;
}

/* Takes over @record on success. An entry that is there keeps its gap and its totals. */
static struct entry *put(struct wanted *wanted, struct wanted_record *record,
			 enum session_origin origin)
{
	struct entry *entry = find(wanted, record->name);

	if (entry) {
		wanted_record_clear(&entry->record);
		/* The name is left as it is, since a job may be reading it. */
		entry->record.persist = record->persist;
		entry->record.owner = record->owner;
		entry->record.options = record->options;
		entry->record.processes = record->processes;
		entry->record.options_are_whole = record->options_are_whole;
		memcpy(entry->record.output, record->output, sizeof(record->output));
	} else if (!(entry = add_entry(wanted, record))) {
		return NULL;
	}

	*record = (struct wanted_record){ 0 };
	entry->origin = origin;
	entry->dropped = false;
	return entry;
}

void wanted_restore(struct wanted *wanted, struct wanted_record *record)
{
	struct session *session = sessions_find(wanted->sessions, record->name);
	bool resumed = session && session_is_resumed(session);
	struct entry *entry = NULL;

	if (resumed) {
		record->gap = (struct gap){ 0 };
		if (!record->persist && session_spec(session)->unattended)
			wanted_options_update(record, session);
	} else {
		totals_add(&record->earlier, record->latest);
		record->latest = (struct totals){ 0 };
	}
	if (!record->persist)
		record->owner = (struct credentials){ .uid = geteuid(), .gid = getegid() };
	if (!find(wanted, record->name))
		entry = put(wanted, record, resumed ? session_origin(session) : ORIGIN_START);

	/* An autostart session is started by its section, and then gets the gap. */
	if (entry && resumed) {
		session_set_wanted(session, true, 0);
		session_set_earlier(session, &entry->record.earlier);
	} else if (entry && entry->record.persist) {
		retry(-1, 0, entry);
	}
	wanted_record_clear(record);
}

struct session *wanted_start(struct wanted *wanted, const struct session_request *request,
			     struct error *error)
{
	CLEANUP(wanted_record_clear) struct wanted_record record = { 0 };
	bool is_member = credentials_are_restricted(request->owner);
	bool by_configuration = autostarts(wanted, request->name) && !is_member;
	struct entry *entry = find(wanted, request->name);
	struct session_request own = *request;
	struct session *session;

	if (entry && !entry->dropped && is_member &&
	    entry->record.owner.uid != request->owner->uid) {
		error_with_code(error, EPERM, "session %s is another user's; choose another name",
				request->name);
		return NULL;
	}

	own.lists_failure = by_configuration && request->origin == ORIGIN_CONFIGURATION;
	own.paused = own.lists_failure && entry && entry->record.paused;
	if (wanted_options_of_request(request, &record, error) < 0)
		return NULL;
	session = sessions_start(wanted->sessions, &own, error);
	if (!session || request->origin == ORIGIN_RECORD)
		return session;

	record.persist = session_settings(session)->persist;
	if (!record.persist && !by_configuration)
		return session;

	entry = put(wanted, &record, request->origin);
	if (!entry) {
		session_stop(session, END_STOPPED);
		error_no_memory(error);
		return NULL;
	}

	entry->record.paused = own.paused;
	entry->tentative = !own.lists_failure && !entry->record.gap.cause[0];
	attach(entry, session);
	return session;
}

void wanted_stop(struct wanted *wanted, struct session *session, enum end_reason reason)
{
	struct entry *entry = find(wanted, session_name(session));

	if (entry && session_is_wanted(session))
		drop(entry);
	session_stop(session, reason);
}

void wanted_note_pause(struct wanted *wanted, const struct session *session, bool paused)
{
	struct entry *entry = find(wanted, session_name(session));

	if (entry && session_is_wanted(session) && entry->record.paused != paused) {
		entry->record.paused = paused;
		store(entry);
	}
}

/* A session that a signal started, and whose section has come to autostart. */
static void begin_to_want(struct wanted *wanted, struct session *session)
{
	struct wanted_record record = { .owner = { .uid = geteuid(), .gid = getegid() } };
	struct entry *entry;

	text_format(record.name, sizeof(record.name), "%s", session_name(session));
	entry = put(wanted, &record, ORIGIN_CONFIGURATION);
	if (entry) {
		session_set_wanted(session, true, 0);
		store(entry);
	}
}

void wanted_reconfigure(struct wanted *wanted)
{
	struct session *session = NULL;

	for (struct entry *entry = list_first(&wanted->entries); entry;
	     entry = list_next(&entry->link)) {
		if (entry->dropped)
			continue;
		if (!entry->record.persist && !autostarts(wanted, entry->record.name))
			drop(entry);
		else if (event_pending(entry->retry, EV_TIMEOUT, NULL))
			start_again(entry);
	}

	while ((session = sessions_next(wanted->sessions, session)))
		if (session_is_active(session) && !session_is_wanted(session) &&
		    session_origin(session) == ORIGIN_CONFIGURATION &&
		    autostarts(wanted, session_name(session)))
			begin_to_want(wanted, session);
}

bool wanted_is_storing(const struct wanted *wanted, const char *name)
{
	const struct entry *entry = find(wanted, name);

	return entry && wanted_store_is_busy(entry->store);
}

static void open_gap(struct entry *entry, const struct status *status, const char *cause)
{
	uint64_t ago = status->stopped_at ? monotonic_ms() - status->stopped_at : 0;

	if (entry->record.gap.cause[0])
		return;

	entry->record.gap = (struct gap){ .since_ms = realtime_ms() - ago, .exact = true };
	gap_set_cause(&entry->record.gap, cause);
	store(entry);
}

static void after_end(struct entry *entry, struct session *session)
{
	struct session *latest = latest_session(entry);
	struct status status = progress_get(session_progress(session));

	if (entry->tentative && latest == session) {
		drop(entry);
		return;
	}

	/* A start that failed has recorded nothing, and its gap says so. */
	if (session_has_begun(session) || session_is_resumed(session)) {
		entry->record.latest = (struct totals){ 0 };
		add_to_earlier(entry, status_totals(&status), session);
	}

	if (sessions_are_shutting_down(entry->wanted->sessions) &&
	    (status.reason == END_SHUTDOWN || error_is_set(&status.error))) {
		open_gap(entry, &status, "flyrecd was shut down");
	} else if (latest != session && session_is_wanted(latest)) {
		open_gap(entry, &status, "its configuration changed");
		PROGRESS_SET(session_progress(latest), gap, entry->record.gap);
	} else if (error_is_set(&status.error)) {
		open_gap(entry, &status, status.error.message);
		PROGRESS_SET(session_progress(session), gap, entry->record.gap);

		/* A session that has held up for a while begins with short delays again. */
		if (status.started_at && monotonic_ms() - status.started_at >= LONGEST_RETRY_MS)
			entry->delay_ms = 0;
		retry_later(entry);
	} else {
		drop(entry);
	}
}

static void after_start(struct entry *entry, const struct session *session)
{
	struct status status = progress_get(session_progress(session));

	if (entry->record.gap.cause[0])
		add_to_earlier(entry,
			       (struct totals){ .gaps = 1,
						.gap_ms = gap_length_ms(&status.gap),
						.inexact = !entry->record.paused },
			       NULL);

	entry->tentative = false;
	entry->record.paused &= status.state == STATE_PAUSED;
	entry->record.gap = (struct gap){ 0 };
	store(entry);
}

static void after_change(struct entry *entry, const struct session *session)
{
	struct wanted_record *record = &entry->record;

	wanted_pids_note(&record->processes, &session_spec(session)->options, &record->options,
			 IGNORE_ERROR);
	wanted_options_update(record, session);
	store(entry);
}

/* The file that is still open is counted by whoever completes it, which may be a recovery. */
static void after_file(struct entry *entry, const struct session *session)
{
	struct status status = progress_get(session_progress(session));

	status.drained = (struct cpu_counts){ 0 };
	entry->record.latest = status_totals(&status);
	store(entry);
}

static void after_recovery(struct entry *entry, const struct session *recovery)
{
	struct status status = progress_get(session_progress(recovery));

	if (session_owner(recovery) == entry->record.owner.uid) {
		add_to_earlier(entry, status_totals(&status), recovery);
		store(entry);
	}
}

static void receive(void *wanted, const struct bus_message *message)
{
	struct session *session = message->session;
	struct entry *entry = session ? find(wanted, message->name) : NULL;
	bool ended = strcmp(message->kind, "ended") == 0;

	if (!entry || entry->dropped)
		return;
	if (ended && session_origin(session) == ORIGIN_RECOVERY)
		after_recovery(entry, session);
	if (!session_is_wanted(session))
		return;

	if (strcmp(message->kind, "started") == 0)
		after_start(entry, session);
	else if (strcmp(message->kind, "changed") == 0)
		after_change(entry, session);
	else if (ended)
		after_end(entry, session);
	else if (message->notice && message->notice->kind == NOTICE_FILE)
		after_file(entry, session);
	else if (message->notice && message->notice->kind == NOTICE_STATE_LOST)
		store(entry);
}

struct wanted *wanted_open(struct sessions *sessions, struct error *error)
{
	struct wanted *wanted = alloc_zeroed(sizeof(*wanted), error);

	if (!wanted)
		return NULL;

	wanted->runtime = sessions_runtime(sessions);
	wanted->sessions = sessions;
	bus_subscribe(&wanted->runtime->bus, &wanted->subscription, receive, wanted);
	return wanted;
}

void wanted_close(struct wanted *wanted)
{
	struct entry *next;

	if (!wanted)
		return;

	for (struct entry *entry = list_first(&wanted->entries); entry; entry = next) {
		next = list_next(&entry->link);
		free_entry(entry);
	}
	free(wanted);
}
