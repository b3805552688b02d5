/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "options/settings.h"

#include <string.h>

#include "base/mistakes.h"
#include "base/text.h"
#include "format/header.h"
#include "kernel/controls.h"

#define DEFAULT_BUFFER_SIZE (1408 * KIB)
#define DEFAULT_SYNC_INTERVAL_MS 1000
#define DEFAULT_TRIGGER_INTERVAL_MS 10000
#define DEFAULT_HISTORY_MS 60000
#define DEFAULT_HISTORY_SIZE (64 * MIB)
#define DEFAULT_HISTORY_KEEP_SIZE (2 * GIB)
#define LONGEST_HISTORY_MS (UINT64_C(365) * 24 * 3600 * 1000)

/* States S, D, T and t. */
#define SLEEP_FILTER "prev_state & 15"

const char *const symbol_choice_names[SYMBOL_CHOICES] = { "full", "used", "none" };

void settings_init(struct settings *settings)
{
	uint64_t affordable_queue = round_up(machine_memory() / 128, 2 * MIB);

	*settings = (struct settings){
		.buffer_count = 1,
		.graph_depth = -1,
		.group = NO_GROUP,
		.trigger_group = NO_GROUP,
		.syscall_data = SYSCALL_DATA_UNCHOSEN,
		.priority = PRIORITY_DEFAULT,
		.trigger_interval_ms = DEFAULT_TRIGGER_INTERVAL_MS,
		.sync_interval_ms = DEFAULT_SYNC_INTERVAL_MS,
		.min_free = MIN_FREE_DEFAULT,
		.queue_size = MIN(affordable_queue, 128 * MIB),
	};
}

static void clear_buffer(struct buffer_settings *buffer)
{
	for (size_t i = 0; i < buffer->selection_count; i++) {
		free(buffer->selections[i].pattern);
		free(buffer->selections[i].filter);
		probe_clear(&buffer->selections[i].probe);
		strlist_clear(&buffer->selections[i].triggers);
	}

	free(buffer->selections);
	free(buffer->cpus);
	free(buffer->tracer);
	free(buffer->module);
	strlist_clear(&buffer->pids);
	strlist_clear(&buffer->cgroups);
	strlist_clear(&buffer->units);
	strlist_clear(&buffer->functions);
	strlist_clear(&buffer->not_functions);
	strlist_clear(&buffer->options);
}

void settings_clear(struct settings *settings)
{
	for (size_t i = 0; i < settings->buffer_count; i++)
		clear_buffer(&settings->buffers[i]);

	for (size_t i = 0; i < settings->trigger_count; i++)
		trigger_spec_clear(&settings->triggers[i]);
	strlist_clear(&settings->graph_functions);
	free(settings->clock);
	free(settings->adopt);
	free(settings->recorder_cpus);
	free(settings->output);
	strlist_clear(&settings->send_to);
	free(settings->privileged_use);
	*settings = (struct settings){ 0 };
}

void settings_drop_stack_buffer(struct settings *settings)
{
	struct buffer_settings *last = &settings->buffers[settings->buffer_count - 1];

	if (!last->takes_user_stacks)
		return;
	clear_buffer(last);
	*last = (struct buffer_settings){ 0 };
	settings->buffer_count--;
}

/* The kernel takes a user stack at every event of an instance, or at none. */
int settings_add_stack_buffer(struct settings *settings, struct error *error)
{
	const struct buffer_settings *first = &settings->buffers[0];
	struct buffer_settings *buffer = &settings->buffers[settings->buffer_count];

	if (!settings->user_stacks || settings->buffer_count == SETTINGS_MAX_BUFFERS)
		return 0;

	settings->buffer_count++;
	*buffer =
		(struct buffer_settings){ HEADER_USER_STACKS_BUFFER, .size = first->size,
					  .children = first->children, .takes_user_stacks = true };
	if (!(buffer->selections = alloc_zeroed(sizeof(*buffer->selections), error)) ||
	    (first->cpus && !(buffer->cpus = alloc_zeroed(sizeof(*buffer->cpus), error))))
		return -1;

	buffer->selection_count = 1;
	if (first->cpus)
		*buffer->cpus = *first->cpus;
	if (alloc_replace(&buffer->selections->pattern, "sched:sched_switch", error) < 0 ||
	    alloc_replace(&buffer->selections->filter, SLEEP_FILTER, error) < 0 ||
	    strlist_add_all(&buffer->pids, &first->pids) < 0 ||
	    strlist_add_all(&buffer->cgroups, &first->cgroups) < 0 ||
	    strlist_add_all(&buffer->units, &first->units) < 0)
		return error_no_memory(error);
	return 0;
}

