/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds what is wrong with a trace file. Memory does not grow with the pages. */
#ifndef FLYREC_FORMAT_SURVEY_H
#define FLYREC_FORMAT_SURVEY_H

#include "format/meter.h"
#include "format/trace.h"

#define SURVEY_KEPT_FAULTS 20

struct survey_fault {
	uint64_t offset;
	char cause[160];
};

struct survey {
	struct trace trace;
	uint64_t trailing_bytes;
	uint64_t events;
	uint64_t fault_count;
	struct survey_fault faults[SURVEY_KEPT_FAULTS];
};

/*
 * Checks all but the pages. Fails if the header or the file cannot be read; other faults are in the
 * result. The caller clears @survey in any case.
 */
int survey_open(struct survey *survey, int fd, struct error *error);
/* Also checks every page. @meter may be NULL. */
int survey_file(struct survey *survey, int fd, const struct meter *meter, struct error *error);
void survey_clear(struct survey *survey);

/* For the survey's own files. */
void survey_add_fault(struct survey *survey, uint64_t offset, const char *format, ...)
	PRINTF_LIKE(3);
int survey_check_header(struct survey *survey, struct error *error);
int survey_check_tail(struct survey *survey, int fd, struct error *error);

#endif
