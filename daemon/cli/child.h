/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The COMMAND of `flyrec record`. It runs as the caller, and the daemon never sees it. */
#ifndef FLYREC_DAEMON_CLI_CHILD_H
#define FLYREC_DAEMON_CLI_CHILD_H

#include <signal.h>
#include <sys/types.h>

#include "base/error.h"

struct child {
	pid_t pid; /* 0 if there is none, or once it has ended */
	bool has_group;
	int gate_fd;
	int status; /* as a shell gives it, or -1 until it has ended */
	bool held;  /* at its exit, until child_let_exit() */
};

/*
 * Checks that @program can be run, before anything is recorded. Returns 0, or a shell's exit
 * status: 127 if there is no such program, and 126 if it cannot be run.
 */
int child_check(const char *program, struct error *error);

struct child_setup {
	char **argv;
	const char *user; /* or NULL */
	const sigset_t *signal_mask;
	bool stdout_to_stderr; /* when standard output carries JSON or the trace */
	bool is_remote;	       /* under --host: gets its own process group, and no input */
};

/* Forks a process that waits for child_release(), so that its pid is known before it runs. */
int child_prepare(struct child *child, const struct child_setup *setup, struct error *error);

/* Makes the child wait at its exit, while /proc still shows its memory. It uses ptrace(2). */
int child_hold_at_exit(struct child *child, struct error *error);
void child_let_exit(struct child *child);

void child_release(struct child *child);

/* Ends a child that was never released. */
void child_cancel(struct child *child);

/* Signals the child, with its process group if it has one of its own. */
void child_signal(const struct child *child, int signal);

/* Sends SIGHUP, and SIGKILL soon after, and waits for the child. */
void child_hang_up(struct child *child);

/* Call it after SIGCHLD. Collects the exit status if the child has ended. Never blocks. */
void child_reap(struct child *child);

#endif
