/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/causes.h"

/* clang-format off */
const struct cause_row cause_rows[CAUSES] = {
	[CAUSE_UNKNOWN] = { "unknown", "[in {place}, ][asleep until CPU {cpu} ran ]{label}", false, SEVERITY_ORDINARY, ACTIVITY_ASLEEP },
	[CAUSE_RUNNING] = { "running", "running[, between waits in {call}]", true, SEVERITY_ORDINARY, ACTIVITY_RUNNING },
	[CAUSE_SLEEP] = { "sleep", "asleep[ in {place}] until its own timer", true, SEVERITY_ORDINARY, ACTIVITY_ASLEEP },
	[CAUSE_PREEMPTED] = { "preempted", "runnable on CPU {cpu}, behind {culprit}", false, SEVERITY_CONTENTION, ACTIVITY_RUNNABLE },
	[CAUSE_PRIORITY_INVERSION] = { "priority-inversion", "runnable on CPU {cpu}, behind {culprit} (a priority inversion)", false, SEVERITY_CONTENTION, ACTIVITY_RUNNABLE },
	[CAUSE_INTERRUPTS] = { "interrupts", "held up on CPU {cpu} by interrupts ({label})", false, SEVERITY_CONTENTION, ACTIVITY_RUNNABLE },
	[CAUSE_CPU_QUOTA] = { "cpu-quota", "throttled by its CPU quota[ (cgroup {label})]", true, SEVERITY_FAULT, ACTIVITY_THROTTLED },
	[CAUSE_RT_THROTTLING] = { "rt-throttling", "kept off CPU {cpu} by the limit on real-time tasks", true, SEVERITY_FAULT, ACTIVITY_THROTTLED },
	[CAUSE_CPU_ABSENT] = { "cpu-absent", "waiting for CPU {cpu}, which {label}", false, SEVERITY_CONTENTION, ACTIVITY_RUNNABLE },
	[CAUSE_DISK] = { "disk", "[in {call}, ]waiting for {disk}[ ({details})][, whose load was mostly from {other}]", false, SEVERITY_CONTENTION, ACTIVITY_DISK },
	[CAUSE_IO_LIMIT] = { "io-limit", "[in {call}, ]held back by its I/O limit[ (cgroup {label})][ ({details})]", true, SEVERITY_FAULT, ACTIVITY_DISK },
	[CAUSE_DIRTY_THROTTLING] = { "dirty-throttling", "[in {call}, ]throttled for dirtying pages faster than they are written", true, SEVERITY_FAULT, ACTIVITY_DISK },
	[CAUSE_MEMORY_HIGH] = { "memory-high", "throttled for passing memory.high[ (cgroup {label})]", true, SEVERITY_FAULT, ACTIVITY_MEMORY },
	[CAUSE_PAGE_FAULT] = { "page-fault", "in a page fault, waiting for {disk}[ ({details})]", true, SEVERITY_CONTENTION, ACTIVITY_MEMORY },
	[CAUSE_RECLAIM] = { "reclaim", "[in {call}, ]reclaiming or compacting memory", true, SEVERITY_FAULT, ACTIVITY_MEMORY },
	[CAUSE_KERNEL_LOCK] = { "kernel-lock", "[in {call}, ]waiting for a kernel lock[ ({function})]", false, SEVERITY_CONTENTION, ACTIVITY_ASLEEP },
	[CAUSE_STOPPED] = { "stopped", "stopped[ with {label}][ by {culprit}]", false, SEVERITY_FAULT, ACTIVITY_ASLEEP },
	[CAUSE_FROZEN] = { "frozen", "frozen[ in cgroup {label}][ by {culprit}]", false, SEVERITY_FAULT, ACTIVITY_ASLEEP },
	[CAUSE_NETWORK] = { "network", "waiting for a packet from the network", false, SEVERITY_ORDINARY, ACTIVITY_ASLEEP },
};
/* clang-format on */

const char *const activity_names[ACTIVITIES] = { "running", "runnable", "throttled", "disk",
						 "memory",  "asleep",	"unknown" };

const char *const advice_texts[ADVICES] = {
	[ADVICE_SWITCHES] = "record sched_switch without a filter, as --preset stalls does",
	[ADVICE_WAKINGS] =
		"record sched_waking, as --preset stalls does, to see who ends each sleep",
	[ADVICE_INTERRUPTS] =
		"record interrupts and timers, as --preset stalls does, to see what they take and whom they wake",
	[ADVICE_TIMERS] =
		"record timers, as --preset stalls does, to tell a CPU quota from a busy CPU",
	[ADVICE_STACKS] =
		"record blocked tasks' stacks with the kernel's symbols, as --preset stalls does for root",
	[ADVICE_REQUESTS] =
		"record block events, as --preset stalls does, to see whose load a disk has",
	[ADVICE_SIGNALS] = "record signals, as --preset stalls does, to see who stops a task",
	[ADVICE_SCOPE] = "record all tasks and CPUs, without -P, -F, --cgroup or --cpus",
	[ADVICE_HOLE] = "avoid the hole that `flyrec info` shows, as with a larger --buffer-size",
	[ADVICE_EARLIER] = "keep more time before the stall, as with a larger --buffer-size",
	[ADVICE_LATER] = "record until the stall has ended, as with --trigger-delay",
};
