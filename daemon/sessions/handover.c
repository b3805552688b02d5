/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sessions/handover.h"

#include <syslog.h>

#include "base/thread.h"
#include "core/log.h"
#include "core/systemd.h"
#include "sessions/session-private.h"

/* How long a detached session waits for the others, before this daemon resumes it. */
#define STREAM_PATIENCE_MS 50
#define WINDOW_PATIENCE_MS 2000
#define MOST_DOUBLINGS 10

/* A detached session is not drained, so whatever is likely to be slow detaches first. */
enum turn { TURN_STALLED, TURN_ENDING, TURN_WINDOWS, TURN_STREAMS, TURN_NONE };

void handover_begin(struct sessions *sessions)
{
	struct session *session = NULL;

	sessions->state = HANDING_OVER;
	while ((session = sessions_next(sessions, session)))
		if (!session->recorder)
			session_stop(session, END_SHUTDOWN);
}

bool handover_is_under_way(const struct sessions *sessions)
{
	return sessions->state == HANDING_OVER;
}

bool handover_is_done(const struct sessions *sessions)
{
	return sessions->state == HANDED_OVER;
}

/* TURN_NONE unless the session records, and has not been asked to leave. */
static enum turn turn_of(const struct session *session)
{
	struct status status = progress_get(session->progress);

	if (!session_is_active(session) || !session_is_recording(session) || session->change ||
	    status.reason != END_NONE)
		return TURN_NONE;
	if (!status.can_resume || session->settings.stream)
		return TURN_ENDING;
	if (status.flight)
		return session->settings.history_ms ? TURN_STREAMS : TURN_WINDOWS;
	if (monotonic_ms() > status.checkpoint_at + 3 * session->settings.sync_interval_ms)
		return TURN_STALLED;
	return TURN_STREAMS;
}

/* The session is starting, changing, finishing, or on its way out. */
static bool holds_up(const struct session *session)
{
	return session_is_busy(session) && turn_of(session) == TURN_NONE;
}

static bool is_held_up(struct sessions *sessions)
{
	for (struct session *session = list_first(&sessions->all); session;
	     session = list_next(&session->link))
		if (holds_up(session))
			return true;
	return loop_has_jobs(sessions->runtime->loop) || log_waits_for_disk();
}

/*
 * A session also waits for as long as it took to leave, and longer each time. So two slow ones
 * cannot keep taking turns.
 */
static void start_waiting(struct session *session)
{
	struct departure *departure = &session->departure;
	uint64_t now = monotonic_ms();
	bool is_drained = !settings_is_flight(&session->settings) || session->settings.history_ms;
	uint64_t first = is_drained ? STREAM_PATIENCE_MS : WINDOW_PATIENCE_MS;

	departure->patience_ms =
		backoff_next(departure->patience_ms, first, first << MOST_DOUBLINGS);
	departure->waits_until = now + departure->patience_ms + (now - departure->asked_at);
}

/* The session gets a new recorder as after a change, with the same settings. */
static void take_back(struct session *session)
{
	session->departure = (struct departure){ .patience_ms = session->departure.patience_ms };
	progress_end(session->progress, END_CHANGE, NULL);
	sessions_wake(session->sessions);
}

static void take_back_overdue(struct sessions *sessions)
{
	struct session *session = NULL;

	while ((session = sessions_next(sessions, session))) {
		if (!session_is_handed_over(session))
			continue;
		if (!session->departure.waits_until)
			start_waiting(session);
		else if (monotonic_ms() >= session->departure.waits_until)
			take_back(session);
	}
}

static enum turn next_turn(struct sessions *sessions)
{
	struct session *session = NULL;
	enum turn first = TURN_NONE;

	while ((session = sessions_next(sessions, session))) {
		enum turn turn = turn_of(session);

		first = MIN(first, turn);
	}
	return first;
}

/* The service's sandbox may not let the next daemon write to a caller's directory by its path. */
static void pass_directory_on(const struct session *session)
{
	if (session->output_dir_fd >= 0 && !session->settings.stream &&
	    !progress_get(session->progress).directory_is_passed &&
	    systemd_store(session->name, session->output_dir_fd))
		PROGRESS_SET(session->progress, directory_is_passed, true);
}

static void ask_to_leave(struct sessions *sessions, enum turn turn)
{
	struct session *session = NULL;

	while ((session = sessions_next(sessions, session))) {
		if (turn_of(session) <= turn) {
			pass_directory_on(session);
			session->departure.asked_at = monotonic_ms();
			progress_end(session->progress, END_HANDOVER, NULL);
		}
	}
}

void handover_advance(struct sessions *sessions)
{
	enum turn turn;

	if (!handover_is_under_way(sessions))
		return;

	turn = next_turn(sessions);
	if (is_held_up(sessions))
		take_back_overdue(sessions);
	else if (turn != TURN_NONE)
		ask_to_leave(sessions, turn);
	else
		sessions->state = HANDED_OVER;
}

bool handover_has_waiting_sessions(struct sessions *sessions)
{
	struct session *session = NULL;

	while (handover_is_under_way(sessions) && (session = sessions_next(sessions, session)))
		if (turn_of(session) != TURN_NONE || session_is_handed_over(session))
			return true;
	return false;
}

void handover_log_delay(struct sessions *sessions)
{
	for (struct session *session = list_first(&sessions->all); session;
	     session = list_next(&session->link))
		if (holds_up(session))
			log_line(LOG_NOTICE, "%s: the handover waits for this session",
				 session->name);
	if (loop_has_jobs(sessions->runtime->loop))
		log_line(LOG_NOTICE, "the handover waits for a hook, or for a file to be written");
}
