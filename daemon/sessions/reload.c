/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A reload does the harmless things first: it reads the files, has a dry run of each section that
 * differs, and changes the sessions that can be changed in place. Only then does it stop and start
 * sessions. If any step fails, those before it are undone.
 */
#include "sessions/reload.h"

#include <syslog.h>

#include "base/text.h"
#include "base/thread.h"
#include "core/log.h"
#include "sessions/configured.h"
#include "sessions/session-change.h"

static const struct timeval poll_interval = { .tv_usec = 20000 };

/* A session that the reload affects, with what is needed to undo that. */
struct target {
	char name[SESSION_NAME_MAX + 1];
	enum dry_run_purpose purpose;
	bool changed;
	struct strlist options; /* before that change */
	bool stopped;
	bool started;
	bool was_wanted;
	struct session *awaited; /* held; or NULL */
};

struct reload {
	struct runtime *runtime;
	struct sessions *sessions;
	struct wanted *wanted;
	void (*applied)(void *context);
	void *context;

	uint64_t requested;
	uint64_t begun;
	uint64_t ended;
	struct error result;

	struct config loaded; /* the new configuration until it is in force, then the old one */
	bool in_force;
	struct target *targets; /* a job owns @loaded and these three while it runs */
	size_t target_count;
	struct error error;

	struct event *timer;
	uint64_t waits_since;
	void (*next)(struct reload *reload); /* once the awaited sessions have settled */
};

static void begin(struct reload *reload);

static void await(struct target *target, struct session *session)
{
	if (target->awaited)
		session_release(target->awaited);
	target->awaited = session;
	if (session)
		session_hold(session);
}

static void forget_attempt(struct reload *reload)
{
	for (size_t i = 0; i < reload->target_count; i++) {
		await(&reload->targets[i], NULL);
		strlist_clear(&reload->targets[i].options);
	}

	free(reload->targets);
	reload->targets = NULL;
	reload->target_count = 0;
	config_clear(&reload->loaded);
}

static void conclude(struct reload *reload)
{
	reload->result = reload->error;
	reload->ended = reload->begun;
	forget_attempt(reload);

	log_error(NULL, &reload->result);
	log_line(reload->in_force ? LOG_INFO : LOG_ERR,
		 reload->in_force ? "reloaded the configuration" :
				    "keeping the earlier configuration");

	/* Resume the calls that wait for the result. */
	sessions_wake(reload->sessions);
}

static void wait_then(struct reload *reload, void (*next)(struct reload *reload))
{
	reload->next = next;
	reload->waits_since = monotonic_ms();
	event_active(reload->timer, EV_TIMEOUT, 0);
}

static void end(struct reload *reload)
{
	conclude(reload);
	if (reload->requested > reload->begun)
		begin(reload);
}

static bool is_unsettled(const struct session *session)
{
	return session_is_running(session) &&
	       (!session_has_begun(session) || !session_change_result(session));
}

/* A stuck session may yet complete its step, so report it and do not roll back for it. */
static void look_at_awaited(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
	struct reload *reload = context;
	struct error cause;

	for (size_t i = 0; i < reload->target_count; i++) {
		struct target *target = &reload->targets[i];

		if (!target->awaited || !is_unsettled(target->awaited))
			continue;
		if (!session_is_stuck(target->awaited, reload->waits_since, &cause)) {
			event_add(reload->timer, &poll_interval);
			return;
		}
		error_add_line(&reload->error, "%s", cause.message);
		await(target, NULL);
	}
	reload->next(reload);
}

static void add_failure(struct reload *reload, const struct target *target,
			const struct error *cause)
{
	reload->error.usage = cause->usage;
	error_add_lines(&reload->error, text_printf("[session %s] ", target->name).text,
			cause->message);
}

static void swap_configurations(struct reload *reload)
{
	struct config other = reload->runtime->config;

	reload->runtime->config = reload->loaded;
	reload->loaded = other;
	reload->in_force = !reload->in_force;
	sessions_reconfigure(reload->sessions);
}

static struct session *find(const struct reload *reload, const struct target *target)
{
	return sessions_find(reload->sessions, target->name);
}

