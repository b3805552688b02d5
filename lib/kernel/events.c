/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/events.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/io.h"
#include "base/text.h"
#include "format/bytes.h"
#include "format/event.h"
#include "kernel/controls.h"

struct formatted event_path(const char *directory, const char *event, const char *file)
{
	int system = (int)strcspn(event, ":");

	return text_printf("%sevents/%.*s/%s/%s", directory, system, event,
			   event + system + (event[system] != '\0'), file);
}

bool event_exists(const struct instance *instance, const char *event)
{
	return instance_has(instance, event_path("", event, "format").text);
}

int events_get_enabled(const struct instance *instance, struct strlist *events, struct error *error)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	/* A backup of a persistent buffer is read-only, and has no set_event. */
	if (instance_read(instance, "set_event", &text, error) < 0 && error->code != ENOENT)
		return -1;
	if (strlist_add_split(events, buffer_text(&text), "\n") < 0)
		return error_no_memory(error);
	strlist_sort_unique(events);
	return 0;
}

bool event_is_switched_on(const struct instance *instance, const char *event)
{
	return control_is(instance, event_path("", event, "enable").text, "1");
}

bool event_is_only_triggered(const char *event, const void *instance)
{
	return control_is(instance, event_path("", event, "enable").text, "0*");
}

/* An event without a filter reads "none", and one whose filter was rejected has several lines. */
int event_get_filter(const struct instance *instance, const char *event, struct buffer *filter,
		     struct error *error)
{
	if (strcmp(event, MARKER_EVENT) == 0)
		return 0;
	if (instance_read(instance, event_path("", event, "filter").text, filter, error) < 0)
		return -1;

	if (strcmp(buffer_text(filter), "none\n") == 0 ||
	    strstr(buffer_text(filter), "\nparse_error: "))
		buffer_clear(filter);
	else if (text_ends_with(buffer_text(filter), "\n"))
		buffer_truncate(filter, filter->size - 1);
	return 0;
}

struct event_type *event_get_type(const struct instance *instance, const char *event,
				  struct error *error)
{
	const struct page_layout host = { .big_endian = HOST_IS_BIG_ENDIAN,
					  .commit_size = sizeof(long) };
	struct formatted system = text_printf("%.*s", (int)strcspn(event, ":"), event);
	CLEANUP(buffer_clear) struct buffer text = { 0 };
	struct event_type *type;

	if (instance_read(instance, event_path("", event, "format").text, &text, error) < 0)
		return NULL;

	type = event_type_new(&(struct event_format){ .system = system.text, .text = text }, &host);
	if (!type) {
		error_errno(error, "cannot parse the format of %s", event);
		return NULL;
	}

	type->format = NULL;
	type->print = NULL;
	return type;
}

/* The file "id" needs CONFIG_PERF_EVENTS. */
int event_get_id(const struct instance *instance, const char *event, uint32_t *id,
		 struct error *error)
{
	struct event_type *type = event_get_type(instance, event, error);

	if (!type)
		return -1;

	*id = type->id;
	event_type_free(type);
	return 0;
}

int event_count_triggers(const struct instance *instance, const char *event, size_t *count,
			 struct error *error)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };
	int result = instance_read(instance, event_path("", event, "trigger").text, &text, error);

	*count = 0;
	for (struct line line = { 0 }; text_next_line(buffer_text(&text), &line);)
		*count += line.length && line.start[0] != '#';
	return result;
}

bool event_has_own_triggers(const struct instance *instance, const char *event)
{
	return undo_has(instance->undo, event_path(instance->path, event, "trigger").text, NULL);
}

bool event_has_trigger(const struct instance *instance, const char *event, const char *trigger)
{
	return undo_has(instance->undo, event_path(instance->path, event, "trigger").text,
			text_printf("!%s", trigger).text);
}

int event_note_trigger(struct instance *instance, const char *event, const char *trigger)
{
	if (event_has_trigger(instance, event, trigger))
		return 0;
	return undo_add(instance->undo, UNDO_ENTRY,
			event_path(instance->path, event, "trigger").text,
			text_printf("!%s", trigger).text);
}

int event_write_trigger(const struct instance *instance, const char *event, const char *trigger,
			struct error *error)
{
	struct formatted path = event_path(instance->path, event, "trigger");

	if (tracing_write(instance->tracing, path.text, trigger, true) == 0)
		return 0;

	error_usage(error, "the kernel rejects the trigger '%s' for %s: %s", trigger, event,
		    strerror(errno));
	return tracing_add_explanation(instance->tracing, instance->handle, trigger, error);
}

int event_withdraw_trigger(const struct instance *instance, const char *event, const char *trigger,
			   struct error *error)
{
	struct formatted path = event_path(instance->path, event, "trigger");

	if (tracing_write(instance->tracing, path.text, text_printf("!%s", trigger).text, true) <
		    0 &&
	    errno != ENOENT && errno != EINVAL)
		return error_errno(error, "cannot remove a trigger from %s", event);
	return 0;
}

int event_remove_trigger(struct instance *instance, const char *event, const char *trigger,
			 struct error *error)
{
	struct formatted path = event_path(instance->path, event, "trigger");
	struct formatted removal = text_printf("!%s", trigger);

	if (!undo_has(instance->undo, path.text, removal.text))
		return 0;
	if (event_withdraw_trigger(instance, event, trigger, error) < 0)
		return -1;
	return undo_drop(instance->undo, path.text, removal.text, error);
}

