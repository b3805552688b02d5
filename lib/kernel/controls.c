/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/controls.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <string.h>
#include <tracefs.h>

#include "base/text.h"
#include "base/units.h"
#include "kernel/ring.h"

#define EXPANDED_LABEL "(expanded: "

/* Waking at half a ring saves nothing by splice, and leaves a third less time before it wraps. */
#define WATERMARK_PERCENT 25

/* Not every kernel has all of them. A list ends with a NULL file. */
struct fixed_setting {
	const char *file;
	const char *value;
};

/* A new instance inherits the top level's options. */
static const struct fixed_setting fixed_settings[] = {
	{ "options/overwrite", "1" },
	{ "options/markers", "1" },
	{ "options/block", "0" },
	{ "options/pause-on-trace", "0" },
	{ "options/stacktrace", "0" },
	{ "options/userstacktrace", "0" },
	{ "options/disable_on_free", "0" },
	{ "options/event-fork", "0" },
	{ "options/function-fork", "0" },
	{ "options/function-trace", "1" },
	{ "buffer_percent", "25" },
	{ SYSCALL_DATA_CONTROL, "0" },
	{ NULL, NULL },
};

static const struct fixed_setting text_form[] = {
	{ "options/context-info", "1" },  { "options/raw", "0" },
	{ "options/hex", "0" },		  { "options/bin", "0" },
	{ "options/verbose", "0" },	  { "options/fields", "0" },
	{ "options/display-graph", "0" }, { NULL, NULL },
};

/* The function tracer reads these when it starts, and when they are written in its own buffer. */
static const char *const function_options[] = { "options/func_stack_trace",
						"options/func-no-repeats", "options/func-args" };

bool tracer_measures_latency(const char *tracer)
{
	return tracer && (text_starts_with(tracer, "wakeup") || text_ends_with(tracer, "off"));
}

bool tracer_follows_functions(const char *tracer)
{
	return tracer && (text_starts_with(tracer, "function") || tracer_measures_latency(tracer));
}

/* What is read from a control has comments, choices and remarks that cannot be written back. */
static void add_written_form(const char *file, const struct line *line, struct buffer *value)
{
	const char *start = line->start, *end = start + line->length, *mark;

	if (*start == '#' || text_starts_with(start, "no pid") ||
	    (strstr(file, "ftrace") && memchr(start, ':', (size_t)line->length)))
		return;

	if (strcmp(file, "trace_clock") == 0 && (mark = strchr(start, '[')))
		start = mark + 1;
	else if ((mark = strstr(start, EXPANDED_LABEL)))
		start = mark + strlen(EXPANDED_LABEL);

	if (start < end) {
		buffer_add_text(value, value->size ? "\n" : "");
		buffer_add(value, start, strcspn(start, " ])\n"));
	}
}

int control_get_at(const struct tracing *tracing, const char *directory, const char *file,
		   struct buffer *value, struct error *error)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };
	int result = tracing_read(tracing, text_printf("%s%s", directory, file).text, &text, error);

	for (struct line line = { 0 }; text_next_line(buffer_text(&text), &line);)
		add_written_form(file, &line, value);

	return value->failed ? error_no_memory(error) : result;
}

int control_get(const struct instance *instance, const char *file, struct buffer *value,
		struct error *error)
{
	return control_get_at(instance->tracing, instance->path, file, value, error);
}

bool control_is_at(const struct tracing *tracing, const char *directory, const char *file,
		   const char *expected)
{
	CLEANUP(buffer_clear) struct buffer value = { 0 };

	return control_get_at(tracing, directory, file, &value, IGNORE_ERROR) == 0 &&
	       strcmp(buffer_text(&value), expected) == 0;
}

bool control_is(const struct instance *instance, const char *file, const char *value)
{
	return control_is_at(instance->tracing, instance->path, file, value);
}

static int note_value(struct instance *instance, const char *directory, const char *file,
		      struct error *error)
{
	CLEANUP(buffer_clear) struct buffer before = { 0 };

	if (control_get_at(instance->tracing, directory, file, &before, error) < 0)
		return -1;
	return undo_note(instance->undo, UNDO_SETTING, text_printf("%s%s", directory, file).text,
			 buffer_text(&before), error);
}

int control_note(struct instance *instance, const char *file, struct error *error)
{
	return note_value(instance, instance->path, file, error);
}

static int note_and_write(struct instance *instance, const char *file, const char *value,
			  struct error *error)
{
	struct formatted path = text_printf("%s%s", instance->path, file);

	if (instance->borrowed && control_note(instance, file, error) < 0)
		return -1;

	if (tracing_write(instance->tracing, path.text, value, false) < 0)
		return error_errno(error, "cannot write '%.64s' to %s in tracefs", value,
				   path.text);
	return 0;
}

