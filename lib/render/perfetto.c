/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/perfetto.h"

#include <inttypes.h>

#include "render/perfetto-disks.h"
#include "render/perfetto-event.h"
#include "render/perfetto-pairs.h"
#include "render/perfetto-sched.h"
#include "render/pipeline.h"

/* Of packets that are compressed together. Perfetto wants no packet over 512 KiB. */
#define BATCH_SIZE (384 * KIB)

/* More would only crowd the track. Every marker is also among the events. */
#define MOST_NOTED_MARKERS 10000

/* How the events of one type are written. */
struct treatment {
	struct translation *translation; /* NULL until the first of them */
	struct pair_role role;
	bool is_instant;
};

struct exporter {
	const struct render_job *job;
	const struct trace_set *set;
	struct printer *printer;
	struct preview preview;
	struct packets packets;
	struct bundles *bundles;
	struct sched *sched;
	struct pairs *pairs;
	struct disk_tracks disks;
	bool has_begun;

	const struct event_type *marker, *birth;
	const struct event_field *marker_text, *new_pid;
	uint32_t noted_markers;
	struct treatment of_plain_markers;
	struct treatment treatments[EVENT_IDS];
};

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

	if (hole->stream != EVERY_STREAM && hole_is_loss(hole) && !hole_precedes_window(hole))
		bundles_note_loss(exporter->bundles, cpu);
	packets_note(&exporter->packets, render_time_of_hole(exporter->set, hole), TRACK_OF_FLYREC,
		     NOTE_INSTANT, buffer_text(&text));
}

/* What begins while another CPU is in a hole can end there, so both of its ends cut things short.
 */
static void take_hole(struct exporter *exporter, const struct item *item)
{
	const struct set_times *times = trace_set_times(exporter->set);
	uint64_t time = MIN(MAX(item->time, times->first), times->last);

	sched_take_hole(exporter->sched, item);
	pairs_cut_short(exporter->pairs, time);
	disk_tracks_cut_short(&exporter->disks, time);
	if (item->kind == ITEM_HOLE_ENDS)
		note_hole(exporter, &item->hole);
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
	packets_note(&exporter->packets, event->time, TRACK_OF_FLYREC, NOTE_INSTANT,
		     text_printf("%.*s", text.length, text.start).text);
}

static const struct treatment *find_treatment(struct exporter *exporter, uint32_t id,
					      bool is_plain_marker)
{
	struct treatment *treatment =
		is_plain_marker ? &exporter->of_plain_markers : &exporter->treatments[id];
	const struct event_type *type;

	if (treatment->translation)
		return treatment;

	type = trace_set_type(exporter->set, id);
	treatment->role = pairs_find_role(exporter->pairs, type);
	treatment->translation = translation_new(&exporter->packets, exporter->printer, type,
						 !is_plain_marker && !treatment->role.lacks_end);
	exporter->packets.out->failed |= !treatment->translation;
	if (!treatment->translation)
		return NULL;

	treatment->is_instant =
		treatment->role.kind == PAIR_CALL && treatment->role.begins &&
		(treatment->role.lacks_end || translation_drops_text(treatment->translation));
	return treatment;
}

static void take_event(struct exporter *exporter, const struct trace_event *event)
{
	enum known_kind kind = known_kind_of(&exporter->preview.known, event);
	bool is_plain_marker =
		event_is(event, exporter->marker) && !is_atrace(marker_of(exporter, event));
	const struct treatment *treatment;

	if (event_is(event, exporter->birth))
		packets_mention_task(&exporter->packets,
				     (int32_t)field_integer(exporter->new_pid, event), true);
	packets_mention_task(&exporter->packets, event->pid, false);
	if (sched_take_event(exporter->sched, event) ||
	    !(treatment = find_treatment(exporter, event->id, is_plain_marker)))
		return;

	if (kind >= KNOWN_ISSUE && kind <= KNOWN_COMPLETE) {
		struct known_event known;

		known_event_read(&exporter->preview.known, event, &known);
		disk_tracks_take(&exporter->disks, event, &known);
	}
	if (is_plain_marker)
		note_marker(exporter, event);
	if (treatment->is_instant && event->pid > 0)
		translation_add_instant(treatment->translation, event);
	pairs_take_event(exporter->pairs, &treatment->role, event);
	translation_pack(treatment->translation, event, exporter->bundles);
}

