/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "child.h"
#include "cli.h"
#include "file/location.h"
#include "link.h"
#include "map-reporter.h"
#include "options/options.h"
#include "parameters.h"
#include "piped-output.h"
#include "print.h"
#include "relay.h"
#include "remote.h"
#include "sudo.h"

struct recording {
	struct invocation *invocation;
	struct piped_output piped;
	bool streams;
	struct relay *relay; /* or NULL */
	struct link link;
	struct child child;
	struct map_reporter *maps; /* or NULL */
	sigset_t original_mask;
	int signal_fd;
	json_t *session; /* from the daemon's latest reply */
	size_t warnings_shown;
	uint64_t attach_until; /* after a handover */
	bool live_line;
	bool stopping;
	bool ended;
	bool done_waiting;
	bool client_gone; /* the --host client has disconnected */
};

static int watch_signals(struct recording *recording, struct error *error)
{
	struct sigaction hang_up;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGCHLD);

	/* Under nohup, a closed terminal is no reason to stop. */
	if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);

	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &set, &recording->original_mask);
	recording->signal_fd = signalfd(-1, &set, SFD_CLOEXEC);
	return recording->signal_fd < 0 ? error_errno(error, "cannot wait for signals") : 0;
}

static const char *socket_in_use(const struct recording *recording)
{
	const struct link *link = &recording->link;

	return link->private_daemon ? link->private_socket : recording->invocation->socket;
}

static bool can_send_maps(const struct recording *recording)
{
	return recording->maps && recording->session && recording->link.fd >= 0 &&
	       !recording->stopping && !recording->ended;
}

static void send_maps(struct recording *recording)
{
	if (can_send_maps(recording))
		map_reporter_send(recording->maps, socket_in_use(recording),
				  field_text(recording->session, "name"));
}

static void ask_to_stop(struct recording *recording)
{
	send_maps(recording);
	if (!recording->stopping && recording->link.fd >= 0)
		shutdown(recording->link.fd, SHUT_WR);
	recording->stopping = true;
}

/* At the far end of --host. SIGHUP says that the link has dropped, so nothing is waited for. */
static void stand_in_for_terminal(struct recording *recording, int signal)
{
	if (signal == SIGINT)
		child_signal(&recording->child, SIGINT);
	if (signal != SIGHUP)
		return;

	recording->client_gone = true;
	if (recording->relay)
		relay_cut(recording->relay);
	ask_to_stop(recording);
	child_hang_up(&recording->child);
}

/* Returns the signal's number. */
static int take_signal(struct recording *recording)
{
	struct child *child = &recording->child;
	struct signalfd_siginfo info;

	if (read(recording->signal_fd, &info, sizeof(info)) <= 0)
		return 0;

	if (info.ssi_signo == SIGCHLD) {
		child_reap(child);
		if (child->held)
			send_maps(recording);
		child_let_exit(child);
		if (child->status >= 0)
			ask_to_stop(recording);
		return SIGCHLD;
	}

	/* COMMAND gets a terminal's Ctrl-C too. If it survives, a second stops the wait for it. */
	child_cancel(child);
	if (recording->invocation->client_output)
		stand_in_for_terminal(recording, (int)info.ssi_signo);
	if (info.ssi_signo == SIGTERM && child->pid)
		child_signal(child, SIGTERM);
	else
		recording->done_waiting = recording->stopping;
	ask_to_stop(recording);
	return (int)info.ssi_signo;
}

static void show_live_line(const json_t *session)
{
	uint64_t seconds = field_number(session, "elapsed_ms") / 1000;
	uint64_t dumps = field_number(json_object_get(session, "total"), "files");

	/* The cursor goes back, so that COMMAND's output writes over the line. */
	if (tcgetpgrp(STDERR_FILENO) != getpgrp())
		return;

	if (json_is_integer(json_object_get(session, "window_ms")))
		fprintf(stderr,
			ERASE_LINE "%" PRIu64 ":%02" PRIu64 "  window of %s  %" PRIu64 " dump%s\r",
			seconds / 60, seconds % 60,
			units_duration(field_number(session, "window_ms")).text, dumps,
			plural(dumps));
	else
		fprintf(stderr,
			ERASE_LINE "%" PRIu64 ":%02" PRIu64 "  %s  %s/s  %" PRIu64 " lost\r",
			seconds / 60, seconds % 60, units_size(field_number(session, "bytes")).text,
			units_size(field_number(session, "rate")).text,
			field_number(session, "lost"));
}

