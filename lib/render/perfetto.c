/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/perfetto.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "render/perfetto-event.h"
#include "render/protobuf.h"

/* For the bundles of all streams together. */
#define BUNDLE_MEMORY (8 * MIB)
#define LARGEST_BUNDLE (32 * KIB)
/* More would only crowd the track. Every marker is also among the events. */
#define MOST_NOTED_MARKERS 10000

enum { BUNDLE_FOLLOWS_LOSS = 3 };

struct exporter {
	const struct trace_set *set;
	struct printer *printer;
	struct packets packets;
	struct buffer *bundles; /* by stream */
	size_t bundle_size;
	bool *follows_loss; /* by stream */
	const struct event_type *marker, *birth;
	const struct event_field *marker_text, *new_pid;
	uint32_t noted_markers;
	uint8_t born[COUNTS_LIMIT / NBBY]; /* a bit for each pid */
	struct counts pids;		   /* of the tasks that were there before */
	struct translation *plain_markers;
	struct translation *translations[EVENT_IDS];
};

static void flush(struct exporter *exporter, uint32_t stream)
{
	packets_bundle(&exporter->packets, stream % trace_set_header(exporter->set)->cpu_count,
		       &exporter->bundles[stream]);
}

static void note_hole(struct exporter *exporter, const struct hole *hole)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };
	uint32_t cpu = hole->stream % trace_set_header(exporter->set)->cpu_count;

	if (hole->stream == EVERY_STREAM)
		buffer_printf(&text, "not recorded before this: %s", hole_cause_text(hole->cause));
	else if (!hole_is_loss(hole))
		buffer_printf(&text, "CPU %" PRIu32 "'s events before this were overwritten", cpu);
	else if (hole->events == UNCOUNTED)
		buffer_printf(&text, "CPU %" PRIu32 " lost events before this", cpu);
	else
		buffer_printf(&text, "CPU %" PRIu32 " lost %" PRIu64 " events before this", cpu,
			      hole->events);

	if (hole->stream != EVERY_STREAM && hole_is_loss(hole)) {
		flush(exporter, hole->stream);
		exporter->follows_loss[hole->stream] = true;
	}
	packets_note(&exporter->packets, render_time_of_hole(exporter->set, hole),
		     buffer_text(&text));
}

static struct line marker_of(const struct exporter *exporter, const struct trace_event *event)
{
	struct line text = field_string(exporter->marker_text, event);

	if (text.length && text.start[text.length - 1] == '\n')
		text.length--;
	return text;
}

/* The viewer draws forms such as "B|PID|NAME". Any other typed marker is an error to it. */
static bool is_atrace(struct line text)
{
	return (text.length == 1 && *text.start == 'E') ||
	       (text.length > 1 && text.start[1] == '|' && strchr("BECSFINGH", *text.start));
}

static void note_marker(struct exporter *exporter, const struct trace_event *event)
{
	struct line text;

	if (exporter->noted_markers == MOST_NOTED_MARKERS)
		return;

	text = marker_of(exporter, event);
	exporter->noted_markers++;
	packets_note(&exporter->packets, event->time,
		     text_printf("%.*s", text.length, text.start).text);
}

/* The viewer learns of a task from its birth, and would show it twice if it were also listed. */
static bool note_tasks(struct exporter *exporter, const struct trace_event *event)
{
	uint32_t pid = (uint32_t)event->pid;

	if (event_is(event, exporter->birth)) {
		uint64_t child = field_integer(exporter->new_pid, event);

		if (child < COUNTS_LIMIT)
			exporter->born[child / NBBY] |= (uint8_t)(1U << (child % NBBY));
	}
	return pid >= COUNTS_LIMIT || isset(exporter->born, pid) ||
	       counts_add(&exporter->pids, pid);
}

static int add_event(struct exporter *exporter, const struct trace_event *event,
		     struct error *error)
{
	bool is_plain_marker =
		event_is(event, exporter->marker) && !is_atrace(marker_of(exporter, event));
	struct translation **translation =
		is_plain_marker ? &exporter->plain_markers : &exporter->translations[event->id];
	struct buffer *bundle = &exporter->bundles[event->stream];