/* A trigger's undo step is '!' followed by the trigger, so the undo log has its text. */
int event_restore_triggers(struct instance *instance, const char *event, struct error *error)
{
	struct formatted path = event_path(instance->path, event, "trigger");

	for (size_t i = 0; i < instance->undo->count; i++) {
		const struct undo_step *step = &instance->undo->steps[i];

		if (strcmp(step->file, path.text) == 0 &&
		    tracing_write(instance->tracing, path.text, step->text + 1, true) < 0 &&
		    errno != EEXIST)
			return error_errno(error, "cannot give %s its trigger again", event);
	}

	return 0;
}

static int note_enabling(struct instance *instance, const struct strlist *events,
			 struct error *error)
{
	CLEANUP(strlist_clear) struct strlist enabled = { 0 }, added = { 0 };
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	if (events_get_enabled(instance, &enabled, error) < 0)
		return -1;

	text.failed = strlist_add_all(&added, events) < 0;
	strlist_remove_if(&enabled, event_is_only_triggered, instance);
	strlist_remove_all(&added, &enabled);
	strlist_join(&added, "!", "\n", &text);
	if (text.failed)
		return error_no_memory(error);

	return undo_note(instance->undo, UNDO_ENTRY,
			 text_printf("%sset_event", instance->path).text, buffer_text(&text),
			 error);
}

static int switch_events(const struct instance *instance, const struct strlist *events, bool on,
			 struct error *error)
{
	CLEANUP(io_close) int fd = -1;

	if (!events->count)
		return 0;

	fd = instance_open(instance, "set_event", O_WRONLY | O_APPEND);
	if (fd < 0)
		return error_errno(error, "cannot open %sset_event in tracefs", instance->path);

	for (size_t i = 0; i < events->count; i++) {
		char line[2 * NAME_MAX + 4];

		text_format(line, sizeof(line), "%s%s\n", on ? "" : "!", events->items[i]);
		if (io_write(fd, line, strlen(line)) < 0)
			return error_errno(error, "cannot %s %s", on ? "enable" : "disable",
					   events->items[i]);
	}

	return 0;
}

int events_enable(struct instance *instance, const struct strlist *events, struct error *error)
{
	if (events->count && instance->borrowed && note_enabling(instance, events, error) < 0)
		return -1;
	return switch_events(instance, events, true, error);
}

int events_disable(struct instance *instance, const struct strlist *events, struct error *error)
{
	return switch_events(instance, events, false, error);
}

static int note_filters(struct instance *instance, const struct strlist *events,
			struct error *error)
{
	for (size_t i = 0; i < events->count; i++) {
		CLEANUP(buffer_clear) struct buffer filter = { 0 };
		struct formatted path = event_path(instance->path, events->items[i], "filter");

		if (event_get_filter(instance, events->items[i], &filter, error) < 0)
			return -1;
		if (undo_add(instance->undo, UNDO_SETTING, path.text,
			     filter.size ? filter.data : "0") < 0)
			return error_no_memory(error);
	}

	return instance->undo->store(instance->undo->context, error);
}

/* For unbalanced parentheses and quotes, the kernel returns numbers that are no errno values. */
static bool is_bad_filter(const struct instance *instance, const char *event)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };
	int code = errno;

	if (code == EINVAL)
		return true;

	io_read_file(instance->fd, event_path("", event, "filter").text, &text, MIB);
	errno = code;
	return strstr(buffer_text(&text), "\nparse_error: ") != NULL;
}

static int explain_filter(const struct instance *instance, const char *event, struct error *error)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	io_read_file(instance->fd, event_path("", event, "filter").text, &text, MIB);
	error_usage(error, "the kernel rejects the filter for %s:", event);
	return error_add_lines(error, "  ", buffer_text(&text));
}

int events_set_filter(struct instance *instance, const struct strlist *events, const char *filter,
		      size_t *unfiltered, struct error *error)
{
	*unfiltered = 0;
	instance->may_have_filters = true;
	if (instance->borrowed && note_filters(instance, events, error) < 0)
		return -1;

	for (size_t i = 0; i < events->count; i++) {
		struct formatted path = event_path(instance->path, events->items[i], "filter");

		if (tracing_write(instance->tracing, path.text, filter, false) == 0)
			continue;
		if (!is_bad_filter(instance, events->items[i]))
			return error_errno(error, "cannot filter %s", events->items[i]);
		++*unfiltered;
	}

	if (*unfiltered && *unfiltered == events->count)
		return explain_filter(instance, events->items[0], error);
	return 0;
}

int event_set_filter(struct instance *instance, const char *event, const char *filter,
		     struct error *error)
{
	const struct strlist one = { .items = (char **)&event, .count = 1 };
	size_t unfiltered;

	return events_set_filter(instance, &one, *filter ? filter : "0", &unfiltered, error);
}

/* Some triggers keep their instance from being removed, so they are undone in every instance. */
int event_add_trigger(struct instance *instance, const char *event, const char *trigger,
		      struct error *error)
{
	struct formatted removal = text_printf("!%s", trigger);
	size_t steps = instance->undo->count;
	struct formatted path = event_path(instance->path, event, "trigger");

	if (undo_note(instance->undo, UNDO_ENTRY, path.text, removal.text, error) < 0)
		return -1;
	if (event_write_trigger(instance, event, trigger, error) == 0)
		return 0;

	undo_forget(instance->undo, steps, IGNORE_ERROR);
	return -1;
}
