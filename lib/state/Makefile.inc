lib_libcore_la_SOURCES += \
	lib/state/directory.c lib/state/directory.h \
	lib/state/file-age.c lib/state/file-age.h \
	lib/state/file-index.c lib/state/file-index.h \
	lib/state/record.c lib/state/record.h \
	lib/state/reserved-file.c lib/state/reserved-file.h \
	lib/state/resume-dir.c lib/state/resume-dir.h \
	lib/state/retention.c lib/state/retention.h \
	lib/state/session-file.c lib/state/session-file.h \
	lib/state/session-file-text.c \
	lib/state/wanted-file.c lib/state/wanted-file.h \
	lib/state/wanted-pids.c lib/state/wanted-pids.h