bool settings_have_option(const struct settings *settings, const char *option)
{
	struct formatted negated = text_printf("no%s", option);

	for (size_t i = 0; i < settings->buffer_count; i++)
		if (strlist_contains(&settings->buffers[i].options, option) ||
		    strlist_contains(&settings->buffers[i].options, negated.text))
			return true;
	return false;
}

static bool buffer_has_command(const struct buffer_settings *buffer, const char *command)
{
	for (size_t i = 0; i < buffer->functions.count; i++)
		if (strstr(strchrnul(buffer->functions.items[i], ':'), command))
			return true;

	for (size_t i = 0; i < buffer->selection_count; i++) {
		const struct strlist *triggers = &buffer->selections[i].triggers;

		for (size_t j = 0; j < triggers->count; j++) {
			const char *found = strstr(triggers->items[j], command);
			const char *filter = strstr(triggers->items[j], " if ");

			if (found && (!filter || found < filter))
				return true;
		}
	}

	return false;
}

bool settings_have_command(const struct settings *settings, const char *command)
{
	for (size_t i = 0; i < settings->buffer_count; i++)
		if (buffer_has_command(&settings->buffers[i], command))
			return true;
	return false;
}

/* Pages that are to be compressed must be copied anyway. */
bool settings_copies(const struct settings *settings)
{
	return settings->transfer ? settings->transfer == TRANSFER_COPY :
				    settings->storage.compression != COMPRESSION_NONE;
}

bool settings_sends(const struct settings *settings)
{
	return settings->stream || settings->send_to.count;
}

bool settings_rotates(const struct settings *settings)
{
	return settings->rotate_size || settings->rotate_time_ms;
}

bool settings_is_flight(const struct settings *settings)
{
	if (settings->mode != MODE_UNCHOSEN)
		return settings->mode == MODE_FLIGHT;
	if (settings->history_ms)
		return true;
	return settings->trigger_count &&
	       (settings->action == ACTION_DUMP ||
		(settings->action == ACTION_UNCHOSEN && !settings_rotates(settings)));
}

enum trigger_action settings_action(const struct settings *settings)
{
	if (settings->action != ACTION_UNCHOSEN)
		return settings->action;
	if (settings_is_flight(settings))
		return ACTION_DUMP;
	return settings_rotates(settings) ? ACTION_ROTATE : ACTION_STOP;
}

bool settings_has_trigger(const struct settings *settings, enum trigger_kind kind)
{
	for (size_t i = 0; i < settings->trigger_count; i++)
		if (settings->triggers[i].kind == kind)
			return true;
	return false;
}

bool settings_have_trigger_like(const struct settings *settings, const struct trigger_spec *spec)
{
	for (size_t i = 0; i < settings->trigger_count; i++)
		if (strcmp(settings->triggers[i].text, spec->text) == 0)
			return true;
	return false;
}

bool settings_triggers_use_events(const struct settings *settings)
{
	return settings_has_trigger(settings, TRIGGER_EVENT) ||
	       settings_has_trigger(settings, TRIGGER_LATENCY) ||
	       settings_has_trigger(settings, TRIGGER_EXIT);
}

bool settings_use_default_events(const struct settings *settings)
{
	for (size_t i = 0; i < settings->buffer_count; i++)
		if (!settings->buffers[i].takes_user_stacks &&
		    (settings->buffers[i].selection_count || settings->buffers[i].preset ||
		     settings->buffers[i].tracer))
			return false;
	return true;
}

bool settings_limit_graph(const struct settings *settings)
{
	return settings->graph_functions.count || settings->graph_depth >= 0 ||
	       settings->graph_threshold_us;
}

bool buffer_follows_cgroups(const struct buffer_settings *buffer)
{
	return buffer->cgroups.count || buffer->units.count;
}

bool buffer_traces_functions(const struct buffer_settings *buffer)
{
	return buffer->tracer && text_starts_with(buffer->tracer, "function");
}

bool settings_choose_tasks(const struct settings *settings, const struct buffer_settings *buffer)
{
	return settings->only_command || buffer->pids.count || buffer_follows_cgroups(buffer);
}

const struct buffer_settings *settings_find_tracer(const struct settings *settings,
						   const char *tracer)
{
	for (size_t i = 0; i < settings->buffer_count; i++)
		if (settings->buffers[i].tracer && strcmp(settings->buffers[i].tracer, tracer) == 0)
			return &settings->buffers[i];

	return NULL;
}

