/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/mapping-watch.h"

#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/io.h"
#include "base/thread.h"
#include "capture/mapping-log.h"

/* Between two rounds, so that a storm of events costs few wakeups. */
#define REST_MS 5
/* For the rings of CPUs that have come online since the start, and with --poll for all. */
#define LONGEST_WAIT_MS 1000
#define POLLING_WAIT_MS 20
#define PATIENCE_MS 500
#define STUCK_MS 5000
#define LONGEST_END_MS 10000

struct mapping_watch {
	pthread_t thread;
	pthread_mutex_t lock; /* the thread holds it, except while it waits or reads a process */
	pthread_cond_t changed;
	struct names *names;
	struct progress *progress;
	bool resumes;
	bool polls;
	struct pollfd *polled; /* an eventfd, and then the rings */
	struct mapping_events events;
	struct mapping_log log;
	uint64_t complete_until; /* no event up to this time is missing */
	uint64_t asked;		 /* these two count the requests to catch up */
	uint64_t answered;
	uint64_t looking_since; /* by monotonic_ms(); or 0 */
	uint32_t looking_at;
	bool has_warned;
	bool has_thread;
	bool has_begun;
	bool is_stopped;   /* the thread no longer touches the names, the progress or the events */
	bool has_ended;	   /* the thread */
	bool is_abandoned; /* the thread is to free the watch */
};

static void destroy(struct mapping_watch *watch)
{
	if (watch->polled)
		io_close(&watch->polled[0].fd);
	free(watch->polled);
	mapping_events_close(&watch->events);
	mapping_log_clear(&watch->log);
	pthread_cond_destroy(&watch->changed);
	pthread_mutex_destroy(&watch->lock);
	free(watch);
}

static uint64_t trace_time(const struct mapping_watch *watch)
{
	return rings_read_clock(&watch->events.reader.rings).now;
}

static void publish(struct mapping_watch *watch)
{
	if (watch->log.news.size)
		names_parse_history(watch->names, buffer_text(&watch->log.news), false);
	buffer_clear(&watch->log.news);
}

static void take_events(struct mapping_watch *watch)
{
	uint64_t now = trace_time(watch);
	bool is_complete = mapping_events_read(&watch->events);

	for (size_t i = 0; i < watch->events.count; i++)
		mapping_log_add_event(&watch->log, &watch->events.all[i]);
	if (!is_complete)
		mapping_log_scan(&watch->log, watch->complete_until, trace_time(watch));
	watch->complete_until = now;
	publish(watch);
}

static void warn_once(struct mapping_watch *watch, uint32_t pid, const char *cause)
{
	if (!watch->has_warned)
		progress_warn(watch->progress,
			      "the user stacks of pid %" PRIu32
			      " and others may lack their names: %s",
			      pid, cause);
	watch->has_warned = true;
}

/* Returns false if the daemon may not read the process. */
static bool read_process(struct code_look *look)
{
	bool is_refused;

	look->state = process_code_measure(look->pid, &look->size);
	if (look->state != CODE_IS_MAPPED || look->size == look->old_size ||
	    process_code_read(look->pid, &look->lines) == 0)
		return true;

	is_refused = errno == EACCES || errno == EPERM;
	buffer_clear(&look->lines);
	return !is_refused;
}

static bool look_at_next(struct mapping_watch *watch)
{
	struct code_look look = { 0 };
	bool is_allowed;

	if (!mapping_log_begin_look(&watch->log, &look))
		return false;

	look.time = trace_time(watch);
	watch->looking_since = monotonic_ms();
	watch->looking_at = look.pid;
	pthread_mutex_unlock(&watch->lock);
	is_allowed = read_process(&look);
	pthread_mutex_lock(&watch->lock);
	watch->looking_since = 0;

	if (!watch->is_stopped) {
		if (look.lines.size)
			take_events(watch);
		if (!is_allowed)
			warn_once(watch, look.pid, "reading their mappings takes CAP_SYS_PTRACE");
		if (!mapping_log_end_look(&watch->log, &look))
			warn_once(watch, look.pid, "the processes have too many mappings");
		publish(watch);
	}
	buffer_clear(&look.lines);
	return !watch->is_stopped;
}

/* A storm of new processes can keep a round going, so it answers once the hurried ones are read. */
static void run_round(struct mapping_watch *watch)
{
	uint64_t asked = watch->answered;

	take_events(watch);
	do {
		if (asked != watch->asked) {
			asked = watch->asked;
			take_events(watch);
			mapping_log_hurry(&watch->log);
		}
		if (asked != watch->answered && mapping_log_next_due(&watch->log)) {
			watch->answered = asked;
			pthread_cond_broadcast(&watch->changed);
		}
	} while (look_at_next(watch));
}

static void wait_for_work(struct mapping_watch *watch)
{
	uint64_t longest = watch->polls ? POLLING_WAIT_MS : LONGEST_WAIT_MS;
	uint64_t deadline = MIN(mapping_log_next_due(&watch->log), monotonic_ms() + longest);
	nfds_t count = 1 + (watch->polls ? 0 : watch->events.reader.rings.count);

	pthread_mutex_unlock(&watch->lock);
	if (poll(watch->polled, 1, REST_MS) == 0)
		poll(watch->polled, count, timeout_until(deadline));
	eventfd_read(watch->polled[0].fd, &(eventfd_t){ 0 });
	for (nfds_t i = 1; i < count; i++)
		if (watch->polled[i].revents & POLLERR)
			watch->polled[i].fd = -1;
	pthread_mutex_lock(&watch->lock);
}

