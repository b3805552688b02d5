/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/marker-count.h"

#include <string.h>

#include "base/text.h"
#include "kernel/events.h"

#define HISTOGRAM "events/ftrace/print/hist"

struct condition {
	char text[12 * MARKER_TEXT_MAX + 64];
};

static void add_match(struct condition *condition, const char *before, const char *pattern,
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
static struct condition condition_for(const char *text)
{
	char quote = strchr(text, '"') && !strchr(text, '\'') ? '\'' : '"';
	const char special[] = { '*', '?', '[', '\\', quote, '\0' };
	char pattern[2 * MARKER_TEXT_MAX + 1], *at = pattern;
	struct condition condition = { "" };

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

int marker_count_begin(struct instance *instance, const char *text, struct error *error)
{
	static char event[] = MARKER_EVENT, *events[] = { event };
	char trigger[sizeof(struct condition) + 64];

	if (!instance_has(instance, HISTOGRAM))
		return error_usage(error,
				   "a marker trigger needs a kernel with CONFIG_HIST_TRIGGERS");

	/* Every marker has the same key, so the smallest table will do. */
	text_format(trigger, sizeof(trigger), "hist:keys=ip:size=128%s", condition_for(text).text);
	return events_add_trigger(instance, &(struct strlist){ .items = events, .count = 1 },
				  trigger, error);
}

int marker_count_read(const struct instance *instance, const char *text, uint64_t *count)
{
	char title[sizeof(struct condition) + 16];
	struct buffer histograms = { 0 };
	struct error ignored;
	uint64_t hits = 0;
	const char *own;
	int result;

	text_format(title, sizeof(title), "%s [active]\n", condition_for(text).text);
	result = instance_read(instance, HISTOGRAM, &histograms, &ignored);
	own = strstr(buffer_text(&histograms), title);
	if (own)
		text_find_number(own, "    Hits: ", &hits);

	buffer_clear(&histograms);
	*count += hits;
	return result;
}