static bool can_compress(void)
{
	return compression_library_version(COMPRESSION_ZSTD) != NULL;
}

/* Whether an option says where the events go, or makes sense only for a stream. */
static bool chooses_mode(const struct settings *settings)
{
	return settings->mode != MODE_UNCHOSEN || settings->history_ms || settings->output ||
	       settings_sends(settings) || settings_rotates(settings) || settings->max_size ||
	       settings->action == ACTION_ROTATE || settings->adopt ||
	       tracer_measures_latency(settings->buffers[0].tracer);
}

static bool has_preset(const struct settings *settings)
{
	for (size_t i = 0; i < settings->buffer_count; i++)
		if (settings->buffers[i].preset)
			return true;
	return false;
}

/* A session that may run for ever must not fill the state directory. */
void settings_detach(struct settings *settings)
{
	settings->detached = true;
	if (has_preset(settings) && !chooses_mode(settings)) {
		settings->mode = MODE_FLIGHT;
		settings->history_ms = can_compress() ? DEFAULT_HISTORY_MS : 0;
	}

	if (settings->history_ms && !settings->output && !settings_sends(settings) &&
	    !settings->keep_files && !settings->keep_size && !settings->keep_time_ms)
		settings->keep_size = DEFAULT_HISTORY_KEEP_SIZE;
}

static void check_history(const struct settings *settings, struct mistakes *mistakes)
{
	if ((settings->history_ms || settings->history_size) && !can_compress())
		mistakes_add(mistakes,
			     "--history needs zstd, and this flyrec was built without it");
	else if (settings->history_size && !settings->history_ms)
		mistakes_add(mistakes, "--history-size needs --history");
	if (settings->history_ms && settings->mode == MODE_STREAM)
		mistakes_add(mistakes,
			     "--history is flight mode, and does not go with --mode stream");
	if (settings->history_ms > LONGEST_HISTORY_MS)
		mistakes_add(mistakes, "--history can be at most 365d");
}

static void check_buffer(const struct settings *settings, const struct buffer_settings *buffer,
			 struct mistakes *mistakes)
{
	bool traces_functions = buffer->tracer && strcmp(buffer->tracer, "function") == 0;

	if (tracer_measures_latency(buffer->tracer) &&
	    (settings->buffer_count > 1 || settings->markers))
		mistakes_add(mistakes, "a latency tracer's file cannot hold other buffers");
	if (buffer_follows_cgroups(buffer) && (buffer->pids.count || settings->only_command))
		mistakes_add(mistakes, "--cgroup and --unit do not go with -F or -P in one buffer");
	if (buffer->children && !settings_choose_tasks(settings, buffer))
		mistakes_add(mistakes, "-c needs -F or -P, to know whose children to follow");
	if (settings->function_stacks && traces_functions && !buffer->functions.count)
		mistakes_add(mistakes, "--func-stack needs -l: a stack for every function can "
				       "lock the machine up");
}

static void check_mode(const struct settings *settings, struct mistakes *mistakes)
{
	enum trigger_action action = settings_action(settings);
	bool flight = settings_is_flight(settings);
	bool rotates = settings_rotates(settings) || action == ACTION_ROTATE;

	if (flight && rotates)
		mistakes_add(mistakes, "a flight session is dumped, not rotated");
	if (flight && settings->max_size)
		mistakes_add(mistakes, "%s bounds a flight session's files, not --max-size",
			     settings->history_ms ? "--history" : "--buffer-size");
	if (!flight && action == ACTION_DUMP && settings->trigger_count)
		mistakes_add(mistakes, "--trigger-action dump needs --mode flight");
	if (!settings->trigger_count && (settings->action || settings->trigger_delay_ms))
		mistakes_add(mistakes, "--trigger-action and --trigger-delay need a --trigger");
	if (action == ACTION_START && settings->adopt)
		mistakes_add(
			mistakes,
			"an adopted buffer is recording already, and cannot wait for a trigger");
	if ((flight || rotates) && tracer_measures_latency(settings->buffers[0].tracer))
		mistakes_add(mistakes, LATENCY_IS_ONE_FILE);
}