static void take_reply(struct recording *recording, struct error *error)
{
	const struct invocation *invocation = recording->invocation;
	bool first = !recording->session, continues = false;
	json_auto_t *reply = link_receive(&recording->link, &continues, error);

	if (recording->live_line)
		fputs(ERASE_LINE, stderr);
	if (!reply && recording->session &&
	    link_should_retry(&recording->link, error, &recording->attach_until)) {
		*error = (struct error){ 0 };
		link_close(&recording->link, false);
		return;
	}

	recording->ended = !reply || !continues;
	if (!reply)
		return;

	json_decref(recording->session);
	recording->session = json_incref(json_object_get(reply, "session"));
	recording->warnings_shown = print_warnings(recording->session, recording->warnings_shown);

	if (invocation->client_output)
		json_object_set_new(recording->session, "file",
				    json_string(invocation->client_output));
	if (first && !invocation->word_count && !invocation->ends_by_itself && !invocation->quiet &&
	    !recording->stopping)
		print_start(recording->session, stderr, "; Ctrl-C stops");
	if (first)
		child_release(&recording->child);
	if (recording->live_line && continues)
		show_live_line(recording->session);
}

static void attach(struct recording *recording, struct error *error)
{
	struct link *link = &recording->link;

	if (link_open(link, recording->invocation->socket, false, error) == 0 &&
	    link_send(link, "Attach",
		      json_pack("{s:s, s:b}", "name", field_text(recording->session, "name"),
				"progress", recording->live_line),
		      true, -1, error) == 0) {
		if (recording->stopping)
			shutdown(link->fd, SHUT_WR);
		return;
	}

	recording->ended = !link_should_retry(link, error, &recording->attach_until) ||
			   recording->done_waiting;
	if (recording->ended)
		error_set(
			error,
			"flyrecd left the session to its successor, which has not come; its next start completes %s",
			field_text(recording->session, "file"));
	else
		*error = (struct error){ 0 };
}

static int wait_limit(const struct recording *recording)
{
	if (recording->link.fd < 0)
		return RECONNECT_INTERVAL_MS;
	return can_send_maps(recording) ? timeout_until(map_reporter_deadline(recording->maps)) :
					  -1;
}

static void follow_session(struct recording *recording, struct error *error)
{
	while (!recording->ended) {
		struct pollfd polled[] = {
			{ recording->link.fd, POLLIN, 0 },
			{ recording->signal_fd, POLLIN, 0 },
			{ recording->stopping ? -1 : relay_done_fd(recording->relay), POLLIN, 0 }
		};

		if (!link_has_reply(&recording->link))
			poll(polled, ARRAY_SIZE(polled), wait_limit(recording));
		if (polled[1].revents)
			take_signal(recording);
		if (polled[2].revents)
			ask_to_stop(recording);
		if (recording->link.fd < 0)
			attach(recording, error);
		else if (polled[0].revents || link_has_reply(&recording->link))
			take_reply(recording, error);
		else if (wait_limit(recording) == 0)
			send_maps(recording);
	}
}

/* A signal from now on means that the rest of the stream is not waited for. */
static int finish_relay(struct recording *recording, bool has_result, struct error *error)
{
	struct pollfd polled[] = { { relay_done_fd(recording->relay), POLLIN, 0 },
				   { recording->signal_fd, POLLIN, 0 } };
	struct relay *relay = recording->relay;

	if (!has_result)
		relay_cut(relay);
	while (!polled[0].revents && !recording->client_gone) {
		poll(polled, ARRAY_SIZE(polled), -1);
		if (polled[1].revents && take_signal(recording) != SIGCHLD)
			break;
	}

	recording->relay = NULL;
	return relay_finish(relay, error);
}

