/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The part of `flyrec info` that says what a trace has seen, and what it has not. */
#ifndef FLYREC_DAEMON_CLI_INFO_COVERAGE_H
#define FLYREC_DAEMON_CLI_INFO_COVERAGE_H

#include "format/survey.h"

/* Prints the limits of the scope, and the holes. */
void info_print_coverage(const struct survey *survey);

#endif
