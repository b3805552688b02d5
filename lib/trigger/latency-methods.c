/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The events that open and close each kind of operation, and how to describe a slow one. */
#include <inttypes.h>

#include "trigger/latency-private.h"

const struct latency_method latency_methods[TIMED_OPERATIONS] = {
	/*
	 * A task can be woken before it has left its CPU, and is then not switched in. Leaving the
	 * CPU must void that start, and only sched_wakeup, unlike sched_waking, is ordered against
	 * it.
	 */
	[TIMED_WAKEUP] = { .opening = "sched:sched_wakeup",
			   .opening_key = "pid",
			   .closing = "sched:sched_switch",
			   .closing_key = "next_pid",
			   .voiding = "sched:sched_switch",
			   .voiding_key = "prev_pid",
			   .pid = "next_pid",
			   .fields = "pid_t pid",
			   .parameters = "",
			   .table_size = 8192 },
	[TIMED_TRANSFER] = { .opening = "block:block_rq_issue",
			     .opening_key = "dev,sector",
			     .closing = "block:block_rq_complete",
			     .closing_key = "dev,sector",
			     .condition = "nr_sector > 0",
			     .requeuing = "block:block_rq_requeue",
			     .fields = "int pid; u64 number; u32 device",
			     .parameters = ",sector,dev",
			     .table_size = 16384 },
	/* A flush has no sector to be paired by, but a queue has only one at a time. */
	[TIMED_FLUSH] = { .opening = "block:block_rq_issue",
			  .opening_key = "dev",
			  .closing = "block:block_rq_complete",
			  .closing_key = "dev",
			  .common_condition = "rwbs ~ \"FF*\"",
			  .requeuing = "block:block_rq_requeue",
			  .fields = "int pid; u64 number; u32 device",
			  .parameters = ",sector,dev",
			  .table_size = 4096,
			  .never_fills = true },
	/* exit() never returns, and the next task with its pid begins by returning from clone(). */
	[TIMED_SYSCALL] = { .opening = "raw_syscalls:sys_enter",
			    .opening_key = "common_pid",
			    .closing = "raw_syscalls:sys_exit",
			    .closing_key = "common_pid",
			    .voiding = "task:task_newtask",
			    .voiding_key = "pid",
			    .pid = "common_pid",
			    .fields = "int pid; long number",
			    .parameters = ",id",
			    .table_size = 8192 },
	[TIMED_IRQ] = { .opening = "irq:irq_handler_entry",
			.opening_key = "common_cpu,irq",
			.closing = "irq:irq_handler_exit",
			.closing_key = "common_cpu,irq",
			.pid = "common_pid",
			.fields = "int pid; int number",
			.parameters = ",irq",
			.table_size = 8192 },
	/* The events above are those of a stub that wakes the thread, and the thread has none. */
	[TIMED_IRQ_THREAD] = { .opening = PROBE_GROUP_PREFIX "irq_thread_entry",
			       .opening_key = "common_pid",
			       .closing = PROBE_GROUP_PREFIX "irq_thread_exit",
			       .closing_key = "common_pid",
			       .functions = { "irq_thread_fn", "irq_forced_thread_fn" },
			       .pid = "common_pid",
			       .fields = "int pid",
			       .parameters = "",
			       .table_size = 4096 },
	/* A child returns from the calls that its parent was in, as from a system call. */
	[TIMED_FUNCTION] = { .opening_key = "common_pid",
			     .closing_key = "common_pid",
			     .voiding = "task:task_newtask",
			     .voiding_key = "pid",
			     .pid = "common_pid",
			     .fields = "int pid",
			     .parameters = "",
			     .table_size = 8192 },
};

struct formatted latency_describe(enum latency_operation timed,
				  const struct slow_operation *operation)
{
	uint64_t us = operation->duration_ns / 1000;
	char time[32], device[32];

	text_format(time, sizeof(time), "%" PRIu64 ".%03" PRIu64 " ms", us / 1000, us % 1000);
	text_format(device, sizeof(device), "device %" PRIu32 ":%" PRIu32,
		    operation->device >> KERNEL_MINOR_BITS,
		    operation->device & ((1U << KERNEL_MINOR_BITS) - 1));
	if (timed == TIMED_WAKEUP)
		return text_printf("waited %s to run", time);
	if (timed == TIMED_TRANSFER)
		return text_printf("waited %s for sector %" PRIu64 " of %s", time,
				   operation->number, device);
	if (timed == TIMED_FLUSH)
		return text_printf("waited %s for a flush of %s", time, device);
	if (timed == TIMED_IRQ_THREAD)
		return text_printf("spent %s in its threaded handler", time);
	if (timed == TIMED_FUNCTION)
		return text_printf("spent %s in one call", time);
	if (timed == TIMED_SYSCALL && operation->name)
		return text_printf("spent %s in %s (system call %" PRId32 ")", time,
				   operation->name, (int32_t)operation->number);
	if (timed == TIMED_SYSCALL)
		return text_printf("spent %s in system call %" PRId32, time,
				   (int32_t)operation->number);
	return text_printf("was interrupted for %s by irq %" PRIu64, time, operation->number);
}
