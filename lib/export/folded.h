/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Stacks for flame graphs: a line of "task;outer;inner WEIGHT" for each. A kernel stack weighs 1,
 * and a call of function_graph's the nanoseconds that it spent outside its callees.
 */
#ifndef FLYREC_EXPORT_FOLDED_H
#define FLYREC_EXPORT_FOLDED_H

#include <stdio.h>

#include "convert/excerpt.h"

int folded_write(struct excerpt *excerpt, FILE *out, struct error *error);

#endif
