/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Walks every page of a trace, to count what it holds and to find what is wrong with it.
 * Memory does not grow with the pages.
 */
#ifndef FLYREC_FORMAT_SURVEY_H
#define FLYREC_FORMAT_SURVEY_H

#include "format/coverage.h"
#include "format/trace.h"

#define SURVEY_SLICES 60
#define SURVEY_KEPT_FAULTS 20

struct survey_fault {
	uint64_t offset;
	char cause[160];
};

struct survey_stream {
	uint64_t pages;
	uint64_t events;
	uint64_t lost;
	bool lost_exact;
	uint64_t first_time;
	bool wrapped; /* its events from before @first_time are missing */
	uint64_t last_time;

	/* The time span in equal slices: the events in each, and a bit for each that lost some. */
	uint64_t slices[SURVEY_SLICES];
	uint64_t lossy_slices;
	unsigned int overwritten_slices; /* slices before a wrapped stream begins */
};

struct survey {
	struct trace trace;
	uint64_t trailing_bytes;

	struct survey_stream *streams;
	uint64_t events;
	uint64_t first_time; /* times are by header_common_time() */
	uint64_t last_time;
	uint64_t complete_from; /* by then, every wrapped stream has begun */
	struct counts events_by_id;
	struct counts events_by_pid;
	struct coverage coverage; /* what the file states, and the holes that it implies */

	uint64_t fault_count;
	struct survey_fault faults[SURVEY_KEPT_FAULTS];
};

typedef void survey_progress_fn(void *context, uint64_t done, uint64_t total);

/*
 * Fails if the header or the file cannot be read; other faults are in the result. @progress may be
 * NULL. The caller clears @survey in any case.
 */
int survey_file(struct survey *survey, int fd, survey_progress_fn *progress, void *context,
		struct error *error);
void survey_clear(struct survey *survey);

/* Write "system:name", or the task's name. They return false if the file does not say. */
bool survey_event_name(const struct survey *survey, uint32_t id, char *out, size_t size);
bool survey_task_name(const struct survey *survey, uint32_t pid, char *out, size_t size);

/* For the survey's own files. */
void survey_add_fault(struct survey *survey, uint64_t offset, const char *format, ...)
	PRINTF_LIKE(3);
void survey_add_overrun(struct survey *survey, struct hole hole);
int survey_complete_holes(struct survey *survey, struct error *error);
int survey_check_header(struct survey *survey, struct error *error);
int survey_check_tail(struct survey *survey, int fd, struct error *error);

#endif
