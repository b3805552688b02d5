/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * workload [COMMAND...]   makes the same few system calls, which nothing else makes, on every run
 * workload --bystander    makes one of them whenever a workload asks
 *
 * The process, a thread and a child each make them on CPU 0 and on CPU 1. Then COMMAND is run.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define ASK "/run/workload-ask"
#define ANSWER "/run/workload-answer"
#define NO_SUCH_PID 5000000

static void move_to(size_t cpu)
{
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	sched_setaffinity(0, sizeof(only), &only);
}

static void *make_calls(void *who)
{
	for (size_t cpu = 0; cpu < 2; cpu++) {
		move_to(cpu);
		for (int i = 0; i < 2; i++) {
			getsid(NO_SUCH_PID + *(int *)who);
			sched_get_priority_max(i);
		}
	}

	return NULL;
}

static void stand_by(void)
{
	int ask = open(ASK, O_RDWR), answer = open(ANSWER, O_RDWR);
	char byte;

	move_to(0);
	while (read(ask, &byte, 1) == 1) {
		getsid(NO_SUCH_PID + 9);
		if (write(answer, &byte, 1) != 1)
			break;
	}
	err(1, "cannot stand by");
}

static void ask_bystander(void)
{
	int ask = open(ASK, O_RDWR), answer = open(ANSWER, O_RDWR);
	char byte = 0;

	if (ask >= 0 && (write(ask, &byte, 1) != 1 || read(answer, &byte, 1) != 1))
		err(1, "cannot ask the bystander");
}

int main(int argc, char **argv)
{
	int process = 1, second_thread = 2, child = 3;
	pthread_t thread;

	if (argc == 2 && strcmp(argv[1], "--bystander") == 0)
		stand_by();

	make_calls(&process);
	if (pthread_create(&thread, NULL, make_calls, &second_thread) != 0)
		errx(1, "cannot start a thread");
	pthread_join(thread, NULL);

	if (fork() == 0) {
		make_calls(&child);
		_exit(0);
	}
	wait(NULL);
	ask_bystander();

	if (argc > 1 && fork() == 0) {
		execvp(argv[1], argv + 1);
		err(127, "%s", argv[1]);
	}
	wait(NULL);
	return 0;
}
