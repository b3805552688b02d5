/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "read/trace-set.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>

#include "base/thread.h"
#include "format/address-table.h"
#include "read/lead-in.h"
#include "read/merge.h"
#include "read/series-coverage.h"

/* Sorting the symbols takes longer than all else that a short report does, so it waits for a use.
 */
struct lazy_table {
	atomic_bool is_read;
	struct address_table table;
};

struct trace_set {
	struct set_parts parts;
	struct set_times times;
	const struct source_file **alike; /* all sources that could be merged with these */
	size_t alike_count;
	const struct source_file **read;     /* those that the lead-in or the range touches */
	const struct source_file **in_range; /* those that the range touches */
	size_t in_range_count;

	struct header header;
	struct coverage coverage;
	struct notes notes;
	struct task_table *tasks;
	struct mapping_table mappings;

	pthread_mutex_t lock; /* for reading the lazy tables */
	struct lazy_table symbols;
	struct lazy_table constants;

	struct event_type **types;
	size_t type_count;
	const struct event_type *user_stack; /* or NULL */
	const struct event_field *user_process, *user_callers;
	const struct event_type *by_id[EVENT_IDS];
};

static void warn_of_unread_file(struct sources *sources, const struct range *range,
				const struct source_file *file)
{
	if (file->trace.header.latency && sources->count > 1)
		sources_warn(sources, "%s is a latency tracer's text, and is left out", file->name);
	else if (!range_touches(range, file) && sources->count > 1 &&
		 trace_check_whole(&file->trace, IGNORE_ERROR) < 0)
		sources_warn(sources, "%s is incomplete, and may have had more", file->name);
}

static int check_readable(const struct trace_set *set, const struct source_file *file,
			  struct error *error)
{
	struct error cause;

	if ((set->parts.skips_damage ? trace_check_finished : trace_check_whole)(&file->trace,
										 &cause) == 0)
		return 0;
	return error_with_code(error, cause.code, "%s: %s", file->name, cause.message);
}

static void widen_times(struct set_times *times, const struct source_file *file)
{
	times->first = MIN(times->first, MIN(MAX(file->first, times->from), times->to));
	times->last = MAX(times->last, MAX(MIN(file->last, times->to), times->from));
}

/* A range that ends between two files of a rotation ends within the recording. */
static void find_times(struct trace_set *set, const struct range *range)
{
	const struct source_file *first = set->in_range[0],
				 *last = set->in_range[set->in_range_count - 1];

	set->times = (struct set_times){ range->from, range->from, range->to, .first = UINT64_MAX };
	for (size_t i = 0; i < set->in_range_count; i++)
		widen_times(&set->times, set->in_range[i]);

	for (size_t i = 0; i < set->alike_count; i++) {
		const struct source_file *file = set->alike[i];

		if (file->has_events &&
		    ((source_files_share_recording(file, first) &&
		      file->earlier < first->earlier) ||
		     (source_files_share_recording(file, last) && file->earlier > last->earlier)))
			widen_times(&set->times, file);
	}
}

static int choose_files(struct trace_set *set, struct sources *sources, const struct range *range,
			struct error *error)
{
	set->alike = reallocarray(NULL, sources->count, sizeof(struct source_file *));
	set->read = reallocarray(NULL, sources->count, sizeof(struct source_file *));
	set->in_range = reallocarray(NULL, sources->count, sizeof(struct source_file *));
	if (!set->alike || !set->read || !set->in_range)
		return error_no_memory(error);

	for (size_t i = 0; i < sources->count; i++) {
		warn_of_unread_file(sources, range, sources->files[i]);
		if (range_touches(range, sources->files[i]))
			set->in_range[set->in_range_count++] = sources->files[i];
	}
	if (!set->in_range_count)
		set->in_range[set->in_range_count++] = sources->files[0];

	for (size_t i = 0; i < sources->count; i++) {
		const struct source_file *file = sources->files[i], *first = set->in_range[0];

		if (file == first ||
		    (file->boot == first->boot && !merge_find_difference(first, file)))
			set->alike[set->alike_count++] = file;
	}

	find_times(set, range);
	for (size_t i = 0; i < set->in_range_count; i++)
		if (check_readable(set, set->in_range[i], error) < 0)
			return sources_explain(sources, error);
	return 0;
}

/* A lead-in stays within the recording, and within what one header can describe. */
static void choose_lead_in(struct trace_set *set, const struct sources *sources,
			   const struct range *range, bool takes_earlier_files)
{
	const struct source_file *first = set->in_range[0];
	uint64_t *start = &set->times.lead_in;

	for (size_t i = 0; i < sources->count; i++) {
		const struct source_file *file = sources->files[i];

		if (file->boot == first->boot && file->has_events && file->last < range->from &&
		    (!takes_earlier_files || !source_files_share_recording(file, first) ||
		     merge_find_difference(first, file)))
			*start = MAX(*start, file->last + 1);
	}

	set->parts.files = set->read;
	set->parts.count = 0;
	for (size_t i = 0; i < sources->count; i++)
		if (sources->files[i] == first ||
		    range_touches(&(struct range){ range->boot, *start, range->to },
				  sources->files[i]))
			set->read[set->parts.count++] = sources->files[i];
}

