/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The options that both versions have. */
#include <errno.h>

#include "base/text.h"
#include "format/bytes.h"
#include "format/header-read-private.h"

#define MOST_OPTIONS (2 * HEADER_MAX_STREAMS)

/* Repeated DATE or OFFSET options add up. */
static void add_offset(int64_t *sum, const char *text)
{
	*sum = (int64_t)((uint64_t)*sum + (uint64_t)strtoll(text, NULL, 0));
}

static void keep_time_shift(struct input *input, struct header *header,
			    const struct buffer *payload)
{
	if (timebase_read_time_shift(&header->timebase, payload, header->big_endian) == 0)
		return;

	if (errno == ENOMEM)
		input_fail_memory(input);
	else
		input_reject(input, "the TIME_SHIFT option is cut short");
}

/* Returns a number past the last buffer's for a name that is unknown. */
static size_t find_buffer(const struct header *header, const char *name)
{
	size_t length = strcspn(name, "\n"), i = 0;

	while (i < header->buffers.count && (strncmp(header->buffers.items[i], name, length) != 0 ||
					     header->buffers.items[i][length]))
		i++;
	return i + 1;
}

static void keep_note(const char *text, const char *label, char *note, size_t size)
{
	if (!text_starts_with(text, label))
		return;

	text += strlen(label);
	text_format(note, size, "%.*s", (int)strcspn(text, "\n"), text);
}

void header_assign_stats(struct header *header, const struct strlist *stats)
{
	size_t buffer = 0;
	uint64_t cpu;

	for (size_t i = 0; i < stats->count; i++) {
		const char *text = stats->items[i];

		keep_note(text, HEADER_TRIGGER, header->trigger.text, HEADER_NOTE_SIZE);
		keep_note(text, HEADER_REMARK, header->remark, HEADER_NOTE_SIZE);
		keep_note(text, HEADER_BOOT, header->boot_id, BOOT_ID_SIZE);
		keep_note(text, HEADER_DISKS, header->disks, DISK_NAMES_SIZE);
		text_find_number(text, HEADER_TRIGGER_TIME, &header->trigger.time);
		if (text_starts_with(text, HEADER_BUFFER_STATS))
			buffer = find_buffer(header, text + strlen(HEADER_BUFFER_STATS));
		else if (buffer <= header->buffers.count && text_find_number(text, "CPU: ", &cpu) &&
			 cpu < header->cpu_count)
			text_format(header->streams[buffer * header->cpu_count + cpu].stats,
				    CPUSTAT_SIZE, "%s", text);
	}
}

/* An option that flyrec does not write itself goes into a cut or converted file as it is. */
static void carry_option(struct header *header, uint64_t id, const struct buffer *payload)
{
	header_encode_option(id, payload->data, payload->size, header->big_endian,
			     &header->other_options);
}

/* A power cut can leave the last line without its end. */
static void keep_lines(struct input *input, const struct buffer *payload, const char *label,
		       struct header_text *lines)
{
	size_t head = 1 + strlen(label);
	const char *text, *end;

	if (payload->size <= head || payload->data[0] ||
	    !text_starts_with(payload->data + 1, label))
		return;

	text = payload->data + head;
	end = strrchr(text, '\n');
	lines->room = payload->size - head - 1;
	buffer_truncate(&lines->text, 0);
	buffer_add(&lines->text, text, end ? (size_t)(end + 1 - text) : 0);
	if (lines->text.failed)
		input_fail_memory(input);
}

void header_take_option(struct header_reading *reading, uint64_t id, struct buffer *payload)
{
	struct header *header = reading->header;
	struct input *input = &reading->input;
	const char *text = buffer_text(payload);

	switch (id) {
	case HEADER_OPTION_DATE:
		add_offset(&header->date_us, text);
		break;
	case HEADER_OPTION_OFFSET:
		add_offset(&header->offset_ns, text);
		break;
	case HEADER_OPTION_TIME_SHIFT:
		keep_time_shift(input, header, payload);
		carry_option(header, id, payload);
		break;
	case HEADER_OPTION_TSC2NSEC:
		timebase_read_tsc2nsec(&header->timebase, payload, header->big_endian);
		carry_option(header, id, payload);
		break;
	case HEADER_OPTION_CPUSTAT:
		keep_lines(input, payload, HEADER_COVERAGE, &header->coverage);
		if (!reading->brief)
			keep_lines(input, payload, HEADER_TASK_HISTORY, &header->task_history);
		if (strlist_add(&reading->stats, text) < 0 ||
		    wall_clock_decode(text, &header->wall_clock) < 0)
			input_fail_memory(input);
		break;
	case HEADER_OPTION_TRACECLOCK:
		text_format(header->clocks, sizeof(header->clocks), "%s", text);
		reading->has_clock_option = true;
		break;
	case HEADER_OPTION_UNAME:
		text_format(header->uname, sizeof(header->uname), "%s", text);
		break;
	case HEADER_OPTION_VERSION:
		text_format(header->version, sizeof(header->version), "%s", text);
		break;
	case HEADER_OPTION_TRACEID:
		if (payload->size == sizeof(header->trace_id))
			header->trace_id = bytes_load(text, payload->size, header->big_endian);
		break;
	case HEADER_OPTION_TGIDS:
		buffer_truncate(payload, strlen(text));
		buffer_move(&header->tgids, payload);
		break;
	case HEADER_OPTION_HOOK:
	case HEADER_OPTION_PROCMAPS:
	case HEADER_OPTION_GUEST:
		carry_option(header, id, payload);
		break;
	case HEADER_OPTION_LAST_BOOT:
		carry_option(header, id, payload);
		buffer_move(&reading->last_boot, payload);
		break;
	default:
		break;
	}

	header->has_peer |= id == HEADER_OPTION_TIME_SHIFT || id == HEADER_OPTION_GUEST;
	if (header->other_options.failed)
		input_fail_memory(input);
	if (++reading->option_count > MOST_OPTIONS || header->other_options.size > HEADER_MAX_SIZE)
		input_reject(input, "there are too many options");
}
