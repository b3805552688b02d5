/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Folded stacks that are weighted by the nanoseconds which tasks spent off the CPU there. */
#ifndef FLYREC_RENDER_OFF_CPU_H
#define FLYREC_RENDER_OFF_CPU_H

#include "analyze/schedule.h"
#include "query/selection.h"
#include "render/render.h"

/* Of the selection's tasks, where they left its CPUs. The job needs no cursor. */
int off_cpu_write(const struct render_job *job, const struct schedule *schedule,
		  const struct selection *selection, struct error *error);

#endif
