/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The last task waits for its own timer, for the network, or for another task to release it. */

#include <arpa/inet.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "scene.h"

/* See --peer in tests/guest/boot. */
#define PEER_ADDRESS "10.0.2.100"
#define PEER_PORT 7

static int peer;

static int64_t oversleep(int64_t length)
{
	sleep_for(length);
	return length;
}

static int64_t time_out(int64_t length)
{
	return must(poll(NULL, 0, (int)(length / MS))) == 0 ? length : 0;
}

static void ask_peer(int64_t delay)
{
	char answer;

	must(dprintf(peer, "%.3f\n", in_seconds(delay)));
	must(read(peer, &answer, 1));
}

static void ask_for_quick_answer(void)
{
	ask_peer(0);
}

static void connect_to_peer(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(PEER_PORT),
				       .sin_addr.s_addr = inet_addr(PEER_ADDRESS) };

	peer = must(socket(AF_INET, SOCK_STREAM, 0));
	must(connect(peer, (struct sockaddr *)&address, sizeof(address)));
	ask_for_quick_answer();
}

static int64_t ask_for_slow_answer(int64_t length)
{
	int64_t before = read_account().asleep;

	ask_peer(length);
	return read_account().asleep - before;
}

/* A task that is held uses no CPU, though it spins. */
static int64_t spin_while_held(int64_t length)
{
	int64_t before = read_account().asleep;

	spin_through_strike(length);
	return read_account().asleep - before;
}

static int64_t stop(const struct task *task, int signal_number, int64_t length)
{
	must(kill(task->tid, signal_number));
	sleep_for(length);
	must(kill(task->tid, SIGCONT));
	return length;
}

static int64_t stop_last_task(int64_t length)
{
	return stop(last_task(), SIGSTOP, length);
}

static int64_t suspend_last_task(int64_t length)
{
	return stop(last_task(), SIGTSTP, length);
}

static int64_t stop_main_thread(int64_t length)
{
	return stop(last_task() - 1, SIGSTOP, length);
}

static int64_t freeze_last_task(int64_t length)
{
	bool frozen;

	write_setting(scene->cgroup, "cgroup.freeze", "1");
	sleep_for(length);
	frozen = read_counter(scene->cgroup, "cgroup.events", "frozen");
	write_setting(scene->cgroup, "cgroup.freeze", "0");
	return frozen ? length : 0;
}

const struct trouble wait_troubles[] = {
	{ "sleep", "sleep", LAST_TASK, .stall = oversleep },
	{ "timeout", "sleep", LAST_TASK, .stall = time_out },

	{ "slow-peer", "network", NOBODY, .prepare = connect_to_peer, .work = ask_for_quick_answer,
	  .stall = ask_for_slow_answer },

	{ "stop-busy", "stopped", RIVAL, .takes_process = true, .stall = spin_while_held,
	  .strike = stop_last_task },
	{ "stop-idle", "stopped", RIVAL, .takes_process = true, .stall = nap_through_strike,
	  .strike = stop_last_task },
	{ "suspend", "stopped", RIVAL, .takes_process = true, .stall = spin_while_held,
	  .strike = suspend_last_task },
	/* This needs a last link between threads, and one between processes before it. */
	{ "stop-threads", "stopped", RIVAL, .stall = spin_while_held, .strike = stop_main_thread },

	{ "freeze-busy", "frozen", RIVAL, .takes_process = true, .prepare = join_cgroup,
	  .stall = spin_while_held, .strike = freeze_last_task },
	{ "freeze-idle", "frozen", RIVAL, .takes_process = true, .prepare = join_cgroup,
	  .stall = nap_through_strike, .strike = freeze_last_task },
	{ 0 },
};