static bool makes_several_files(const struct strlist *options)
{
	CLEANUP(settings_clear) struct settings settings;
	enum trigger_action action;

	settings_init(&settings);
	options_apply(&settings, options, IGNORE_ERROR);
	action = settings_action(&settings);
	return settings_rotates(&settings) ||
	       (settings.trigger_count && action != ACTION_STOP && action != ACTION_START);
}

static int choose_output(struct recording *recording, struct error *error)
{
	struct invocation *invocation = recording->invocation;
	const char *output = options_last(&invocation->options, "output");

	recording->streams = options_last(&invocation->options, "stream") != NULL;
	if (recording->streams && invocation->json)
		return error_usage(error, "--json and --stream both want standard output");
	if (recording->streams && isatty(STDOUT_FILENO))
		return error_usage(error,
				   "a stream is not for a terminal; pipe it into `flyrec receive`");
	if (recording->streams || options_last(&invocation->options, "send-to"))
		return 0;

	if (!output)
		return options_add(&invocation->options, "output", "trace.dat", error);
	recording->piped.discards = strcmp(output, NULL_DEVICE) == 0;
	if (strcmp(output, "-") != 0 && !recording->piped.discards)
		return 0;

	if (invocation->json && !recording->piped.discards)
		return error_usage(error, "--json and -o - both want standard output");
	if (makes_several_files(&invocation->options))
		return error_usage(
			error,
			"-o %s takes one file, and rotating or dumping makes several; a trigger needs --trigger-action stop or start",
			output);
	if (piped_output_prepare(&recording->piped, error) < 0 ||
	    options_add(&invocation->options, "single-file", "yes", error) < 0)
		return -1;
	return options_add(&invocation->options, "output", recording->piped.file, error);
}

static int prepare_child(struct recording *recording, struct error *error)
{
	struct invocation *invocation = recording->invocation;
	const struct piped_output *piped = &recording->piped;
	const struct child_setup setup = {
		.argv = invocation->words,
		.user = invocation->user,
		.signal_mask = &recording->original_mask,
		.stdout_to_stderr = invocation->json || recording->streams ||
				    (piped->directory[0] && !piped->discards),
		.is_remote = invocation->client_output != NULL,
	};

	if (!invocation->word_count)
		return invocation->user ? error_usage(error, "--user needs a COMMAND") : 0;

	/* So that COMMAND's own `flyrec mark` finds this session. */
	setenv(SOCKET_VARIABLE, socket_in_use(recording), 1);
	if (child_prepare(&recording->child, &setup, error) < 0)
		return -1;

	return options_add(&invocation->options, "command-pid",
			   text_printf("%d", recording->child.pid).text, error);
}

/* The threads come after the fork of COMMAND. */
static int begin_streaming(struct recording *recording, int *daemon_fd, struct error *error)
{
	signal(SIGPIPE, SIG_IGN);
	io_close(daemon_fd);
	recording->relay = relay_start(daemon_fd, error);
	if (!recording->relay)
		return -1;
	return recording->invocation->client_output ? remote_follow_orders(error) : 0;
}

static int prepare_maps(struct recording *recording, struct error *error)
{
	const struct strlist *options = &recording->invocation->options;
	struct child *child = &recording->child;

	if (!options_last(options, "proc-map"))
		return 0;
	if (!child->pid && !options_last(options, "pid"))
		return error_usage(error, "--proc-map needs -P or a COMMAND");
	if (child->pid && child_hold_at_exit(child, error) < 0)
		return error_append(error, ", which --proc-map needs");

	recording->maps = map_reporter_new(options, child->pid, error);
	return recording->maps ? 0 : -1;
}

static int begin(struct recording *recording, struct error *error)
{
	struct invocation *invocation = recording->invocation;
	json_t *parameters;
	CLEANUP(io_close) int dir_fd = -1;
	char name[32];

	if (choose_output(recording, error) < 0 || watch_signals(recording, error) < 0 ||
	    link_open(&recording->link, invocation->socket, true, error) < 0 ||
	    prepare_child(recording, error) < 0 || prepare_maps(recording, error) < 0)
		return -1;

	text_format(name, sizeof(name), "record-%d", getpid());
	parameters = parameters_for_session(invocation->session ? invocation->session : name,
					    &invocation->options, &dir_fd, error);
	if (!parameters || (recording->streams && begin_streaming(recording, &dir_fd, error) < 0)) {
		json_decref(parameters);
		return -1;
	}
	json_object_set_new(parameters, "progress", json_boolean(recording->live_line));
	return link_send(&recording->link, "Record", parameters, true, dir_fd, error);
}

