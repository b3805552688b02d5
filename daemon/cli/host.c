/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* `record --host`: runs the recording through the user's ssh, and receives its stream. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <string.h>
#include <strings.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "cli.h"
#include "options/options.h"
#include "reception.h"
#include "remote.h"

#define STATUS_SSH_FAILED 255

/* The first asks for the end, and the second does not wait for COMMAND. */
#define MOST_SIGNALS_PASSED_ON 2

struct visit {
	const struct invocation *invocation;
	struct reception *reception;
	pid_t ssh;
	int orders_fd;
	int stream_fd;
	atomic_bool wants_end;	  /* the file is full */
	atomic_bool stream_ended; /* only ssh is left to wait for */

	/* The signal thread's. */
	struct buffer unsent;
	uint64_t next_heartbeat;
	unsigned int signals;
};

static bool is_given(const struct strlist *options, const char *key, const char *value)
{
	const char *last = options_last(options, key);

	return last && (!value || strcasecmp(last, value) == 0);
}

static int add_flag(struct strlist *words, const char *key, const char *value)
{
	CLEANUP(buffer_clear) struct buffer word = { 0 };

	buffer_printf(&word, "--%s%s%s", key, value ? "=" : "", value ? value : "");
	return word.failed ? -1 : strlist_add(words, word.data);
}

/* The compression is for the wire, and for the file too unless that is to be of version 6. */
static int split_options(const struct strlist *options, struct strlist *own, struct strlist *words)
{
	bool rotates =
		is_given(options, "rotate-size", NULL) || is_given(options, "rotate-time", NULL);
	int result = 0;

	for (size_t i = 0; i + 1 < options->count; i += 2) {
		const char *key = options->items[i], *value = options->items[i + 1];
		bool compresses = strcmp(key, "compression") == 0;

		if (reception_takes(key) && !(compresses && is_given(options, "file-version", "6")))
			result |= options_add(own, key, value, IGNORE_ERROR);
		if (!reception_takes(key) || compresses)
			result |= add_flag(words, key, option_find(key)->argument ? value : NULL);
	}

	/* The far end does not know of the rotation, and would take a trigger for flight mode. */
	if (rotates && is_given(options, "trigger", NULL) &&
	    !is_given(options, "trigger-action", NULL) && !is_given(options, "mode", "flight"))
		result |= add_flag(words, "trigger-action", "rotate");
	return result;
}

static int make_request(const struct invocation *invocation, struct strlist *own,
			struct buffer *request, struct error *error)
{
	const char *output = options_last(&invocation->options, "output");
	CLEANUP(strlist_clear) struct strlist words = { 0 };
	int result = strlist_add(&words, output ? output : "trace.dat");

	result |= add_flag(&words, "stream", NULL);
	result |= split_options(&invocation->options, own, &words);
	if (invocation->session)
		result |= add_flag(&words, "session", invocation->session);
	if (invocation->user)
		result |= add_flag(&words, "user", invocation->user);
	if (invocation->quiet)
		result |= add_flag(&words, "quiet", NULL);
	if (strcmp(invocation->socket, environment_or(SOCKET_VARIABLE, DEFAULT_SOCKET)) != 0)
		result |= add_flag(&words, "socket", invocation->socket);

	result |= strlist_add(&words, "--");
	for (int i = 0; i < invocation->word_count; i++)
		result |= strlist_add(&words, invocation->words[i]);

	remote_encode_request(&words, request);
	return result < 0 || request->failed ? error_no_memory(error) : 0;
}

/*
 * ssh stays in the terminal's process group, to ask for a password. It inherits an ignored SIGINT,
 * so that Ctrl-C ends the recording and not the link. Some versions would unblock a blocked one.
 */
static int spawn_ssh(struct visit *visit, int input_fd, int output_fd)
{
	const struct invocation *invocation = visit->invocation;
	struct formatted command = text_printf(
		"%s " REMOTE_COMMAND, invocation->host_flyrec ? invocation->host_flyrec : "flyrec");
	const char *argv[] = { "ssh",	     "-T",
			       "-o",	     "ServerAliveInterval=10",
			       "--",	     invocation->host,
			       command.text, NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	struct sigaction interrupt;
	sigset_t none;
	int code;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input_fd, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO);

	sigaction(SIGINT, &(struct sigaction){ .sa_handler = SIG_IGN }, &interrupt);
	code = posix_spawnp(&visit->ssh, argv[0], &actions, &attributes, (char **)argv, environ);
	sigaction(SIGINT, &interrupt, NULL);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return code;
}

static int start_ssh(struct visit *visit, struct error *error)
{
	int orders[2] = { -1, -1 }, stream[2] = { -1, -1 }, code;

	signal(SIGCHLD, SIG_DFL);
	if (pipe2(orders, O_CLOEXEC) < 0 || pipe2(stream, O_CLOEXEC) < 0 ||
	    fcntl(orders[1], F_SETFL, O_NONBLOCK) < 0)
		code = errno;
	else
		code = spawn_ssh(visit, orders[0], stream[1]);

	visit->orders_fd = orders[1];
	visit->stream_fd = stream[0];
	io_close(&orders[0]);
	io_close(&stream[1]);
	errno = code;
	return code ? error_errno(error, "cannot run ssh") : 0;
}

