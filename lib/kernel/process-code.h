/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The code that a process has mapped now, from /proc. Another user's process takes CAP_SYS_PTRACE.
 * Reading can block for as long as the process or its files' disk does.
 */
#ifndef FLYREC_KERNEL_PROCESS_CODE_H
#define FLYREC_KERNEL_PROCESS_CODE_H

#include "base/buffer.h"

enum code_state {
	CODE_IS_MAPPED,
	CODE_IS_ABSENT, /* in a kernel thread, or halfway through an exec */
	CODE_IS_GONE,	/* the process has ended */
};

/* Cheap, and never waits for the process. *@size changes when it loads or unloads a library. */
enum code_state process_code_measure(uint32_t pid, uint64_t *size);

/* Appends lines of format/mapping-history.h with time 0, the JIT's first. Returns -1 with errno. */
int process_code_read(uint32_t pid, struct buffer *lines);

#endif