static void begin(struct exporter *exporter)
{
	exporter->has_begun = true;
	exporter->marker = trace_set_find_type(exporter->set, "ftrace:print");
	exporter->marker_text = event_type_field(exporter->marker, "buf");
	exporter->birth = trace_set_find_type(exporter->set, "task:task_newtask");
	exporter->new_pid = event_type_field(exporter->birth, "pid");

	packets_begin(&exporter->packets);
	if (exporter->preview.drawn_from > trace_set_times(exporter->set)->first)
		bundles_draw_from(exporter->bundles, exporter->preview.drawn_from);
}

/* The switches name every thread, without having to guess its process. */
static void finish(struct exporter *exporter)
{
	sched_finish(exporter->sched);
	disk_tracks_cut_short(&exporter->disks, trace_set_times(exporter->set)->last);
	bundles_flush(exporter->bundles);
	packets_list_tasks(&exporter->packets, !sched_has_switches(exporter->sched));
}

static int fill(void *context, struct buffer *batch, struct error *error)
{
	struct exporter *exporter = context;
	const struct item *item;
	int found = 1;

	exporter->packets.out = batch;
	if (!exporter->has_begun)
		begin(exporter);

	while (batch->size < BATCH_SIZE && !batch->failed &&
	       (found = cursor_next(exporter->job->cursor, &item, error)) > 0) {
		if (item->kind == ITEM_EVENT)
			take_event(exporter, &item->event);
		else if (item_is_hole(item))
			take_hole(exporter, item);
	}
	if (found == 0)
		finish(exporter);
	return found;
}

static void convert(void *context, UNUSED size_t worker, const struct buffer *batch,
		    struct buffer *out)
{
	const struct exporter *exporter = context;

	if (exporter->job->is_uncompressed || !compression_library_version(COMPRESSION_ZLIB))
		buffer_add(out, batch->data, batch->size);
	else if (batch->size)
		packets_compress(batch, out);
}

static void free_exporter(struct exporter *exporter)
{
	for (size_t id = 0; id < EVENT_IDS; id++)
		free(exporter->treatments[id].translation);
	free(exporter->of_plain_markers.translation);
	disk_tracks_clear(&exporter->disks);
	pairs_free(exporter->pairs);
	sched_free(exporter->sched);
	bundles_free(exporter->bundles);
	packets_clear(&exporter->packets);
	printer_free(exporter->printer);
	free(exporter);
}

static bool set_up(struct exporter *exporter, const struct render_job *job)
{
	struct packets *packets = &exporter->packets;

	exporter->job = job;
	exporter->set = packets->set = cursor_set(job->cursor);
	packets->symbolizer = job->symbolizer;
	exporter->disks.packets = packets;
	return preview_make(&exporter->preview, exporter->set, job->selection) == 0 &&
	       (exporter->printer = printer_new(exporter->set, false, IGNORE_ERROR)) &&
	       (exporter->bundles = bundles_new(packets)) &&
	       (exporter->sched = sched_new(packets, exporter->bundles, &exporter->preview)) &&
	       (exporter->pairs = pairs_new(packets, exporter->bundles, &exporter->preview));
}

int perfetto_write(const struct render_job *job, struct error *error)
{
	struct exporter *exporter = alloc_zeroed(sizeof(*exporter), error);
	int result;

	if (!exporter)
		return -1;
	if (!header_counts_nanoseconds(trace_set_header(cursor_set(job->cursor))))
		sources_warn(job->sources,
			     "the clock counts ticks, which Perfetto will call nanoseconds");

	result = set_up(exporter, job) ? pipeline_run(&(struct pipeline){ exporter, fill, convert,
									  job->out, "the export" },
						      error) :
					 error_no_memory(error);
	printer_warn(exporter->printer, job->sources);
	free_exporter(exporter);
	return result;
}
