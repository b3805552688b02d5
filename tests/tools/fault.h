/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The plan that `fault` sets and flyrecd-faulty follows, in a file that both map. */
#ifndef FLYREC_TESTS_TOOLS_FAULT_H
#define FLYREC_TESTS_TOOLS_FAULT_H

#include <stdatomic.h>

enum fault_mode {
	FAULT_NONE,
	FAULT_FAIL,   /* the chosen call fails */
	FAULT_REFUSE, /* every call fails */
	FAULT_SHORT,  /* every call moves only a part of its bytes */
	FAULT_KILL,   /* the process is killed at the chosen call */
};

struct fault_plan {
	atomic_int mode;
	int code;
	long chosen;
	atomic_long seen;
	char calls[256]; /* ",name,name," or empty for all */
	char fired[32];
};

struct fault_plan *fault_plan_map(void);

#endif
