/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Stacks for flame graphs: a line of "task;outer;inner WEIGHT" for each. A kernel stack weighs 1,
 * and a call of function_graph's the nanoseconds that it spent outside its callees.
 */
#ifndef FLYREC_RENDER_FOLDED_H
#define FLYREC_RENDER_FOLDED_H

#include "render/render.h"

/* With a lead-in, it knows the calls that are open at the range's start. */
int folded_write(const struct render_job *job, struct error *error);

#endif