static void order(struct visit *visit, char byte)
{
	buffer_add(&visit->unsent, &byte, 1);
}

static void take_signal(struct visit *visit, int signal)
{
	if (++visit->signals <= MOST_SIGNALS_PASSED_ON && !visit->stream_ended &&
	    reception_has_begun(visit->reception)) {
		order(visit, signal == SIGTERM ? REMOTE_TERMINATE : REMOTE_INTERRUPT);
		return;
	}

	reception_stop(visit->reception);
	kill(visit->ssh, SIGTERM);
}

static void watch(void *context, int signal)
{
	struct visit *visit = context;
	ssize_t written;

	if (signal)
		take_signal(visit, signal);
	if (atomic_exchange(&visit->wants_end, false))
		order(visit, REMOTE_TERMINATE);
	if (!visit->unsent.size && monotonic_ms() >= visit->next_heartbeat) {
		order(visit, REMOTE_ALIVE);
		visit->next_heartbeat = monotonic_ms() + REMOTE_HEARTBEAT_MS;
	}

	written = visit->unsent.size ?
			  write(visit->orders_fd, visit->unsent.data, visit->unsent.size) :
			  0;
	if (written > 0)
		buffer_drop_front(&visit->unsent, (size_t)written);
}

/* The far end is to finish in peace, and not find its reader gone. */
static void discard_rest(struct visit *visit)
{
	char waste[64 * KIB];

	visit->wants_end = true;
	while (read(visit->stream_fd, waste, sizeof(waste)) > 0)
		continue;
}

/* Returns ssh's status. It is not reaped, since the signal thread may still use its pid. */
static int follow(struct visit *visit, struct error *error)
{
	siginfo_t ending = { 0 };

	if (!reception_run(visit->reception, visit->stream_fd, error))
		discard_rest(visit);
	visit->stream_ended = true;

	/* A stream that has ended tells of its own failure; any other is broken off here. */
	if (error_is_set(error) && error->code && error->code != EPIPE)
		kill(visit->ssh, SIGTERM);
	io_close(&visit->stream_fd);

	waitid(P_PID, (id_t)visit->ssh, &ending, WEXITED | WNOWAIT);
	return ending.si_code == CLD_EXITED ? ending.si_status : STATUS_SSH_FAILED;
}

/* ssh or the far end has printed the cause. Returns whether @status is the far end's verdict. */
static bool explain(struct visit *visit, int status, struct error *error)
{
	const char *host = visit->invocation->host;
	bool has_begun = reception_has_begun(visit->reception);

	if (error->code == EPROTO && !has_begun) {
		error_add_line(error, "a login script on %s must print nothing to standard output",
			       host);
	} else if (!has_begun) {
		error_set(error, "nothing was recorded on %s: ssh ended with status %d", host,
			  status);
		return status != STATUS_SSH_FAILED && status != STATUS_DONE;
	} else if (error->code == EPIPE && status == STATUS_SSH_FAILED) {
		error_append(error, ": the link to %s has dropped", host);
	}
	return false;
}

static int check_invocation(const struct invocation *invocation, struct error *error)
{
	if (!*invocation->host || *invocation->host == '-')
		return error_usage(error, "--host: '%.64s' is not [USER@]HOST", invocation->host);
	if (is_given(&invocation->options, "stream", NULL) ||
	    is_given(&invocation->options, "send-to", NULL))
		return error_usage(
			error,
			"--host receives the stream itself, and takes neither --stream nor --send-to");
	return 0;
}

int record_on_host(struct invocation *invocation, struct error *error)
{
	struct visit visit = { invocation, .orders_fd = -1, .stream_fd = -1 };
	CLEANUP(strlist_clear) struct strlist own = { 0 };
	int status, far_status = STATUS_DONE;
	bool has_verdict = false;

	if (check_invocation(invocation, error) == 0 &&
	    make_request(invocation, &own, &visit.unsent, error) == 0)
		visit.reception = reception_open(invocation, &own, error);

	if (visit.reception && start_ssh(&visit, error) == 0 &&
	    reception_watch(visit.reception, watch, &visit, error) == 0) {
		far_status = follow(&visit, error);
		has_verdict = explain(&visit, far_status, error);
	}

	status = reception_close(visit.reception,
				 invocation->word_count && !error_is_set(error) ? far_status : -1,
				 error);
	io_close(&visit.orders_fd);
	io_close(&visit.stream_fd);
	buffer_clear(&visit.unsent);
	if (visit.ssh)
		waitpid(visit.ssh, NULL, 0);
	return has_verdict || status == STATUS_DONE ? far_status : status;
}
