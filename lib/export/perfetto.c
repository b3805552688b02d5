/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "export/perfetto.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "convert/fields.h"
#include "export/perfetto-event.h"

/* For the bundles of all streams together. */
#define BUNDLE_MEMORY (8 * MIB)
#define LARGEST_BUNDLE (32 * KIB)
/* More would only crowd the track. Every marker is also among the events. */
#define MOST_NOTED_MARKERS 10000

struct exporter {
	struct excerpt *excerpt;
	struct packets packets;
	struct buffer *bundles; /* by stream */
	size_t bundle_size;
	const struct tep_format_field *marker_text;
	const struct tep_format_field *new_pid;
	uint32_t noted_markers;
	uint8_t born[COUNTS_LIMIT / NBBY]; /* a bit for each pid */
	struct counts pids;		   /* of the tasks that were there before */
	struct translation *plain_markers;
	struct translation *translations[EVENT_IDS];
};

static void flush(struct exporter *exporter, uint32_t stream)
{
	packets_bundle(&exporter->packets, stream % exporter->excerpt->header.cpu_count,
		       &exporter->bundles[stream]);
}

static void note_loss(struct exporter *exporter, const struct trace_event *event)
{
	struct formatted count = text_printf("%" PRIu64 " ", event->loss.count);

	flush(exporter, event->stream);
	packets_note(&exporter->packets, event->time,
		     text_printf("CPU %" PRIu32 " lost %sevents before this",
				 excerpt_cpu(exporter->excerpt, event),
				 event->loss.exact ? count.text : "")
			     .text);
}

static bool is_field_of(const struct tep_format_field *field, const struct trace_event *event)
{
	return field && (int)event->id == field->event->id;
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

	if (is_field_of(exporter->new_pid, event)) {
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
		is_field_of(exporter->marker_text, event) && !is_atrace(marker_of(exporter, event));
	struct translation **translation =
		is_plain_marker ? &exporter->plain_markers : &exporter->translations[event->id];
	struct buffer *bundle = &exporter->bundles[event->stream];

	if (!*translation)
		*translation = translation_new(&exporter->packets,
					       decoder_type(exporter->excerpt->decoder, event->id),
					       !is_plain_marker);
	if (!*translation || !note_tasks(exporter, event))
		return error_no_memory(error);

	if (event->loss.happened)
		note_loss(exporter, event);
	if (is_plain_marker)
		note_marker(exporter, event);

	translation_pack(*translation, event, bundle);
	if (bundle->size >= exporter->bundle_size)
		flush(exporter, event->stream);
	return 0;
}

static int add_all(struct exporter *exporter, struct error *error)
{
	struct excerpt *excerpt = exporter->excerpt;
	struct tep_event *marker = decoder_type_named(excerpt->decoder, "ftrace:print");
	struct tep_event *switches = decoder_type_named(excerpt->decoder, "sched:sched_switch");
	struct tep_event *births = decoder_type_named(excerpt->decoder, "task:task_newtask");
	const struct error *failure = &exporter->packets.failure;
	const struct trace_event *event;
	int found = 0;

	exporter->marker_text = marker ? tep_find_field(marker, "buf") : NULL;
	exporter->new_pid = births ? tep_find_field(births, "pid") : NULL;
	packets_begin(&exporter->packets);
	while (!error_is_set(failure) && (found = excerpt_next(excerpt, &event, error)) > 0)
		if (add_event(exporter, event, error) < 0)
			return -1;
	if (found < 0)
		return -1;

	for (uint32_t stream = 0; stream < excerpt->header.stream_count; stream++)
		flush(exporter, stream);
	/* The switches name every thread, without having to guess its process. */
	packets_tasks(&exporter->packets, &exporter->pids,
		      !switches || !exporter->translations[switches->id]);

	*error = *failure;
	return error_is_set(failure) ? -1 : 0;
}

int perfetto_write(struct excerpt *excerpt, FILE *out, struct error *error)
{
	uint32_t streams = excerpt->header.stream_count;
	struct exporter *exporter = alloc_zeroed(sizeof(*exporter), error);
	int result;

	if (!exporter)
		return -1;
	if (!header_counts_nanoseconds(&excerpt->header))
		sources_warn(excerpt->sources,
			     "the clock counts ticks, which Perfetto will call nanoseconds");

	exporter->excerpt = excerpt;
	exporter->packets = (struct packets){ .excerpt = excerpt, .out = out };
	exporter->bundle_size = MIN(BUNDLE_MEMORY / (streams + 1), LARGEST_BUNDLE);
	exporter->bundles = calloc(streams + 1, sizeof(*exporter->bundles));
	result = exporter->bundles ? add_all(exporter, error) : error_no_memory(error);

	for (size_t id = 0; id < EVENT_IDS; id++)
		translation_free(exporter->translations[id]);
	translation_free(exporter->plain_markers);
	for (uint32_t stream = 0; exporter->bundles && stream < streams; stream++)
		buffer_clear(&exporter->bundles[stream]);
	free(exporter->bundles);
	packets_clear(&exporter->packets);
	counts_clear(&exporter->pids);
	free(exporter);
	return result;
}