static void undo_start(const struct reload *reload, const struct target *target)
{
	struct session *session = target->started ? target->awaited : NULL;

	if (session && (target->stopped || target->was_wanted)) {
		session_stop(session, END_STOPPED);
	} else if (session) {
		wanted_stop(reload->wanted, session, END_STOPPED);
		if (!session_is_running(session))
			session_collect(session);
	}
}

static void undo_target(const struct reload *reload, struct target *target)
{
	struct session *session = find(reload, target);
	struct error error;

	await(target, NULL);
	if (target->stopped || (target->started && target->was_wanted)) {
		configured_start(reload->wanted, target->name);
		await(target, find(reload, target));
	} else if (target->changed && session && session_is_active(session)) {
		if (configured_change(session, &target->options, &error) < 0)
			log_error(target->name, &error);
		await(target, session);
	}
}

static void undo(struct reload *reload)
{
	bool was_in_force = reload->in_force;

	if (was_in_force)
		swap_configurations(reload);
	for (size_t i = 0; i < reload->target_count; i++)
		undo_start(reload, &reload->targets[i]);
	for (size_t i = 0; i < reload->target_count; i++)
		undo_target(reload, &reload->targets[i]);

	if (was_in_force) {
		wanted_reconfigure(reload->wanted);
		reload->applied(reload->context);
	}
	wait_then(reload, end);
}

static bool must_give_up(struct reload *reload)
{
	if (sessions_are_shutting_down(reload->sessions))
		error_set(&reload->error, "the daemon is shutting down");
	return error_is_set(&reload->error);
}

static void after_starts(struct reload *reload)
{
	bool failed = false;
	struct status status;

	for (size_t i = 0; i < reload->target_count; i++) {
		const struct session *session = reload->targets[i].awaited;

		if (!session || session_has_begun(session) || session_was_stopped(session))
			continue;

		status = progress_get(session_progress(session));
		add_failure(reload, &reload->targets[i], &status.error);
		failed = true;
	}

	if (failed && !sessions_are_shutting_down(reload->sessions))
		undo(reload);
	else
		end(reload);
}

static struct configured_step plan(const struct reload *reload, const char *name)
{
	return configured_plan(reload->sessions, name, &reload->runtime->config, &reload->loaded);
}

static void stop_and_start(struct reload *reload)
{
	for (size_t i = 0; i < reload->target_count; i++) {
		struct target *target = &reload->targets[i];
		struct configured_step step = plan(reload, target->name);
		const struct session *session = find(reload, target);

		target->stopped = step.stop != NULL;
		target->started = step.start;
		target->was_wanted = session && session_is_wanted(session);
	}

	swap_configurations(reload);
	configured_apply(reload->sessions, reload->wanted, &reload->loaded);
	reload->applied(reload->context);

	for (size_t i = 0; i < reload->target_count; i++) {
		struct target *target = &reload->targets[i];

		await(target, target->started ? find(reload, target) : NULL);
	}
	wait_then(reload, after_starts);
}

static void after_changes(struct reload *reload)
{
	for (size_t i = 0; i < reload->target_count; i++) {
		struct target *target = &reload->targets[i];
		const struct error *result =
			target->awaited ? session_change_result(target->awaited) : NULL;

		if (result && error_is_set(result)) {
			add_failure(reload, target, result);
			target->changed = false;
		}
	}

	if (must_give_up(reload) ||
	    configured_check_room(reload->sessions, &reload->loaded, &reload->error) < 0)
		undo(reload);
	else
		stop_and_start(reload);
}

static int change_in_place(const struct reload *reload, struct target *target, struct error *error)
{
	struct session *session = plan(reload, target->name).change;

	if (!session)
		return 0;
	if (strlist_add_all(&target->options, &session_spec(session)->options) < 0)
		return error_no_memory(error);
	if (configured_change(session, &config_find(&reload->loaded, target->name)->options,
			      error) < 0)
		return -1;

	target->changed = true;
	await(target, session);
	return 0;
}

