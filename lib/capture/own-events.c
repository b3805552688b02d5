/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/own-events.h"

#include <inttypes.h>

#include "base/macros.h"
#include "kernel/controls.h"
#include "kernel/events.h"
#include "kernel/task-lists.h"

/* The flags of a hard interrupt, a soft one and an NMI. */
#define IN_INTERRUPT "common_flags & 0x58"
#define BY_DAEMON "COMM ~ \"flyrec[d-]*\""

/* Saving one page makes more than a page of these, or of the second kind with their stacks. */
static const char *const for_every_lock[] = {
	"lock:lock_acquire",	 "lock:lock_release",	       "preemptirq:irq_disable",
	"preemptirq:irq_enable", "preemptirq:preempt_disable", "preemptirq:preempt_enable",
};
static const char *const for_every_page[] = {
	"kmem:mm_page_alloc", "kmem:mm_page_free",     "kmem:kmalloc",
	"kmem:kfree",	      "kmem:kmem_cache_alloc", "kmem:kmem_cache_free",
};

static bool records_any(const struct instance *instance, const char *const *events, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (event_is_switched_on(instance, events[i]))
			return true;
	return false;
}

static bool events_feed_on_themselves(const struct instance *instance)
{
	return records_any(instance, for_every_lock, ARRAY_SIZE(for_every_lock)) ||
	       (control_is(instance, "options/stacktrace", "1") &&
		records_any(instance, for_every_page, ARRAY_SIZE(for_every_page)));
}

/*
 * The kernel leaves a task out only together with the interrupts that land on it. Following forks
 * covers the daemon's later threads, and the programs that it sends to. The client has forked
 * already.
 */
static int list_recorder(const struct settings *settings, struct instance *instance,
			 const struct task_lists *lists, bool left_out, struct error *error)
{
	CLEANUP(strlist_clear) struct strlist threads = { 0 };

	if (!instance_has(instance, lists->never))
		return 0;
	if (!left_out || settings->trace_recorder || !tasks_pids_are_the_kernels())
		return control_is(instance, lists->never, "") ?
			       0 :
			       controls_set_list(instance, lists->never, &threads, error);

	if (control_set(instance, lists->follow, "1", error) < 0 ||
	    tasks_list_own(settings->client_pid, &threads, error) < 0)
		return -1;
	return controls_set_list(instance, lists->never, &threads, error);
}

int own_events_limit(const struct capture *capture, const struct settings *settings,
		     struct error *error)
{
	for (size_t i = settings->adopt ? 1 : 0; i < settings->buffer_count; i++) {
		const struct buffer_settings *buffer = &settings->buffers[i];
		struct instance *instance = capture->buffers[i];

		if (settings_choose_tasks(settings, buffer))
			continue;
		if ((buffer_traces_functions(buffer) &&
		     list_recorder(settings, instance, &function_task_lists, true, error) < 0) ||
		    list_recorder(settings, instance, &event_task_lists,
				  events_feed_on_themselves(instance), error) < 0)
			return -1;
	}
	return 0;
}

/* The scheduler's events are about other tasks than the one that happens to run. */
void own_events_trigger_filter(const struct settings *settings, const char *event,
			       const char *filter, struct buffer *out)
{
	bool is_about_others = text_starts_with(event, "sched:sched_switch") ||
			       text_starts_with(event, "sched:sched_wak");

	if (settings->trace_recorder || is_about_others) {
		buffer_add_text(out, filter ? filter : "");
		return;
	}

	if (filter)
		buffer_printf(out, "(%s) && ", filter);
	buffer_printf(out, "(" IN_INTERRUPT " || !(" BY_DAEMON " || common_pid == %" PRId64 "))",
		      settings->client_pid ? settings->client_pid : -1);
}