/* The --host client reports the file, and has the session's error from the stream. */
static int conclude_stream(struct recording *recording, struct error *error)
{
	struct error unsent = { 0 };

	if (finish_relay(recording, !error_is_set(error), &unsent) < 0 && !error_is_set(error))
		*error = unsent;
	else if (recording->session && error->code == EPIPE)
		error_set(error, "the daemon died; the receiver has what was sent");
	if (error_is_set(error))
		return status_of_error(error);

	if (recording->invocation->client_output)
		return *field_text(recording->session, "error") ? STATUS_FAILED : STATUS_DONE;
	return print_result(recording->session, recording->invocation->quiet ? NULL : stderr);
}

static int conclude(struct recording *recording, struct error *error)
{
	const struct invocation *invocation = recording->invocation;
	json_t *session = recording->session;
	int status;

	if (recording->relay)
		return conclude_stream(recording, error);
	if (session && error->code == EPIPE)
		error_set(error,
			  "the daemon died; the trace is in %s" SUFFIX_PART ", and the next "
			  "recording or `flyrec recover` completes it",
			  field_text(session, "file"));
	if (error_is_set(error))
		return status_of_error(error);

	if (recording->piped.directory[0] &&
	    strcmp(field_text(session, "state"), "complete") == 0) {
		if (piped_output_send(&recording->piped, error) < 0)
			return STATUS_FAILED;
		json_object_set_new(session, "file",
				    json_string(recording->piped.discards ? NULL_DEVICE : "-"));
	}

	sudo_give_file(field_text(session, "file"));
	status = print_result(session, invocation->quiet || invocation->json ? NULL : stderr);
	if (!invocation->quiet && !invocation->json)
		print_how_to_explain(session);
	if (status == STATUS_DONE && invocation->after_result)
		invocation->after_result(invocation, session);
	return status;
}

static int record_here(struct invocation *invocation, struct error *error)
{
	struct recording recording = {
		.invocation = invocation,
		.link.fd = -1,
		.child = { .gate_fd = -1, .status = -1 },
		.signal_fd = -1,
		.live_line = isatty(STDERR_FILENO) && !invocation->quiet && !invocation->json,
	};
	int status = invocation->word_count ? child_check(invocation->words[0], error) : 0;
	const struct child *child = &recording.child;
	bool has_result;

	if (status)
		return status;

	if (begin(&recording, error) == 0)
		follow_session(&recording, error);
	has_result = !error_is_set(error);

	child_cancel(&recording.child);
	link_close(&recording.link, error->code != ETIMEDOUT);
	status = conclude(&recording, error);
	piped_output_clear(&recording.piped);

	/* COMMAND outlives a failed recording, so print the error before waiting for COMMAND. */
	if (child->pid && error_is_set(error)) {
		print_error(error, invocation->json);
		*error = (struct error){ 0 };
	}
	while (child->pid && !recording.done_waiting)
		take_signal(&recording);
	if (invocation->client_output)
		child_hang_up(&recording.child);

	if (invocation->json && has_result) {
		json_object_set_new(recording.session, "command_status",
				    child->status < 0 ? json_null() : json_integer(child->status));
		print_json(recording.session);
	}

	map_reporter_free(recording.maps);
	json_decref(recording.session);
	io_close(&recording.signal_fd);
	return status == STATUS_DONE && child->status >= 0 ? child->status : status;
}

int command_record(struct invocation *invocation, struct error *error)
{
	if (invocation->host)
		return record_on_host(invocation, error);
	if (!invocation->host_flyrec)
		return record_here(invocation, error);

	error_usage(error, "--host-flyrec needs --host");
	return STATUS_USAGE;
}