	if (!*translation)
		*translation =
			translation_new(&exporter->packets, exporter->printer,
					trace_set_type(exporter->set, event->id), !is_plain_marker);
	if (!*translation || !note_tasks(exporter, event))
		return error_no_memory(error);

	if (exporter->follows_loss[event->stream])
		protobuf_number(bundle, BUNDLE_FOLLOWS_LOSS, true);
	exporter->follows_loss[event->stream] = false;
	if (is_plain_marker)
		note_marker(exporter, event);

	translation_pack(*translation, event, bundle);
	if (bundle->size >= exporter->bundle_size)
		flush(exporter, event->stream);
	return 0;
}

static int add_all(struct exporter *exporter, struct cursor *cursor, struct error *error)
{
	const struct event_type *switches =
		trace_set_find_type(exporter->set, "sched:sched_switch");
	const struct error *failure = &exporter->packets.failure;
	const struct item *item;
	int found = 0;

	exporter->marker = trace_set_find_type(exporter->set, "ftrace:print");
	exporter->marker_text = event_type_field(exporter->marker, "buf");
	exporter->birth = trace_set_find_type(exporter->set, "task:task_newtask");
	exporter->new_pid = event_type_field(exporter->birth, "pid");

	packets_begin(&exporter->packets);
	while (!error_is_set(failure) && (found = cursor_next(cursor, &item, error)) > 0) {
		if (item->kind == ITEM_HOLE_ENDS)
			note_hole(exporter, &item->hole);
		else if (item->kind == ITEM_EVENT &&
			 !(event_is(&item->event, switches) &&
			   render_is_in_stack_buffer(exporter->set, &item->event)) &&
			 add_event(exporter, &item->event, error) < 0)
			return -1;
	}
	if (found < 0)
		return -1;

	for (uint32_t stream = 0; stream < trace_set_header(exporter->set)->stream_count; stream++)
		flush(exporter, stream);
	/* The switches name every thread, without having to guess its process. */
	packets_tasks(&exporter->packets, &exporter->pids,
		      !switches || !exporter->translations[switches->id]);

	*error = *failure;
	return error_is_set(failure) ? -1 : 0;
}

static void free_exporter(struct exporter *exporter)
{
	for (size_t id = 0; id < EVENT_IDS; id++)
		free(exporter->translations[id]);
	free(exporter->plain_markers);
	for (uint32_t i = 0; exporter->bundles && i < trace_set_header(exporter->set)->stream_count;
	     i++)
		buffer_clear(&exporter->bundles[i]);
	free(exporter->bundles);
	free(exporter->follows_loss);
	printer_free(exporter->printer);
	packets_clear(&exporter->packets);
	counts_clear(&exporter->pids);
	free(exporter);
}

int perfetto_write(const struct render_job *job, struct error *error)
{
	const struct trace_set *set = cursor_set(job->cursor);
	uint32_t streams = trace_set_header(set)->stream_count;
	struct exporter *exporter = alloc_zeroed(sizeof(*exporter), error);
	int result;

	if (!exporter)
		return -1;
	if (!header_counts_nanoseconds(trace_set_header(set)))
		sources_warn(job->sources,
			     "the clock counts ticks, which Perfetto will call nanoseconds");

	exporter->set = set;
	exporter->printer = printer_new(set, false, error);
	exporter->packets = (struct packets){ set, job->symbolizer, .out = job->out };
	exporter->bundle_size = MIN(BUNDLE_MEMORY / (streams + 1), LARGEST_BUNDLE);
	exporter->bundles = calloc(streams, sizeof(*exporter->bundles));
	exporter->follows_loss = calloc(streams, sizeof(*exporter->follows_loss));
	result = exporter->printer && exporter->bundles && exporter->follows_loss ?
			 add_all(exporter, job->cursor, error) :
			 error_no_memory(error);
	printer_warn(exporter->printer, job->sources);
	free_exporter(exporter);
	return result;
}
