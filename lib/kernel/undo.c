/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/undo.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"

static void clear_step(struct undo_step *step)
{
	free(step->file);
	free(step->text);
}

static void shorten(struct undo *undo, size_t count)
{
	while (undo->count > count)
		clear_step(&undo->steps[--undo->count]);
}

int undo_add(struct undo *undo, enum undo_kind kind, const char *file, const char *text)
{
	struct undo_step step;

	for (size_t i = 0; i < undo->count && kind == UNDO_SETTING; i++)
		if (undo->steps[i].kind == kind && strcmp(undo->steps[i].file, file) == 0)
			return 0;

	step = (struct undo_step){ kind, strdup(file), strdup(text) };
	if (step.file && step.text && ARRAY_APPEND(undo->steps, undo->count, step))
		return 0;

	clear_step(&step);
	return -1;
}

int undo_note(struct undo *undo, enum undo_kind kind, const char *file, const char *text,
	      struct error *error)
{
	size_t before = undo->count;

	if (undo_add(undo, kind, file, text) < 0)
		return error_no_memory(error);
	return undo->count > before ? undo->store(undo->context, error) : 0;
}

int undo_forget(struct undo *undo, size_t count, struct error *error)
{
	shorten(undo, count);
	return undo->store(undo->context, error);
}

static bool is_in_instance(const struct undo_step *step, const char *name)
{

	if (!*name)
		return step->kind != UNDO_PROBE && !text_starts_with(step->file, "instances/");

	return text_starts_with(step->file, text_printf("instances/%s/", name).text);
}

static size_t find_step(const struct undo *undo, const char *file, const char *text)
{
	size_t i = 0;

	while (i < undo->count && (strcmp(undo->steps[i].file, file) != 0 ||
				   (text && strcmp(undo->steps[i].text, text) != 0)))
		i++;
	return i;
}

bool undo_has(const struct undo *undo, const char *file, const char *text)
{
	return find_step(undo, file, text) < undo->count;
}

int undo_drop(struct undo *undo, const char *file, const char *text, struct error *error)
{
	size_t index = find_step(undo, file, text);

	if (index == undo->count)
		return 0;

	clear_step(&undo->steps[index]);
	memmove(&undo->steps[index], &undo->steps[index + 1],
		(--undo->count - index) * sizeof(*undo->steps));
	return undo->store(undo->context, error);
}

void undo_drop_instance(struct undo *undo, const char *name)
{
	size_t kept = 0;

	for (size_t i = 0; i < undo->count; i++) {
		if (!is_in_instance(&undo->steps[i], name))
			undo->steps[kept++] = undo->steps[i];
		else
			clear_step(&undo->steps[i]);
	}

	undo->count = kept;
}

static int take_step(const struct undo_step *step, const struct tracing *tracing)
{
	if (tracing_write(tracing, step->file, step->text, step->kind != UNDO_SETTING) == 0)
		return 0;

	/* The change may never have been made, or its file may have gone with a module. */
	if (errno == ENOENT || errno == ENODEV)
		return 0;
	return step->kind != UNDO_SETTING && errno == EINVAL ? 0 : -1;
}

int undo_run(const struct undo *undo, const struct tracing *tracing, bool probes,
	     struct error *error)
{
	int result = 0;

	for (size_t i = undo->count; i--;) {
		const struct undo_step *step = &undo->steps[i];

		if ((step->kind == UNDO_PROBE) == probes && take_step(step, tracing) < 0)
			result = error_errno(error, "cannot restore %s in tracefs", step->file);
	}

	return result;
}

void undo_clear(struct undo *undo)
{
	shorten(undo, 0);
	free(undo->steps);
	undo->steps = NULL;
}
