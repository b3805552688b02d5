/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "trigger/dating.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/io.h"
#include "base/thread.h"
#include "kernel/events.h"

#define PRINTED_MARKER " tracing_mark_write: "

/* A ring's stats show its clock in microseconds, and the two clocks are not read at one instant. */
#define CLOCK_SLACK_NS 1000000

/* Times are by the trace's clock. */
struct search {
	const char *marker; /* NULL for any event */
	uint32_t marker_id;
	uint64_t since;
	uint64_t until;
	struct buffer times; /* of the markers */
	uint64_t last_event;
};

/* Returns 0 if the clock does not count nanoseconds. */
static uint64_t read_trace_clock(const struct capture *capture)
{
	return rings_read_clock(&capture->rings).now_us * 1000;
}

static void set_times(struct detection *detection, const struct capture *capture,
		      uint64_t trace_time)
{
	uint64_t age = subtract_or_zero(read_trace_clock(capture), trace_time);

	detection->trace_time = trace_time;
	detection->time_ns = subtract_or_zero(monotonic_ns(), age);
}

static bool begin(struct search *search, const struct detection *detection,
		  const struct capture *capture)
{
	uint64_t now_ns, now;

	if (detection->kind != TRIGGER_MARKER && detection->kind != TRIGGER_TRACEOFF)
		return false;

	now = read_trace_clock(capture);
	now_ns = monotonic_ns();
	search->marker = detection->marker;
	search->since = subtract_or_zero(now, now_ns - detection->since_ns + CLOCK_SLACK_NS);
	search->until = subtract_or_zero(now + CLOCK_SLACK_NS, now_ns - detection->time_ns);
	return now != 0;
}

static void note_event(struct search *search, uint64_t time, bool matches)
{
	if (time < search->since || time > search->until)
		return;

	search->last_event = MAX(search->last_event, time);
	if (matches)
		buffer_add(&search->times, &time, sizeof(time));
}

static int compare_times(const void *one, const void *other)
{
	return compare_numbers(*(const uint64_t *)one, *(const uint64_t *)other);
}

/* The trigger's own marker in a dump is to follow the event, so it gets the next nanosecond. */
static void conclude(struct search *search, struct detection *detection,
		     const struct capture *capture)
{
	uint64_t *times = (void *)search->times.data, time = 0;
	size_t count = search->times.size / sizeof(*times);

	if (!search->marker) {
		time = search->last_event;
	} else if (count) {
		qsort(times, count, sizeof(*times), compare_times);
		time = times[subtract_or_zero(count, detection->count)];
	}

	if (time)
		set_times(detection, capture, time + 1);
	buffer_clear(&search->times);
}

static bool search_page(void *context, struct page_cursor *page)
{
	struct search *search = context;
	bool look_further = search->marker && page->timestamp > search->since;

	while (page_next_event(page))
		note_event(search, page->timestamp,
			   search->marker && page->event_size >= EVENT_HEAD_SIZE &&
				   page_event_id(page) == search->marker_id &&
				   memmem(page->event, page->event_size, search->marker,
					  strlen(search->marker)));
	return look_further;
}

void dating_search_window(struct detection *detection, const struct capture *capture,
			  struct window *window)
{
	struct search search = { 0 };

	if (!begin(&search, detection, capture) ||
	    event_get_id(capture->buffers[0], MARKER_EVENT, &search.marker_id, IGNORE_ERROR) < 0)
		return;

	window_walk_back(window, search_page, &search);
	conclude(&search, detection, capture);
}

/* Finds the word "SECONDS.MICROSECONDS:", and returns what follows it; or NULL. */
static const char *parse_time(const char *line, uint64_t *time)
{
	for (const char *word = line; (word = strchr(word, ' ')); word++) {
		char *dot, *end;
		uint64_t seconds = strtoull(word, &dot, 10), microseconds;

		if (*dot != '.')
			continue;
		microseconds = strtoull(dot + 1, &end, 10);
		if (end - dot == 7 && *end == ':') {
			*time = (seconds * 1000000 + microseconds) * 1000;
			return end + 1;
		}
	}
	return NULL;
}

/* Stops at the search's end, so that a flood cannot keep it going. */
static void search_text(struct search *search, const struct instance *instance)
{
	int fd = instance_open(instance, "trace", O_RDONLY);
	FILE *text = fd < 0 ? NULL : fdopen(fd, "r");
	char *line = NULL;
	uint64_t time = 0;
	size_t size = 0;

	if (!text) {
		io_close(&fd);
		return;
	}

	while (time <= search->until && getline(&line, &size, text) > 0) {
		const char *event = parse_time(line, &time);

		if (event)
			note_event(search, time,
				   search->marker && text_starts_with(event, PRINTED_MARKER) &&
					   strstr(event + strlen(PRINTED_MARKER), search->marker));
	}

	free(line);
	fclose(text);
}

void dating_search_rings(struct detection *detection, const struct capture *capture)
{
	struct search search = { 0 };

	if (!begin(&search, detection, capture))
		return;

	/* Reading the text can pause a buffer whose options are not the session's own. */
	for (size_t i = 0; i < capture->buffer_count; i++)
		if (!capture->buffers[i]->borrowed)
			search_text(&search, capture->buffers[i]);
	conclude(&search, detection, capture);
}
