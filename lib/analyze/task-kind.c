/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/task-kind.h"

#include "base/macros.h"
#include "base/text.h"

static const struct {
	const char *prefix;
	enum task_kind kind;
} prefixes[] = {
	{ "irq/", TASK_FOR_INTERRUPTS },
	{ "ksoftirqd/", TASK_FOR_INTERRUPTS },
	{ "ktimers/", TASK_FOR_INTERRUPTS },
	{ "napi/", TASK_FOR_INTERRUPTS },
	{ "backlog_napi/", TASK_FOR_INTERRUPTS },
	{ "irq_work/", TASK_FOR_INTERRUPTS },
	{ "kworker/", TASK_WORKER },
	{ "jbd2/", TASK_JOURNAL },
	{ "xfsaild/", TASK_JOURNAL },
	{ "btrfs-transacti", TASK_JOURNAL },
	{ "f2fs_", TASK_JOURNAL },
	{ "dmcrypt_write", TASK_JOURNAL },
	{ "kdelayd", TASK_JOURNAL },
	{ "dm-delay-", TASK_JOURNAL },
	{ "migration/", TASK_OF_THE_KERNEL },
	{ "cpuhp/", TASK_OF_THE_KERNEL },
	{ "rcu_", TASK_OF_THE_KERNEL },
	{ "rcuc/", TASK_OF_THE_KERNEL },
	{ "rcub/", TASK_OF_THE_KERNEL },
	{ "rcuog/", TASK_OF_THE_KERNEL },
	{ "rcuop/", TASK_OF_THE_KERNEL },
	{ "kswapd", TASK_OF_THE_KERNEL },
	{ "kcompactd", TASK_OF_THE_KERNEL },
	{ "khugepaged", TASK_OF_THE_KERNEL },
	{ "khungtaskd", TASK_OF_THE_KERNEL },
	{ "kthreadd", TASK_OF_THE_KERNEL },
	{ "kauditd", TASK_OF_THE_KERNEL },
	{ "ksmd", TASK_OF_THE_KERNEL },
	{ "psimon", TASK_OF_THE_KERNEL },
	{ "watchdogd", TASK_OF_THE_KERNEL },
	{ "oom_reaper", TASK_OF_THE_KERNEL },
	{ PACKAGE_NAME, TASK_OF_FLYREC },
};

enum task_kind task_kind_of(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(name, prefixes[i].prefix))
			return prefixes[i].kind;
	return TASK_OF_A_PROGRAM;
}
