/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A buffer's control files. Each change to a borrowed buffer is first added to the undo log. */
#ifndef FLYREC_KERNEL_CONTROLS_H
#define FLYREC_KERNEL_CONTROLS_H

#include "base/cpus.h"
#include "kernel/instance.h"

#define COPY_MARKERS_OPTION "options/copy_trace_marker"
#define MAX_LATENCY_CONTROL "tracing_max_latency"
#define SYSCALL_DATA_CONTROL "syscall_user_buf_size"

/* Such a tracer keeps its worst case as text, in place of events. */
bool tracer_measures_latency(const char *tracer);

/* Whether @tracer records function calls, and so has use for lists of functions. */
bool tracer_follows_functions(const char *tracer);

/* Gives a control's value in the form in which it is written. */
int control_get(const struct instance *instance, const char *file, struct buffer *value,
		struct error *error);

/* Likewise, in a buffer that is not held. @directory ends in '/', or is "" for the top level. */
int control_get_at(const struct tracing *tracing, const char *directory, const char *file,
		   struct buffer *value, struct error *error);

/* Compares a control with a value. False also if the control cannot be read. */
bool control_is(const struct instance *instance, const char *file, const char *value);
bool control_is_at(const struct tracing *tracing, const char *directory, const char *file,
		   const char *expected);

int control_set(struct instance *instance, const char *file, const char *value,
		struct error *error);

/* Adds the current value to the undo log, for a caller that writes the file itself. */
int control_note(struct instance *instance, const char *file, struct error *error);

/* Gives the buffer the same options whatever the top level's were. */
int controls_reset(struct instance *instance, struct error *error);

int controls_set_tracing(struct instance *instance, bool on, struct error *error);
int controls_copy_clock(struct instance *to, const struct instance *from, struct error *error);

/* Sizes are in bytes, for each CPU. */
int controls_set_buffer_size(struct instance *instance, uint64_t size, struct error *error);
int controls_get_buffer_size(const struct instance *instance, uint64_t *size, struct error *error);
int controls_set_subbuffer_size(struct instance *instance, uint64_t size, struct error *error);

int controls_set_cpus(struct instance *instance, const struct cpus *cpus, struct error *error);

/*
 * @option is a name, or "no" and a name. Returns 1 if the option turns out to be global; the global
 * change is in the undo log too.
 */
int controls_set_option(struct instance *instance, const char *option, struct error *error);

/* Starts the function tracer with or without stacks, whatever other buffers have chosen. */
int controls_start_function_tracer(struct instance *instance, bool stacks, struct error *error);

/* Whether the buffer's tracer records the arguments of functions. */
bool controls_record_arguments(const struct instance *instance);

/* Gives a latency tracer's text its usual form, whatever the top level's options are. */
int controls_reset_text_form(struct instance *instance, struct error *error);

/* Writes back what control_get() gave. */
int controls_set_text(struct instance *instance, const char *file, const char *text,
		      struct error *error);

/* Sets a control that takes a list, such as set_event_pid. */
int controls_set_list(struct instance *instance, const char *file, const struct strlist *items,
		      struct error *error);

/* Fails, saying why, if someone is using the buffer or keeps a stopped trace in it. */
int controls_check_idle(const struct instance *instance, struct error *error);

/* Throws away what the buffer holds. */
int controls_erase(struct instance *instance, struct error *error);

#endif