/* A daemon that died may have read events, and not stored what they said. */
static void begin(struct mapping_watch *watch)
{
	CLEANUP(buffer_clear) struct buffer history = { 0 };

	if (watch->has_begun)
		return;

	watch->has_begun = true;
	if (watch->resumes) {
		names_encode_history(watch->names, &history);
		watch->complete_until = mapping_log_restore(&watch->log, buffer_text(&history));
	}
	mapping_log_scan(&watch->log, watch->complete_until,
			 watch->resumes ? trace_time(watch) : 0);
}

static void *run(void *context)
{
	struct mapping_watch *watch = context;
	bool is_abandoned;

	/* Its work says nothing of the session's disk, and it may outlive the session. */
	thread_set_counted(false);
	pthread_mutex_lock(&watch->lock);
	if (!watch->is_stopped)
		begin(watch);
	while (!watch->is_stopped) {
		run_round(watch);
		if (!watch->is_stopped)
			wait_for_work(watch);
	}

	watch->has_ended = true;
	is_abandoned = watch->is_abandoned;
	pthread_cond_broadcast(&watch->changed);
	pthread_mutex_unlock(&watch->lock);
	if (is_abandoned)
		destroy(watch);
	return NULL;
}

static int open_descriptors(struct mapping_watch *watch, const struct instance *instance,
			    struct error *error)
{
	const struct rings *rings = &watch->events.reader.rings;

	if (mapping_events_open(&watch->events, instance, error) < 0 ||
	    !(watch->polled = alloc_zeroed((1 + rings->count) * sizeof(*watch->polled), error)))
		return -1;

	for (uint32_t cpu = 0; cpu < rings->count; cpu++)
		watch->polled[1 + cpu] = (struct pollfd){ rings->all[cpu].data_fd, POLLIN, 0 };
	watch->polled[0] = (struct pollfd){ io_eventfd(error), POLLIN, 0 };
	return watch->polled[0].fd < 0 ? -1 : 0;
}

struct mapping_watch *mapping_watch_open(const struct instance *instance, struct names *names,
					 struct progress *progress, struct error *error)
{
	struct mapping_watch *watch = alloc_zeroed(sizeof(*watch), error);

	if (!watch)
		return NULL;

	watch->names = names;
	watch->progress = progress;
	watch->resumes = true;
	mutex_init_inheriting(&watch->lock);
	condition_init(&watch->changed);
	if (open_descriptors(watch, instance, error) == 0)
		return watch;

	destroy(watch);
	return NULL;
}

int mapping_watch_start(struct mapping_watch *watch, bool resumes, bool polls, struct error *error)
{
	if (!watch)
		return 0;

	GUARD(&watch->lock);
	watch->resumes = resumes;
	watch->polls = polls;
	watch->has_thread = thread_start(&watch->thread, "flyrec-maps", run, watch, error) == 0;
	return watch->has_thread ? 0 : -1;
}

/* Waits for the thread. Returns false at @deadline, or once one process has held it up as long. */
static bool wait_patiently(struct mapping_watch *watch, uint64_t deadline)
{
	if (watch->looking_since)
		deadline = MIN(deadline, watch->looking_since + PATIENCE_MS);
	return condition_wait_until(&watch->changed, &watch->lock, deadline);
}

void mapping_watch_catch_up(struct mapping_watch *watch)
{
	uint64_t deadline = monotonic_ms() + PATIENCE_MS, asked;

	if (!watch)
		return;

	GUARD(&watch->lock);
	asked = ++watch->asked;
	eventfd_write(watch->polled[0].fd, 1);
	while (watch->has_thread && !watch->is_stopped && watch->answered < asked &&
	       wait_patiently(watch, deadline))
		continue;

	/* In a recovery, or behind a stuck thread, the events still end what is no longer there. */
	if (!watch->is_stopped && watch->answered < asked) {
		begin(watch);
		take_events(watch);
	}
	if (watch->looking_since && monotonic_ms() > watch->looking_since + STUCK_MS)
		warn_once(watch, watch->looking_at,
			  "that process or its disk is holding up the reading of mappings");
}

void mapping_watch_stop(struct mapping_watch *watch)
{
	if (!watch)
		return;

	mapping_watch_catch_up(watch);
	GUARD(&watch->lock);
	watch->is_stopped = true;
}

void mapping_watch_free(struct mapping_watch *watch)
{
	uint64_t deadline = monotonic_ms() + LONGEST_END_MS;
	pthread_t thread;
	bool is_stuck;

	if (!watch)
		return;
	if (!watch->has_thread) {
		destroy(watch);
		return;
	}

	pthread_mutex_lock(&watch->lock);
	watch->is_stopped = true;
	eventfd_write(watch->polled[0].fd, 1);
	while (!watch->has_ended && wait_patiently(watch, deadline))
		continue;

	/* Open rings would keep the instance from being removed. */
	mapping_events_close(&watch->events);
	is_stuck = watch->is_abandoned = !watch->has_ended;
	thread = watch->thread;
	pthread_mutex_unlock(&watch->lock);

	if (is_stuck) {
		pthread_detach(thread);
	} else {
		pthread_join(thread, NULL);
		destroy(watch);
	}
}
