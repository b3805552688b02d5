/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/globals.h"

#include <string.h>

#include "base/io.h"
#include "base/text.h"
#include "kernel/controls.h"

#define SYSCTL(name) "kernel." name, "/proc/sys/kernel/" name
#define TOP_LEVEL(file) file, file
#define OPTION(name) name, "options/" name

const struct global_setting global_settings[] = {
	{ SYSCTL("ftrace_enabled"), "1", USES_FUNCTIONS, true, "no function is traced" },
	{ SYSCTL("ftrace_enabled"), "1", USES_LATENCY, false, "the trace shows no functions" },
	{ SYSCTL("tracepoint_printk"), "0", USES_EVENTS, false,
	  "every event also goes to the kernel's log" },
	{ TOP_LEVEL("tracing_thresh"), "0", USES_GRAPH, false,
	  "the graph has only the ends of calls that took longer" },
	{ TOP_LEVEL("tracing_thresh"), "0", USES_LATENCY | USES_NOISE, false,
	  "the tracer reports what passes that, and not the worst" },
	{ TOP_LEVEL("set_graph_function"), "", USES_GRAPH, false,
	  "the graph has only those functions" },
	{ TOP_LEVEL("set_graph_notrace"), "", USES_GRAPH, false,
	  "the graph lacks those functions" },
	{ TOP_LEVEL("max_graph_depth"), "0", USES_GRAPH, false, "the graph lacks deeper calls" },
	{ OPTION("funcgraph-irqs"), "1", USES_GRAPH, false, "the graph lacks interrupts" },
	{ OPTION("sleep-time"), "1", USES_GRAPH, false, "durations leave out the time asleep" },
	{ OPTION("funcgraph-args"), "0", USES_GRAPH, false, "the file holds functions' arguments" },
	{ TOP_LEVEL("osnoise/stop_tracing_us"), "0", USES_NOISE, false,
	  "more noise than that stops the recording" },
	{ TOP_LEVEL("osnoise/stop_tracing_total_us"), "0", USES_NOISE, false,
	  "more noise than that stops the recording" },
	{ "the top level's option markers", "./options/markers", "1", USES_MARKERS, false,
	  "applications cannot write markers" },
};

unsigned int globals_used_by(const char *tracer)
{
	if (strcmp(tracer, "function_graph") == 0)
		return USES_EVENTS | USES_FUNCTIONS | USES_GRAPH;
	if (strcmp(tracer, "function") == 0)
		return USES_EVENTS | USES_FUNCTIONS;
	if (strcmp(tracer, "osnoise") == 0 || strcmp(tracer, "timerlat") == 0)
		return USES_EVENTS | USES_NOISE;
	return USES_EVENTS | (tracer_measures_latency(tracer) ? USES_LATENCY : 0);
}

bool global_read(const struct global_setting *setting, const struct instance *instance,
		 char value[GLOBAL_VALUE_SIZE])
{
	const char *directory = text_starts_with(setting->path, "options/") ? instance->path : "";
	CLEANUP(buffer_clear) struct buffer text = { 0 };
	bool known = control_get_at(instance->tracing, directory, setting->path, &text,
				    IGNORE_ERROR) == 0;

	text_format(value, GLOBAL_VALUE_SIZE, "%s", buffer_text(&text));
	for (char *end = strchr(value, '\n'); end; end = strchr(end, '\n'))
		*end = ' ';
	return known;
}

static bool has_tracer_with(const struct tracing *tracing, const char *directory, unsigned int uses)
{
	CLEANUP(buffer_clear) struct buffer tracer = { 0 };

	control_get_at(tracing, directory, "current_tracer", &tracer, IGNORE_ERROR);
	return globals_used_by(buffer_text(&tracer)) & uses;
}

int globals_check_unused(const struct tracing *tracing, unsigned int uses, struct error *error)
{
	CLEANUP(strlist_clear) struct strlist names = { 0 };

	if (has_tracer_with(tracing, "", uses))
		return error_set(error, "at the top level");

	io_list_directory(tracing->fd, "instances", &names);
	for (size_t i = 0; i < names.count; i++)
		if (has_tracer_with(tracing, text_printf("instances/%s/", names.items[i]).text,
				    uses))
			return error_set(error, "in the instance %s", names.items[i]);

	return 0;
}