static int add_tasks(void *context, size_t index, const struct header *header)
{
	struct trace_set *set = context;
	uint64_t start = index ? set->read[index]->first : 0;

	if (mapping_table_add(&set->mappings, header, start) < 0)
		return -1;
	return task_table_add(set->tasks, header, start);
}

static int merge_files(struct trace_set *set, struct sources *sources, const struct range *range,
		       struct error *error)
{
	const struct merge merge = { sources, set->read, set->parts.count, range, add_tasks, set };

	header_clear(&set->header);
	mapping_table_clear(&set->mappings);
	task_table_free(set->tasks);
	set->tasks = task_table_new();
	if (!set->tasks)
		return error_no_memory(error);
	if (merge_headers(&merge, &set->header, error) < 0)
		return -1;
	return task_table_sort(set->tasks) < 0 ? error_no_memory(error) : 0;
}

/* Files that only the lead-in needs are no reason to refuse the range. */
static int read_headers(struct trace_set *set, struct sources *sources, const struct range *range,
			struct error *error)
{
	choose_lead_in(set, sources, range, true);
	if (merge_files(set, sources, range, error) == 0)
		return 0;
	if (set->parts.count == set->in_range_count)
		return -1;

	choose_lead_in(set, sources, range, false);
	return merge_files(set, sources, range, error);
}

static int read_types(struct trace_set *set, struct error *error)
{
	const struct event_type *marker;

	set->types = reallocarray(NULL, set->header.format_count + 1, sizeof(struct event_type *));
	if (!set->types)
		return error_no_memory(error);

	for (size_t i = 0; i < set->header.format_count; i++) {
		struct event_type *type =
			event_type_new(&set->header.formats[i], trace_set_layout(set));

		if (!type && errno == ENOMEM)
			return error_no_memory(error);
		if (type)
			set->by_id[type->id] = set->types[set->type_count++] = type;
	}

	marker = trace_set_find_type(set, "ftrace:print");
	set->parts.marker_id = marker ? marker->id : EVENT_IDS;
	set->parts.marker_text = event_type_field(marker, "buf");
	set->user_stack = trace_set_find_type(set, "ftrace:user_stack");
	set->user_process = event_type_field(set->user_stack, "tgid");
	set->user_callers = event_type_field(set->user_stack, "caller");
	return 0;
}

/* Nobody knows how many of a hole's events lie in the range. Other readers show an overrun's. */
static struct hole within_range(const struct set_times *times, struct hole hole)
{
	bool is_marked = hole.cause == HOLE_OVERRUN || hole.cause == HOLE_WRAPPED;

	if (hole.to > times->to || (hole.from < times->from && !is_marked))
		hole.events = UNCOUNTED;
	return hole;
}

static int read_coverage(struct trace_set *set, const struct range *range, struct error *error)
{
	struct set_parts *parts = &set->parts;

	if (series_coverage_read(set->alike, set->alike_count, range, set->times.lead_in,
				 &set->coverage, error) < 0)
		return -1;

	for (size_t i = 0; i < parts->count && parts->count > 1; i++)
		if (!parts->files[i]->earlier &&
		    notes_add_marker(&set->notes, parts->files[i], parts->marker_id,
				     parts->marker_text, error) < 0)
			return -1;

	/* In a cut, a hole outside the range can explain a page's mark that reaches into it. */
	for (size_t i = 0; i < set->coverage.hole_count; i++)
		notes_add_hole(&set->notes, within_range(&set->times, set->coverage.holes[i]));
	coverage_keep_range(&set->coverage, set->times.lead_in, range->to);
	if (set->times.lead_in <= parts->files[0]->first)
		notes_add_context(&set->notes, parts->files[0]);

	notes_sort(&set->notes);
	parts->notes = &set->notes;
	return set->notes.failed ? error_no_memory(error) : 0;
}

static int read_set(struct trace_set *set, struct sources *sources, const struct range *range,
		    unsigned int flags, struct error *error)
{
	set->parts.skips_damage = flags & TRACE_SET_SKIP_DAMAGE;
	if (choose_files(set, sources, range, error) < 0)
		return -1;

	if (flags & TRACE_SET_LEAD_IN)
		set->times.lead_in = lead_in_find_start(set->alike, set->alike_count, range->from);
	if (read_headers(set, sources, range, error) < 0 || read_types(set, error) < 0)
		return -1;
	return read_coverage(set, range, error);
}

struct trace_set *trace_set_open(struct sources *sources, const struct range *range,
				 unsigned int flags, struct error *error)
{
	struct trace_set *set = alloc_zeroed(sizeof(*set), error);

	if (!set)
		return NULL;

	pthread_mutex_init(&set->lock, NULL);
	if (read_set(set, sources, range, flags, error) == 0)
		return set;

	trace_set_close(set);
	return NULL;
}

