/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "export/perfetto.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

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
	uint32_t noted_markers;
	struct counts pids;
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

/* The viewer draws atrace's forms, such as "B|PID|NAME", and only lists other markers. */
static void note_marker(struct exporter *exporter, const struct trace_event *event)
{
	struct line text = field_string(exporter->marker_text, event);

	if (text.length && text.start[text.length - 1] == '\n')
		text.length--;
	if ((text.length > 1 && text.start[1] == '|') || (text.length == 1 && *text.start == 'E') ||
	    exporter->noted_markers == MOST_NOTED_MARKERS)
		return;

	exporter->noted_markers++;
	packets_note(&exporter->packets, event->time,
		     text_printf("%.*s", text.length, text.start).text);
}

static int add_event(struct exporter *exporter, const struct trace_event *event,
		     struct error *error)
{
	struct translation **translation = &exporter->translations[event->id];
	struct buffer *bundle = &exporter->bundles[event->stream];

	if (!*translation)
		*translation = translation_new(&exporter->packets,
					       decoder_type(exporter->excerpt->decoder, event->id));
	if (!*translation || ((uint32_t)event->pid < COUNTS_LIMIT &&
			      !counts_add(&exporter->pids, (uint32_t)event->pid)))
		return error_no_memory(error);

	if (event->loss.happened)
		note_loss(exporter, event);
	if (exporter->marker_text && (int)event->id == exporter->marker_text->event->id)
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
	const struct error *failure = &exporter->packets.failure;
	const struct trace_event *event;
	int found = 0;

	exporter->marker_text = marker ? tep_find_field(marker, "buf") : NULL;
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
	for (uint32_t stream = 0; exporter->bundles && stream < streams; stream++)
		buffer_clear(&exporter->bundles[stream]);
	free(exporter->bundles);
	packets_clear(&exporter->packets);
	counts_clear(&exporter->pids);
	free(exporter);
	return result;
}
