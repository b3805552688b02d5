/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/marker.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>

#include "base/io.h"
#include "base/text.h"
#include "kernel/attribution.h"
#include "kernel/controls.h"
#include "kernel/events.h"

void marker_open(struct marker_file *file, const struct instance *instance)
{
	CLEANUP(buffer_clear) struct buffer mask = { 0 };

	file->caller = 0;
	file->fd = instance_open(instance, "trace_marker", O_WRONLY);
	control_get(instance, "tracing_cpumask", &mask, IGNORE_ERROR);
	if (!cpus_parse_mask(buffer_text(&mask), &file->cpus))
		cpus_parse_mask("-1", &file->cpus);
}

static int write_line(const struct marker_file *file, const char *session,
		      const struct buffer *line, struct error *error)
{
	if (io_write(file->fd, line->data, line->size) == 0)
		return 0;
	if (errno != EBADF)
		return error_errno(error, "cannot mark session %s", session);

	return error_with_code(error, EBADF, "cannot mark session %s: its tracing is off", session);
}

static int write_on_traced_cpu(const struct marker_file *file, const char *session,
			       const struct buffer *line, struct error *error)
{
	struct cpus own = { 0 };
	int result;

	if (sched_getaffinity(0, sizeof(own), (cpu_set_t *)&own) < 0 ||
	    sched_setaffinity(0, sizeof(file->cpus), (const cpu_set_t *)&file->cpus) < 0)
		return error_set(
			error,
			"cannot mark session %s: its CPUs are offline, or outside the recorder's cpuset",
			session);

	result = write_line(file, session, line, error);
	sched_setaffinity(0, sizeof(own), (const cpu_set_t *)&own);
	return result;
}

static int write_on_any_cpu(const struct marker_file *file, const char *session,
			    const struct buffer *line, struct error *error)
{
	if (line->failed)
		return error_no_memory(error);
	if (write_line(file, session, line, error) == 0)
		return 0;

	/* A CPU outside the buffer's mask refuses a marker with EBADF, as a stopped buffer does. */
	return error->code == EBADF ? write_on_traced_cpu(file, session, line, error) : -1;
}

int marker_write(const struct marker_file *file, const char *session, const char *text,
		 struct error *error)
{
	CLEANUP(buffer_clear) struct buffer line = { 0 };
	int result;

	text_escape(text, &line);
	if (line.failed)
		return error_no_memory(error);
	if (!line.size || line.size > MARKER_MAX)
		return error_usage(error, "a marker takes from 1 to %d bytes", MARKER_MAX);
	if (!file->caller)
		return write_on_any_cpu(file, session, &line, error);

	attribution_begin(&line, file->caller);
	result = write_on_any_cpu(file, session, &line, error);
	attribution_end();
	return result;
}

#define HISTOGRAM "events/ftrace/print/hist"

static void add_match(struct formatted *condition, const char *before, const char *pattern,
		      size_t length, char quote)
{
	size_t used = strlen(condition->text);

	text_format(condition->text + used, sizeof(condition->text) - used, "%sbuf ~ %c*%.*s*%c",
		    before, quote, (int)length, pattern, quote);
}

/*
 * Text without special characters is a substring search. Other text needs a glob, in which its own
 * quote matches any character. Newer kernels limit a glob to the field's size, which is 0 for a
 * marker, so there even "*?*" fails, and the text's plain pieces have to do.
 */
static struct formatted condition_for(const char *text)
{
	char quote = strchr(text, '"') && !strchr(text, '\'') ? '\'' : '"';
	const char special[] = { '*', '?', '[', '\\', quote, '\0' };
	char pattern[2 * MARKER_TEXT_MAX + 1], *at = pattern;
	struct formatted condition = { "" };

	for (size_t i = 0; text[i] && i < MARKER_TEXT_MAX; i++) {
		if (strchr("*?[\\", text[i]))
			*at++ = '\\';
		*at++ = (char)(text[i] == quote ? '?' : text[i]);
	}

	add_match(&condition, " if ", pattern, (size_t)(at - pattern), quote);
	if (!strpbrk(text, special))
		return condition;

	add_match(&condition, " || !", "?", 1, quote);
	for (text += strspn(text, special); *text; text += strspn(text, special)) {
		add_match(&condition, " && ", text, strcspn(text, special), quote);
		text += strcspn(text, special);
	}
	return condition;
}

/* Every marker has the same key, so the smallest table will do. */
static struct formatted histogram_for(const char *text)
{
	return text_printf("hist:keys=ip:size=128%s", condition_for(text).text);
}

int marker_count_begin(struct instance *instance, const char *text, struct error *error)
{
	struct formatted trigger = histogram_for(text);

	if (event_has_trigger(instance, MARKER_EVENT, trigger.text))
		return 0;
	if (!instance_has(instance, HISTOGRAM))
		return error_usage(error,
				   "a marker trigger needs a kernel with CONFIG_HIST_TRIGGERS");
	return event_add_trigger(instance, MARKER_EVENT, trigger.text, error);
}

int marker_count_end(struct instance *instance, const char *text, struct error *error)
{
	return event_remove_trigger(instance, MARKER_EVENT, histogram_for(text).text, error);
}

int marker_count_read(const struct instance *instance, const char *text, uint64_t *count)
{
	struct formatted title = text_printf("%s [active]\n", condition_for(text).text);
	CLEANUP(buffer_clear) struct buffer histograms = { 0 };
	int result = instance_read(instance, HISTOGRAM, &histograms, IGNORE_ERROR);
	const char *own = strstr(buffer_text(&histograms), title.text);
	uint64_t hits = 0;

	if (own)
		text_find_number(own, "    Hits: ", &hits);

	*count += hits;
	return result;
}