int control_set(struct instance *instance, const char *file, const char *value, struct error *error)
{
	if (instance->borrowed && control_is(instance, file, value))
		return 0;
	return note_and_write(instance, file, value, error);
}

int controls_set_tracing(struct instance *instance, bool on, struct error *error)
{
	return control_set(instance, "tracing_on", on ? "1" : "0", error);
}

int controls_copy_clock(struct instance *to, const struct instance *from, struct error *error)
{
	char *clock = tracefs_get_clock(from->handle);
	int result;

	if (!clock)
		return error_errno(error, "cannot read %strace_clock in tracefs", from->path);
	result = control_set(to, "trace_clock", clock, error);
	free(clock);
	return result;
}

static int apply_fixed(struct instance *instance, const struct fixed_setting *setting,
		       struct error *error)
{
	for (; setting->file; setting++)
		if (instance_has(instance, setting->file) &&
		    control_set(instance, setting->file, setting->value, error) < 0)
			return -1;
	return 0;
}

/*
 * The top-level ring starts tiny, and grows at its first use. Before Linux 6.7, resizing any other
 * ring counts as that use, and the top level stays tiny for everyone. A write to set_event grows it
 * properly. That write would wipe a persistent buffer, but those older kernels have none.
 */
static void let_top_level_grow(const struct instance *instance)
{
	if (instance->path[0] && !instance_is_persistent(instance))
		tracing_write(instance->tracing, text_printf("%sset_event", instance->path).text,
			      "\n", true);
}

int controls_reset(struct instance *instance, struct error *error)
{
	let_top_level_grow(instance);
	return apply_fixed(instance, fixed_settings, error);
}

int controls_reset_text_form(struct instance *instance, struct error *error)
{
	return apply_fixed(instance, text_form, error);
}

static int set_kib(struct instance *instance, const char *file, uint64_t size, struct error *error)
{
	struct formatted kib = text_printf("%" PRIu64, round_up(size, KIB) / KIB);

	/* Write even an equal value: an unused ring reports a size that is not yet allocated. */
	return note_and_write(instance, file, kib.text, error);
}

/* Older kernels count the page that is being written, so a tiny ring would always be readable. */
static int raise_watermark(struct instance *instance, uint64_t size, struct error *error)
{
	struct page_layout layout;
	CLEANUP(buffer_clear) struct buffer text = { 0 };
	uint64_t pages;

	if (instance_read_layout(instance, &text, &layout, error) < 0)
		return -1;
	pages = MAX(round_up(size, layout.size) / layout.size, 2);
	if (100 / pages < WATERMARK_PERCENT || !instance_has(instance, "buffer_percent"))
		return 0;

	return control_set(instance, "buffer_percent",
			   text_printf("%" PRIu64, 100 / pages + 1).text, error);
}

int controls_set_buffer_size(struct instance *instance, uint64_t size, struct error *error)
{
	uint64_t present = 0;

	/* Even a resize to the same size waits for an RCU grace period. Sizes round up to pages. */
	if (!instance->borrowed && controls_get_buffer_size(instance, &present, error) == 0 &&
	    present - size < 4 * KIB)
		return 0;

	if (instance->borrowed && control_is(instance, "buffer_size_kb", "X"))
		return error_set(error,
				 "the buffer's CPUs have different sizes, which flyrec could "
				 "not restore");
	if (instance->borrowed)
		let_top_level_grow(instance);
	if (set_kib(instance, "buffer_size_kb", size, error) == 0)
		return instance->borrowed ? 0 : raise_watermark(instance, size, error);

	if (error->code == ENOMEM)
		error_append(
			error,
			"; %s for each CPU is too much, so choose a smaller --buffer-size; or someone has the buffer's trace file open",
			units_size(size).text);
	return -1;
}

int controls_get_buffer_size(const struct instance *instance, uint64_t *size, struct error *error)
{
	ssize_t kib = tracefs_instance_get_buffer_size(instance->handle, 0);

	if (kib < 0)
		return error_errno(error, "cannot read %sbuffer_size_kb in tracefs",
				   instance->path);

	*size = (uint64_t)kib * KIB;
	return 0;
}

int controls_set_subbuffer_size(struct instance *instance, uint64_t size, struct error *error)
{
	static const char file[] = "buffer_subbuf_size_kb";

	if (!instance_has(instance, file))
		return error_usage(error, "this kernel cannot change the size of sub-buffers; "
					  "leave out --subbuf-size");

	/* The ring's size is rounded to the new pages, and must be restored after them. */
	if (instance->borrowed && control_note(instance, "buffer_size_kb", error) < 0)
		return -1;
	return set_kib(instance, file, size, error);
}

int controls_set_cpus(struct instance *instance, const struct cpus *cpus, struct error *error)
{
	CLEANUP(buffer_clear) struct buffer mask = { 0 };
	uint32_t count;

	if (instance_count_cpus(instance, &count, error) < 0)
		return -1;
	if (!cpus_format_mask(cpus, count, &mask))
		return error_usage(error, "none of the chosen CPUs exists; the last is %" PRIu32,
				   count - 1);
	return mask.failed ? error_no_memory(error) :
			     control_set(instance, "tracing_cpumask", mask.data, error);
}

