/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "core/job.h"

#include <stdlib.h>
#include <sys/eventfd.h>

#include "base/io.h"
#include "base/thread.h"

struct job {
	struct daemon *daemon;
	void (*work)(void *context);
	void (*done)(void *context);
	void *context;
	pthread_t thread;
	int done_fd;
	struct event *event;
};

static void free_job(struct job *job)
{
	if (job->event)
		event_free(job->event);
	io_close(&job->done_fd);
	free(job);
}

static void *run(void *argument)
{
	struct job *job = argument;

	job->work(job->context);
	eventfd_write(job->done_fd, 1);
	return NULL;
}

static void conclude(UNUSED evutil_socket_t fd, UNUSED short what, void *argument)
{
	struct job *job = argument;
	struct daemon *daemon = job->daemon;

	pthread_join(job->thread, NULL);
	daemon->job_count--;
	job->done(job->context);
	free_job(job);
	daemon_notice_change(daemon);
}

int job_start(struct daemon *daemon, void (*work)(void *context), void (*done)(void *context),
	      void *context, struct error *error)
{
	struct job *job = malloc(sizeof(*job));

	if (!job)
		return error_no_memory(error);

	*job = (struct job){ .daemon = daemon, .work = work, .done = done, .context = context };
	job->done_fd = eventfd(0, EFD_CLOEXEC);
	if (job->done_fd >= 0)
		job->event = event_new(daemon->base, job->done_fd, EV_READ, conclude, job);

	if (!job->event || event_add(job->event, NULL) < 0) {
		error_errno(error, "cannot wait for a thread");
	} else if (thread_start(&job->thread, "flyrec-job", run, job, error) == 0) {
		daemon->job_count++;
		return 0;
	}

	free_job(job);
	return -1;
}