void trace_set_close(struct trace_set *set)
{
	if (!set)
		return;

	for (size_t i = 0; i < set->type_count; i++)
		event_type_free(set->types[i]);
	free(set->types);
	address_table_clear(&set->symbols.table);
	address_table_clear(&set->constants.table);
	pthread_mutex_destroy(&set->lock);
	mapping_table_clear(&set->mappings);
	task_table_free(set->tasks);
	notes_clear(&set->notes);
	coverage_clear(&set->coverage);
	header_clear(&set->header);
	free(set->in_range);
	free(set->read);
	free(set->alike);
	free(set);
}

const struct header *trace_set_header(const struct trace_set *set)
{
	return &set->header;
}

const struct page_layout *trace_set_layout(const struct trace_set *set)
{
	return &set->in_range[0]->trace.layout;
}

const struct set_times *trace_set_times(const struct trace_set *set)
{
	return &set->times;
}

const struct task_table *trace_set_tasks(const struct trace_set *set)
{
	return set->tasks;
}

const struct mapping_table *trace_set_mappings(const struct trace_set *set)
{
	return &set->mappings;
}

const struct coverage *trace_set_coverage(const struct trace_set *set)
{
	return &set->coverage;
}

const struct set_parts *trace_set_parts(const struct trace_set *set)
{
	return &set->parts;
}

const struct source_file *const *trace_set_files(const struct trace_set *set, size_t *count)
{
	if (count)
		*count = set->in_range_count;
	return set->in_range;
}

const struct event_type *trace_set_type(const struct trace_set *set, uint32_t id)
{
	return set->by_id[id];
}

const struct event_type *trace_set_find_type(const struct trace_set *set, const char *name)
{
	for (size_t i = 0; i < set->type_count; i++)
		if (strcmp(set->types[i]->full_name, name) == 0)
			return set->types[i];
	return NULL;
}

const struct event_type *const *trace_set_types(const struct trace_set *set, size_t *count)
{
	*count = set->type_count;
	return (const struct event_type *const *)set->types;
}

/* Without memory the table stays empty, and addresses are shown as numbers. */
static const struct address_table *table_of(const struct trace_set *set,
					    const struct lazy_table *shared,
					    int (*read)(struct address_table *, const char *),
					    const struct buffer *text)
{
	struct lazy_table *lazy = without_const(shared);

	if (!atomic_load(&lazy->is_read)) {
		GUARD((pthread_mutex_t *)without_const(&set->lock));

		if (!atomic_load(&lazy->is_read))
			read(&lazy->table, buffer_text(text));
		atomic_store(&lazy->is_read, true);
	}
	return &lazy->table;
}

struct line trace_set_symbol(const struct trace_set *set, uint64_t address)
{
	const struct address_table *table =
		table_of(set, &set->symbols, address_table_of_symbols, &set->header.symbols);
	const struct address_line *found = address_table_find(table, address);

	return found ? symbol_name(address_table_line(table, found)) : (struct line){ 0 };
}

struct line trace_set_constant(const struct trace_set *set, uint64_t address)
{
	const struct address_table *table =
		table_of(set, &set->constants, address_table_of_constants, &set->header.printk);
	const struct address_line *found = address_table_find(table, address);

	return found && found->address == address ?
		       constant_text(address_table_line(table, found)) :
		       (struct line){ 0 };
}

bool trace_set_user_stack(const struct trace_set *set, const struct trace_event *event,
			  struct user_stack *stack)
{
	struct field_array callers;

	if (!event_is(event, set->user_stack))
		return false;

	callers = field_array(set->user_callers, event);
	*stack =
		(struct user_stack){ .process = (uint32_t)field_integer(set->user_process, event) };
	while (stack->depth < MIN(callers.count, USER_STACK_DEPTH) &&
	       (stack->frames[stack->depth] = field_element(&callers, stack->depth)))
		stack->depth++;
	return true;
}

bool trace_set_counted_losses(const struct trace_set *set, uint32_t stream, uint64_t *lost,
			      bool *is_exact)
{
	*lost = 0;
	*is_exact = true;
	for (size_t i = 0; i < set->in_range_count; i++) {
		const struct source_file *file = set->in_range[i];
		const struct stream_ends *ends = &file->streams[stream];

		/* Only the files of one rotation share no losses. */
		if (!ends->has_counters || file->first < set->times.from ||
		    file->last > set->times.to ||
		    (i && file->earlier <= set->in_range[i - 1]->earlier))
			return false;
		*lost += ends->lost;
		*is_exact &= ends->lost_exact;
	}
	return true;
}

int trace_set_need_events(const struct trace_set *set, struct error *error)
{
	if (!set->header.latency)
		return 0;
	return error_set(
		error,
		"%s is a latency tracer's text, and has no events; `flyrec report` prints it whole",
		set->in_range[0]->name);
}
