/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "core/loop.h"

#include <sys/eventfd.h>

#include "base/io.h"
#include "base/thread.h"

struct loop {
	struct event_base *base;
	unsigned int job_count;
	void (*changed)(void *context);
	void *context;
};

struct job {
	struct loop *loop;
	void (*work)(void *context);
	void (*done)(void *context);
	void *context;
	pthread_t thread;
	int done_fd;
	struct event *event;
};

struct loop *loop_new(void (*changed)(void *context), void *context, struct error *error)
{
	struct loop *loop = malloc(sizeof(*loop));

	if (loop)
		*loop = (struct loop){ event_base_new(), 0, changed, context };
	if (loop && loop->base)
		return loop;

	free(loop);
	error_set(error, "cannot make the event loop");
	return NULL;
}

void loop_free(struct loop *loop)
{
	if (loop)
		event_base_free(loop->base);
	free(loop);
}

void loop_notify(const struct loop *loop)
{
	loop->changed(loop->context);
}

struct event_base *loop_base(const struct loop *loop)
{
	return loop->base;
}

bool loop_has_jobs(const struct loop *loop)
{
	return loop->job_count > 0;
}

static void free_job(struct job *job)
{
	loop_free_event(job->event);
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
	struct loop *loop = job->loop;

	pthread_join(job->thread, NULL);
	loop->job_count--;
	job->done(job->context);
	free_job(job);
	loop_notify(loop);
}

int loop_start_job(struct loop *loop, void (*work)(void *context), void (*done)(void *context),
		   void *context, struct error *error)
{
	struct job *job = alloc_zeroed(sizeof(*job), error);

	if (!job)
		return -1;

	*job = (struct job){ loop, work, done, context, .done_fd = eventfd(0, EFD_CLOEXEC) };
	job->event = loop_watch(loop, job->done_fd, conclude, job);
	if (!job->event) {
		error_errno(error, "cannot wait for a thread");
	} else if (thread_start(&job->thread, "flyrec-job", run, job, error) == 0) {
		loop->job_count++;
		return 0;
	}

	free_job(job);
	return -1;
}

struct event *loop_watch(struct loop *loop, int fd, event_callback_fn readable, void *context)
{
	struct event *event =
		fd < 0 ? NULL : event_new(loop->base, fd, EV_READ | EV_PERSIST, readable, context);

	if (event && event_add(event, NULL) == 0)
		return event;
	loop_free_event(event);
	return NULL;
}

void loop_free_event(struct event *event)
{
	if (event)
		event_free(event);
}
