/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Sets a buffer's tracer, function filters and ftrace options. */
#include <inttypes.h>
#include <string.h>

#include "base/mistakes.h"
#include "base/text.h"
#include "capture/setup.h"
#include "kernel/controls.h"
#include "kernel/functions.h"
#include "kernel/globals.h"

/* Scripts name functions for many kernels, so an unmatched pattern is an error only if @fatal. */
static int report_unmatched(const struct setup *setup, const struct mistakes *unmatched, bool fatal,
			    struct error *error)
{
	struct error lines;

	if (fatal)
		return mistakes_report(unmatched, error);
	if (mistakes_report(unmatched, &lines) == 0)
		return 0;

	for (struct line line = { 0 }; text_next_line(lines.message, &line);)
		progress_warn(setup->capture->progress, "%.*s", line.length, line.start);
	return 0;
}

static int choose_functions(const struct setup *setup, struct instance *instance,
			    const struct buffer_settings *buffer, struct error *error)
{
	static char everything[] = "*", *whole_module[] = { everything };
	const struct strlist all = { .items = whole_module, .count = ARRAY_SIZE(whole_module) };
	bool only_module =
		buffer->module && !buffer->functions.count && !buffer->not_functions.count;
	struct mistakes unmatched = { 0 };
	int chosen, excluded;
	bool none_chosen;

	chosen = functions_set(instance, "set_ftrace_filter",
			       only_module ? &all : &buffer->functions, buffer->module, &unmatched,
			       error);
	if (chosen < 0)
		return -1;

	none_chosen = !chosen && error_is_set(&unmatched.all);
	excluded = functions_set(instance, "set_ftrace_notrace", &buffer->not_functions,
				 buffer->module, &unmatched, error);
	if (excluded < 0)
		return -1;

	/* An empty list stands for every function. */
	return report_unmatched(setup, &unmatched, none_chosen || (!chosen && !excluded), error);
}

/* set_graph_function, max_graph_depth and tracing_thresh are global: they apply to every buffer. */
static int limit_graph(const struct setup *setup, struct error *error)
{
	const struct settings *settings = setup->settings;
	struct instance *top = capture_top(setup->capture);
	struct mistakes unmatched = { 0 };
	char depth[32];
	int chosen;

	if (!settings_limit_graph(settings))
		return 0;

	if (!top) {
		top = capture_hold(setup->capture, "", true, ROLE_GLOBALS, error);
		if (!top)
			return error_append(
				error,
				", where -g, --max-graph-depth and --graph-threshold are set");
	}

	text_format(depth, sizeof(depth), "%" PRId64, settings->graph_depth);
	if (settings->graph_depth >= 0 && control_set(top, "max_graph_depth", depth, error) < 0)
		return -1;
	if (settings->graph_threshold_us &&
	    control_set(top, "tracing_thresh",
			text_printf("%" PRIu64, settings->graph_threshold_us).text, error) < 0)
		return -1;
	if (!settings->graph_functions.count)
		return 0;

	chosen = functions_set(top, "set_graph_function", &settings->graph_functions, NULL,
			       &unmatched, error);
	return chosen < 0 ? -1 : report_unmatched(setup, &unmatched, !chosen, error);
}

/* Set the function filters first: without them, even a stopped tracer slows every function. */
static int start_tracer(const struct setup *setup, struct instance *instance,
			const struct buffer_settings *buffer, struct error *error)
{
	const struct settings *settings = setup->settings;

	/* Only once: writing set_graph_function under a running graph tracer can panic. */
	if (buffer == settings_find_tracer(settings, "function_graph") &&
	    limit_graph(setup, error) < 0)
		return -1;
	if (settings->no_function_tracer &&
	    control_set(instance, "options/function-trace", "0", error) < 0)
		return -1;
	if (tracer_measures_latency(buffer->tracer) && instance->borrowed &&
	    control_note(instance, MAX_LATENCY_CONTROL, error) < 0)
		return -1;
	if (tracer_measures_latency(buffer->tracer) &&
	    controls_reset_text_form(instance, error) < 0)
		return -1;

	if (strcmp(buffer->tracer, "function") == 0)
		return controls_start_function_tracer(instance, settings->function_stacks, error);
	return control_set(instance, "current_tracer", buffer->tracer, error);
}

static int set_option(const struct setup *setup, struct instance *instance, const char *option,
		      struct error *error)
{
	int global = controls_set_option(instance, option, error);

	if (global == 0 &&
	    (strcmp(option, "record-tgid") == 0 || strcmp(option, "trace_printk_dest") == 0 ||
	     strcmp(option, "copy_trace_marker") == 0))
		global = 1;
	if (global > 0)
		progress_warn(setup->capture->progress,
			      "-O %s also changes other people's tracing until the session ends",
			      option);
	return MIN(global, 0);
}

int setup_check_neighbours(const struct setup *setup, struct error *error)
{
	const struct settings *settings = setup->settings;
	const struct tracing *tracing = &setup->capture->tracing;
	bool limits_graph = settings->graph_functions.count || settings->graph_depth >= 0;
	struct error place;

	if (limits_graph && settings_find_tracer(settings, "function_graph") &&
	    globals_check_unused(tracing, USES_GRAPH, &place) < 0)
		return error_set(
			error,
			"-g and --max-graph-depth would change the graph that someone is recording %s",
			place.message);
	if (settings->graph_threshold_us &&
	    globals_check_unused(tracing, USES_GRAPH | USES_LATENCY | USES_NOISE, &place) < 0)
		return error_set(
			error,
			"--graph-threshold sets tracing_thresh, which would change what someone is recording %s",
			place.message);
	if (settings_find_tracer(settings, "hwlat") &&
	    globals_check_unused(tracing, USES_GRAPH | USES_LATENCY, &place) < 0)
		return error_set(
			error,
			"hwlat sets tracing_thresh, which would change what someone is recording %s",
			place.message);
	return 0;
}

int setup_tracer(const struct setup *setup, struct instance *instance,
		 const struct buffer_settings *buffer, struct error *error)
{
	struct mistakes mistakes = { 0 };

	/* Some kernels refuse the functions' controls even to root, and still record events. */
	if ((tracer_follows_functions(buffer->tracer) || buffer->functions.count ||
	     buffer->not_functions.count || buffer->module) &&
	    choose_functions(setup, instance, buffer, error) < 0)
		return -1;
	if (buffer->tracer && start_tracer(setup, instance, buffer, error) < 0)
		return -1;

	for (size_t i = 0; i < buffer->options.count && !mistakes.fatal; i++)
		mistakes_note(&mistakes,
			      set_option(setup, instance, buffer->options.items[i], error), error);
	return mistakes_report(&mistakes, error);
}
