/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The histogram triggers of a latency timer. Those of one event run in the order of their adding.
 * Each reads other histograms' variables from left to right, and does nothing more at the first
 * that is unset. Reading a variable unsets it only if it is part of an expression.
 */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "trigger/latency-private.h"

/* In the order of adding: a part uses the variables of earlier ones. */
enum part {
	PART_OPENING,
	PART_CLOSING,
	PART_VOIDING,
	PART_REQUEUING,	   /* copies the start, which the next opening will overwrite */
	PART_REOPENING,	   /* voids that later start, so that a further requeue keeps the copy */
	PART_LATE_CLOSING, /* times from the copy */
	PARTS
};

/* The first variable that each part defines. */
static const char *const defined[PARTS] = {
	[PART_OPENING] = "start",   [PART_CLOSING] = "ns",     [PART_VOIDING] = "voided",
	[PART_REQUEUING] = "first", [PART_REOPENING] = "held", [PART_LATE_CLOSING] = "total",
};

/* The variables of all timers share the instance. */
static struct formatted variable(const struct histograms *histograms, const char *name, int set)
{
	return text_printf("%s_%08" PRIx32 "_%d", name, histograms->key, set);
}

/* NULL if the method has no such part. */
static const char *event_of(const struct histograms *histograms, enum part part)
{
	const char *requeuing = histograms->method->requeuing;

	switch (part) {
	case PART_OPENING:
		return histograms->opening;
	case PART_CLOSING:
		return histograms->closing;
	case PART_VOIDING:
		return histograms->method->voiding;
	case PART_REQUEUING:
		return requeuing;
	case PART_REOPENING:
		return requeuing ? histograms->opening : NULL;
	default:
		return requeuing ? histograms->closing : NULL;
	}
}

static struct formatted condition_of(const struct histograms *histograms, enum part part)
{
	const struct latency_method *method = histograms->method;
	bool opens = part == PART_OPENING;
	const char *own = opens && method->condition ? method->condition : method->common_condition;
	const char *filter = opens ? histograms->filter : NULL;

	if (own && filter)
		return text_printf(" if %s && (%s)", own, filter);
	if (own || filter)
		return text_printf(" if %s", own ? own : filter);
	return (struct formatted){ "" };
}

/* Starts paused: a start time that is stored before its set is whole would never be taken out. */
static struct formatted opening_text(const struct histograms *histograms, int set)
{
	const struct latency_method *method = histograms->method;
	struct formatted task =
		text_printf(",%s=common_pid", variable(histograms, "task", set).text);

	return text_printf("keys=%s:%s=common_timestamp%s:size=%" PRIu32 ":clock=mono:pause",
			   method->opening_key, variable(histograms, "start", set).text,
			   method->pid ? "" : task.text, method->table_size);
}

static struct formatted closing_text(const struct histograms *histograms, int set, bool late)
{
	const struct latency_method *method = histograms->method;
	struct formatted start = variable(histograms, late ? "first" : "start", set);
	struct formatted ns = variable(histograms, late ? "total" : "ns", set);
	struct formatted task =
		text_printf("$%s", variable(histograms, late ? "issuer" : "task", set).text);
	struct formatted source = text_printf("%s", late ? method->requeuing : histograms->opening);

	*strchr(source.text, ':') = '.';
	return text_printf("keys=%s:%s=common_timestamp-$%s:size=%" PRIu32
			   ":clock=mono:onmatch(%s).trace(%s,$%s,$%s,%s%s)",
			   method->closing_key, ns.text, start.text, method->table_size,
			   source.text, strchr(histograms->result, ':') + 1, ns.text, start.text,
			   method->pid ? method->pid : task.text, method->parameters);
}

/* The parts that only unset a variable do so even if their own tables are full. */
static struct formatted body_of(const struct histograms *histograms, int set, enum part part)
{
	const struct latency_method *method = histograms->method;
	struct formatted own = variable(histograms, defined[part], set);
	struct formatted start = variable(histograms, "start", set);

	switch (part) {
	case PART_OPENING:
		return opening_text(histograms, set);
	case PART_VOIDING:
		return text_printf("keys=%s:%s=common_timestamp-$%s:size=128:clock=mono",
				   method->voiding_key, own.text, start.text);
	case PART_REQUEUING:
		return text_printf("keys=%s:%s=$%s,%s=$%s:size=%" PRIu32, method->opening_key,
				   own.text, start.text, variable(histograms, "issuer", set).text,
				   variable(histograms, "task", set).text, method->table_size);
	case PART_REOPENING:
		return text_printf("keys=%s:%s=$%s,%s=common_timestamp-$%s:size=128:clock=mono",
				   method->opening_key, own.text,
				   variable(histograms, "first", set).text,
				   variable(histograms, "again", set).text, start.text);
	default:
		return closing_text(histograms, set, part == PART_LATE_CLOSING);
	}
}

static struct formatted text_of(const struct histograms *histograms, int set, enum part part)
{
	return text_printf("hist:%s%s", body_of(histograms, set, part).text,
			   condition_of(histograms, part).text);
}

/* ":cont" is refused for a histogram with variables, so the next opening event unpauses it. */
static struct formatted unpausing_text(const struct histograms *histograms)
{
	return text_printf("enable_hist:%s:1", histograms->opening);
}

static int hold_unpausing(const struct histograms *histograms, struct error *error)
{
	return event_withdraw_trigger(histograms->instance, histograms->opening,
				      unpausing_text(histograms).text, error);
}

