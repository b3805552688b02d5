lib_libcore_la_SOURCES += \
	lib/base/budget.c lib/base/budget.h \
	lib/base/buffer.c lib/base/buffer.h \
	lib/base/counts.c lib/base/counts.h \
	lib/base/cpus.c lib/base/cpus.h \
	lib/base/crc32.c lib/base/crc32.h \
	lib/base/credentials.c lib/base/credentials.h \
	lib/base/error.c lib/base/error.h \
	lib/base/io.c lib/base/io.h \
	lib/base/jsonx.c lib/base/jsonx.h \
	lib/base/list.h \
	lib/base/macros.h \
	lib/base/mistakes.c lib/base/mistakes.h \
	lib/base/program.c lib/base/program.h \
	lib/base/scheduling.c lib/base/scheduling.h \
	lib/base/strlist.c lib/base/strlist.h \
	lib/base/table.c lib/base/table.h \
	lib/base/text.c lib/base/text.h \
	lib/base/thread.c lib/base/thread.h \
	lib/base/units.c lib/base/units.h \
	lib/base/worker.c lib/base/worker.h
