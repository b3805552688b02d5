lib_libcore_la_SOURCES += \
	lib/kernel/attribution.c lib/kernel/attribution.h \
	lib/kernel/baseline.c lib/kernel/baseline.h \
	lib/kernel/catalog.c lib/kernel/catalog.h \
	lib/kernel/cgroup.c lib/kernel/cgroup.h \
	lib/kernel/controls.c lib/kernel/controls.h \
	lib/kernel/disks.c lib/kernel/disks.h \
	lib/kernel/elf-file.c lib/kernel/elf-file.h \
	lib/kernel/elf-symbol.c lib/kernel/elf-symbol.h \
	lib/kernel/event-baseline.c lib/kernel/event-baseline.h \
	lib/kernel/event-fields.c lib/kernel/event-fields.h \
	lib/kernel/event-reader.c lib/kernel/event-reader.h \
	lib/kernel/events.c lib/kernel/events.h \
	lib/kernel/function-name.c lib/kernel/function-name.h \
	lib/kernel/functions.c lib/kernel/functions.h \
	lib/kernel/globals.c lib/kernel/globals.h \
	lib/kernel/holdings.h \
	lib/kernel/instance.c lib/kernel/instance.h \
	lib/kernel/kallsyms.c lib/kernel/kallsyms.h \
	lib/kernel/mapping-events.c lib/kernel/mapping-events.h \
	lib/kernel/marker.c lib/kernel/marker.h \
	lib/kernel/memory.c lib/kernel/memory.h \
	lib/kernel/named-task.c lib/kernel/named-task.h \
	lib/kernel/probes.c lib/kernel/probes.h \
	lib/kernel/process-code.c lib/kernel/process-code.h \
	lib/kernel/program-file.c lib/kernel/program-file.h \
	lib/kernel/ring.c lib/kernel/ring.h \
	lib/kernel/task-lists.c lib/kernel/task-lists.h \
	lib/kernel/tasks.c lib/kernel/tasks.h \
	lib/kernel/tasks-proc.c \
	lib/kernel/top-level.c lib/kernel/top-level.h \
	lib/kernel/tracing.c lib/kernel/tracing.h \
	lib/kernel/undo.c lib/kernel/undo.h \
	lib/kernel/uprobes.c lib/kernel/uprobes.h