static void after_dry_runs(void *context)
{
	struct reload *reload = context;
	struct error cause;

	for (size_t i = 0; i < reload->target_count && !must_give_up(reload); i++)
		if (change_in_place(reload, &reload->targets[i], &cause) < 0)
			add_failure(reload, &reload->targets[i], &cause);
	wait_then(reload, after_changes);
}

static void run_dry(void *context)
{
	struct reload *reload = context;
	struct mistakes mistakes = { 0 };

	for (size_t i = 0; i < reload->target_count; i++) {
		const struct target *target = &reload->targets[i];
		const struct session_config *section = config_find(&reload->loaded, target->name);

		if (section)
			config_try_session(section, target->purpose, reload->runtime->tracefs,
					   &mistakes);
	}
	mistakes_report(&mistakes, &reload->error);
}

/* Skips an unchanged section whose session is unaffected, so it cannot fail the reload. */
static void add_target(struct reload *reload, const char *name)
{
	const struct session_config *old = config_find(&reload->runtime->config, name),
				    *now = config_find(&reload->loaded, name);
	struct target *target = &reload->targets[reload->target_count];
	struct configured_step step = plan(reload, name);

	if (!step.start && !step.change && !step.stop && old && now &&
	    strlist_equal(&old->options, &now->options))
		return;

	reload->target_count++;
	text_format(target->name, sizeof(target->name), "%s", name);
	if (step.start)
		target->purpose = DRY_RUN_START;
	else
		target->purpose = step.change ? DRY_RUN_CHANGE : DRY_RUN_LATER_START;
}

static int find_targets(struct reload *reload, struct error *error)
{
	const struct config *before = &reload->runtime->config, *now = &reload->loaded;

	reload->targets = alloc_zeroed(
		(before->session_count + now->session_count + 1) * sizeof(*reload->targets), error);
	if (!reload->targets)
		return -1;

	for (size_t i = 0; i < now->session_count; i++)
		add_target(reload, now->sessions[i].name);
	for (size_t i = 0; i < before->session_count; i++)
		if (!config_find(now, before->sessions[i].name))
			add_target(reload, before->sessions[i].name);
	return 0;
}

static void after_loading(void *context)
{
	struct reload *reload = context;
	struct error *error = &reload->error;

	if (must_give_up(reload) ||
	    configured_check_room(reload->sessions, &reload->loaded, error) < 0 ||
	    find_targets(reload, error) < 0 ||
	    loop_start_job(reload->runtime->loop, run_dry, after_dry_runs, reload, error) < 0)
		end(reload);
}

static void load(void *context)
{
	struct reload *reload = context;

	config_load_for_kernel(&reload->loaded, reload->runtime->config_path,
			       reload->runtime->tracefs, &reload->error);
}

static void begin(struct reload *reload)
{
	reload->begun = reload->requested;
	reload->error = (struct error){ 0 };
	reload->in_force = false;
	config_init(&reload->loaded);
	if (loop_start_job(reload->runtime->loop, load, after_loading, reload, &reload->error) < 0)
		conclude(reload);
}

struct reload *reload_new(struct sessions *sessions, struct wanted *wanted,
			  void (*applied)(void *context), void *context, struct error *error)
{
	struct reload *reload = alloc_zeroed(sizeof(*reload), error);

	if (!reload)
		return NULL;

	*reload = (struct reload){ sessions_runtime(sessions), sessions, wanted, applied,
				   .context = context };
	reload->timer = evtimer_new(loop_base(reload->runtime->loop), look_at_awaited, reload);
	if (reload->timer)
		return reload;

	free(reload);
	error_no_memory(error);
	return NULL;
}

void reload_free(struct reload *reload)
{
	if (!reload)
		return;

	forget_attempt(reload);
	loop_free_event(reload->timer);
	free(reload);
}

uint64_t reload_request(struct reload *reload)
{
	uint64_t ticket = ++reload->requested;

	if (reload->begun == reload->ended)
		begin(reload);
	return ticket;
}

const struct error *reload_result(const struct reload *reload, uint64_t ticket)
{
	return reload->ended >= ticket ? &reload->result : NULL;
}