static int unpause(const struct histograms *histograms, struct error *error)
{
	return event_write_trigger(histograms->instance, histograms->opening,
				   unpausing_text(histograms).text, error);
}

static int read_file(const struct histograms *histograms, const char *event, const char *file,
		     struct buffer *text, struct error *error)
{
	return instance_read(histograms->instance, event_path("", event, file).text, text, error);
}

static bool lacks_part(const struct histograms *histograms, int set, enum part part)
{
	CLEANUP(buffer_clear) struct buffer triggers = { 0 };
	const char *event = event_of(histograms, part);

	if (!event)
		return false;

	read_file(histograms, event, "trigger", &triggers, IGNORE_ERROR);
	return !strstr(buffer_text(&triggers), variable(histograms, defined[part], set).text);
}

int histograms_read_tables(const struct histograms *histograms, struct table tables[SETS],
			   struct error *error)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	if (read_file(histograms, histograms->opening,
		      histograms->method->never_fills ? "trigger" : "hist", &text, error) < 0)
		return -1;

	for (int set = 0; set < SETS; set++) {
		const char *own =
			strstr(buffer_text(&text), variable(histograms, "start", set).text);

		tables[set] = (struct table){ .exists = own != NULL, .whole = own != NULL };
		if (!own)
			continue;
		text_find_number(own, "    Entries: ", &tables[set].entries);
		text_find_number(own, "    Dropped: ", &tables[set].dropped);
		for (enum part part = PART_CLOSING; part < PARTS; part++)
			tables[set].whole &= !lacks_part(histograms, set, part);
	}
	return 0;
}

bool histograms_have_key(const struct histograms *histograms, uint64_t number)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	read_file(histograms, histograms->opening, "hist", &text, IGNORE_ERROR);
	for (int set = 0; set < SETS; set++) {
		const char *own =
			strstr(buffer_text(&text), variable(histograms, "start", set).text);
		const char *end = own ? strstr(own, "\nTotals:") : NULL;
		const char *entry =
			end ? strstr(own, text_printf(" %" PRIu64 " }", number).text) : NULL;

		if (entry && entry < end)
			return true;
	}
	return false;
}

int histograms_note(const struct histograms *histograms, struct error *error)
{
	struct instance *instance = histograms->instance;
	struct undo *undo = instance->undo;
	size_t steps = undo->count;

	for (int set = 0; set < SETS; set++)
		for (enum part part = 0; part < PARTS; part++)
			if (event_of(histograms, part) &&
			    event_note_trigger(instance, event_of(histograms, part),
					       text_of(histograms, set, part).text) < 0)
				return error_no_memory(error);

	if (event_note_trigger(instance, histograms->opening, unpausing_text(histograms).text) < 0)
		return error_no_memory(error);
	return undo->count > steps ? undo->store(undo->context, error) : 0;
}

static int add_missing_parts(const struct histograms *histograms, int set, struct error *error)
{
	for (enum part part = 0; part < PARTS; part++)
		if (lacks_part(histograms, set, part) &&
		    event_write_trigger(histograms->instance, event_of(histograms, part),
					text_of(histograms, set, part).text, error) < 0)
			return -1;
	return 0;
}

/* The earlier recorder may have made fewer parts, or have died before it had unpaused a set. */
int histograms_resume(const struct histograms *histograms, struct error *error)
{
	if (hold_unpausing(histograms, error) < 0)
		return -1;

	for (int set = 0; set < SETS; set++)
		if (!lacks_part(histograms, set, PART_CLOSING) &&
		    add_missing_parts(histograms, set, error) < 0)
			return -1;
	return unpause(histograms, error);
}

static bool is_of_set(const struct histograms *histograms, int set, const struct undo_step *step)
{
	return strstr(step->text, variable(histograms, "", set).text) != NULL;
}

/* The undo log has the text of each part as it was added, by whichever recorder. */
int histograms_remove_set(const struct histograms *histograms, int set, struct error *error)
{
	const struct instance *instance = histograms->instance;

	for (size_t i = instance->undo->count; i--;) {
		const struct undo_step *step = &instance->undo->steps[i];

		if (is_of_set(histograms, set, step) &&
		    tracing_write(instance->tracing, step->file, step->text, true) < 0 &&
		    errno != ENOENT && errno != EINVAL)
			return error_errno(error, "cannot remove a histogram from %s", step->file);
	}
	return 0;
}

/* Other timers of the same kind may be waiting to be unpaused, so that is done in any case. */
int histograms_renew_set(const struct histograms *histograms, int set, bool exists,
			 struct error *error)
{
	if (hold_unpausing(histograms, error) < 0)
		return -1;
	if ((exists && histograms_remove_set(histograms, set, error) < 0) ||
	    add_missing_parts(histograms, set, error) < 0) {
		unpause(histograms, IGNORE_ERROR);
		return -1;
	}
	return unpause(histograms, error);
}

int histograms_remove(const struct histograms *histograms, struct error *error)
{
	struct undo *undo = histograms->instance->undo;

	for (int set = 0; set < SETS; set++) {
		if (histograms_remove_set(histograms, set, error) < 0)
			return -1;
		for (size_t i = undo->count; i--;)
			if (is_of_set(histograms, set, &undo->steps[i]) &&
			    undo_drop(undo, undo->steps[i].file, undo->steps[i].text, error) < 0)
				return -1;
	}
	return hold_unpausing(histograms, error);
}
