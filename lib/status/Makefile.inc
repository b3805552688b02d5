lib_libcore_la_SOURCES += \
	lib/status/progress.c lib/status/progress.h \
	lib/status/status.c lib/status/status.h \
	lib/status/totals.h