static bool find_option(const struct instance *instance, const char *name, char file[PATH_MAX])
{
	text_format(file, PATH_MAX, "options/%s", name);
	return instance_has(instance, file);
}

int controls_set_option(struct instance *instance, const char *option, struct error *error)
{
	size_t steps = instance->undo->count;
	char file[PATH_MAX];
	bool on = find_option(instance, option, file), differs;

	if (!on && !(text_starts_with(option, "no") && find_option(instance, option + 2, file)))
		return error_usage(error,
				   "no such option '%s' with this tracer; `flyrec list "
				   "options` shows them",
				   option);

	differs = *instance->path && control_is_at(instance->tracing, "", file, on ? "0" : "1");
	if (differs && note_value(instance, "", file, error) < 0)
		return -1;
	if (control_set(instance, file, on ? "1" : "0", error) < 0)
		return -1;

	if (differs && !instance->borrowed &&
	    control_is_at(instance->tracing, "", file, on ? "0" : "1"))
		return undo_forget(instance->undo, steps, error);
	return differs && control_is_at(instance->tracing, "", file, on ? "1" : "0");
}

/* Of the tracers' options, this file lists only those of the one in use. */
bool controls_record_arguments(const struct instance *instance)
{
	CLEANUP(buffer_clear) struct buffer options = { 0 };

	instance_read(instance, "trace_options", &options, IGNORE_ERROR);
	return strstr(buffer_text(&options), "\nfunc-args\n") ||
	       strstr(buffer_text(&options), "\nfuncgraph-args\n");
}

static int start_function_tracer(struct instance *instance, bool stacks, struct error *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(function_options); i++)
		if (control_is(instance, function_options[i], "1") &&
		    control_set(instance, function_options[i], "0", error) < 0)
			return -1;

	if (control_set(instance, "current_tracer", "function", error) < 0)
		return -1;
	return stacks ? control_set(instance, function_options[0], "1", error) : 0;
}

/*
 * Before Linux 6.19 these options have one value for all buffers, but a running tracer keeps the
 * callback that it has. So they are set for the start, and then put back through the top level.
 */
int controls_start_function_tracer(struct instance *instance, bool stacks, struct error *error)
{
	static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
	struct undo *undo = instance->undo;
	size_t steps = undo->count;
	int result = 0;

	if (instance->borrowed)
		return start_function_tracer(instance, stacks, error);

	pthread_mutex_lock(&one_at_a_time);
	for (size_t i = 0; i < ARRAY_SIZE(function_options) && result == 0; i++)
		if (instance_has(instance, function_options[i]))
			result = note_value(instance, "", function_options[i], error);
	if (result == 0)
		result = start_function_tracer(instance, stacks, error);

	for (size_t i = steps; i < undo->count && result == 0; i++) {
		const struct undo_step *step = &undo->steps[i];

		if (!control_is_at(instance->tracing, "", step->file, step->text) &&
		    tracing_write(instance->tracing, step->file, step->text, false) < 0)
			result = error_errno(error, "cannot restore %s in tracefs", step->file);
	}

	pthread_mutex_unlock(&one_at_a_time);
	return result < 0 ? -1 : undo_forget(undo, steps, error);
}

int controls_set_text(struct instance *instance, const char *file, const char *text,
		      struct error *error)
{
	const struct strlist lines = { .items = (char **)&text, .count = *text ? 1 : 0 };

	return controls_set_list(instance, file, &lines, error);
}

int controls_set_list(struct instance *instance, const char *file, const struct strlist *items,
		      struct error *error)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	/* A list's last entry counts only with its newline. */
	strlist_join(items, "", "\n", &text);
	return text.failed ? error_no_memory(error) :
			     control_set(instance, file, buffer_text(&text), error);
}

int controls_check_idle(const struct instance *instance, struct error *error)
{
	CLEANUP(rings_close) struct rings rings = { 0 };

	if (!control_is(instance, "current_tracer", "nop"))
		return error_set(error, "a tracer is running there");
	if (!control_is(instance, "set_event", ""))
		return error_set(error, "events are enabled there");

	if (!control_is(instance, "tracing_on", "0"))
		return 0;

	if (rings_open(&rings, instance, error) < 0)
		return -1;
	if (rings_hold_events(&rings))
		return error_set(error, "it holds a stopped trace, which `flyrec extract` saves");
	return 0;
}

int controls_erase(struct instance *instance, struct error *error)
{
	if (tracefs_instance_file_clear(instance->handle, "trace") < 0)
		return error_errno(error, "cannot clear %strace in tracefs", instance->path);
	return 0;
}