static void check_sending(const struct settings *settings, struct mistakes *mistakes)
{
	const char *way = settings->stream ? "--stream" : "--send-to";

	if (settings->stream && settings->send_to.count)
		mistakes_add(mistakes, "give --stream or --send-to, not both");
	if (settings->stream && settings->persist)
		mistakes_add(mistakes, "--stream ends with its client; --persist needs --send-to");
	if (settings->output || settings->max_size || settings->keep_files || settings->keep_size ||
	    settings->keep_time_ms || settings->min_free != MIN_FREE_DEFAULT)
		mistakes_add(
			mistakes,
			"%s stores no file; give -o, --max-size, --min-free and --keep-* to `flyrec receive`",
			way);
	if (settings->has_hook)
		mistakes_add(mistakes, "%s stores no file for on-complete to work on", way);
}

static void check_triggers(const struct settings *settings, struct mistakes *mistakes)
{
	bool times_disks = false;

	for (size_t i = 0; i < settings->trigger_count; i++)
		times_disks |= settings->triggers[i].kind == TRIGGER_LATENCY &&
			       settings->triggers[i].latency.kind == LATENCY_BLOCK;

	if (settings->trigger_group != NO_GROUP && !settings_has_trigger(settings, TRIGGER_APP))
		mistakes_add(mistakes, "--trigger-group needs --trigger app");
	if (times_disks && settings_choose_tasks(settings, &settings->buffers[0]))
		mistakes_add(
			mistakes,
			"a block request ends in an interrupt of any task, so latency:block does not go "
			"with -F, -P, --cgroup or --unit in the main buffer; choose tasks in a buffer of -B");
}

int settings_check(const struct settings *settings, struct error *error)
{
	struct mistakes mistakes = { 0 };

	check_mode(settings, &mistakes);
	check_history(settings, &mistakes);
	if (settings_sends(settings))
		check_sending(settings, &mistakes);
	check_triggers(settings, &mistakes);
	mistakes_note(&mistakes, storage_check(&settings->storage, error), error);
	for (size_t i = 0; i < settings->buffer_count; i++)
		if (!settings->buffers[i].takes_user_stacks)
			check_buffer(settings, &settings->buffers[i], &mistakes);

	if (settings->user_stacks &&
	    !settings->buffers[settings->buffer_count - 1].takes_user_stacks)
		mistakes_add(&mistakes, "--user-stacks needs one of a session's %d buffers",
			     SETTINGS_MAX_BUFFERS);
	if (settings->function_stacks && !settings_find_tracer(settings, "function"))
		mistakes_add(&mistakes, "--func-stack needs -p function");
	if (settings->graph_functions.count && !settings_find_tracer(settings, "function_graph"))
		mistakes_add(&mistakes, "-g needs -p function_graph");
	if (settings->graph_threshold_us && !settings_find_tracer(settings, "function_graph"))
		mistakes_add(&mistakes, "--graph-threshold needs -p function_graph");
	if (settings->adopt && settings->top)
		mistakes_add(&mistakes, "give --adopt top or --top, not both");
	if (settings->adopt &&
	    (settings->buffers[0].tracer || settings->clock || settings->subbuffer_size))
		mistakes_add(&mistakes, "-p, -C and --subbuf-size would erase the buffer that "
					"--adopt keeps");
	return mistakes_report(&mistakes, error);
}

uint64_t buffer_settings_size(const struct buffer_settings *buffer)
{
	return buffer->size ? buffer->size : DEFAULT_BUFFER_SIZE;
}

uint64_t settings_history_size(const struct settings *settings)
{
	return settings->history_ms ? settings->history_size ?: DEFAULT_HISTORY_SIZE : 0;
}

uint64_t settings_memory(const struct settings *settings, uint32_t cpus)
{
	uint64_t rings = 0;

	for (size_t i = 0; i < settings->buffer_count; i++)
		rings += buffer_settings_size(&settings->buffers[i]) * cpus;
	return rings + (settings_is_flight(settings) ? rings : settings->queue_size) +
	       settings_history_size(settings);
}

int settings_check_output(const char *path, struct error *error)
{
	const char *name = path_name(path);

	if (strlen(path) >= PATH_MAX)
		return error_usage(error, "the path is longer than %d bytes", PATH_MAX - 1);
	if (!*name || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
		return error_usage(error, "'%s' is a directory; name a file in it", path);
	return 0;
}

int settings_check_name(const char *what, const char *name, struct error *error)
{
	size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				     "0123456789_.-");

	if (length && length <= SESSION_NAME_MAX && !name[length] && !strchr(".-", name[0]))
		return 0;

	return error_usage(error,
			   "'%.64s' cannot name a %s: use up to %d letters, digits, '_', '.' and "
			   "'-', and begin with neither '.' nor '-'",
			   name, what, SESSION_NAME_MAX);
}
